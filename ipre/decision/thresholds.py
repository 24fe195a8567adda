"""Tuning a threshold on dev, as the mean of the best one in each of many resamples."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from ipre.config.recipe import USUAL_THRESHOLD
from ipre.corpus.records import Answer, Schema, Split
from ipre.corpus.splits import fold_of, pair_key
from ipre.decision.decider import Decider
from ipre.metrics.bootstrap import f1_of, resample_counts
from ipre.metrics.f1 import real_na_weight
from ipre.metrics.probabilities import Decisions, Probabilities, decide, to_decisions

Blocks = NDArray[np.intp]
# [blocks, thresholds, 3]: the true positives, the false ones on related bags, and the false ones on NA bags.
Outcomes = NDArray[np.float64]

THRESHOLDS = np.concatenate([np.linspace(0.1, 0.95, 35), [0.97, 0.99]])
# With fewer related bags, or NA bags to weight up, dev cannot tell one threshold from another.
LEAST_BAGS = 30
# Bags are resampled in blocks, so that the work does not grow with dev.
_BLOCKS, _RESAMPLES = 100, 40


class BlockedDev:
    """Dev's gold answers, dealt into blocks. Bags with the same one of the `keys` share a block."""

    def __init__(self, gold: Sequence[Answer], keys: Iterable[str], schema: Schema) -> None:
        self.schema = schema
        self.truth = to_decisions(gold, schema.relations)
        self.related = np.array([bool(answer) for answer in gold])
        used, self.block_of = np.unique(fold_of(keys, _BLOCKS), return_inverse=True)
        self.blocks: Blocks = np.arange(len(used))
        self._gold_counts = np.bincount(self.block_of, [len(answer) for answer in gold])

    @staticmethod
    def resamples(blocks: Blocks) -> NDArray[np.float64]:
        """How often each resample holds each of the blocks."""
        return resample_counts(np.ones(len(blocks), dtype=np.int64), _RESAMPLES)

    def outcomes(self, values: Probabilities, possible: Decisions | None = None) -> Outcomes:
        """What each threshold makes of a table [bags, relations], of which only the `possible` may be answers."""
        possible = decide(values, self.schema, 0.0) if possible is None else possible
        rows, columns = np.nonzero(possible & (values > THRESHOLDS[0]))
        passed = np.searchsorted(THRESHOLDS, values[rows, columns]) - 1
        kinds = np.where(self.truth[rows, columns], 0, np.where(self.related[rows], 1, 2))
        counts = np.zeros((len(self.blocks), len(THRESHOLDS), 3))
        np.add.at(counts, (self.block_of[rows], passed, kinds), 1)
        return counts[:, ::-1].cumsum(axis=1)[:, ::-1]

    def tallies(self, outcomes: Outcomes, na_weight: float) -> NDArray[np.float64]:
        """[blocks, thresholds, 2], as `f1_of` takes them."""
        total = outcomes @ [1, 1, na_weight] + self._gold_counts[:, None]
        return np.stack([2 * outcomes[..., 0], total], axis=-1)

    def best_threshold(self, tallies: NDArray[np.float64], blocks: Blocks) -> float:
        """The mean over resamples of these blocks of the threshold with the highest F1."""
        curves = f1_of(np.tensordot(self.resamples(blocks), tallies[blocks], 1))
        best = curves == curves.max(axis=1, keepdims=True)
        return round(float(np.mean(best @ THRESHOLDS / best.sum(axis=1))), 2)


def place_of(threshold: float) -> int:
    """The index of the nearest of `THRESHOLDS`."""
    return int(np.abs(THRESHOLDS - threshold).argmin())


def tune_for_running_text(decider: Decider, dev: Split, tables: Iterable[Probabilities]) -> float | None:
    """The best threshold where 94% of the pairs are unrelated, from the members' tables. None leaves the decider's."""
    gold = list(dev.gold().values())
    related = sum(map(bool, gold))
    if min(related, len(gold) - related) < LEAST_BAGS:
        # A threshold that was lowered for related pairs would let through too many of the others.
        return USUAL_THRESHOLD if not decider.schema.single_label and decider.threshold < USUAL_THRESHOLD else None
    blocked = BlockedDev(gold, (pair_key(bag.head, bag.tail) for bag in dev.bags), decider.schema)
    # What the keyword rules remove is no false alarm at any threshold.
    loosest = decider.at(float(THRESHOLDS[0])).decide(dev.bags, tables)
    outcomes = blocked.outcomes(loosest.probabilities, to_decisions(loosest.answers, decider.schema.relations))
    tuned = blocked.best_threshold(blocked.tallies(outcomes, real_na_weight(gold)), blocked.blocks)
    # Dev's few NA bags can show that a threshold is too low for so many pairs, but hardly that it is too high.
    return max(tuned, decider.threshold)
