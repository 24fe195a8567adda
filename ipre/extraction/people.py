"""Who is named where in a text: by the user's list, or by the tagger."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from ipre.corpus.gazetteer import Gazetteer, folded, without_overlaps
from ipre.corpus.readers.grids import workbook_grids
from ipre.corpus.readers.pairs import WORKBOOKS, is_data_frame
from ipre.corpus.records import Span
from ipre.corpus.tagger import tag_names
from ipre.errors import IpreError, first_few
from ipre.utils.files import read_text
from ipre.utils.progress import log

Names: TypeAlias = str | os.PathLike[str] | Mapping[str, Iterable[str]] | Iterable[str | Iterable[str]]
Mention = tuple[Span, str]  # where, and who
# A space separates Chinese names of two characters or more. It pads 王　明, and joins the parts of a Latin name.
_SEPARATOR = re.compile(
    r"[\t,，、;；|/=:：()（）]|(?<=[\u3400-\u9fff]{2})\s+(?![\s·•])|(?<![\s·•])\s+(?=[\u3400-\u9fff]{2})"
)
_NUMBERING = re.compile(r"^\W*\d+\s*[.．、,，)）\t ]|^\s*[-*•]\s")
_PADDING = re.compile(r"(?<=[\u3400-\u9fff·•])\s+|\s+(?=[·•])")
_GLUED_ON = "道说笑问听见便又也都就与和及的在是于其因将曾向竟忙等们"


def find_people(sentences: Sequence[str], names: Names | None) -> list[list[Mention]]:
    if names is None:
        return _tagged(sentences)
    person_of = _read_names(names)
    gazetteer = Gazetteer(person_of)
    found = [
        [(span, person_of[folded(text[slice(*span)])]) for span in without_overlaps(gazetteer.matches(text))]
        for text in sentences
    ]
    named = {person for mentions in found for _, person in mentions}
    if absent := [person for person in dict.fromkeys(person_of.values()) if person not in named]:
        log.warning("The text never names %s.", first_few(absent))
    return found


def _tagged(sentences: Sequence[str]) -> list[list[Mention]]:
    tagged = [list(tag_names(text)) for text in sentences]
    counts = Counter(text[slice(*span)] for text, spans in zip(sentences, tagged, strict=True) for span in spans)
    # The tagger glues a following word to a name (宝玉道), and misses in one place a name that it finds in another.
    glued = {name for name in counts if name[-1] in _GLUED_ON and counts[name[:-1]] >= counts[name]}
    everywhere = Gazetteer(name for name in counts if len(name) > 2 and name not in glued)
    found = []
    for text, spans in zip(sentences, tagged, strict=True):
        trimmed = [(start, end - (text[start:end] in glued)) for start, end in spans]
        found.append([(span, text[slice(*span)]) for span in without_overlaps([*trimmed, *everywhere.matches(text)])])
    return found


def _read_names(names: Names) -> dict[str, str]:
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
