"""`ipre inspect`."""

import dataclasses
import json

import click

import ipre
from ipre.cli import options
from ipre.cli.printing import print_table
from ipre.errors import first_few


@click.command(cls=options.Command)
@options.data
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with every place of every fault.")
def inspect(data: "ipre.Data", as_json: bool) -> None:
    """Show what the data holds, and what is wrong with it."""
    inspection = ipre.inspect(data)
    if as_json:
        click.echo(json.dumps(dataclasses.asdict(inspection), ensure_ascii=False))
    else:
        for title, counts in (("size", inspection.sizes), ("label", inspection.classes)):
            names = dict.fromkeys(name for split in counts.values() for name in split)
            print_table((*counts, title), ((*(f"{c.get(n, 0):.10g}" for c in counts.values()), n) for n in names))
        for kind, places in inspection.faults.items():
            click.echo(f"{kind} ({len(places):,})\n  " + first_few(places, separator="\n  "))
        if not inspection.faults:
            click.echo("No faults found.")
    options.close("", "train-member", repeat=("data", "per_sentence", "columns", "na_label", "sheet"))
