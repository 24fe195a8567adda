"""A new member with the weights of a trained one."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from ipre.config.member import AnyConfig
from ipre.corpus.kinship import short_name
from ipre.corpus.records import Schema, Split
from ipre.encoding.tokenizer import Tokenizer
from ipre.errors import IpreError, counted, first_few
from ipre.members.base import Member
from ipre.nn.adapters import Adapter
from ipre.nn.bert import Bert, Dense
from ipre.nn.encoder import Backbone
from ipre.store.member_folder import MemberFolder
from ipre.store.networks import read_member, seeded_member
from ipre.training.relation_names import match_relations
from ipre.utils.progress import log

# The weights that have a row for each relation, and those with one for "no entity" and for each type.
_BY_RELATION, _BY_ENTITY = ("classifier", "relation_classifier", "reverse_bias"), ("entity_classifier",)


def member_from(start: MemberFolder, config: AnyConfig, schema: Schema, train: Split, quiet: bool = False) -> Member:
    """The config's member for `schema`, with every weight of `start` that fits it. Unless `quiet`, says which."""
    old = read_member(start)
    head = {name: weight for name, weight in old.state_dict().items() if not name.startswith("encoder.")}
    backbone, adapters = _bare_backbone(old, config)
    member = seeded_member(config, schema, backbone, Tokenizer(old.tokenizer.serialized), train)
    for dense, adapter in adapters:
        if dense.adapter is not None and dense.adapter.up.shape == adapter.up.shape:
            dense.adapter.load_state_dict(adapter.state_dict())
        else:
            dense.weight.data = adapter.merged(dense.weight)
    matches = match_relations(schema.relations, old.schema.relations)
    untrained = _copy_head(head, old.schema, member, matches)
    if not quiet:
        log.info("Starting from %s. %s", start.name, _describe(matches, schema))
        if untrained or backbone.architecture != old.encoder.architecture:
            lost = untrained or ["the upper layers"]
            log.warning("The settings differ from those of %s, so it does not hand on %s.", start.name, first_few(lost))
    return member


def _bare_backbone(old: Member, config: AnyConfig) -> tuple[Backbone, list[tuple[Dense, Adapter]]]:
    """The member's encoder as a pretrained one comes, cut to the config's layers, and the adapters taken off it."""
    model, architecture = old.encoder.model, old.encoder.architecture
    if config.layers not in (None, architecture.get("num_hidden_layers")):
        if not isinstance(model, Bert):
            raise IpreError(f"A member on {config.encoder} cannot be cut to fewer layers. Leave out layers.")
        model.layers = model.layers[: config.layers]
        architecture = {**architecture, "num_hidden_layers": config.layers}
    adapters = [(one, one.adapter) for one in model.modules() if isinstance(one, Dense) and one.adapter is not None]
    for dense, _ in adapters:
        dense.adapter = None
    for weight in model.requires_grad_(True).parameters():
        weight.data = weight.data.clone()  # else it stays mapped to the start's file
    return Backbone(model, architecture), adapters


@torch.no_grad()
def _copy_head(
    head: Mapping[str, Tensor], known: Schema, member: Member, matches: Mapping[str, Sequence[str]]
) -> list[str]:
    """Copy the weights above the encoder. Returns the names of the start's that have no place in the member."""
    schema, own = member.schema, member.state_dict()
    by_relation = {schema.relations.index(new): list(map(known.relations.index, old)) for new, old in matches.items()}
    types, known_types = (("", *(one.entities or ["person"])) for one in (schema, known))
    by_type = {row: [known_types.index(name)] for row, name in enumerate(types) if name in known_types}
    left = []
    for name, weight in head.items():
        layer = name.partition(".")[0]
        rows = by_relation if layer in _BY_RELATION else by_type if layer in _BY_ENTITY else None
        if layer == "width_embedding" and name in own:  # KSBERT's longest span follows from the data
            rows = {row: [min(row, len(weight) - 1)] for row in range(len(own[name]))}
        if name in own and rows is None and own[name].shape == weight.shape:
            own[name].copy_(weight)
        elif name in own and rows is not None and own[name].shape[1:] == weight.shape[1:]:
            for row, sources in rows.items():
                own[name][row] = weight[sources].mean(dim=0)
        else:
            left.append(layer)
    return list(dict.fromkeys(left))


def _describe(matches: Mapping[str, Sequence[str]], schema: Schema) -> str:
    sources = {new: "+".join(map(short_name, old)) for new, old in matches.items()}
    renamed = [f"{new} from {old}" for new, old in sources.items() if old != short_name(new)]
    new = [name for name in schema.relations if name not in matches]
    text = f"It knows {len(matches)} of the {counted(len(schema.relations), 'relation')}"
    text += f" ({first_few(renamed, 20)})." if renamed else "."
    return text + (f" New: {first_few(new, 20)}." if new else "")
