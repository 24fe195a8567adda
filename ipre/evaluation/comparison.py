"""Ranking models on the same examples, each against the best."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ipre.config.member import MACHINE_KEYS
from ipre.corpus.corpus import Corpus
from ipre.corpus.records import Schema, Split
from ipre.ensembling.candidates import usual_schema
from ipre.errors import IpreError, Option, OptionError, first_few
from ipre.evaluation.scoring import check_track, score, warn_of_leak
from ipre.inference.classifier import Classifier
from ipre.metrics.bootstrap import Gain, paired_gain, tally
from ipre.metrics.f1 import Evaluation, na_weight
from ipre.store.ensemble_folder import ENSEMBLE_MANIFEST
from ipre.store.external_folder import AnyFolder, ExternalFolder, members_in, open_member
from ipre.store.held_out import held_out_dev, widest_dev
from ipre.store.member_folder import UNFINISHED
from ipre.store.model_folder import ModelFolder
from ipre.store.seen import seen_examples
from ipre.utils.progress import log


@dataclass(frozen=True)
class Standing:
    """One model's place in a comparison."""

    name: str
    score: Evaluation | None = None  # None where it cannot be compared
    gain: Gain | None = None  # in F1, over the best; None for the best itself
    seconds: float | None = None  # of training, over all its members
    settings: Mapping[str, Any] = field(default_factory=dict)  # those in which the models differ
    reason: str = ""  # why it cannot be compared

    def as_dict(self) -> dict[str, Any]:
        """Under the keys that JSON output has."""
        scores = {key: self.score and getattr(self.score, key) for key in ("precision", "recall", "f1")}
        others = {"seconds": self.seconds, "settings": self.settings, "reason": self.reason}
        return {"name": self.name, **scores, "gain": self.gain and self.gain.model_dump(), **others}


def models_in(runs: Path) -> list[Path]:
    """The folder of every member and ensemble under `runs`."""
    found = {member.path for member in members_in(runs)} | {file.parent for file in runs.glob(f"*/{ENSEMBLE_MANIFEST}")}
    if not found:
        raise OptionError(f"{runs} holds no model.", "Name some, or point {} to their folder.", Option("runs"))
    return sorted(found)


def usual_schema_at(paths: Iterable[Path]) -> Schema | None:
    """The schema that most of the models in these folders were trained for."""
    members: list[AnyFolder] = []
    for path in paths:
        with suppress(IpreError):  # the comparison will say why
            members += ModelFolder.open(path).members
    return usual_schema(members)


def compare_models(
    paths: Mapping[str, Path], corpus: Corpus, split_name: str, track: str, na_share: float | None, strict: bool
) -> list[Standing]:
    """The models, given by name, from the best down. Those that the split cannot judge come last, with the reason.

    So do the folders that cannot be opened, which if `strict` are refused.
    """
    check_track(track)
    if corpus.schema.entities:
        raise IpreError(f"{corpus.path} has entities to find, and only answers on given pairs are compared.")
    models, reasons = {}, {}
    for name, path in paths.items():
        try:
            model = _opened(path, corpus.schema)
        except IpreError as error:
            if strict:
                raise
            reasons[name] = "not finished" if (path / UNFINISHED).exists() else f"unreadable: {error}"
        else:
            if model.schema.has_task_of(corpus.schema):
                models[name] = model
            else:
                reasons[name] = "trained for other relations or another task"
    split, trained_on = _common_split(models, corpus, split_name)
    reasons |= {name: f"trained on {share:.0%} of {split_name}" for name, share in trained_on.items()}
    fit = {name: model for name, model in models.items() if name not in reasons}
    if not fit:
        listed = first_few([f"{name} is {reason}" for name, reason in reasons.items()], 3, "; ")
        raise OptionError(
            f"No model can be compared on {corpus.path}: {listed}.", "Check {} and {}.", Option("data"), Option("split")
        )

    gold = split.gold() if track == "bag" else split.sentence_gold()
    log.info("Comparing on %d examples of %s, %s track.", len(gold), split_name, track)
    truths, scores, tallies = list(gold.values()), {}, {}
    for name, model in fit.items():
        answers = Classifier(model).on_track(split, track)
        scores[name] = score(gold, answers, model.schema, na_share)
        tallies[name] = tally(truths, [answers[item] for item in gold], na_weight(truths, na_share))
    ranked, settings = sorted(fit, key=lambda name: (-scores[name].f1, name)), _differing(fit)
    gains = {name: paired_gain(tallies[name], tallies[ranked[0]]) for name in ranked[1:]}
    standings = [Standing(name, scores[name], gains.get(name), _seconds(fit[name]), settings[name]) for name in ranked]
    return standings + [Standing(name, reason=reason) for name, reason in reasons.items()]


def _opened(path: Path, schema: Schema) -> ModelFolder:
    member = open_member(path)
    return ModelFolder.of_external(member, schema) if isinstance(member, ExternalFolder) else ModelFolder.open(path)


def _common_split(models: Mapping[str, ModelFolder], corpus: Corpus, name: str) -> tuple[Split, dict[str, float]]:
    """The examples that judge the models, and by name the share that each one which they cannot judge has learnt."""
    if name == "dev":
        dev = widest_dev(corpus, [member for model in models.values() for member in model.members])
        return held_out_dev(corpus, {own: model.seen_in(dev) for own, model in models.items()}, dev)
    split = corpus.labelled_split(name)
    for own, model in models.items():
        warn_of_leak(own, seen_examples(model.seen, split), split)
    return split, {}


def _seconds(model: ModelFolder) -> float | None:
    logs = [member.manifest.log for member in model.trained.values()]
    return sum(log[-1].seconds for log in logs if log) if logs else None


def _differing(models: Mapping[str, ModelFolder]) -> dict[str, dict[str, Any]]:
    """For each model, those of its settings that another has with another value."""
    settings = {name: _settings(model) for name, model in models.items()}
    return {
        name: {
            key: value for key, value in own.items() if any(one.get(key, value) != value for one in settings.values())
        }
        for name, own in settings.items()
    }


def _settings(model: ModelFolder) -> dict[str, Any]:
    """A key in which an ensemble's members differ has a list of their values."""
    values: dict[str, list[Any]] = {}
    for member in model.trained.values():
        for key, value in member.manifest.config.model_dump(mode="json", exclude=MACHINE_KEYS).items():
            if value not in values.setdefault(key, []):
                values[key].append(value)
    method = {} if model.ensemble is None else model.method.model_dump(mode="json")
    own = {key: found[0] if len(found) == 1 else found for key, found in values.items()}
    return {"members": len(model.members), **own, **method, "threshold": model.method.fixed_threshold}
