"""KSBERT for the task that the data sets: finding entities and their relations, or classifying bags."""

from pathlib import Path

from ipre.config.member import KsbertConfig
from ipre.corpus.records import Schema, Split
from ipre.encoding.tokenizer import Tokenizer
from ipre.members.ksbert.joint import JointMember
from ipre.members.ksbert.lexicon import Lexicon
from ipre.members.ksbert.network import LEXICON, Ksbert
from ipre.members.ksbert.pair import PairMember
from ipre.nn.encoder import Backbone


def build(
    config: KsbertConfig, schema: Schema, backbone: Backbone, tokenizer: Tokenizer, origin: Split | Path
) -> Ksbert:
    """See `ipre.members.registry.build_member`."""
    if isinstance(origin, Path):
        lexicon = Lexicon.model_validate_json((origin / LEXICON).read_bytes())
        # The graph model only helps to train the rest, and its library takes seconds to import.
        config = config.model_copy(update={"graph": False})
    else:
        lexicon = Lexicon.gather(origin, config)
    return (JointMember if schema.entities else PairMember)(config, schema, backbone, tokenizer, lexicon)
