"""The `ipre` command."""

import errno
import io
import sys
from typing import Any

import click

from ipre import __version__
from ipre.cli.advice import advice
from ipre.cli.compare import compare
from ipre.cli.convert import convert
from ipre.cli.demo import demo
from ipre.cli.distill import distill
from ipre.cli.ensemble import ensemble
from ipre.cli.evaluate import evaluate
from ipre.cli.extract import extract
from ipre.cli.fetch_data import fetch_data
from ipre.cli.inspect import inspect
from ipre.cli.make_submission import make_submission
from ipre.cli.predict import predict
from ipre.cli.report import report
from ipre.cli.run import run
from ipre.cli.train_member import train_member
from ipre.errors import IpreError, TimeLimitReached

# EX_TEMPFAIL, so that a script neither goes on without the model nor takes the stop for a fault.
_TRY_AGAIN = 75


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except TimeLimitReached as stop:
            click.echo(str(stop), err=True)
            ctx.exit(_TRY_AGAIN)
        except (IpreError, OSError) as error:
            if isinstance(error, OSError) and error.errno == errno.EPIPE:
                raise
            raise click.ClickException(advice(error)) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(__version__)
def main() -> None:
    """Find how people are related in Chinese text.

    \b
    Start with `ipre extract FILE --out graph.html`, which needs no training.
    To see how a model of your own is trained, run `ipre demo`.
    """
    from ipre.utils.progress import show_messages

    show_messages()
    # Results are UTF-8 also where the system's encoding cannot hold Chinese.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")


for command in (
    demo,
    fetch_data,
    inspect,
    train_member,
    ensemble,
    run,
    distill,
    convert,
    make_submission,
    evaluate,
    compare,
    report,
    predict,
    extract,
):
    main.add_command(command)
