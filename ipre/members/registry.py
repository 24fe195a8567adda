"""The kinds of member. A new one is a module with a `build` function, named here under its config's `kind`."""

from importlib import import_module
from pathlib import Path

from ipre.config.member import AnyConfig
from ipre.corpus.records import Schema, Split
from ipre.encoding.tokenizer import Tokenizer
from ipre.errors import IpreError
from ipre.members.base import Member
from ipre.nn.encoder import Backbone

_MODULES = {
    "bag": "ipre.members.layouts",
    "ksbert": "ipre.members.ksbert.building",
}


def build_member(
    config: AnyConfig, schema: Schema, backbone: Backbone, tokenizer: Tokenizer, origin: Split | Path
) -> Member:
    """The network that a config describes. `origin` is a new member's training split, or a stored one's folder."""
    try:
        member: Member = import_module(_MODULES[config.kind]).build(config, schema, backbone, tokenizer, origin)
    except ModuleNotFoundError as error:
        raise IpreError(
            f'{config.kind.upper()} needs {error.name}. In the project\'s folder, run: pip install ".[{config.kind}]"'
        ) from error
    return member
