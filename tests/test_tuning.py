"""Greedy selection, the threshold, the sentence conversion, the screen and their intervals."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import bag, cli, external_table, refusal, write, write_official
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

import ipre
from ipre.config.recipe import Method, load_recipe
from ipre.corpus.records import Schema, Split
from ipre.corpus.splits import pair_key
from ipre.decision.sentence_filter import _logistic_regression
from ipre.ensembling.cascade import choose_cascade
from ipre.ensembling.greedy import choose, greedy_weights
from ipre.metrics.bootstrap import paired_gain, tally

SCHEMA = Schema(("a",))
A, NA = frozenset("a"), frozenset()


def column(*runs):
    """A one-relation table, from (probability, bags) pairs."""
    return np.repeat(*zip(*runs, strict=True)).astype(np.float32)[:, None]


def keys_of(gold):
    return [pair_key("甲", str(n)) for n in range(len(gold))]


def test_greedy_selection_repeats_the_better_member():
    # Independent errors of variance 1 and 3 are best mixed 3 to 1; the third member repeats the second's, doubled.
    assert greedy_weights(np.array([[1.0, 0, 0], [0, 3, 6], [0, 6, 12]])).tolist() == [0.75, 0.25, 0]


def test_members_that_err_apart_gain_more_than_noise_and_a_useless_one_is_dropped():
    rng = np.random.default_rng(0)
    truth = np.arange(2000) % 2
    tables = [np.clip(0.2 + 0.6 * truth + rng.normal(0, 0.3, 2000), 0, 1) for _ in range(3)] + [1 - truth]
    gold = [A if related else NA for related in truth]
    choice = choose([table[:, None].astype(np.float32) for table in tables], gold, keys_of(gold), SCHEMA, Method())
    assert choice.weights == pytest.approx([1 / 3, 1 / 3, 1 / 3, 0], abs=0.05)
    assert paired_gain(tally(gold, choice.held_out), tally(gold, choice.held_out_alone)).low > 0.05


def test_choosing_among_guessers_shows_no_gain_on_held_out_bags():
    rng = np.random.default_rng(0)
    gold = [A, NA] * 60
    choice = choose([rng.random((120, 1), dtype=np.float32) for _ in range(30)], gold, keys_of(gold), SCHEMA, Method())
    gain = paired_gain(tally(gold, choice.held_out), tally(gold, choice.held_out_alone))
    assert gain.low < 0 < gain.high


@pytest.mark.parametrize(
    ("related", "unrelated", "settings", "low", "high"),
    [
        ([(0.9, 100)], [(0.6, 50), (0, 50)], {}, 0.6, 0.9),
        ([(0.9, 50), (0.3, 50)], [(0, 100)], {}, 0.1, 0.3),
        # Going under 0.3 wins 50 bags for 20 false alarms, which is a loss where 94% are NA.
        ([(0.9, 50), (0.3, 50)], [(0.3, 20), (0, 80)], {}, 0.1, 0.3),
        ([(0.9, 50), (0.3, 50)], [(0.3, 20), (0, 80)], {"na_share": 0.94}, 0.3, 0.9),
        ([(0.9, 50), (0.6, 50)], [(0.6, 20), (0, 80)], {"na_share": 0.94}, 0.6, 0.9),
        ([(0.9, 29)], [(0.6, 50)], {}, 0.5, 0.5),  # too few to tune on
        ([(0.9, 100)], [(0.6, 50)], {"threshold": 0.2}, 0.2, 0.2),
    ],
)
def test_the_threshold(related, unrelated, settings, low, high):
    gold = [A] * len(column(*related)) + [NA] * len(column(*unrelated))
    assert (
        low <= choose([column(*related, *unrelated)], gold, keys_of(gold), SCHEMA, Method(**settings)).threshold <= high
    )


def test_a_timid_member_does_not_win_because_dev_is_mostly_na():
    gold = [A] * 60 + [NA] * 940
    choice = choose([column((0.05, 1000)), column((0.95, 60), (0.3, 940))], gold, keys_of(gold), SCHEMA, Method())
    assert choice.weights[1] > 0.9


def test_the_paired_interval_matches_the_binomial():
    # Every bag gets one answer, so F1 is accuracy: 0.6 against 0.5, differing on a tenth of 1,000 bags.
    right, wrong = [A], [frozenset("b")]
    gain = paired_gain(tally([A] * 1000, right * 600 + wrong * 400), tally([A] * 1000, right * 500 + wrong * 500))
    reach = 1.96 * (0.1 * 0.9 / 1000) ** 0.5
    assert (gain.value, gain.low, gain.high) == pytest.approx((0.1, 0.1 - reach, 0.1 + reach), abs=0.002)


def test_a_key_of_the_papers_rule_selects_it():
    assert load_recipe(None).method.selection == "greedy"
    for method in (load_recipe("paper").method, load_recipe(None, {"max_similarity": 1}).method):
        assert (method.selection, method.threshold, method.sentence_scores) == ("paper", 0.5, False)
    assert "tunes nothing" in refusal("ensemble", "paper", "--set", "na_share=0.9")
    assert "belongs to the paper's" in refusal("ensemble", "--set", "selection=greedy", "--set", "min_f1_ratio=0")


def test_the_logistic_regression_is_scikit_learns():
    rng = np.random.default_rng(0)
    cues = np.hstack([np.ones((500, 1)), rng.normal(size=(500, 5))])
    right = cues @ [1, 2, 0, -1, 0.5, 0] + rng.logistic(size=500) > 0
    theirs = LogisticRegression(tol=1e-8).fit(cues[:, 1:], right)
    assert _logistic_regression(cues, right) == pytest.approx([*theirs.intercept_, *theirs.coef_[0]], abs=1e-3)


def write_scored_sentences(carrying_score):
    """Forty bags, of which only the first sentence carries the relation, and ten NA bags with one false alarm."""
    bags = [("甲", f"乙{n}", [(f"甲 的 父亲 乙{n}", "1"), (f"甲 见 乙{n}", "0")]) for n in range(40)]
    bags += [("甲", f"丙{n}", [(f"甲 和 丙{n}", "0")]) for n in range(10)]
    for split in ("dev", "test"):
        write_official(Path("data"), split, bags, ("NA", "父"))
        external_table("m", split, [f"{split}-b{n}" for n in range(1, 51)], ["父"], column((0.9, 41), (0, 9)))
        scores = np.array([carrying_score, 0.1] * 40 + [0.1] * 10)[::-1, None]
        external_table("m", f"{split}.sentences", [f"{split}-s{n}" for n in range(90, 0, -1)], ["父"], scores)


def test_sentence_scores_decide_which_sentences_carry_the_relation():
    write_scored_sentences(0.9)
    assert "sentence scores over keywords alone: +0.3388" in cli("ensemble").stdout
    assert ipre.evaluate(track="sent").f1 == 1
    assert ipre.evaluate(track="sent", keywords="none").f1 == pytest.approx(80 / 121)
    assert ipre.evaluate(ipre.ensemble(sentence_scores=False), track="sent").f1 == pytest.approx(80 / 121)


def test_sentence_scores_that_tell_nothing_are_not_used():
    write_scored_sentences(0.1)
    external_table("m", "dev", [f"dev-b{n}" for n in range(1, 51)], ["父"], column((0.9, 40), (0, 10)))
    assert ipre.ensemble().ensemble.conversion is None


def test_scoring_with_na_weighted_up():
    write_scored_sentences(0.9)
    # For ten NA bags to be 80% beside forty others, each counts 16 times.
    said = json.loads(cli("evaluate", "--model", "runs/m", "--na-share", 0.8, "--json").stdout)
    assert (said["predicted"], said["f1"], said["per_relation"]["父"]["f1"]) == pytest.approx((56, 80 / 96, 80 / 96))
    assert "between 0 and 1" in refusal("evaluate", "--model", "runs/m", "--na-share", 94)


def dev_of(gold):
    return Split("dev", [bag("甲", str(n), "", relations=answer) for n, answer in enumerate(gold)], "row")


def test_the_screen_is_the_member_that_leaves_least_work():
    gold = [A] * 200 + [NA] * 200
    sharp, blunt = column((0.01, 2), (0.7, 198), (0.1, 200)), column((0.6, 400))
    screen = choose_cascade({"a": sharp, "b": sharp, "c": blunt}, {"a": 7, "b": 2, "c": 1}, gold, dev_of(gold))
    assert (screen.member, screen.threshold) == ("b", pytest.approx(0.7))
    assert (screen.agreement, screen.work) == pytest.approx((396 / 398, 0.2 + 0.8 * 0.06 * 0.99))
    assert choose_cascade({"a": blunt, "b": blunt}, {"a": 1, "b": 1}, gold, dev_of(gold)) is None


@given(st.integers(0, 1000))
def test_a_screen_keeps_the_ensembles_answers(seed):
    rng = np.random.default_rng(seed)
    tables = {name: rng.random((400, 1), dtype=np.float32) ** 2 for name in "ab"}
    tables["b"] = (tables["a"] * 3 + tables["b"]) / 4
    said = (tables["a"] + tables["b"])[:, 0] > 0.8
    answers = [A if one else NA for one in said]
    screen = choose_cascade(tables, {"a": 1, "b": 1}, answers, dev_of(rng.permutation(answers)))
    kept = (said & (tables[screen.member][:, 0] >= screen.threshold)).sum()
    assert 2 * kept / (kept + said.sum()) >= 0.98


def test_a_relation_that_the_rules_remove_from_its_bag_reaches_no_sentence():
    write_scored_sentences(0.9)
    rules = write("rules.yaml", "groups:\n  kin: {relations: [父], keywords: [父亲, 见]}\n")
    assert ipre.ensemble(keywords=str(rules)).ensemble.conversion is not None
    path = Path("data/sent_test.txt")
    write(path, path.read_text(encoding="utf-8").replace("父亲", "同事").replace("见", "和"))
    assert ipre.evaluate(track="sent").predicted == 0
