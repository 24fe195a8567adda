"""What every kind of stored folder does with its files: tell them apart, and remove only its own."""

import json
import os
import shutil
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ipre.corpus.corpus import SPLITS
from ipre.errors import IpreError, Option, OptionError

TABLES = "tables"
# The split that stands for the files which a model was last asked to pseudo-label.
UNLABELLED = "unlabelled"
# What a kill in the middle of a write leaves behind.
PARTIAL_FILES = ".partial-*"
_CHECKSUMS: dict[tuple[object, ...], str] = {}


def table_name(split: str, by_sentence: bool = False, exact: bool = False) -> str:
    """A probability table's file, relative to its member's folder."""
    return f"{TABLES}/{split}{'.sentences' if by_sentence else ''}{'.exact' if exact else ''}.npz"


TABLE_FILES = [table_name(split, a, b) for split in (*SPLITS, UNLABELLED) for a in (False, True) for b in (False, True)]


def checksum(path: Path) -> str:
    """The file's CRC-32 and size."""
    crc = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            crc = zlib.crc32(block, crc)
    return f"{crc:08x}-{path.stat().st_size}"


def remembered_checksum(path: Path) -> str:
    """The same for a large file that many members share, which is read once for as long as it stays unchanged."""
    status = path.stat()
    stamp = status.st_dev, status.st_ino or str(path.resolve()), status.st_size, status.st_mtime_ns
    if stamp not in _CHECKSUMS:
        _CHECKSUMS[stamp] = checksum(path)
    return _CHECKSUMS[stamp]


def put_file(source: Path, target: Path, link: bool) -> None:
    """Replace the target in one step: with a hard link to the source if asked and possible, else with a copy."""
    if link and target.exists() and target.samefile(source):
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".partial-{target.name}")
    scratch.unlink(missing_ok=True)
    if link:
        with suppress(OSError):  # some file systems have no hard links
            os.link(source, scratch)
    if not scratch.exists():
        shutil.copy2(source, scratch)
    scratch.replace(target)


def has_keys(path: Path, *keys: str) -> bool:
    """Whether the file is a JSON object with these keys, which tells ipre's own from a user's of the same name."""
    with suppress(OSError, ValueError):
        values = json.loads(path.read_bytes())
        return isinstance(values, dict) and all(key in values for key in keys)
    return False


def holds_files(folder: Path) -> bool:
    """Whether any file that is not hidden lies in the folder or under it."""
    return any(not path.is_dir() and not path.name.startswith(".") for path in folder.rglob("*"))


def taken(folder: Path, expected: str) -> IpreError:
    """The error for a folder that holds the user's own files."""
    return OptionError(
        f"{folder} holds something other than {expected}.", "Choose another {}, or move it away.", Option("name")
    )


def remove_files(folder: Path, patterns: Iterable[str]) -> None:
    """Remove the files that match, in the order of the patterns, and the folders that this leaves empty."""
    for pattern in (PARTIAL_FILES, f"{TABLES}/{PARTIAL_FILES}", *patterns):
        for path in folder.glob(pattern):
            if path.is_file():
                path.unlink()
    for emptied in (folder / TABLES, folder):
        with suppress(OSError):
            emptied.rmdir()
