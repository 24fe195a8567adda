"""Runs of rows laid end to end, such as the tokens of sequences or the sentences of bags."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Lengths = Sequence[int] | NDArray[np.int64]


def starts_of(lengths: Lengths) -> NDArray[np.int64]:
    """The first row of each run."""
    return np.cumsum(lengths, dtype=np.int64) - np.asarray(lengths, dtype=np.int64)


def segment_ids(lengths: Lengths) -> NDArray[np.int64]:
    """The run that each row belongs to."""
    return np.repeat(np.arange(len(lengths)), np.asarray(lengths, dtype=np.int64))


def segment_max(values: NDArray[Any], lengths: Lengths) -> NDArray[Any]:
    """[rows, columns] to [runs, columns]. An empty run gives zeros."""
    filled = np.asarray(lengths) > 0
    maxima = np.zeros((len(filled), values.shape[1]), dtype=values.dtype)
    maxima[filled] = np.maximum.reduceat(values, starts_of(lengths)[filled])
    return maxima
