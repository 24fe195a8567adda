"""The models that a config names, above all the one to start from, and what that changes in the settings."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ipre.config.keywords import KeywordRules
from ipre.config.member import AnyConfig, BagConfig, MemberConfig
from ipre.corpus.corpus import Corpus
from ipre.decision.keywords import load_rules
from ipre.errors import IpreError, Option, OptionError, first_few
from ipre.store.ensemble_folder import ENSEMBLE_MANIFEST
from ipre.store.member_folder import MANIFEST, UNFINISHED, MemberFolder
from ipre.store.model_folder import PEOPLE, ModelFolder
from ipre.store.seen import seen_examples
from ipre.training.fold_plan import usual_folds

_ENCODER_KEYS = {"encoder", "layers", "max_tokens"}
_ARCHITECTURE_KEYS = {
    *("kind", *_ENCODER_KEYS, "freeze_embeddings", "frozen_share", "adapter_rank"),
    *("layout", "features", "pooling", "dense", "surname_cue", "both_ways", "width_size"),
}


def open_model(name: str) -> ModelFolder:
    """The model that a config names, by its path or as the shipped one."""
    path = Path(name).expanduser()
    if name != PEOPLE.name and not any((path / own).exists() for own in (MANIFEST, ENSEMBLE_MANIFEST, UNFINISHED)):
        raise IpreError(f"There is no model at {name} to learn from. Name a model's folder, or people.")
    return ModelFolder.open(path)


def open_start(name: str) -> MemberFolder:
    """The named member, or the only one of the named ensemble."""
    model = open_model(name)
    first, *others = model.networks()
    if others:
        paths = [str(member.shares_tables_with or member.path) for member in model.networks()]
        raise IpreError(f"{name} is an ensemble. Start from one of its members: {first_few(paths)}.")
    return first


def start_of(config: MemberConfig) -> MemberFolder | None:
    """The config's start, if it has one. Refuses a config that its weights cannot fit."""
    if config.start_from is None:
        if config.epochs == 0:
            raise IpreError("epochs is 0. Give at least 1, unless start_from names a trained model.")
        return None
    start = open_start(config.start_from)
    own, depth = start.manifest.config, start.shape[0]
    if config.encoder_id != own.encoder_id:
        raise IpreError(f"{start.name} is built on {own.encoder}, not {config.encoder}. Leave out the encoder.")
    if (config.layers or depth) > depth:
        raise IpreError(f"layers is {config.layers}, but {start.name} has {depth}. Lower it, or leave it out.")
    return start


def rules_from_start(config: MemberConfig) -> KeywordRules | None:
    """No keyword rules for a member whose start has none. For any other None, which leaves it the shipped ones."""
    if config.start_from is None:
        return None
    start = open_model(config.start_from)
    return None if (start.rules or load_rules("auto", start.schema, quiet=True)).groups else KeywordRules()


def thresholds_from_start(config: MemberConfig) -> dict[str, Any]:
    """Under a manifest's keys, the thresholds of the model that the config starts from."""
    start = open_model(str(config.start_from))
    stated = start.method.threshold
    return {"threshold": None if stated == "auto" else stated, "extract_threshold": start.extract_threshold}


def asks_for_joint(stated: Mapping[str, Any], has_file: bool) -> bool | None:
    """Whether a member with these keys reads annotated texts for joint extraction; None leaves it to their format."""
    if "kind" in stated:
        return bool(stated["kind"] == "ksbert")
    if start := stated.get("start_from"):
        return bool(open_start(str(start)).manifest.relations.entities)
    return False if has_file else None


def check_not_a_source(config: MemberConfig, path: Path) -> None:
    """Refuse to write into a model that the config learns from, after which the same command would mean another."""
    if any(model.is_read_from(path) for model in _sources(config)):
        raise OptionError(
            f"{path} is, or is part of, the model that a member starts from or takes pseudo-labels from.",
            "Choose another {} or {}.",
            *map(Option, ("name", "runs")),
        )


def check_dev_can_judge(config: MemberConfig, corpus: Corpus) -> None:
    """Refuse, ahead of its training, a member that no ensemble would admit for what it learns from."""
    dev = corpus.labelled_split("dev")
    for model in _sources(config):
        if seen_examples(model.seen, dev).mean() > 0.5:
            raise IpreError(
                f"{model.path} has learnt dev's labels, so dev could not judge the members that learn from it. "
                "Name a model that was trained without folds and train_on_dev."
            )


def _sources(config: MemberConfig) -> list[ModelFolder]:
    return [open_model(name) for name in (config.start_from, config.pseudo_from) if name is not None]


def inherited(corpus: Corpus, name: str, stated: Mapping[str, Any]) -> dict[str, Any]:
    """The defaults of a member that starts from the named model, given the keys that are stated."""
    start: AnyConfig = open_start(name).manifest.config
    kind = stated.get("kind", "ksbert" if corpus.schema.entities else start.kind)
    values = start.model_dump(include=_ARCHITECTURE_KEYS if kind == start.kind else _ENCODER_KEYS) | {"kind": kind}
    if kind == start.kind and isinstance(start, BagConfig):
        if start.layout == "one-pass":
            del values["both_ways"]  # there it only changes what is trained on
        if start.adapter_rank:
            values["learning_rate"] = None  # a rate that suits the data is meant for whole layers
    needs_no_epoch_chosen = stated.get("train_on_dev") or stated.get("epochs") == 0
    return values | ({} if needs_no_epoch_chosen else {"folds": usual_folds(corpus)})
