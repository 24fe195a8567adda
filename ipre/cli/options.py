"""Options that several commands share."""

import functools
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ipre.errors import Option, OptionError

PATH = click.Path(path_type=Path)
SPLIT = click.Choice(["train", "dev", "test"], case_sensitive=False)
TRACK = click.Choice(["sent", "bag"], case_sensitive=False)
# The options of `loaded_model`, which a following command needs again to answer in the same way.
MODEL_OPTIONS = ("model", "runs", "keywords", "exact", "threshold", "device")

runs = click.option("--runs", type=PATH, default="runs", help="The folder of members and ensembles.")
columns = click.option(
    "--columns", help="The columns' order (head,tail,relation,sentence) or headers (head=甲,tail=乙,sentence=正文)."
)
sheet = click.option("--sheet", help="The workbook's sheet to read.")
keywords = click.option(
    "--keywords", default="auto", metavar="FILE", help="Keyword rules: a YAML file, none, or auto for the model's own."
)
exact = click.option(
    "--exact", is_flag=True, help="Use floating point and every member on every pair, which is slower."
)
threshold = click.option(
    "--threshold", type=click.FloatRange(0, 1), help="Keep relations over this probability.  [default: the model's own]"
)
na_share = click.option(
    "--na-share", type=float, help="Weight NA examples to make up this share; real text has about 0.94."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, with scores as fractions.")
device = click.option(
    "--device", metavar="NAME", help="cpu, cuda, cuda:N or mps.  [default: the best that works; see also IPRE_DEVICE]"
)
time_limit = click.option(
    "--time-limit", metavar="TIME", help="Stop training after this long, such as 90m or 8h. The command then resumes."
)
log_with = click.option("--log-with", metavar="TRACKER", help="Log each step to tensorboard, wandb or another tracker.")
ensemble_name = click.option("--name", default="ensemble", help="The ensemble's folder under RUNS.")
start = click.option("--from", "start", metavar="MODEL", help="Start from a trained member's folder, or from people.")
overwrite = click.option("--overwrite", is_flag=True, help="Replace a member of the same name.")


def _parse_settings(_context: click.Context, _option: click.Parameter, assignments: tuple[str, ...]) -> dict[str, Any]:
    from ipre.config.settings import parse_assignments

    values = parse_assignments(assignments)
    for key in values.keys() & {
        "data",
        "runs",
        "name",
        "config",
        "recipe",
        "jobs",
        "overwrite",
        "submissions",
        "members",
        "model",
        "unlabelled",
        "device",
        "time_limit",
        "log_with",
    }:
        raise click.BadParameter(f"{key} is an option or argument of the command, not a key. See --help.")
    return values


settings = click.option(
    "--set", "settings", multiple=True, metavar="KEY=VALUE", callback=_parse_settings, help="Change a key. Repeatable."
)


def with_key(settings: dict[str, Any], flag: str, value: str | None, *keys: str) -> dict[str, Any]:
    """The settings, with the value of an option that stands for a key, which has one or more spellings."""
    if value is None:
        return settings
    if any(settings.get(key, value) != value for key in keys):
        raise click.UsageError(f"{flag} and --set {keys[0]} differ. Give one of them.")
    return settings | {keys[0]: value}


def training(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options on how a command that trains uses the machine."""
    return device(time_limit(log_with(command)))


def data(command: Callable[..., None]) -> Callable[..., None]:
    """Adds --data and the options on how to read it, and hands them over as one `data` argument."""

    @click.option(
        "--data",
        type=PATH,
        multiple=True,
        default=["data"],
        help="A folder of splits, or a file. Repeatable; a later file's label wins.",
    )
    @click.option("--per-sentence", is_flag=True, help="Keep each row as one example with one label.")
    @columns
    @click.option("--na-label", help="The label that means no relation; '' if there is none.")
    @sheet
    @functools.wraps(command)
    def with_data(
        data: list[Path],
        per_sentence: bool,
        columns: str | None,
        na_label: str | None,
        sheet: str | None,
        **others: Any,
    ) -> None:
        from ipre.api import Data

        command(data=Data(data, per_sentence=per_sentence, columns=columns, na_label=na_label, sheet=sheet), **others)

    return with_data


def model(command: Callable[..., None]) -> Callable[..., None]:
    """Adds --model, and --runs for its default, and hands them over as one `model` argument."""

    @click.option("--model", type=PATH, help="A member's or an ensemble's folder.  [default: RUNS/ensemble]")
    @runs
    @functools.wraps(command)
    def with_model(model: Path | None, runs: Path, **others: Any) -> None:
        command(model=model or runs / "ensemble", **others)

    return with_model


def loaded_model(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options that name a model and say how it is run, and hands it over opened as one `model` argument."""

    @keywords
    @exact
    @threshold
    @device
    @click.option(
        "--model", type=PATH, help="A model's folder, or people.  [default: RUNS/ensemble; people if RUNS is empty]"
    )
    @runs
    @functools.wraps(command)
    def with_loaded(
        model: Path | None,
        runs: Path,
        keywords: str,
        exact: bool,
        threshold: float | None,
        device: str | None,
        **others: Any,
    ) -> None:
        from ipre.api import default_model, load

        if model is None and _is_stated("runs") and not runs.is_dir():
            raise OptionError(
                f"{runs}: no such folder.",
                "Check {}, or pass {} for the shipped model.",
                Option("runs"),
                Option("model", "people"),
            )
        command(
            model=load(
                model or default_model(runs), keywords=keywords, exact=exact, threshold=threshold, device=device
            ),
            **others,
        )

    return with_loaded


class Command(click.Command):
    """Refuses an option that takes one value and is given twice, where click would drop the first."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option in given:
            if isinstance(option, click.Option) and given.count(option) > 1 and not (option.multiple or option.is_flag):
                raise click.UsageError(f"{option.opts[0]} is given more than once. It takes one value.", ctx)
        return super().parse_args(ctx, args)


def close(done: str, *following: object, repeat: tuple[str, ...] = ("data", "columns", "sheet", "runs")) -> None:
    """Say what was written, and which command usually comes next, with the options that it needs again."""
    context = click.get_current_context()
    words = ["ipre", *map(str, following)]
    for name in repeat:
        if _is_stated(name):
            value = context.params[name]
            for one in value if isinstance(value, tuple) else [value]:
                words += [f"--{name.replace('_', '-')}", *([] if one is True else [str(one)])]
    click.echo(f"{done} Next: {shlex.join(words)}".strip(), err=True)


def _is_stated(name: str) -> bool:
    return click.get_current_context().get_parameter_source(name) == click.core.ParameterSource.COMMANDLINE
