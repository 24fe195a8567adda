"""xlsx workbooks."""

import re
import warnings
import zipfile
from bisect import bisect_right
from pathlib import Path
from typing import Any

from ipre.corpus.readers.cells import Grid, count_filled
from ipre.errors import IpreError
from ipre.utils.files import MAX_FILE_BYTES, check_readable

WORKBOOKS = (".xlsx", ".xlsm")
OTHER_WORKBOOKS = (".xls", ".ods", ".numbers", ".et")
LABELS_SHEET = "labels"  # in a workbook of answers, the choices for a correction
_FORMULA = re.compile(rb"[<:]f[ >]")
_MERGED_DOWN = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+)(\d+):\1(\d+)["']""")
_ESCAPED_CONTROL = re.compile("_x(00[01][0-9A-Fa-f])_")
# Beyond these, empty columns are left out, so that one note far to the right does not widen every row.
_NEAR_COLUMNS = 64
_Values = dict[int, dict[int, Any]]  # by row number, then by column from 0


def workbook_grids(path: Path) -> dict[str, Grid]:
    """Each sheet by name. A formula gives its value, or its own text where no value was saved."""
    if path.suffix.lower() in OTHER_WORKBOOKS:
        raise IpreError(f"{path}: this kind of workbook cannot be read. Save it as .xlsx or .csv.")
    check_readable(path)
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(path) as archive, path.open("rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which are not read
            if sum(entry.file_size for entry in archive.infolist()) > MAX_FILE_BYTES:
                raise IpreError(f"{path} unpacks to more than {MAX_FILE_BYTES >> 30} GB. Split it.")
            grids, computed = {}, None
            # The full reading makes every cell up to the last styled one, and the streaming one hides merged cells.
            for sheet in load_workbook(file, read_only=True).worksheets:
                markup, values = archive.read(sheet._worksheet_path), _values(sheet)
                if _FORMULA.search(markup):
                    computed = computed or load_workbook(file, read_only=True, data_only=True)
                    for number, cells in _values(computed[sheet.title]).items():
                        values.setdefault(number, {}).update(cells)
                _fill_merged(values, markup)
                grids[sheet.title] = _grid(values)
            return grids
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError, OSError) as error:
        raise IpreError(f"{path} is not a readable xlsx workbook ({error}). Save it again as .xlsx.") from error


def _values(sheet: Any) -> _Values:
    sheet.reset_dimensions()  # some programs state a wrong size, which would cut the sheet short
    return {
        number: cells
        for number, row in enumerate(sheet.iter_rows(values_only=True), 1)
        if row and (cells := {column: _unescaped(cell) for column, cell in enumerate(row) if cell is not None})
    }


def _unescaped(cell: Any) -> Any:
    """Excel writes a carriage return as _x000D_. A line break becomes a line feed, as in a text file."""
    if not isinstance(cell, str):
        return cell
    return re.sub("\r\n?", "\n", _ESCAPED_CONTROL.sub(lambda match: chr(int(match[1], 16)), cell))


def _fill_merged(values: _Values, markup: bytes) -> None:
    """A name merged down over several rows belongs to each of them."""
    from openpyxl.utils import column_index_from_string

    numbers = sorted(values)
    for letters, first, last in _MERGED_DOWN.findall(markup):
        column = column_index_from_string(letters.decode()) - 1
        for number in numbers[bisect_right(numbers, int(first)) : bisect_right(numbers, int(last))]:
            values[number][column] = values.get(int(first), {}).get(column)


def _grid(values: _Values) -> Grid:
    filled = {number: cells for number, cells in values.items() if count_filled(cells.values())}
    columns = sorted(set(range(_NEAR_COLUMNS)).union(*filled.values()))
    return [
        (number, [cells.get(column) for column in columns[: bisect_right(columns, max(cells))]])
        for number, cells in filled.items()
    ]
