"""The command that trains on a model's corrected answers."""

from pathlib import Path

import click

import ipre
from ipre.cli import options


def close_with_training(done: str, model: "ipre.Model", corrected: Path | str, repeat: tuple[str, ...]) -> None:
    """Say what was written, and how to train on the `corrected` file without losing what the model has learnt from."""
    first, *others = model.folder.networks()
    if first.is_shipped:
        options.close(done, "train-member", "--data", corrected, "--from", "people", repeat=repeat)
        return
    words = ["--data", "EARLIER_DATA", "--data", corrected, *(["--per-sentence"] if model.schema.single_label else [])]
    if not others:
        # Each round begins where the first did. Else the earlier rows count as learnt, and cannot choose the epoch.
        start = first.manifest.config.start_from
        words += ["--from", start or model.path]
        if start and not model.ensemble:
            runs = click.get_current_context().params["runs"]
            words += ["--name", model.path.name, "--overwrite"] if model.path.parent.resolve() == runs.resolve() else []
    done += f" EARLIER_DATA stands for each file that {model.path} was trained on."
    options.close(done, "train-member", *words, repeat=repeat)
