"""doccano's JSON Lines, from a sequence labeling project with relations."""

from collections.abc import Mapping
from typing import Any

from ipre.corpus.readers.cells import record_text
from ipre.corpus.readers.offsets import Arrow, Mark, Remark, given_span, marked_document, surrogate_pairs
from ipre.corpus.records import Document


def is_doccano(record: Mapping[str, Any]) -> bool:
    """Whether the record's entities have doccano's keys."""
    entities = record.get("entities")
    return isinstance(entities, list) and any(isinstance(one, dict) and "start_offset" in one for one in entities)


def doccano_document(number: str, record: Mapping[str, Any], remark: Remark) -> Document:
    """One record as a document. A malformed one raises the built-in error that says what is wrong."""
    # Some releases call the text "data".
    text = record["data"] if "text" not in record and isinstance(record.get("data"), str) else record_text(record)
    marks = [
        Mark(span["id"], str(span["label"]), (given_span(span["start_offset"], span["end_offset"]),))
        for span in record.get("entities") or ()
    ]
    arrows = [Arrow(str(link["type"]), link["from_id"], link["to_id"]) for link in record.get("relations") or ()]
    # Its editor counts as JavaScript does, unless the project counts graphemes; and a script's offsets stay as given.
    if surrogate_pairs(text[: max((mark.fragments[0][1] for mark in marks), default=0)]):
        remark("an emoji or a rare character is counted as two, as doccano does, unless the names then fit worse")
    # A text that nobody has worked on is exported too.
    return marked_document(number, text, marks, arrows, remark, utf16=True)._replace(labelled=bool(marks))
