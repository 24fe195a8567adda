"""BERT's layers over packed sequences. They load in a fraction of the time that importing transformers takes."""

from collections.abc import Callable, Mapping
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, linear, relu

from ipre.nn.adapters import Adapter
from ipre.nn.adversarial import perturbed
from ipre.nn.dropout import Dropout
from ipre.nn.packing import ROW_MULTIPLE, Packed, attend

Architecture = Mapping[str, Any]  # a transformers config, as plain values
ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {"gelu": gelu, "relu": relu}


def is_bert(architecture: Architecture) -> bool:
    """Whether `Bert` can stand in for the transformers model."""
    return (
        architecture["model_type"] in ("bert", "ernie", "roberta", "xlm-roberta")
        and architecture["hidden_act"] in ACTIVATIONS
    )


def first_position(architecture: Architecture) -> int:
    """RoBERTa and its kin count positions from after the padding token's id."""
    after_padding = ("roberta", "xlm-roberta", "camembert", "mpnet", "longformer")
    return int(architecture["pad_token_id"]) + 1 if architecture["model_type"] in after_padding else 0


class Dense(nn.Linear):
    """A linear layer with its activation, and perhaps an adapter. It is made without weights."""

    def __init__(self, inputs: int, outputs: int, activation: str = "none") -> None:
        super().__init__(inputs, outputs, device="meta")
        self.activation = activation
        self.adapter: Adapter | None = None
        self._rounded: Tensor | None = None

    def forward(self, input: Tensor) -> Tensor:
        weight: Tensor = self.weight
        if not weight.requires_grad and torch.is_autocast_enabled(input.device.type):
            # Autocast would round a frozen matrix again at every call.
            input = input.to(torch.get_autocast_dtype(input.device.type))
            if self._rounded is None or (self._rounded.device, self._rounded.dtype) != (input.device, input.dtype):
                with torch.inference_mode(False):
                    self._rounded = weight.to(input.dtype)
            weight = self._rounded
        output = linear(input, weight, self.bias)
        if self.adapter is not None:
            output = self.adapter(input, output)
        return output if self.activation == "none" else ACTIVATIONS[self.activation](output)

    def merge_adapter(self) -> None:
        """Add the adapter's product to the matrix, so that prediction pays nothing for it."""
        if self.adapter is not None:
            self.weight = nn.Parameter(self.adapter.merged(self.weight), requires_grad=False)
            self.adapter = self._rounded = None


class Layer(nn.Module):
    def __init__(self, architecture: Architecture, dropout: float) -> None:
        super().__init__()
        width, inner = architecture["hidden_size"], architecture["intermediate_size"]
        self.qkv = Dense(width, 3 * width)
        self.out_proj = Dense(width, width)
        self.attention_norm = nn.LayerNorm(width, architecture["layer_norm_eps"])
        self.ffn_in = Dense(width, inner, architecture["hidden_act"])
        self.ffn_out = Dense(inner, width)
        self.output_norm = nn.LayerNorm(width, architecture["layer_norm_eps"])
        self.dropout = Dropout(dropout)

    def forward(self, residual: Tensor, attended: Tensor) -> Tensor:
        """The layer's output [rows, width], from its input and what attention over `qkv` gave for the same rows."""
        hidden = self.attention_norm(residual + self.dropout(self.out_proj(attended)))
        output: Tensor = self.output_norm(hidden + self.dropout(self.ffn_out(self.ffn_in(hidden))))
        return output


class Bert(nn.Module):
    """Made without weights; `load_state_dict(..., assign=True)` gives it some."""

    def __init__(self, architecture: Architecture, dropout: float) -> None:
        super().__init__()

        def embedding(size_key: str) -> nn.Embedding:
            shape = architecture[size_key], architecture["hidden_size"]
            return nn.Embedding(*shape, _weight=torch.empty(shape, device="meta"))

        self._first_position = first_position(architecture)
        self._frozen_layers = 0
        self.heads: int = architecture["num_attention_heads"]
        self.words = embedding("vocab_size")
        self.positions = embedding("max_position_embeddings")
        self.segments = embedding("type_vocab_size")
        self.tasks = embedding("task_type_vocab_size") if architecture.get("use_task_id") else None
        self.norm = nn.LayerNorm(architecture["hidden_size"], architecture["layer_norm_eps"])
        self.dropout = Dropout(dropout)
        self.layers = nn.ModuleList(Layer(architecture, dropout) for _ in range(architecture["num_hidden_layers"]))

    def get_input_embeddings(self) -> nn.Embedding:
        return self.words

    def freeze_bottom(self, layers: int) -> None:
        """With nothing to learn below them, these layers need no backward pass."""
        self.requires_grad_(False)
        self.layers[layers:].requires_grad_(True)
        self._frozen_layers = layers

    def add_adapters(self, above: int, rank: int) -> None:
        """Freeze every weight, and give each matrix of the upper layers a low-rank adapter to learn instead."""
        self.requires_grad_(False)
        self._frozen_layers = above
        for dense in self.layers[above:].modules():
            if isinstance(dense, Dense):
                dense.adapter = Adapter(dense.in_features, dense.out_features, rank)

    def lower_states(self, packed: Packed, depth: int) -> Tensor:
        """Every token's state [tokens, width] after the embeddings and the first `depth` layers."""
        hidden: Tensor = self.words(packed.ids) + self.segments.weight[0]
        hidden = hidden + self.positions(packed.positions + self._first_position)
        hidden = self.dropout(self.norm(hidden if self.tasks is None else hidden + self.tasks.weight[0]))
        return self._through(self.stack[:depth], hidden, packed)

    def _through(self, layers: list[Layer], hidden: Tensor, packed: Packed) -> Tensor:
        for layer in layers:
            hidden = layer(hidden, attend(layer.qkv(hidden), packed, self.heads))
        return hidden

    def forward(self, packed: Packed, selected: Tensor) -> Tensor:
        """The last states [selected, width] of the tokens at the indices `selected`."""
        *upper, last = self.stack[self._frozen_layers :]
        hidden = self._through(upper, perturbed(self.lower_states(packed, self._frozen_layers), packed.lengths), packed)
        # No later layer looks at the other tokens, which spares most of the last one's work.
        rows = torch.cat([selected, selected.new_zeros(-len(selected) % ROW_MULTIPLE)])
        attended = attend(last.qkv(hidden), packed, self.heads)
        states: Tensor = last(hidden.index_select(0, rows), attended.index_select(0, rows))
        return states[: len(selected)]

    @property
    def stack(self) -> list[Layer]:
        return cast(list[Layer], list(self.layers))
