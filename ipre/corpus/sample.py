"""The demo's data: model-written patterns filled with invented names, laid out as the official release is."""

import random
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ipre.config.settings import PACKAGE, read_yaml
from ipre.errors import Option, OptionError
from ipre.utils.files import write_text

_BAGS = {"train": 900, "dev": 150, "test": 150}
_UNRELATED_SHARE = 0.4


def write_sample(folder: Path) -> Path:
    """Write the demo's data into a folder that holds no other text file, and return the folder."""
    sample = read_yaml(PACKAGE / "data" / "sample.yaml")
    labels = (PACKAGE / "data" / "relations.txt").read_text(encoding="utf-8").split()
    numbers = {label.rpartition("/")[2]: number for number, label in enumerate(labels)}
    files = {"relation2id.txt": [f"{label}\t{n}" for n, label in enumerate(labels)], "story.txt": [sample["story"]]}
    bags = _bags(sample, random.Random(0))
    for split, count in _BAGS.items():
        bag_lines, sentence_lines, label_lines = (
            files.setdefault(f"{split}/{kind}_{split}.txt", []) for kind in ("bag_relation", "sent", "sent_relation")
        )
        for number in range(1, count + 1):
            head, tail, relation, sentences = next(bags)
            ids = [f"{split.upper()}_SENT_ID_{len(sentence_lines) + n + 1:06}" for n in range(len(sentences))]
            bag_lines.append(
                f"{split.upper()}_BAG_ID_{number:06}\t{head}\t{tail}\t{' '.join(ids)}\t{numbers[relation]}"
            )
            for sentence_id, (text, shown) in zip(ids, sentences, strict=True):
                sentence_lines.append(f"{sentence_id}\t{head}\t{tail}\t{text}")
                label_lines.append(f"{sentence_id}\t{numbers[shown]}")

    texts = {folder / name: "\n".join(lines).rstrip() + "\n" for name, lines in files.items()}
    for path in folder.rglob("*.txt"):
        if path.read_bytes() != texts.get(path, "").encode():
            raise OptionError(
                f"{path} is not the demo's own file, and would be in its way.", "Choose another {}.", Option("out")
            )
    for path, text in texts.items():
        write_text(path, text)
    return folder


def _bags(sample: Mapping[str, Any], rng: random.Random) -> Iterator[tuple[str, str, str, list[tuple[str, str]]]]:
    """Head, tail, relation, and each sentence with the relation that it shows. No pair comes twice."""
    given = {sex: sample[sex].split() for sex in ("male", "female")}
    given["any"] = given["male"] + given["female"]
    used = set()
    while True:
        tie = rng.choice(sample["ties"])
        a, b, c = (rng.choice(sample["surnames"].split()) + rng.choice(given[s]) for s in (tie["a"], tie["b"], "any"))
        if len({a, b, c}) < 3 or frozenset((a, b)) in used:
            continue
        used.add(frozenset((a, b)))
        head, tail, relation = rng.choice([(a, b, tie["relation"]), (b, a, tie["reverse"])])
        if rng.random() < _UNRELATED_SHARE:
            relation = "NA"
        telling = sample["unrelated"] if relation == "NA" else tie["patterns"]
        patterns = [(pattern, relation) for pattern in rng.sample(telling, rng.randint(1, 2))]
        if rng.random() < 0.3:
            patterns.insert(rng.randint(0, 1), (rng.choice(sample["unrelated"]), "NA"))
        people = str.maketrans({"A": a, "B": b, "C": c})
        yield head, tail, relation, [(pattern.translate(people), shown) for pattern, shown in patterns]
