"""A model gives one answer, however it is asked, and its score is that of this answer."""

import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import HEADER, bag, cli, external_table, family_rows, refusal, write, write_csv, write_official

import ipre
from ipre.api import corpus_of
from ipre.config.keywords import KeywordRules
from ipre.config.recipe import Method
from ipre.corpus.grouping import group_rows
from ipre.corpus.instances import read_instances
from ipre.corpus.records import Schema
from ipre.decision.decider import Decider
from ipre.decision.keywords import load_rules
from ipre.evaluation.result_files import read_legend, read_result
from ipre.utils.simplified import to_simplified

GAIN = {"value": 0, "low": 0, "high": 0}


def edit(path, **values):
    write(path, json.dumps(json.loads(Path(path).read_bytes()) | values))


def submitted(track, model, data):
    path = ipre.make_submission(track, model=model, data=data)
    return read_result(path, read_legend(path))[0]


def random_rows(sample, rng):
    """The sample's pairs, with keywords that are now and then only in a row that lacks the names."""
    corpus = corpus_of(sample)
    bags, rows = corpus.split("test").bags, []
    for one in rng.sample(bags, 60):
        label = ";".join(corpus.schema.labels(one.relations))
        texts = [sentence.text for sentence in one.sentences]
        if rng.random() < 0.4:
            texts = [text.translate(dict.fromkeys(map(ord, "父母妻夫师子女婚儿"), "的")) for text in texts]
        texts += ["他的父亲、妻子、老师和朋友都来了。"] * rng.randint(0, 2)
        rows += [[one.head, one.tail, text, label] for text in rng.sample(texts, rng.randint(1, len(texts)))]
    return rng.sample(rows, len(rows))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("method", [{"selection": "greedy"}, {"min_f1_ratio": 0, "max_similarity": 1.1}], ids=str)
def test_predict_make_submission_and_evaluate_agree(runs, sample, method, seed):
    shutil.copytree(runs, "runs")
    first = next(iter(ipre.ensemble(data=sample, **method).ensemble.members))
    edit("runs/ensemble/ensemble.json", screen={"member": first, "threshold": 0.6, "agreement": 1, "work": 1})
    if seed % 2:
        edit("runs/ensemble/ensemble.json", conversion={"weights": [-1, 2, 1, 0, 0, -0.5], "gain": GAIN})
    rows = random_rows(sample, random.Random(seed))
    data, model = write_csv("test.csv", rows), ipre.load(exact=seed == 2, threshold=0.2 if seed == 3 else None)

    pairs = model.predict(data)
    answers = {str(pair["rows"][0]): {found["relation"] for found in pair["relations"]} for pair in pairs}
    assert any(answers.values()) and not all(pair["answered"] for pair in pairs)
    assert submitted("bag", model, data) == answers

    gold = [set(rows[int(first_row) - 2][3].split(";")) - {"NA"} for first_row in answers]
    counts = [sum(map(len, side)) for side in (map(set.intersection, gold, answers.values()), answers.values(), gold)]
    score = ipre.evaluate(model, data=data, split="test")
    assert [score.right, score.predicted, score.gold] == counts

    by_row = submitted("sent", model, data)
    for track in ("bag", "sent"):
        from_file = ipre.evaluate(f"submissions/result_{track}.txt", data=data)
        assert from_file == ipre.evaluate(model, data=data, split="test", track=track)
    for pair in pairs:
        assert not any(by_row[str(note["row"])] for note in pair["notes"])
        for found in pair["relations"]:
            carrying = {row for row in pair["rows"] if found["relation"] in by_row[str(row)]}
            assert not carrying or {support["row"] for support in found["sentences"]} <= carrying


def test_a_row_that_lacks_the_names_lends_no_keyword(family):
    rules = write("rules.yaml", "groups:\n  kin: {relations: [父亲], keywords: [爸爸]}\n")
    data = write_csv("test.csv", [["王明", "李华", text, "父亲"] for text in ("王明的父亲是李华。", "他的爸爸来了。")])
    assert [ipre.evaluate(family, data=data, keywords=own).predicted for own in ("none", rules)] == [1, 0]


