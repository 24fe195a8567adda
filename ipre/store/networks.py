"""Making, saving and loading a member's network."""

import json
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import torch
from safetensors import SafetensorError
from safetensors.torch import save_file
from torch import Tensor, nn

from ipre.config.member import AnyConfig, MemberConfig
from ipre.corpus.records import Schema, Split
from ipre.encoding.tokenizer import Tokenizer
from ipre.errors import IpreError
from ipre.members.base import Member
from ipre.members.name_finder import NameFinder
from ipre.members.registry import build_member
from ipre.nn import int8
from ipre.nn.adapters import Adapter
from ipre.nn.bert import is_bert
from ipre.nn.devices import current_device, move_to, prediction_precision
from ipre.nn.encoder import Backbone, empty_backbone
from ipre.nn.hub_names import from_transformers
from ipre.nn.tensor_files import load_tensors
from ipre.store.folder_files import checksum
from ipre.store.member_folder import ARCHITECTURE, INT8, NAME_FINDER, TOKENIZER, TRUNK, WEIGHTS, MemberFolder
from ipre.store.migrations import migrate_tensors
from ipre.store.trunks import hub_file
from ipre.utils.files import replacing, write_text

AnyMember = TypeVar("AnyMember", bound=Member)


def new_member(config: AnyConfig, schema: Schema, train: Split) -> Member:
    """An untrained member on the config's pretrained encoder."""
    from ipre.nn.pretrained import load_pretrained

    return seeded_member(config, schema, *load_pretrained(config), train)


def seeded_member(
    config: AnyConfig, schema: Schema, backbone: Backbone, tokenizer: Tokenizer, origin: Split | Path
) -> Member:
    """As `build_member`, with first weights that follow from the config's seed."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(config.seed)
        return build_member(config, schema, backbone, tokenizer, origin)


def assign_weights(member: Member, weights: Mapping[str, Tensor]) -> None:
    """Copy these weights into the member. Adapters take on the rank of theirs."""
    _resize_adapters(member, weights)
    member.load_state_dict(weights, strict=False)


def _resize_adapters(member: Member, weights: Mapping[str, Tensor]) -> None:
    """The mean of several folds' adapters has the sum of their ranks."""
    for name, module in member.named_modules():
        if isinstance(module, Adapter):
            module.down = nn.Parameter(module.down.new_empty(weights[f"{name}.down"].shape))
            module.up = nn.Parameter(module.up.new_empty(weights[f"{name}.up"].shape))


def save_tensors(tensors: Mapping[str, Tensor], path: Path, metadata: dict[str, str] | None = None) -> None:
    """Write a safetensors file, whole or not at all."""
    with replacing(path) as scratch:
        try:
            save_file({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}, scratch, metadata)
        except SafetensorError as error:  # how it reports a full disk
            raise OSError(str(error)) from error


def save_network(member: Member, folder: Path) -> dict[str, str]:
    """Write the weights and what else the network is rebuilt from, and return their checksums by file name.

    Frozen layers go into a file of their own, which is the same for every member on that trunk.
    """
    frozen = {name for name, weight in member.named_parameters() if not weight.requires_grad}
    frozen = frozen if member.encoder.frozen_layers or member.encoder.has_adapters else set()
    files: dict[str, dict[str, Tensor]] = {}
    for name, weight in member.state_dict().items():
        files.setdefault(TRUNK if name in frozen else WEIGHTS, {})[name] = weight
    for name, weights in files.items():
        save_tensors(weights, folder / name)
    architecture = json.dumps(member.encoder.architecture, indent=1)
    texts = {TOKENIZER: member.tokenizer.serialized, ARCHITECTURE: architecture, **member.text_files()}
    for name, text in texts.items():
        write_text(folder / name, text)
    return {name: checksum(folder / name) for name in (*files, *texts)}


def load_member(folder: MemberFolder, exact: bool = False) -> Member:
    """A finished member, ready to predict: on the running call's device, and on the CPU in int8 if it has ranges."""
    return _for_prediction(read_member(folder), folder, exact)


