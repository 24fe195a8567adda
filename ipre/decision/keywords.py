"""Keyword rules: a relation needs a sentence that holds a keyword of its group."""

import os
from collections import defaultdict
from pathlib import Path

from ipre.config.keywords import KeywordRules
from ipre.config.settings import PACKAGE, read_yaml, validate
from ipre.corpus.records import Answer, Bag, Schema, Sentence
from ipre.errors import IpreError, first_few
from ipre.utils.progress import log
from ipre.utils.simplified import to_simplified

SHIPPED_KEYWORDS = PACKAGE / "data" / "keywords.yaml"


class KeywordMatcher:
    """Applies rules to sentences, whatever the script and the letter case of either."""

    def __init__(self, rules: KeywordRules) -> None:
        self._keywords: dict[str, list[str]] = defaultdict(list)
        for group in rules.groups.values():
            for relation in group.relations:
                self._keywords[relation] += map(_folded, group.keywords)

    def supported(self, answer: Answer, bag: Bag, sentence: Sentence) -> Answer:
        """The answer's relations that pass to this sentence of the bag. Those in no group always do."""
        if not any(name in self._keywords for name in answer):
            return answer
        # The 孙 of 孙权 is no grandchild.
        text = sentence.text
        mentions = {bag.head, bag.tail, *(text[slice(*span)] for span in sentence.head_spans + sentence.tail_spans)}
        text = _folded(text)
        for mention in sorted(map(_folded, mentions), key=lambda mention: (-len(mention), mention)):
            text = text.replace(mention, "\0")
        return frozenset(
            name for name in answer if name not in self._keywords or any(word in text for word in self._keywords[name])
        )


def load_rules(source: str | os.PathLike[str] | None, schema: Schema, quiet: bool = False) -> KeywordRules:
    """Rules from a file; none for None or "none"; for "auto", the shipped ones if they were written for this schema.

    Unless `quiet`, warns where the shipped ones fit only a part of it.
    """
    if source is None or source == "none":
        return KeywordRules()
    path = SHIPPED_KEYWORDS if source == "auto" else Path(source)
    rules = validate(KeywordRules, read_yaml(path), path)
    unknown = [name for group in rules.groups.values() for name in group.relations if name not in schema.relations]
    if unknown and source != "auto":
        raise IpreError(
            f"{path} was written for other relations: {first_few(unknown)}. "
            f"Use only the model's: {first_few(schema.relations, 20)}."
        )
    fits_partly = any(name in schema.relations for group in rules.groups.values() for name in group.relations)
    if unknown and fits_partly and not quiet:
        log.warning("IPRE's keyword rules are not applied, because the relations lack %s.", first_few(unknown, 2))
    return KeywordRules() if unknown else rules


def _folded(text: str) -> str:
    return to_simplified(text).casefold()
