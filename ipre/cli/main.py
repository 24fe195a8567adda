"""The `ipre` command."""

import errno
import io
import sys
from typing import Any

import click

from ipre import __version__
from ipre.cli import data, predicting, scoring, training
from ipre.cli.advice import advice
from ipre.errors import IpreError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (IpreError, OSError) as error:
            if isinstance(error, OSError) and error.errno == errno.EPIPE:
                raise
            raise click.ClickException(advice(error)) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(__version__)
def main() -> None:
    """Find how people are related in Chinese text. Start with `ipre demo`."""
    from ipre.utils.progress import show_messages

    show_messages()
    # Results are UTF-8 also where the system's encoding cannot hold Chinese.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")


for command in (
    training.demo,
    data.fetch_data,
    data.inspect,
    training.train_member,
    training.ensemble,
    training.run,
    training.distill,
    training.convert,
    scoring.make_submission,
    scoring.evaluate,
    scoring.report,
    predicting.predict,
    predicting.extract,
):
    main.add_command(command)
