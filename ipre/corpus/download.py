"""Downloading the official IPRE release (Wang, He, Ma, Chen and Zhang, 2019)."""

import hashlib
import time
from collections.abc import Mapping
from http import HTTPStatus
from http.client import HTTPException, IncompleteRead
from pathlib import Path
from ssl import SSLEOFError
from urllib.error import HTTPError, URLError
from urllib.request import Request, urlopen

from ipre.corpus.readers.official import official_files
from ipre.corpus.split_files import split_files
from ipre.errors import Option, OptionError
from ipre.utils.files import replacing
from ipre.utils.progress import log, progress_bar

RELEASE_URL = "https://raw.githubusercontent.com/SUDA-HLT/IPRE/3a9de8f358650d716146d0ed2ba5a573ed43b4af"
# Git blob SHA-1 of each file under data/.
RELEASE_FILES = {
    "relation2id.txt": "69523b4aeabb41ccc1260d908e8d7a9926544a22",
    "dev/bag_relation_dev.txt": "487e21265ce2843769f70a247fb05ca6472ed6df",
    "dev/sent_dev.txt": "76550058697e7d5f04bf57d7ef26a4cd0ca29d1e",
    "dev/sent_relation_dev.txt": "a870f8faee0bc233555b216ceeb8b0ca0195acf3",
    "test/bag_relation_test.txt": "7f42feb2c879fe88a7f851eaeb829ce6139415ad",
    "test/sent_relation_test.txt": "bfc7fdcc877bfc11592da20d5093c58d13e4a8b3",
    "test/sent_test.txt": "480e1aa462e5a596353a2cf6f11062affad108bc",
    "train/bag_relation_train.txt": "a7f4e127f32c26a6e1b67f8c1013618c04889379",
    "train/sent_relation_train.txt": "669b3357eb454f9109a5e95ebc2b78dca132d5a9",
    "train/sent_train_1.txt": "90e4b54b334c475a3b7476d919b513e10479c64f",
    "train/sent_train_2.txt": "0423c13a856b432c5f828bf6278d65638323fb9a",
}
_MAX_BYTES = 256 << 20
PAUSES = (1.0, 2.0, 4.0, 8.0)  # in seconds
_CUTS = IncompleteRead, ConnectionError, TimeoutError, SSLEOFError
_PASSING_STATUSES = 429, 500, 502, 503, 504


def blob_hash(content: bytes) -> str:
    """What `git hash-object` prints for the content."""
    return hashlib.sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest()


def fetch_release(folder: Path, url: str | None, files: Mapping[str, str]) -> list[Path]:
    """Download the files that `folder` lacks, and return them. A file that is there already is never replaced."""
    for name, expected in files.items():
        if (folder / name).exists() and blob_hash((folder / name).read_bytes()) != expected:
            raise OptionError(
                f"{folder / name} exists and is not the official file.",
                "Move it, or choose another {}.",
                Option("data"),
            )
    present = [*official_files(folder).values(), *split_files(folder).values()] if folder.is_dir() else []
    if others := [path for path in present if path.relative_to(folder).as_posix() not in files]:
        raise OptionError(
            f"{folder} holds other data, such as {others[0].name}.", "Choose an empty folder with {}.", Option("data")
        )
    missing = [name for name in files if not (folder / name).exists()]
    for name in missing:
        address = f"{(url or RELEASE_URL).rstrip('/')}/data/{name}"
        content = _download(address, name)
        if blob_hash(content) != files[name]:
            raise _try_again(f"{address} is not the official file: its checksum differs.")
        with replacing(folder / name) as scratch:
            scratch.write_bytes(content)
    return [folder / name for name in missing]


def _download(address: str, name: str) -> bytes:
    """A connection that is cut, or a server that is briefly down, is tried again after each of the pauses."""
    content, pauses = bytearray(), list(PAUSES)
    while True:
        try:
            _read_on(address, name, content)
            return bytes(content)
        except (OSError, HTTPException, ValueError) as error:
            reason = error.reason if isinstance(error, URLError) else error
            was_cut = isinstance(reason, _CUTS) and not isinstance(reason, ConnectionRefusedError)
            cause = f"the connection was cut after {len(content):,} bytes" if was_cut else str(error)
            if not pauses or not (was_cut or (isinstance(error, HTTPError) and error.code in _PASSING_STATUSES)):
                raise _try_again(f"Cannot download {address}: {cause}.") from error
            log.info("%s: %s. Trying again.", name, cause)
            time.sleep(pauses.pop(0))


def _read_on(address: str, name: str, content: bytearray) -> None:
    """Add the rest of the file to `content`, or fill it anew where the server sends no ranges."""
    request = Request(address, headers={"Range": f"bytes={len(content)}-"} if content else {})
    with urlopen(request, timeout=30) as response, progress_bar(None, name, "B", unit_scale=True) as bar:
        if response.status != HTTPStatus.PARTIAL_CONTENT:
            content.clear()
        promised = len(content) + int(response.headers.get("Content-Length", 0))
        while len(content) < _MAX_BYTES and (block := response.read(1 << 16)):
            content += block
            bar.update(len(block))
    # Reading in blocks takes an early end for the end of the file.
    if len(content) < min(promised, _MAX_BYTES):
        raise IncompleteRead(b"")


def _try_again(cause: str) -> OptionError:
    return OptionError(cause, "Try again, or name a mirror with {}.", Option("url"))
