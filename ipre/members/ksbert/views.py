"""The part of a sentence that the encoder reads, and spans in it. NumPy only."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ipre.corpus.records import Span
from ipre.encoding.tokenizer import Tokenizer
from ipre.members.ksbert.lexicon import UNIT
from ipre.members.ksbert.parsing import Tree

Spans = NDArray[np.int64]  # [count, 2]


def as_spans(pairs: Sequence[Span] | Spans) -> Spans:
    """[count, 2], also where there is none."""
    return np.array(pairs, dtype=np.int64).reshape(-1, 2)


class Graph(NamedTuple):
    words: Spans  # in tokens
    edges: Spans  # from a word to its head
    labels: NDArray[np.int64]


class View(NamedTuple):
    ids: NDArray[np.int32]  # with the start and end tokens
    offsets: Spans  # the characters of each token between those two
    units: Spans  # in characters

    def part(self, kept: NDArray[np.intp] | slice) -> "View":
        """The view with only these tokens, between the same start and end tokens."""
        ids, offsets = np.concatenate([self.ids[:1], self.ids[1:-1][kept], self.ids[-1:]]), self.offsets[kept]
        first = np.searchsorted(self.units[:, 0], offsets[0, 0])
        last = np.searchsorted(self.units[:, 1], offsets[-1, 1], side="right")
        return View(ids, offsets, self.units[first:last])

    def in_tokens(self, spans: Spans) -> Spans:
        """The tokens that overlap each span of characters, as indices into `ids`."""
        return 1 + _overlapping(self.offsets, spans)

    def widths(self, spans: Spans) -> NDArray[np.int64]:
        """The number of units in each span of characters."""
        return np.diff(_overlapping(self.units, spans))[:, 0]

    def holds(self, spans: Spans) -> NDArray[np.bool_]:
        """Which spans have a token here, and no unit that was cut off."""
        inside = (spans[:, 0] >= self.offsets[0, 0]) & (spans[:, 1] <= self.offsets[-1, 1])
        return inside & (np.diff(self.in_tokens(spans))[:, 0] > 0)

    def all_spans(self, max_span: int) -> Spans:
        """Every run of up to `max_span` units, in characters."""
        firsts, extents = np.indices((len(self.units), min(max_span, len(self.units)))).reshape(2, -1)
        fits = firsts + extents < len(self.units)
        spans = np.stack([self.units[firsts[fits], 0], self.units[(firsts + extents)[fits], 1]], axis=1)
        return spans[self.holds(spans)]

    def graph(self, tree: Tree, label_numbers: Mapping[str, int]) -> Graph:
        """The tree's words that lie in this view, and the edges among them."""
        words, heads = as_spans(tree.words), np.array(tree.heads, dtype=np.int64)
        kept = self.holds(words)
        renumbered = np.cumsum(kept) - 1
        linked = np.flatnonzero(kept & kept[heads] & (heads != np.arange(len(heads))))
        edges = np.stack([renumbered[linked], renumbered[heads[linked]]], axis=1)
        labels = np.array([label_numbers.get(tree.labels[word], 0) for word in linked.tolist()], dtype=np.int64)
        return Graph(self.in_tokens(words[kept]), edges, labels)


class Example(NamedTuple):
    """One sequence with the spans and pairs to classify."""

    view: View
    spans: Spans  # in characters
    types: NDArray[np.int64]  # 0 for "no entity"
    pairs: Spans  # indices into `spans`
    graph: Graph | None = None
    weights: NDArray[np.float32] = np.ones(0, dtype=np.float32)  # of each span in the loss

    @property
    def ids(self) -> NDArray[np.int32]:
        return self.view.ids


def whole_views(texts: Sequence[str], tokenizer: Tokenizer) -> Iterator[View]:
    """Each text as one view, however long."""
    for text, encoding in zip(texts, tokenizer.encode(texts), strict=True):
        ids = np.array([tokenizer.first, *encoding.ids, tokenizer.last], dtype=np.int32)
        yield View(ids, as_spans(encoding.offsets), as_spans([match.span() for match in UNIT.finditer(text)]))


def sliding(view: View, max_tokens: int) -> list[View]:
    """The view itself if it fits, else windows that overlap by half. None if it has no token."""
    length, stride = len(view.offsets), max_tokens // 2
    if length <= max_tokens:
        return [view] if length else []
    return [view.part(slice(start, start + max_tokens)) for start in range(0, length - max_tokens + stride, stride)]


def _overlapping(pieces: Spans, spans: Spans) -> Spans:
    firsts = np.searchsorted(pieces[:, 1], spans[:, 0], side="right")
    return np.stack([firsts, np.searchsorted(pieces[:, 0], spans[:, 1])], axis=1)
