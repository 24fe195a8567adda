"""The report on a model and the members around it."""

from collections.abc import Sequence
from typing import Any

from ipre.corpus.mentions import locate
from ipre.corpus.records import Answer, Split
from ipre.ensembling.selection import Verdict
from ipre.evaluation.result_files import track_answers
from ipre.export.charts import Curve, f1_intervals, precision_recall
from ipre.export.html import highlighted, render
from ipre.metrics.f1 import score_answers
from ipre.metrics.probabilities import Probabilities, to_decisions
from ipre.model import Model
from ipre.store.cache import member_table
from ipre.store.member_folder import MemberFolder

_ERRORS_SHOWN = 15
_SENTENCES_SHOWN = 3
_SETTINGS_SHOWN = ("layout", "features", "pooling", "seed")


def runs_page(model: Model, others: Sequence[MemberFolder], split: Split) -> str:
    """`others` are the trained members beside the model, whose settings and learning curves are shown too."""
    folders = {folder.path.name: folder for folder in others if folder.finished}
    if model.ensemble is None:
        folders |= {model.path.name: model.members[0]}
        verdicts = [
            Verdict(name=name, f1=folder.manifest.dev["f1"], kept=name == model.path.name, reason="")
            for name, folder in folders.items()
        ]
    else:
        folders |= {name: f for name, f in zip(model.ensemble.members, model.members, strict=True) if f.finished}
        verdicts = model.ensemble.verdicts
    logs = {v.name: folders[v.name].manifest.log for v in verdicts if v.name in folders and v.f1 is not None}
    return render(
        "runs.html",
        model=model,
        split=split,
        members=[(verdict, _describe(folders.get(verdict.name))) for verdict in verdicts],
        last_epoch=max((log[-1].epoch for log in logs.values()), default=1),
        highest_loss=max((entry.loss for log in logs.values() for entry in log), default=1),
        f1_curves=[Curve(name, [(e.epoch, e.dev["f1"]) for e in log]) for name, log in logs.items()],
        loss_curves=[Curve(name, [(e.epoch, e.loss) for e in log]) for name, log in logs.items()],
        **({"evaluation": model.evaluate_entities(split)} if model.schema.entities else _on_bags(model, split)),
    )


def _describe(folder: MemberFolder | None) -> str:
    if folder is None:
        return ""
    config = folder.manifest.config.model_dump()
    depth = f"{config['layers']} layers" if config["layers"] else "all layers"
    shown = [f"{key} {config[key]}" for key in _SETTINGS_SHOWN if key in config]
    kind = ["KSBERT"] if config["kind"] == "ksbert" else []
    return ", ".join([*kind, config["encoder"], depth, *shown, *(["dense"] if config.get("dense") else [])])


def _on_bags(model: Model, split: Split) -> dict[str, Any]:
    relations = model.schema.relations
    probabilities, _, answers = model.on_split(split)
    gold, final = split.gold(), track_answers(split, answers, "bag", model.rules, model.method.bag_rules)
    evaluation = score_answers(gold, final, model.schema)
    *intervals, overall = f1_intervals(list(gold.values()), list(final.values()), list(evaluation.per_relation))

    truth = to_decisions(list(gold.values()), relations)
    curves = []
    if truth.any():
        if model.ensemble is not None:
            for name, folder in zip(model.ensemble.members, model.members, strict=True):
                curves.append(precision_recall(name, truth, member_table(folder, split, model.schema), evaluation.gold))
        curves.append(precision_recall(model.path.name, truth, probabilities, evaluation.gold, bold=True))
    return {
        "evaluation": evaluation,
        "interval": overall,
        "intervals": dict(zip(evaluation.per_relation, intervals, strict=True)),
        "pr_curves": curves,
        "errors": _confident_errors(model, split, probabilities, list(final.values())),
    }


def _confident_errors(
    model: Model, split: Split, probabilities: Probabilities, answers: Sequence[Answer]
) -> dict[str, list[dict[str, Any]]]:
    columns = {name: column for column, name in enumerate(model.schema.relations)}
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
            "gold": model.schema.labels(bag.relations or frozenset()),
            "predicted": model.schema.labels(answers[row]),
            "sentences": [highlighted(s.text, *locate(bag, s)[:2]) for s in bag.sentences[:_SENTENCES_SHOWN]],
        }

    return {
        "Predicted, but wrong": [shown(*error) for error in sorted(alarms, reverse=True)[:_ERRORS_SHOWN]],
        "Missed": [shown(*error) for error in sorted(misses)[:_ERRORS_SHOWN]],
    }
