"""Keyword rules: a relation needs a sentence that holds a keyword of its group."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from ipre.config.settings import PACKAGE, Settings, read_yaml, validate
from ipre.corpus.records import Answer, Bag, Schema, Sentence
from ipre.errors import IpreError, first_few
from ipre.utils.progress import log

SHIPPED_KEYWORDS = PACKAGE / "data" / "keywords.yaml"
Words = Annotated[list[Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)]], Field(min_length=1)]


def _apart(words: list[str]) -> list[str]:
    """YAML does not know the commas that a Chinese keyboard types."""
    return [part.strip() for word in words for part in re.split("[，、；]", word) if part.strip()]


class KeywordGroup(Settings):
    relations: Annotated[Words, AfterValidator(_apart)]
    keywords: Annotated[Words, AfterValidator(_apart)]


class KeywordRules(Settings):
    groups: dict[str, KeywordGroup] = {}

    def supported(self, answer: Answer, bag: Bag, sentence: Sentence) -> Answer:
        """The relations that pass to this sentence. Those in no group always do."""
        if not answer or not self.groups:
            return answer
        # The 孙 of 孙权 is no grandchild.
        text = sentence.text
        mentions = {bag.head, bag.tail, *(text[slice(*span)] for span in sentence.head_spans + sentence.tail_spans)}
        text = text.casefold()
        for name in sorted(mentions, key=lambda name: (-len(name), name)):
            text = text.replace(name.casefold(), "\0")

        def passes(relation: str) -> bool:
            groups = [group for group in self.groups.values() if relation in group.relations]
            return not groups or any(word.casefold() in text for group in groups for word in group.keywords)

        return frozenset(filter(passes, answer))

    def corrected(self, answer: Answer, bag: Bag) -> Answer:
        """The relations that pass to at least one of the bag's sentences."""
        if not answer:
            return answer
        return frozenset().union(*(self.supported(answer, bag, sentence) for sentence in bag.sentences))


def load_rules(source: str | Path | None, schema: Schema) -> KeywordRules:
    """Rules from a file; none for None; for "auto", the shipped ones if they were written for this schema."""
    if source is None or source == "none":
        return KeywordRules()
    path = SHIPPED_KEYWORDS if source == "auto" else Path(source)
    rules = validate(KeywordRules, read_yaml(path), path)
    foreign = [name for group in rules.groups.values() for name in group.relations if name not in schema.relations]
    if foreign and source != "auto":
        raise IpreError(
            f"{path} was written for other relations: {first_few(foreign)}. "
            f"Use only the model's: {first_few(schema.relations, 20)}."
        )
    if foreign and any(name in schema.relations for group in rules.groups.values() for name in group.relations):
        log.warning("IPRE's keyword rules are not applied, because the relations lack %s.", first_few(foreign, 2))
    return KeywordRules() if foreign else rules
