"""What KSBERT knows of its domain, gathered from the training split and the user's dictionary."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import rjieba

from ipre.config.member import KsbertConfig
from ipre.config.settings import Settings
from ipre.corpus.gazetteer import Gazetteer, without_overlaps
from ipre.corpus.mentions import lies_within
from ipre.corpus.records import LATIN_LETTERS, Document, Span, Split, is_chinese
from ipre.errors import IpreError
from ipre.utils.files import read_text

# Spans are made of units: a run of letters, a run of digits, or any one other character.
UNIT = re.compile(rf"[{LATIN_LETTERS}]+|\d+|\S")
_COVERED = 0.99
_STRAY_OVERLAPS = 0.01  # the share of entities up to which overlaps are taken for slips in the labels
# A number alone after a space is part of the entry: 东风 41.
_FREQUENCY_AND_TAG = re.compile(r"\t.*| \d+ [a-z]{1,4}$|(?<=[^\x00-\x7f]) [a-z]{1,4}$")
_ENTRY_FREQUENCY = 100_000


class Word(NamedTuple):
    start: int
    end: int
    tag: str


class Lexicon(Settings):
    entries: list[str]
    max_span: int  # in units
    chinese: bool
    overlapping: bool  # whether training entities overlap, and so predicted ones may
    crossing: bool = False  # whether they also do without one lying inside the other
    signatures: list[tuple[str, str, str]]  # each head type, relation and tail type seen together

    @classmethod
    def gather(cls, train: Split, config: KsbertConfig) -> "Lexicon":
        """The lexicon of a training split's names and of the config's dictionary file."""
        documents = train.documents
        names = [entity.text for document in documents for entity in document.entities]
        names += [name for bag in train.bags for name in (bag.head, bag.tail)]
        widths = [len(UNIT.findall(name)) for name in names]
        if config.dictionary is not None:
            if not config.use_dictionary:
                raise IpreError("A dictionary is given, but use_dictionary is false. Remove one of the two.")
            # jieba's own dictionaries follow each word with a frequency and a tag.
            names += [
                _FREQUENCY_AND_TAG.sub("", line.strip()) for line in read_text(Path(config.dictionary)).split("\n")
            ]
        texts = [d.text for d in documents[:1000]] + [s.raw for bag in train.bags[:1000] for s in bag.sentences[:1]]
        signatures = {(d.entities[k.head].type, k.type, d.entities[k.tail].type) for d in documents for k in d.links}
        return cls(
            entries=sorted({name.strip() for name in names} - {""}) if config.use_dictionary else [],
            max_span=config.max_span or max(1, int(np.quantile(widths, _COVERED, method="inverted_cdf"))),
            chinese=is_chinese("".join(texts)),
            overlapping=_is_usual(overlap, documents),
            crossing=_is_usual(cross, documents),
            signatures=sorted(signatures),
        )

    @cached_property
    def gazetteer(self) -> Gazetteer:
        return Gazetteer(self.entries)

    def segment(self, text: str, given: Sequence[Span] = ()) -> list[Word]:
        """The sentence's words, with the dictionary's entries kept whole."""
        if not self.chinese:
            return [Word(*span, "") for span in given or [match.span() for match in UNIT.finditer(text)]]
        words, start = [], 0
        for first, last in [*without_overlaps(self._punctuated.matches(text)), (len(text), len(text))]:
            for word, tag in [*self._segmenter.tag(text[start:first]), (text[first:last], "nz")]:
                if word.strip():
                    words.append(Word(start, start + len(word), tag))
                start += len(word)
        return words

    def most_similar_first(self, nouns: Sequence[str]) -> list[int]:
        """Indices of the nouns, by the cosine of their character 1- to 3-grams to the nearest entry."""
        known = self._similarities
        if new := [noun for noun in dict.fromkeys(nouns) if noun not in known]:
            vectorizer, entries = self._entry_vectors
            known.update(zip(new, (vectorizer.transform(new) @ entries).max(axis=1).toarray().ravel(), strict=True))
        return sorted(range(len(nouns)), key=lambda index: -known[nouns[index]])

    @cached_property
    def _segmenter(self) -> Any:
        segmenter = rjieba.Jieba()
        for entry in self.entries:
            # A single character would break the words that hold it.
            if len(entry) > 1:
                segmenter.add_word(entry, _ENTRY_FREQUENCY, "nz")
        return segmenter

    @cached_property
    def _punctuated(self) -> Gazetteer:
        """The entries with quotes, brackets or spaces, at which jieba cuts whatever its dictionary says."""
        return Gazetteer(entry for entry in self.entries if len(entry) > 1 and re.search(r"[^\w-]", entry))

    @cached_property
    def _similarities(self) -> dict[str, float]:
        return {}

    @cached_property
    def _entry_vectors(self) -> tuple[Any, Any]:
        from sklearn.feature_extraction.text import HashingVectorizer

        vectorizer = HashingVectorizer(analyzer="char", ngram_range=(1, 3), alternate_sign=False)
        return vectorizer, vectorizer.transform(self.entries).T.tocsr()


def overlap(first: Span, second: Span) -> bool:
    """Whether two different spans share a character."""
    return first != second and first[0] < second[1] and second[0] < first[1]


def cross(first: Span, second: Span) -> bool:
    """Whether two spans overlap, and neither lies within the other."""
    return overlap(first, second) and not lies_within(first, second) and not lies_within(second, first)


def _is_usual(clash: Callable[[Span, Span], bool], documents: Sequence[Document]) -> bool:
    spans = [[(entity.start, entity.end) for entity in document.entities] for document in documents]
    clashing = sum(any(clash(span, other) for other in own) for own in spans for span in own)
    return clashing > _STRAY_OVERLAPS * sum(map(len, spans))
