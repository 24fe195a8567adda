"""Errors in the command line's words."""

import errno
import re
import shlex

from ipre.errors import IpreError, Option

_PLAIN_WORD = r"[\w=,./-]+"


def advice(error: IpreError | OSError) -> str:
    """The message for a failed command: the cause, and the mend with its flags."""
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        mend = "Free some space" if error.errno == errno.ENOSPC else "Check the path and its permissions"
        return f"{place}{error.strerror or error}. {mend}, then try again."
    return error.message(_as_flag)


def _as_flag(option: Option) -> str:
    flag = f"--{option.name.replace('_', '-')}"
    if option.value is None:
        return flag
    # shlex would quote Chinese too.
    return f"{flag} {option.value if re.fullmatch(_PLAIN_WORD, option.value) else shlex.quote(option.value)}"
