"""Any file, records or DataFrame as rows of cells under a header, with each column's role."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, Union

from ipre.corpus.mentions import find_name
from ipre.corpus.readers.cells import Grid, cell_text, count_filled
from ipre.corpus.readers.columns import REQUIRED, StatedColumns, header_key, usual_role
from ipre.corpus.readers.delimited import SEPARATORS, delimited_grid
from ipre.corpus.readers.in_memory import Records, as_records
from ipre.corpus.readers.json_records import JSON_SUFFIXES, is_json, json_records
from ipre.corpus.readers.markup import flatten_markup, has_markup, markup_records, parts_markup_from_label
from ipre.corpus.readers.opennre import flatten_opennre, is_opennre
from ipre.corpus.readers.workbook import LABELS_SHEET, OTHER_WORKBOOKS, WORKBOOKS, workbook_grids
from ipre.errors import IpreError, NoSuchSheet, Option, SheetError
from ipre.utils.files import read_text
from ipre.utils.progress import log

if TYPE_CHECKING:
    import pandas

Source: TypeAlias = Union[str, os.PathLike[str], Records, "pandas.DataFrame"]
SUFFIXES = (".csv", ".tsv", ".tab", ".txt", *JSON_SUFFIXES, *WORKBOOKS, *OTHER_WORKBOOKS)
HEADER_WITHIN = 50
_MOST_KEYS = 1000


class HeadedGrid(NamedTuple):
    source: str  # its name in a message
    header: list[str]
    places: dict[str, int]  # the column of each role
    rows: Grid  # each as long as the header
    opennre: bool = False
    corrected: bool = False  # whether the rows are the checked ones of a table of answers


def read_source(source: Source, stated: StatedColumns, sheet: str | None, labelled: bool) -> HeadedGrid:
    """Read a source in whatever format it has. The relation's column is looked for only if `labelled`."""
    if not isinstance(source, str | os.PathLike):
        return _from_records(enumerate(as_records(source), 1), stated, "the records", labelled)
    grid = _from_file(Path(source), stated, sheet, labelled)
    if not grid.rows:
        raise IpreError(f"{grid.source} has a header but no rows. Add some.")
    return grid


def _from_file(path: Path, stated: StatedColumns, sheet: str | None, labelled: bool) -> HeadedGrid:
    if path.suffix.lower() in (*WORKBOOKS, *OTHER_WORKBOOKS):
        name, grid = _choose_sheet(path, stated, sheet)
        return _from_grid(grid, stated, f"{path} (sheet {name})", labelled, is_sheet=True)
    if sheet is not None:
        raise SheetError(f"{path} is no workbook, so it has no sheet '{sheet}'.", "Leave out {}.", Option("sheet"))
    if path.suffix.lower() == ".zip":  # as doccano exports
        raise IpreError(f"{path} is an archive. Unpack it, and name the file in it.")
    text = read_text(path)
    if path.suffix.lower() in JSON_SUFFIXES and text.strip() in ("", "[]"):
        raise IpreError(f"{path} is empty. If it is a tool's export, approve or submit the texts first.")
    if is_json(path, text):
        return _from_records(json_records(text, str(path)), stated, str(path), labelled)

    def fit(separator: str) -> tuple[int, int, bool]:
        sample = [cells for _, cells in delimited_grid(text[:2_000_000], separator, HEADER_WITHIN)]
        roles = max((len(stated.candidates(cells)) for cells in sample), default=0)
        return sum(map(stated.fits, sample)), roles, separator != "，" and parts_markup_from_label(sample)

    return _from_grid(delimited_grid(text, max(SEPARATORS, key=fit)), stated, str(path), labelled)


