"""Commands that turn a model's answers on a split into result files, scores and a report."""

import json
from pathlib import Path
from typing import Any

import click

import ipre
from ipre.cli import options
from ipre.cli.printing import print_evaluation


@click.command()
@click.option("--track", type=options.TRACK, required=True)
@click.option("--split", type=options.SPLIT, default="test")
@click.option("--out", type=options.PATH, help="[default: submissions/result_TRACK.txt]")
@options.keywords
@options.model
@options.data
def make_submission(**arguments: Any) -> None:
    """Write a result file in the official format."""
    options.close(
        "Submit it or, where the split has labels, score it.",
        "evaluate",
        ipre.make_submission(**arguments),
        repeat=("data", "columns", "sheet"),
    )


@click.command()
@click.argument("result", type=options.PATH, required=False)
@click.option("--split", type=options.SPLIT, help="[default: test if it has labels, else dev]")
@click.option("--track", type=options.TRACK, help="[default: that of RESULT; bag for a model]")
@click.option("--na-share", type=float, help="Weight NA examples to make up this share; real text has about 0.94.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with scores as fractions.")
@options.keywords
@options.model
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


@click.command()
@click.option("--out", type=options.PATH, default="report.html")
@click.option("--model", type=options.PATH, help="[default: RUNS/ensemble, or else the best member]")
@click.option("--split", type=options.SPLIT, help="[default: dev, or else test]")
@options.runs
@options.data
def report(out: Path, **arguments: Any) -> None:
    """Write one HTML page on the members, the ensemble and its errors."""
    done = f"Wrote {ipre.report(out, **arguments)}; open it in a browser."
    options.close(done, "extract", "TEXT_FILE", repeat=("model", "runs"))
