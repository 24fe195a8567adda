"""`ipre run`."""

from typing import Any

import click

import ipre
from ipre.cli import options
from ipre.cli.printing import print_ensemble


@click.command(cls=options.Command)
@click.argument("recipe")
@click.option("--jobs", type=click.IntRange(min=1), default=1, help="Members to train side by side.")
@options.ensemble_name
@options.start
@options.settings
@options.training
@options.runs
@options.data
def run(start: str | None, settings: dict[str, Any], **others: Any) -> None:
    """Train a recipe's missing members, ensemble them, and write both submissions."""
    model = ipre.run(**others, **options.with_key(settings, "--from", start, "start_from", "from"))
    print_ensemble(model)
    options.close(f"Wrote {model.path}.", "evaluate", "--model", model.path)
