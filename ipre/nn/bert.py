"""BERT's layers over packed sequences. They load in a fraction of the time that importing transformers takes."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, relu

from ipre.nn.dropout import Dropout
from ipre.nn.packing import ROW_MULTIPLE, Packed, attend

Architecture = Mapping[str, Any]  # a transformers config, as plain values
ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {"gelu": gelu, "relu": relu}
_RENAMED = {
    "embeddings.word_embeddings": "words",
    "embeddings.position_embeddings": "positions",
    "embeddings.token_type_embeddings": "segments",
    "embeddings.task_type_embeddings": "tasks",
    "embeddings.LayerNorm": "norm",
    "encoder.layer": "layers",
    "attention.output.dense": "merge",
    "attention.output.LayerNorm": "attention_norm",
    "intermediate.dense": "expand",
    "output.dense": "contract",
    "output.LayerNorm": "output_norm",
}


def is_bert(architecture: Architecture) -> bool:
    return (
        architecture["model_type"] in ("bert", "ernie", "roberta", "xlm-roberta")
        and architecture["hidden_act"] in ACTIVATIONS
    )


def first_position(architecture: Architecture) -> int:
    """RoBERTa and its kin count positions from after the padding token's id."""
    after_padding = ("roberta", "xlm-roberta", "camembert", "mpnet", "longformer")
    return int(architecture["pad_token_id"]) + 1 if architecture["model_type"] in after_padding else 0


def from_transformers(weights: Mapping[str, Tensor], prefix: str = "") -> dict[str, Tensor]:
    """Give the weights under `prefix`, named as transformers names them, the names that `Bert` has."""
    renamed = {}
    for name, weight in weights.items():
        if name.startswith(prefix):
            for theirs, ours in _RENAMED.items():
                name = name.replace(theirs, ours)
        renamed[name] = weight
    for name in [name for name in renamed if "attention.self.query" in name]:
        parts = [renamed.pop(name.replace("query", part)) for part in ("query", "key", "value")]
        renamed[name.replace("attention.self.query", "project")] = torch.cat(parts)
    return renamed


class Dense(nn.Linear):
    def __init__(self, inputs: int, outputs: int, activation: str = "none") -> None:
        super().__init__(inputs, outputs, device="meta")
        self.activation = activation

    def forward(self, input: Tensor) -> Tensor:
        output = super().forward(input)
        return output if self.activation == "none" else ACTIVATIONS[self.activation](output)


class Layer(nn.Module):
    def __init__(self, architecture: Architecture, dropout: float) -> None:
        super().__init__()
        width, inner = architecture["hidden_size"], architecture["intermediate_size"]
        self.heads: int = architecture["num_attention_heads"]
        self.project = Dense(width, 3 * width)
        self.merge = Dense(width, width)
        self.attention_norm = nn.LayerNorm(width, architecture["layer_norm_eps"])
        self.expand = Dense(width, inner, architecture["hidden_act"])
        self.contract = Dense(inner, width)
        self.output_norm = nn.LayerNorm(width, architecture["layer_norm_eps"])
        self.dropout = Dropout(dropout)

    def forward(self, hidden: Tensor, packed: Packed, rows: Tensor | None) -> Tensor:
        """[tokens, width] to the same, or to only the given rows of it."""
        attended = attend(self.project(hidden), packed, self.heads)
        if rows is not None:
            attended, hidden = attended.index_select(0, rows), hidden.index_select(0, rows)
        hidden = self.attention_norm(hidden + self.dropout(self.merge(attended)))
        output: Tensor = self.output_norm(hidden + self.dropout(self.contract(self.expand(hidden))))
        return output


class Bert(nn.Module):
    """Made without weights; `load_state_dict(..., assign=True)` gives it some."""

    def __init__(self, architecture: Architecture, dropout: float) -> None:
        super().__init__()

        def embedding(size_key: str) -> nn.Embedding:
            shape = architecture[size_key], architecture["hidden_size"]
            return nn.Embedding(*shape, _weight=torch.empty(shape, device="meta"))

        self._first_position = first_position(architecture)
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
        if layers:
            self.requires_grad_(False)
            self.layers[layers:].requires_grad_(True)

    def forward(self, packed: Packed, wanted: Tensor) -> Tensor:
        hidden: Tensor = self.words(packed.ids) + self.segments.weight[0]
        hidden = hidden + self.positions(packed.positions + self._first_position)
        hidden = self.dropout(self.norm(hidden if self.tasks is None else hidden + self.tasks.weight[0]))
        # No later layer looks at the other tokens, which spares most of the last one's work.
        rows = torch.cat([wanted, wanted.new_zeros(-len(wanted) % ROW_MULTIPLE)])
        for number, layer in enumerate(self.layers, 1):
            hidden = layer(hidden, packed, rows if number == len(self.layers) else None)
        return hidden[: len(wanted)]
