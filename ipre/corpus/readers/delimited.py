"""CSV and TSV files, whatever their separator."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from ipre.corpus.readers.cells import Grid, count_filled

SEPARATORS = ("\t", ",", ";", "|", "，")
_SEPARATOR_HINT = re.compile(r'"?sep=."?\n')


def without_fence(text: str) -> str:
    """Blank out the ``` lines around data that was pasted from Markdown."""
    return re.sub(r"\A```\w*|(?<=\n)```\s*\Z", "", text) if text.startswith("```") else text


def delimited_grid(text: str, separator: str, limit: int | None = None) -> Grid:
    """The rows of a text whose lines end in line feeds, or only the first `limit` of them."""
    if hint := _SEPARATOR_HINT.match(text):
        text = "\n" + text[hint.end() :]
    # The csv module's limit on a cell is one setting for the whole process.
    usual_limit = csv.field_size_limit(min(max(len(text), csv.field_size_limit()), 2**31 - 1))
    try:
        return list(islice((row for row in _rows(without_fence(text), separator) if count_filled(row[1])), limit))
    finally:
        csv.field_size_limit(usual_limit)


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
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
    """Whether a quoted cell runs from one complete row into another. Prose often passes for rows of two cells."""
    counts = [line.count(separator) for line in record.split("\n") if line.strip()]
    return len(counts) > 1 and counts[0] == counts[-1] == min(counts) == width - 1 > 1


def _unpadded(cell: str) -> str:
    """Unquote a cell typed as `a, "b"`, where the space hides the quotation marks from the CSV reader."""
    return cell[2:-1].replace('""', '"') if len(cell) > 2 and cell.startswith(' "') and cell.endswith('"') else cell
