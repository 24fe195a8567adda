"""Pseudo-labels, weights given by hand, comparing runs, and the tables of errors."""

import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import HEADER, QUICK, cli, external_table, family_rows, read_csv, refusal, sets, write, write_csv

import ipre
from ipre.api import corpus_of
from ipre.config.member import MemberConfig
from ipre.corpus.records import Bag, Schema
from ipre.decision.decider import Decision
from ipre.training.pseudo_labels import PseudoLabels, confident_bags
from ipre.training.teachers import read_unlabelled

BRIEF = {"epochs": 1, "scout": False, "precision": "fp32"}
GOLD = ["父亲", "父亲", "老师", "老师", "无关系", "无关系"]


@pytest.fixture
def few():
    """Too few labels to learn from, and a test split whose labels are all wrong."""
    write_csv("few/train.csv", family_rows(12, seed=3))
    write_csv("few/dev.csv", family_rows(100, seed=5))
    write_csv("few/test.csv", [[*row[:3], "老师"] for row in family_rows(400, seed=7)])
    return "few"


def test_pseudo_labels_teach_what_few_labels_cannot(family, few):
    teacher = shutil.copytree(family.path, "teacher")
    command = ["train-member", "--data", few, "--name", "m", *sets(QUICK | {"epochs": 8, "pseudo_from": teacher})]
    assert "teacher labels" in cli(*command).stderr
    without = ipre.train(few, name="without", **QUICK | {"epochs": 8})
    assert (
        ipre.evaluate("runs/m", data=few, split="dev").f1 > 0.9 > 0.6 > ipre.evaluate(without, data=few, split="dev").f1
    )
    assert "already trained" in cli(*command).stderr
    write_csv("more.csv", [row[:3] for row in family_rows(50, seed=8)], HEADER[:3])
    assert "unlabelled files" in refusal(*command, "--set", "pseudo_files=more.csv")


def test_no_pair_of_train_or_dev_gets_a_pseudo_label(family, few):
    new, dev = family_rows(50, seed=8), family_rows(100, seed=5)
    files = [write_csv("a.csv", new), write_csv("b.csv", [[row[1], row[0], *row[2:]] for row in dev])]
    config = MemberConfig(pseudo_from=shutil.copytree(family.path, "teacher"), pseudo_files=files)
    bags = PseudoLabels.of(config, corpus_of(few)).labelled.bags
    truth = {(row[0], row[1]): {row[3]} - {"无关系"} for row in new}
    assert len(bags) > 40 and all(bag.relations == truth[bag.head, bag.tail] for bag in bags)


@pytest.mark.parametrize(("single_label", "kept"), [(False, ["0", "2", "3"]), (True, ["0", "2"])])
def test_only_confident_answers_become_labels(single_label, kept):
    values = np.array([[0.9, 0.05], [0.7, 0.0], [0.1, 0.05], [0.15, 0.15], [0.95, 0.0]])
    # The keyword rules have removed the last answer.
    answers = [frozenset("a")] * 2 + [frozenset()] * 3
    bags = [Bag(str(n), "甲", "乙", ()) for n in range(5)]
    sure = confident_bags(
        bags, Decision(values, answers, answers), Schema(("a", "b"), "NA", single_label), MemberConfig()
    )
    assert [(bag.id, bag.relations) for bag in sure] == [(name, answers[int(name)]) for name in kept]


@pytest.mark.parametrize(("name", "encoding"), [("sent_test.txt", "utf-8"), ("copy.txt", "gb18030")])
def test_the_official_sentences_are_read_as_they_stand(sample, name, encoding):
    (official,) = sample.rglob("sent_test.txt")
    read = read_unlabelled(write(name, official.read_text(encoding="utf-8"), encoding))

    def content(split):
        return {(bag.head, bag.tail, sentence.text) for bag in split.bags for sentence in bag.sentences}

    assert content(read) == content(corpus_of(sample).split("test"))


