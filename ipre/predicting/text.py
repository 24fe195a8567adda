"""Plain text, from a string, a file or records, cut into sentences."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ipre.corpus.columns import usual_role
from ipre.corpus.rows import cell_text
from ipre.corpus.tabular import is_data_frame
from ipre.errors import IpreError
from ipre.files import read_text

MAX_TEXT_CHARACTERS = 50_000_000
_CLOSING = "”’」』）)》\"'"
_SENTENCE_END = re.compile(
    rf"[。！？!?｡]+[{_CLOSING}]*"
    # A full stop after an initial, a title or a digit ends nothing.
    rf"|(?<=[a-z\u3400-\u9fff])(?<!\b[MDJS]r)(?<!\bM[st])(?<!\bSt)(?<!\bMrs)(?<!\bGen)(?<!\bSen)(?<!\bGov)(?<!\bRep)"
    rf"(?<!\bProf)\.[{_CLOSING}]*(?=\s+[A-Z\u3400-\u9fff])"
)
_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|$)")
_SHORTEST_WRAPPED_LINE = 16


class TextSentence(NamedTuple):
    row: int  # the line that it starts on; among several texts, the position of its text
    offset: int  # in its text
    text: str


def read_sentences(source: Any) -> list[TextSentence]:
    if isinstance(source, os.PathLike):
        path, source = Path(source), read_text(Path(source), keep_line_ends=True)
        if not source.strip():
            raise IpreError(f"{path} is empty. It needs some text.")
    if isinstance(source, str):
        return list(split_sentences(source))
    if is_data_frame(source):
        source = source.astype(object).where(source.notna(), None).to_dict("records")
    return [
        sentence._replace(row=number)
        for number, item in enumerate([source] if isinstance(source, Mapping) else source, 1)
        for sentence in split_sentences(_text_of(item, number))
    ]


def split_sentences(text: str) -> Iterator[TextSentence]:
    if len(text) > MAX_TEXT_CHARACTERS:
        raise IpreError(f"The text has {len(text):,} characters; the limit is {MAX_TEXT_CHARACTERS:,}. Split it.")
    for row, start, end in _paragraphs(text):
        for stop in [*(match.end() for match in _SENTENCE_END.finditer(text, start, end)), end]:
            piece = text[start:stop]
            if sentence := piece.strip():
                lead = len(piece) - len(piece.lstrip())
                yield TextSentence(row + piece.count("\n", 0, lead), start + lead, sentence)
            row += piece.count("\n")
            start = stop


def _paragraphs(text: str) -> Iterator[tuple[int, int, int]]:
    """Line number, start and end. A line break ends a paragraph, unless the text is wrapped at a fixed width."""
    lines = [(match.start(), match[1]) for match in _LINE.finditer(text)]
    unfinished = [
        len(line)
        for _, line in lines
        if len(line) >= _SHORTEST_WRAPPED_LINE and line.rstrip(_CLOSING + " \t")[-1:] not in "。！？!?.…：:"
    ]
    # Wrapped text has many unfinished lines of nearly one length; a list of headlines does not.
    width = max(Counter(unfinished).items(), key=lambda item: (item[1], item[0]), default=(0, 0))[0]
    full = sum(0.9 * width <= length <= 1.1 * width for length in unfinished)
    wrapped = full >= max(3, 0.7 * len(unfinished)) and 2 * len(_SENTENCE_END.findall(text)) >= full / 2

    first = 0
    for index, (start, line) in enumerate(lines):
        following = lines[index + 1][1] if index + 1 < len(lines) else ""
        runs_on = (wrapped and 0.9 * width <= len(line) <= 1.1 * width) or line.endswith(("，", "、"))
        if not (runs_on and following[:1].strip()):
            yield first + 1, lines[first][0], start + len(line)
            first = index + 1


def _text_of(item: Any, number: int) -> str:
    if not isinstance(item, Mapping):
        return cell_text(item)
    keys = [key for key in item if usual_role(key) == "sentence" or len(item) == 1]
    if len(keys) != 1:
        raise IpreError(f"Record {number} needs exactly one column named text or sentence; it has {list(item)}.")
    return cell_text(item[keys[0]])
