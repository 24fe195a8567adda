"""Letting one cheap member answer the clearly unrelated pairs, so that the others need not read them."""

from collections.abc import Mapping, Sequence

import numpy as np

from ipre.config.settings import Settings
from ipre.corpus.records import Answer, Split
from ipre.metrics.f1 import LEAST_AGREEMENT, real_na_weight
from ipre.metrics.probabilities import Probabilities

# With fewer answers on dev, the loss of one in fifty could not be seen.
_LEAST_ANSWERS = 100
_LEAST_SAVING = 0.1


class Screen(Settings):
    member: str
    threshold: float  # a bag whose every relation is under it is NA
    agreement: float  # F1 against the answers of all members, on dev
    work: float  # the share of the work that is left, on text that is 94% NA


def choose_screen(
    tables: Mapping[str, Probabilities], costs: Mapping[str, float], answers: Sequence[Answer], dev: Split
) -> Screen | None:
    """The member that leaves the least work, with the highest threshold that keeps the ensemble's answers."""
    said = np.array([len(answer) for answer in answers])
    if said.sum() < _LEAST_ANSWERS:
        return None
    gold = list(dev.gold().values())
    real = np.where([bool(answer) for answer in gold], 1, real_na_weight(gold))
    reading = real * [len(bag.sentences) for bag in dev.bags]
    # Losing this share of the answers gives the least agreement. Half of it is kept in hand for unseen text.
    allowed = (1 - LEAST_AGREEMENT) / (2 - LEAST_AGREEMENT)

    screens = []
    for name, table in tables.items():
        peaks = table.max(axis=1)
        order = np.argsort(peaks)
        lost = np.maximum(*((counts[order].cumsum() / counts.sum()) for counts in (said, said * real)))
        threshold = float(peaks[order[np.searchsorted(lost, allowed, side="right")]])
        passed, own = peaks >= threshold, costs[name] / sum(costs.values())
        kept = said[passed].sum()
        work = own + (1 - own) * reading[passed].sum() / reading.sum()
        screens.append(Screen(member=name, threshold=threshold, agreement=2 * kept / (kept + said.sum()), work=work))
    best = min(screens, key=lambda screen: screen.work)
    return best if best.work < 1 - _LEAST_SAVING else None
