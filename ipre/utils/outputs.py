"""Refusing a wrong output name before the work is done."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from ipre.errors import IpreError, Option, OptionError


def check_suffix(out: Path, suffixes: Sequence[str], option: str = "out") -> None:
    """Refuse a name that ends in none of the suffixes."""
    if out.suffix.lower() not in suffixes:
        raise OptionError(f"{out}: the name must end in {', '.join(suffixes)}.", "Choose another {}.", Option(option))


def check_not_among(out: Path, inputs: Iterable[Path | None], what: str, option: str = "out") -> None:
    """Refuse an output that is one of the inputs, under any name. `what` describes them in the message."""
    if out.exists() and any(path is not None and path.exists() and out.samefile(path) for path in inputs):
        raise OptionError(f"{out} is {what}, which would be lost.", "Choose another {}.", Option(option))


def check_writable(out: Path, option: str = "out") -> None:
    """Refuse a place where no file can be written. Folders that are missing are no fault, and are not yet made."""
    folder = next(parent for parent in (*out.resolve().parents, out) if parent.exists())
    if out.exists() and not out.is_file():
        cause = "it is a folder" if out.is_dir() else "it is not a plain file"
    elif not folder.is_dir():
        cause = f"{folder} is a file, not a folder"
    elif not os.access(folder, os.W_OK | os.X_OK):
        cause = f"you may not write in {folder}"
    else:
        return
    raise OptionError(f"Cannot write {out}: {cause}.", "Choose another {}.", Option(option))


def check_apart(one: Path | None, other: Path | None, both: str) -> None:
    """Refuse two outputs of which one is the other, or would be its folder. `both` describes them in the message."""
    if one is not None and other is not None:
        outer, inner = sorted((one, other), key=lambda path: len(path.resolve().parts))
        if inner.resolve().is_relative_to(outer.resolve()):
            raise IpreError(f"{outer} is named for both {both}. Give each a file of its own.")
