"""A user's file, records or DataFrame as a table of rows."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Union

from ipre.corpus.mentions import find_name
from ipre.corpus.readers.columns import HOW_TO_STATE, REQUIRED, Columns, StatedColumns, header_key, usual_role
from ipre.corpus.readers.grids import SEPARATORS, Grid, delimited_grid, workbook_grids
from ipre.corpus.readers.json_rows import flatten_opennre, json_records
from ipre.corpus.readers.rows import Table, cell_text, make_row, trimmed
from ipre.errors import IpreError
from ipre.utils.files import read_text
from ipre.utils.progress import log

if TYPE_CHECKING:
    import pandas

Records: TypeAlias = Iterable[Mapping[str, Any]]
Source: TypeAlias = Union[str, os.PathLike[str], Records, "pandas.DataFrame"]
WORKBOOKS = (".xlsx", ".xlsm")
OTHER_WORKBOOKS = (".xls", ".ods", ".numbers", ".et")
SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".json", ".jsonl", ".ndjson", *WORKBOOKS)
_HEADER_WITHIN = 50


def is_data_frame(value: object) -> bool:
    # By its methods, because importing pandas takes longer than most predictions.
    return hasattr(value, "itertuples")


def read_table(
    source: Source, columns: Columns | None = None, sheet: str | None = None, labelled: bool = True
) -> Table:
    stated = StatedColumns.parse(columns)
    if isinstance(source, str | os.PathLike):
        table = _from_file(Path(source), stated, sheet, labelled)
        if not table.rows:
            raise IpreError(f"{table.source} has a header but no rows. Add one row for each pair in each sentence.")
        return table
    records: Any = source
    return _from_records(enumerate(as_records(records), 1), stated, "the records", labelled)


def read_text_column(path: Path) -> list[tuple[int, str]]:
    """Each row's number and text, from a table that needs no other column."""
    try:
        table = _from_file(path, StatedColumns((), {}, required=("sentence",)), None, labelled=False)
    except IpreError as error:
        raise IpreError(str(error).replace(HOW_TO_STATE, "Call it text, or give plain text as a .txt file.")) from error
    return [(row.number, row.sentence.text) for row in table.rows]


def as_records(source: Any) -> Iterable[Any]:
    if is_data_frame(source):
        return source.astype(object).where(source.notna(), None).to_dict("records")
    return [source] if isinstance(source, Mapping) else source


def _from_file(path: Path, stated: StatedColumns, sheet: str | None, labelled: bool) -> Table:
    suffix = path.suffix.lower()
    if suffix in OTHER_WORKBOOKS:
        raise IpreError(f"{path}: this kind of workbook cannot be read. Save it as .xlsx or .csv.")
    if suffix in WORKBOOKS:
        name, grid = _choose_sheet(path, stated, sheet)
        return _from_grid(grid, stated, f"{path} (sheet {name})", labelled, is_sheet=True)
    if sheet is not None:
        raise IpreError(f"{path} is no workbook, so it has no sheet '{sheet}'. Leave out --sheet.")
    text = read_text(path)
    if text.strip() and (suffix in (".json", ".jsonl", ".ndjson") or text.lstrip().startswith(('{"', "[{"))):
        return _from_records(json_records(text, str(path)), stated, str(path), labelled)

    def fit(separator: str) -> tuple[int, int]:
        sample = [cells for _, cells in delimited_grid(text[:2_000_000], separator, _HEADER_WITHIN)]
        return sum(map(stated.fits, sample)), max((len(stated.candidates(cells)) for cells in sample), default=0)

    return _from_grid(delimited_grid(text, max(SEPARATORS, key=fit)), stated, str(path), labelled)


