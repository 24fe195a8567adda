"""Making, saving and loading a member's network."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor
from transformers import AutoConfig, AutoModel
from transformers.initialization import no_init_weights

from ipre.config import AnyConfig, BagConfig
from ipre.corpus.records import Schema, Split
from ipre.encoding.tokenizer import Tokenizer
from ipre.errors import IpreError
from ipre.files import replacing, write_text
from ipre.members.bag import BagMember
from ipre.members.base import Member
from ipre.members.folder import ARCHITECTURE, LEXICON, TOKENIZER, WEIGHTS, MemberFolder, checksum
from ipre.members.pretrained import load_pretrained


def new_member(config: AnyConfig, schema: Schema, train: Split) -> Member:
    if isinstance(config, BagConfig) and schema.entities:
        raise IpreError("This data has entities to find, which only KSBERT does. Pass --config ksbert.")
    return _assemble(config, schema, *load_pretrained(config), train)


def _assemble(config: AnyConfig, schema: Schema, pretrained: Any, tokenizer: Tokenizer, origin: Split | Path) -> Member:
    """`origin` is the training split of a new member, or the folder of a stored one."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(config.seed)
        if isinstance(config, BagConfig):
            return BagMember(config, schema, pretrained, tokenizer)
        try:
            from ipre.members.ksbert.joint import JointMember
            from ipre.members.ksbert.lexicon import Lexicon
            from ipre.members.ksbert.pair import PairMember
        except ModuleNotFoundError as error:
            raise IpreError(
                f'KSBERT needs {error.name}. In the project\'s folder, run: pip install ".[ksbert]"'
            ) from error
        if isinstance(origin, Path):
            lexicon = Lexicon.model_validate_json((origin / LEXICON).read_bytes())
        else:
            lexicon = Lexicon.gather(origin, config)
        return (JointMember if schema.entities else PairMember)(config, schema, pretrained, tokenizer, lexicon)


def save_tensors(tensors: Mapping[str, Tensor], path: Path, metadata: dict[str, str] | None = None) -> None:
    with replacing(path) as scratch:
        try:
            save_file({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}, scratch, metadata)
        except SafetensorError as error:  # how it reports a full disk
            raise OSError(str(error)) from error


def save_network(member: Member, folder: Path) -> dict[str, str]:
    """Write the weights and what else the network is rebuilt from, and return their checksums."""
    save_tensors(member.state_dict(), folder / WEIGHTS)
    texts = member.text_files()
    for name, text in texts.items():
        write_text(folder / name, text)
    return {name: checksum(folder / name) for name in (WEIGHTS, *texts)}


def load_member(folder: MemberFolder) -> Member:
    """A finished member, ready to predict, on the GPU if there is one. Needs no network."""
    manifest = folder.manifest
    folder.verify()
    architecture = AutoConfig.for_model(**json.loads((folder.path / ARCHITECTURE).read_bytes()))
    tokenizer = Tokenizer((folder.path / TOKENIZER).read_text(encoding="utf-8"))
    with no_init_weights():
        member = _assemble(
            manifest.config, manifest.relations, AutoModel.from_config(architecture), tokenizer, folder.path
        )
    member.load_state_dict(load_file(folder.path / WEIGHTS))
    member.to("cuda" if torch.cuda.is_available() else "cpu").freeze_for_prediction()
    return member
