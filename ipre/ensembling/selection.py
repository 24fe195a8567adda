"""Which members join the ensemble, and why."""

from collections.abc import Mapping

import numpy as np

from ipre.config.recipe import Method
from ipre.metrics.probabilities import Decisions
from ipre.store.ensemble_folder import Verdict

# 0.72 is not under 0.9 x 0.8, though in floating point it is.
_ROUNDING = 1e-12


def similarity_matrix(decisions: Mapping[str, Decisions]) -> dict[str, dict[str, float]]:
    """F1 of the bags that get the same answer other than NA, among those that either member answers."""
    answered = {name: np.flatnonzero(own.any(axis=1)) for name, own in decisions.items()}

    def similarity(first: str, second: str) -> float:
        rows, total = answered[first], len(answered[first]) + len(answered[second])
        same = int((decisions[first][rows] == decisions[second][rows]).all(axis=1).sum())
        return 2 * same / total if total else 1.0

    return {first: {second: similarity(first, second) for second in decisions} for first in decisions}


def best_first(f1: Mapping[str, float]) -> list[str]:
    """The members' names by falling F1, and equals by name."""
    return sorted(f1, key=lambda name: (-f1[name], name))


def by_weight(f1: Mapping[str, float], weights: Mapping[str, float], given: bool = False) -> list[Verdict]:
    """The verdicts of greedy selection, or of weights that were `given`, the best member first."""
    return [
        Verdict(
            name=name,
            f1=f1[name],
            kept=weights[name] > 0,
            reason=f"weight {weights[name]:.2f}{', as given' if given else ''}"
            if weights[name] or given
            else "seldom lowers the others' error",
            weight=weights[name],
        )
        for name in best_first(f1)
    ]


def select(f1: Mapping[str, float], similarities: Mapping[str, Mapping[str, float]], method: Method) -> list[Verdict]:
    """The paper's rule: the strong members that are unlike each other."""
    floor = method.min_f1_ratio * max(f1.values())
    verdicts: list[Verdict] = []
    for name in best_first(f1):
        nearest = max((v.name for v in verdicts if v.kept), key=similarities[name].__getitem__, default=None)
        if nearest is None:
            kept, reason = True, "the best on dev"
        elif f1[name] < floor - _ROUNDING:
            kept, reason = False, f"F1 is under {method.min_f1_ratio:g} of the best ({floor:.4f})"
        elif (likeness := similarities[name][nearest]) >= method.max_similarity:
            kept, reason = False, f"too like {nearest}: {likeness:.3f} is not under {method.max_similarity:g}"
        else:
            kept, reason = True, f"strong, and unlike those kept (nearest: {nearest}, {likeness:.3f})"
        verdicts.append(Verdict(name=name, f1=f1[name], kept=kept, reason=reason))
    return verdicts
