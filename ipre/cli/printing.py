"""Results as plain-text tables."""

import os
import unicodedata
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from ipre.evaluation.comparison import Standing
    from ipre.metrics.bootstrap import Gain
    from ipre.metrics.f1 import Evaluation
    from ipre.model import Model


def is_main_process() -> bool:
    """Whether this is the one process that prints, of those that `accelerate launch` may have started."""
    return os.environ.get("RANK", "0") == "0"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns, with Chinese characters counted as two wide."""
    body = [[f"{cell:.4f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows]
    lines = [list(header), *body]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        padded = (cell + " " * (width - _width(cell)) for cell, width in zip(line, widths, strict=True))
        click.echo("  ".join(padded).rstrip())
    click.echo()


def print_evaluation(evaluation: "Evaluation") -> None:
    """Print the scores of each class, then the overall ones."""
    from ipre.metrics.joint import JointEvaluation

    entities = evaluation.entities.per_type if isinstance(evaluation, JointEvaluation) else {}
    for title, scores in (("entity", entities), ("relation", evaluation.per_relation)):
        if scores:
            print_table(
                ("precision", "recall", "F1", "right", "predicted", "gold", title),
                ((s.precision, s.recall, s.f1, s.right, round(s.predicted), s.gold, n) for n, s in scores.items()),
            )
    click.echo(
        f"Precision {evaluation.precision:.5f}, recall {evaluation.recall:.5f}, F1 {evaluation.f1:.5f} "
        f"({evaluation.right} right of {evaluation.predicted:.0f} predicted and {evaluation.gold} gold)"
    )
    if isinstance(evaluation, JointEvaluation):
        click.echo()
        print_table(
            ("precision", "recall", "micro F1", "macro F1", "task"),
            ((s.precision, s.recall, s.f1, s.macro_f1, task) for task, s in evaluation.tasks.items()),
        )
    if evaluation.accuracy is not None:
        click.echo(f"Over all classes: accuracy {evaluation.accuracy:.5f}, weighted F1 {evaluation.weighted_f1:.5f}")


def print_member(model: "Model") -> None:
    """Print a lone member's score on dev."""
    manifest = model.folder.networks()[0].manifest
    caveat = " (dev was trained on)" if manifest.config.train_on_dev else ""
    caveat = f" (out of fold, over {manifest.config.folds} folds)" if manifest.config.folds else caveat
    click.echo(f"{model.path.name}: dev F1 {manifest.dev['f1']:.4f} at epoch {manifest.best_epoch}{caveat}")
    if manifest.threshold is not None:
        click.echo(f"Threshold, chosen on the folds: {manifest.threshold:g} (the F1 above is at 0.5)")
    _print_extract_threshold(model)


def print_ensemble(model: "Model") -> None:
    """Print an ensemble's verdicts, similarities, scores on dev and what was tuned there."""
    if (ensemble := model.ensemble) is None:
        return
    numbered = list(enumerate(ensemble.verdicts, 1))
    print_table(
        ("#", "member", "dev F1", "verdict", "why"),
        ((n, v.name, "-" if v.f1 is None else v.f1, "kept" if v.kept else "dropped", v.reason) for n, v in numbered),
    )
    compared = [(n, verdict.name) for n, verdict in numbered if verdict.f1 is not None]
    print_table(
        ("similarity", *(str(n) for n, _ in compared)),
        ((f"{n} {a}", *(f"{ensemble.similarities[a][b]:.2f}" for _, b in compared)) for n, a in compared),
    )
    best, method = ensemble.verdicts[0], ensemble.method
    click.echo(f"Dev F1 of the ensemble ({len(ensemble.members)} kept): {ensemble.dev['f1']:.4f}")
    click.echo(f"Dev F1 of the best member ({best.name}): {best.f1:.4f}")
    if ensemble.rules.groups and method.bag_rules:
        click.echo(f"Dev F1 of the ensemble with keyword rules: {ensemble.dev_with_rules['f1']:.4f}")
    weighted = f", NA weighted to {method.na_share:.0%}" if method.na_share else ""
    tuned = method.selection == "greedy"
    if tuned and not model.schema.single_label:
        click.echo(f"Threshold: {method.fixed_threshold:g}")
    _print_extract_threshold(model)
    if ensemble.gain is not None and len(ensemble.members) > 1:
        how = "cross-validated on dev" if tuned else "on the dev bags that chose both"
        click.echo(f"Gain over the best member, {how}{weighted}: {_judged(ensemble.gain)}")
    if ensemble.conversion is not None:
        click.echo(
            f"Sentence track: gain of the sentence scores over keywords alone: {_judged(ensemble.conversion.gain)}"
        )
    if (cascade := ensemble.screen) is not None:
        click.echo(
            f"{cascade.member} screens out pairs under {cascade.threshold:.3f}, which agrees with all "
            f"members at F1 {cascade.agreement:.3f} on dev and leaves {cascade.work:.0%} of the work."
        )


def print_standings(standings: Sequence["Standing"]) -> None:
    """Print a comparison: the scores, then the settings that differ, then the models that were left out."""
    ranked = [(rank, one, one.score) for rank, one in enumerate(standings, 1) if one.score is not None]
    print_table(
        ("#", "model", "F1", "precision", "recall", "minutes", "against the best"),
        (
            (rank, one.name, score.f1, score.precision, score.recall)
            + ("-" if one.seconds is None else f"{one.seconds / 60:.1f}", "" if one.gain is None else _judged(one.gain))
            for rank, one, score in ranked
        ),
    )
    if keys := dict.fromkeys(key for _, one, _ in ranked for key in one.settings):
        print_table(
            ("setting", *(str(rank) for rank, _, _ in ranked)),
            ((key, *(_setting(one.settings.get(key, "")) for _, one, _ in ranked)) for key in keys),
        )
    for one in standings[len(ranked) :]:
        click.echo(f"Left out: {one.name}, {one.reason}.")


def _setting(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(_setting, value)) or "-"
    return "-" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _print_extract_threshold(model: "Model") -> None:
    if model.folder.extract_threshold is not None:
        click.echo(f"Threshold for `ipre extract`, where most pairs are unrelated: {model.folder.extract_threshold:g}")


def _judged(gain: "Gain") -> str:
    verdict = "more than noise" if gain.low > 0 else "a loss beyond noise" if gain.high < 0 else "within noise"
    return f"{gain.value:+.4f} (95% interval {gain.low:+.4f} to {gain.high:+.4f}), {verdict}"


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)
