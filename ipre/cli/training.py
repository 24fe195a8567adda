"""Commands that make models."""

import os
from pathlib import Path
from typing import Any

import click

import ipre
from ipre.cli import options
from ipre.cli.printing import print_ensemble

_ensemble_name = click.option("--name", default="ensemble", help="The ensemble's folder under RUNS.")
_overwrite = click.option("--overwrite", is_flag=True, help="Replace a member of the same name.")


@click.command()
@click.option("--encoder", help="bert, bert-wwm, ernie or another alias, a hub id, or a folder.  [default: bert]")
@click.option("--config", help="A config file, or a shipped one such as paper/m03.")
@click.option("--name", help="The member's folder under RUNS.  [default: from the encoder and the seed]")
@options.settings
@_overwrite
@options.runs
@options.data
def train_member(encoder: str | None, settings: dict[str, Any], **others: Any) -> None:
    """Train one member. The same command resumes it after a stop."""
    if encoder is not None and settings.setdefault("encoder", encoder) != encoder:
        raise click.UsageError("--encoder and --set encoder differ. Give one of them.")
    model = ipre.train(**others, **settings)
    if os.environ.get("RANK", "0") == "0":
        manifest = model.folder.networks()[0].manifest
        caveat = " (dev was trained on)" if manifest.config.train_on_dev else ""
        click.echo(f"{model.path.name}: dev F1 {manifest.dev['f1']:.4f} at epoch {manifest.best_epoch}{caveat}")
        options.close(
            f"The member is in {model.path}.",
            *(["evaluate", "--model", model.path] if model.schema.entities or caveat else ["ensemble"]),
        )


@click.command()
@click.argument("recipe", required=False)
@click.option("--member", "members", multiple=True, metavar="NAME", help="Consider only these members. Repeatable.")
@_ensemble_name
@options.settings
@options.runs
@options.data
def ensemble(settings: dict[str, Any], **others: Any) -> None:
    """Select and combine trained members: those of RECIPE, or else all."""
    model = ipre.ensemble(**others, **settings)
    print_ensemble(model)
    if model.schema.numbers:
        options.close(f"Wrote {model.path}.", "make-submission", "--track", "sent", "--model", model.path)
    else:
        options.close(f"Wrote {model.path}.", "evaluate", "--model", model.path)


@click.command()
@click.argument("recipe")
@click.option("--jobs", type=click.IntRange(min=1), default=1, help="Members to train side by side.")
@_ensemble_name
@options.settings
@options.runs
@options.data
def run(settings: dict[str, Any], **others: Any) -> None:
    """Train a recipe's missing members, ensemble them, and write both submissions."""
    model = ipre.run(**others, **settings)
    print_ensemble(model)
    options.close(f"Wrote {model.path}.", "evaluate", "--model", model.path)


@click.command()
@click.option("--model", type=options.PATH, help="The teacher: an ensemble or a member.  [default: RUNS/ensemble]")
@click.option("--unlabelled", type=options.PATH, multiple=True, help="Further pairs, as `predict` reads. Repeatable.")
@click.option("--config", help="The student's config.  [default: distill]")
@click.option("--name", default="distilled", help="The student's folder under RUNS.")
@options.settings
@_overwrite
@options.runs
@options.data
def distill(model: Path | None, runs: Path, settings: dict[str, Any], **others: Any) -> None:
    """Train one small member that imitates an ensemble. The same command resumes it after a stop."""
    teacher = ipre.load(model or runs / "ensemble")
    student = ipre.distill(teacher, runs=runs, **others, **settings)
    if os.environ.get("RANK", "0") == "0":
        scores = [(one.ensemble or one.folder.networks()[0].manifest).dev["f1"] for one in (teacher, student)]
        for role, one, f1 in zip(("teacher", "student"), (teacher, student), scores, strict=True):
            layers = sum(folder.shape[0] for folder in one.folder.networks())
            click.echo(f"The {role}, {one.path.name}: dev F1 {f1:.4f} before keyword rules; layers in all: {layers}")
        if scores[1] < 0.9 * scores[0]:
            click.echo(
                "Warning: the student is well behind. Give it more layers, epochs or --unlabelled text.", err=True
            )
        options.close(f"The member is in {student.path}.", "evaluate", "--model", student.path)


@click.command()
@options.model
@options.data
def convert(model: Path, data: "ipre.Data") -> None:
    """Let a model predict in int8 on the CPU, where that keeps its answers. Training does this by itself."""
    outcomes = ipre.convert(model, data=data)
    for name, outcome in outcomes.items():
        click.echo(f"{name} predicts in {outcome}.")
    done = f"Converted {sum(outcome.converted for outcome in outcomes.values())} of {len(outcomes)} members."
    options.close(done, "predict", "PAIRS_FILE", repeat=("model", "runs"))


@click.command()
@click.option("--out", type=options.PATH, default="ipre-demo", help="The folder for its data, runs and submissions.")
@options.settings
def demo(out: Path, settings: dict[str, Any]) -> None:
    """Run the whole pipeline on the bundled, model-written sample."""
    from ipre.corpus.sample import write_sample

    data, runs = write_sample(out / "data"), out / "runs"
    model = ipre.run("demo", data=data, runs=runs, submissions=out / "submissions", **settings)
    print_ensemble(model)
    for track in ("bag", "sent"):
        score = ipre.evaluate(out / "submissions" / f"result_{track}.txt", data=data)
        click.echo(f"Test F1 on the {track} track: {score.f1:.4f}")
    options.close(f"Wrote {out}.", "extract", out / "data" / "story.txt", "--model", model.path)
