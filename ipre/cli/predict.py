"""`ipre predict`."""

from pathlib import Path
from typing import Literal

import click

import ipre
from ipre.cli import options
from ipre.cli.next_round import close_with_training
from ipre.errors import counted


@click.command(cls=options.Command)
@click.argument("file", type=options.PATH)
@click.option("--out", type=options.PATH, help="A .jsonl, .csv, .tsv or .xlsx file.  [default: JSON Lines on stdout]")
@click.option(
    "--order",
    type=click.Choice(["input", "review"], case_sensitive=False),
    default="input",
    help="review puts first what is most worth checking.",
)
@options.columns
@options.sheet
@options.loaded_model
def predict(
    file: Path,
    out: Path | None,
    order: Literal["input", "review"],
    columns: str | None,
    sheet: str | None,
    model: "ipre.Model",
) -> None:
    """Find the relations of the pairs in a CSV, TSV, xlsx or JSON Lines FILE."""
    from ipre.api import predict_file
    from ipre.corpus.corrections import TICK
    from ipre.export.spreadsheets import TABLE_SUFFIXES

    pairs = predict_file(model, file, out, columns, sheet, order)
    rows, related = sum(len(pair["rows"]) for pair in pairs), sum(bool(pair["relations"]) for pair in pairs)
    done = f"Wrote {out or 'the answers'}: {counted(rows, 'row')}, {counted(len(pairs), 'pair')}, {related} related."
    if order == "review" and out is not None and out.suffix.lower() in TABLE_SUFFIXES:
        done += f" Fill in its last column from the top, with the right relation or {TICK}."
        close_with_training(done, model, out, repeat=("columns", "runs", "device"))
    else:
        options.close(done, "extract", "TEXT_FILE", repeat=options.MODEL_OPTIONS)
