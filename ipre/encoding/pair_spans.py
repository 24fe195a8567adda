"""What the one-pass layout reads: a plain sentence, and the places of a pair in it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ipre.corpus.records import Span
from ipre.encoding.sentences import Tokenized
from ipre.encoding.tokenizer import Tokenizer
from ipre.encoding.windows import around_names

_MOST_MENTION_PAIRS = 4
_WINDOWS_OVER_A_TOKEN = 4


class PairSpans(NamedTuple):
    ids: NDArray[np.int32]  # with the start and end tokens
    head: Span  # in `ids`
    tail: Span
    same_surname: bool

    def reversed(self) -> "PairSpans":
        return PairSpans(self.ids, self.tail, self.head, self.same_surname)


class PairReader:
    """Turns tokenized sentences into `PairSpans`. Those of one sentence share one array of tokens."""

    def __init__(self, tokenizer: Tokenizer, max_tokens: int) -> None:
        self._ends, self._limit = ([tokenizer.first], [tokenizer.last]), max_tokens
        self._wrapped: dict[bytes, NDArray[np.int32]] = {}

    def __call__(self, sentence: Tokenized) -> list[PairSpans]:
        """One for each of the closest places where a mention of one name follows one of the other."""
        return [self._placed(sentence, *pair) for pair in _neighbours(sentence.heads, sentence.tails)]

    def _placed(self, sentence: Tokenized, head: Span, tail: Span) -> PairSpans:
        ids = sentence.ids
        if len(ids) > self._limit:
            kept = self._window(len(ids), head, tail)
            ids = ids[kept]
            head, tail = ((int(start), int(end)) for start, end in kept.searchsorted([head, tail]))
        key = ids.tobytes()
        if key not in self._wrapped:
            self._wrapped[key] = np.concatenate([self._ends[0], ids, self._ends[1]], dtype=np.int32)
        return PairSpans(
            self._wrapped[key], (head[0] + 1, head[1] + 1), (tail[0] + 1, tail[1] + 1), sentence.same_surname
        )

    def _window(self, length: int, head: Span, tail: Span) -> NDArray[np.intp]:
        """Windows start at fixed places, so that pairs share them and none depends on which others are asked."""
        first, last, stride = min(head[0], tail[0]), max(head[1], tail[1]), self._limit // _WINDOWS_OVER_A_TOKEN
        start = min(max(0, round((first + last - self._limit) / 2 / stride) * stride), length - self._limit)
        if start <= first and last <= start + self._limit:
            return np.arange(start, start + self._limit)
        return around_names(length, head, tail, self._limit)


def _neighbours(heads: tuple[Span, ...], tails: tuple[Span, ...]) -> list[tuple[Span, Span]]:
    if len(heads) == len(tails) == 1:
        return [(heads[0], tails[0])]
    ordered = sorted([(span, True) for span in heads] + [(span, False) for span in tails])
    found = [
        (right[0] - left[1], *((left, right) if left_is_head else (right, left)))
        for (left, left_is_head), (right, right_is_head) in zip(ordered, ordered[1:], strict=False)
        if left_is_head != right_is_head
    ]
    return [(head, tail) for _, head, tail in sorted(found, key=lambda pair: pair[0])[:_MOST_MENTION_PAIRS]]
