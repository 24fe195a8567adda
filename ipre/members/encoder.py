"""A transformers encoder that reads sequences laid end to end, without padding."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from torch.nn.utils.rnn import pad_sequence

from ipre.config import MemberConfig
from ipre.errors import IpreError

# The architectures made of BERT's own layers. Any other is padded and run whole.
_BERT_LIKE = {"bert", "ernie", "roberta", "xlm-roberta"}
# The matrix library builds and keeps a kernel for each shape, so only a few shapes may occur.
_ROW_MULTIPLE = 32


class Packed(NamedTuple):
    """Sequences laid end to end, then a short filler sequence."""

    ids: Tensor  # [tokens]
    positions: Tensor  # [tokens], from 0 in each sequence
    lengths: list[int]

    @classmethod
    def of(cls, sequences: Sequence[NDArray[np.int32]], device: torch.device) -> "Packed":
        lengths = [len(sequence) for sequence in sequences]
        filler = np.full(-sum(lengths) % _ROW_MULTIPLE, sequences[0][0])
        if len(filler):
            lengths.append(len(filler))
        ids = np.concatenate([*sequences, filler], dtype=np.int64)
        positions = np.arange(len(ids)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        return cls(torch.from_numpy(ids).to(device), torch.from_numpy(positions).to(device), lengths)


class Dropout(nn.Dropout):
    """On the CPU, draws four decisions from each 64-bit random number, which is faster than torch's own."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training or not self.p or input.device.type != "cpu":
            return super().forward(input)
        bits = torch.empty((input.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
        draws = bits.view(torch.int16)[: input.numel()].view(input.shape)
        return input * draws.ge_(round(self.p * 2**16) - 2**15).to(input.dtype).mul_(1 / (1 - self.p))


class Encoder(nn.Module):
    def __init__(self, model: Any, config: MemberConfig) -> None:
        super().__init__()
        self.model = model
        self.width: int = model.config.hidden_size
        self._first_position = getattr(getattr(model, "embeddings", None), "padding_idx", -1) + 1
        room = getattr(model.config, "max_position_embeddings", 512) - self._first_position - 2
        if config.max_tokens > room:
            raise IpreError(f"max_tokens is {config.max_tokens}, but {config.encoder} reads at most {room}. Lower it.")
        if hasattr(model, "pooler"):
            model.pooler = None
        for module in list(model.modules()):
            if isinstance(getattr(module, "dropout", None), nn.Dropout):
                module.dropout = Dropout(config.dropout)
        model.get_input_embeddings().requires_grad_(not config.freeze_embeddings)

    def forward(self, packed: Packed, wanted: Tensor) -> Tensor:
        """The last hidden states [wanted, width] of the tokens at the indices `wanted`."""
        if self.model.config.model_type not in _BERT_LIKE:
            return self._padded(packed)[wanted]
        ids, positions = packed.ids[None], packed.positions[None] + self._first_position
        hidden: Tensor = self.model.embeddings(input_ids=ids, position_ids=positions, token_type_ids=ids * 0)[0]
        for layer in self.model.encoder.layer:
            attended = _attend(layer.attention.self, hidden, packed.lengths)
            if layer is self.model.encoder.layer[-1]:
                # No later layer looks at the other tokens, which spares most of this one's work.
                rows = torch.cat([wanted, wanted.new_zeros(-len(wanted) % _ROW_MULTIPLE)])
                attended, hidden = attended.index_select(0, rows), hidden.index_select(0, rows)
            hidden = layer.attention.output(attended, hidden)
            hidden = layer.output(layer.intermediate(hidden), hidden)
        return hidden[: len(wanted)]

    def _padded(self, packed: Packed) -> Tensor:
        ids = pad_sequence(list(packed.ids.split(packed.lengths)), batch_first=True)
        mask = torch.arange(ids.shape[1], device=ids.device) < ids.new_tensor(packed.lengths)[:, None]
        hidden: Tensor = self.model(input_ids=ids, attention_mask=mask.long()).last_hidden_state
        return hidden[mask]


def _attend(attention: Any, hidden: Tensor, lengths: Sequence[int]) -> Tensor:
    """Self-attention within each sequence, [tokens, width]. Neighbours of equal length go in one call."""
    if torch.is_autocast_enabled(hidden.device.type):
        hidden = hidden.to(torch.get_autocast_dtype(hidden.device.type))
    runs = [(length, len(list(run))) for length, run in groupby(lengths)]
    sizes = [length * count for length, count in runs]
    projections = [linear(hidden).split(sizes) for linear in (attention.query, attention.key, attention.value)]
    attended = []
    for (length, count), *parts in zip(runs, *projections, strict=True):
        query, key, value = (p.view(count, length, attention.num_attention_heads, -1).transpose(1, 2) for p in parts)
        attended.append(_weigh(query, key, value).transpose(1, 2).reshape(length * count, -1))
    return torch.cat(attended)


def _weigh(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    if query.requires_grad and query.device.type == "cpu":
        # On the CPU the fused kernel's backward pass takes three times as long as these plain products.
        return (query * query.shape[-1] ** -0.5 @ key.transpose(2, 3)).softmax(-1) @ value
    return scaled_dot_product_attention(query, key, value)
