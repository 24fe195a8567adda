"""The report on a model and the members around it."""

from collections.abc import Sequence
from typing import Any

from ipre.corpus.mentions import locate
from ipre.corpus.records import Answer, Schema, Split
from ipre.evaluation.scoring import evaluate_extractor
from ipre.export.charts import Curve, confusion_matrix, loss_curve, precision_recall
from ipre.export.html import highlighted, render
from ipre.inference.classifier import Classifier
from ipre.inference.joint import JointExtractor
from ipre.metrics.bootstrap import f1_intervals
from ipre.metrics.f1 import score_answers
from ipre.metrics.probabilities import Probabilities, to_decisions
from ipre.store.ensemble_folder import Verdict
from ipre.store.external_folder import trained_in
from ipre.store.member_folder import MemberFolder
from ipre.store.model_folder import ModelFolder

_ERRORS_SHOWN = 15
_SENTENCES_SHOWN = 3
_SETTINGS_SHOWN = ("layout", "features", "pooling", "seed")


def classifier_page(classifier: Classifier, split: Split) -> str:
    """The report on a model of bags, in HTML."""
    return _page(classifier.folder, split, decider=classifier.decider, **_on_bags(classifier, split))


def extractor_page(extractor: JointExtractor, split: Split) -> str:
    """The report on a joint model, in HTML."""
    return _page(extractor.folder, split, evaluation=evaluate_extractor(extractor, split))


def _page(model: ModelFolder, split: Split, **scores: Any) -> str:
    """The trained members beside the model have their settings and learning curves shown too."""
    folders = {folder.path.name: folder for folder in trained_in(model.path.parent)} | model.trained
    if model.ensemble is None:
        verdicts = [
            Verdict(name=name, f1=folder.manifest.dev["f1"], kept=name == model.path.name, reason="")
            for name, folder in folders.items()
        ]
    else:
        verdicts = model.ensemble.verdicts
    logs = {v.name: folders[v.name].manifest.log for v in verdicts if v.name in folders and v.f1 is not None}
    logs = {name: log for name, log in logs.items() if log}
    loss_curves = [loss_curve(name, log) for name, log in logs.items()]
    return render(
        "runs.html",
        model=model,
        split=split,
        members=[(verdict, _describe(folders.get(verdict.name))) for verdict in verdicts],
        last_epoch=max((log[-1].epoch for log in logs.values()), default=1),
        highest_loss=max((loss for curve in loss_curves for _, loss in curve.points), default=1),
        f1_curves=[Curve(name, [(e.epoch, e.dev["f1"]) for e in log]) for name, log in logs.items()],
        loss_curves=loss_curves,
        teacher=None if model.ensemble else next((f.manifest.taught for f in model.trained.values()), None),
        **scores,
    )


def _describe(folder: MemberFolder | None) -> str:
    if folder is None:
        return ""
    config = folder.manifest.config.model_dump()
    depth = f"{config['layers']} layers" if config["layers"] else "all layers"
    shown = [f"{key} {config[key]}" for key in _SETTINGS_SHOWN if key in config]
    kind = ["KSBERT"] if config["kind"] == "ksbert" else []
    return ", ".join([*kind, config["encoder"], depth, *shown, *(["dense"] if config.get("dense") else [])])


def _on_bags(classifier: Classifier, split: Split) -> dict[str, Any]:
    model, relations = classifier.folder, classifier.schema.relations
    probabilities, _, answers = classifier.on_split(split)
    gold = split.gold()
    evaluation = score_answers(gold, dict(zip(gold, answers, strict=True)), model.schema)
    *intervals, overall = f1_intervals(list(gold.values()), answers, list(evaluation.per_relation))

    truth = to_decisions(list(gold.values()), relations)
    curves = []
    if truth.any():
        if model.ensemble is not None:
            for name, table in zip(model.copies, classifier.tables(split), strict=True):
                curves.append(precision_recall(name, truth, table, evaluation.gold))
        curves.append(precision_recall(model.path.name, truth, probabilities, evaluation.gold, bold=True))
    return {
        "evaluation": evaluation,
        "interval": overall,
        "intervals": dict(zip(evaluation.per_relation, intervals, strict=True)),
        "pr_curves": curves,
        "confusion": confusion_matrix(list(gold.values()), answers),
        "errors": _confident_errors(model.schema, split, probabilities, answers),
    }


def _confident_errors(
    schema: Schema, split: Split, probabilities: Probabilities, answers: Sequence[Answer]
) -> dict[str, list[dict[str, Any]]]:
    columns = {name: column for column, name in enumerate(schema.relations)}
    alarms, misses = [], []
    for row, (bag, answer) in enumerate(zip(split.bags, answers, strict=True)):
        gold = bag.relations or frozenset()
        alarms += [(float(probabilities[row, columns[name]]), row, name) for name in answer - gold]
        misses += [(float(probabilities[row, columns[name]]), row, name) for name in gold - answer if name in columns]

    def shown(probability: float, row: int, name: str) -> dict[str, Any]:
        bag = split.bags[row]
        return {
            "bag": bag,
            "relation": name,
            "probability": probability,
            "gold": schema.labels(bag.relations or frozenset()),
            "predicted": schema.labels(answers[row]),
            "sentences": [highlighted(s.text, *locate(bag, s)[:2]) for s in bag.sentences[:_SENTENCES_SHOWN]],
        }

    return {
        "Predicted, but wrong": [shown(*error) for error in sorted(alarms, reverse=True)[:_ERRORS_SHOWN]],
        "Missed": [shown(*error) for error in sorted(misses)[:_ERRORS_SHOWN]],
    }
