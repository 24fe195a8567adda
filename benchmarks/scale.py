"""Every command at the size of the official IPRE release and at ten times it, on a tiny encoder.

python benchmarks/scale.py [COMMAND]...

The corpus is the demo's sample, repeated under new names.
"""

import csv
import random
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
from measuring import Cost, apart, command, print_header, print_row, timed

from ipre.api import corpus_of
from ipre.corpus.corpus import SPLITS
from ipre.corpus.records import Bag
from ipre.corpus.sample import write_sample
from ipre.metrics.probabilities import ProbabilityTable, to_decisions

# Bags and sentences.
OFFICIAL = {"train": (37_948, 287_351), "dev": (5_416, 38_417), "test": (10_849, 77_092)}
MEMBERS, RELATED = 16, 0.06
_NAMES = [chr(code) for code in range(0x5000, 0x5400)]
_FILLER = " 据 当时 的 报道 ， 这 件 事 在 很多 年 以后 仍 被 人们 提起"
_TINY = ["--set", "encoder=../encoder", "--set", "epochs=1", "--set", "batch_size=64", "--set", "learning_rate=5e-3"]
COMMANDS = {
    "inspect": ["inspect"],
    "ensemble": ["ensemble", "--runs", "cached"],
    "make-submission": ["make-submission", "--track", "sent", "--runs", "cached"],
    "evaluate": ["evaluate", "submissions/result_sent.txt"],
    "report": ["report", "--runs", "cached"],
    "train-member": ["train-member", *_TINY],
    "convert": ["convert", "--model", "../tiny"],
    "distill": ["distill", "--model", "../tiny", *_TINY],
    "predict": ["predict", "pairs.csv", "--model", "../tiny", "--out", "answers.csv"],
    "extract": ["extract", "text.txt", "--names", "names.txt", "--model", "../tiny", "--out", "found.jsonl"],
}


def write_encoder(folder: Path, sample: Path) -> None:
    import transformers

    text = "".join(path.read_text(encoding="utf-8") for path in sample.rglob("*.txt")) + _FILLER + "@#"
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted({*"".join(text.split()), *_NAMES})]
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 16}
    transformers.logging.disable_progress_bar()
    architecture = transformers.AutoConfig.for_model("bert", vocab_size=len(words), **sizes)
    transformers.AutoModel.from_config(architecture).save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(words), encoding="utf-8")


def renamed(templates: Sequence[Bag], bags: int, sentences: int, rng: random.Random) -> Iterator[tuple[Bag, list[str]]]:
    related, unrelated = ([bag for bag in templates if bool(bag.relations) == side] for side in (True, False))
    for number in range(bags):
        bag = rng.choice(related if rng.random() < RELATED else unrelated)
        head, tail = ("".join(rng.choices(_NAMES, k=3)) for _ in range(2))
        texts = [sentence.raw.replace(bag.head, head).replace(bag.tail, tail) for sentence in bag.sentences]
        count = sentences // bags + (number < sentences % bags)
        yield bag._replace(head=head, tail=tail), [f"{rng.choice(texts)}{_FILLER} {n}" for n in range(count)]


def write_corpus(folder: Path, sample: Path, times: int) -> None:
    small, rng, data = corpus_of(sample), random.Random(0), folder / "data"
    data.mkdir(parents=True)
    shutil.copy(sample / "relation2id.txt", data)
    for split, (bags, sentences) in OFFICIAL.items():
        lines: dict[str, list[str]] = {"bag_relation": [], "sent": [], "sent_relation": []}
        for number, (bag, texts) in enumerate(renamed(small.split("train").bags, bags * times, sentences * times, rng)):
            labels = " ".join(small.schema.result_numbers[n] for n in small.schema.labels(bag.relations or frozenset()))
            ids = [f"{split.upper()}_SENT_ID_{len(lines['sent']) + n:06}" for n in range(len(texts))]
            pair = f"{bag.head}\t{bag.tail}"
            lines["bag_relation"].append(f"{split.upper()}_BAG_ID_{number:06}\t{pair}\t{' '.join(ids)}\t{labels}\n")
            lines["sent"] += [f"{one}\t{pair}\t{text}\n" for one, text in zip(ids, texts, strict=True)]
            lines["sent_relation"] += [f"{one}\t{labels}\n" for one in ids]
        for kind, own in lines.items():
            (data / f"{kind}_{split}.txt").write_text("".join(own), encoding="utf-8")

    test = corpus_of(data).split("test").bags
    rows = [(bag.head, bag.tail, sentence.text) for bag in test for sentence in bag.sentences]
    with (folder / "pairs.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("head", "tail", "sentence"), *rows])
    (folder / "text.txt").write_text("".join(f"{row[2]}。\n" for row in rows), encoding="utf-8")
    (folder / "names.txt").write_text("\n".join(set(chain.from_iterable(row[:2] for row in rows))), encoding="utf-8")


def write_tables(folder: Path) -> None:
    """Members of another toolkit, which know the labels up to noise."""
    corpus, rng = corpus_of(folder / "data"), np.random.default_rng(0)
    relations = corpus.schema.relations
    for split in map(corpus.split, ("dev", "test")):
        truth = to_decisions(list(split.gold().values()), relations)
        sizes = [len(bag.sentences) for bag in split.bags]
        for member in range(MEMBERS):
            for name, ids, signs in (
                (split.name, list(split.gold()), truth),
                (f"{split.name}.sentences", split.sentence_ids, np.repeat(truth, sizes, axis=0)),
            ):
                odds = np.exp(np.float32(7) * signs - 6 + 2 * rng.standard_normal(signs.shape, dtype=np.float32))
                table = ProbabilityTable(ids, relations, odds / (1 + odds))
                table.save(folder / "cached" / f"m{member}" / "tables" / f"{name}.npz")


def read_corpus(data: Path) -> Cost:
    return timed(lambda: list(map(corpus_of(data).split, SPLITS)))


def main(*chosen: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        sample = write_sample(root / "sample")
        apart(write_encoder, root / "encoder", sample)
        command(
            "train-member",
            "--data",
            sample,
            "--runs",
            root,
            "--name",
            "tiny",
            *_TINY,
            "--set",
            "epochs=30",
            folder=sample,
        )
        folders = [root / "1", root / "10"]
        for folder in folders:
            apart(write_corpus, folder, sample, int(folder.name))
            apart(write_tables, folder)

        def report(name: str, small: Cost, large: Cost) -> None:
            times = f"{small.seconds:.1f}", f"{large.seconds:.0f}", f"{large.seconds / small.seconds:.1f}"
            print_row(name, *times, f"{large.gigabytes:.1f}")

        print_header("Work", "Official size, s", "Ten times, s", "Ratio", "Ten times, peak GB")
        report("Reading the corpus", *(apart(read_corpus, folder / "data") for folder in folders))
        for name in chosen or COMMANDS:
            report(f"`{name}`", *(command(*COMMANDS[name], folder=folder) for folder in folders))


if __name__ == "__main__":
    main(*sys.argv[1:])
