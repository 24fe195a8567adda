"""Refusing a wrong output name before the work is done."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from ipre.errors import Option, OptionError


def check_suffix(out: Path, suffixes: Sequence[str], option: str = "out") -> None:
    """Refuse a name that ends in none of the suffixes."""
    if out.suffix.lower() not in suffixes:
        raise OptionError(f"{out}: the name must end in {', '.join(suffixes)}.", "Choose another {}.", Option(option))


def check_not_among(out: Path, inputs: Iterable[Path | None], what: str, option: str = "out") -> None:
    """Refuse an output that is one of the inputs, under any name. `what` describes them in the message."""
    if out.exists() and any(path is not None and path.exists() and out.samefile(path) for path in inputs):
        raise OptionError(f"{out} is {what}, which would be lost.", "Choose another {}.", Option(option))
