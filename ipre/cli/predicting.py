"""Commands that read a user's unlabelled files."""

from pathlib import Path

import click

import ipre
from ipre.cli import options


@click.command()
@click.argument("file", type=options.PATH)
@click.option("--out", type=options.PATH, help="A .jsonl, .csv, .tsv or .xlsx file.  [default: JSON Lines on stdout]")
@options.columns
@options.sheet
@options.keywords
@options.exact
@options.model
def predict(
    file: Path, out: Path | None, columns: str | None, sheet: str | None, keywords: str, exact: bool, model: Path
) -> None:
    """Find the relations of the pairs in a CSV, TSV, xlsx or JSON Lines FILE."""
    from ipre.api import predict_file

    pairs = predict_file(ipre.load(model, keywords=keywords, exact=exact), file, out, columns, sheet)
    rows, related = sum(len(pair["rows"]) for pair in pairs), sum(bool(pair["relations"]) for pair in pairs)
    done = f"Wrote {out or 'the answers'}: {rows} rows, {len(pairs)} pairs, {related} related."
    options.close(done, "extract", "TEXT_FILE", repeat=("model", "runs"))


@click.command()
@click.argument("file", type=options.PATH)
@click.option("--names", type=options.PATH, help="The people, one a line, each followed by their other names.")
@click.option(
    "--out",
    type=options.PATH,
    help="A .jsonl, .csv, .tsv, .xlsx, .graphml or .html file.  [default: JSON Lines on stdout]",
)
@options.keywords
@options.exact
@options.model
def extract(file: Path, names: Path | None, out: Path | None, keywords: str, exact: bool, model: Path) -> None:
    """Find the people in a plain-text FILE, and how they are related."""
    from ipre.api import extract_file

    found = extract_file(ipre.load(model, keywords=keywords, exact=exact), file, out, names)
    done = f"Wrote {out or 'the answers'}: {sum(len(record['relations']) for record in found)} relations."
    if out is not None and out.suffix.lower() == ".html":
        click.echo(f"{done} Open it in a browser.", err=True)
    else:
        options.close(done, "extract", file, "--out", "graph.html", repeat=("names", "model", "runs"))
