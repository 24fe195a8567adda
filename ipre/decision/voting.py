"""From the members' probabilities to the relations that their mean or their vote gives."""

from collections.abc import Iterable
from itertools import repeat
from typing import NamedTuple

import numpy as np

from ipre.config.recipe import Method
from ipre.corpus.records import Schema
from ipre.metrics.probabilities import Decisions, Probabilities, decide, most_probable


class Combined(NamedTuple):
    probabilities: Probabilities  # the members' mean, [bags, relations]
    decisions: Decisions


def weighted_mean(tables: Iterable[Probabilities], weights: Iterable[float]) -> Probabilities:
    """The mean of tables of one shape, which are read one at a time."""
    total, weight_sum = np.zeros(()), 0.0
    for table, weight in zip(tables, weights, strict=False):
        if weight:
            total, weight_sum = total + table * np.float64(weight), weight_sum + weight
    # Back at the tables' precision, the mean of 0.4 and 0.6 is exactly 0.5.
    return (total / weight_sum).astype(np.float32)


def combine(
    tables: Iterable[Probabilities], schema: Schema, method: Method, weights: Iterable[float] | None = None
) -> Combined:
    """Every relation whose mean is over the threshold; where there is none, the paper lets the members vote."""
    voting = method.selection == "paper" and not schema.single_label
    ballots = []

    def counted(table: Probabilities) -> Probabilities:
        if voting:
            ballots.append(most_probable(table, over=method.vote_threshold))
        return table

    mean = weighted_mean(map(counted, tables), repeat(1.0) if weights is None else weights)
    decisions = decide(mean, schema, method.fixed_threshold)
    if voting:
        undecided = ~decisions.any(axis=1)
        votes = np.sum([ballot[undecided] for ballot in ballots], axis=0)
        decisions[undecided] = _mode(votes, mean[undecided], len(ballots))
    return Combined(mean, decisions)


def _mode(votes: np.ndarray, mean: Probabilities, voters: int) -> Decisions:
    """NA wins a tie; between relations, the higher mean probability does."""
    most = votes.max(axis=1, keepdims=True)
    beats_na = most > voters - votes.sum(axis=1, keepdims=True)
    return most_probable(np.where(beats_na & (votes == most), mean, np.float32(-1)), over=-1)
