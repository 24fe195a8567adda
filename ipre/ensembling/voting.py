"""From the members' probabilities to the ensemble's answers."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ipre.corpus.records import Answer, Schema
from ipre.probabilities import Decisions, Probabilities, decide, most_probable, to_answers
from ipre.recipe import Method


class Combined(NamedTuple):
    probabilities: Probabilities  # the members' mean, [bags, relations]
    decisions: Decisions
    answers: list[Answer]


def combine(tables: Iterable[Probabilities], schema: Schema, method: Method) -> Combined:
    """Every relation whose mean is over the threshold; where there is none, the mode of the members' votes."""
    total, votes, count = np.zeros(()), np.zeros((), dtype=np.int32), 0
    for table in tables:
        total = total + table.astype(np.float64)
        votes = votes + most_probable(table, over=method.vote_threshold)
        count += 1
    # Back at the tables' precision, the mean of 0.4 and 0.6 is exactly 0.5.
    mean = (total / count).astype(np.float32)
    decisions = decide(mean, schema, method.threshold)
    if not schema.single_label:
        undecided = ~decisions.any(axis=1)
        decisions[undecided] = _mode(votes[undecided], mean[undecided], count)
    return Combined(mean, decisions, to_answers(decisions, schema.relations))


def _mode(votes: np.ndarray, mean: Probabilities, voters: int) -> Decisions:
    """NA wins a tie; between relations, the higher mean probability does."""
    most = votes.max(axis=1, keepdims=True)
    beats_na = most > voters - votes.sum(axis=1, keepdims=True)
    return most_probable(np.where(beats_na & (votes == most), mean, np.float32(-1)), over=-1)
