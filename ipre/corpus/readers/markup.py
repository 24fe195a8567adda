"""Sentences that mark their own pair, as SemEval-2010 Task 8 does: <e1>王明</e1>的父亲是<e2>李华</e2>。"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ipre.corpus.readers.cells import Grid, cell_text, count_filled, trimmed
from ipre.corpus.readers.columns import usual_role
from ipre.errors import IpreError

_TAG = re.compile(r"<(/?)e([12])>", re.IGNORECASE)
_TAG_AND_PADDING = re.compile(r"(<e[12]>) *| ?(</e[12]>)", re.IGNORECASE)


def has_markup(cell: object) -> bool:
    """Whether a cell holds any of the four tags."""
    return isinstance(cell, str) and bool(_TAG.search(cell))


def parts_markup_from_label(rows: Sequence[Sequence[Any]]) -> bool:
    """Whether a separator that gave these rows left each marked sentence whole, beside equally many other cells."""
    marked = [cells for cells in rows if any(map(has_markup, cells))]
    widths = {len(cells) if sum(map(has_markup, cells)) == 1 else 1 for cells in marked}
    return len(widths) == 1 and widths != {1}


def flatten_markup(record: Mapping[str, Any], where: str) -> Mapping[str, Any]:
    """Turn the tags into plain columns, if the record names its pair in no other way. `where` names it in an error."""
    key = next((key for key in record if usual_role(key) == "sentence" and has_markup(record[key])), None)
    if key is None or any(usual_role(name) == "head" for name in record):
        return record
    marked = _TAG_AND_PADDING.sub(r"\1\2", record[key])
    places: dict[str, list[int]] = {"1": [], "2": []}
    closes: dict[str, list[bool]] = {"1": [], "2": []}
    removed = 0
    for tag in _TAG.finditer(marked):
        places[tag[2]].append(tag.start() - removed)
        closes[tag[2]].append(bool(tag[1]))
        removed += len(tag[0])
    if any(order != [False, True] for order in closes.values()):
        raise IpreError(f"{where}: a marked sentence needs <e1>…</e1> and <e2>…</e2>, once each. Mend the tags.")
    text = _TAG.sub("", marked)
    head, tail = places.values()
    pair = {"head": text[slice(*head)], "tail": text[slice(*tail)], "head_offset": head, "tail_offset": tail}
    return {**pair, **record, key: text}


def markup_records(grid: Grid, source: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """The rows of a table of marked sentences, which needs no header. `source` names it in an error."""
    first = next(index for index, (_, cells) in enumerate(grid) if any(map(has_markup, cells)))
    column = next(place for place, cell in enumerate(grid[first][1]) if has_markup(cell))
    above = [cell_text(cell) for cell in grid[first - 1][1]] if first else []
    has_header = any(map(usual_role, above)) and len(above) > column
    rows = list(_joined([row for row in grid[first:] if row[1] != above], column, source))
    header = above if has_header else _header(rows, column, source)
    header[column] = header[column] if usual_role(header[column]) == "sentence" else "sentence"
    for number, cells in rows:
        if count_filled(cells[len(header) :]):
            raise IpreError(
                f"{source}, row {number}: {len(cells)} cells where {len(header)} are expected. Put quotation marks "
                "around a sentence that holds the separator."
            )
        yield number, dict(zip(header, cells, strict=False))


def _joined(rows: Grid, column: int, source: str) -> Iterator[tuple[int, list[Any]]]:
    """SemEval's own files have the label on the line after the sentence, and then a comment."""
    rows = [row for row in rows if not (trimmed(row[1][0]).startswith("Comment") and count_filled(row[1]) == 1)]
    in_blocks = len(rows) % 2 == 0 and all(len(cells) == 1 and not has_markup(cells[0]) for _, cells in rows[1::2])
    for index in range(0, len(rows), 1 + in_blocks):
        number, cells = rows[index]
        if len(cells) <= column or not has_markup(cells[column]):
            raise IpreError(f"{source}, row {number}: the sentence has no <e1> and <e2>. Mark its pair, or delete it.")
        if in_blocks:
            # They leave the quotation marks within a sentence as they are, so that those around it are still there.
            cells = [re.sub(r'^"(.*)"$', r"\1", cell_text(cell)) for cell in cells] + rows[index + 1][1]
        yield number, cells


def _header(rows: Grid, column: int, source: str) -> list[str]:
    """The relation is in the one other column that is neither empty nor the rows' numbers."""
    header = [f"column {place + 1}" for place in range(len(rows[0][1]))]
    others = {
        place: [trimmed(cells[place]) for _, cells in rows if place < len(cells)]
        for place in range(len(header))
        if place != column
    }
    labels = [
        place
        for place, values in others.items()
        if any(values) and not (all(map(str.isdigit, values)) and len(set(values)) == len(values))
    ]
    if len(labels) > 1:
        raise IpreError(f"{source}: several columns could be the relation. Add a header that calls one relation.")
    if labels:
        header[labels[0]] = "relation"
    return header
