"""Dealing groups of examples into a dev set or into folds, by a hash of each group's key.

Unless folds are stratified, a group's place depends on its key alone, so it stays as other examples come and go.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence, Set

import numpy as np
from numpy.typing import NDArray

from ipre.errors import IpreError

DEV_SHARE = 0.1


def pair_key(head: str, tail: str) -> str:
    """The key of two names in either order, so that a father and his son are never parted."""
    return "\t".join(sorted((head.casefold(), tail.casefold())))


def fold_of(keys: Iterable[str], folds: int) -> NDArray[np.int64]:
    """Each key's fold, counted from 0 and independent of its side in `dev_keys`. Few keys may leave a fold empty."""
    return np.array([int(_draw(key, "fold") * folds) for key in keys], dtype=np.int64)


def stratified_folds(keys: Sequence[str], labels: Sequence[Set[str]], folds: int) -> NDArray[np.int64]:
    """Each example's fold, counted from 0. Those with one key stay together, and their order plays no part.

    The groups are sorted by their rarest label and dealt in turn, so each fold gets its share of every label.
    """
    of_group: dict[str, set[str]] = defaultdict(set)
    for key, own in zip(keys, labels, strict=True):
        of_group[key] |= own
    counts = Counter(label for own in of_group.values() for label in own)

    def place(key: str) -> tuple[object, ...]:
        return min(((counts[label], label) for label in of_group[key]), default=(0, "")), _draw(key, "fold"), key

    fold = {key: turn % folds for turn, key in enumerate(sorted(of_group, key=place))}
    return np.array([fold[key] for key in keys], dtype=np.int64)


def dev_keys(keys: Iterable[str], related: Iterable[str], source: object) -> set[str]:
    """About a tenth of the `keys`, of which `related` are those with a relation. `source` names the data in an error.

    Where the hash leaves dev or train with no related key, as it may on little data, that side gets the one nearest
    to it. With fewer than two related keys, that holds for all the keys.
    """
    draws = {key: _draw(key, "dev") for key in keys}
    if len(draws) < 2:
        raise IpreError(f"{source} has too few examples to split off a dev set. Add more, or a dev file.")
    needed = set(related)
    ranked = sorted(needed if len(needed) > 1 else draws, key=draws.__getitem__)
    return ({key for key, draw in draws.items() if draw < DEV_SHARE} | {ranked[0]}) - {ranked[-1]}


def _draw(key: str, purpose: str) -> float:
    """Uniform in [0, 1), and the same on every machine."""
    digest = hashlib.sha256(f"{purpose}\t{key}".encode("utf-8", "surrogatepass")).digest()
    return int.from_bytes(digest[:6]) / (1 << 48)
