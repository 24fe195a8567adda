"""`ipre predict`."""

from pathlib import Path

import click

import ipre
from ipre.cli import options


@click.command(cls=options.Command)
@click.argument("file", type=options.PATH)
@click.option("--out", type=options.PATH, help="A .jsonl, .csv, .tsv or .xlsx file.  [default: JSON Lines on stdout]")
@options.columns
@options.sheet
@options.loaded_model
def predict(file: Path, out: Path | None, columns: str | None, sheet: str | None, model: "ipre.Model") -> None:
    """Find the relations of the pairs in a CSV, TSV, xlsx or JSON Lines FILE."""
    from ipre.api import predict_file

    pairs = predict_file(model, file, out, columns, sheet)
    rows, related = sum(len(pair["rows"]) for pair in pairs), sum(bool(pair["relations"]) for pair in pairs)
    done = f"Wrote {out or 'the answers'}: {rows} rows, {len(pairs)} pairs, {related} related."
    options.close(done, "extract", "TEXT_FILE", repeat=("model", "runs"))
