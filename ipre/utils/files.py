"""Reading text, and writing files whole or not at all."""

import errno
import json
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

import chardet

from ipre.errors import IpreError

MAX_FILE_BYTES = 2 << 30
_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 gb18030 big5hkscs cp1252"
# Nearly any bytes are valid Latin-1, damaged Chinese too, but chardet's confidence in that is then next to none.
_LEAST_LATIN_CONFIDENCE = 0.01
# For each file that `together` holds back, its finished scratch file, once there is one.
_held_back: ContextVar[dict[Path, Path | None] | None] = ContextVar("held_back", default=None)


def check_readable(path: Path) -> None:
    """Refuse a path that is missing, a folder, or over the limit of size."""
    if not path.exists():
        raise IpreError(f"{path}: no such file. Check the path.")
    if path.is_dir():
        raise IpreError(f"{path} is a folder. Name one file in it.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise IpreError(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 30} GB. Split it.")


def read_text(path: Path, keep_line_ends: bool = False) -> str:
    """Return a file's text in whichever encoding it has, by default with every line ending as a line feed."""
    check_readable(path)
    content = path.read_bytes()
    found = chardet.detect(
        content,
        max_bytes=len(content) + 1,
        include_encodings=_ENCODINGS.split(),
        no_match_encoding=None,
        compat_names=False,
    )
    if not found["encoding"] or (found["encoding"] == "cp1252" and found["confidence"] < _LEAST_LATIN_CONFIDENCE):
        raise _not_text(path, content, ("utf-8", "gb18030", "big5hkscs"))
    try:
        text = content.decode(found["encoding"]).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        raise _not_text(path, content, [found["encoding"]]) from error
    return text if keep_line_ends else text.replace("\r\n", "\n").replace("\r", "\n")


def _not_text(path: Path, content: bytes, encodings: Iterable[str]) -> IpreError:
    """The error names the line that the best of the encodings reads up to."""
    line = max(content.decode(encoding, "replace").partition("\ufffd")[0].count("\n") for encoding in encodings) + 1
    return IpreError(
        f"{path}, line {line}: this is not UTF-8, GBK or UTF-16 text, nor Big5 or Latin-1, or it is damaged. "
        "Mend the line, or save the file again as UTF-8 text."
    )


def encodable(text: str) -> str:
    """The text with each lone surrogate, as in a cut emoji or an undecodable file name, written as JSON escapes it."""
    return text.encode(errors="backslashreplace").decode()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block ends without an error."""
    if path.exists() and not path.is_file():
        raise IpreError(f"Cannot write {path}: it is not a plain file. Name a file.")
    path = path.resolve()
    scratch = path.with_name(f".partial-{os.getpid()}-{path.name}")
    held = _held_back.get() or {}
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            # A replaced file keeps its permissions and a new one gets the usual, whatever the writer sets.
            scratch.touch()
            mode = (path if path.exists() else scratch).stat().st_mode
            scratch.chmod(mode | stat.S_IWUSR)
            yield scratch
            scratch.chmod(mode)
            if path in held:
                held[path] = scratch
            else:
                scratch.replace(path)
        finally:
            if held.get(path) is None:
                scratch.unlink(missing_ok=True)
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        raise IpreError(
            f"Cannot write {path}: {error.strerror or error}. {'Free some space' if is_full else 'Check the path'} "
            "or choose another place, then run the command again."
        ) from error


@contextmanager
def together(*paths: Path | None) -> Iterator[None]:
    """What the block writes to these paths takes their place only once all of it has ended without an error."""
    outer = _held_back.get() or {}
    held: dict[Path, Path | None] = {path.resolve(): None for path in paths if path is not None}
    if held.keys() <= outer.keys():
        yield
        return
    token = _held_back.set(held)
    try:
        yield
        for path, scratch in held.items():
            if scratch is not None:
                scratch.replace(path)
    finally:
        _held_back.reset(token)
        for scratch in filter(None, held.values()):
            scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str, encoding: str = "utf-8") -> None:
    """Write the whole text with its line endings as they are, or leave the file as it was."""
    with replacing(path) as scratch:
        scratch.write_text(encodable(text), encoding=encoding, newline="")


def write_json(path: Path, value: object) -> None:
    """Write a value as indented UTF-8 JSON, whole or not at all."""
    write_text(path, json.dumps(value, ensure_ascii=False, indent=1) + "\n")
