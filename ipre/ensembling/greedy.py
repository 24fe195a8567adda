"""Greedy selection with replacement and one tuned threshold, each averaged over resamples of dev."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ipre.config.recipe import Method
from ipre.corpus.records import Answer, Schema
from ipre.ensembling.voting import weighted_mean
from ipre.metrics.bootstrap import f1_of, tally
from ipre.metrics.f1 import na_weight, real_na_weight
from ipre.metrics.probabilities import USUAL_THRESHOLD, Probabilities, decide, to_answers, to_decisions

Weights = NDArray[np.float64]  # [members], summing to 1
Blocks = NDArray[np.intp]

FOLDS = 5
# Bags are resampled in random blocks, so that the work does not grow with dev.
_BLOCKS, _RESAMPLES, _STEPS = 100, 40, 12
# A member under this share of the largest weight is not worth its time.
_LEAST_WEIGHT = 0.25
_THRESHOLDS = np.linspace(0.1, 0.95, 35)
_LEAST_RELATED = 30


class Choice(NamedTuple):
    weights: Weights
    threshold: float
    # Each bag's answer from what was chosen without it: the ensemble's, and the best single member's.
    held_out: list[Answer]
    held_out_alone: list[Answer]


def choose(tables: Sequence[Probabilities], gold: Sequence[Answer], schema: Schema, method: Method) -> Choice:
    dev = _Dev(tables, gold, schema, method)
    blocks = np.arange(len(dev.products))
    folds = [blocks[blocks % FOLDS != fold] for fold in range(FOLDS)]
    fold_of = dev.block_of % FOLDS

    def held_out(means: Sequence[Probabilities], thresholds: Sequence[float]) -> list[Answer]:
        decisions = np.zeros_like(dev.truth)
        for fold, (mean, threshold) in enumerate(zip(means, thresholds, strict=True)):
            decisions[fold_of == fold] = decide(mean[fold_of == fold], schema, threshold)
        return to_answers(decisions, schema.relations)

    def f1(answers: Sequence[Answer]) -> float:
        return float(f1_of(tally(gold, answers, dev.na_weight).sum(axis=0)))

    weights, fixed = dev.weights(blocks), method.fixed_threshold
    means = [weighted_mean(tables, dev.weights(fold)) for fold in folds]
    outcomes = [dev.outcomes(table) for table in tables]
    thresholds, threshold = [fixed] * FOLDS, fixed
    alone_thresholds = [[fixed] * len(tables)] * FOLDS
    if method.threshold == "auto" and not schema.single_label and sum(map(bool, gold)) >= _LEAST_RELATED:
        tuned = [dev.threshold(dev.outcomes(mean), fold) for mean, fold in zip(means, folds, strict=True)]
        if f1(held_out(means, tuned)) > f1(held_out(means, thresholds)):
            thresholds, threshold = tuned, dev.threshold(dev.outcomes(weighted_mean(tables, weights)), blocks)
            alone_thresholds = [[dev.threshold(own, fold) for own in outcomes] for fold in folds]

    rivals = [
        max(range(len(tables)), key=lambda member: dev.f1_at(outcomes[member], fold, own[member]))
        for fold, own in zip(folds, alone_thresholds, strict=True)
    ]
    alone = held_out([tables[n] for n in rivals], [own[n] for own, n in zip(alone_thresholds, rivals, strict=True)])
    return Choice(weights, threshold, held_out(means, thresholds), alone)


def greedy_weights(products: NDArray[np.float64]) -> Weights:
    """Add, again and again, the member that most lowers the mean's squared error; keep the best mix on the way.

    `products` [members, members] holds the inner products of the members' errors.
    """
    counts, mixes = np.zeros(len(products)), []
    for step in range(1, _STEPS + 1):
        counts[np.argmin(2 * products @ counts + products.diagonal())] += 1
        mixes.append(counts / step)
    return min(mixes, key=lambda mix: float(mix @ products @ mix))


class _Dev:
    def __init__(self, tables: Sequence[Probabilities], gold: Sequence[Answer], schema: Schema, method: Method) -> None:
        self.schema, self.method = schema, method
        self.truth = to_decisions(gold, schema.relations)
        self.related = np.array([bool(answer) for answer in gold])
        self.na_weight, self.real_na_weight = na_weight(gold, method.na_share), real_na_weight(gold)
        self.block_of = np.random.default_rng(0).permutation(len(gold)) % _BLOCKS
        self.gold_counts = np.bincount(self.block_of, [len(answer) for answer in gold])
        # Members train on about as many NA bags as others. Counting NA for more would favour the merely timid.
        scale = np.where(self.related, 1, np.sqrt(min(1.0, na_weight(gold, 0.5)))).astype(np.float32)[:, None]
        products = []
        for block in range(len(self.gold_counts)):
            rows = np.flatnonzero(self.block_of == block)
            errors = np.stack([((table[rows] - self.truth[rows]) * scale[rows]).ravel() for table in tables])
            products.append(errors @ errors.T)
        self.products = np.array(products, dtype=np.float64)

    def weights(self, blocks: Blocks) -> Weights:
        resampled = np.tensordot(_resamples(blocks), self.products[blocks], 1)
        mean = np.mean([greedy_weights(products) for products in resampled], axis=0)
        kept: Weights = np.where(mean >= _LEAST_WEIGHT * mean.max(), mean, 0)
        return kept / kept.sum()

    def outcomes(self, values: Probabilities) -> NDArray[np.float64]:
        """[blocks, thresholds, 3]: the answers that are right, that are wrong on related bags, and on NA bags."""
        single = self.schema.single_label
        rows, columns = np.nonzero(decide(values, self.schema, float(_THRESHOLDS[0])))
        passed = len(_THRESHOLDS) - 1 if single else np.searchsorted(_THRESHOLDS, values[rows, columns]) - 1
        kinds = np.where(self.truth[rows, columns], 0, np.where(self.related[rows], 1, 2))
        counts = np.zeros((len(self.products), len(_THRESHOLDS), 3))
        np.add.at(counts, (self.block_of[rows], np.maximum(passed, 0), kinds), 1)
        return counts[:, ::-1].cumsum(axis=1)[:, ::-1]

    def f1_at(self, outcomes: NDArray[np.float64], blocks: Blocks, threshold: float) -> float:
        return float(self._curves(outcomes, blocks, np.ones((1, len(blocks))), self.na_weight)[0, _place(threshold)])

    def threshold(self, outcomes: NDArray[np.float64], blocks: Blocks) -> float:
        """The mean of the resamples' best thresholds."""
        curves = self._curves(outcomes, blocks, _resamples(blocks), self.na_weight)
        best = curves == curves.max(axis=1, keepdims=True)
        threshold = round(float(np.mean(best @ _THRESHOLDS / best.sum(axis=1))), 2)
        if self.method.na_share is None:
            # Real text has far more unrelated pairs than most dev sets, and must not lose by the change.
            real = self._curves(outcomes, blocks, np.ones((1, len(blocks))), self.real_na_weight)[0]
            if real[_place(threshold)] < real[_place(USUAL_THRESHOLD)]:
                return USUAL_THRESHOLD
        return threshold

    def _curves(
        self, outcomes: NDArray[np.float64], blocks: Blocks, draws: NDArray[np.float64], weight: float
    ) -> NDArray[np.float64]:
        """F1 [draws, thresholds]."""
        sums = np.tensordot(draws, outcomes[blocks], 1)
        total = sums @ [1, 1, weight] + (draws @ self.gold_counts[blocks])[:, None]
        return f1_of(np.stack([2 * sums[..., 0], total], axis=-1))


def _resamples(blocks: Blocks) -> NDArray[np.float64]:
    """How often each resample holds each block."""
    draws = np.random.default_rng(0).integers(max(1, len(blocks)), size=(_RESAMPLES, len(blocks)))
    return (draws[:, :, None] == np.arange(len(blocks))).sum(axis=1, dtype=np.float64)


def _place(threshold: float) -> int:
    return int(np.abs(_THRESHOLDS - threshold).argmin())
