"""`ipre report`."""

from pathlib import Path
from typing import Any

import click

import ipre
from ipre.cli import options


@click.command(cls=options.Command)
@click.option("--out", type=options.PATH, default="report.html")
@click.option("--model", type=options.PATH, help="[default: RUNS/ensemble, or else the best member]")
@click.option("--split", type=options.SPLIT, help="[default: dev, or else test]")
@options.runs
@options.device
@options.data
def report(out: Path, **arguments: Any) -> None:
    """Write one HTML page on the members, the ensemble and its errors."""
    done = f"Wrote {ipre.report(out, **arguments)}; open it in a browser."
    options.close(done, "extract", "TEXT_FILE", repeat=("model", "runs"))
