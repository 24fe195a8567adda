"""A model's F1 on both tracks, and its gains over rivals with 95% paired bootstrap intervals over bags.

python benchmarks/accuracy.py DATA SPLIT MODEL [RIVAL]...
"""

import sys
from collections.abc import Mapping

import numpy as np
from measuring import print_header, print_row

import ipre
from ipre.api import corpus_of
from ipre.corpus.records import Answer, Split
from ipre.evaluation.result_files import track_answers
from ipre.metrics.bootstrap import Tallies, f1_of, paired_gain, tally
from ipre.metrics.f1 import REAL_NA_SHARE, na_weight
from ipre.utils.ragged import starts_of


def tallies(model: ipre.Model, split: Split) -> dict[str, Tallies]:
    gold, plain = list(split.gold().values()), model.on_split(split).answers
    final, labels = list(model.on_track(split, "bag").values()), split.sentence_gold()

    def by_bag(answers: Mapping[str, Answer]) -> Tallies:
        counts = tally([labels[one] for one in split.sentence_ids], [answers[one] for one in split.sentence_ids])
        return np.add.reduceat(counts, starts_of([len(bag.sentences) for bag in split.bags]))

    return {
        "Bags, no rules": tally(gold, plain),
        "Bags": tally(gold, final),
        "Bags, 94% NA": tally(gold, final, na_weight(gold, REAL_NA_SHARE)),
        "Sentences, keywords alone": by_bag(track_answers(split, plain, "sent", model.rules)),
        "Sentences": by_bag(model.on_track(split, "sent")),
    }


def main(data: str, name: str, *folders: str) -> None:
    split = corpus_of(data).labelled_split(name)
    own, *rivals = scored = [tallies(ipre.load(folder), split) for folder in folders]
    print_header(name, *own)
    for folder, counts in zip(folders, scored, strict=True):
        print_row(folder, *(f"{f1_of(one.sum(axis=0)):.3f}" for one in counts.values()))
    for folder, counts in zip(folders[1:], rivals, strict=True):
        print_row(f"Gain over {folder}", *(paired_gain(own[key], counts[key]) for key in own))
    print("\nSentence scores over keywords alone:", paired_gain(own["Sentences"], own["Sentences, keywords alone"]))


if __name__ == "__main__":
    main(*sys.argv[1:])
