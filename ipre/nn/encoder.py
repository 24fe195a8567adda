"""The encoder under every member: BERT's own layers where they fit, else the transformers model."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ipre.config.member import MemberConfig
from ipre.errors import IpreError
from ipre.nn.bert import Architecture, Bert, first_position
from ipre.nn.dropout import Dropout
from ipre.nn.packing import Packed


class Backbone(NamedTuple):
    model: Any  # a `Bert`, or a transformers model
    architecture: Architecture


class Encoder(nn.Module):
    def __init__(self, backbone: Backbone, config: MemberConfig) -> None:
        super().__init__()
        _keep_freed_memory()
        model, architecture = self.model, self.architecture = backbone
        self.width: int = architecture["hidden_size"] if isinstance(model, Bert) else model.config.hidden_size
        room = architecture.get("max_position_embeddings", 512) - first_position(architecture) - 2
        if config.max_tokens > room:
            raise IpreError(f"max_tokens is {config.max_tokens}, but {config.encoder} reads at most {room}. Lower it.")
        if hasattr(model, "pooler"):
            model.pooler = None
        for module in list(model.modules()):
            if isinstance(getattr(module, "dropout", None), nn.Dropout):
                module.dropout = Dropout(config.dropout)
        model.get_input_embeddings().requires_grad_(not config.freeze_embeddings)
        self.learning_layers: int = architecture.get("num_hidden_layers", 12)
        if isinstance(model, Bert) and config.freeze_embeddings:
            frozen = int(config.frozen_share * len(model.layers))
            model.freeze_bottom(frozen)
            self.learning_layers -= frozen

    def forward(self, packed: Packed, wanted: Tensor) -> Tensor:
        """The last hidden states [wanted, width] of the tokens at the indices `wanted`."""
        hidden: Tensor
        if isinstance(self.model, Bert):
            hidden = self.model(packed, wanted)
            return hidden
        tokens, real, flat = packed.grid
        hidden = self.model(input_ids=packed.ids[tokens], attention_mask=real.long()).last_hidden_state
        return hidden.flatten(0, 1)[flat[wanted]]


def _keep_freed_memory() -> None:
    """Once glibc has freed a block this large, it reuses smaller ones instead of handing them back to the system.

    Fetching the same pages again for every layer would take a third of the prediction's time.
    """
    torch.empty(31 << 20, dtype=torch.uint8)
