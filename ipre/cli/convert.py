"""`ipre convert`."""

from pathlib import Path

import click

import ipre
from ipre.cli import options
from ipre.errors import counted


@click.command(cls=options.Command)
@options.model
@options.device
@options.data
def convert(model: Path, data: "ipre.Data", device: str | None) -> None:
    """Let a model predict in int8 on the CPU, where that keeps its answers. Training does this by itself."""
    outcomes = ipre.convert(model, data=data, device=device)
    for name, outcome in outcomes.items():
        click.echo(f"{name} predicts in {outcome}.")
    done = f"Converted {sum(outcome.converted for outcome in outcomes.values())} of {counted(len(outcomes), 'member')}."
    options.close(done, "predict", "PAIRS_FILE", repeat=("model", "runs"))