def load_name_finder(folder: MemberFolder, exact: bool = False) -> NameFinder:
    """The name finder that a member carries, on that member's trunk."""
    architecture, tokenizer, weights = _read_files(folder)
    config = folder.manifest.config
    architecture["num_hidden_layers"] = int(config.frozen_share * architecture["num_hidden_layers"])
    backbone = empty_backbone(architecture, 0.0)
    finder = NameFinder(MemberConfig(precision=config.precision), backbone, tokenizer)
    weights |= _floats(folder.path / NAME_FINDER)
    finder.load_state_dict({name: weights[name] for name in finder.state_dict()}, assign=True)
    return _for_prediction(finder, folder, exact)


def read_member(folder: MemberFolder) -> Member:
    """What a finished member predicts with, in float32."""
    architecture, tokenizer, weights = _read_files(folder)
    config = folder.manifest.config
    member = seeded_member(
        config, folder.manifest.relations, empty_backbone(architecture, config.dropout), tokenizer, folder.path
    )
    _resize_adapters(member, weights)
    member.load_state_dict({name: weights[name] for name in member.state_dict()}, assign=True)
    return member


def _read_files(folder: MemberFolder) -> tuple[dict[str, Any], Tokenizer, dict[str, Tensor]]:
    manifest = folder.manifest
    folder.verify()
    architecture = json.loads((folder.path / ARCHITECTURE).read_bytes())
    weights = _floats(folder.path / WEIGHTS)
    if TRUNK in manifest.checksums:
        weights |= load_tensors(folder.file(TRUNK))[0]
    if manifest.hub_weights is not None:
        published = load_tensors(hub_file(manifest.hub_weights))[0].items()
        weights |= from_transformers({f"encoder.model.{name.removeprefix('bert.')}": one for name, one in published})
    if is_bert(architecture):
        weights = migrate_tensors(weights, manifest.format_version)
    return architecture, Tokenizer((folder.path / TOKENIZER).read_text(encoding="utf-8")), weights


def _floats(path: Path) -> dict[str, Tensor]:
    """The shipped model is stored in half precision."""
    return {name: one.float() if one.dtype == torch.float16 else one for name, one in load_tensors(path)[0].items()}


def _for_prediction(member: AnyMember, folder: MemberFolder, exact: bool) -> AnyMember:
    move_to(member, current_device())
    member.fixed_precision = prediction_precision(member.config.precision, member.device)
    quantized = not exact and member.device.type == "cpu" and int8.is_supported()
    ranges = _int8_ranges(folder) if quantized else None
    manifest = folder.manifest
    source = manifest.checksums.get(TRUNK) if manifest.hub_weights is None else manifest.hub_weights.checksum
    if member.trunk is not None and source is not None:
        lower = {name: one for name, one in (ranges or {}).items() if int(name.split(".")[2]) < member.trunk.depth}
        member.trunk.share(f"{source}-{member.device}-{member.precision}-{ranges is None}-{_crc(lower)}")
    member.freeze_for_prediction(ranges)
    return member


def save_int8_ranges(ranges: int8.Ranges, folder: MemberFolder) -> None:
    """Store the ranges, sealed so that they are never used with other weights."""
    save_tensors(ranges, folder.path / INT8, {"seal": _seal(ranges, folder)})


def _int8_ranges(folder: MemberFolder) -> int8.Ranges | None:
    path = folder.path / INT8
    if not path.exists():
        return None
    with suppress(SafetensorError):
        ranges, metadata = load_tensors(path)
        if metadata.get("seal") == _seal(ranges, folder):
            return migrate_tensors(ranges, folder.manifest.format_version)
    raise IpreError(f"{path} is damaged, or belongs to other weights. Delete it, or run `ipre convert` again.")


def _seal(ranges: int8.Ranges, folder: MemberFolder) -> str:
    return f"{_crc(ranges)}-{folder.weights_fingerprint}"


def _crc(ranges: int8.Ranges) -> str:
    return f"{zlib.crc32(b''.join(name.encode() + ranges[name].numpy().tobytes() for name in sorted(ranges))):08x}"
