"""`ipre distill`."""

from pathlib import Path
from typing import Any

import click

import ipre
from ipre.cli import options
from ipre.cli.printing import is_main_process


@click.command(cls=options.Command)
@click.option("--model", type=options.PATH, help="The teacher: an ensemble or a member.  [default: RUNS/ensemble]")
@click.option("--unlabelled", type=options.PATH, multiple=True, help="Further pairs, as `predict` reads. Repeatable.")
@click.option("--config", help="The student's config.  [default: distill]")
@click.option("--name", default="distilled", help="The student's folder under RUNS.")
@options.settings
@options.training
@options.overwrite
@options.runs
@options.data
def distill(model: Path | None, runs: Path, settings: dict[str, Any], **others: Any) -> None:
    """Train one small member that imitates an ensemble. The same command resumes it after a stop."""
    teacher = ipre.load(model or runs / "ensemble")
    student = ipre.distill(teacher, runs=runs, **others, **settings)
    if is_main_process():
        for role, folder in (("teacher", teacher.folder), ("student", student.folder)):
            scores = f"dev F1 {folder.dev_f1:.4f} before keyword rules; layers in all: {folder.layers}"
            click.echo(f"The {role}, {folder.path.name}: {scores}")
        options.close(f"The member is in {student.path}.", "evaluate", "--model", student.path)
