"""Annotated texts of any length, cut into passages that a model can read."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from ipre.corpus.mentions import SpanIndex
from ipre.corpus.readers.annotations import Format, origin_of, read_documents
from ipre.corpus.readers.cells import MAX_SENTENCE_CHARACTERS
from ipre.corpus.records import Document, Entity, Link, Span
from ipre.corpus.segmentation import sentence_spans
from ipre.errors import IpreError, first_few
from ipre.utils.progress import log

# Up to this many characters a text is one example, however many sentences it has.
LONGEST_WHOLE_TEXT = 500


def read_passages(path: Path, form: Format) -> list[Document]:
    """The examples in a file or a folder of annotated texts. Texts that are yet to be annotated are left out."""
    documents, origin = read_documents(path, form), origin_of(path, form)
    if not form.from_tool:
        return documents
    if 0 < len(waiting := [document.id for document in documents if not document.labelled]) < len(documents):
        log.warning("%s %s: not annotated, and left out.", origin, first_few(waiting))
        documents = [document for document in documents if document.labelled]
    found = [passage for document in documents for passage in passages(document)]
    if long := [passage.id for passage in found if len(passage.text) > MAX_SENTENCE_CHARACTERS]:
        raise IpreError(
            f"{origin} {first_few(long)}: a sentence, or those that relations join, may have "
            f"{MAX_SENTENCE_CHARACTERS:,} characters. Split the text."
        )
    return found


def passages(document: Document) -> Iterator[Document]:
    """A short text whole, and a long one by sentences. Those that a relation or an entity spans stay joined."""
    entities = document.entities
    joined = [(entities[link.head], entities[link.tail]) for link in document.links] + [(e, e) for e in entities]
    unbroken = SpanIndex((min(a.start, b.start), max(a.end, b.end)) for a, b in joined)
    is_short = len(document.text) <= LONGEST_WHOLE_TEXT
    spans: list[Span] = []
    for _, start, end in sentence_spans(document.text):
        if spans and (is_short or unbroken.overlaps((spans[-1][1], spans[-1][1]))):
            spans[-1] = spans[-1][0], end
        else:
            spans.append((start, end))

    starts = [start for start, _ in spans]
    own_entities: dict[int, list[Entity]] = defaultdict(list)
    homes = []  # each entity's passage, and its index there
    for entity in entities:
        home = bisect_right(starts, entity.start) - 1
        homes.append((home, len(own_entities[home])))
        own_entities[home].append(entity._replace(start=entity.start - starts[home], end=entity.end - starts[home]))
    own_links: dict[int, list[Link]] = defaultdict(list)
    for link in document.links:
        own_links[homes[link.head][0]].append(link._replace(head=homes[link.head][1], tail=homes[link.tail][1]))
    for index, span in enumerate(spans):
        yield document._replace(
            id=document.id if len(spans) == 1 else f"{document.id}.{index + 1}",
            text=document.text[slice(*span)],
            entities=tuple(own_entities[index]),
            links=tuple(own_links[index]),
        )
