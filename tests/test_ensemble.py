import json
import shutil
import sys
from itertools import compress
from pathlib import Path

import numpy as np
import pytest
from helpers import QUICK, cli, external_table, in_subprocess, refusal, write, write_official
from hypothesis import given
from hypothesis import strategies as st

import ipre
from ipre.config.recipe import Method
from ipre.corpus.records import Schema
from ipre.decision.voting import combine
from ipre.ensembling.selection import select, similarity_matrix

SCHEMA = Schema(("a", "b", "c"))


def answer(*members, schema=SCHEMA, **method):
    """The ensemble's answer on one bag."""
    tables = [np.array([row], dtype=np.float32) for row in members]
    return "".join(compress("abc", combine(tables, schema, Method(selection="paper", **method)).decisions[0]))


def similarity(first, second):
    return similarity_matrix({"a": first, "b": second})["a"]["b"]


def decisions(*answers):
    return np.array([[name in text for name in "abc"] for text in answers])


@pytest.mark.parametrize(
    ("members", "expected"),
    [
        ([(0.9, 0.7, 0), (0.3, 0.4, 0)], "ab"),  # both means are over 0.5
        ([(0.6, 0, 0), (0.4, 0, 0)], ""),  # a mean of exactly 0.5, then a tie with NA
        ([(0.6, 0, 0), (0.6, 0, 0), (0, 0, 0)], "a"),  # mean 0.4, but two votes to one
        ([(0.6, 0, 0), (0, 0.6, 0), (0, 0, 0)], ""),  # one vote each, and NA wins
        ([(0.6, 0, 0), (0, 0.7, 0)], "b"),  # relations tie: the higher mean
        ([(0.6, 0, 0), (0, 0.6, 0)], "a"),  # the means tie too: the first
        ([(0.5, 0, 0), (0.5, 0, 0), (0.1, 0, 0)], ""),  # exactly 0.5 is no vote
        ([(0.6, 0.7, 0), (0.6, 0.7, 0), (0, 0, 0)], "b"),  # a member has one vote
        ([(0.6, 0, 0.5), (0.6, 0, 0.5), (0, 0, 0.9)], "c"),  # no vote where the mean answers
        ([(0.51, 0.2, 0.8)], "ac"),
    ],
)
def test_averaging_and_voting(members, expected):
    assert answer(*members) == expected


def test_the_thresholds_are_recipe_keys():
    assert answer((0.4, 0, 0), threshold=0.3) == "a"
    assert answer((0.6, 0, 0), (0.6, 0, 0), (0, 0, 0), vote_threshold=0.7) == ""


def test_with_one_label_an_example_the_most_probable_class_wins():
    single = Schema(("a", "b", "c"), single_label=True)
    assert answer((0.4, 0.3, 0), schema=single) == "a"
    assert answer((0.3, 0.2, 0), schema=single) == ""
    assert answer((0.3, 0.2, 0), schema=Schema(("a", "b", "c"), None, True)) == "a"


@given(st.lists(st.tuples(*[st.sampled_from([0, 0.25, 0.5, 0.75, 1])] * 3), min_size=1, max_size=6), st.randoms())
def test_the_members_order_does_not_matter(members, rng):
    assert answer(*members) == answer(*rng.sample(members, len(members)))


def test_similarity_is_f1_over_the_bags_that_are_not_na():
    # Two bags agree; the first member answers 4 and the second 3: P = 2/4, R = 2/3.
    assert similarity(decisions("a", "bc", "a", "ab", "", ""), decisions("a", "bc", "", "a", "", "")) == pytest.approx(
        4 / 7
    )
    assert similarity(decisions("", ""), decisions("", "")) == 1
    assert similarity(decisions("a", ""), decisions("", "")) == 0


def test_selection_at_its_boundaries():
    f1 = {"weak": 0.7199, "edge": 0.72, "twin": 0.8, "best": 0.8, "like-twin": 0.75}
    alike = {
        frozenset(("best", "twin")): 0.8,
        frozenset(("twin", "like-twin")): 0.99,
        frozenset(("best", "edge")): 0.799,
    }
    verdicts = select(f1, {a: {b: alike.get(frozenset((a, b)), 0.1) for b in f1} for a in f1}, Method())
    assert [(verdict.name, verdict.kept) for verdict in verdicts] == [
        ("best", True),
        ("twin", False),
        ("like-twin", True),
        ("edge", True),
        ("weak", False),
    ]


@pytest.fixture
def external():
    """Two members from another toolkit, each right on other bags. The second's rows and columns are reversed."""
    bags = [
        ("甲", "乙", [("甲 的 父亲 乙", "1"), ("甲 见 乙", "0")]),
        ("丙", "丁", [("丙 见 丁", "3")]),
        ("戊", "己", [("戊 和 己", "0")]),
    ]
    for split in ("dev", "test"):
        write_official(Path("data"), split, bags)
        ids = [f"{split}-b{n}" for n in (1, 2, 3)]
        external_table("one", split, ids, ["父", "子", "友"], [[0.9, 0, 0], [0, 0, 0.4], [0, 0, 0]])
        external_table("two", split, ids[::-1], ["友", "子", "父"], [[0, 0, 0], [0.9, 0, 0], [0, 0, 0.4]])


def test_tables_from_another_toolkit_join_by_id_and_name_without_torch(external):
    script = "import sys, ipre; ipre.ensemble(); ipre.make_submission('sent'); assert 'torch' not in sys.modules"
    in_subprocess(sys.executable, "-c", script)
    assert Path("submissions/result_sent.txt").read_bytes() == b"test-s1\t1\ntest-s2\t1\ntest-s3\t3\ntest-s4\t0\n"
    printed = cli("ensemble").stdout
    assert "ensemble (2 kept): 1.0000" in printed and "best member (one): 0.6667" in printed
    assert ipre.evaluate(model="runs/two").f1 == pytest.approx(2 / 3)


