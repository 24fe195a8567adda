"""A user's instances: rows that each name one pair in one sentence."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ipre.corpus.corrections import checked_rows, correction_columns
from ipre.corpus.mentions import SpanIndex, find_name
from ipre.corpus.readers.cells import (
    MAX_NAME_CHARACTERS,
    MAX_SENTENCE_CHARACTERS,
    cell_text,
    check_characters,
    text_in,
    trimmed,
)
from ipre.corpus.readers.columns import Columns, StatedColumns, header_key
from ipre.corpus.readers.sources import HeadedGrid, Source, read_source
from ipre.corpus.records import Sentence, Span
from ipre.errors import IpreError
from ipre.utils.progress import log

# The columns that say how each person is written at their offset, where that may be an alias.
MENTION_COLUMNS = {"head": "head_mention", "tail": "tail_mention"}


class Instance(NamedTuple):
    number: int
    head: str
    tail: str
    sentence: Sentence
    label: str
    cells: Sequence[Any]  # as the user gave them
    head_id: str = ""  # who is meant, where the file says so
    tail_id: str = ""


@dataclass(frozen=True)
class InstanceSet:
    source: str  # its name in a message
    origin: str  # what comes before a row's id there
    header: Sequence[str]
    places: Mapping[str, int]  # the column of each role
    rows: Sequence[Instance]


def read_instances(
    source: Source, columns: Columns | None = None, sheet: str | None = None, labelled: bool = True
) -> InstanceSet:
    """One instance for each row of a file, of records or of a DataFrame. Labels are read only if `labelled`."""
    grid = read_source(source, StatedColumns.parse(columns), sheet, labelled)
    if labelled and correction_columns(grid.header):
        grid = checked_rows(grid)
    keys = [header_key(name[:200]) for name in grid.header]
    mentions = {role: keys.index(key) for role, name in MENTION_COLUMNS.items() if (key := header_key(name)) in keys}
    rows = [_instance(number, cells, grid, mentions) for number, cells in grid.rows]
    # A table of answers keeps the ids and the places of the OpenNRE file that it answers.
    if grid.opennre or (grid.corrected and "head_offset" in grid.places):
        rows = _with_ids(rows, grid)
    return InstanceSet(grid.source, f"{grid.source}, row", grid.header, grid.places, rows)


def _instance(number: int, cells: Sequence[Any], grid: HeadedGrid, mentions: Mapping[str, int]) -> Instance:
    where = f"{grid.source}, row {number}"
    given = {role: cells[place] for role, place in grid.places.items()}
    if isinstance(labels := given.get("relation"), list | tuple):
        given["relation"] = "; ".join(map(cell_text, labels))
    head, tail, label = (trimmed(text_in(given.get(r), f"{where}: the {r}")) for r in ("head", "tail", "relation"))
    text = text_in(given["sentence"], f"{where}: the sentence")
    if len(text) > MAX_SENTENCE_CHARACTERS or max(len(head), len(tail)) > MAX_NAME_CHARACTERS:
        raise IpreError(
            f"{where}: a sentence may have {MAX_SENTENCE_CHARACTERS:,} characters and a name "
            f"{MAX_NAME_CHARACTERS}. Check the columns, or give running text to `extract`."
        )
    check_characters(head + tail + text + label, where)

    parts = {"head": head, "tail": tail, "sentence": trimmed(text)}
    fault = next((f"the {role} is empty" for role, part in parts.items() if not part), "")
    spans: list[tuple[Span, ...]] = []
    for role, name in (("head", head), ("tail", tail)):
        offset = trimmed(given.get(f"{role}_offset"))
        mention = trimmed(cells[mentions[role]]) if role in mentions else ""
        may_be_alias = not mention and (grid.opennre or (grid.corrected and offset.startswith("[")))
        span = _span_at(offset, name, text, may_be_alias) if offset else None
        if offset and 0 < len(mention) <= MAX_NAME_CHARACTERS:
            span = span or _span_at(offset, mention, text, may_be_alias=False)
        if offset and span is None:
            fault = fault or f"the {role} '{name}' is not at its offset {offset} (characters count from 0)"
        spans.append((span,) if span else ())
    sentence = Sentence(str(number), text, head_spans=spans[0], tail_spans=spans[1], fault=fault)
    return Instance(number, head, tail, sentence, label, cells)


def _span_at(offset: str, name: str, text: str, may_be_alias: bool) -> Span | None:
    """The span that a start, or a start and an end, marks; None if the name is not there."""
    try:
        numbers = [float(number) for number in re.split(r"[,\s]+", offset.strip("[]()' \t\xa0"))]
    except ValueError:
        return None
    if len(numbers) > 2 or not all(number.is_integer() and number >= 0 for number in numbers):
        return None
    given = int(numbers[0]), int(numbers[1] if len(numbers) == 2 else numbers[0] + len(name))
    for start, end in _readings(given, text):
        marked = text[start:end].strip()
        if end <= len(text) and (0, len(marked)) in find_name(name, marked):
            return start, end
    marked = text[slice(*given)].strip()
    if not (may_be_alias and marked and given[1] <= len(text)):
        return None
    # Where the name does stand in the sentence, an offset that marks something else is likelier wrong than an alias.
    named = find_name(name, text)
    return given if not named or (marked in name and not SpanIndex(named).overlaps(given)) else None


def _readings(span: Span, text: str) -> Iterator[Span]:
    """Offsets may also leave out the padding of a cell, or count each line break as a Windows file has it."""
    start, end = span
    yield span
    padding = len(text) - len(text.lstrip())
    yield start + padding, end + padding
    windows = text.replace("\n", "\r\n")
    yield start - windows.count("\r\n", 0, start), end - windows.count("\r\n", 0, end)


def _with_ids(rows: list[Instance], grid: HeadedGrid) -> list[Instance]:
    if not {"head_id", "tail_id"} <= set(grid.header):
        return rows
    head, tail = grid.header.index("head_id"), grid.header.index("tail_id")
    identified = [row._replace(head_id=trimmed(row.cells[head]), tail_id=trimmed(row.cells[tail])) for row in rows]
    people = {who for row in identified for who in ((row.head_id, row.head), (row.tail_id, row.tail)) if who[0]}
    # Some converters write a constant, or count from 0 in each sentence.
    if len(people) > 2 * len({person_id for person_id, _ in people}):
        log.warning("%s: its ids stand for over two names each, so the bags follow the names instead.", grid.source)
        return rows
    return identified
