"""A model's F1 on both tracks and average precision, and its gains over rivals with 95% paired bootstrap intervals.

python benchmarks/accuracy.py DATA SPLIT MODEL [RIVAL]...

Average precision is over all (bag, relation) pairs, of the members' mean before the keyword rules and the cascade.
"""

import sys
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from measuring import print_header, print_row
from sklearn.metrics import average_precision_score

import ipre
from ipre.api import corpus_of
from ipre.corpus.records import Answer, Split
from ipre.decision.voting import weighted_mean
from ipre.inference.classifier import Classifier
from ipre.metrics.bootstrap import Tallies, f1_of, paired_gain, tally
from ipre.metrics.f1 import REAL_NA_SHARE, na_weight
from ipre.metrics.probabilities import to_decisions
from ipre.utils.ragged import starts_of


def tallies(classifier: Classifier, split: Split) -> dict[str, Tallies]:
    gold, labels = list(split.gold().values()), split.sentence_gold()
    real, decision = na_weight(gold, REAL_NA_SHARE), classifier.on_split(split)
    in_running_text = classifier.running_text_decider.decide(split.bags, classifier.tables(split))
    by_keywords = replace(classifier.decider, sentence_filter=None).evidence(split.bags, decision.answers, None)
    submitted = classifier.on_track(split, "sent")

    def by_bag(answers: Sequence[Answer]) -> Tallies:
        counts = tally([labels[one] for one in split.sentence_ids], answers)
        return np.add.reduceat(counts, starts_of([len(bag.sentences) for bag in split.bags]))

    return {
        "Bags, no rules": tally(gold, decision.before_rules),
        "Bags": tally(gold, decision.answers),
        "Bags, 94% NA": tally(gold, decision.answers, real),
        "Bags, 94% NA, `extract`'s threshold": tally(gold, in_running_text.answers, real),
        "Sentences, keywords alone": by_bag(by_keywords.sentence_answers(len(submitted), classifier.schema.relations)),
        "Sentences": by_bag([submitted[one] for one in split.sentence_ids]),
    }


def average_precisions(classifier: Classifier, split: Split) -> list[float]:
    """As the split is, and with NA weighted to 94%."""
    gold, relations = list(split.gold().values()), classifier.schema.relations
    truth, mean = to_decisions(gold, relations), weighted_mean(classifier.tables(split), classifier.folder.weights)
    real = np.repeat([1 if answer else na_weight(gold, REAL_NA_SHARE) for answer in gold], len(relations))
    return [average_precision_score(truth.ravel(), mean.ravel(), sample_weight=weights) for weights in (None, real)]


def main(data: str, name: str, *folders: str) -> None:
    split = corpus_of(data).labelled_split(name)
    classifiers = [ipre.load(folder).as_classifier() for folder in folders]
    own, *rivals = scored = [tallies(classifier, split) for classifier in classifiers]
    print_header(name, *own, "AP", "AP, 94% NA", "`extract`'s threshold")
    for folder, classifier, counts in zip(folders, classifiers, scored, strict=True):
        scores = [*(f1_of(one.sum(axis=0)) for one in counts.values()), *average_precisions(classifier, split)]
        print_row(folder, *(f"{score:.3f}" for score in scores), classifier.running_text_decider.threshold)
    for folder, counts in zip(folders[1:], rivals, strict=True):
        print_row(f"Gain over {folder}", *(paired_gain(own[key], counts[key]) for key in own), "", "", "")
    print("\nSentence scores over keywords alone:", paired_gain(own["Sentences"], own["Sentences, keywords alone"]))


if __name__ == "__main__":
    main(*sys.argv[1:])
