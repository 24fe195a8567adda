"""Which answers are most worth a person's checking."""

import numpy as np
from numpy.typing import NDArray

from ipre.corpus.records import Schema
from ipre.metrics.probabilities import Probabilities

# A model is new to the examples until it has learnt so many, or this share of them.
_MOST_TYPICAL, _TYPICAL_SHARE = 400, 0.25
# They are chosen among so many, each of which is compared with every other.
_MOST_COMPARED = 4000


def review_order(probabilities: Probabilities, schema: Schema, learnt: NDArray[np.bool_]) -> NDArray[np.intp]:
    """The rows of [examples, relations], those first whose labels should teach a model most.

    A model that is new to the examples learns most from typical ones, and after that from those that it doubts.
    The ones that it has `learnt` come last.
    """
    by_doubt = np.lexsort((-_doubt(probabilities, schema), learnt))
    new, enough = np.flatnonzero(~learnt), min(_MOST_TYPICAL, int(_TYPICAL_SHARE * len(learnt)))
    typical = new[most_typical(probabilities[new], enough - learnt.sum())]
    return np.concatenate([typical, by_doubt[~np.isin(by_doubt, typical)]])


def most_typical(probabilities: Probabilities, count: int) -> NDArray[np.intp]:
    """Rows chosen one by one, so that every row is as near as can be to a chosen one (greedy facility location).

    Nearness is the cosine of the centred log-odds, which tells apart even the rows that have no likely relation.
    """
    if count <= 0:
        return np.zeros(0, dtype=np.intp)
    rows = np.sort(np.random.default_rng(0).permutation(len(probabilities))[:_MOST_COMPARED])
    clipped = np.clip(probabilities[rows], 1e-12, 1 - 1e-6)
    points = np.log(clipped / (1 - clipped))
    points -= points.mean(axis=0)
    points /= np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-6)
    nearness = 1 + points @ points.T
    gains, covered, chosen = nearness.sum(axis=1, dtype=np.float64), np.zeros(len(rows), dtype=np.float32), []
    for _ in range(count):
        chosen.append(best := gains.argmax())
        nearer = np.flatnonzero(nearness[best] > covered)
        before, after = covered[nearer, None], nearness[best, nearer, None]
        gains -= (np.clip(nearness[nearer], before, after) - before).sum(axis=0, dtype=np.float64)
        gains[best], covered[nearer] = -np.inf, after[:, 0]
    return rows[chosen]


def _doubt(probabilities: Probabilities, schema: Schema) -> Probabilities:
    """1 less the gap between each row's two likeliest classes, of which "no relation" is one."""
    related = probabilities.sum(axis=1) if schema.single_label else probabilities.max(axis=1)
    second, first = np.sort(np.column_stack([probabilities, np.clip(1 - related, 0, 1)]), axis=1)[:, -2:].T
    doubt: Probabilities = 1 - (first - second)
    return doubt
