"""An ensemble's results as Markdown: each member, both tracks with and without rules, and the gain's interval.

python benchmarks/ensemble_scores.py DATA ENSEMBLE [OTHER_MODEL]

The gain is over OTHER_MODEL, or else over the member that is best on dev.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import ipre
from ipre.api import corpus_of
from ipre.corpus.records import Answer

SPLITS = ("dev", "test")


def paired_gain(gold: Sequence[Answer], first: Sequence[Answer], second: Sequence[Answer]) -> str:
    """The first's F1 less the second's, with its 95% interval over 2,000 resamples of the bags."""
    weights = np.random.default_rng(0).multinomial(len(gold), np.full(len(gold), 1 / len(gold)), 2000)
    weights = np.vstack([np.ones(len(gold)), weights])

    def f1(answers: Sequence[Answer]) -> np.ndarray:
        pairs = list(zip(gold, answers, strict=True))
        return 2 * (weights @ [len(g & a) for g, a in pairs]) / (weights @ [len(g) + len(a) for g, a in pairs])

    gain, *resampled = f1(first) - f1(second)
    return "{:+.3f} ({:+.3f} to {:+.3f})".format(gain, *np.percentile(resampled, [2.5, 97.5]))


def main(data: str, folder: str, other: str | None = None) -> None:
    model, corpus = ipre.load(folder), corpus_of(data)
    if model.ensemble is None:
        sys.exit(f"{folder} is no ensemble.")
    runs = Path(folder).parent
    for verdict in sorted(model.ensemble.verdicts, key=lambda verdict: verdict.name):
        scores = (ipre.evaluate(runs / verdict.name, data=data, split=split, keywords="none").f1 for split in SPLITS)
        dev, test = scores
        print(f"| {verdict.name} | {dev:.3f} | {test:.3f} | {'yes' if verdict.kept else 'no'} |")
    for track in ("bag", "sent"):
        for keywords in ("none", "auto"):
            scores = (ipre.evaluate(model, data=data, split=s, track=track, keywords=keywords).f1 for s in SPLITS)
            print("| {} track, keywords {} | {:.3f} | {:.3f} |".format(track, keywords, *scores))
    rival = ipre.load(other or runs / model.ensemble.verdicts[0].name)
    gains = (
        paired_gain(list(split.gold().values()), model.on_split(split).answers, rival.on_split(split).answers)
        for split in map(corpus.split, SPLITS)
    )
    print("| gain over {} | {} | {} |".format(rival.path.name, *gains))


if __name__ == "__main__":
    main(*sys.argv[1:])
