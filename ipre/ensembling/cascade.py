"""Letting one cheap member answer the clearly unrelated pairs, so that the others need not read them."""

from collections.abc import Mapping, Sequence

import numpy as np

from ipre.corpus.records import Answer, Split
from ipre.metrics.f1 import LEAST_AGREEMENT, real_na_weight
from ipre.metrics.probabilities import Probabilities
from ipre.store.ensemble_folder import Cascade

# With fewer answers on dev, the loss of one in fifty could not be seen.
_LEAST_ANSWERS = 100
_LEAST_SAVING = 0.1


def choose_cascade(
    tables: Mapping[str, Probabilities],
    costs: Mapping[str, float],
    answers: Sequence[Answer],
    dev: Split,
    running_text_answers: Sequence[Answer] = (),
) -> Cascade | None:
    """The member that leaves the least work, with the highest threshold that keeps the ensemble's answers on dev.

    It also keeps those at the threshold for running text. None where too little would be saved.
    """
    predicted = np.array([len(answer) for answer in answers])
    if predicted.sum() < _LEAST_ANSWERS:
        return None
    gold = list(dev.gold().values())
    real = np.where([bool(answer) for answer in gold], 1, real_na_weight(gold))
    reading = real * [len(bag.sentences) for bag in dev.bags]
    to_keep = [predicted, predicted * real]
    if any(running_text_answers):
        to_keep.append(real * [len(answer) for answer in running_text_answers])
    # Losing this share of the answers gives the least agreement. Half of it is kept in hand for unseen text.
    allowed = (1 - LEAST_AGREEMENT) / (2 - LEAST_AGREEMENT)

    cascades = []
    for name, table in tables.items():
        peaks = table.max(axis=1)
        order = np.argsort(peaks)
        lost = np.max([counts[order].cumsum() / counts.sum() for counts in to_keep], axis=0)
        threshold = float(peaks[order[np.searchsorted(lost, allowed, side="right")]])
        passed, own = peaks >= threshold, costs[name] / sum(costs.values())
        kept = predicted[passed].sum()
        work = own + (1 - own) * reading[passed].sum() / reading.sum()
        agreement = 2 * kept / (kept + predicted.sum())
        cascades.append(Cascade(member=name, threshold=threshold, agreement=agreement, work=work))
    best = min(cascades, key=lambda cascade: cascade.work)
    return best if best.work < 1 - _LEAST_SAVING else None
