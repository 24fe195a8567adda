"""The official IPRE score, and the scores usual for one label per example."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from ipre.corpus.records import Answer, Schema

# The share of NA bags in IPRE's official test set.
REAL_NA_SHARE = 0.94
# The F1 against a model's own answers that a quicker way of running it must keep.
LEAST_AGREEMENT = 0.98


@dataclass(frozen=True)
class Score:
    """Counts of (id, relation) pairs, "no relation" left out."""

    right: int  # the true positives
    predicted: float  # whole, unless NA is weighted
    gold: int

    @property
    def precision(self) -> float:
        """0 where nothing is predicted."""
        return self.right / self.predicted if self.predicted else 0.0

    @property
    def recall(self) -> float:
        """0 where there is no gold relation."""
        return self.right / self.gold if self.gold else 0.0

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        return 2 * self.right / (self.predicted + self.gold) if self.right else 0.0

    def as_dict(self) -> dict[str, float]:
        """The scores and the counts, under the keys that JSON output has."""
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

    def totals(self) -> dict[str, float]:
        """`as_dict` without the scores of each class."""
        return {key: value for key, value in self.as_dict().items() if not isinstance(value, dict)}


def micro_score(gold: Iterable[Answer], predicted: Iterable[Answer]) -> Score:
    """The score over all relations, of answers in the same order as the gold ones."""
    true_positives = predicted_count = gold_count = 0
    for (truth, answer), count in Counter(zip(gold, predicted, strict=True)).items():
        true_positives += count * len(truth & answer)
        predicted_count += count * len(answer)
        gold_count += count * len(truth)
    return Score(true_positives, predicted_count, gold_count)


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


def na_weight(gold: Sequence[Answer], na_share: float | None) -> float:
    """How much each NA example has to count, for them to make up this share."""
    related = sum(map(bool, gold))
    if na_share is None or related in (0, len(gold)):
        return 1.0
    return na_share / (1 - na_share) * related / (len(gold) - related)


def real_na_weight(gold: Sequence[Answer]) -> float:
    """Weights NA examples up to their share in real text, and never down."""
    return max(1.0, na_weight(gold, REAL_NA_SHARE))


def score_at_na_share(
    gold: Mapping[str, Answer], predicted: Mapping[str, Answer], schema: Schema, na_share: float
) -> Evaluation:
    """As `score_answers`, with false alarms on NA examples weighted as if those made up this share."""
    plain, extra = score_answers(gold, predicted, schema), na_weight(list(gold.values()), na_share) - 1
    alarms = Counter(name for item_id, truth in gold.items() if not truth for name in predicted[item_id])
    scores = {n: Score(s.right, s.predicted + extra * alarms[n], s.gold) for n, s in plain.per_relation.items()}
    return Evaluation(plain.right, plain.predicted + extra * alarms.total(), plain.gold, scores)


def per_class(true_positives: Iterable[str], predicted: Iterable[str], gold: Iterable[str]) -> dict[str, Score]:
    """Each argument names the class of every item that it counts."""
    correct, of_predicted, of_gold = Counter(true_positives), Counter(predicted), Counter(gold)
    return {name: Score(correct[name], of_predicted[name], of_gold[name]) for name in of_predicted | of_gold}


def _per_relation(gold: Sequence[Answer], predicted: Sequence[Answer]) -> dict[str, Score]:
    true_positives = map(frozenset.intersection, gold, predicted)
    return per_class(*map(chain.from_iterable, (true_positives, predicted, gold)))
