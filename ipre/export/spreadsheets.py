"""Writing JSON Lines, CSV and xlsx, so that users' text stays text."""

import csv
import datetime
import io
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ipre.corpus.readers.cells import runs_as_formula
from ipre.corpus.readers.workbook import LABELS_SHEET
from ipre.errors import IpreError
from ipre.utils.files import encodable, replacing, write_text

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")
_XLSX_ROWS, _XLSX_COLUMNS, _XLSX_CELL = 1_048_576, 16_384, 32_767


def json_lines(records: Iterable[Mapping[str, Any]]) -> str:
    """One line of JSON for each record."""
    return encodable("".join(json.dumps(record, ensure_ascii=False, default=str) + "\n" for record in records))


def write_rows(path: Path, header: Sequence[str], rows: Sequence[Sequence[Any]], choices: Sequence[str] = ()) -> None:
    """Write a header and rows in the format that the suffix names: .xlsx, .tsv, or else CSV.

    A workbook's last column offers the `choices` in a list, and takes any other text too.
    """
    grid = [[_flat(cell) for cell in row] for row in (header, *rows)]
    if path.suffix.lower() == ".xlsx":
        _write_workbook(path, grid, choices)
        return
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t" if path.suffix.lower() == ".tsv" else ",")
    writer.writerows([_inert(cell) for cell in row] for row in grid)
    # Without the byte-order mark, Excel garbles Chinese.
    write_text(path, text.getvalue(), "utf-8-sig")


def _flat(cell: Any) -> Any:
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return None if isinstance(cell, float) and math.isnan(cell) else cell


def _inert(cell: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    return f"'{cell}" if runs_as_formula(cell) else cell


def _write_workbook(path: Path, grid: Sequence[Sequence[Any]], choices: Sequence[str]) -> None:
    from xlsxwriter import Workbook

    if len(grid) > _XLSX_ROWS or len(grid[0]) > _XLSX_COLUMNS:
        raise IpreError(f"Cannot write {path}: a sheet holds at most {_XLSX_ROWS:,} rows. Write .csv instead.")
    content = io.BytesIO()
    workbook = Workbook(content, {"in_memory": True, "remove_timezone": True, "default_date_format": "yyyy-mm-dd"})
    with_time = workbook.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
    only_time = workbook.add_format({"num_format": "[h]:mm:ss"})
    sheet = workbook.add_worksheet("relations")
    sheet.freeze_panes(1, 0)
    for number, row in enumerate(grid):
        for column, cell in enumerate(row):
            if isinstance(cell, datetime.time | datetime.timedelta):
                sheet.write_datetime(number, column, cell, only_time)
            elif isinstance(cell, datetime.datetime) and cell.time() != datetime.time():
                sheet.write_datetime(number, column, cell, with_time)
            # A spreadsheet's numbers keep 15 digits, so longer ids go in as text.
            elif isinstance(cell, datetime.date) or (isinstance(cell, int | float) and abs(cell) < 1e15):
                sheet.write(number, column, cell)
            elif cell is not None and cell != "":
                if len(str(cell)) > _XLSX_CELL:
                    raise IpreError(
                        f"Cannot write {path}: row {number + 1} has a cell over {_XLSX_CELL:,} characters. "
                        "Write .csv instead."
                    )
                sheet.write_string(number, column, encodable(str(cell)))
    if choices:
        _offer(workbook, sheet, grid, choices)
    workbook.close()
    with replacing(path) as scratch:
        scratch.write_bytes(content.getvalue())


def _offer(workbook: Any, sheet: Any, grid: Sequence[Sequence[Any]], choices: Sequence[str]) -> None:
    """A list that is written into the rule itself may have only 255 characters, so it lies on a hidden sheet."""
    listed = workbook.add_worksheet(LABELS_SHEET)
    listed.hide()
    for number, choice in enumerate(choices):
        listed.write_string(number, 0, encodable(choice))
    last = len(grid[0]) - 1
    # As text, so that a label such as 01 or 1-2 stays as it is typed.
    sheet.set_column(last, last, 24, workbook.add_format({"num_format": "@", "bg_color": "#FFF8DC"}))
    rule = {"validate": "list", "source": f"={LABELS_SHEET}!$A$1:$A${len(choices)}", "show_error": False}
    sheet.data_validation(1, last, max(1, len(grid) - 1), last, rule)
    sheet.autofilter(0, 0, len(grid) - 1, last)
