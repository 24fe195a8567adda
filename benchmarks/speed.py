"""Members beside the padded and the tuned baseline, on one encoder and the same sentences, from text to answers.

python benchmarks/speed.py [DATA] [--encoder E] [--sentences N]

Without DATA it reads the demo's sample. The members are barely trained, so their int8 is timed without being checked.
"""

import csv
import random
import statistics
import tempfile
import time
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, cast

import click
from measuring import Cost, apart, command, print_header, print_row, timed

import ipre
from ipre.api import corpus_of
from ipre.config.defaults import load_config
from ipre.corpus.mentions import locate
from ipre.corpus.sample import write_sample

Rows = Sequence[Mapping[str, str]]
KINDS: dict[str, dict[str, Any]] = {
    **{layout: {"layout": layout} for layout in ("one-pass", "marked", "joined")},
    "KSBERT": {"kind": "ksbert"},
}
TRAININGS = {
    **KINDS,
    "marked, every weight and token": {"layout": "marked", "freeze_embeddings": False, "context": None},
}
# One pass over every sentence, in steps of about 32 sentences as the baselines take.
EVERY_SENTENCE = {"epochs": 1, "na_drop": 0, "oversample_to": 0, "max_sentences": 14, "batch_size": 16}
WARM_UP = 32
ONE_PAIR = {
    "head": "王立诚",
    "tail": "李怀远",
    "sentence": "王立诚少年时随家人迁居上海，后来拜在著名画家李怀远门下，学习山水画长达十二年整。",
}


def sample_rows(data: Path) -> Rows:
    """Bags of two sentences, in random order. No text occurs twice, so nothing is saved by sharing."""
    bags = list(corpus_of(data).split("train").bags)
    random.Random(0).shuffle(bags)
    rows: dict[str, dict[str, str]] = {}
    for bag in bags:
        fresh = dict.fromkeys(s.text for s in bag.sentences if s.text not in rows and not locate(bag, s).fault)
        for text in list(fresh)[:2] if len(fresh) > 1 else []:
            relation = min(bag.relations or ["NA"])
            rows[text] = {"head": bag.head, "tail": bag.tail, "sentence": text, "relation": relation}
    return list(rows.values())


def limits(encoder: str, rows: Rows) -> tuple[dict[str, float], float]:
    """The matrix-product operations a second at each precision, and those in one sentence's forward pass."""
    import torch
    from baselines import marked
    from transformers import AutoConfig, AutoTokenizer

    from ipre.nn import int8
    from ipre.nn.devices import current_device, fastest_precision, precision_name

    device = current_device()
    size = 2048 if device.type == "cpu" else 65536
    left, right = torch.randn(size, 768, device=device), torch.randn(3072, 768, device=device)
    products = {"fp32": partial(torch.mm, left, right.T)}
    half = fastest_precision(device)
    products[precision_name(half)] = partial(torch.mm, left.to(half), right.to(half).T)
    if device.type == "cpu" and int8.is_supported():
        products["int8"] = partial(torch._int_mm, left.char(), right.char().T)
    peaks = {name: 2 * size * 768 * 3072 / min(timed(one).seconds for _ in range(30)) for name, one in products.items()}
    shape = AutoConfig.from_pretrained(encoder)
    weights = shape.num_hidden_layers * shape.hidden_size * (4 * shape.hidden_size + 2 * shape.intermediate_size)
    tokens = statistics.mean(map(len, AutoTokenizer.from_pretrained(encoder)(list(map(marked, rows)))["input_ids"]))
    return peaks, 2 * weights * tokens


def baseline(encoder: str, tuned: bool, task: str, rows: Rows) -> Cost:
    from baselines import Baseline

    work = getattr(Baseline(encoder, tuned), task)
    work(rows[: WARM_UP if tuned else 4])
    return timed(lambda: work(rows))


def make_member(name: str, settings: Mapping[str, Any], rows: Rows, runs: Path) -> None:
    """A barely trained member, with int8 ranges that are not checked."""
    from ipre.members.base import BagClassifier
    from ipre.nn import int8
    from ipre.store.networks import read_member, save_int8_ranges

    (folder,) = ipre.train(rows, name=name, runs=runs, epochs=1, **settings).folder.networks()
    member = cast(BagClassifier, read_member(folder))
    member.freeze_for_prediction()
    with int8.observing(member.encoder) as ranges:
        member.answers(corpus_of(rows).split("train"))
    save_int8_ranges(ranges, folder)


def member_predicts(path: Path, exact: bool, rows: Rows) -> tuple[Cost, float]:
    """The cost of all rows, and the median seconds of one pair."""
    model = ipre.load(path, exact=exact)
    model.predict(rows[-WARM_UP:])
    cost = timed(lambda: model.predict(rows))
    return cost, statistics.median(timed(lambda: model.predict([ONE_PAIR])).seconds for _ in range(50))


