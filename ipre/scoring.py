"""The official IPRE score, and the scores usual for one label per example."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from ipre.corpus.records import Answer, Schema


@dataclass(frozen=True)
class Score:
    """Counts of (id, relation) pairs, "no relation" left out."""

    right: int
    predicted: int
    gold: int

    @property
    def precision(self) -> float:
        return self.right / self.predicted if self.predicted else 0.0

    @property
    def recall(self) -> float:
        return self.right / self.gold if self.gold else 0.0

    @property
    def f1(self) -> float:
        return 2 * self.right / (self.predicted + self.gold) if self.right else 0.0

    def as_dict(self) -> dict[str, float]:
        return {key: getattr(self, key) for key in ("precision", "recall", "f1", "right", "predicted", "gold")}


@dataclass(frozen=True)
class Evaluation(Score):
    per_relation: Mapping[str, Score]
    # Over all classes, "no relation" among them. None unless each example has one label.
    accuracy: float | None = None
    weighted_f1: float | None = None

    def as_dict(self) -> dict[str, Any]:
        single = {} if self.accuracy is None else {"accuracy": self.accuracy, "weighted_f1": self.weighted_f1}
        per_relation = {name: score.as_dict() for name, score in self.per_relation.items()}
        return {**super().as_dict(), **single, "per_relation": per_relation}


def micro_score(gold: Iterable[Answer], predicted: Iterable[Answer]) -> Score:
    right = said = wanted = 0
    for (truth, answer), count in Counter(zip(gold, predicted, strict=True)).items():
        right += count * len(truth & answer)
        said += count * len(answer)
        wanted += count * len(truth)
    return Score(right, said, wanted)


def score_answers(gold: Mapping[str, Answer], predicted: Mapping[str, Answer], schema: Schema) -> Evaluation:
    """Score answers, joined to the gold ones by id."""
    truths, answers = list(gold.values()), [predicted[item_id] for item_id in gold]
    total = micro_score(truths, answers)
    accuracy = weighted_f1 = None
    if schema.single_label:
        # The empty name stands for "no relation", which counts as a class here.
        classes = _per_relation(*([answer or frozenset([""]) for answer in side] for side in (truths, answers)))
        accuracy = sum(score.right for score in classes.values()) / len(gold)
        weighted_f1 = sum(score.f1 * score.gold for score in classes.values()) / len(gold)
    scores = _per_relation(truths, answers)
    in_order = {name: scores[name] for name in schema.labels(frozenset(scores)) if name in scores}
    return Evaluation(total.right, total.predicted, total.gold, in_order, accuracy, weighted_f1)


def per_class(right: Iterable[str], predicted: Iterable[str], gold: Iterable[str]) -> dict[str, Score]:
    """Each argument names the class of every item that it counts."""
    hits, said, wanted = Counter(right), Counter(predicted), Counter(gold)
    return {name: Score(hits[name], said[name], wanted[name]) for name in said | wanted}


def _per_relation(gold: Sequence[Answer], predicted: Sequence[Answer]) -> dict[str, Score]:
    right = map(frozenset.intersection, gold, predicted)
    return per_class(*map(chain.from_iterable, (right, predicted, gold)))
