"""What was found in a text, as sentences with their marked names and arrows, for someone to correct."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from functools import cache
from itertools import product
from typing import NamedTuple

from ipre.config.recipe import USUAL_THRESHOLD
from ipre.corpus.gazetteer import Gazetteer, folded, without_overlaps
from ipre.corpus.mentions import SpanIndex, closest_pair
from ipre.corpus.records import Bag, Document, Entity, Link, Sentence, Span
from ipre.extraction.context import Mention, Named
from ipre.extraction.entities import Extraction, FoundEntity
from ipre.extraction.pipeline import ExtractedPairs
from ipre.inference.classifier import Classifier
from ipre.inference.records import Prediction

PERSON = "人物"
_Arrow = tuple[str, str, str, float]  # the head, the tail, the relation and its probability


class _Task(NamedTuple):
    row: int
    named: Named
    arrows: list[_Arrow]


def people_documents(found: ExtractedPairs, classifier: Classifier) -> list[Document]:
    """Each sentence that names two people, with the relations that it states. A document's id is its row.

    A relation that no sentence states alone adds an excerpt with its context. No two documents have the same text.
    """
    sentences: dict[str, _Task] = {}
    for document in found.documents:
        for sentence, named in zip(document.sentences, document.named, strict=True):
            if len(named.spans) > 1:
                sentences.setdefault(named.text, _Task(sentence.row, named, []))
    _draw_arrows(sentences, found, classifier)
    stated = {arrow[:3] for task in sentences.values() for arrow in task.arrows}
    excerpts = _excerpts(found, stated)
    for text in excerpts.keys() & sentences.keys():
        # Another document has the same words, and knows fewer or other people in them.
        excerpts[text] = _merged(excerpts[text], sentences.pop(text))
    _draw_arrows(excerpts, found, classifier)
    tasks = sorted([*sentences.values(), *excerpts.values()], key=lambda task: task.row)
    return [_document(*task) for task in tasks]


def entity_documents(found: Sequence[Extraction]) -> list[Document]:
    """Each sentence in which a joint model found an entity. A document's id is its row."""

    def entity(one: FoundEntity) -> Entity:
        return Entity(one["text"], one["type"], one["start"], one["end"], one["score"])

    documents = []
    for sentence in found:
        index_of = {entity(one): index for index, one in enumerate(sentence["entities"])}
        links = (
            Link(link["relation"], index_of[entity(link["head"])], index_of[entity(link["tail"])], link["score"])
            for link in sentence["relations"]
        )
        if index_of:
            documents.append(Document(str(sentence["row"]), sentence["text"], tuple(index_of), tuple(links)))
    return documents


def _excerpts(found: ExtractedPairs, stated: Set[tuple[str, str, str]]) -> dict[str, _Task]:
    """By its text, one excerpt for each relation that is not `stated`: one that is taken already, or else its best."""
    document_of = {sentence.row: index for index, own in enumerate(found.documents) for sentence in own.sentences}

    @cache
    def names_of(index: int) -> tuple[Gazetteer, dict[str, str]]:
        texts = (found.documents[index].title, *found.documents[index].named)
        person_of = {folded(one.text[slice(*span)]): person for one in texts for span, person in one.mentions}
        # One character would match all over a text.
        return Gazetteer(name for name in person_of if len(name) > 1), person_of

    tasks: dict[str, _Task] = {}
    for pair in found:
        head, tail = pair["head"], pair["tail"]
        for relation in (one for one in pair["relations"] if (head, tail, one["relation"]) not in stated):
            best = min(relation["sentences"], key=lambda support: support["text"] not in tasks)
            text, spans = best["text"], [(start, end) for start, end in (best["head"], best["tail"])]
            arrow = (head, tail, relation["relation"], best["probability"])
            task = _Task(best["row"], Named(text, sorted(zip(spans, (head, tail), strict=True))), [arrow])
            tasks[text] = _merged(tasks[text], task) if text in tasks else task
    for text, task in tasks.items():
        names, person_of = names_of(document_of[task.row])
        known = [(span, person_of[folded(text[slice(*span)])]) for span in without_overlaps(names.matches(text))]
        tasks[text] = _merged(task, _Task(task.row, Named(text, known), []))
    return tasks


def _merged(first: _Task, second: _Task) -> _Task:
    """The names and arrows of two tasks on one text. Where they mark the same characters, the first says who it is."""
    taken = SpanIndex(span for span, _ in first.named.mentions)
    added: list[Mention] = [mention for mention in second.named.mentions if not taken.overlaps(mention[0])]
    named = Named(first.named.text, sorted([*first.named.mentions, *added]))
    here = dict(named.mentions)
    same = {person: here[span] for span, person in second.named.mentions if span in here}
    moved = [(same.get(head, head), same.get(tail, tail), name, score) for head, tail, name, score in second.arrows]
    return _Task(first.row, named, first.arrows + moved)


def _draw_arrows(tasks: Mapping[str, _Task], found: Sequence[Prediction], classifier: Classifier) -> None:
    """Give each task the relations between its people that are quoted from its text, or that it states when asked."""
    by_head: dict[str, list[Prediction]] = defaultdict(list)
    for pair in found:
        by_head[pair["head"]].append(pair)
    asked = []
    for text, task in tasks.items():
        spans = task.named.spans
        for pair in (pair for head in spans for pair in by_head[head] if pair["tail"] in spans):
            head, tail = pair["head"], pair["tail"]
            for relation in pair["relations"]:
                quoted = (support for support in relation["sentences"] if support["text"] in text)
                task.arrows.extend((head, tail, relation["relation"], support["probability"]) for support in quoted)
            sentence = Sentence("0", text, head_spans=spans[head], tail_spans=spans[tail])
            asked.append((pair, Bag("0", head, tail, (sentence,))))
    for text, arrow in _stated(asked, classifier):
        tasks[text].arrows.append(arrow)


def _stated(asked: Sequence[tuple[Prediction, Bag]], classifier: Classifier) -> Iterator[tuple[str, _Arrow]]:
    """A record quotes only its best sentences, and any other that lacked its arrow would come back as unrelated."""
    if not asked:
        return
    columns = {name: column for column, name in enumerate(classifier.schema.relations)}
    for (pair, bag), row in zip(asked, classifier.probabilities([bag for _, bag in asked]), strict=True):
        for name in (relation["relation"] for relation in pair["relations"]):
            if (probability := float(row[columns[name]])) > USUAL_THRESHOLD:
                yield bag.sentences[0].raw, (bag.head, bag.tail, name, round(probability, 4))


def _document(row: int, named: Named, arrows: Iterable[_Arrow]) -> Document:
    """A tool knows no aliases, so each of a person's names gets the arrow, between the closest mentions."""
    index_of = {span: index for index, (span, _) in enumerate(named.mentions)}
    names: dict[str, dict[str, list[Span]]] = defaultdict(lambda: defaultdict(list))
    for span, person in named.mentions:
        names[person][named.text[slice(*span)]].append(span)
    links: dict[tuple[str, int, int], float] = {}
    for head, tail, relation, probability in (arrow for arrow in arrows if arrow[0] != arrow[1]):
        for heads, tails in product(names[head].values(), names[tail].values()):
            start, end = closest_pair(heads, tails)
            links.setdefault((relation, index_of[start], index_of[end]), probability)
    entities = tuple(Entity(named.text[slice(*span)], PERSON, *span) for span in index_of)
    return Document(str(row), named.text, entities, tuple(Link(*link, score) for link, score in links.items()))
