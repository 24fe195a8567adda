"""Which bags an epoch trains on."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ipre.corpus.records import Answer


def sample_epoch(
    answers: Sequence[Answer],
    oversample_to: int,
    na_drop: float | Literal["auto"],
    rng: np.random.Generator,
    hardness: NDArray[np.float32] | None = None,
) -> NDArray[np.int64]:
    """Indices of the epoch's bags, shuffled: rare classes repeated, NA bags thinned out in favour of hard ones."""
    positive = [index for index, answer in enumerate(answers) if answer]
    na = np.array([index for index, answer in enumerate(answers) if not answer], dtype=np.int64)
    if na_drop == "auto":
        na_drop = 1 - len(positive) / max(len(na), len(positive), 1)

    holders = defaultdict(list)
    for index in positive:
        for relation in answers[index]:
            holders[relation].append(index)
    counts = Counter({relation: len(indices) for relation, indices in holders.items()})
    repeats: list[int] = []
    # Rarest first: a repeated bag also counts towards its other relations.
    for relation in sorted(holders, key=lambda name: (len(holders[name]), name)):
        if (missing := oversample_to - counts[relation]) > 0:
            added = np.resize(rng.permutation(holders[relation]), missing).tolist()
            counts.update(name for index in added for name in answers[index])
            repeats += added

    kept_na = na[rng.random(len(na)) >= na_drop]
    if hardness is not None:
        kept_na = na[draw(hardness[na], rng)[: len(kept_na)]]
    return rng.permutation(np.concatenate([np.array(positive + repeats, dtype=np.int64), kept_na]))


def draw(weights: NDArray[np.float32], rng: np.random.Generator) -> NDArray[np.intp]:
    """The order in which the items come when drawn by weight, without replacement."""
    return np.argsort(rng.exponential(size=len(weights)) / weights)
