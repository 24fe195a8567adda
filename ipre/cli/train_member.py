"""`ipre train-member`."""

from typing import Any

import click

import ipre
from ipre.cli import options
from ipre.cli.printing import is_main_process, print_member


@click.command(cls=options.Command)
@click.option("--encoder", help="bert, bert-wwm, ernie or another alias, a hub id, or a folder.  [default: bert]")
@click.option("--config", help="A config file, or a shipped one such as paper/m03.")
@click.option("--name", help="The member's folder under RUNS.  [default: from the encoder and the seed]")
@options.start
@options.settings
@options.training
@options.overwrite
@options.runs
@options.data
def train_member(encoder: str | None, start: str | None, settings: dict[str, Any], **others: Any) -> None:
    """Train one member. The same command resumes it after a stop."""
    from ipre.ensembling.candidates import why_unfit

    settings = options.with_key(settings, "--encoder", encoder, "encoder")
    model = ipre.train(**others, **options.with_key(settings, "--from", start, "start_from", "from"))
    if is_main_process():
        print_member(model)
        can_join = not why_unfit(model.folder.networks()[0], model.schema)
        following = ["ensemble"] if can_join else ["evaluate", "--model", str(model.path)]
        options.close(f"The member is in {model.path}.", *following)
