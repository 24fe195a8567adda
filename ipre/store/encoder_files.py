"""Noticing that a pretrained encoder's files have changed, from the disk alone."""

from collections.abc import Mapping
from pathlib import Path

from ipre.config.member import MemberConfig
from ipre.config.settings import Settings
from ipre.store.folder_files import remembered_checksum

_READ_BY_TRANSFORMERS = (
    *("config.json", "model*.safetensors*", "pytorch_model*.bin*"),
    *("tokenizer*.json", "special_tokens_map.json", "added_tokens.json", "vocab.*", "merges.txt", "*.model"),
)


class EncoderFile(Settings):
    checksum: str
    stamp: str  # its size and the time of its last change; while they hold, it need not be read again


def encoder_files(config: MemberConfig) -> dict[str, EncoderFile]:
    """By name, the files of the config's encoder, in its folder or in the hub's cache."""
    stamps = _stamps(_folder(config)[0])
    return {path.name: EncoderFile(checksum=remembered_checksum(path), stamp=stamp) for path, stamp in stamps.items()}


def has_changed(config: MemberConfig, recorded: Mapping[str, EncoderFile]) -> bool:
    """Whether the encoder differs from what `encoder_files` gave. False where none is recorded, or it is gone."""
    if not recorded:
        return False
    folder, is_local = _folder(config)
    stamps = _stamps(folder)
    # In the hub's cache files come and go as programs ask for them.
    if is_local and stamps and {path.name for path in stamps} != recorded.keys():
        return True
    return any(
        stamp != before.stamp and remembered_checksum(path) != before.checksum
        for path, stamp in stamps.items()
        if (before := recorded.get(path.name))
    )


def _folder(config: MemberConfig) -> tuple[Path | None, bool]:
    """Where the files lie, and whether that is the user's own folder."""
    if (local := Path(config.encoder_id).expanduser()).is_dir():
        return local, True
    from huggingface_hub import try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError

    try:
        cached = try_to_load_from_cache(config.encoder_id, "config.json")
    except HFValidationError:  # the path of a folder that is gone
        return None, True
    return Path(cached).parent if isinstance(cached, str) else None, False


def _stamps(folder: Path | None) -> dict[Path, str]:
    paths = [] if folder is None else [path for pattern in _READ_BY_TRANSFORMERS for path in folder.glob(pattern)]
    return {path: f"{path.stat().st_size}-{path.stat().st_mtime_ns}" for path in sorted(paths) if path.is_file()}
