"""Who is named where in a text: by the user's list, or by the name finder."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from typing import TYPE_CHECKING, NamedTuple, TypedDict, TypeVar

from ipre.corpus.readers.cells import join_tokens
from ipre.corpus.records import Span
from ipre.extraction.aliases import people_of
from ipre.extraction.context import Named
from ipre.extraction.listed import listed_people
from ipre.extraction.name_lists import Names, read_names
from ipre.extraction.names import consistent_names, names_by_jieba
from ipre.extraction.sentences import TextSentence

if TYPE_CHECKING:
    from ipre.members.name_finder import NameFinder

Item = TypeVar("Item")
_LINE = re.compile(r"\S(?:[^\r\n]*\S)?")


class PersonMention(TypedDict):
    row: int  # the line on which its sentence starts; among several texts, the row or position of its text
    start: int  # characters, in its whole text
    end: int
    text: str
    person: str


class Person(TypedDict):
    name: str
    aliases: list[str]  # the most frequent first
    mentions: int


class NamedDocument(NamedTuple):
    title: Named
    sentences: Sequence[TextSentence]
    named: Sequence[Named]  # each sentence on one line, with its people
    states_relation: Sequence[float]  # for each, as the name finder judges it; 1 without one


def name_documents(
    sentences: Sequence[TextSentence], names: Names | None, finder: "NameFinder | None"
) -> list[NamedDocument]:
    """The sentences by document, with their people: those of `names`, else the finder's, else jieba's."""
    documents = [list(own) for _, own in groupby(sentences, lambda sentence: sentence.document)]
    texts = [[own[0].title, *(join_tokens(_LINE.findall(s.text))[0] for s in own)] for own in documents]
    flat = [text for own in texts for text in own]
    person_of = None if names is None else read_names(names)
    found = [] if finder is None else finder.find(flat)
    chances = _dealt([one.states_relation for one in found] or [1.0] * len(flat), texts)
    numbers = [own[0].document + 1 for own in documents]
    tagged = _dealt([one.spans for one in found] or [[]] * len(flat), texts)

    if person_of is not None:
        named = listed_people(person_of, numbers, texts, tagged)
    else:
        spans = _dealt(names_by_jieba(flat), texts) if finder is None else list(map(consistent_names, texts, tagged))
        placed = [list(zip(*own, strict=True)) for own in zip(texts, spans, strict=True)]
        named = [
            [Named(text, [(span, people[text[slice(*span)]]) for span in own]) for text, own in document]
            for document, people in zip(placed, people_of(dict(zip(numbers, placed, strict=True))), strict=True)
        ]
    return [NamedDocument(n[0], own, n[1:], c[1:]) for own, n, c in zip(documents, named, chances, strict=True)]


def mentions_in(documents: Sequence[NamedDocument]) -> Iterator[PersonMention]:
    """Every mention, with its offsets in the text as it was given."""
    for document in documents:
        for sentence, named in zip(document.sentences, document.named, strict=True):
            if named.mentions:
                places = _places(sentence)
                for (start, end), person in named.mentions:
                    start_at, end_at = places[start], places[end - 1] + 1
                    yield PersonMention(
                        row=sentence.row, start=start_at, end=end_at, text=named.text[start:end], person=person
                    )


def people_in(documents: Sequence[NamedDocument]) -> list[Person]:
    """Everyone who is named, the most often named first."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for named in (named for document in documents for named in (document.title, *document.named)):
        for span, person in named.mentions:
            counts[person][named.text[slice(*span)]] += 1
    # One character would match all over a text, were the list read back.
    people = [
        Person(
            name=person,
            aliases=[n for n, _ in own.most_common() if n != person.partition("#")[0] and len(n) > 1],
            mentions=own.total(),
        )
        for person, own in counts.items()
    ]
    return sorted(people, key=lambda person: -person["mentions"])


def _dealt(items: Sequence[Item], groups: Sequence[Sequence[object]]) -> list[list[Item]]:
    """The items in groups of the same sizes."""
    remaining = iter(items)
    return [list(islice(remaining, len(group))) for group in groups]


def _places(sentence: TextSentence) -> list[int]:
    """Where in its text each character of the sentence stands, once the sentence is put on one line."""
    lines = list(_LINE.finditer(sentence.text))
    spans: list[Span] = join_tokens([line[0] for line in lines])[1]
    places: list[int] = []
    for line, (start, _) in zip(lines, spans, strict=True):
        first = sentence.offset + line.start()
        places += range(first - start + len(places), sentence.offset + line.end())
    return places
