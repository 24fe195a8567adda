"""Whether one system's F1 is above another's by more than noise."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ipre.config.settings import Settings
from ipre.corpus.records import Answer

# For each bag: twice its right relations, and its predicted plus gold ones. F1 is the ratio of their sums.
Tallies = NDArray[np.float64]
_RESAMPLES = 2000


class Gain(Settings):
    value: float
    low: float  # of the 95% interval
    high: float

    def __str__(self) -> str:
        return f"{self.value:+.3f} ({self.low:+.3f} to {self.high:+.3f})"


def tally(gold: Sequence[Answer], answers: Sequence[Answer], na_weight: float = 1.0) -> Tallies:
    rows = [
        (2 * len(truth & answer), len(truth) + len(answer) * (1 if truth else na_weight))
        for truth, answer in zip(gold, answers, strict=True)
    ]
    return np.array(rows, dtype=np.float64).reshape(-1, 2)


def f1_of(sums: Tallies) -> NDArray[np.float64]:
    """[..., 2] to [...]."""
    return sums[..., 0] / np.maximum(sums[..., 1], 1e-12)


def paired_gain(first: Tallies, second: Tallies) -> Gain:
    """The first's F1 less the second's, over resamples of the bags that both answered."""
    # Drawing bags is the same as drawing how often each kind of outcome occurs.
    kinds, counts = np.unique(np.hstack([first, second]), axis=0, return_counts=True)
    draws = np.random.default_rng(0).multinomial(counts.sum(), counts / counts.sum(), _RESAMPLES)
    sums = np.vstack([counts, draws]) @ kinds
    gains = f1_of(sums[:, :2]) - f1_of(sums[:, 2:])
    low, high = np.percentile(gains[1:], [2.5, 97.5])
    return Gain(value=gains[0], low=low, high=high)
