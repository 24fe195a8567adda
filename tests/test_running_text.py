"""The second threshold, for text in which nearly every pair is unrelated."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import bag, cli, external_table, write, write_official

import ipre
from ipre.api import corpus_of
from ipre.config.keywords import KeywordRules
from ipre.config.recipe import Method
from ipre.corpus.records import Schema, Split
from ipre.decision.decider import Decider, Gate
from ipre.decision.thresholds import tune_for_running_text
from ipre.ensembling.cascade import choose_cascade

SCHEMA, NO_RULES = Schema(("a",)), KeywordRules()
TEXT, NAMES = "王明的父亲是李华。", ["王明", "李华"]


def table(*runs):
    return np.repeat(*zip(*runs, strict=True)).astype(np.float32)[:, None]


def dev_of(related, unrelated):
    bags = [bag("甲", f"乙{n}", f"甲的父亲乙{n}", relations="a") for n in range(related)]
    return Split("dev", bags + [bag("甲", f"丙{n}", f"甲和丙{n}") for n in range(unrelated)], "row")


# Going under 0.7 wins 50 bags for 20 false alarms: a gain on dev, and a loss where each alarm counts 15.7 times.
DOUBTFUL = table((0.9, 50), (0.7, 50), (0.7, 20), (0, 80))


@pytest.mark.parametrize("schema", [SCHEMA, Schema(("a",), single_label=True)], ids=["bags", "per sentence"])
def test_it_rises_over_the_false_alarms_that_cost_little_on_dev(schema):
    decider, dev = Decider(schema, Method(), [1], NO_RULES), dev_of(100, 100)
    tuned = tune_for_running_text(decider, dev, [DOUBTFUL])
    assert 0.7 <= tuned < 0.9
    assert [sum(map(len, decider.at(own).decide(dev.bags, [DOUBTFUL]).answers)) for own in (None, tuned)] == [120, 50]


def test_alarms_that_the_keyword_rules_remove_do_not_raise_it_and_it_never_falls():
    rules = KeywordRules(groups={"kin": {"relations": ["a"], "keywords": ["父"]}})
    assert tune_for_running_text(Decider(SCHEMA, Method(), [1], rules), dev_of(100, 100), [DOUBTFUL]) == 0.5


@pytest.mark.parametrize(("related", "unrelated"), [(29, 100), (100, 29)])
def test_a_small_dev_leaves_the_usual_threshold(related, unrelated):
    values = table((0.9, related), (0.7, unrelated))
    assert tune_for_running_text(Decider(SCHEMA, Method(), [1], NO_RULES), dev_of(related, unrelated), [values]) is None
    lowered = Decider(SCHEMA, Method(threshold=0.2), [1], NO_RULES)
    assert tune_for_running_text(lowered, dev_of(related, unrelated), [values]) == 0.5


@pytest.mark.parametrize(
    ("settings", "is_tuned"),
    [({}, True), ({"selection": "paper"}, True), ({"threshold": 0.5}, False), ({"na_share": 0.5}, False)],
)
def test_an_ensemble_stores_it_unless_the_recipe_states_one(settings, is_tuned):
    bags = [("甲", f"乙{n}", [(f"甲 见 乙{n}", "1" if n < 100 else "0")]) for n in range(200)]
    write_official(Path("data"), "dev", bags, ("NA", "父"))
    external_table("m", "dev", [f"dev-b{n}" for n in range(1, 201)], ["父"], DOUBTFUL)
    classifier = ipre.ensemble(**settings).classifier
    assert classifier.decider.threshold < 0.7 and (classifier.running_text_decider.threshold >= 0.7) == is_tuned
    assert json.loads(cli("evaluate", "--threshold", 0.8, "--json").stdout)["predicted"] == 50


def test_a_member_stores_the_one_that_its_own_ensemble_gets(runs, sample):
    shutil.copytree(runs / "marked", "runs/marked")
    assert sum(map(bool, corpus_of(sample).split("dev").gold().values())) >= 30
    of_ensemble = ipre.ensemble(data=sample, selection="paper").folder.extract_threshold
    assert ipre.load("runs/marked").folder.extract_threshold == of_ensemble >= 0.5


@pytest.mark.parametrize("manifest", ["runs/family/member.json", "runs/ensemble/ensemble.json"])
def test_extract_uses_it_and_predict_does_not(family, manifest):
    shutil.copytree(family.path, "runs/family")
    ipre.ensemble(data=family.path.parents[1] / "people.csv")
    path = write(manifest, json.dumps(json.loads(Path(manifest).read_bytes()) | {"extract_threshold": 1})).parent
    assert ipre.load(path).extract(TEXT, NAMES) == [] and ipre.load(path).predict(TEXT, *NAMES)["relations"]
    names = write("names.txt", "\n".join(NAMES))
    assert "父亲" in cli("extract", write("a.txt", TEXT), "--names", names, "--model", path, "--threshold", 0.5).stdout


def test_a_model_stored_without_one_keeps_its_threshold():
    classifier = ipre.load(Path(__file__).parent / "stored" / "format-2" / "ensemble").classifier
    assert classifier.running_text_decider == classifier.decider


def test_a_lower_threshold_gets_the_answers_that_the_cascade_would_stop():
    decider, bags = Decider(SCHEMA, Method(), [1, 1], NO_RULES, gate=Gate(0, 0.4)), dev_of(1, 0).bags
    tables = [table((0.3, 1)), table((0.9, 1))]
    assert [decider.at(own).decide(bags, tables).answers for own in (None, 0.55, 0.2)] == [[set()], [set()], [{"a"}]]


def test_the_cascade_keeps_the_answers_in_running_text_too():
    dev, cheap = dev_of(200, 200), table((0.2, 2), (0.7, 198), (0.1, 200))
    gold, tables, costs = list(dev.gold().values()), {"a": cheap, "b": cheap}, {"a": 1, "b": 9}
    confident = gold[:10] + gold[-1:] * 390
    thresholds = [choose_cascade(tables, costs, gold, dev, strict).threshold for strict in ((), confident)]
    assert thresholds == pytest.approx([0.7, 0.2])


def test_the_papers_vote_does_not_undo_a_higher_threshold():
    decider = Decider(SCHEMA, Method(selection="paper"), [1], NO_RULES).at(0.8)
    assert decider.decide(dev_of(2, 0).bags, [table((0.9, 1), (0.7, 1))]).answers == [{"a"}, set()]


def test_a_joint_model_takes_a_threshold_too():
    stored = Path(__file__).parent / "stored" / "format-1" / "joint"
    text = "王明的父亲是王明，王明的老师是李华。"
    found = [ipre.load(stored, threshold=value).extract(text)[0]["relations"] for value in (0, 1)]
    assert found[0] and not found[1]
