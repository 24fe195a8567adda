"""The cells that every format is read into, and their text."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ipre.corpus.readers.columns import usual_role
from ipre.corpus.records import LATIN, Span
from ipre.errors import IpreError

MAX_SENTENCE_CHARACTERS = 100_000
MAX_NAME_CHARACTERS = 200
# Each row that is not empty, with the number that an editor or a spreadsheet shows for it.
Grid = list[tuple[int, list[Any]]]
_INVISIBLE = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\0\u200b\u200c\u200d\u200e\u200f\ufeff"
_SURROGATE = re.compile("[\ud800-\udfff]")
_FORMULA_START = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_PLAIN_NUMBER = re.compile(r"[+-]?(?:\d*\.)?\d+")
_LATIN = re.compile(f"[{LATIN}]")


def cell_text(cell: object) -> str:
    """A cell as text: "" for a missing value, and 7 for 7.0."""
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def trimmed(cell: object) -> str:
    """A cell's text without the spaces and invisible characters around it."""
    return cell_text(cell).strip(_INVISIBLE)


def runs_as_formula(cell: object) -> bool:
    """Whether a spreadsheet would run this cell of a CSV file."""
    return isinstance(cell, str) and bool(_FORMULA_START.match(cell)) and not _PLAIN_NUMBER.fullmatch(cell)


def as_typed(cell: Any) -> Any:
    """The cell without the apostrophe that keeps it from being run."""
    return cell[1:] if isinstance(cell, str) and cell.startswith("'") and runs_as_formula(cell[1:]) else cell


def count_filled(cells: Iterable[object]) -> int:
    """How many of the cells hold something visible."""
    return sum(bool(trimmed(cell)) for cell in cells)


def text_in(cell: object, where: str) -> str:
    """The text of a cell that may also be a list of tokens. `where` names the cell in an error."""
    if isinstance(cell, dict):
        raise IpreError(f"{where} is an object. Give it as text.")
    return join_tokens(list(map(cell_text, cell)))[0] if isinstance(cell, list | tuple) else cell_text(cell)


def record_text(record: Mapping[str, Any]) -> str:
    """The text of an annotated record, under any of its usual keys. Raises a built-in error if there is none."""
    key = "text" if "text" in record else next((key for key in record if usual_role(key) == "sentence"), "text")
    if not isinstance(text := record[key], str):
        raise ValueError(f"the text is {text!r:.40}")
    return text


def join_tokens(tokens: Sequence[str]) -> tuple[str, list[Span]]:
    """The text that tokens spell, with a space only between Latin words, and each token's place in it."""
    parts, spans = [], []
    end, last = 0, ""
    for token in tokens:
        gap = " " if _LATIN.match(last) and _LATIN.match(token) else ""
        parts.append(gap + token)
        end += len(parts[-1])
        spans.append((end - len(token), end))
        last = token[-1:] or last
    return "".join(parts), spans


def check_characters(text: str, where: str) -> None:
    """Refuse text that a tokenizer cannot take."""
    if _SURROGATE.search(text):
        raise IpreError(f"{where}: the text holds half of a surrogate pair, such as a cut emoji. Remove it.")
