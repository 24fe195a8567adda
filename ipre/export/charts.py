"""The numbers behind the report's charts."""

from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from sklearn.metrics import average_precision_score, precision_recall_curve

from ipre.corpus.records import Answer
from ipre.metrics.probabilities import Decisions, Probabilities
from ipre.store.member_folder import EpochLog

_CURVE_POINTS = 200
_MATRIX_RELATIONS = 40


class Curve(NamedTuple):
    name: str
    points: list[tuple[float, float]]
    bold: bool = False


class Confusion(NamedTuple):
    """Gold in rows and predicted in columns: the relations, then all rarer ones if `pooled`, then no relation."""

    relations: list[str]
    pooled: int  # how many relations share the last row and column but one
    counts: list[list[int]]


def loss_curve(name: str, log: Sequence[EpochLog]) -> Curve:
    """The training loss against epochs done. A member that logged only each epoch's mean has one point an epoch."""
    points = []
    for entry in log:
        losses = entry.losses or [entry.loss]
        points += [(entry.epoch - 1 + done / len(losses), loss) for done, loss in enumerate(losses, 1)]
    return Curve(name, points)


def confusion_matrix(
    gold: Sequence[Answer], predicted: Sequence[Answer], most: int | None = _MATRIX_RELATIONS
) -> Confusion:
    """Each relation's row sums to its gold count, and its column to its predicted count.

    Where a bag has several labels, each missed one is set against one wrong one, and the rest against no relation.
    """
    cells: Counter[tuple[str | None, str | None]] = Counter()
    for (truth, answer), count in Counter(zip(gold, predicted, strict=True)).items():
        pairs = [
            *((name, name) for name in truth & answer),
            *zip_longest(sorted(truth - answer), sorted(answer - truth)),
        ]
        cells.update(dict.fromkeys(pairs or [(None, None)], count))
    in_gold, in_predicted = (Counter(name for answer in side for name in answer) for side in (gold, predicted))
    names = sorted(in_gold | in_predicted, key=lambda name: (-in_gold[name], -in_predicted[name], name))
    most = len(names) if most is None else most
    places = {name: min(place, most) for place, name in enumerate(names)}
    counts = np.zeros((len(set(places.values())) + 1,) * 2, int)
    for (row, column), count in cells.items():
        counts[-1 if row is None else places[row], -1 if column is None else places[column]] += count
    return Confusion(names[:most], len(names[most:]), counts.tolist())


def precision_recall(name: str, gold: Decisions, values: Probabilities, gold_total: int, bold: bool = False) -> Curve:
    """Over all (bag, relation) pairs. `gold_total` also counts relations that the model does not know."""
    reachable = gold.sum() / gold_total
    precision, recall, _ = precision_recall_curve(gold.ravel(), values.ravel(), drop_intermediate=True)
    kept = np.unique(np.linspace(0, len(recall) - 2, _CURVE_POINTS).astype(int))
    average = average_precision_score(gold.ravel(), values.ravel()) * reachable
    points = list(zip((recall[kept] * reachable).tolist(), precision[kept].tolist(), strict=True))
    return Curve(f"{name} (AP {average:.3f})", points, bold)