def _choose_sheet(path: Path, stated: StatedColumns, sheet: str | None) -> tuple[str, Grid]:
    grids = workbook_grids(path)
    if sheet is not None:
        names = [name for name in grids if name.strip().casefold() == sheet.strip().casefold()]
        if not names:
            raise NoSuchSheet(f"{path} has no sheet '{sheet}'. Its sheets are: {', '.join(grids)}.")
    else:
        names = [name for name, grid in grids.items() if any(stated.fits(row) for _, row in grid[:HEADER_WITHIN])]
        if len(names) > 1:
            raise SheetError(
                f"{path} has rows on several sheets: {', '.join(names)}.", "Name one with {}.", Option("sheet")
            )
        names = names or [max(grids, key=lambda name: len(grids[name]))]
        if others := [name for name, grid in grids.items() if grid and name not in (names[0], LABELS_SHEET)]:
            log.info("%s: reading the sheet %s, and not %s.", path, names[0], ", ".join(others))
    return names[0], grids[names[0]]


def _from_grid(grid: Grid, stated: StatedColumns, source: str, labelled: bool, is_sheet: bool = False) -> HeadedGrid:
    if not grid:
        raise IpreError(f"{source} is empty. It needs rows with these columns: {', '.join(stated.required)}.")
    top = [cells for _, cells in grid[:HEADER_WITHIN]]
    if any(has_markup(cell) for cells in top for cell in cells) and not any(
        "head" in stated.candidates(cells) for cells in top
    ):
        return _from_records(markup_records(grid, source), stated, source, labelled)
    if stated.order:
        start = next(
            (i for i, cells in enumerate(top) if stated.fits(cells) and count_filled(cells) >= len(REQUIRED)), 0
        )
    else:
        start = max(range(len(top)), key=lambda i: (stated.fits(top[i]), len(stated.candidates(top[i]))))
    header = [cell_text(cell) for cell in top[start]]
    if not stated.fits(header):
        _refuse_export_without_relations(header, source)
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
        if count_filled(cells[width:]):
            raise IpreError(
                f"{source}, row {number}: {len(cells)} cells where {width} are expected. Put quotation marks "
                "around a sentence that holds the separator, or name every column."
            )
        cells = cells[:width] + [None] * (width - len(cells))
        if cells[: len(header)] != header:  # files joined end to end repeat their header
            rows.append((number, cells))
    return HeadedGrid(source, header + [""] * (width - len(header)), places, rows)


def _is_header(cells: Sequence[str], places: Mapping[str, int]) -> bool:
    """Whether the first row of a file with a stated order is a header: short, and naming nobody in its sentence."""
    head, tail, text = (cells[places[role]].strip() for role in REQUIRED)
    return usual_role(text) == "sentence" or (
        len(text) < 10 and not find_name(head, text) and not find_name(tail, text)
    )


def _from_records(records: Iterable[tuple[int, Any]], stated: StatedColumns, source: str, labelled: bool) -> HeadedGrid:
    header: dict[str, str] = {}
    keyed = []
    opennre = False
    for number, record in records:
        if not isinstance(record, Mapping):
            raise IpreError(
                f"{source}, row {number}: expected a dict with head, tail and sentence, got {record!r:.40}."
            )
        if is_opennre(record):
            record, opennre = flatten_opennre(record, f"{source}, row {number}"), True
        cells: dict[str, Any] = {}
        for name, value in flatten_markup(record, f"{source}, row {number}").items():
            # One spelling of a known header stands for the others.
            key = header_key(name) if usual_role(name) and header_key(name) not in cells else f" {name}"
            header.setdefault(key, str(name))
            cells[key] = value
        if len(header) > len(cells) + _MOST_KEYS:  # every row gets a cell for every key
            raise IpreError(
                f"{source}, row {number}: over {_MOST_KEYS:,} keys are other rows'. Give all the same keys."
            )
        keyed.append((number, cells))
    names = list(header.values())
    if keyed and not stated.fits(names):
        _refuse_export_without_relations(names, source)
    places = stated.resolve(names, source, labelled) if keyed else {}
    rows = [(number, [cells.get(key) for key in header]) for number, cells in keyed]
    return HeadedGrid(source, names, places, rows, opennre)


def _refuse_export_without_relations(keys: Sequence[str], source: str) -> None:
    if {"annotation_id", "annotator"} <= set(keys):
        raise IpreError(f"{source} is Label Studio's JSON-MIN or CSV, which has no relations. Export as JSON.")
    if {"text", "label", "Comments"} <= set(keys):
        raise IpreError(f"{source} is from a doccano project without relations. Turn on its relation labeling.")
