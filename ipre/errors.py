"""The exceptions that report a user's mistake."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple


class IpreError(Exception):
    """A fault in the user's files or options. The message names the place, the cause and the mend."""

    def message(self, spell: Callable[["Option"], str]) -> str:
        """The message, with each option that it names written by `spell`."""
        return str(self)


class EncoderUnavailable(IpreError):
    """A pretrained encoder is neither cached nor within reach."""


class TimeLimitReached(IpreError):
    """Training has stopped at its time limit with its state saved. The same call resumes it."""


class Option(NamedTuple):
    """An option by its Python keyword, and the value to give it, if one is meant."""

    name: str
    value: str | None = None

    def as_keyword(self) -> str:
        """As a Python caller writes it."""
        return f"{self.name}={'' if self.value is None else repr(self.value)}"


class OptionError(IpreError):
    """A fault that an option mends. Each `{}` in `mend` stands for one of the `options`; users' text goes in `cause`.

    Its message spells the options as Python keywords. The command line spells them as its flags.
    """

    def __init__(self, cause: str, mend: str, *options: Option) -> None:
        super().__init__(cause, mend, *options)
        self.cause, self.mend, self.options = cause, mend, options

    def message(self, spell: Callable[[Option], str]) -> str:
        return f"{self.cause} {self.mend.format(*map(spell, self.options))}"

    def __str__(self) -> str:
        return self.message(Option.as_keyword)


class ColumnError(OptionError):
    """It is unclear which column holds what. A caller that offers no `columns` gives another mend for the cause."""


class SheetError(OptionError):
    """It is unclear which sheet to read. A caller that offers no `sheet` gives another mend for the cause."""


class MembersFailed(IpreError):
    """Some of a recipe's `total` members could not be trained. `causes` holds each one's error, by name."""

    def __init__(self, causes: Mapping[str, IpreError], total: int, runs: object) -> None:
        super().__init__(causes, total, runs)
        self.causes, self.total, self.runs = causes, total, runs

    def message(self, spell: Callable[[Option], str]) -> str:
        lines = [f"{len(self.causes)} of {self.total} members failed:"]
        lines += [f"  {name}: {' '.join(cause.message(spell).splitlines())}" for name, cause in self.causes.items()]
        if len(self.causes) < self.total:
            lines.append(
                f"The others are kept in {self.runs}. Run the command again to train only these, or `ipre ensemble` "
                "to combine all that are trained."
            )
        return "\n".join(lines)

    def __str__(self) -> str:
        return self.message(Option.as_keyword)


class NoSuchSheet(IpreError):
    """A workbook lacks the sheet that was named."""


def first_few(items: Sequence[object], shown: int = 5, separator: str = ", ") -> str:
    """List the first items and count the rest, so that a message stays short."""
    listed = separator.join(str(item) for item in items[:shown])
    return listed if len(items) <= shown else f"{listed} and {len(items) - shown:,} more"


def counted(number: int, noun: str) -> str:
    """A number with its noun, which takes an s unless the number is 1."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
