"""The bag member for each layout."""

from pathlib import Path

from ipre.config.member import BagConfig
from ipre.corpus.records import Schema, Split
from ipre.encoding.tokenizer import Tokenizer
from ipre.errors import IpreError
from ipre.members.bag import BagMember
from ipre.members.one_pass import OnePassMember
from ipre.members.windowed import WindowedMember
from ipre.nn.bert import Bert
from ipre.nn.encoder import Backbone


def build(
    config: BagConfig, schema: Schema, backbone: Backbone, tokenizer: Tokenizer, origin: Split | Path
) -> BagMember:
    """See `ipre.members.registry.build_member`."""
    if schema.entities:
        raise IpreError("This data has entities to find, which only KSBERT does. Use the config ksbert.")
    if not config.reads_all_pairs:
        return WindowedMember(config, schema, backbone, tokenizer)
    if not isinstance(backbone.model, Bert):
        raise IpreError(f"The one-pass layout needs BERT, ERNIE or RoBERTa, which {config.encoder} is not. Use marked.")
    return OnePassMember(config, schema, backbone, tokenizer)
