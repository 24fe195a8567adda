"""Reading text, and writing files whole or not at all."""

import json
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bs4.dammit import UnicodeDammit

from ipre.errors import IpreError

MAX_FILE_BYTES = 2 << 30


def check_readable(path: Path) -> None:
    if not path.exists():
        raise IpreError(f"{path}: no such file. Check the path.")
    if path.is_dir():
        raise IpreError(f"{path} is a folder. Name one file in it.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise IpreError(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 30} GB. Split it.")


def read_text(path: Path, keep_line_ends: bool = False) -> str:
    """Return a UTF-8, GBK or UTF-16 file's text, by default with every line ending as a line feed."""
    check_readable(path)
    decoded = UnicodeDammit(path.read_bytes() or b"\n", user_encodings=["utf-8", "gb18030"])
    if not (decoded.original_encoding or "").startswith(("utf", "gb")) or decoded.contains_replacement_characters:
        raise IpreError(f"{path} is not UTF-8, GBK or UTF-16 text, or is damaged. Save it again as UTF-8 text.")
    text = (decoded.unicode_markup or "").lstrip("\ufeff")
    return text if keep_line_ends else text.replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block ends without an error."""
    if path.exists() and not path.is_file():
        raise IpreError(f"Cannot write {path}: it is not a plain file. Name a file.")
    path = path.resolve()
    scratch = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            # A replaced file keeps its permissions and a new one gets the usual, whatever the writer sets.
            scratch.touch()
            mode = (path if path.exists() else scratch).stat().st_mode
            scratch.chmod(mode | stat.S_IWUSR)
            yield scratch
            scratch.chmod(mode)
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise IpreError(
            f"Cannot write {path}: {error.strerror or error}. Free some space or choose another place, "
            "then run the command again."
        ) from error


def write_text(path: Path, text: str, encoding: str = "utf-8") -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding=encoding, newline="")


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, ensure_ascii=False, indent=1) + "\n")
