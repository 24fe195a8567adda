"""Each layout on a device: whether it answers as the CPU does, and its speed beside tuned transformers.

python benchmarks/gpu_check.py [--device cuda]

It needs no network. The encoder has BERT's shape and random weights, and the sentences are random characters, about 40
to a sentence. It ends with status 1 if the answers differ. A speed under the aim is only reported.
"""

import random
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
import torch
import transformers
from baselines import Baseline
from measuring import print_header, print_row, timed
from speed import Rows, member_trains

import ipre
from ipre.api import corpus_of
from ipre.members.base import BagClassifier
from ipre.nn.devices import current_device, fastest_precision, precision_name
from ipre.store.networks import read_member
from ipre.utils.runtime import Runtime, running

LAYOUTS = ("one-pass", "marked", "joined")
AIM = 2.0
# Of the spread of the log-odds between bags. bf16 on a CPU gives up to 0.04, and another bag's answers over 1.
MOST_ERROR = 0.2
_CHARACTERS = [chr(0x4E00 + number) for number in range(21000)]
_COMPARED_BAGS, _PREDICTION_BATCH = 24, 256
# Bags in a step, of two sentences each: the default, and enough to fill a large card.
_STEP_SIZES = (16, 128)


def write_encoder(folder: Path, layers: int, width: int) -> str:
    """A checkpoint of BERT with random weights, whose path is returned."""
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "@", "#", "。", *_CHARACTERS]
    shape = {"num_hidden_layers": layers, "hidden_size": width, "intermediate_size": 4 * width}
    torch.manual_seed(0)
    config = transformers.BertConfig(vocab_size=len(words), num_attention_heads=max(1, width // 64), **shape)
    transformers.BertModel(config).save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(words) + "\n", encoding="utf-8")
    return str(folder)


def random_rows(count: int) -> Rows:
    """Bags of two sentences, half of them related."""
    rng = random.Random(0)

    def text(shortest: int, longest: int) -> str:
        return "".join(rng.choices(_CHARACTERS, k=rng.randint(shortest, longest)))

    rows = []
    for _ in range(count // 2):
        head, tail, relation = text(2, 3), text(2, 3), rng.choice(["NA", "NA", "父亲", "老师"])
        for _ in range(2):
            sentence = f"{text(0, 20)}{head}{text(1, 20)}{tail}{text(0, 28)}。"
            rows.append({"head": head, "tail": tail, "sentence": sentence, "relation": relation})
    return rows


def error_against_cpu(model: ipre.Model, rows: Rows) -> float:
    """How far the log-odds lie from the CPU's in fp32, as a share of how far those differ between bags."""
    bags = corpus_of(rows).split("train").bags[:_COMPARED_BAGS]
    reference = read_member(model.folder.networks()[0])
    assert isinstance(reference, BagClassifier)
    reference.fixed_precision = torch.float32
    both = reference.predict(bags), model.as_classifier().probabilities(bags)
    expected, found = (np.log(values / (1 - values)) for values in both)
    return float(np.sqrt(np.mean((found - expected) ** 2)) / expected.std(axis=0).mean())


def baseline_speed(encoder: str, task: str, batch: int, rows: Rows) -> float:
    """Sentences a second."""
    work = getattr(Baseline(encoder, tuned=True, batch=batch), task)
    work(rows[: 2 * batch])
    return len(rows) / timed(lambda: work(rows)).seconds


def print_speed(task: str, layout: str, speed: float, tuned: float) -> None:
    print_row(
        task, layout, f"{speed:.0f}", f"{tuned:.0f}", f"{speed / tuned:.2f}", "yes" if speed >= AIM * tuned else "no"
    )


def measure(encoder: str, rows: Rows, runs: Path, device: str) -> dict[str, float]:
    """Print the speeds, and return each layout's error."""
    print_header("Task", "Layout", "Sentences a second", "Tuned transformers", "Times as fast", f"At least {AIM:g}")
    errors, tuned = {}, baseline_speed(encoder, "predict", _PREDICTION_BATCH, rows)
    for layout in LAYOUTS:
        # A stated precision spares the conversion to int8.
        precision = precision_name(fastest_precision(current_device()))
        brief: dict[str, Any] = {"layout": layout, "epochs": 1, "oversample_to": 0, "precision": precision}
        model = ipre.train(rows[:64], encoder=encoder, name=layout, runs=runs, device=device, **brief)
        errors[layout] = error_against_cpu(model, rows)
        model.predict(rows[: 2 * _PREDICTION_BATCH])
        print_speed("Predicting", layout, len(rows) / timed(partial(model.predict, rows)).seconds, tuned)
    trained = rows[: len(rows) // 4]
    for size in _STEP_SIZES:
        tuned = baseline_speed(encoder, "train", 2 * size, trained)
        for layout in LAYOUTS:
            cost = member_trains(encoder, {"layout": layout, "batch_size": size}, trained)
            print_speed(f"Training, {size} bags a step", layout, len(trained) / cost.seconds, tuned)
    return errors


@click.command(help=__doc__)
@click.option("--device", default="cuda")
@click.option("--sentences", default=16384, help="To predict. A quarter as many are trained on.")
@click.option("--layers", default=12)
@click.option("--width", default=768)
def main(device: str, sentences: int, layers: int, width: int) -> None:
    began = time.monotonic()
    transformers.logging.disable_progress_bar()
    with running(Runtime(device)), tempfile.TemporaryDirectory() as scratch:
        try:
            found = current_device()
        except ipre.IpreError as error:
            sys.exit(str(error))
        name = torch.cuda.get_device_name(found) if found.type == "cuda" else found.type
        print(f"{name}, in {precision_name(fastest_precision(found))}, with torch {torch.__version__}.")
        encoder = write_encoder(Path(scratch, "encoder"), layers, width)
        errors = measure(encoder, random_rows(sentences), Path(scratch, "runs"), device)
    print_header("Layout", f"Error against the CPU, at most {MOST_ERROR}")
    for layout, share in errors.items():
        print_row(layout, f"{share:.4f}")
    print(f"\nMeasured in {time.monotonic() - began:.0f} seconds.")
    if not all(share <= MOST_ERROR for share in errors.values()):
        sys.exit(f"{name} does not give the CPU's answers.")


if __name__ == "__main__":
    main()
