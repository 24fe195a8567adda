"""The sequences that the encoder reads for a bag."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ipre.config import BagConfig
from ipre.corpus.mentions import closest_pair
from ipre.corpus.records import Span
from ipre.encoding.sentences import Tokenized
from ipre.encoding.tokenizer import Tokenizer

# A token's roles are bits, because one token of a multilingual vocabulary can overlap both names.
HEAD, TAIL, BETWEEN, HEAD_START, TAIL_START, OTHER_MENTION = (1 << bit for bit in range(6))
NAME = HEAD | TAIL | OTHER_MENTION


class Window(NamedTuple):
    ids: NDArray[np.int32]
    roles: NDArray[np.uint8]


def prediction_windows(sentences: Sequence[Tokenized], config: BagConfig, tokenizer: Tokenizer) -> list[Window]:
    """Consecutive windows over every sentence, each with its closest two mentions."""
    pieces = (_piece(s, *closest_pair(s.heads, s.tails), config, tokenizer) for s in sentences)
    return [_wrap(window, tokenizer) for window in _join(pieces, config)]


def training_windows(
    sentences: Sequence[Tokenized], config: BagConfig, tokenizer: Tokenizer, rng: np.random.Generator
) -> list[Window]:
    """One epoch's view of a bag: shuffled sentences, a random mention of each name, a little noise."""

    def mentions(sentence: Tokenized) -> tuple[Span, Span]:
        heads, tails = sentence.heads, sentence.tails
        if config.random_mention and len(heads) + len(tails) > 2:
            return heads[rng.integers(len(heads))], tails[rng.integers(len(tails))]
        return closest_pair(heads, tails)

    order = rng.permutation(len(sentences)) if config.shuffle_sentences else np.arange(len(sentences))
    chosen = (sentences[index] for index in order[: config.max_sentences])
    windows = _join((_piece(s, *mentions(s), config, tokenizer) for s in chosen), config)
    kept = islice(windows, 1) if config.layout == "joined" else windows
    return [_wrap(_add_noise(window, config.token_noise, tokenizer, rng), tokenizer) for window in kept]


def _piece(sentence: Tokenized, head: Span, tail: Span, config: BagConfig, tokenizer: Tokenizer) -> Window:
    """One sentence with its roles, within the length limit."""
    ids = sentence.ids
    roles = np.zeros(len(ids), dtype=np.uint8)
    for start, end in sentence.heads + sentence.tails:
        roles[start:end] = OTHER_MENTION
    roles[min(head[1], tail[1]) : max(head[0], tail[0])] |= BETWEEN
    roles[slice(*head)] |= HEAD
    roles[slice(*tail)] |= TAIL
    if config.layout == "marked":
        # Closing markers come first, so that they precede the opening one of an adjacent name.
        places = [head[1], tail[1], head[0], tail[0]]
        ids = np.insert(ids, places, [tokenizer.head_marker, tokenizer.tail_marker] * 2)
        roles = np.insert(roles, places, [HEAD, TAIL, HEAD | HEAD_START, TAIL | TAIL_START])
    else:
        roles[head[0]] |= HEAD_START
        roles[tail[0]] |= TAIL_START
    if len(ids) <= config.max_tokens:
        return Window(ids, roles)
    head, tail = ((int(name[0]), int(name[-1]) + 1) for name in map(np.flatnonzero, (roles & HEAD, roles & TAIL)))
    kept = around_names(len(ids), head, tail, config.max_tokens)
    return Window(ids[kept], roles[kept])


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
    return Window(np.concatenate([p.ids for p in pieces]), np.concatenate([p.roles for p in pieces]))


def _add_noise(window: Window, rate: float, tokenizer: Tokenizer, rng: np.random.Generator) -> Window:
    """Drop or replace, half and half, a share of the tokens outside the names."""
    draws = np.where(window.roles & NAME, 1.0, rng.random(len(window.ids)))
    replaced, kept = draws < rate, draws >= rate / 2
    if not replaced.any():
        return window
    ids = window.ids.copy()
    ids[replaced] = rng.choice(tokenizer.ordinary_ids, replaced.sum())
    return Window(ids[kept], window.roles[kept])


def _wrap(window: Window, tokenizer: Tokenizer) -> Window:
    ids = np.empty(len(window.ids) + 2, dtype=np.int32)
    ids[0], ids[1:-1], ids[-1] = tokenizer.first, window.ids, tokenizer.last
    roles = np.zeros(len(ids), dtype=np.uint8)
    roles[1:-1] = window.roles
    return Window(ids, roles)
