"""`extract` beside tuned transformers, on one encoder and the same text.

python benchmarks/running_text.py [TEXT] [--names FILE] [--only layouts|people] [--out FILE]

Without TEXT it reads the model-written text under people/labels. Without a list, `people` finds the names beforehand.
"""

import json
import random
import tempfile
from collections.abc import Sequence
from pathlib import Path

import click
from measuring import Cost, apart, command, print_header, print_row, timed
from speed import WARM_UP, Rows, baseline, make_member, sample_rows

import ipre
from ipre.config.member import ENCODER_ALIASES
from ipre.corpus.sample import write_sample
from ipre.extraction.pairs import Pairing, build_bags
from ipre.extraction.people import name_documents
from ipre.extraction.sentences import read_sentences

ENCODER = ENCODER_ALIASES["bert"]
WRITTEN = Path(__file__).parents[1] / "people" / "labels" / "round-1" / "written.jsonl"
# The baselines would take an hour on a novel, so their time is projected from a random sample.
SAMPLED = 1024


def write_names(text: Path, path: Path) -> None:
    names = {mention["text"] for mention in ipre.load("people").find_people(text) if len(mention["text"]) > 1}
    path.write_text(json.dumps(sorted(names)))


def ordered_pairs(text: Path, names: Path) -> Rows:
    """Each sentence once for each ordered pair in it, as a classifier of given pairs has to read it."""
    bags = build_bags(name_documents(read_sentences(text), names, None), Pairing())
    return [
        {"head": one.raw[slice(*one.head_spans[0])], "tail": one.raw[slice(*one.tail_spans[0])], "sentence": one.raw}
        for bag in bags
        for one in bag.sentences
    ]


def tuned_seconds(rows: Rows) -> float:
    sample = random.Random(0).sample(rows, min(len(rows), SAMPLED))
    return apart(baseline, ENCODER, True, "predict", sample).seconds * len(rows) / len(sample)


def member_extracts(path: Path, text: Path, names: Path, warm_up: Rows) -> Cost:
    model = ipre.load(path)
    model.predict(warm_up)
    return timed(lambda: model.extract(text, names))


def print_table(title: str, tuned: float, costs: Sequence[tuple[str, Cost]]) -> None:
    print_header(title, "Seconds", "x tuned", "Peak GB")
    print_row("Tuned baseline", f"{tuned:.1f}", "1.00", "")
    for name, cost in costs:
        print_row(name, f"{cost.seconds:.1f}", f"{tuned / cost.seconds:.2f}", f"{cost.gigabytes:.1f}")


def compare_layouts(text: Path, names: Path | None, runs: Path) -> None:
    if names is None:
        apart(write_names, text, names := runs / "names.json")
    rows, pairs = sample_rows(write_sample(runs / "data"))[:WARM_UP], ordered_pairs(text, names)
    costs = []
    for layout in ("marked", "one-pass"):
        apart(make_member, layout, {"encoder": ENCODER, "layout": layout}, rows, runs)
        costs.append((layout, apart(member_extracts, runs / layout, text, names, rows)))
    print_table(f"{len(pairs):,} ordered pairs in their sentences", tuned_seconds(pairs), costs)


def time_people(text: Path, out: Path) -> None:
    sentences = [{"sentence": sentence.text} for sentence in read_sentences(text)]
    whole = command("extract", text, "--model", "people", "--out", out)
    costs = [("`ipre extract --model people`, start to finish", whole)]
    print_table(f"{len(sentences):,} sentences, each encoded once", tuned_seconds(sentences), costs)


@click.command(help=__doc__)
@click.argument("text", type=click.Path(exists=True, path_type=Path), default=WRITTEN)
@click.option("--names", type=click.Path(exists=True, path_type=Path))
@click.option("--only", type=click.Choice(["layouts", "people"]))
@click.option("--out", type=click.Path(path_type=Path), help="Keep what `people` found here.")
def main(text: Path, names: Path | None, only: str | None, out: Path | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        if only != "people":
            compare_layouts(text, names, Path(scratch))
        if only != "layouts":
            time_people(text, out or Path(scratch) / "graph.html")


if __name__ == "__main__":
    main()