def member_trains(encoder: str, settings: Mapping[str, Any], rows: Rows) -> Cost:
    import numpy as np

    from ipre.corpus.records import Split
    from ipre.store.networks import new_member
    from ipre.training.processes import Processes
    from ipre.training.trainer import Trainer, batch_size_for

    corpus, config = corpus_of(rows), load_config(None, {"encoder": encoder, **EVERY_SENTENCE, **settings})
    train = corpus.split("train").followed_by(corpus.split("dev"))
    member = new_member(config, corpus.schema, train)
    processes = Processes()
    member.config = config.model_copy(update={"batch_tokens": member.training_tokens(processes.device)})
    size = batch_size_for(config.batch_size, len(train.bags))
    first = member.plan_training(Split("train", train.bags[:size], ""))
    trainer = Trainer(member, first, train, Path(tempfile.mkdtemp()), processes)
    trainer.step(range(min(size, len(train.bags))), 1.0)

    def one_epoch() -> None:
        trainer.plan = member.plan_training(train)
        examples = trainer.plan.sample_epoch(np.random.default_rng(0))
        for start in range(0, len(examples), size):
            trainer.step(examples[start : start + size], 1.0)

    return timed(one_epoch)


def write_rows(path: Path, rows: Rows) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, ["head", "tail", "sentence"], extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    return path


class Table:
    """Starts with the two baselines, and sets every later row against them."""

    def __init__(self, task: str, encoder: str, rows: Rows, peaks: Mapping[str, float], operations: float) -> None:
        self.peaks, self.operations = peaks, operations
        self.half = next(name for name in ("bf16", "fp16", "fp32") if name in peaks)
        print_header(task.title(), "Sentences a second", "x tuned", "x padded", "Of the limit", "Peak GB")
        # The padded way's time does not depend on the sentences, so a few serve.
        samples = [rows[: 32 if task == "train" else 64], rows]
        costs = [apart(baseline, encoder, bool(n), task, own) for n, own in enumerate(samples)]
        self.padded, self.tuned = (len(own) / cost.seconds for own, cost in zip(samples, costs, strict=True))
        self.add("Padded baseline", "fp32", len(samples[0]), costs[0])
        self.add("Tuned baseline", self.half, len(rows), costs[1])

    def add(self, name: str, precision: str, sentences: int, cost: Cost) -> None:
        speed = sentences / cost.seconds
        ratios = f"{speed / self.tuned:.2f}", f"{speed / self.padded:.1f}"
        share = speed * self.operations / self.peaks[precision]
        print_row(f"{name}, {precision}", f"{speed:.1f}", *ratios, f"{share:.0%}", f"{cost.gigabytes:.1f}")


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path), required=False)
@click.option("--encoder", default="bert")
@click.option("--sentences", default=1024, help="To predict. The training and the large file grow with it.")
def main(data: Path | None, encoder: str, sentences: int) -> None:
    encoder, began = load_config(None, {"encoder": encoder}).encoder_id, time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        runs = Path(scratch)
        rows = sample_rows(data or write_sample(runs / "data"))
        predicted, trained, large = rows[:sentences], rows[: sentences * 3 // 8], rows[: 4 * sentences]
        peaks, operations = apart(limits, encoder, predicted)
        print("Matrix products, billions of operations a second:", {k: round(v / 1e9) for k, v in peaks.items()})
        for kind, settings in KINDS.items():
            apart(make_member, kind, {"encoder": encoder, **settings}, rows[:WARM_UP], runs)

        table, latencies = Table("predict", encoder, predicted, peaks, operations), {}
        precisions = [table.half, *(["int8"] if "int8" in peaks else [])]
        for kind in KINDS:
            for precision in precisions:
                cost, latencies[kind, precision] = apart(member_predicts, runs / kind, precision != "int8", predicted)
                table.add(kind, precision, len(predicted), cost)
        cost = command("predict", write_rows(runs / "large.csv", large), "--model", runs / "one-pass")
        table.add(f"one-pass, `ipre predict` on {len(large):,} rows", precisions[-1], len(large), cost)

        print_header("One pair", "Loaded member, ms", "`ipre predict`, s")
        one = write_rows(runs / "one.csv", [ONE_PAIR])
        for (kind, precision), seconds in latencies.items():
            options = ["--model", runs / kind, *([] if precision == "int8" else ["--exact"])]
            whole = statistics.median(command("predict", one, *options).seconds for _ in range(3))
            print_row(f"{kind}, {precision}", f"{seconds * 1000:.1f}", f"{whole:.2f}")

        table = Table("train", encoder, trained, peaks, 3 * operations)
        for name, settings in TRAININGS.items():
            table.add(name, table.half, len(trained), apart(member_trains, encoder, settings, trained))
    print(f"\nMeasured in {(time.monotonic() - began) / 60:.0f} minutes.")


if __name__ == "__main__":
    main()