def test_a_recipe_refuses_a_teacher_that_it_could_not_use_before_it_trains(family, few, sample):
    write("a.yaml", "seed: 2\n"), write("recipe.yaml", "members: [a]\n")
    command = ["run", "recipe.yaml", "--data", few, *sets(BRIEF), "--set"]
    ipre.train(few, name="folded", folds=2, **BRIEF)
    assert "has learnt dev's labels" in refusal(*command, "pseudo_from=runs/folded")
    ipre.ensemble(data=few)
    assert "takes pseudo-labels from" in refusal(*command, "pseudo_from=runs/ensemble")
    assert "with pseudo_from" in refusal(*command, "pseudo_files=few/test.csv")
    assert "other relations" in refusal("train-member", "--data", sample, "--set", f"pseudo_from={family.path}")
    assert not Path("runs/a").exists()


@pytest.fixture
def tables():
    """Six examples, and three members of another toolkit."""
    rows = [[f"甲{n}", f"乙{n}", f"甲{n}和乙{n}" if n else "=甲0和乙0", label] for n, label in enumerate(GOLD)]
    for split in ("train", "dev"):
        write_csv(f"data/{split}.csv", rows)
    for name, values in {
        "good": [[0.9, 0], [0.9, 0], [0, 0.9], [0, 0.9], [0, 0], [0.6, 0]],
        "poor": [[0.3, 0], [0.9, 0], [0.8, 0.1], [0, 0.9], [0, 0.95], [0, 0]],
        "mute": [[0, 0]] * 6,
    }.items():
        external_table(name, "dev", [str(n) for n in range(2, 8)], ["父亲", "老师"], values)


def test_a_bag_that_cannot_be_read_gets_no_pseudo_label():
    values, answers = np.array([[0, 0], [0.01, 0.01]], dtype=np.float32), [frozenset()] * 2
    bags = [Bag(name, "甲", "乙", ()) for name in ("unread", "unrelated")]
    sure = confident_bags(bags, Decision(values, answers, answers), Schema(("a", "b"), "NA"), MemberConfig())
    assert [bag.id for bag in sure] == ["unrelated"]


def test_weights_by_hand_take_the_place_of_selection(tables):
    write("recipe.yaml", "weights: {good: 1, poor: 3, mute: 0}\n")
    assert "weight 0.75, as given" in cli("ensemble", "recipe.yaml").stdout
    model = ipre.load()
    assert dict(zip(model.ensemble.members, model.folder.weights, strict=True)) == {"good": 0.25, "poor": 0.75}
    mean = model.classifier.on_split(corpus_of("data").split("dev")).probabilities
    assert mean[0].tolist() == pytest.approx([0.45, 0])
    assert [verdict.name for verdict in ipre.ensemble(weights={"poor": 2}).ensemble.verdicts] == ["poor"]
    Path("runs/good").rename("runs/trunk-m01")
    printed = cli("ensemble", "--set", "weights={trunk/m01: 1, poor: 0}").stdout
    assert "trunk-m01" in printed and "Gain over" not in printed


def test_weights_that_do_not_fit_the_members_are_refused(tables):
    assert "lacks the members typo" in refusal("ensemble", "--set", "weights={typo: 1}")
    assert "each member a weight" in refusal("ensemble", "--member", "good", "--set", "weights={poor: 1}")
    assert "All weights are 0" in refusal("ensemble", "--set", "weights={poor: 0}")
    assert "weights.poor" in refusal("ensemble", "--set", "weights={poor: -1}")
    assert "each member a weight" in refusal("run", "quick", "--set", "weights={trunk/m01: 1}")


