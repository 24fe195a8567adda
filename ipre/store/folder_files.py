"""What every kind of stored folder does with its files: tell them apart, and remove only its own."""

import json
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ipre.corpus.corpus import SPLITS
from ipre.errors import IpreError, Option, OptionError

TABLES = "tables"
# What a kill in the middle of a write leaves behind.
PARTIAL_FILES = ".partial-*"


def table_name(split: str, by_sentence: bool = False, exact: bool = False) -> str:
    """A probability table's file, relative to its member's folder."""
    return f"{TABLES}/{split}{'.sentences' if by_sentence else ''}{'.exact' if exact else ''}.npz"


TABLE_FILES = [table_name(split, a, b) for split in SPLITS for a in (False, True) for b in (False, True)]


def checksum(path: Path) -> str:
    """The file's CRC-32 and size."""
    crc = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            crc = zlib.crc32(block, crc)
    return f"{crc:08x}-{path.stat().st_size}"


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
