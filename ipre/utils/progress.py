"""Messages and progress bars, all on standard error."""

import logging
import sys
from typing import Any

from tqdm import tqdm

log = logging.getLogger("ipre")


class _AboveBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tqdm.write(("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage(), file=sys.stderr)


def show_messages() -> None:
    """Print the logger's messages on standard error, above any progress bar."""
    log.handlers = [_AboveBars()]
    log.setLevel(logging.INFO)


def progress_bar(total: int | None, description: str, unit: str, **options: Any) -> "tqdm[Any]":
    """A bar that is cleared when it ends. `options` are tqdm's."""
    # In a log file each refresh is kept, so there they are rare.
    interval = 0.2 if sys.stderr.isatty() else 30
    return tqdm(total=total, desc=description, unit=unit, mininterval=interval, maxinterval=60, leave=False, **options)
