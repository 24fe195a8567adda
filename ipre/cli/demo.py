"""`ipre demo`."""

from pathlib import Path
from typing import Any

import click

import ipre
from ipre.cli import options
from ipre.cli.printing import print_ensemble


@click.command(cls=options.Command)
@click.option("--out", type=options.PATH, default="ipre-demo", help="The folder for its data, runs and submissions.")
@options.settings
@options.device
def demo(out: Path, settings: dict[str, Any], device: str | None) -> None:
    """Run the whole pipeline on the bundled, model-written sample."""
    from ipre.corpus.sample import write_sample

    data, runs = write_sample(out / "data"), out / "runs"
    model = ipre.run("demo", data=data, runs=runs, submissions=out / "submissions", device=device, **settings)
    print_ensemble(model)
    for track in ("bag", "sent"):
        score = ipre.evaluate(out / "submissions" / f"result_{track}.txt", data=data)
        click.echo(f"Test F1 on the {track} track: {score.f1:.4f}")
    options.close(f"Wrote {out}.", "extract", out / "data" / "story.txt", "--model", model.path)
