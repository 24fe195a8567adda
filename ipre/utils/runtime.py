"""How the running call uses the machine. None of it is stored, so a run may resume with other values."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from ipre.errors import Option, OptionError

_SECONDS = {"h": 3600, "m": 60, "s": 1}
_AMOUNT = r"(\d+(?:\.\d+)?)\s*([hms])\s*"


class Runtime(NamedTuple):
    """Each field is None where the call leaves it to its caller, or to the default."""

    device: str | None = None
    deadline: float | None = None  # by `time.time()`, which other processes share
    log_with: str | None = None  # one of accelerate's trackers
    logs: Path | None = None  # the tracker's folder

    @classmethod
    def for_training(
        cls, runs: Path, device: str | None, time_limit: float | str | None, log_with: str | None
    ) -> "Runtime":
        """That of a call which trains into `runs`. Its time limit starts now."""
        deadline = None if time_limit is None else time.time() + seconds_of(time_limit)
        return cls(device, deadline, log_with, runs / "logs")

    @property
    def device_name(self) -> str:
        """The device that is asked for, by the call or else by `IPRE_DEVICE`."""
        return str(self.device or os.environ.get("IPRE_DEVICE") or "auto").lower()

    @property
    def is_out_of_time(self) -> bool:
        """Whether the time limit has passed."""
        return self.deadline is not None and time.time() >= self.deadline


_CURRENT: ContextVar[Runtime | None] = ContextVar("runtime", default=None)


def current_runtime() -> Runtime:
    """What the enclosing `running` blocks have set."""
    return _CURRENT.get() or Runtime()


@contextmanager
def running(runtime: Runtime) -> Iterator[None]:
    """Let the fields that `runtime` states apply within the block."""
    stated = {key: value for key, value in runtime._asdict().items() if value is not None}
    token = _CURRENT.set(current_runtime()._replace(**stated))
    try:
        yield
    finally:
        _CURRENT.reset(token)


def seconds_of(duration: float | str) -> float:
    """From a number of seconds, or from text such as 90m or 1h30m."""
    if not isinstance(duration, str):
        if duration >= 0:
            return duration
    elif re.fullmatch(f"(?:{_AMOUNT})+", text := duration.strip().lower()):
        return sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(_AMOUNT, text))
    raise OptionError(f"{duration!r} is no length of time.", "Give it units, as in {}.", Option("time_limit", "1h30m"))
