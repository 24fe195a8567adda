"""Recall of the labelled names in an OpenNRE file, for each tagger that `ipre extract` could use.

python benchmarks/taggers.py people14/test.jsonl [SPACY_MODEL]
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import rjieba

from ipre.corpus.instances import read_instances
from ipre.corpus.tagger import tag_names


def main(path: str, spacy_model: str | None = None) -> None:
    taggers: dict[str, Callable[[str], set[str]]] = {
        "rjieba, mended": lambda text: {text[start:end] for start, end in tag_names(text)},
        "rjieba": lambda text: {word for word, tag in rjieba.tag(text) if tag.startswith("nr")},
    }
    if spacy_model:
        import spacy

        pipeline = spacy.load(spacy_model, enable=["tok2vec", "ner"])
        taggers["spaCy"] = lambda text: {entity.text for entity in pipeline(text).ents if entity.label_ == "PERSON"}

    rows = read_instances(Path(path)).rows
    for name, tagger in taggers.items():
        tagger("先热身。")
        began = time.process_time()
        found = [tagger(row.sentence.text) for row in rows]
        speed = sum(len(row.sentence.text) for row in rows) / (time.process_time() - began)
        recall = sum((row.head in names) + (row.tail in names) for row, names in zip(rows, found, strict=True))
        print(
            f"{name}: recall {recall / (2 * len(rows)):.3f}, {sum(map(len, found)) / len(rows):.2f} names a sentence, "
            f"{speed:,.0f} characters a second"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
