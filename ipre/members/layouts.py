"""The bag member for each layout."""

from pathlib import Path

from ipre.config.member import BagConfig
from ipre.corpus.records import Schema, Split
from ipre.encoding.tokenizer import Tokenizer
from ipre.errors import IpreError
from ipre.members.bag import BagMember
from ipre.nn.encoder import Backbone


def build(
    config: BagConfig, schema: Schema, backbone: Backbone, tokenizer: Tokenizer, origin: Split | Path
) -> BagMember:
    """See `ipre.members.registry.build_member`."""
    if schema.entities:
        raise IpreError("This data has entities to find, which only KSBERT does. Use the config ksbert.")
    return BagMember(config, schema, backbone, tokenizer)
