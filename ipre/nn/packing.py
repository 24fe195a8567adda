"""Sequences laid end to end without padding, and self-attention within each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from ipre.utils.ragged import starts_of

# The matrix library builds and keeps a kernel for each shape, so only a few shapes may occur.
ROW_MULTIPLE = 16


def to_device(array: NDArray[Any], device: torch.device) -> Tensor:
    """From pinned memory, a copy to the GPU does not wait for the work before it."""
    tensor = torch.from_numpy(np.ascontiguousarray(array))
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=device.type != "mps")


class Block(NamedTuple):
    """Sequences of like length, padded to the longest."""

    tokens: Tensor  # [sequences, longest] the token at each place
    real: Tensor  # [sequences, longest] which places are not padding


@dataclass(frozen=True)
class Packed:
    """The sequences, then a short filler sequence."""

    ids: Tensor  # [tokens]
    positions: Tensor  # [tokens], from 0 in each sequence
    lengths: list[int]

    @classmethod
    def of(cls, sequences: Sequence[NDArray[np.int32]], device: torch.device) -> "Packed":
        """The sequences of token ids, packed on the device."""
        lengths = [len(sequence) for sequence in sequences]
        filler = np.full(-sum(lengths) % ROW_MULTIPLE, sequences[0][0])
        if len(filler):
            lengths.append(len(filler))
        ids = np.concatenate([*sequences, filler], dtype=np.int64)
        positions = np.arange(len(ids)) - np.repeat(starts_of(lengths), lengths)
        return cls(to_device(ids, device), to_device(positions, device), lengths)

    @cached_property
    def padded(self) -> tuple[list[Block], Tensor]:
        """The sequences in blocks, and each token's place among those of all blocks [tokens]."""
        lengths, starts, device = np.array(self.lengths), starts_of(self.lengths), self.ids.device
        blocks, places, done = [], np.empty(len(self.ids), dtype=np.int64), 0
        for sequences in _like_lengths(lengths):
            steps = np.arange(lengths[sequences[0]])
            real = steps < lengths[sequences, None]
            tokens = starts[sequences, None] + steps * real
            places[tokens[real]] = done + np.flatnonzero(real)
            blocks.append(Block(to_device(tokens, device), to_device(real, device)))
            done += real.size
        return blocks, to_device(places, device)


def _like_lengths(lengths: NDArray[np.int64]) -> Iterator[NDArray[np.int64]]:
    """Groups of sequences, the longest first, each as large as can be with no more padding than tokens."""
    rest = np.argsort(-lengths, kind="stable")
    while len(rest):
        fits = lengths[rest[0]] * np.arange(1, len(rest) + 1) <= 2 * lengths[rest].cumsum()
        group, rest = np.split(rest, [fits.sum()])
        yield group


def attend(projected: Tensor, packed: Packed, heads: int) -> Tensor:
    """From each token's query, key and value [tokens, 3 * width] to [tokens, width]."""
    return (attend_by_length if projected.device.type == "cpu" else attend_padded)(projected, packed, heads)


def attend_by_length(projected: Tensor, packed: Packed, heads: int) -> Tensor:
    """Neighbours of equal length go in one call."""
    runs = [(length, len(list(run))) for length, run in groupby(packed.lengths)]
    attended = []
    for (length, count), part in zip(runs, projected.split([length * count for length, count in runs]), strict=True):
        by_head = part.view(count, length, 3, heads, -1).permute(2, 0, 3, 1, 4)
        query, key, value = by_head.reshape(3, count * heads, length, -1).unbind()
        # At the length of a sentence, plain products are two to three times as fast as the CPU's fused kernel.
        scores = torch.bmm(query, key.transpose(1, 2)).float() * query.shape[2] ** -0.5
        weighed = torch.bmm(scores.softmax(2).to(value.dtype), value)
        attended.append(weighed.view(count, heads, length, -1).transpose(1, 2).reshape(length * count, -1))
    return torch.cat(attended)


def attend_padded(projected: Tensor, packed: Packed, heads: int) -> Tensor:
    """On a GPU a call costs more than some padding, so the sequences go in one or a few."""
    blocks, places = packed.padded
    attended = []
    for tokens, real in blocks:
        rows = projected.index_select(0, tokens.flatten())
        query, key, value = rows.view(*tokens.shape, 3, heads, -1).permute(2, 0, 3, 1, 4).unbind()
        weighed = scaled_dot_product_attention(query, key, value, real[:, None, None])
        attended.append(weighed.transpose(1, 2).reshape(tokens.numel(), -1))
    return (attended[0] if len(attended) == 1 else torch.cat(attended)).index_select(0, places)
