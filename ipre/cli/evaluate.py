"""`ipre evaluate`."""

import json
from typing import Any

import click

import ipre
from ipre.cli import options
from ipre.cli.printing import print_evaluation


@click.command(cls=options.Command)
@click.argument("result", type=options.PATH, required=False)
@click.option("--split", type=options.SPLIT, help="[default: test if it has labels, else dev]")
@click.option("--track", type=options.TRACK, help="[default: that of RESULT; bag for a model]")
@click.option("--confusion", type=options.PATH, help="Write the confusion matrix to this .csv, .tsv or .xlsx file.")
@click.option("--errors", type=options.PATH, help="Write every wrong answer to this .csv, .tsv or .xlsx file.")
@options.na_share
@options.as_json
@options.keywords
@options.exact
@options.threshold
@options.model
@options.device
@options.data
def evaluate(as_json: bool, **arguments: Any) -> None:
    """Score a RESULT file, or else a model."""
    if arguments["result"] and click.get_current_context().params["model"]:
        raise click.UsageError("Give a RESULT file or --model, not both.")
    evaluation = ipre.evaluate(**arguments)
    if as_json:
        click.echo(json.dumps(evaluation.as_dict(), ensure_ascii=False))
    else:
        print_evaluation(evaluation)
        if arguments["na_share"]:
            click.echo(f"NA examples are weighted to {arguments['na_share']:.0%}.")
    if not arguments["result"]:
        options.close("", "report", repeat=("model", "data", "columns", "sheet", "runs", "split"))