def _choose_sheet(path: Path, stated: StatedColumns, sheet: str | None) -> tuple[str, Grid]:
    grids = workbook_grids(path)
    if sheet is not None:
        names = [name for name in grids if name.strip().casefold() == sheet.strip().casefold()]
        if not names:
            raise IpreError(f"{path} has no sheet '{sheet}'. Its sheets are: {', '.join(grids)}.")
    else:
        names = [name for name, grid in grids.items() if any(stated.fits(row) for _, row in grid[:_HEADER_WITHIN])]
        if len(names) > 1:
            raise IpreError(f"{path} has rows on several sheets: {', '.join(names)}. Name one with --sheet.")
        names = names or [max(grids, key=lambda name: len(grids[name]))]
        if others := [name for name, grid in grids.items() if grid and name != names[0]]:
            log.info("%s: reading the sheet %s, and not %s.", path, names[0], ", ".join(others))
    return names[0], grids[names[0]]


def _from_grid(grid: Grid, stated: StatedColumns, source: str, labelled: bool, is_sheet: bool = False) -> Table:
    if not grid:
        raise IpreError(f"{source} is empty. It needs rows with a head, a tail and a sentence.")
    top = [cells for _, cells in grid[:_HEADER_WITHIN]]
    if stated.order:
        start = next((i for i, cells in enumerate(top) if stated.fits(cells) and _filled(cells) >= len(REQUIRED)), 0)
    else:
        start = max(range(len(top)), key=lambda i: (stated.fits(top[i]), len(stated.candidates(top[i]))))
    header = [cell_text(cell) for cell in top[start]]
    places = stated.resolve(header, f"{source}, row {grid[start][0]}", labelled)
    if start:
        log.info("%s: what stands above row %d is taken as a title.", source, grid[start][0])
    if stated.order and not _is_header(header, places):
        header = [role if role != "-" else f"column {n}" for n, role in enumerate(stated.order, 1)]
    else:
        if stated.order:
            log.info("%s: row %d is taken as the header.", source, grid[start][0])
        start += 1

    width = len(header)
    if is_sheet:  # a sheet's cells cannot have slipped, so those without a header are kept
        width = max(width, *(len(cells) for _, cells in grid))
    rows = []
    for number, cells in grid[start:]:
        if _filled(cells[width:]):
            raise IpreError(
                f"{source}, row {number}: {len(cells)} cells where {width} are expected. Put quotation marks "
                "around a sentence that holds the separator, or name every column."
            )
        cells = cells[:width] + [None] * (width - len(cells))
        if cells[: len(header)] != header:  # files joined end to end repeat their header
            rows.append(make_row(number, cells, places, source))
    return Table(source, header + [""] * (width - len(header)), places, rows)


def _filled(cells: Sequence[Any]) -> int:
    return sum(bool(trimmed(cell)) for cell in cells)


def _is_header(cells: Sequence[str], places: Mapping[str, int]) -> bool:
    """Whether the first row of a file with a stated order is a header: short, and naming nobody in its sentence."""
    head, tail, text = (cells[places[role]].strip() for role in REQUIRED)
    return usual_role(text) == "sentence" or (
        len(text) < 10 and not find_name(head, text) and not find_name(tail, text)
    )


def _from_records(records: Iterable[tuple[int, Any]], stated: StatedColumns, source: str, labelled: bool) -> Table:
    header: dict[str, str] = {}
    keyed = []
    for number, record in records:
        if not isinstance(record, Mapping):
            raise IpreError(
                f"{source}, row {number}: expected a dict with head, tail and sentence, got {record!r:.40}."
            )
        cells: dict[str, Any] = {}
        for name, value in flatten_opennre(record, f"{source}, row {number}").items():
            # One spelling of a known header stands for the others.
            key = header_key(name) if usual_role(name) and header_key(name) not in cells else f" {name}"
            header.setdefault(key, str(name))
            cells[key] = value
        keyed.append((number, cells))
    names = list(header.values())
    places = stated.resolve(names, source, labelled) if keyed else {}
    rows = [make_row(number, [cells.get(key) for key in header], places, source) for number, cells in keyed]
    return Table(source, names, places, rows)
