"""A user's list of people and their other names."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from ipre.corpus.gazetteer import folded
from ipre.corpus.readers.grids import workbook_grids
from ipre.corpus.readers.pairs import WORKBOOKS, is_data_frame
from ipre.errors import IpreError
from ipre.utils.files import read_text

Names: TypeAlias = str | os.PathLike[str] | Mapping[str, Iterable[str]] | Iterable[str | Iterable[str]]
# A space separates Chinese names of two characters or more. It pads 王　明, and joins the parts of a Latin name.
_SEPARATOR = re.compile(
    r"[\t,，、;；|/=:：()（）]|(?<=[\u3400-\u9fff]{2})\s+(?![\s·•])|(?<![\s·•])\s+(?=[\u3400-\u9fff]{2})"
)
_NUMBERING = re.compile(r"^\W*\d+\s*[.．、,，)）\t ]|^\s*[-*•]\s")
_PADDING = re.compile(r"(?<=[\u3400-\u9fff·•])\s+|\s+(?=[·•])")


def read_names(names: Names) -> dict[str, str]:
    """The person that each spelling stands for, who goes by the first name on their line."""
    source = "names"
    people: Iterable[Iterable[object]]
    given: Any = names
    if isinstance(names, str | os.PathLike):
        path, source = Path(names), os.fspath(names)
        if path.suffix.lower() in WORKBOOKS:
            people = [cells for grid in workbook_grids(path).values() for _, cells in grid]
        else:
            lines = (_NUMBERING.sub("", line) for line in read_text(path).split("\n"))
            people = [[] if line.startswith("#") else _SEPARATOR.split(line) for line in lines]
    elif isinstance(names, Mapping):
        people = [[name, *_listed(others)] for name, others in names.items()]
    else:
        people = map(_listed, given.itertuples(index=False) if is_data_frame(given) else given)

    person_of: dict[str, str] = {}
    for number, entry in enumerate(people, 1):
        spellings = [
            name for raw in entry if isinstance(raw, str) and (name := _PADDING.sub("", raw.strip().strip('"')))
        ]
        for spelling in spellings:
            other = person_of.setdefault(folded(spelling), spellings[0])
            if folded(other) != folded(spellings[0]):
                raise IpreError(
                    f"{source}, line {number}: '{spelling}' stands for both {other} and {spellings[0]}. "
                    "Give each name to one person."
                )
    if len(set(person_of.values())) < 2:
        raise IpreError(f"{source} lists fewer than two people. Write one person a line, with their other names.")
    return person_of


def _listed(entry: object) -> Iterable[object]:
    return entry if isinstance(entry, Iterable) and not isinstance(entry, str) else [entry]
