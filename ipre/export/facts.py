"""Facts: the answers for both orders of a pair, folded into one where they say the same."""

from collections.abc import Sequence
from typing import NamedTuple

from ipre.corpus.kinship import kinship_of, short_name
from ipre.inference.records import Prediction, Relation


class Reading(NamedTuple):
    """A fact as one order of its pair gives it."""

    head: str
    tail: str
    relation: Relation


def fold_facts(predictions: Sequence[Prediction]) -> list[list[Reading]]:
    """Every relation in exactly one fact of one or two readings. Facts and readings come the most probable first."""
    readings = [Reading(p["head"], p["tail"], relation) for p in predictions for relation in p["relations"]]
    facts: list[list[Reading]] = []
    by_pair: dict[tuple[str, str], list[list[Reading]]] = {}
    for reading in sorted(readings, key=lambda reading: -reading.relation["probability"]):
        for fact in by_pair.get((reading.tail, reading.head), ()):
            if len(fact) == 1 and _say_the_same(fact[0].relation["relation"], reading.relation["relation"]):
                fact.append(reading)
                break
        else:
            facts.append([reading])
            by_pair.setdefault((reading.head, reading.tail), []).append(facts[-1])
    return facts


def _say_the_same(there: str, back: str) -> bool:
    kinship = kinship_of(there)
    if kinship is None or not kinship.reverses:
        return there == back
    return kinship_of(back) is not None and short_name(back) in kinship.reverses
