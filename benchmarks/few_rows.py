"""Weighted F1 on people14's test file after a few hundred training rows: from BERT, from `people`, and by review.

python benchmarks/few_rows.py people14 [--rows N] [--draws N] [--way WAY]... [--set KEY=VALUE]...

The corpus's own labels stand in for whoever corrects the rows that `--order review` puts first.
"""

import json
import random
import tempfile
from pathlib import Path
from typing import Any

import click
from measuring import print_header, print_row
from sklearn.metrics import f1_score

import ipre
from ipre.config.settings import parse_assignments

NO_RELATION = "unknown"
WAYS = ("bert", "people", "review")
Rows = list[dict[str, Any]]


def read_rows(path: Path) -> Rows:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def unlabelled(rows: Rows) -> Rows:
    return [{key: value for key, value in row.items() if key != "relation"} for row in rows]


def most_worth_checking(rows: Rows, count: int) -> Rows:
    answers = ipre.load("people").predict(unlabelled(rows), order="review")
    return [rows[number - 1] for pair in answers for number in pair["rows"]][:count]


def weighted_f1(train: Rows, test: Rows, settings: dict[str, Any]) -> float:
    with tempfile.TemporaryDirectory() as runs:
        model = ipre.train(ipre.Data(train, per_sentence=True, na_label=NO_RELATION), runs=runs, **settings)
        answers = sorted(model.predict(unlabelled(test)), key=lambda answer: answer["rows"])
    predicted = [answer["relations"][0]["relation"] if answer["relations"] else NO_RELATION for answer in answers]
    return float(f1_score([row["relation"] for row in test], predicted, average="weighted"))


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--rows", "count", default=300)
@click.option("--draws", default=3)
@click.option("--way", "ways", multiple=True, type=click.Choice(WAYS), default=WAYS)
@click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE")
def main(data: Path, count: int, draws: int, ways: tuple[str, ...], assignments: tuple[str, ...]) -> None:
    train, test = read_rows(data / "train.jsonl"), read_rows(data / "test.jsonl")
    print_header("Way", "Draw", "Weighted F1")
    for way in ways:
        for draw in range(1, draws + 1):
            shuffled = random.Random(draw).sample(train, len(train))
            # Each draw reviews another half of the rows, or all would choose the same.
            rows = most_worth_checking(shuffled[: len(train) // 2], count) if way == "review" else shuffled[:count]
            settings = {"seed": draw, **parse_assignments(assignments)}
            score = weighted_f1(rows, test, settings if way == "bert" else settings | {"start_from": "people"})
            print_row(way, draw, f"{score:.3f}")


if __name__ == "__main__":
    main()
