"""Which members join the ensemble: the strong ones that are unlike each other."""

from collections.abc import Mapping

from ipre.probabilities import Decisions
from ipre.recipe import Method
from ipre.settings import Settings

# 0.72 is not under 0.9 x 0.8, though in floating point it is.
_ROUNDING = 1e-12


class Verdict(Settings):
    name: str
    f1: float | None
    kept: bool
    reason: str


def similarity(first: Decisions, second: Decisions) -> float:
    """F1 of the bags that get the same answer other than NA, among those that either member answers."""
    answered = first.any(axis=1)
    total = int(answered.sum() + second.any(axis=1).sum())
    same = int((answered & (first == second).all(axis=1)).sum())
    return 2 * same / total if total else 1.0


def select(f1: Mapping[str, float], similarities: Mapping[str, Mapping[str, float]], method: Method) -> list[Verdict]:
    """One verdict a member, from best to worst; equals are taken in the order of their names."""
    floor = method.min_f1_ratio * max(f1.values())
    verdicts: list[Verdict] = []
    for name in sorted(f1, key=lambda name: (-f1[name], name)):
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
