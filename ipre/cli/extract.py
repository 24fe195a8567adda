"""`ipre extract`."""

from pathlib import Path

import click

import ipre
from ipre.cli import options
from ipre.cli.next_round import close_with_training
from ipre.errors import counted


@click.command(cls=options.Command)
@click.argument("file", type=options.PATH)
@click.option("--names", type=options.PATH, help="The people, one a line, each followed by their other names.")
@click.option(
    "--out",
    type=options.PATH,
    help="A .jsonl, .csv, .tsv, .xlsx, .graphml or .html file.  [default: JSON Lines on stdout]",
)
@click.option("--people", type=options.PATH, help="Also write who was found to this .csv, .tsv, .xlsx or .jsonl file.")
@click.option(
    "--for",
    "tool",
    type=click.Choice(["doccano", "label-studio"], case_sensitive=False),
    help="Write pre-annotations that this tool imports: .jsonl for doccano, .json for Label Studio.",
)
@options.loaded_model
def extract(
    file: Path, names: Path | None, out: Path | None, people: Path | None, tool: str | None, model: "ipre.Model"
) -> None:
    """Find the people in a plain-text FILE, and how they are related."""
    from ipre.api import extract_file

    found = extract_file(model, file, out, names, people, tool)
    done = f"Wrote {out or 'the answers'}: {counted(sum(len(record['relations']) for record in found), 'relation')}."
    if tool is not None:
        done += " Import it, correct it, and export the texts that you have checked."
        close_with_training(done, model, "EXPORTED_FILE", repeat=("runs", "device"))
    elif out is not None and out.suffix.lower() == ".html":
        click.echo(f"{done} Open it in a browser.", err=True)
    else:
        options.close(done, "extract", file, "--out", "graph.html", repeat=("names", *options.MODEL_OPTIONS))
