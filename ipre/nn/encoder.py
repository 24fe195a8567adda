"""The encoder under every member: BERT's own layers where they fit, else the transformers model."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ipre.config.member import MemberConfig
from ipre.errors import IpreError
from ipre.nn.adapters import Adapter
from ipre.nn.adversarial import perturbed
from ipre.nn.bert import Architecture, Bert, Dense, first_position, is_bert
from ipre.nn.dropout import Dropout
from ipre.nn.packing import Packed


class Backbone(NamedTuple):
    model: Any  # a `Bert`, or a transformers model
    architecture: Architecture


def empty_backbone(architecture: Architecture, dropout: float) -> Backbone:
    """The architecture's network, to which `load_state_dict(..., assign=True)` gives its weights."""
    if is_bert(architecture):
        return Backbone(Bert(architecture, dropout), architecture)
    from transformers import AutoConfig, AutoModel
    from transformers.initialization import no_init_weights

    with no_init_weights():
        return Backbone(AutoModel.from_config(AutoConfig.for_model(**architecture)), architecture)


class Encoder(nn.Module):
    def __init__(self, backbone: Backbone, config: MemberConfig) -> None:
        super().__init__()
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
        self.frozen_layers = 0
        if isinstance(model, Bert) and config.freeze_embeddings:
            self.frozen_layers = int(config.frozen_share * len(model.layers))
            self.learning_layers -= self.frozen_layers
            if config.adapter_rank:
                model.add_adapters(self.frozen_layers, config.adapter_rank)
            elif self.frozen_layers:
                model.freeze_bottom(self.frozen_layers)

    @property
    def has_adapters(self) -> bool:
        return any(isinstance(module, Adapter) for module in self.modules())

    def merge_adapters(self) -> None:
        """Add each adapter to its matrix."""
        for module in list(self.modules()):
            if isinstance(module, Dense):
                module.merge_adapter()

    def forward(self, packed: Packed, selected: Tensor) -> Tensor:
        """The last hidden states [selected, width] of the tokens at the indices `selected`."""
        hidden: Tensor
        if isinstance(self.model, Bert):
            hidden = self.model(packed, selected)
            return hidden
        blocks, places = packed.padded
        hidden = torch.cat([self._read_padded(packed.ids[tokens], real).flatten(0, 1) for tokens, real in blocks])
        return hidden.index_select(0, places.index_select(0, selected))

    def _read_padded(self, ids: Tensor, real: Tensor) -> Tensor:
        def perturb(_module: nn.Module, _inputs: object, words: Tensor) -> Tensor:
            return perturbed(words.flatten(0, 1), [words.shape[1]] * len(words)).view_as(words)

        with self.model.get_input_embeddings().register_forward_hook(perturb):
            return self.model(input_ids=ids, attention_mask=real.long()).last_hidden_state
