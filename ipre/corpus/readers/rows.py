"""A user's rows, each naming one pair in one sentence."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ipre.corpus.mentions import find_name
from ipre.corpus.readers.json_rows import join_tokens
from ipre.corpus.records import Sentence, Span
from ipre.errors import IpreError

MAX_SENTENCE_CHARACTERS = 100_000
MAX_NAME_CHARACTERS = 200
_SURROUNDING = re.compile(r"^[\s\0\u200b-\u200f\ufeff]+|[\s\0\u200b-\u200f\ufeff]+$")
_SURROGATE = re.compile("[\ud800-\udfff]")


class Row(NamedTuple):
    number: int
    head: str
    tail: str
    sentence: Sentence
    label: str
    cells: Sequence[Any]  # as the user gave them


@dataclass(frozen=True)
class Table:
    source: str
    header: Sequence[str]
    places: Mapping[str, int]  # the column of each role
    rows: Sequence[Row]


def cell_text(cell: object) -> str:
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def trimmed(cell: object) -> str:
    return _SURROUNDING.sub("", cell_text(cell)[: MAX_NAME_CHARACTERS * 2])


def check_characters(text: str, where: str) -> None:
    if _SURROGATE.search(text):
        raise IpreError(f"{where}: the text holds half of a surrogate pair, such as a cut emoji. Remove it.")


def make_row(number: int, cells: Sequence[Any], places: Mapping[str, int], source: str) -> Row:
    given = dict.fromkeys(("head", "tail")) | {role: cells[place] for role, place in places.items()}
    for role in ("head", "tail", "sentence", "relation"):
        if isinstance(parts := given.get(role), list | tuple):
            words = list(map(cell_text, parts))
            given[role] = "; ".join(words) if role == "relation" else join_tokens(words)[0]
        elif isinstance(parts, dict):
            raise IpreError(f"{source}, row {number}: the {role} is an object. Give it as text.")
    head, tail, text = trimmed(given["head"]), trimmed(given["tail"]), cell_text(given["sentence"])
    if len(text) > MAX_SENTENCE_CHARACTERS or max(len(head), len(tail)) > MAX_NAME_CHARACTERS:
        raise IpreError(
            f"{source}, row {number}: a sentence may have {MAX_SENTENCE_CHARACTERS:,} characters and a name "
            f"{MAX_NAME_CHARACTERS}. Check the columns, or give running text to `ipre extract`."
        )
    check_characters(head + tail + text, f"{source}, row {number}")

    fault = next((f"the {role} is empty" for role in ("head", "tail", "sentence") if not trimmed(given[role])), "")
    spans: list[tuple[Span, ...]] = []
    for role, name in (("head", head), ("tail", tail)):
        offset = given.get(f"{role}_offset")
        span = _span_at(offset, name, text) if trimmed(offset) else ()
        if span is None:
            fault = fault or f"the {role} '{name}' is not at its offset {offset} (characters count from 0)"
        spans.append(span or ())
    sentence = Sentence(str(number), text, None, False, spans[0], spans[1], fault)
    return Row(number, head, tail, sentence, trimmed(given.get("relation")), cells)


def _span_at(offset: object, name: str, text: str) -> tuple[Span] | None:
    """The span that a start, or a start and an end, marks; None if the name is not there."""
    try:
        numbers = [float(number) for number in re.split(r"[,\s]+", cell_text(offset).strip("[]()' \t\xa0"))]
    except ValueError:
        return None
    if len(numbers) > 2 or not all(number.is_integer() and number >= 0 for number in numbers):
        return None
    start, end = int(numbers[0]), int(numbers[1] if len(numbers) == 2 else numbers[0] + len(name))
    # Offsets may count from the sentence's first visible character, where a program has padded the cell.
    for shift in dict.fromkeys((0, len(text) - len(text.lstrip()))):
        marked = text[start + shift : end + shift]
        if end + shift <= len(text) and marked and (0, len(marked.strip())) in find_name(name, marked.strip()):
            return ((start + shift, end + shift),)
    return None
