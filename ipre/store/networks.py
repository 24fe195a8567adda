"""Making, saving and loading a member's network."""

import json
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from ipre.config.member import AnyConfig
from ipre.corpus.records import Schema, Split
from ipre.encoding.tokenizer import Tokenizer
from ipre.errors import IpreError
from ipre.members.base import Member
from ipre.members.registry import build_member
from ipre.nn import int8
from ipre.nn.bert import is_bert
from ipre.nn.encoder import Backbone, empty_backbone
from ipre.store.folder_files import checksum
from ipre.store.member_folder import ARCHITECTURE, INT8, TOKENIZER, WEIGHTS, MemberFolder
from ipre.store.migrations import migrate_tensors
from ipre.utils.files import replacing, write_text


def new_member(config: AnyConfig, schema: Schema, train: Split) -> Member:
    """An untrained member on the config's pretrained encoder."""
    from ipre.nn.pretrained import load_pretrained

    return _seeded(config, schema, *load_pretrained(config), train)


def _seeded(
    config: AnyConfig, schema: Schema, backbone: Backbone, tokenizer: Tokenizer, origin: Split | Path
) -> Member:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(config.seed)
        return build_member(config, schema, backbone, tokenizer, origin)


def save_tensors(tensors: Mapping[str, Tensor], path: Path, metadata: dict[str, str] | None = None) -> None:
    with replacing(path) as scratch:
        try:
            save_file({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}, scratch, metadata)
        except SafetensorError as error:  # how it reports a full disk
            raise OSError(str(error)) from error


def save_network(member: Member, folder: Path) -> dict[str, str]:
    """Write the weights and what else the network is rebuilt from, and return their checksums."""
    save_tensors(member.state_dict(), folder / WEIGHTS)
    architecture = json.dumps(member.encoder.architecture, indent=1)
    texts = {TOKENIZER: member.tokenizer.serialized, ARCHITECTURE: architecture, **member.text_files()}
    for name, text in texts.items():
        write_text(folder / name, text)
    return {name: checksum(folder / name) for name in (WEIGHTS, *texts)}


def load_member(folder: MemberFolder, exact: bool = False) -> Member:
    """A finished member, ready to predict: on the GPU if there is one, else in int8 if that keeps its answers."""
    member = read_member(folder).to("cuda" if torch.cuda.is_available() else "cpu")
    quantized = not exact and member.device.type == "cpu" and int8.is_supported()
    member.freeze_for_prediction(_int8_ranges(folder) if quantized else None)
    return member


def read_member(folder: MemberFolder) -> Member:
    """What a finished member predicts with, in float32. Needs no network."""
    manifest = folder.manifest
    folder.verify()
    architecture = json.loads((folder.path / ARCHITECTURE).read_bytes())
    tokenizer = Tokenizer((folder.path / TOKENIZER).read_text(encoding="utf-8"))
    weights = load_file(folder.path / WEIGHTS)
    if is_bert(architecture):
        weights = migrate_tensors(weights, manifest.format_version)
    backbone = empty_backbone(architecture, manifest.config.dropout)
    member = _seeded(manifest.config, manifest.relations, backbone, tokenizer, folder.path)
    weights = {name: weight for name, weight in weights.items() if not name.startswith(member.training_only)}
    member.load_state_dict(weights, assign=True)
    return member


def save_int8_ranges(ranges: int8.Ranges, folder: MemberFolder) -> None:
    save_tensors(ranges, folder.path / INT8, {"seal": _seal(ranges, folder)})


def _int8_ranges(folder: MemberFolder) -> int8.Ranges | None:
    path = folder.path / INT8
    if not path.exists():
        return None
    with suppress(SafetensorError), safe_open(path, framework="pt") as file:
        ranges = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if (file.metadata() or {}).get("seal") == _seal(ranges, folder):
            return migrate_tensors(ranges, folder.manifest.format_version)
    raise IpreError(f"{path} is damaged, or belongs to other weights. Delete it, or run `ipre convert` again.")


def _seal(ranges: int8.Ranges, folder: MemberFolder) -> str:
    content = b"".join(name.encode() + ranges[name].numpy().tobytes() for name in sorted(ranges))
    return f"{zlib.crc32(content):08x}-{folder.weights_fingerprint}"
