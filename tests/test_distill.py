import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import HEADER, QUICK, cli, family_rows, refusal, sets, write, write_csv

import ipre
from ipre.corpus.records import one_sentence_bags
from ipre.store.seen import seen_examples
from ipre.training.distillation import Teaching

STUDENT = QUICK | {"epochs": 8, "batch_size": 16}


@pytest.fixture
def teacher(family):
    shutil.copytree(family.path, "runs/family")
    return ipre.ensemble(data=shutil.copy(family.path.parents[1] / "people.csv", "people.csv"))


def test_the_student_learns_from_the_teacher_and_not_from_the_labels(teacher):
    exchanged = {"父亲": "老师", "老师": "父亲"}
    rows = [[*row[:3], exchanged.get(row[3], row[3])] for row in family_rows(600)]
    write_csv("wrong/train.csv", rows)
    write_csv("wrong/dev.csv", family_rows(100, seed=5))
    assert "The student, distilled: dev F1" in cli("distill", "--data", "wrong", *sets(STUDENT)).stdout
    assert ipre.evaluate(model="runs/distilled", data="wrong", split="dev").f1 > 0.9


def test_unlabelled_pairs_teach_what_the_labelled_ones_lack(teacher):
    write_csv("few/train.csv", family_rows(12, seed=3))
    write_csv("few/dev.csv", family_rows(100, seed=5))
    write_csv("more.csv", [row[:3] for row in family_rows(600, seed=7)] + [["甲", "乙", "无名"]], HEADER[:3])
    said = cli("distill", "--data", "few", "--unlabelled", "more.csv", *sets(STUDENT)).stderr
    assert "Passed over in more.csv (1)" in said
    without = ipre.distill(data="few", name="without", **STUDENT)
    scores = [ipre.evaluate(model, data="few", split="dev").f1 for model in ("runs/distilled", without)]
    assert scores[0] > 0.9 > 0.6 > scores[1]
    assert seen_examples(without.folder.seen, ipre.api.corpus_of("people.csv").split("train")).all()


def test_the_teachers_threshold_becomes_one_half(teacher):
    strict = ipre.ensemble(data="people.csv", name="strict", threshold=0.8).classifier
    bags = one_sentence_bags(ipre.api.corpus_of("people.csv").split("dev").bags)
    own, taught = strict.committee.read(bags).tables[0], Teaching(strict, None, [])._probabilities(bags)
    np.testing.assert_allclose(taught / (1 - taught), own / (1 - own) / 4, rtol=1e-3)


def test_a_student_is_not_taken_for_that_of_another_teacher_and_never_replaces_its_own(teacher):
    command = ["distill", "--data", "people.csv", "--set", "epochs=1"]
    cli(*command)
    assert "already trained" in cli(*command).stderr
    ipre.ensemble(data="people.csv", threshold=0.7)
    assert "teacher" in refusal(*command)
    before = Path("runs/family/model.safetensors").read_bytes()
    assert "one of its members" in refusal(*command, "--name", "family", "--overwrite")
    assert Path("runs/family/model.safetensors").read_bytes() == before
    assert "each sentence alone" in refusal(*command, "--set", "layout=joined")


def test_data_for_other_relations_is_refused(teacher, sample):
    assert "other relations" in refusal("distill", "--data", sample)
    assert "Leave out --per-sentence" in refusal("distill", "--data", "people.csv", "--per-sentence")
    odd = write("odd.csv", "甲,乙,正文\n王明,李华,王明和李华\n")
    assert "call them head, tail and" in refusal("distill", "--data", "people.csv", "--unlabelled", odd)


def test_a_student_keeps_its_teachers_keyword_rules(teacher):
    rules = write("rules.yaml", "groups:\n  kin: {relations: [父亲], keywords: [爸爸]}\n")
    ipre.ensemble(data="people.csv", keywords=str(rules))
    path = ipre.distill(data="people.csv", **STUDENT).path
    said = [ipre.load(path, keywords=own).predict("王明的父亲是李华。", "王明", "李华") for own in ("auto", "none")]
    assert [len(answer["relations"]) for answer in said] == [0, 1]