def test_keyword_rules_filter_sentences_and_correct_bags(external):
    write(
        "rules.yaml",
        "groups:\n  kin: {relations: [父], keywords: [父亲]}\n  pals: {relations: [友], keywords: [朋友, 丙]}\n",
    )
    cli("ensemble", "--set", "keywords=rules.yaml")
    Path("rules.yaml").unlink()
    assert ipre.make_submission("sent").read_text() == "test-s1\t1\ntest-s2\t0\ntest-s3\t0\ntest-s4\t0\n"
    assert ipre.make_submission("bag").read_text() == "test-b1\t1\ntest-b2\t0\ntest-b3\t0\n"
    assert ipre.make_submission("bag", keywords="none").read_text() == "test-b1\t1\ntest-b2\t3\ntest-b3\t0\n"


def test_relations_outside_the_groups_pass_and_other_schemas_rules_are_refused(external):
    cli("ensemble")
    rules = write("rules.yaml", "groups:\n  kin: {relations: [父], keywords: [父亲]}\n")
    assert (
        ipre.make_submission("sent", keywords=rules).read_text() == "test-s1\t1\ntest-s2\t0\ntest-s3\t3\ntest-s4\t0\n"
    )
    write(rules, "groups:\n  kin: {relations: [母], keywords: [母亲]}\n")
    assert "written for other relations: 母" in refusal("make-submission", "--track", "sent", "--keywords", rules)


def test_test_labels_influence_nothing(external):
    cli("ensemble")
    before = Path("runs/ensemble/ensemble.json").read_bytes()
    for path in Path("data").glob("*_test.txt"):
        path.write_text("not even readable")
    cli("ensemble")
    assert Path("runs/ensemble/ensemble.json").read_bytes() == before


@pytest.mark.parametrize(
    ("ids", "values", "message"),
    [
        (["dev-b1", "dev-b2"], np.zeros((2, 3)), "lacks the id dev-b3"),
        (["dev-b1", "dev-b2", "dev-b3"], np.full((3, 3), 2.0), "not between 0 and 1"),
        (["dev-b1", "dev-b1", "dev-b3"], np.zeros((3, 3)), "one row for each distinct id"),
        (np.array(["dev-b1", "dev-b2", "dev-b3"], dtype=object), np.zeros((3, 3)), "not a probability table"),
    ],
)
def test_a_faulty_table_is_refused(external, ids, values, message):
    external_table("two", "dev", ids, ["父", "子", "友"], values)
    assert message in refusal("ensemble")


def test_a_table_is_reused_until_its_data_changes(runs, sample):
    shutil.copytree(runs / "marked", "runs/marked")
    shutil.copytree(sample, "data")
    assert "predicting" not in cli("ensemble").stderr
    text = Path("data/dev/sent_dev.txt")
    write(text, text.read_text(encoding="utf-8").replace("父亲", "爸爸"))
    assert "predicting dev" in cli("ensemble").stderr
    Path("runs/marked/tables/dev.npz").write_bytes(b"damaged")
    assert "predicting dev" in cli("ensemble").stderr


def test_an_ensemble_outlives_the_retraining_or_loss_of_its_members(runs, sample):
    shutil.copytree(runs, "runs")
    before = ipre.make_submission("bag", data=sample).read_bytes()
    ipre.train(sample, name="joined", overwrite=True, **QUICK | {"epochs": 1})
    assert ipre.make_submission("bag", data=sample).read_bytes() == before
    shutil.move("runs/ensemble", "elsewhere")
    shutil.rmtree("runs")
    assert ipre.make_submission("bag", data=sample, model="elsewhere").read_bytes() == before


def test_unfit_members_are_named_and_left_out(runs, sample, family):
    shutil.copytree(runs, "runs")
    shutil.copytree(family.path, "runs/family")
    Path("runs/stopped/unfinished").mkdir(parents=True)
    cli("ensemble", "--data", sample)
    reasons = {v["name"]: v["reason"] for v in json.loads(Path("runs/ensemble/ensemble.json").read_bytes())["verdicts"]}
    assert (reasons["family"], reasons["stopped"]) == ("trained for other relations", "not finished")
    assert "something other than an ensemble" in refusal("ensemble", "--data", sample, "--name", "joined")


def test_one_member_scores_as_its_own_ensemble_at_any_threshold(external):
    manifest = ipre.ensemble(members=["one"], threshold=0.99, selection="paper").ensemble
    assert [verdict.f1 for verdict in manifest.verdicts] == [manifest.dev["f1"]] == [pytest.approx(2 / 3)]


def test_a_submission_never_replaces_the_labels(external):
    cli("ensemble")
    assert "data's own files" in refusal("make-submission", "--track", "sent", "--out", "data/sent_relation_test.txt")


def test_a_repeated_yaml_key_is_refused(external):
    assert "line 2 repeats the key 'threshold'" in refusal(
        "ensemble", write("r.yaml", "threshold: 0.4\nthreshold: 0.6\n")
    )


def test_a_member_that_was_trained_on_dev_is_left_out(runs, sample):
    shutil.copytree(sample, "swapped", ignore=shutil.ignore_patterns("train"))
    for path in Path("swapped/dev").iterdir():
        shutil.copy(path, Path("swapped") / path.name.replace("dev", "train"))
    shutil.copytree(runs / "marked", "runs/marked")
    ipre.train("swapped", name="cheat", **QUICK | {"epochs": 1})
    assert ipre.ensemble(data=sample).ensemble.verdicts[-1].reason.startswith("trained on 100% of dev")
