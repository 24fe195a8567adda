"""Greedy selection with replacement and one tuned threshold, each averaged over resamples of dev."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ipre.config.recipe import USUAL_THRESHOLD, Method
from ipre.corpus.records import Answer, Schema
from ipre.decision.sentence_filter import FOLDS
from ipre.decision.thresholds import LEAST_BAGS, BlockedDev, Blocks, Outcomes, place_of
from ipre.decision.voting import weighted_mean
from ipre.metrics.bootstrap import f1_of
from ipre.metrics.f1 import na_weight
from ipre.metrics.probabilities import Probabilities, decide, to_answers

Weights = NDArray[np.float64]  # [members], summing to 1

_STEPS = 12
# A member under this share of the largest weight is not worth its time.
_LEAST_WEIGHT = 0.25


class Choice(NamedTuple):
    weights: Weights
    threshold: float
    member_thresholds: list[float]  # each member's own, to compare it with the ensemble
    # Each bag's answer from what was chosen without its fold: the ensemble's, and the best single member's.
    held_out: list[Answer]
    held_out_alone: list[Answer]


def choose(
    tables: Sequence[Probabilities],
    gold: Sequence[Answer],
    keys: Iterable[str],
    schema: Schema,
    method: Method,
    given: Sequence[float] | None = None,
) -> Choice:
    """The members' weights, unless `given`, and the threshold, from dev tables. Bags with equal `keys` share a fold."""
    dev = _Tuner(tables, gold, keys, schema, method)

    def weights_on(blocks: Blocks) -> Weights:
        return dev.weights(blocks) if given is None else np.array(given) / sum(given)

    outcomes = [dev.outcomes(table) for table in tables]

    def member_thresholds(blocks: Blocks, of_ensemble: float) -> list[float]:
        """Like is compared with like: a member is tuned where the ensemble is."""
        is_tuned = of_ensemble != method.fixed_threshold
        return [dev.threshold(own, blocks) if is_tuned else of_ensemble for own in outcomes]

    together, alone = np.zeros_like(dev.truth), np.zeros_like(dev.truth)
    # Every choice is made again for each fold, also whether to tune at all.
    for held, rest in _folds(dev.blocks):
        rows = np.isin(dev.block_of, held)
        mean = weighted_mean(tables, weights_on(rest))
        threshold = dev.threshold(dev.outcomes(mean), rest)
        together[rows] = decide(mean[rows], schema, threshold)
        thresholds = member_thresholds(rest, threshold)
        best = int(
            np.argmax([dev.f1(own, rest, threshold) for own, threshold in zip(outcomes, thresholds, strict=True)])
        )
        alone[rows] = decide(tables[best][rows], schema, thresholds[best])

    weights = weights_on(dev.blocks)
    threshold = dev.threshold(dev.outcomes(weighted_mean(tables, weights)), dev.blocks)
    held_out = (to_answers(side, schema.relations) for side in (together, alone))
    return Choice(weights, threshold, member_thresholds(dev.blocks, threshold), *held_out)


def greedy_weights(products: NDArray[np.float64]) -> Weights:
    """Add, again and again, the member that most lowers the mean's squared error; keep the best mix on the way.

    `products` [members, members] holds the inner products of the members' errors.
    """
    counts, mixes = np.zeros(len(products)), []
    for step in range(1, _STEPS + 1):
        counts[np.argmin(2 * products @ counts + products.diagonal())] += 1
        mixes.append(counts / step)
    return min(mixes, key=lambda mix: float(mix @ products @ mix))


def _folds(blocks: Blocks) -> list[tuple[Blocks, Blocks]]:
    """Each fold's blocks, and all the others."""
    return [(blocks[fold::FOLDS], np.delete(blocks, np.s_[fold::FOLDS])) for fold in range(FOLDS)]


class _Tuner(BlockedDev):
    def __init__(
        self,
        tables: Sequence[Probabilities],
        gold: Sequence[Answer],
        keys: Iterable[str],
        schema: Schema,
        method: Method,
    ) -> None:
        super().__init__(gold, keys, schema)
        self.method = method
        self.na_weight = na_weight(gold, method.na_share)
        # Members train on about as many NA bags as others. Counting NA for more would favour the merely timid.
        scale = np.where(self.related, 1, np.sqrt(min(1.0, na_weight(gold, 0.5)))).astype(np.float32)[:, None]
        products = []
        for block in self.blocks:
            rows = np.flatnonzero(self.block_of == block)
            errors = np.stack([((table[rows] - self.truth[rows]) * scale[rows]).ravel() for table in tables])
            products.append(errors @ errors.T)
        self.products = np.array(products, dtype=np.float64)

    def weights(self, blocks: Blocks) -> Weights:
        resampled = np.tensordot(self.resamples(blocks), self.products[blocks], 1)
        mean = np.mean([greedy_weights(products) for products in resampled], axis=0)
        kept: Weights = np.where(mean >= _LEAST_WEIGHT * mean.max(), mean, 0)
        return kept / kept.sum()

    def f1(self, outcomes: Outcomes, blocks: Blocks, threshold: float) -> float:
        place = 0 if self.schema.single_label else place_of(threshold)
        return float(f1_of(self.tallies(outcomes, self.na_weight)[blocks, place].sum(axis=0)))

    def threshold(self, outcomes: Outcomes, blocks: Blocks) -> float:
        """The tuned threshold, if tuning pays in a cross-validation within these blocks."""
        if self.method.threshold != "auto" or self.schema.single_label or self.related.sum() < LEAST_BAGS:
            return self.method.fixed_threshold
        tallies = self.tallies(outcomes, self.na_weight)
        tuned = partial(self.best_threshold, tallies)
        held_out = np.sum([tallies[held, place_of(tuned(rest))].sum(axis=0) for held, rest in _folds(blocks)], axis=0)
        return tuned(blocks) if f1_of(held_out) > self.f1(outcomes, blocks, USUAL_THRESHOLD) else USUAL_THRESHOLD
