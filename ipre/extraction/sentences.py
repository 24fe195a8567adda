"""Texts from a string, a file or records, as numbered sentences."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ipre.corpus.readers.annotations import json_format, read_documents
from ipre.corpus.readers.cells import check_characters, text_in, trimmed
from ipre.corpus.readers.columns import StatedColumns, header_key, usual_role
from ipre.corpus.readers.in_memory import as_records
from ipre.corpus.readers.json_records import is_json, json_records
from ipre.corpus.readers.sources import SUFFIXES, read_source
from ipre.corpus.segmentation import sentence_spans
from ipre.errors import ColumnError, IpreError, SheetError
from ipre.utils.files import read_text

MAX_TEXT_CHARACTERS = 50_000_000
_TITLE_HEADERS = ("title", "标题", "標題")


class TextSentence(NamedTuple):
    row: int  # the line that it starts on; among several texts, the row or position of its text
    offset: int  # in its text
    text: str
    document: int = 0  # which text, record or row it is from, counted from 0
    title: str = ""  # of that record or row


class _Text(NamedTuple):
    row: int
    text: str
    title: str = ""


def read_sentences(source: Any) -> list[TextSentence]:
    """The sentences of a string, of a `Path`'s file, of several strings, of records or of a DataFrame."""
    if isinstance(source, str):
        if re.fullmatch(r"[^\n\0]{1,80}\.\w{2,5}", source) and Path(source).is_file():
            raise IpreError(f"A string is taken as the text itself. To read the file, pass pathlib.Path({source!r}).")
        return list(split_sentences(source))
    if not isinstance(source, os.PathLike):
        return _of_texts((_text_of(item, number) for number, item in enumerate(as_records(source), 1)), "The texts")
    path = Path(source)
    if form := json_format(path):
        titles = (_title(record.items()) for _, record in json_records(read_text(path), str(path)))
        texts = [_Text(int(d.id), d.text, title) for d, title in zip(read_documents(path, form), titles, strict=True)]
        if form.from_tool:
            return _of_texts(texts, str(path))
        # Each record is one sentence already.
        return [TextSentence(row, 0, text, index, title) for index, (row, text, title) in enumerate(texts)]
    if path.suffix.lower() in set(SUFFIXES) - {".txt"} or is_json(path, text := read_text(path, keep_line_ends=True)):
        return _of_texts(_text_column(path), str(path))
    if not text.strip():
        raise IpreError(f"{path} is empty. It needs some text.")
    return list(split_sentences(text, str(path)))


def split_sentences(text: str, where: str = "The text") -> Iterator[TextSentence]:
    """The sentences of one text, which together hold all but its white space. `where` names it in an error."""
    if len(text) > MAX_TEXT_CHARACTERS:
        raise IpreError(f"{where} has {len(text):,} characters; the limit is {MAX_TEXT_CHARACTERS:,}. Split it.")
    check_characters(text, where)
    return (TextSentence(line, start, text[start:end]) for line, start, end in sentence_spans(text))


def _of_texts(texts: Iterable[_Text], source: str) -> list[TextSentence]:
    sentences: list[TextSentence] = []
    for index, (row, text, title) in enumerate(texts):
        where = f"{source}, row {row}"
        check_characters(title, where)
        sentences += (s._replace(row=row, document=index, title=title) for s in split_sentences(text, where))
    return sentences


def _text_column(path: Path) -> Iterator[_Text]:
    try:
        grid = read_source(path, StatedColumns((), {}, required=("sentence",)), sheet=None, labelled=False)
    except ColumnError as error:
        raise IpreError(f"{error.cause} Call one column text, or give plain text as a .txt file.") from error
    except SheetError as error:
        raise IpreError(f"{error.cause} Save one of them as a file of its own.") from error
    for number, cells in grid.rows:
        text = text_in(cells[grid.places["sentence"]], f"{grid.source}, row {number}: the text")
        yield _Text(number, text, _title(zip(grid.header, cells, strict=True)))


def _text_of(item: Any, number: int) -> _Text:
    record = item if isinstance(item, Mapping) else {"text": item}
    keys = [key for key in record if usual_role(key) == "sentence" or len(record) == 1]
    if len(keys) != 1:
        raise IpreError(f"Record {number} needs exactly one column named text or sentence; it has {list(record)}.")
    return _Text(number, text_in(record[keys[0]], f"The text of record {number}"), _title(record.items()))


def _title(cells: Iterable[tuple[Any, Any]]) -> str:
    titles = (trimmed(cell) for header, cell in cells if header_key(str(header)[:40]) in _TITLE_HEADERS)
    return next(filter(None, titles), "")
