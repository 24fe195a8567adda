"""The sentences that may carry each relation of a bag's answer."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ipre.corpus.mentions import locate
from ipre.corpus.records import Answer, Bag, Schema
from ipre.decision.keywords import KeywordMatcher
from ipre.utils.ragged import starts_of


class Candidates(NamedTuple):
    """One group for each relation of each answer, with one candidate for each of the bag's readable sentences."""

    bags: NDArray[np.int64]  # [groups]
    columns: NDArray[np.int64]  # [groups] the relation
    sizes: NDArray[np.int64]  # [groups]
    rows: NDArray[np.int64]  # [candidates] the sentence, counted bag by bag
    keyword: NDArray[np.bool_]  # [candidates] whether the keyword rules let the relation pass to it

    @property
    def cells(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Each candidate's place in a table [sentences, relations]."""
        return self.rows, np.repeat(self.columns, self.sizes)


def readable_places(bag: Bag) -> list[int]:
    """Which of the bag's sentences name both people. If none does, all: only an external table answers such a bag."""
    places = range(len(bag.sentences))
    return [place for place in places if not locate(bag, bag.sentences[place]).fault] or list(places)


def find_candidates(
    bags: Sequence[Bag], answers: Sequence[Answer], schema: Schema, matcher: KeywordMatcher
) -> Candidates:
    """The candidates for each bag's answer."""
    column_of = {name: column for column, name in enumerate(schema.relations)}
    starts = starts_of([len(bag.sentences) for bag in bags]).tolist()
    groups: list[tuple[int, int, int]] = []
    rows: list[int] = []
    keyword: list[bool] = []
    for number, (bag, answer) in enumerate(zip(bags, answers, strict=True)):
        if answer and (places := readable_places(bag)):
            passed = [matcher.supported(answer, bag, bag.sentences[place]) for place in places]
            for name in sorted(answer):
                groups.append((number, column_of[name], len(places)))
                rows += [starts[number] + place for place in places]
                keyword += [name in names for names in passed]
    numbers, columns, sizes = np.array(groups, dtype=np.int64).reshape(-1, 3).T
    return Candidates(numbers, columns, sizes, np.array(rows, dtype=np.int64), np.array(keyword, dtype=bool))
