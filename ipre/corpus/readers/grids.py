"""CSV, TSV and xlsx files as grids of cells. Which column is which is decided elsewhere."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from ipre.errors import IpreError
from ipre.utils.files import MAX_FILE_BYTES, check_readable

# Each row that is not empty, with the number that an editor or a spreadsheet shows for it.
Grid = list[tuple[int, list[Any]]]
SEPARATORS = ("\t", ",", ";", "|", "，")
_SEPARATOR_HINT = re.compile(r'"?sep=."?\n')


def without_fence(text: str) -> str:
    """Blank out the ``` lines around a table that was pasted from Markdown."""
    return re.sub(r"\A```\w*|(?<=\n)```\s*\Z", "", text) if text.startswith("```") else text


def delimited_grid(text: str, separator: str, limit: int | None = None) -> Grid:
    if hint := _SEPARATOR_HINT.match(text):
        text = "\n" + text[hint.end() :]
    rows = (row for row in _delimited_rows(without_fence(text), separator) if _has_content(row[1]))
    return list(islice(rows, limit))


def _delimited_rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    lines = io.StringIO(text, newline="\n")
    reader = csv.reader(lines, delimiter=separator, strict=True)
    number = width = 0
    while (start := lines.tell()) < len(text):
        number += 1
        try:
            cells = [_unpadded(cell) for cell in next(reader)]
            stray = _joins_whole_rows(text[start : lines.tell()], separator, width or len(cells))
        except csv.Error:
            stray = True
        if stray:
            # The quotation mark belongs to the sentence, as in: "走吧"，他说。
            lines.seek(start)
            cells = lines.readline().rstrip("\n").split(separator)
        width = len(cells) or width
        yield number, cells


def _joins_whole_rows(record: str, separator: str, width: int) -> bool:
    """Whether a quoted cell runs from one complete row into another."""
    first, *others = record.rstrip("\n").split("\n")
    return bool(others) and first.count(separator) == others[-1].count(separator) == width - 1 > 0


def _unpadded(cell: str) -> str:
    """Unquote a cell typed as `a, "b"`, where the space hides the quotation marks from the CSV reader."""
    return cell[2:-1].replace('""', '"') if len(cell) > 2 and cell.startswith(' "') and cell.endswith('"') else cell


def workbook_grids(path: Path) -> dict[str, Grid]:
    """Each sheet by name. A formula gives its value, or its own text where no value was saved."""
    check_readable(path)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_FILE_BYTES:
                raise IpreError(f"{path} unpacks to more than {MAX_FILE_BYTES >> 30} GB. Split it.")
            parts = [archive.read(name) for name in archive.namelist() if name.startswith("xl/worksheets/")]
        merged, formulas = (any(re.search(tag, part) for part in parts) for tag in (rb"mergeCell ", rb"[<:]f[ >]"))
        sheets = _sheets(path, values=False, merged=merged)
        if formulas:
            for name, rows in _sheets(path, values=True, merged=merged).items():
                sheets[name] = [
                    [typed if value is None else value for typed, value in zip(*pair, strict=True)]
                    for pair in zip(sheets[name], rows, strict=True)
                ]
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError, OSError) as error:
        raise IpreError(f"{path} is not a readable xlsx workbook ({error}). Save it again as .xlsx.") from error
    return {name: [(n, row) for n, row in enumerate(rows, 1) if _has_content(row)] for name, rows in sheets.items()}


def _sheets(path: Path, values: bool, merged: bool) -> dict[str, list[list[Any]]]:
    from openpyxl import load_workbook

    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which are not read
        sheets: dict[str, list[list[Any]]] = {}
        # Only the slower, full reading shows merged cells.
        for sheet in load_workbook(file, read_only=not merged, data_only=values).worksheets:
            if not merged:
                sheet.reset_dimensions()  # some programs state a wrong size, which would cut the sheet short
            rows = sheets[sheet.title] = [list(row) for row in sheet.iter_rows(values_only=True)]
            for cells in sheet.merged_cells.ranges if merged else ():
                # A name merged down over several rows belongs to each of them.
                for row in rows[cells.min_row : cells.max_row] if cells.min_col == cells.max_col else ():
                    row[cells.min_col - 1] = rows[cells.min_row - 1][cells.min_col - 1]
        return sheets


def _has_content(cells: list[Any]) -> bool:
    return any(cell is not None and str(cell).strip() for cell in cells)
