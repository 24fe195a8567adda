"""Attention for the three markers that stand for a pair above the trunk.

Markers attend to their sentence and to each other. Nothing else attends to them, so no pair changes another's answer.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import embedding, pad

from ipre.nn.packing import ROW_MULTIPLE, to_device
from ipre.utils.ragged import starts_of

Indices = NDArray[np.int64]
MARKERS = 3  # the earlier name, the later name, and the text between
# What a key is to a pair. Each marker has a learnt bias towards each of these.
ZONES = (
    *("before", "just before the earlier", "earlier", "just after the earlier", "between"),
    *("just before the later", "later", "just after the later", "after"),
    *("earlier marker", "later marker", "between marker"),
)
_NEAR, _OWN_MARKERS, _MASKED = 3, ZONES.index("earlier marker"), len(ZONES)
# A slot holds pairs of one sentence, which share its keys. Their number is bounded, so cost is linear in the pairs.
_MOST_IN_A_SLOT = 8
_MOST_PADDING, _MOST_PADDING_ON_A_GPU = 1.4, 2.0


@dataclass(frozen=True)
class PairGrid:
    """Where each marker's query and keys lie among the rows: first all sentences' tokens, then all markers."""

    queries: Tensor
    keys: Tensor
    zones: list[Tensor]  # for each block of sentences of like length: [slots, pairs in a slot, keys, zones], one-hot
    order: Tensor  # each marker's place among the queries; filler rows repeat the first

    @classmethod
    def of(
        cls, places: Sequence[Indices], sentences: Indices, names: Indices, first_marker: int, device: torch.device
    ) -> "PairGrid":
        """`places` gives, for each sentence from the shortest on, the position of each of its tokens that is read.

        Pair n lies in sentence `sentences[n]`, which must not fall, with its names' spans in `names[n]` [2, 2].
        """
        lengths, counts = np.array([len(own) for own in places]), np.bincount(sentences, minlength=len(places))
        starts, first_pairs, positions = starts_of(lengths), starts_of(counts), np.concatenate(places)
        queries, keys, zones, used = [], [], [], []
        for block in _blocks(lengths, _MOST_PADDING if device.type == "cpu" else _MOST_PADDING_ON_A_GPU):
            size = min(_MOST_IN_A_SLOT, -(-counts[block].sum() // len(block)))
            slots = -(-counts[block] // size)
            sentence = np.repeat(block, slots)
            within = (np.arange(len(sentence)) - np.repeat(starts_of(slots), slots))[:, None] * size + np.arange(size)
            filled = within < counts[sentence, None]
            pairs = first_pairs[sentence, None] + within * filled
            markers = first_marker + (MARKERS * pairs[:, :, None] + np.arange(MARKERS)).reshape(len(pairs), -1)

            steps = np.arange(lengths[block].max())
            real = steps < lengths[sentence, None]
            tokens = starts[sentence, None] + steps * real
            of_text = np.where(real[:, None], _zones(positions[tokens][:, None], names[pairs]), _MASKED)
            own = np.where(np.eye(size, dtype=bool)[:, :, None], _OWN_MARKERS + np.arange(MARKERS), _MASKED)
            of_markers = np.broadcast_to(own.reshape(size, -1), (len(pairs), size, size * MARKERS))
            numbers = to_device(np.concatenate([of_text, of_markers], axis=2), device)
            zones.append(embedding(numbers, torch.eye(_MASKED + 1, device=device)))
            queries.append(markers.ravel())
            keys.append(np.concatenate([tokens, markers], axis=1).ravel())
            used.append(np.repeat(filled.ravel(), MARKERS))
        order = np.flatnonzero(np.concatenate(used))
        order = np.pad(order, (0, -len(order) % ROW_MULTIPLE))
        all_queries, all_keys = (to_device(np.concatenate(rows), device) for rows in (queries, keys))
        return cls(all_queries, all_keys, zones, to_device(order, device))


def attend_from_markers(qkv: Tensor, grid: PairGrid, bias: Tensor) -> Tensor:
    """From all queries, keys and values [rows, 3 * width] and `bias` [heads, markers, zones] to [markers, width]."""
    heads, width = len(bias), qkv.shape[1] // 3
    queries, keys_and_values = qkv.split([width, 2 * width], dim=1)
    queries = queries.index_select(0, grid.queries).split([z.shape[0] * z.shape[1] * MARKERS for z in grid.zones])
    keyed = keys_and_values.index_select(0, grid.keys).split([z.shape[0] * z.shape[2] for z in grid.zones])
    table = pad(bias.flatten(0, 1), (0, 1), value=-1e4).T
    attended = []
    for zones, query, both in zip(grid.zones, queries, keyed, strict=True):
        slots, size, length, _ = zones.shape
        query = query.view(slots, size * MARKERS, heads, -1).transpose(1, 2).flatten(0, 1)
        key, value = both.view(slots, length, 2, heads, -1).permute(2, 0, 3, 1, 4).flatten(1, 2).unbind()
        biases = (zones @ table).view(slots, size, length, heads, MARKERS).permute(0, 3, 1, 4, 2)
        scores = torch.bmm(query, key.transpose(1, 2)).float() * query.shape[2] ** -0.5
        weights = (scores.view(biases.shape) + biases).softmax(4).to(value.dtype).view(scores.shape)
        attended.append(
            torch.bmm(weights, value).view(slots, heads, size * MARKERS, -1).transpose(1, 2).reshape(-1, width)
        )
    return torch.cat(attended).index_select(0, grid.order)


def initial_attention_bias(layers: int, heads: int) -> Tensor:
    """[layers, heads, markers, zones]: each marker starts out looking around the text that it stands for."""
    usual = torch.tensor(
        [
            [-2, 1, 1, 1, 0, 0, 0, -1, -2, 1, 0, 0],
            [-2, -1, 0, 0, 0, 1, 1, 1, -2, 0, 1, 0],
            [-2, 0, 0, 1, 1, 1, 0, 0, -2, 0, 0, 1],
        ],
        dtype=torch.float32,
    )
    return usual.repeat(layers, heads, 1, 1)


def _blocks(lengths: Indices, most_padding: float) -> Iterator[Indices]:
    start = 0
    while start < len(lengths):
        end = int(np.searchsorted(lengths, most_padding * lengths[start] + 8, side="right"))
        yield np.arange(start, end)
        start = end


def _zones(positions: Indices, names: Indices) -> Indices:
    """From positions [slots, 1, tokens] and spans [slots, pairs, 2, 2] to [slots, pairs, tokens]."""
    (first, first_end), (second, second_end) = np.moveaxis(names, (2, 3), (0, 1))[..., None]
    gap = np.maximum(second - first_end, 0)
    # In a short gap, the tokens go to the nearer name.
    edges = (
        *(first - _NEAR, first, first_end, first_end + np.minimum(_NEAR, gap // 2)),
        *(second - np.minimum(_NEAR, gap - gap // 2), second, second_end, second_end + _NEAR),
    )
    return np.sum([positions >= edge for edge in edges], axis=0)
