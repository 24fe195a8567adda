"""The numbers behind the report's charts."""

from typing import NamedTuple

import numpy as np
from sklearn.metrics import average_precision_score, precision_recall_curve

from ipre.metrics.probabilities import Decisions, Probabilities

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
