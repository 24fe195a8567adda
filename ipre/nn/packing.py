"""Sequences laid end to end without padding, and self-attention within each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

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
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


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
    def grid(self) -> tuple[Tensor, Tensor, Tensor]:
        """For padding: the token at each place [sequences, longest], which places are real, and their flat indices."""
        places = np.arange(max(self.lengths))
        real = places < np.array(self.lengths)[:, None]
        tokens = starts_of(self.lengths)[:, None] + places * real
        device = self.ids.device
        return to_device(tokens, device), to_device(real, device), to_device(np.flatnonzero(real), device)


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
    """On a GPU a call costs more than its padding, so all sequences go in one."""
    tokens, real, flat = packed.grid
    query, key, value = projected[tokens].view(*tokens.shape, 3, heads, -1).permute(2, 0, 3, 1, 4).unbind()
    weighed = scaled_dot_product_attention(query, key, value, real[:, None, None])
    return weighed.transpose(1, 2).reshape(tokens.numel(), -1).index_select(0, flat)
