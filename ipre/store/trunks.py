"""Where a member's frozen weights lie: once in a runs folder, or with the encoder's publisher."""

from contextlib import suppress
from pathlib import Path

from ipre.errors import EncoderUnavailable, IpreError
from ipre.store.external_folder import trained_in
from ipre.store.folder_files import put_file, remembered_checksum
from ipre.store.member_folder import TRUNK, HubWeights, MemberFolder
from ipre.utils.hub import download_advice, is_offline
from ipre.utils.progress import log


def share_trunk(folder: MemberFolder) -> None:
    """Make the member's trunk a hard link to an equal one beside it. Each folder can still be moved alone."""
    if (wanted := folder.manifest.checksums.get(TRUNK)) is None:
        return
    equal = []
    for other in trained_in(folder.path.parent):
        with suppress(IpreError, OSError):
            if other.manifest.checksums.get(TRUNK) == wanted == remembered_checksum(other.path / TRUNK):
                equal.append(other.path / TRUNK)
    with suppress(OSError, ValueError):  # a copy of its own only takes more room
        # Members that finish together choose the same one.
        put_file(min(equal, key=lambda path: (path.stat().st_mtime_ns, path)), folder.path / TRUNK, link=True)


def hub_file(weights: HubWeights) -> Path:
    """The published file, from the hub's cache or else downloaded. It must be the very one that was trained on."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    place = weights.repository, weights.file
    if not isinstance(path := try_to_load_from_cache(*place, revision=weights.revision), str):
        if is_offline():
            raise EncoderUnavailable(f"{weights.repository} is not in the cache. {download_advice()}")
        log.info("Fetching %s (%d MB), once.", weights.repository, int(weights.checksum.partition("-")[2]) // 10**6)
        try:
            path = hf_hub_download(*place, revision=weights.revision)
        except Exception as error:  # the hub and its HTTP client raise kinds of their own
            cause = (str(error).strip() or type(error).__name__).splitlines()[0]
            raise EncoderUnavailable(
                f"Cannot get {weights.repository} at revision {weights.revision[:8]}: {cause} {download_advice()}"
            ) from error
    if remembered_checksum(Path(path)) != weights.checksum:
        raise IpreError(f"{path} is not the file that was published as {weights.repository}. Delete it, and try again.")
    return Path(path)
