"""The bootstrap over bags: resamples, intervals of F1, and whether one system is above another by more than noise."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ipre.config.settings import Settings
from ipre.corpus.records import Answer
from ipre.metrics.probabilities import to_decisions

# For each bag: twice its true positives, and its predicted plus gold relations. F1 is the ratio of their sums.
Tallies = NDArray[np.float64]
_RESAMPLES = 2000


class Gain(Settings):
    value: float
    low: float  # of the 95% interval
    high: float

    def __str__(self) -> str:
        return f"{self.value:+.3f} ({self.low:+.3f} to {self.high:+.3f})"


def resample_counts(counts: NDArray[np.int64], resamples: int = _RESAMPLES) -> NDArray[np.float64]:
    """[resamples, kinds]: how often each kind of item is drawn, with replacement, given how often each occurs."""
    if not len(counts):
        return np.zeros((resamples, 0))
    return np.random.default_rng(0).multinomial(counts.sum(), counts / counts.sum(), resamples).astype(np.float64)


def tally(gold: Sequence[Answer], predicted: Sequence[Answer], na_weight: float = 1.0) -> Tallies:
    """[bags, 2]. A false alarm on an NA bag counts `na_weight` times."""
    rows = [
        (2 * len(truth & answer), len(truth) + len(answer) * (1 if truth else na_weight))
        for truth, answer in zip(gold, predicted, strict=True)
    ]
    return np.array(rows, dtype=np.float64).reshape(-1, 2)


def f1_of(sums: Tallies) -> NDArray[np.float64]:
    """F1 [...] from sums of tallies [..., 2]."""
    return sums[..., 0] / np.maximum(sums[..., 1], 1e-12)


def paired_gain(first: Tallies, second: Tallies) -> Gain:
    """The first's F1 less the second's, over resamples of the bags that both answered."""
    kinds, counts = np.unique(np.hstack([first, second]), axis=0, return_counts=True)
    sums = np.vstack([counts, resample_counts(counts)]) @ kinds
    gains = f1_of(sums[:, :2]) - f1_of(sums[:, 2:])
    low, high = _interval(gains[1:])
    return Gain(value=gains[0], low=low, high=high)


def f1_intervals(
    gold: Sequence[Answer], predicted: Sequence[Answer], relations: Sequence[str]
) -> list[tuple[float, float]]:
    """95% intervals of F1: one for each of the relations, then one for the micro F1."""
    kinds = Counter(zip(gold, predicted, strict=True))
    draws = resample_counts(np.array(list(kinds.values())))

    def counted(answers: Sequence[Answer]) -> NDArray[np.float64]:
        return draws @ np.column_stack([to_decisions(answers, relations), list(map(len, answers))])

    true_positives = counted([truth & answer for truth, answer in kinds])
    total = counted([truth for truth, _ in kinds]) + counted([answer for _, answer in kinds])
    sums = np.stack([2 * true_positives.T, total.T], axis=-1)
    # A resample that lacks a relation says nothing about it.
    return [_interval(f1_of(own[own[:, 1] > 0])) for own in sums]


def _interval(values: NDArray[np.float64]) -> tuple[float, float]:
    low, high = np.percentile(values, [2.5, 97.5]) if len(values) else (0, 0)
    return float(low), float(high)
