"""DuIE's records of a text and its triples, which give names but no offsets."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

from ipre.corpus.mentions import SpanIndex, closest_pair, find_name
from ipre.corpus.readers.cells import record_text
from ipre.corpus.readers.offsets import UNTYPED
from ipre.corpus.records import Document, Entity, Link, Span

_NOWHERE = (-1, -1)
_TypedName = tuple[str, str]
_Triple = tuple[str, _TypedName, _TypedName]  # the relation first


def is_duie(record: Mapping[str, Any]) -> bool:
    """Whether the record's `spo_list` opens with a triple that has DuIE's keys."""
    triples = record.get("spo_list")
    first = triples[0] if isinstance(triples, list) and triples else None
    return isinstance(first, dict) and "predicate" in first and not isinstance(first.get("subject", {}), dict)


def duie_document(number: str, record: Mapping[str, Any]) -> Document:
    """One record as a document. A malformed one raises the built-in error that says what is wrong."""
    return document_by_name(number, record_text(record), _triples(record), record.get("spo_list") is not None)


def document_by_name(number: str, text: str, triples: Sequence[_Triple], labelled: bool) -> Document:
    """The document in which every mention of a name is an entity, and a relation joins the closest two."""
    text = text.strip()
    names = dict.fromkeys(entity for _, *pair in triples for entity in pair)
    found = {name: find_name(name, text) for name, _ in names}
    every = SpanIndex(span for spans in found.values() for span in spans)
    # Outside longer names where it can be.
    places = {
        name: [span for span in spans if not every.encloses(span)] or spans or [_NOWHERE]
        for name, spans in found.items()
    }

    @cache
    def joined(subject: _TypedName, target: _TypedName) -> tuple[Span, Span]:
        if subject[0] == target[0]:
            return _namesakes(places[subject[0]], same_type=subject == target)
        return closest_pair(places[subject[0]], places[target[0]])

    mentions = [(name, kind, span) for name, kind in names for span in places[name]]
    index_of = {mention: index for index, mention in enumerate(mentions)}
    links = []
    for relation, subject, target in triples:
        head, tail = joined(subject, target)
        links.append(Link(relation, index_of[*subject, head], index_of.setdefault((*target, tail), len(index_of))))
    entities = [Entity(name if span[0] < 0 else text[slice(*span)], kind, *span) for name, kind, span in index_of]
    return Document(number, text, tuple(entities), tuple(links), by_name=True, labelled=labelled)


def _namesakes(places: Sequence[Span], same_type: bool) -> tuple[Span, Span]:
    """The closest two mentions. A single one can be two things, such as a song and its album, but not two people."""
    if len(places) == 1:
        return places[0], _NOWHERE if same_type else places[0]
    return min(pairwise(places), key=lambda pair: pair[1][0] - pair[0][1])


def _triples(record: Mapping[str, Any]) -> list[_Triple]:
    triples = []
    for triple in record.get("spo_list") or ():
        subject = str(triple["subject"]).strip(), str(triple.get("subject_type") or UNTYPED)
        objects, types = (
            value if isinstance(value, dict) else {"@value": value}
            for value in (triple["object"], triple.get("object_type", UNTYPED))
        )
        # DuIE 2.0 gives some relations further slots, such as the work in which a role was played.
        for slot, name in objects.items():
            if name is None or triple["subject"] is None:
                raise ValueError("a subject or an object is null")
            relation = str(triple["predicate"]) if slot == "@value" else f"{triple['predicate']}_{slot}"
            triples.append((relation, subject, (str(name).strip(), str(types.get(slot) or UNTYPED))))
    return triples
