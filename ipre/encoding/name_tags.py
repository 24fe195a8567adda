"""Names as one tag a token: outside, or the beginning, inside, end or whole of a name."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ipre.corpus.records import Span
from ipre.utils.ragged import starts_of

OUTSIDE, BEGIN, INSIDE, END, SINGLE = range(5)
TAGS = 5
_IS_OPEN = np.isin(np.arange(TAGS), (BEGIN, INSIDE))
_CONTINUES = np.isin(np.arange(TAGS), (INSIDE, END))
_TRANSITIONS = np.where(_IS_OPEN[:, None] == _CONTINUES, 0.0, -np.inf)


def tags_of(length: int, names: Sequence[Span]) -> NDArray[np.int64]:
    """The tags of `length` tokens, among which these spans are names."""
    tags = np.full(length, OUTSIDE)
    for start, end in names:
        tags[start:end] = INSIDE
        tags[start], tags[end - 1] = (SINGLE, SINGLE) if end - start == 1 else (BEGIN, END)
    return tags


def best_names(scores: Sequence[NDArray[np.float32]]) -> list[list[Span]]:
    """The names of each text's best well-formed tagging (Viterbi), from its log probabilities [tokens, tags].

    All texts advance together, the longest first, so that those still running are a prefix.
    """
    order = sorted(range(len(scores)), key=lambda number: -len(scores[number]))
    lengths = np.array([len(scores[number]) for number in order], dtype=np.int64)
    if not lengths.any():
        return [[] for _ in scores]
    rows, starts = np.concatenate([scores[number] for number in order]), starts_of(lengths)
    running = np.searchsorted(-lengths, -np.arange(lengths[0]))
    best = np.tile(np.where(np.arange(TAGS) == OUTSIDE, 0.0, -np.inf), (len(order), 1))
    previous = np.zeros((len(rows), TAGS), dtype=np.int8)
    for step, count in enumerate(running):
        paths = best[:count, :, None] + _TRANSITIONS
        previous[starts[:count] + step] = paths.argmax(axis=1)
        best[:count] = paths.max(axis=1) + rows[starts[:count] + step]
    tags, tag = np.zeros(len(rows), dtype=np.int8), np.where(_IS_OPEN, -np.inf, best).argmax(axis=1)
    for step, count in reversed(list(enumerate(running))):
        tags[starts[:count] + step] = tag[:count]
        tag[:count] = previous[starts[:count] + step, tag[:count]]

    names: list[list[Span]] = [[] for _ in scores]
    firsts, lasts = (np.flatnonzero(np.isin(tags, (edge, SINGLE))) for edge in (BEGIN, END))
    texts = np.searchsorted(starts, firsts, side="right") - 1
    for text, first, last in zip(texts.tolist(), firsts - starts[texts], lasts - starts[texts], strict=True):
        names[order[text]].append((int(first), int(last) + 1))
    return names
