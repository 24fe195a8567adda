"""`ipre ensemble`."""

from typing import Any

import click

import ipre
from ipre.cli import options
from ipre.cli.printing import print_ensemble


@click.command(cls=options.Command)
@click.argument("recipe", required=False)
@click.option("--member", "members", multiple=True, metavar="NAME", help="Consider only these members. Repeatable.")
@options.ensemble_name
@options.settings
@options.runs
@options.device
@options.data
def ensemble(settings: dict[str, Any], **others: Any) -> None:
    """Select and combine trained members: those of RECIPE, or else all."""
    model = ipre.ensemble(**others, **settings)
    print_ensemble(model)
    if model.schema.numbers:
        options.close(f"Wrote {model.path}.", "make-submission", "--track", "sent", "--model", model.path)
    else:
        options.close(f"Wrote {model.path}.", "evaluate", "--model", model.path)
