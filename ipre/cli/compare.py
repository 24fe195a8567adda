"""`ipre compare`."""

import json
from typing import Any

import click

import ipre
from ipre.cli import options
from ipre.cli.printing import print_standings


@click.command(cls=options.Command)
@click.argument("models", type=options.PATH, nargs=-1)
@click.option("--split", type=options.SPLIT, default="dev")
@click.option("--track", type=options.TRACK, default="bag")
@options.na_share
@options.as_json
@options.runs
@options.device
@options.data
def compare(as_json: bool, **arguments: Any) -> None:
    """Rank MODELS, or all under RUNS, with their settings, their time and whether each gap is more than noise."""
    standings = ipre.compare(**arguments)
    if as_json:
        click.echo(json.dumps([standing.as_dict() for standing in standings], ensure_ascii=False))
    else:
        print_standings(standings)
