"""`ipre make-submission`."""

from typing import Any

import click

import ipre
from ipre.cli import options


@click.command(cls=options.Command)
@click.option("--track", type=options.TRACK, required=True)
@click.option("--split", type=options.SPLIT, default="test")
@click.option("--out", type=options.PATH, help="[default: submissions/result_TRACK.txt]")
@options.keywords
@options.exact
@options.threshold
@options.model
@options.device
@options.data
def make_submission(**arguments: Any) -> None:
    """Write a result file in the official format."""
    options.close(
        "Submit it or, where the split has labels, score it.",
        "evaluate",
        ipre.make_submission(**arguments),
        repeat=("data", "columns", "sheet"),
    )
