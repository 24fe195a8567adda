"""Plain text, from a string, a file or records, cut into sentences."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ipre.corpus.readers.columns import usual_role
from ipre.corpus.readers.documents import holds_documents, read_documents
from ipre.corpus.readers.pairs import OTHER_WORKBOOKS, SUFFIXES, as_records, read_text_column
from ipre.corpus.readers.rows import cell_text, check_characters
from ipre.errors import IpreError
from ipre.utils.files import read_text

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
    if isinstance(source, str):
        if re.fullmatch(r"[^\n\0]{1,80}\.\w{2,5}", source) and Path(source).is_file():
            raise IpreError(f"A string is taken as the text itself. To read the file, pass pathlib.Path({source!r}).")
        return list(split_sentences(source))
    if not isinstance(source, os.PathLike):
        texts = [(number, _text_of(item, number)) for number, item in enumerate(as_records(source), 1)]
    elif holds_documents(path := Path(source)):
        return [TextSentence(int(document.id), 0, document.text) for document in read_documents(path)]
    elif path.suffix.lower() in {*SUFFIXES, *OTHER_WORKBOOKS} - {".txt"}:
        texts = read_text_column(path)
    elif (text := read_text(path, keep_line_ends=True)).strip():
        return list(split_sentences(text))
    else:
        raise IpreError(f"{path} is empty. It needs some text.")
    return [sentence._replace(row=number) for number, text in texts for sentence in split_sentences(text)]


def split_sentences(text: str) -> Iterator[TextSentence]:
    if len(text) > MAX_TEXT_CHARACTERS:
        raise IpreError(f"The text has {len(text):,} characters; the limit is {MAX_TEXT_CHARACTERS:,}. Split it.")
    check_characters(text, "The text")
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
    lines = [(row, match.start(), match[1]) for row, match in enumerate(_LINE.finditer(text), 1) if match[1].strip()]
    unfinished = [len(line) for _, _, line in lines if len(line) >= _SHORTEST_WRAPPED_LINE and _is_unfinished(line)]
    # Wrapped text has many unfinished lines of nearly one length; a list of headlines does not.
    width = max(Counter(unfinished).items(), key=lambda item: (item[1], item[0]), default=(0, 0))[0]
    full = sum(0.9 * width <= length <= 1.1 * width for length in unfinished)
    wrapped = full >= max(3, 0.7 * len(unfinished)) and 2 * len(_SENTENCE_END.findall(text)) >= full / 2

    first = 0
    for index, (row, start, line) in enumerate(lines):
        runs_on = line.endswith(("，", "、")) or (wrapped and 0.9 * width <= len(line) <= 1.1 * width)
        # Some wrapped files have an empty line after every line.
        if not (runs_on and index + 1 < len(lines) and lines[index + 1][0] - row <= 1 + wrapped):
            yield lines[first][0], lines[first][1], start + len(line)
            first = index + 1


def _is_unfinished(line: str) -> bool:
    return line.rstrip(_CLOSING + " \t")[-1:] not in "。！？!?.…：:"


def _text_of(item: Any, number: int) -> str:
    if not isinstance(item, Mapping):
        return cell_text(item)
    keys = [key for key in item if usual_role(key) == "sentence" or len(item) == 1]
    if len(keys) != 1:
        raise IpreError(f"Record {number} needs exactly one column named text or sentence; it has {list(item)}.")
    return cell_text(item[keys[0]])
