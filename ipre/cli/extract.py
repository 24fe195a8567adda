"""`ipre extract`."""

from pathlib import Path

import click

import ipre
from ipre.cli import options


@click.command(cls=options.Command)
@click.argument("file", type=options.PATH)
@click.option("--names", type=options.PATH, help="The people, one a line, each followed by their other names.")
@click.option(
    "--out",
    type=options.PATH,
    help="A .jsonl, .csv, .tsv, .xlsx, .graphml or .html file.  [default: JSON Lines on stdout]",
)
@click.option("--people", type=options.PATH, help="Also write who was found to this .csv, .tsv, .xlsx or .jsonl file.")
@options.loaded_model
def extract(file: Path, names: Path | None, out: Path | None, people: Path | None, model: "ipre.Model") -> None:
    """Find the people in a plain-text FILE, and how they are related."""
    from ipre.api import extract_file

    found = extract_file(model, file, out, names, people)
    done = f"Wrote {out or 'the answers'}: {sum(len(record['relations']) for record in found)} relations."
    if out is not None and out.suffix.lower() == ".html":
        click.echo(f"{done} Open it in a browser.", err=True)
    else:
        options.close(done, "extract", file, "--out", "graph.html", repeat=("names", "model", "runs"))
