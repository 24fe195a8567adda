"""Which of a bag's sentences carry its relation, from the members' sentence scores and the keywords."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ipre.config.settings import Settings
from ipre.corpus.records import NO_RELATION, Answer, Bag, Schema, Split
from ipre.decision.keywords import KeywordRules
from ipre.ensembling.greedy import FOLDS
from ipre.metrics.bootstrap import Gain, Tallies, f1_of, paired_gain
from ipre.metrics.probabilities import Probabilities
from ipre.utils.ragged import segment_ids, starts_of

_CUES = 6
_LEAST_ANSWERED = 30
_NEWTON_STEPS = 12
_FLOOR = 1e-3


class Candidates(NamedTuple):
    """Each relation of each bag's answer, with each of the bag's sentences."""

    rows: NDArray[np.int64]  # the sentence, counted bag by bag
    columns: NDArray[np.int64]  # the relation
    keyword: NDArray[np.bool_]
    # 1; the keyword; the sentence's score; the bag's best score; the relation's share of the bag's scores;
    # the share of the bag's sentences that hold a keyword.
    cues: NDArray[np.float64]

    @classmethod
    def of(
        cls, bags: Sequence[Bag], answers: Sequence[Answer], scores: Probabilities, schema: Schema, rules: KeywordRules
    ) -> "Candidates":
        starts = starts_of([len(bag.sentences) for bag in bags]).tolist()
        rows: list[int] = []
        columns, sizes, keywords, totals = [], [], [], []
        for bag, answer, start in zip(bags, answers, starts, strict=True):
            if answer and bag.sentences:
                own = range(start, start + len(bag.sentences))
                passed = [rules.supported(answer, bag, sentence) for sentence in bag.sentences]
                for name in sorted(answer):
                    rows += own
                    keywords += [name in names for names in passed]
                    columns.append(schema.relations.index(name))
                    sizes.append(len(own))
                    totals.append(scores[start : own.stop].sum())
        groups, firsts, keyword = segment_ids(sizes), starts_of(sizes), np.array(keywords, dtype=bool)
        places = np.array(rows, dtype=np.int64), np.array(columns, dtype=np.int64)[groups]
        score = scores[places].astype(np.float64)
        of_bag = (
            _log_odds(np.maximum.reduceat(score, firsts)),
            np.add.reduceat(score, firsts) / np.maximum(totals, _FLOOR),
            np.add.reduceat(keyword.astype(np.float64), firsts) / sizes,
        )
        cues = [np.ones(len(rows)), keyword, _log_odds(score), *(cue[groups] for cue in of_bag)]
        return cls(*places, keyword, np.stack(cues, axis=1))


class Conversion(Settings):
    """A sentence carries a relation where its cues, so weighted, sum to over 0."""

    weights: list[float] = Field(min_length=_CUES, max_length=_CUES)
    gain: Gain  # in sentence F1 over the keywords alone, cross-validated on dev

    def sentence_answers(
        self, bags: Sequence[Bag], answers: Sequence[Answer], scores: Probabilities, schema: Schema, rules: KeywordRules
    ) -> list[Answer]:
        """One for each sentence, bag by bag."""
        found = Candidates.of(bags, answers, scores, schema, rules)
        kept = found.cues @ self.weights > 0
        carried = [NO_RELATION] * len(scores)
        for row, column in zip(found.rows[kept].tolist(), found.columns[kept].tolist(), strict=True):
            carried[row] = carried[row] | {schema.relations[column]}
        return carried


def fit_conversion(
    dev: Split, answers: Sequence[Answer], scores: Probabilities, schema: Schema, rules: KeywordRules
) -> Conversion | None:
    """None where dev is too small, or the keywords alone do as well on its held-out bags."""
    gold = [sentence.relations or NO_RELATION for bag in dev.bags for sentence in bag.sentences]
    if sum(map(bool, answers)) < _LEAST_ANSWERED:
        return None
    found = Candidates.of(dev.bags, answers, scores, schema, rules)
    pairs = zip(found.rows.tolist(), found.columns.tolist(), strict=True)
    right = np.array([schema.relations[column] in gold[row] for row, column in pairs])
    bag_of = segment_ids([len(bag.sentences) for bag in dev.bags])
    gold_counts, owners = np.bincount(bag_of, list(map(len, gold)), len(dev.bags)), bag_of[found.rows]

    def tallies(kept: NDArray[np.bool_]) -> Tallies:
        hits, said = (np.bincount(owners, counted, len(dev.bags)) for counted in (kept & right, kept))
        return np.stack([2 * hits, said + gold_counts], axis=1)

    # An answer raises F1 if its chance of being right is over half of that F1.
    bar = _log_odds(f1_of(tallies(found.keyword).sum(axis=0)) / 2)

    def fitted(chosen: NDArray[np.bool_]) -> NDArray[np.float64]:
        weights = _logistic_regression(found.cues[chosen], right[chosen])
        weights[0] -= bar
        return weights

    folds = (np.random.default_rng(0).permutation(len(dev.bags)) % FOLDS)[owners]
    held_out = np.zeros(len(right), dtype=bool)
    for fold in range(FOLDS):
        held_out[folds == fold] = found.cues[folds == fold] @ fitted(folds != fold) > 0
    gain = paired_gain(tallies(held_out), tallies(found.keyword))
    return Conversion(weights=fitted(np.ones_like(right)).tolist(), gain=gain) if gain.value > 0 else None


def _logistic_regression(cues: NDArray[np.float64], right: NDArray[np.bool_]) -> NDArray[np.float64]:
    """By Newton's method, because importing scikit-learn takes longer than all the rest of `ipre ensemble`."""
    penalty = np.diag([0.01] + [1.0] * (_CUES - 1))
    weights = np.zeros(_CUES)
    for _ in range(_NEWTON_STEPS):
        chance = (1 + np.tanh(cues @ weights / 2)) / 2
        curvature = cues.T * (chance * (1 - chance)) @ cues + penalty
        weights -= np.linalg.solve(curvature, cues.T @ (chance - right) + penalty @ weights)
    return weights


def _log_odds(chance: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.log((chance + _FLOOR) / (1 - chance + _FLOOR))
