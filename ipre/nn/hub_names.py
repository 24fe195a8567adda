"""From the names that transformers gives BERT's weights to those of `ipre.nn.bert`."""

from collections.abc import Mapping

import torch
from torch import Tensor

_RENAMED = {
    "LayerNorm.gamma": "LayerNorm.weight",
    "LayerNorm.beta": "LayerNorm.bias",
    "embeddings.word_embeddings": "words",
    "embeddings.position_embeddings": "positions",
    "embeddings.token_type_embeddings": "segments",
    "embeddings.task_type_embeddings": "tasks",
    "embeddings.LayerNorm": "norm",
    "encoder.layer": "layers",
    "attention.output.dense": "out_proj",
    "attention.output.LayerNorm": "attention_norm",
    "intermediate.dense": "ffn_in",
    "output.dense": "ffn_out",
    "output.LayerNorm": "output_norm",
}


def from_transformers(weights: Mapping[str, Tensor], prefix: str = "") -> dict[str, Tensor]:
    """The same weights, those under `prefix` renamed, and each layer's query, key and value joined as `qkv`."""
    renamed = {}
    for name, weight in weights.items():
        if name.startswith(prefix):
            for theirs, ours in _RENAMED.items():
                name = name.replace(theirs, ours)
        renamed[name] = weight
    for name in [name for name in renamed if "attention.self.query" in name]:
        parts = [renamed.pop(name.replace("query", part)) for part in ("query", "key", "value")]
        renamed[name.replace("attention.self.query", "qkv")] = torch.cat(parts)
    return renamed
