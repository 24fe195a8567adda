"""Records of a text and its triples that are not DuIE's: CasRel's `triple_list`, and the other forms of `spo_list`."""

from collections.abc import Mapping
from typing import Any

from ipre.corpus.readers.cells import record_text
from ipre.corpus.readers.columns import usual_role
from ipre.corpus.readers.duie import document_by_name
from ipre.corpus.readers.offsets import UNTYPED, Arrow, Mark, Remark, given_span, marked_document
from ipre.corpus.records import Document

_SHORT_KEYS = {"s": "head", "p": "relation", "o": "tail"}


def has_triples(record: Mapping[str, Any]) -> bool:
    """Whether the record has a `triple_list`, or anything in its `spo_list`."""
    return "triple_list" in record or bool(record.get("spo_list"))


def triples_document(number: str, record: Mapping[str, Any], remark: Remark) -> Document:
    """One record as a document. A malformed one raises the built-in error that says what is wrong."""
    text, listed = record_text(record), record.get("triple_list", record.get("spo_list"))
    triples = [
        (_mark(head), _name(relation), _mark(tail))
        for head, relation, tail in map(_parts, listed if isinstance(listed, list) else filter(None, [listed]))
    ]
    marks = list(dict.fromkeys(mark for head, _, tail in triples for mark in (head, tail)))
    if marks and all(mark.fragments for mark in marks):
        return marked_document(number, text, marks, [Arrow(r, head.id, tail.id) for head, r, tail in triples], remark)
    named = [(r, (head.quote or "", head.type), (tail.quote or "", tail.type)) for head, r, tail in triples]
    return document_by_name(number, text, named, labelled=listed is not None)


def _parts(triple: Any) -> tuple[Any, Any, Any]:
    if isinstance(triple, list) and len(triple) == 3:
        return triple[0], triple[1], triple[2]
    if isinstance(triple, dict):
        parts = {_SHORT_KEYS.get(key) or usual_role(key): value for key, value in triple.items()}
        if {"head", "relation", "tail"} <= parts.keys():
            return parts["head"], parts["relation"], parts["tail"]
    raise ValueError(f"{triple!r:.60} is no triple")


def _mark(entity: Any) -> Mark:
    about = entity if isinstance(entity, dict) else {"name": entity}
    name, kind, position = _name(about["name"]), str(about.get("type") or UNTYPED), about.get("pos")
    if position and len(position) != 2:
        raise ValueError(f"the pos {position!r:.40} is no start and end")
    fragments = (given_span(*position),) if position else ()
    return Mark((name, kind, fragments), kind, fragments, name)


def _name(value: Any) -> str:
    if not isinstance(value, str | int | float):
        raise ValueError(f"a part of a triple is {'null' if value is None else repr(value):.40}")
    return str(value).strip()
