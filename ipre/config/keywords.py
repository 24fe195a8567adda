"""The settings in a keyword file."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from ipre.config.settings import Settings

Words = Annotated[list[Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)]], Field(min_length=1)]


def _apart(words: list[str]) -> list[str]:
    """YAML does not know the commas that a Chinese keyboard types."""
    return [part.strip() for word in words for part in re.split("[，、；]", word) if part.strip()]


class KeywordGroup(Settings):
    relations: Annotated[Words, AfterValidator(_apart)]
    keywords: Annotated[Words, AfterValidator(_apart)]


class KeywordRules(Settings):
    """A relation needs a sentence that holds a keyword of its group."""

    groups: dict[str, KeywordGroup] = {}
