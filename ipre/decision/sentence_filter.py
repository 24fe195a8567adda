"""Which of a bag's sentences carry its relation, from the members' sentence scores and the keywords."""

import numpy as np
from numpy.typing import NDArray

from ipre.corpus.records import NO_RELATION, Schema, Split
from ipre.corpus.splits import fold_of, pair_key
from ipre.decision.candidates import Candidates
from ipre.metrics.bootstrap import Tallies, f1_of, paired_gain
from ipre.metrics.probabilities import Probabilities
from ipre.store.ensemble_folder import SentenceFilter
from ipre.utils.ragged import segment_ids, starts_of

FOLDS = 5
_LEAST_ANSWERED = 30
_NEWTON_STEPS = 12
_FLOOR = 1e-3


def margins(fitted: SentenceFilter, found: Candidates, scores: Probabilities) -> NDArray[np.float64]:
    """Over 0 for each candidate that carries its relation, given the sentence scores [sentences, relations]."""
    return _features(found, scores) @ fitted.weights


def fit_sentence_filter(dev: Split, found: Candidates, scores: Probabilities, schema: Schema) -> SentenceFilter | None:
    """Fit to dev's sentence labels. None where dev is too small, or the keywords alone do as well on held-out bags."""
    if len(set(found.bags.tolist())) < _LEAST_ANSWERED:
        return None
    gold = [sentence.relations or NO_RELATION for bag in dev.bags for sentence in bag.sentences]
    features = _features(found, scores)
    correct = np.array([schema.relations[column] in gold[row] for row, column in zip(*found.cells, strict=True)])
    bag_of = np.repeat(found.bags, found.sizes)
    gold_counts = np.bincount(segment_ids([len(b.sentences) for b in dev.bags]), list(map(len, gold)), len(dev.bags))

    def tallies(kept: NDArray[np.bool_]) -> Tallies:
        true_positives, predicted = (np.bincount(bag_of, counted, len(dev.bags)) for counted in (kept & correct, kept))
        return np.stack([2 * true_positives, predicted + gold_counts], axis=1)

    by_keyword = tallies(found.keyword)

    def fitted(bags: NDArray[np.bool_]) -> NDArray[np.float64]:
        weights = _logistic_regression(features[bags[bag_of]], correct[bags[bag_of]])
        # An answer raises F1 if its chance of being right is over half of that F1.
        weights[0] -= _log_odds(f1_of(by_keyword[bags].sum(axis=0)) / 2)
        return weights

    folds = fold_of((pair_key(bag.head, bag.tail) for bag in dev.bags), FOLDS)
    held_out = np.zeros(len(correct), dtype=bool)
    for fold in range(FOLDS):
        held_out[folds[bag_of] == fold] = features[folds[bag_of] == fold] @ fitted(folds != fold) > 0
    gain = paired_gain(tallies(held_out), by_keyword)
    return SentenceFilter(weights=fitted(folds >= 0).tolist(), gain=gain) if gain.value > 0 else None


def _features(found: Candidates, scores: Probabilities) -> NDArray[np.float64]:
    """[candidates, 6]: 1, the keyword, the sentence's score, and three that its whole group shares."""
    firsts, score = starts_of(found.sizes), scores[found.cells].astype(np.float64)
    totals = np.add.reduceat(scores.sum(axis=1, dtype=np.float64)[found.rows], firsts)
    best_score = _log_odds(np.maximum.reduceat(score, firsts))
    share_of_scores = np.add.reduceat(score, firsts) / np.maximum(totals, _FLOOR)
    share_with_keyword = np.add.reduceat(found.keyword.astype(np.float64), firsts) / found.sizes
    shared = (np.repeat(feature, found.sizes) for feature in (best_score, share_of_scores, share_with_keyword))
    return np.stack([np.ones(len(score)), found.keyword, _log_odds(score), *shared], axis=1)


def _logistic_regression(features: NDArray[np.float64], labels: NDArray[np.bool_]) -> NDArray[np.float64]:
    """By Newton's method, because importing scikit-learn takes longer than all the rest of `ipre ensemble`."""
    penalty = np.diag([0.01] + [1.0] * (features.shape[1] - 1))
    weights = np.zeros(features.shape[1])
    for _ in range(_NEWTON_STEPS):
        chance = (1 + np.tanh(features @ weights / 2)) / 2
        curvature = features.T * (chance * (1 - chance)) @ features + penalty
        weights -= np.linalg.solve(curvature, features.T @ (chance - labels) + penalty @ weights)
    return weights


def _log_odds(chance: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.log((chance + _FLOOR) / (1 - chance + _FLOOR))
