"""Models' time on dev, with its NA bags repeated until they are 94%, beside a reference model run exactly.

python benchmarks/real_text.py DATA REFERENCE MODEL...

Of the mix a random 300 bags are timed, and the agreement is worked out on the whole of it.
"""

import random
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from measuring import print_header, print_row, timed

import ipre
from ipre.api import corpus_of
from ipre.corpus.records import Answer, Bag
from ipre.inference.records import Predictor
from ipre.metrics.bootstrap import f1_of, tally
from ipre.metrics.f1 import REAL_NA_SHARE, na_weight

_TIMED = 300


def numbered(bags: Sequence[Bag]) -> list[Bag]:
    """A bag that was drawn before gets one more full stop each time, so that nothing is saved by sharing."""
    drawn: Counter[str] = Counter()
    varied = []
    for bag in bags:
        ending = "。" * drawn[bag.id]
        varied.append(bag._replace(sentences=tuple(s._replace(id="1", raw=s.raw + ending) for s in bag.sentences)))
        drawn[bag.id] += 1
    return varied


def answers(predictor: Predictor, bags: Sequence[Bag]) -> list[Answer]:
    return [frozenset(r["relation"] for r in found["relations"]) for found in predictor.predict_bags(bags)]


def main(data: str, reference: str, *folders: str) -> None:
    dev = corpus_of(data).labelled_split("dev")
    weight = na_weight(list(dev.gold().values()), REAL_NA_SHARE)
    weights = [1 if bag.relations else weight for bag in dev.bags]
    mix, whole = numbered(random.Random(0).choices(dev.bags, weights, k=_TIMED)), numbered(dev.bags)
    print_header("Model", "Way", "Seconds", "Times as fast", "F1 against its exact answers")
    predictor = Predictor.for_pairs(ipre.load(reference, exact=True).as_classifier())
    predictor.predict_bags(mix[:16])
    first = timed(partial(predictor.predict_bags, mix)).seconds
    print_row(reference, "exact", f"{first:.1f}", 1, "")
    del predictor
    for folder in folders:
        exact: list[Answer] = []
        for way in ("exact", "int8", "int8 and screen"):
            predictor = Predictor.for_pairs(ipre.load(folder, exact=way == "exact").as_classifier())
            if way == "int8 and screen" and predictor.decider.gate is None:
                continue
            if way == "int8":
                predictor = replace(predictor, decider=replace(predictor.decider, gate=None))
            predicted = answers(predictor, whole)
            exact = exact or predicted
            seconds = timed(partial(predictor.predict_bags, mix)).seconds
            agreement = f1_of(weights @ tally(exact, predicted))
            print_row(folder, way, f"{seconds:.1f}", f"{first / seconds:.1f}", f"{agreement:.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
