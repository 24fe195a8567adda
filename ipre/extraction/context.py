"""What a sentence needs before it, for its pronouns and omitted subjects to be read: its topic, and the last names."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

from ipre.corpus.records import Span

Mention = tuple[Span, str]  # where, and who
CUT = "…"
_LEAD, _PREVIOUS = 40, 64  # characters, at most
_SENTENCES_BACK = 3
# Without a title, a text is about its first person for this many sentences.
_TOPIC_LASTS = 60
_MOST_BEFORE = 4
_INTRODUCING = re.compile(r"[，,（(\s是为為字]|出?生[于於]")
_BOTH = re.compile("[两兩二]人|他[们們]|她[们們]|[俩倆]|[双雙]方|他.{1,12}她|她.{1,12}他|[他她]就?是[他她]的")


class Named(NamedTuple):
    """A piece of text, and who is named in it."""

    text: str
    mentions: Sequence[Mention]

    def __add__(self, other: "Named") -> "Named":  # type: ignore[override]
        shift = len(self.text)
        moved = [((start + shift, end + shift), person) for (start, end), person in other.mentions]
        return Named(self.text + other.text, [*self.mentions, *moved])

    def part(self, start: int, end: int) -> "Named":
        """The characters from `start` to `end`, with the names that lie wholly within them."""
        inside = [((a - start, b - start), person) for (a, b), person in self.mentions if start <= a and b <= end]
        return Named(self.text[start:end], inside)

    @property
    def spans(self) -> dict[str, tuple[Span, ...]]:
        found: dict[str, list[Span]] = {}
        for span, person in self.mentions:
            found.setdefault(person, []).append(span)
        return {person: tuple(spans) for person, spans in found.items()}


class Excerpt(NamedTuple):
    """A sentence after its context."""

    text: str
    spans: dict[str, tuple[Span, ...]]  # of each person: in the sentence itself, if it names them
    pairs: list[tuple[str, str]]  # unordered: those that the sentence may relate without naming both


def with_context(title: Named, sentences: Sequence[Named], opens_paragraph: Sequence[bool]) -> Iterator[Excerpt | None]:
    """For each sentence of one document, its excerpt; None where the context adds no pair."""
    topic, since = _lead(title), 0
    titled = topic is not None
    for number, sentence in enumerate(sentences):
        recent = range(number - 1, max(-1, number - 1 - _SENTENCES_BACK), -1)
        previous = next((n for n in recent if sentences[n].mentions), None)
        before = Named("", []) if previous is None else _shortened(sentences[previous])
        if previous is not None and previous < number - 1:
            before += Named(CUT, [])
        if topic is not None and (titled or number - since < _TOPIC_LASTS):
            person = topic.mentions[0][1]
            if person not in before.spans and person not in sentence.spans:
                before = topic + before
        yield _excerpt(before, sentence)

        # A short text is about its first person. Later, a paragraph that introduces someone brings a new topic.
        opens_text = not number and len(sentences) <= _TOPIC_LASTS
        if not titled and (opens_text or (opens_paragraph[number] and _introduces(sentence))):
            is_new = not number or topic is None or sentence.mentions[0][1] not in before.spans
            if is_new and (lead := _lead(sentence)) is not None:
                topic, since = lead, number


def _introduces(sentence: Named) -> bool:
    """Whether it opens as a life does (某某，… or 某某是…), and not as a story goes on (某某听了…)."""
    return any(start == 0 and _INTRODUCING.match(sentence.text, end) for (start, end), _ in sentence.mentions[:1])


def _lead(sentence: Named) -> Named | None:
    """The sentence up to its first name."""
    if not sentence.mentions or (end := sentence.mentions[0][0][1]) > _LEAD:
        return None
    return sentence.part(0, end) + Named(CUT, [])


def _shortened(sentence: Named) -> Named:
    """Its opening, where the subject stands, and its end."""
    if len(sentence.text) <= _PREVIOUS:
        return sentence
    first_end = sentence.mentions[0][0][1]
    start = max(0, min(sentence.mentions[0][0][0], first_end - _PREVIOUS // 2))
    end, resume = max(first_end, start + _PREVIOUS // 2), len(sentence.text) - _PREVIOUS // 2
    if end >= resume:
        return sentence.part(start, len(sentence.text))
    return sentence.part(start, end) + Named(CUT, []) + sentence.part(resume, len(sentence.text))


def _excerpt(before: Named, sentence: Named) -> Excerpt | None:
    whole, own = before + sentence, (Named(before.text, []) + sentence).spans
    earlier = [person for person in before.spans if person not in own]
    if len(earlier) > _MOST_BEFORE:
        earlier = earlier[: _MOST_BEFORE - 1] + earlier[-1:]
    pairs = list(product(earlier, own))
    if _BOTH.search(sentence.text):
        pairs += combinations(earlier, 2)
    # The last mention before the sentence is the one that it goes on from.
    return (
        Excerpt(whole.text, {person: before.spans[person][-1:] for person in earlier} | own, pairs) if pairs else None
    )
