"""What was found in a text, as sentences with their marked names and arrows, for someone to correct."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import product

from ipre.config.recipe import USUAL_THRESHOLD
from ipre.corpus.mentions import closest_pair
from ipre.corpus.records import Bag, Document, Entity, Link, Sentence, Span
from ipre.extraction.context import Named
from ipre.extraction.entities import Extraction, FoundEntity
from ipre.extraction.pipeline import ExtractedPairs
from ipre.inference.classifier import Classifier
from ipre.inference.records import Prediction

PERSON = "人物"
_Arrow = tuple[str, str, str, float]  # the head, the tail, the relation and its probability


def people_documents(found: ExtractedPairs, classifier: Classifier) -> list[Document]:
    """Each sentence that names two people, with the relations that it states. A document's id is its row.

    A relation that was read from a sentence together with its context has that excerpt as a further document.
    """
    sentences: dict[str, tuple[int, Named]] = {}
    for document in found.documents:
        for sentence, named in zip(document.sentences, document.named, strict=True):
            if len(named.spans) > 1:
                sentences.setdefault(named.text, (sentence.row, named))

    arrows: dict[str, list[_Arrow]] = defaultdict(list)
    excerpts: dict[tuple[str, frozenset[str]], tuple[int, Named, list[_Arrow]]] = {}
    for pair in found:
        people = pair["head"], pair["tail"]
        for relation in pair["relations"]:
            for support in relation["sentences"]:
                text, arrow = support["text"], (*people, relation["relation"], support["probability"])
                if text in sentences and set(people) <= sentences[text][1].spans.keys():
                    arrows[text].append(arrow)
                else:
                    spans = [(start, end) for start, end in (support["head"], support["tail"])]
                    named = Named(text, sorted(zip(spans, people, strict=True)))
                    excerpts.setdefault((text, frozenset(people)), (support["row"], named, []))[2].append(arrow)
    for text, arrow in _stated(found, (named for _, named in sentences.values()), classifier):
        arrows[text].append(arrow)
    marked = [(row, named, arrows[text]) for text, (row, named) in sentences.items()] + list(excerpts.values())
    return [_document(*one) for one in sorted(marked, key=lambda one: one[0])]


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


def _stated(
    found: Sequence[Prediction], sentences: Iterable[Named], classifier: Classifier
) -> Iterator[tuple[str, _Arrow]]:
    """A record quotes only its best sentences, and any other that lacked its arrow would come back as unrelated."""
    by_head: dict[str, list[Prediction]] = defaultdict(list)
    for pair in found:
        by_head[pair["head"]].append(pair)
    asked = []
    for named in sentences:
        spans = named.spans
        for pair in (pair for head in spans for pair in by_head[head] if pair["tail"] in spans):
            sentence = Sentence("0", named.text, head_spans=spans[pair["head"]], tail_spans=spans[pair["tail"]])
            asked.append((pair, Bag("0", pair["head"], pair["tail"], (sentence,))))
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
    for head, tail, relation, probability in arrows:
        for heads, tails in product(names[head].values(), names[tail].values()):
            start, end = closest_pair(heads, tails)
            links.setdefault((relation, index_of[start], index_of[end]), probability)
    entities = tuple(Entity(named.text[slice(*span)], PERSON, *span) for span in index_of)
    return Document(str(row), named.text, entities, tuple(Link(*link, score) for link, score in links.items()))
