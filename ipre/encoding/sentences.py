"""Sentences as token ids, with each mention placed by its character offsets."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ipre.corpus.mentions import locate, surname
from ipre.corpus.records import Bag, Span
from ipre.encoding.tokenizer import Tokenizer


class Tokenized(NamedTuple):
    ids: NDArray[np.int32]
    heads: tuple[Span, ...]  # in tokens
    tails: tuple[Span, ...]
    position: int  # of the sentence in its bag
    same_surname: bool


def tokenize_bags(bags: Sequence[Bag], tokenizer: Tokenizer) -> list[list[Tokenized]]:
    """Tokenize each distinct text once. A sentence whose pair cannot be located has no entry."""
    uses: dict[str, list[tuple[int, int, tuple[Span, ...], tuple[Span, ...]]]] = {}
    for index, bag in enumerate(bags):
        for position, sentence in enumerate(bag.sentences):
            heads, tails, fault = locate(bag, sentence)
            if not fault:
                uses.setdefault(sentence.text, []).append((index, position, heads, tails))

    same_surname = [len({surname(tokenizer.as_read(name)) for name in (bag.head, bag.tail)}) == 1 for bag in bags]
    tokenized: list[list[Tokenized]] = [[] for _ in bags]
    for encoding, places in zip(tokenizer.encode(list(uses)), uses.values(), strict=True):
        ids, offsets = np.array(encoding.ids, dtype=np.int32), encoding.offsets
        if not offsets:
            continue
        starts, ends = zip(*offsets, strict=True)
        for index, position, heads, tails in places:
            spans = spans_in_tokens(heads, starts, ends), spans_in_tokens(tails, starts, ends)
            tokenized[index].append(Tokenized(ids, *spans, position, same_surname[index]))
    for sentences in tokenized:
        sentences.sort(key=lambda sentence: sentence.position)
    return tokenized


def spans_in_tokens(spans: Sequence[Span], starts: Sequence[int], ends: Sequence[int]) -> tuple[Span, ...]:
    """The tokens that overlap each span; at least one, even where the name has no visible character."""
    firsts = [min(bisect_right(ends, start), len(ends) - 1) for start, _ in spans]
    return tuple(
        (first, max(first + 1, bisect_left(starts, end))) for first, (_, end) in zip(firsts, spans, strict=True)
    )
