"""A table of answers that someone has corrected, as labelled rows."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ipre.corpus.kinship import ipre_schema, kinship_of, short_name
from ipre.corpus.labels import UNRELATED, labels_in
from ipre.corpus.readers.cells import Grid, as_typed, cell_text, count_filled, trimmed
from ipre.corpus.readers.columns import header_key
from ipre.corpus.readers.delimited import SEPARATORS, delimited_grid
from ipre.corpus.readers.sources import HEADER_WITHIN, HeadedGrid
from ipre.corpus.readers.workbook import WORKBOOKS, workbook_grids
from ipre.errors import IpreError
from ipre.utils.files import read_text
from ipre.utils.progress import log

PREDICTED, CORRECTION = "predicted_relation", "correct_relation"
# Stands before both headers, as often as it takes, where the table has such columns already.
PREFIX = "ipre_"
# Unlike ✓, it survives being saved as GBK.
TICK = "√"
_TICK_SIGNS = "(?:[√✓✔✅☑]\ufe0f?)+"
_TICKS = re.compile(f"{_TICK_SIGNS}|ok|y|yes|v|true|right|correct|是|是的|[对對]的?|正确|正確", re.IGNORECASE)
_CROSSES = re.compile(
    "(?:[x×✗✘❌?？-]\ufe0f?)+|n|no|false|wrong|skip|否|不是|[错錯][误誤了]?|不[对對]|跳[过過]|不知道", re.IGNORECASE
)
_NO_RELATION = re.compile("na|[没沒]有", re.IGNORECASE)
_CORRECTION = re.compile(f"((?:{header_key(PREFIX)})*){header_key(CORRECTION)}")


def correction_columns(header: Sequence[str]) -> list[tuple[int, int | None]]:
    """Each column of corrections with that of the answers which it corrects, if it is still there; the latest first."""
    places = {header_key(name[:200]): place for place, name in enumerate(header)}
    prefixes = sorted((match[1] for key in places if (match := _CORRECTION.fullmatch(key))), reverse=True)
    return [(places[p + header_key(CORRECTION)], places.get(p + header_key(PREDICTED))) for p in prefixes]


def holds_corrections(path: Path) -> bool:
    """Whether there is a table at `path` in which someone has corrected an answer."""
    try:
        if path.suffix.lower() in WORKBOOKS:
            grids: Iterable[Grid] = workbook_grids(path).values()
        else:
            text = read_text(path)
            grids = (delimited_grid(text, one) for one in SEPARATORS if CORRECTION in text and one in text[:10_000])
    except IpreError:
        return False
    for grid in grids:
        for start, (_, header) in enumerate(grid[:HEADER_WITHIN], 1):
            for column, _ in correction_columns(list(map(cell_text, header))):
                if count_filled(cells[column] for _, cells in grid[start:] if column < len(cells)):
                    return True
    return False


def checked_rows(grid: HeadedGrid) -> HeadedGrid:
    """The rows that have a correction, or else a label of their own, with that as their relation."""
    columns, own = correction_columns(grid.header), grid.places.get("relation")
    answers = {trimmed(as_typed(cells[n])) for _, cells in grid.rows for _, n in columns if n is not None}
    known = {label: label for answer in answers for label in labels_in(answer)}
    if any(map(kinship_of, known)):
        known |= {short_name(name): name for name in ipre_schema().relations}
    rows, corrected = [], 0
    for number, given in grid.rows:
        cells = [as_typed(cell) for cell in given]
        label = _correction(cells, columns, known, f"{grid.source}, row {number}")
        corrected += bool(label)
        if label or (own is not None and trimmed(cells[own])):
            rows.append((number, [*cells, label or cells[own or 0]]))
    if not rows:
        raise IpreError(
            f"{grid.source}: no row is checked. In the column {grid.header[columns[0][0]]}, write the right relation, "
            f"or {TICK} where the answer is right."
        )
    kept = f", and {len(rows) - corrected:,} keep a label of their own" if len(rows) > corrected else ""
    log.info(
        "%s: %s of %s rows are checked%s. No others count.", grid.source, f"{corrected:,}", f"{len(grid.rows):,}", kept
    )
    return grid._replace(rows=rows, places=grid.places | {"relation": len(grid.header)}, corrected=True)


def _correction(
    cells: Sequence[Any], columns: Sequence[tuple[int, int | None]], known: Mapping[str, str], where: str
) -> str:
    """What the latest filled one of the columns says. `known` leads from what may be typed to the model's labels."""
    for column, predicted in columns:
        label = trimmed(cells[column])
        if label not in known:
            if _CROSSES.fullmatch(label) or (label == "1" and not any(map(str.isdecimal, known))):
                raise IpreError(
                    f"{where}: '{label}' does not say what is right. Write the relation, {TICK} where the answer is "
                    "right, or NA for none."
                )
            if _TICKS.fullmatch(label) and not (label := "" if predicted is None else trimmed(cells[predicted])):
                raise IpreError(
                    f"{where}: the row is ticked, but has no {PREDICTED}. Write the relation, or NA for none."
                )
        if label := re.sub(_TICK_SIGNS, "", label).strip():
            if _NO_RELATION.fullmatch(label):
                return UNRELATED
            parts = re.split(r"[,，、\s]+", label)
            return ";".join(known.get(one, one) for one in (parts if set(parts) <= known.keys() else labels_in(label)))
    return ""
