"""From every earlier format to the current one. Files stay as they are, and are brought up to date as they are read."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ipre.config.member import PAPER_DEFAULTS

if TYPE_CHECKING:
    from torch import Tensor

# What members did before each of these keys existed.
_BEFORE_FORMAT_3 = {"adapter_rank": 0}
_FORMAT_2_LAYERS = {"project": "qkv", "merge": "out_proj", "expand": "ffn_in", "contract": "ffn_out"}
_FORMAT_2_LAYER = re.compile(rf"(?<=\d\.)({'|'.join(_FORMAT_2_LAYERS)})\b")


def migrate_manifest(values: Mapping[str, Any]) -> dict[str, Any]:
    """A member's or an ensemble's description, with the settings that its format left unsaid."""
    version, config = values["format_version"], values.get("config")
    if version >= 3 or not isinstance(config, dict):
        return dict(values)
    if version == 1 and config.get("kind") == "bag":
        config = PAPER_DEFAULTS | config
    return {**values, "config": _BEFORE_FORMAT_3 | config}


def migrate_tensors(tensors: Mapping[str, "Tensor"], version: int) -> dict[str, "Tensor"]:
    """The weights or int8 ranges of a member on the project's own BERT, under today's names."""
    if version == 1:
        from ipre.nn.hub_names import from_transformers

        # Its int8 ranges, if any, were added later, under the names of a later format.
        tensors = from_transformers(tensors, prefix="encoder.model.")
    return {_FORMAT_2_LAYER.sub(lambda found: _FORMAT_2_LAYERS[found[0]], name): one for name, one in tensors.items()}