def test_scores_and_submissions_follow_the_cascade_unless_exact(family):
    shutil.copytree(family.path, "runs/family")
    path = ipre.ensemble(data=family.path.parents[1] / "people.csv").path / "ensemble.json"
    edit(path, screen={"member": "family", "threshold": 2, "agreement": 0, "work": 0})
    data = write_csv("test.csv", [["王明", "李华", "王明的父亲是李华。", "父亲"]])
    scores = [json.loads(cli("evaluate", "--data", data, "--json", *flag).stdout) for flag in ([], ["--exact"])]
    assert [score["f1"] for score in scores] == [0, 1]
    assert ipre.evaluate(ipre.load(exact=True), data=data, keywords="none").f1 == 1
    assert [ipre.make_submission("bag", data=data, exact=e).read_text() for e in (False, True)] == ["2\t0\n", "2\t1\n"]


def test_a_result_file_means_the_same_beside_a_label_that_the_model_lacks(family):
    rows = family_rows(100, seed=4)
    data = write_csv("test.csv", [*rows, ["甲", "乙", "甲的丈夫是乙。", "丈夫"]])
    cli("make-submission", "--track", "bag", "--data", data, "--model", family.path)
    score = ipre.evaluate("submissions/result_bag.txt", data=data)
    assert score == ipre.evaluate(family, data=data, split="test") and score.f1 > 0.9
    Path("submissions/result_bag.txt.labels.json").unlink()
    assert "does not say what the numbers" in refusal("evaluate", "submissions/result_bag.txt", "--data", data)


def test_a_result_file_for_a_folder_is_scored_against_its_test_file_alone(family):
    write_csv("data/train.csv", [*family_rows(600), ["甲", "乙", "甲的丈夫是乙。", "丈夫"]])
    test = write_csv("data/test.csv", [row for row in family_rows(100, seed=4) if row[3] != "父亲"])
    result = ipre.make_submission("sent", model=family)
    assert ipre.evaluate(result, data=test).per_relation["老师"].f1 > 0.9
    assert "are fixed" in refusal("evaluate", result, "--threshold", 0.9)


def test_keyword_rules_give_either_script_the_same_answers(sample):
    schema = corpus_of(sample).schema
    decider = Decider(schema, Method(), [1], load_rules("auto", schema))
    traditional = Path(__file__).with_name("cases") / "trad_min.csv"
    simplified = write("a.csv", to_simplified(traditional.read_text(encoding="utf-8")))
    table = np.array([[name.endswith((own, "/朋友")) for name in schema.relations] for own in ("/老师", "/生母")], "f")
    for path in (traditional, simplified):
        answers = decider.decide(group_rows(read_instances(path, labelled=False).rows, False), [table]).answers
        assert [[name.rpartition("/")[2] for name in answer] for answer in answers] == [["老师"], ["生母"]]


def test_a_traditional_keyword_matches_simplified_text_but_not_a_name():
    rules = KeywordRules(groups={"kin": {"relations": ["a"], "keywords": ["孫"]}})
    bags = [bag("甲", "乙", "甲的孙子是乙"), bag("孫權", "乙", "孫權见了乙，孙权笑了")]
    answers = Decider(Schema(("a",)), Method(), [1], rules).decide(bags, [np.ones((2, 1), "f")]).answers
    assert answers == [{"a"}, set()]


def timid_member(name, low=0.3):
    """Right on all of 200 bags, but under 0.5 on half of the related ones."""
    bags = [("甲", f"乙{n}", [(f"甲 见 乙{n}", "1" if n < 100 else "0")]) for n in range(200)]
    write_official(Path("data"), "dev", bags, ("NA", "父"))
    ids = [f"dev-b{n}" for n in range(1, 201)]
    external_table(name, "dev", ids, ["父"], [[0.9]] * 50 + [[low]] * 50 + [[0]] * 100)
    return ids


def test_a_tuned_ensemble_of_one_is_printed_beside_its_tuned_member():
    timid_member("m")
    printed = cli("ensemble").stdout
    assert "ensemble (1 kept): 1.0000" in printed and "best member (m): 1.0000" in printed
    assert ipre.evaluate(model="runs/m").f1 == pytest.approx(2 / 3)


def test_an_external_table_with_ids_that_the_split_lacks_is_refused():
    external_table("m", "dev", [*timid_member("m"), "dev-b201"], ["父"], np.zeros((201, 1)))
    assert "has the id dev-b201, which the dev split lacks" in refusal("ensemble")


def test_predict_takes_a_threshold(family):
    pairs = write_csv("pairs.csv", [["王明", "李华", "王明的父亲是李华。"]], HEADER[:3])
    said = [cli("predict", pairs, "--model", family.path, "--threshold", value).stdout for value in (0, 0.5, 1)]
    assert [len(json.loads(one)["relations"]) for one in said] == [2, 1, 0]
    with pytest.raises(ipre.IpreError, match="between 0 and 1"):
        ipre.load(family.path, threshold=80)
