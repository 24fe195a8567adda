"""Only what ipre wrote is removed or replaced, and no option is dropped."""

import shutil
from pathlib import Path

import pytest
from helpers import HEADER, QUICK, cli, family_rows, refusal, sets, write, write_csv

import ipre

SHORT = QUICK | {"epochs": 1}
RULES = "groups:\n  kin: {relations: [父亲], keywords: [父]}\n"


@pytest.fixture
def people(family):
    shutil.copytree(family.path, "runs/family")
    return shutil.copy(family.path.parents[1] / "people.csv", "people.csv")


@pytest.mark.parametrize("name", ["members/2024/roster.csv", "members/team-20240101/roster.csv", "ensemble.json"])
def test_an_ensemble_is_not_written_into_the_users_folder(people, name):
    mine = write(f"runs/club/{name}", "{}")
    assert "something other than an ensemble" in refusal("ensemble", "--data", people, "--name", "club")
    assert mine.read_text() == "{}"


def test_a_rebuild_removes_its_outdated_copies_and_nothing_else(people):
    (copy,) = ipre.ensemble(data=people).members
    mine = [write("runs/ensemble/members/2024/roster.csv", "mine"), write(copy.path / "notes.txt", "mine")]
    shutil.move("runs/family", "runs/renamed")
    (kept,) = ipre.ensemble(data=people).members
    left = {path for path in Path("runs/ensemble/members").rglob("*") if path.is_file()}
    assert {path for path in left if kept.path not in path.parents} == {*mine, kept.file("trunk.safetensors")}


@pytest.mark.parametrize(
    "name", ["unfinished/chapter.txt", "unfinished/started.json", "tables/dev.npz", "tables/a.csv", "member.json"]
)
def test_a_member_is_not_trained_into_the_users_folder(name):
    Path("runs/thesis/unfinished").mkdir(parents=True)
    mine, data = write(f"runs/thesis/{name}", "{}"), write_csv("a.csv", family_rows(40))
    assert "something other than a member" in refusal("train-member", "--data", data, "--name", "thesis", "--overwrite")
    assert mine.read_text() == "{}"


def test_replacing_a_member_keeps_the_users_files_in_it(people):
    mine = [write(f"runs/family/{name}", "mine") for name in ("notes.txt", "tables/scores.csv", "tables/mine.npz")]
    stale = write("runs/family/tables/test.npz", "stale")
    command = ["train-member", "--data", people, "--name", "family", "--overwrite", *sets(SHORT)]
    cli(*command)
    mine.append(write("runs/family/unfinished/chapter.txt", "mine"))
    assert "something other than" in refusal(*command)
    assert {path.read_text() for path in mine} == {"mine"} and not stale.exists()


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("rules.txt", ["make-submission", "--track", "bag", "--data", "people.csv"]),
        ("rules.jsonl", ["predict", "people.csv"]),
        ("rules.jsonl", ["extract", "story.txt"]),
    ],
)
def test_no_output_replaces_the_keyword_file(people, name, command):
    write("story.txt", "王明的父亲是李华。")
    rules = write(name, RULES)
    assert "would be lost" in refusal(*command, "--model", "runs/family", "--keywords", rules, "--out", f"./{name}")
    assert rules.read_text(encoding="utf-8") == RULES


@pytest.mark.parametrize(
    ("out", "message"), [("runs/family/model.safetensors", "would be lost"), ("x.xlsx", "tab-separated text")]
)
def test_a_submission_is_neither_a_models_file_nor_a_workbook(people, out, message):
    command = ["make-submission", "--track", "bag", "--data", people, "--model", "runs/family", "--out", out]
    assert message in refusal(*command) and not Path("x.xlsx").exists()
    ipre.load("runs/family").members[0].verify()


def test_a_failed_prediction_leaves_the_earlier_output(family):
    pairs, out = write_csv("pairs.csv", [["甲", "乙", "无名"]], HEADER[:3]), write("out.csv", "earlier")
    assert "names both of its people" in refusal("predict", pairs, "--out", out, "--model", family.path)
    assert out.read_text() == "earlier"


@pytest.mark.parametrize(
    "command",
    [
        ["train-member", "--sheet", "a", "--sheet", "b"],
        ["evaluate", "--model=a", "--model", "b"],
        ["extract", "a.txt", "--names", "a", "--names", "b"],
    ],
)
def test_a_repeated_option_is_refused(command):
    assert f"{command[-2]} is given more than once" in refusal(*command)


def test_two_members_of_one_name_are_refused_and_one_named_twice_counts_once(people):
    shutil.copytree("runs/family", "runs/last-year/family")
    command = ["ensemble", "--data", people, "--member", "family", "--member"]
    assert "have the same name" in refusal(*command, "last-year/family")
    assert "(1 kept)" in cli(*command, "family").stdout
