"""From named sentences to a bag for every pair of people that they may relate."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from ipre.corpus.records import Bag, Sentence, Span
from ipre.errors import first_few
from ipre.extraction.context import Mention, with_context
from ipre.extraction.people import NamedDocument
from ipre.utils.progress import log

# Up to these sizes a sentence gives every pair. Beyond them the work would grow with the cube of its length.
MOST_PEOPLE, MOST_PEOPLE_IN_ONE_PASS, LONGEST_SENTENCE = 12, 40, 3000
NEIGHBOURS, CONTEXT = 4, 30
PairSentence = tuple[str, str, Sentence]


class Pairing(NamedTuple):
    """Which pairs a model is asked about."""

    most_people: int = MOST_PEOPLE
    with_context: bool = False  # also those of whom a sentence names only one, or none
    least_chance: float = 0.0  # a sentence less likely than this to state a relation is passed over


def build_bags(documents: Sequence[NamedDocument], pairing: Pairing) -> list[Bag]:
    """A bag for each order of each pair. A sentence's id is its row."""
    by_pair: dict[tuple[str, str], list[Sentence]] = defaultdict(list)
    crowded: list[int] = []
    for document in documents:
        for first, second, sentence in _pairs_of(document, pairing, crowded):
            by_pair[first, second].append(sentence)
            by_pair[second, first].append(
                sentence._replace(head_spans=sentence.tail_spans, tail_spans=sentence.head_spans)
            )

    if crowded:
        log.warning(
            "Line %s: a sentence has over %d people or %d characters, so each name is paired only with the next %d "
            "and with the first.",
            *(first_few(list(dict.fromkeys(crowded))), pairing.most_people, LONGEST_SENTENCE, NEIGHBOURS),
        )
    return [Bag(str(number), *pair, tuple(placed)) for number, (pair, placed) in enumerate(by_pair.items())]


def _pairs_of(document: NamedDocument, pairing: Pairing, crowded: list[int]) -> Iterator[PairSentence]:
    """Each unordered pair once for each sentence. The rows of those too crowded to give all are added to `crowded`."""
    rows = [sentence.row for sentence in document.sentences]
    opens = [row != before for before, row in zip([None, *rows], rows, strict=False)]
    excerpts = with_context(document.title, document.named, opens) if pairing.with_context else [None] * len(rows)
    for row, named, excerpt, chance in zip(rows, document.named, excerpts, document.states_relation, strict=True):
        if chance < pairing.least_chance:
            continue
        spans = named.spans
        if len(spans) <= pairing.most_people and len(named.text) <= LONGEST_SENTENCE:
            yield from _placed(str(row), named.text, spans, list(combinations(spans, 2)))
            if excerpt is not None:
                yield from _placed(str(row), *excerpt)
        elif len(named.mentions) > 1:
            crowded.append(row)
            yield from _near_pairs(str(row), named.text, named.mentions)


def _placed(
    row: str, text: str, spans: Mapping[str, tuple[Span, ...]], pairs: Sequence[tuple[str, str]]
) -> Iterator[PairSentence]:
    return ((head, tail, Sentence(row, text, head_spans=spans[head], tail_spans=spans[tail])) for head, tail in pairs)


def _near_pairs(row: str, text: str, mentions: Sequence[Mention]) -> Iterator[PairSentence]:
    """The first name is paired with all, because a list often opens with its subject: 他的弟子有…"""
    for index, (right, second) in enumerate(mentions[1:], 1):
        for left, first in dict.fromkeys([mentions[0], *mentions[max(0, index - NEIGHBOURS) : index]]):
            if first != second:
                excerpt, first_span, second_span = _excerpt(text, left, right)
                yield first, second, Sentence(row, excerpt, head_spans=(first_span,), tail_spans=(second_span,))


def _excerpt(text: str, left: Span, right: Span) -> tuple[str, Span, Span]:
    """Both names with a little text on each side, and their places in it. "…" marks each cut."""
    before = ("…" if left[0] > CONTEXT else "") + text[max(0, left[0] - CONTEXT) : left[0]]
    after = text[right[1] : right[1] + CONTEXT] + ("…" if right[1] + CONTEXT < len(text) else "")
    if right[0] - left[1] > 2 * CONTEXT:
        both = f"{text[left[0] : left[1] + CONTEXT]}…{text[right[0] - CONTEXT : right[1]]}"
    else:
        both = text[left[0] : right[1]]
    start, end = len(before), len(before) + len(both)
    return before + both + after, (start, start + left[1] - left[0]), (end - right[1] + right[0], end)
