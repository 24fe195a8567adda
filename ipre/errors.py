"""The one exception that reports a user's mistake."""

from collections.abc import Sequence


class IpreError(Exception):
    """A fault in the user's files or options. The message names the place, the cause and the mend."""


def first_few(items: Sequence[object], shown: int = 5, separator: str = ", ") -> str:
    """List the first items and count the rest, so that a message stays short."""
    listed = separator.join(str(item) for item in items[:shown])
    return listed if len(items) <= shown else f"{listed} and {len(items) - shown:,} more"
