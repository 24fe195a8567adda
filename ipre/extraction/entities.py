"""What a joint model finds in plain text: typed entities with their offsets, and the relations between them."""

from collections.abc import Sequence
from typing import TypedDict

from ipre.corpus.records import Document
from ipre.extraction.sentences import TextSentence
from ipre.inference.records import MOST_SUPPORTING, Prediction, Relation, Support


class FoundEntity(TypedDict):
    text: str
    type: str
    start: int  # characters, in the sentence's `text`
    end: int
    score: float


class FoundRelation(TypedDict):
    relation: str
    head: FoundEntity
    tail: FoundEntity
    score: float


class Extraction(TypedDict):
    row: int
    offset: int  # of the sentence in the whole text
    text: str
    entities: list[FoundEntity]
    relations: list[FoundRelation]


def to_extraction(sentence: TextSentence, document: Document) -> Extraction:
    """The output record for a sentence, from the document that a joint model made of it."""
    entities = [
        FoundEntity(text=e.text, type=e.type, start=e.start, end=e.end, score=round(e.score, 4))
        for e in document.entities
    ]
    relations = [
        FoundRelation(
            relation=link.type, head=entities[link.head], tail=entities[link.tail], score=round(link.score, 4)
        )
        for link in document.links
    ]
    return Extraction(
        row=sentence.row, offset=sentence.offset, text=sentence.text, entities=entities, relations=relations
    )


def by_pair(extractions: Sequence[Extraction]) -> list[Prediction]:
    """The relations gathered over the whole text, for a graph."""
    supports: dict[tuple[str, str], dict[str, list[Support]]] = {}
    for found in extractions:
        for relation in found["relations"]:
            pair = supports.setdefault((relation["head"]["text"], relation["tail"]["text"]), {})
            head, tail = ([entity["start"], entity["end"]] for entity in (relation["head"], relation["tail"]))
            support = Support(row=found["row"], text=found["text"], head=head, tail=tail, probability=relation["score"])
            pair.setdefault(relation["relation"], []).append(support)
    predictions = []
    for names, by_name in supports.items():
        ranked = {name: sorted(found, key=lambda s: -s["probability"]) for name, found in by_name.items()}
        relations = [
            Relation(relation=name, probability=found[0]["probability"], sentences=found[:MOST_SUPPORTING])
            for name, found in ranked.items()
        ]
        rows = sorted({support["row"] for found in by_name.values() for support in found})
        predictions.append(
            Prediction(head=names[0], tail=names[1], relations=relations, rows=rows, notes=[], answered=True)
        )
    return predictions
