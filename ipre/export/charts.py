"""The numbers behind the report's charts."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.metrics import average_precision_score, precision_recall_curve

from ipre.corpus.records import Answer
from ipre.metrics.probabilities import Decisions, Probabilities

_RESAMPLES = 1000
_CURVE_POINTS = 200


class Curve(NamedTuple):
    name: str
    points: list[tuple[float, float]]
    bold: bool = False


def precision_recall(name: str, gold: Decisions, values: Probabilities, gold_total: int, bold: bool = False) -> Curve:
    """Over all (bag, relation) pairs. `gold_total` also counts relations that the model does not know."""
    reachable = gold.sum() / gold_total
    precision, recall, _ = precision_recall_curve(gold.ravel(), values.ravel(), drop_intermediate=True)
    kept = np.unique(np.linspace(0, len(recall) - 2, _CURVE_POINTS).astype(int))
    average = average_precision_score(gold.ravel(), values.ravel()) * reachable
    points = list(zip((recall[kept] * reachable).tolist(), precision[kept].tolist(), strict=True))
    return Curve(f"{name} (AP {average:.3f})", points, bold)


def f1_intervals(
    gold: Sequence[Answer], predicted: Sequence[Answer], relations: Sequence[str]
) -> list[tuple[float, float]]:
    """95% bootstrap intervals over bags: one for each relation, then one for the micro F1."""
    # Drawing bags is the same as drawing how often each kind of (gold, predicted) pair occurs.
    kinds = Counter(zip(gold, predicted, strict=True))
    shares = np.array(list(kinds.values())) / len(gold)
    draws = np.random.default_rng(0).multinomial(len(gold), shares, _RESAMPLES).astype(np.float64)

    def counted(answers: Sequence[Answer]) -> np.ndarray:
        return draws @ np.array([[*(name in answer for name in relations), len(answer)] for answer in answers])

    right = counted([truth & answer for truth, answer in kinds])
    total = counted([truth for truth, _ in kinds]) + counted([answer for _, answer in kinds])
    intervals = []
    for hits, counts in zip(right.T, total.T, strict=True):
        drawn = counts > 0
        low, high = np.percentile(2 * hits[drawn] / counts[drawn], [2.5, 97.5]) if drawn.any() else (0, 0)
        intervals.append((float(low), float(high)))
    return intervals