def test_a_comparison_ranks_runs_against_the_best(tables):
    Path("runs/begun/unfinished").mkdir(parents=True)
    ranked = json.loads(cli("compare", "--json").stdout)
    assert [one["name"] for one in ranked] == ["good", "poor", "mute", "begun"]
    assert [one["f1"] for one in ranked] == pytest.approx([8 / 9, 4 / 8, 0, None])
    gain = ranked[1]["gain"]
    assert (
        ranked[0]["gain"] is None and gain["low"] < gain["value"] == pytest.approx(4 / 8 - 8 / 9) and gain["high"] > 0
    )
    assert "Left out: begun, not finished." in cli("compare").stdout
    assert [one.name for one in ipre.compare(["runs/mute", "runs/poor"])] == ["runs/poor", "runs/mute"]
    assert "no model at runs/typo" in refusal("compare", "runs/good", "runs/typo")


def test_a_comparison_shows_what_differs_and_leaves_out_what_learnt_dev(few):
    for name, settings in {"a": {}, "b": {"seed": 2, "folds": 2}, "c": {"train_on_dev": True}}.items():
        ipre.train(few, name=name, **BRIEF, **settings)
    standings = {one.name: one for one in ipre.compare(data=few)}
    assert (standings["a"].settings, standings["b"].settings) == ({"seed": 1, "folds": 0}, {"seed": 2, "folds": 2})
    assert standings["b"].score.f1 == ipre.evaluate("runs/b", data=few, split="dev").f1 and standings["b"].seconds > 0
    assert standings["c"].reason == "trained on 100% of dev"


@pytest.mark.parametrize("of_file", [False, True])
def test_evaluate_writes_the_confusion_matrix_and_every_error(tables, of_file):
    scored = ipre.make_submission("bag", model="runs/poor", split="dev") if of_file else "runs/poor"
    cli("evaluate", scored, "--split", "dev", "--confusion", "matrix.csv", "--errors", "errors.csv")
    matrix = {row.pop("gold \\ predicted"): row for row in read_csv("matrix.csv")}
    assert {(gold, said): int(n) for gold, row in matrix.items() for said, n in row.items() if int(n)} == dict.fromkeys(
        [
            ("父亲", "父亲"),
            ("父亲", "无关系"),
            ("老师", "父亲"),
            ("老师", "老师"),
            ("无关系", "老师"),
            ("无关系", "无关系"),
        ],
        1,
    )
    errors = read_csv("errors.csv")
    expected = [("6", "false alarm", "甲4和乙4"), ("4", "confused", "甲2和乙2"), ("2", "missed", "'=甲0和乙0")]
    assert [(row["id"], row["error"], row["text"]) for row in errors] == (expected[::-1] if of_file else expected)
    assert (errors[1]["gold_probability"], errors[1]["predicted_probability"]) == (
        ("", "") if of_file else ("0.1", "0.8")
    )


def test_the_tables_never_replace_the_data(tables):
    before = Path("data/dev.csv").read_bytes()
    assert "another --errors" in refusal("evaluate", "runs/poor", "--errors", "data/dev.csv")
    assert "both tables" in refusal("evaluate", "runs/poor", "--errors", "a.csv", "--confusion", "a.csv")
    assert Path("data/dev.csv").read_bytes() == before


def test_the_page_on_competing_leads_to_both_submissions(sample):
    page = (Path(__file__).parents[1] / "docs" / "competing.md").read_text(encoding="utf-8")
    shutil.copytree(sample, "data")
    # Beside the command, a recipe of this name goes before the shipped one.
    (
        write("quick.yaml", "members: [m]\n"),
        write("m.yaml", "epochs: 2\nfold_epochs: 1\nlearning_rate: 0.005\nlayout: one-pass\n"),
    )
    for line in "".join(re.findall("```sh\n(.*?)```", page, re.DOTALL)).replace("folds=5", "folds=2").splitlines():
        if line != "ipre fetch-data":
            cli(*shlex.split(line)[1:])
    for track in ("sent", "bag"):
        expected = ipre.evaluate("folds/ensemble", track=track)
        assert ipre.evaluate(f"submissions/result_{track}.txt") == expected
