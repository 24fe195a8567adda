"""Annotated texts as instances: one row for each ordered pair of their marked names."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from pathlib import Path

from ipre.corpus.instances import Instance, InstanceSet
from ipre.corpus.kinship import short_name
from ipre.corpus.labels import UNRELATED
from ipre.corpus.mentions import closest_pair
from ipre.corpus.passages import read_passages
from ipre.corpus.readers.annotations import Format, origin_of
from ipre.corpus.readers.cells import MAX_NAME_CHARACTERS
from ipre.corpus.readers.spert import symmetric_relations, types_files
from ipre.corpus.records import Document, Entity, Sentence
from ipre.errors import IpreError

# A name has unlinked pairs with this many names on each side, so that a long list does not give the square of its size.
NEIGHBOURS = 20
# People draw one arrow for these, though they hold both ways.
_USUALLY_SYMMETRIC = re.compile(
    "(?:夫妻|夫妇|配偶|情侣|恋人|朋友|好友|同学|同事|同门|战友|邻居|合作|亲戚|兄弟|姐妹|兄弟姐妹)(?:关系)?"
    "|(?:spouse|married|friend|sibling|colleague|classmate|partner)s?(?:[ _-]?(?:of|to))?",
    re.IGNORECASE,
)
_Pair = tuple[Entity, Entity, str]  # the head, the tail and the label


def read_marked_pairs(path: Path, form: Format) -> InstanceSet:
    """The linked pairs with their relations, and the unlinked ones as `UNRELATED`. A row's id is `text#pair`."""
    documents = read_passages(path, form)
    if form.from_tool and not any(document.labelled for document in documents):
        raise IpreError(f"{path} has no annotated text, and predictions are no labels. Check and submit the texts.")
    links = [(d.entities[link.head], d.entities[link.tail], link.type) for d in documents for link in d.links]
    linked_types = {(head.type, tail.type) for head, tail, _ in links}
    symmetric = symmetric_relations(types_files(path)) | {
        name for _, _, name in links if _USUALLY_SYMMETRIC.fullmatch(short_name(name))
    }
    rows: list[Instance] = []
    for document in documents:
        if any(len(entity.text) > MAX_NAME_CHARACTERS for entity in document.entities):
            raise IpreError(
                f"{origin_of(path, form)} {document.id}: a name may have {MAX_NAME_CHARACTERS} characters. "
                "Mark only the name."
            )
        pairs = [*_linked(document), *_unlinked(document, linked_types, symmetric)]
        for count, (head, tail, label) in enumerate(pairs, 1):
            sentence = _sentence(f"{document.id}#{count}", document, head, tail)
            rows.append(Instance(len(rows) + 1, head.text, tail.text, sentence, label, ()))
    if not rows:
        raise IpreError(f"{path} has no text in which two names are marked. Mark the people and their relations.")
    return InstanceSet(str(path), origin_of(path, form), (), {}, rows)


def _linked(document: Document) -> Iterator[_Pair]:
    labels: dict[tuple[int, int], dict[str, None]] = defaultdict(dict)
    for link in document.links:
        labels[link.head, link.tail][link.type.strip()] = None
    return ((document.entities[head], document.entities[tail], "; ".join(own)) for (head, tail), own in labels.items())


def _unlinked(document: Document, linked_types: Set[tuple[str, str]], symmetric: Set[str]) -> Iterator[_Pair]:
    """Of the types that the file links anywhere, each pair of names that no link joins, at its closest mentions."""
    settled = set()
    for link in document.links:
        names = document.entities[link.head].text, document.entities[link.tail].text
        settled |= {names, names[::-1]} if link.type in symmetric else {names}
    mentions: dict[tuple[str, str], list[Entity]] = defaultdict(list)
    for entity in sorted(document.entities, key=lambda entity: entity.start):
        if entity.start >= 0:
            mentions[entity.text, entity.type].append(entity)
    marked = list(mentions)
    for place, (name, kind) in enumerate(marked):
        for other, other_kind in marked[max(0, place - NEIGHBOURS) : place + NEIGHBOURS + 1]:
            could_be_linked = not linked_types or (kind, other_kind) in linked_types
            if could_be_linked and name != other and (name, other) not in settled:
                head, tail = _closest(mentions[name, kind], mentions[other, other_kind])
                if head.end <= tail.start or tail.end <= head.start:
                    settled.add((name, other))
                    yield head, tail, UNRELATED


def _closest(heads: Sequence[Entity], tails: Sequence[Entity]) -> tuple[Entity, Entity]:
    by_span = [{(entity.start, entity.end): entity for entity in own} for own in (heads, tails)]
    head, tail = closest_pair(*map(list, by_span))
    return by_span[0][head], by_span[1][tail]


def _sentence(sentence_id: str, document: Document, head: Entity, tail: Entity) -> Sentence:
    """A file without offsets is read as a table without them, unless only they tell two namesakes apart."""
    if min(head.start, tail.start) < 0 or (document.by_name and head.text != tail.text):
        return Sentence(sentence_id, document.text)
    return Sentence(
        sentence_id, document.text, head_spans=((head.start, head.end),), tail_spans=((tail.start, tail.end),)
    )
