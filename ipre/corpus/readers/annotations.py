"""Annotated texts in any format, which is told from the content."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ipre.corpus.readers.brat import brat_document, brat_files
from ipre.corpus.readers.casrel import has_triples, triples_document
from ipre.corpus.readers.cells import MAX_SENTENCE_CHARACTERS, check_characters
from ipre.corpus.readers.doccano import doccano_document, is_doccano
from ipre.corpus.readers.duie import duie_document, is_duie
from ipre.corpus.readers.json_records import is_json, json_records
from ipre.corpus.readers.label_studio import is_label_studio, label_studio_document
from ipre.corpus.readers.offsets import Remark
from ipre.corpus.readers.spert import spert_document
from ipre.corpus.readers.workbook import OTHER_WORKBOOKS, WORKBOOKS
from ipre.corpus.records import Document
from ipre.errors import IpreError, first_few
from ipre.utils.files import read_text
from ipre.utils.progress import log

_TELLING_KEY = re.compile(r'"(?:spo_list|triple_list|entities|annotations|completions|predictions)"\s*:')


class Format(NamedTuple):
    name: str
    expected: str  # ends the message on a malformed record
    is_joint: bool = False  # whether it trains joint extraction unless a config says otherwise
    from_tool: bool = False  # its texts have any length, and some may not have been annotated yet


SPERT = Format("SpERT", "A SpERT record has tokens, entities and relations.", is_joint=True)
DUIE = Format("DuIE", "A DuIE record has text and spo_list.", is_joint=True)
TRIPLES = Format("triples", "A record has text, and triple_list or spo_list with a subject, a relation and an object.")
DOCCANO = Format("doccano", "A doccano record has text, entities and relations.", from_tool=True)
LABEL_STUDIO = Format("Label Studio", "Mend the task, and export as JSON again.", from_tool=True)
BRAT = Format("brat", "Mend the file, or mark the text again.", from_tool=True)


def annotation_format(path: Path) -> Format | None:
    """The format of a file or a folder of annotated texts; None for anything else."""
    return BRAT if brat_files(path) else json_format(path)


def json_format(path: Path) -> Format | None:
    """The same, for the formats that hold a text and its annotations in one JSON record."""
    if not path.is_file() or path.suffix.lower() in (*WORKBOOKS, *OTHER_WORKBOOKS, ".zip"):
        return None
    with path.open("rb") as file:
        if b"{" not in file.read(1 << 16):  # spares decoding a large table twice
            return None
    text = read_text(path)
    if not (is_json(path, text) and _TELLING_KEY.search(text)):
        return None
    found = None
    for _, record in json_records(text, str(path)):
        if telling := _format_of(record):
            return telling
        found = DUIE if "spo_list" in record else found  # an empty one fits any of its forms
    return found


def read_documents(path: Path, form: Format | None = None) -> list[Document]:
    """One document for each record, with its row number as its id, or for each of brat's texts, with its name."""
    form = form or annotation_format(path) or DUIE
    documents = []
    remarks: dict[str, list[str]] = defaultdict(list)
    for number, where, read in _readings(path, form):
        noted: list[str] = []
        try:
            document = read(noted.append)
            if len(document.text) > MAX_SENTENCE_CHARACTERS and not form.from_tool:
                raise ValueError(f"a sentence may have {MAX_SENTENCE_CHARACTERS:,} characters")
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
            cause = f"the key {error} is missing" if isinstance(error, KeyError) else str(error)
            raise IpreError(f"{where}: {cause}. {form.expected}") from error
        labels = [entity.text + entity.type for entity in document.entities] + [link.type for link in document.links]
        check_characters("".join([document.text, *labels]), where)
        documents.append(document)
        for remark in dict.fromkeys(noted):
            remarks[remark].append(number)
    for remark, numbers in remarks.items():
        log.warning("%s %s: %s.", origin_of(path, form), first_few(numbers), remark)

    bare = [document.id for document in documents if not document.labelled]
    if bare and not form.from_tool and any(document.entities for document in documents):
        raise IpreError(
            f"{path}, row {first_few(bare)}: entities and relations, or spo_list, is missing. "
            "Write an empty list where there are none."
        )
    if not documents:
        raise IpreError(f"{path} is empty. It needs one record for each sentence.")
    return documents


def origin_of(path: Path, form: Format) -> str:
    """What comes before a document's id in a message."""
    return f"{path}, {'text' if form is BRAT else 'row'}"


def _format_of(record: Mapping[str, Any]) -> Format | None:
    if is_duie(record):
        return DUIE
    if has_triples(record):
        return TRIPLES
    if {"tokens", "entities"} <= record.keys():
        return SPERT
    return DOCCANO if is_doccano(record) else LABEL_STUDIO if is_label_studio(record) else None


def _readings(path: Path, form: Format) -> Iterator[tuple[str, str, Callable[[Remark], Document]]]:
    """Each document's id, its name in a message, and the call that reads it."""
    if form is BRAT:
        for file in brat_files(path):
            name = file.relative_to(path).with_suffix("").as_posix() if path.is_dir() else file.stem
            name = re.sub(r"\s", "_", name)  # a space ends an id in a result file
            yield name, str(file), partial(brat_document, name, file)
    else:
        for number, record in json_records(read_text(path), str(path)):
            yield str(number), f"{path}, row {number}", partial(_document, form, str(number), record)


def _document(form: Format, number: str, record: Mapping[str, Any], remark: Remark) -> Document:
    if form is DOCCANO:
        return doccano_document(number, record, remark)
    if form is LABEL_STUDIO:
        return label_studio_document(number, record, remark)
    if _format_of(record) is TRIPLES:
        return triples_document(number, record, remark)
    return (spert_document if "tokens" in record and "spo_list" not in record else duie_document)(number, record)
