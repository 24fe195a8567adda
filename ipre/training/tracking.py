"""Step logs, for TensorBoard or another of accelerate's trackers."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ipre.errors import Option, OptionError
from ipre.utils.runtime import current_runtime

Log = Callable[[Mapping[str, float], int], None]  # takes values by name, and the step


def tracker_class(name: str) -> Any:
    """accelerate's class for the tracker. Refuses one that is unknown or not installed."""
    from accelerate.tracking import LOGGER_TYPE_TO_CLASS, get_available_trackers

    if name not in LOGGER_TYPE_TO_CLASS:
        known = ", ".join(sorted(LOGGER_TYPE_TO_CLASS))
        raise OptionError(f"'{name}' is not a tracker.", f"Let {{}} be one of {known}.", Option("log_with"))
    if name not in map(str, get_available_trackers()):
        raise OptionError(
            f"{name} is not installed.", f"Run `pip install {name}`, or leave out {{}}.", Option("log_with")
        )
    return LOGGER_TYPE_TO_CLASS[name]


@contextmanager
def tracking(run: str, steps_done: int, is_main: bool) -> Iterator[Log]:
    """Yield the function that logs for this run. It does nothing unless the running call names a tracker."""
    runtime = current_runtime()
    if runtime.log_with is None or not is_main:
        yield lambda values, step: None
        return
    from accelerate import PartialState

    PartialState()  # the trackers ask it which process this is
    kind = tracker_class(runtime.log_with)
    options: dict[str, Any] = {"logging_dir": str(runtime.logs)} if kind.requires_logging_directory else {}
    if runtime.log_with == "tensorboard":
        # Hides what a killed or replaced run logged beyond this point.
        options["purge_step"] = steps_done + 1
    tracker = kind(re.sub(r"[^\w.-]+", "-", run), **options)
    tracker.start()
    try:
        yield lambda values, step: tracker.log(dict(values), step=step)
    finally:
        tracker.finish()
