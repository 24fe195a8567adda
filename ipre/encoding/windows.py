"""The sequences that the encoder reads for a bag."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ipre.config.member import BagConfig
from ipre.corpus.mentions import closest_pair
from ipre.corpus.records import Span
from ipre.encoding.sentences import Tokenized
from ipre.encoding.tokenizer import Tokenizer

# A token's roles are bits, because one token of a multilingual vocabulary can overlap both names.
HEAD, TAIL, BETWEEN, HEAD_START, TAIL_START, OTHER_MENTION = (1 << bit for bit in range(6))
NAME = HEAD | TAIL | OTHER_MENTION
_MARKER_ROLES = np.array([HEAD, TAIL, HEAD | HEAD_START, TAIL | TAIL_START], dtype=np.uint8)


class Window(NamedTuple):
    ids: NDArray[np.int32]
    roles: NDArray[np.uint8]
    same_surname: bool

    def reversed(self) -> "Window":
        """The same tokens, with head and tail exchanged."""
        heads, tails = HEAD | HEAD_START, TAIL | TAIL_START
        roles = self.roles
        exchanged = roles & (BETWEEN | OTHER_MENTION) | (roles & heads) << 1 | (roles & tails) >> 1
        return self._replace(roles=exchanged.astype(np.uint8))

    def part(self, kept: NDArray[np.intp] | NDArray[np.bool_]) -> "Window":
        """The window with only these tokens."""
        return Window(self.ids[kept], self.roles[kept], self.same_surname)


def prediction_windows(sentences: Sequence[Tokenized], config: BagConfig, tokenizer: Tokenizer) -> list[Window]:
    """Consecutive windows over every sentence, each with its closest two mentions."""
    pieces = (_piece(s, *closest_pair(s.heads, s.tails), config, tokenizer) for s in sentences)
    return [_wrap(window, tokenizer) for window in _join(pieces, config)]


def training_windows(
    sentences: Sequence[Tokenized], config: BagConfig, tokenizer: Tokenizer, rng: np.random.Generator
) -> list[Window]:
    """One epoch's view of the sentences drawn from a bag: a random mention of each name, a little noise."""

    def mentions(sentence: Tokenized) -> tuple[Span, Span]:
        heads, tails = sentence.heads, sentence.tails
        if config.random_mention and len(heads) + len(tails) > 2:
            return heads[rng.integers(len(heads))], tails[rng.integers(len(tails))]
        return closest_pair(heads, tails)

    windows = _join((_piece(s, *mentions(s), config, tokenizer, config.context) for s in sentences), config)
    kept = islice(windows, 1) if config.layout == "joined" else windows
    return [_wrap(_add_noise(window, config.token_noise, tokenizer, rng), tokenizer) for window in kept]


def _piece(
    sentence: Tokenized, head: Span, tail: Span, config: BagConfig, tokenizer: Tokenizer, context: int | None = None
) -> Window:
    """One sentence with its roles, within the length limit and within `context` tokens of either name."""
    ids = sentence.ids
    roles = np.zeros(len(ids), dtype=np.uint8)
    for start, end in sentence.heads + sentence.tails:
        roles[start:end] = OTHER_MENTION
    roles[min(head[1], tail[1]) : max(head[0], tail[0])] |= BETWEEN
    roles[slice(*head)] |= HEAD
    roles[slice(*tail)] |= TAIL
    if config.layout != "joined":
        markers = [tokenizer.head_marker, tokenizer.tail_marker]
        if config.both_ways and tail < head:
            markers.reverse()
        # Closing markers come first, so that they precede the opening one of an adjacent name.
        places = np.concatenate([2 * np.array([head[1], tail[1], head[0], tail[0]]) - 1, 2 * np.arange(len(ids))])
        order = places.argsort(kind="stable")
        ids = np.concatenate([markers * 2, ids], dtype=np.int32)[order]
        roles = np.concatenate([_MARKER_ROLES, roles])[order]
    else:
        roles[head[0]] |= HEAD_START
        roles[tail[0]] |= TAIL_START
    window = Window(ids, roles, sentence.same_surname)
    if context is not None:
        reach = min(context, len(ids))
        near = np.convolve((roles & (HEAD | TAIL)) > 0, np.ones(2 * reach + 1, dtype=np.bool_))
        window = window.part(near[reach : reach + len(ids)])
    if len(window.ids) <= config.max_tokens:
        return window
    names = (np.flatnonzero(window.roles & role) for role in (HEAD, TAIL))
    head, tail = ((int(name[0]), int(name[-1]) + 1) for name in names)
    return window.part(around_names(len(window.ids), head, tail, config.max_tokens))


def around_names(length: int, head: Span, tail: Span, limit: int) -> NDArray[np.intp]:
    """Which of a long sentence's tokens to keep: both names, and those nearest to either."""
    places = np.arange(length)
    distances = []
    for start, end in (head, tail):
        outside = np.maximum(start - places, places - end + 1)
        # Inside a name, earlier tokens rank first, in case the names alone exceed the limit.
        distances.append(np.where(outside > 0, outside + length, places - start))
    return np.sort(np.argsort(np.minimum(*distances), kind="stable")[:limit])


def _join(pieces: Iterable[Window], config: BagConfig) -> Iterator[Window]:
    most = config.max_sentences if config.layout == "joined" else 1
    group: list[Window] = []
    length = 0
    for piece in pieces:
        if group and (len(group) == most or length + len(piece.ids) > config.max_tokens):
            yield _concatenate(group)
            group, length = [], 0
        group.append(piece)
        length += len(piece.ids)
    if group:
        yield _concatenate(group)


def _concatenate(pieces: Sequence[Window]) -> Window:
    if len(pieces) == 1:
        return pieces[0]
    return pieces[0]._replace(
        ids=np.concatenate([p.ids for p in pieces]), roles=np.concatenate([p.roles for p in pieces])
    )


def _add_noise(window: Window, rate: float, tokenizer: Tokenizer, rng: np.random.Generator) -> Window:
    """Drop or replace, half and half, a share of the tokens outside the names."""
    draws = np.where(window.roles & NAME, 1.0, rng.random(len(window.ids)))
    replaced, kept = draws < rate, draws >= rate / 2
    if not replaced.any():
        return window
    ids = window.ids.copy()
    ids[replaced] = rng.choice(tokenizer.ordinary_ids, replaced.sum())
    return window._replace(ids=ids).part(kept)


def _wrap(window: Window, tokenizer: Tokenizer) -> Window:
    ids = np.empty(len(window.ids) + 2, dtype=np.int32)
    ids[0], ids[1:-1], ids[-1] = tokenizer.first, window.ids, tokenizer.last
    roles = np.zeros(len(ids), dtype=np.uint8)
    roles[1:-1] = window.roles
    return Window(ids, roles, window.same_surname)
