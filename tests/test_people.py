"""The shipped model, on the real encoder."""

import json
import os
import shutil
from pathlib import Path

import pytest
from conftest import HOME, USERS_HUB
from helpers import CASES, cli, json_lines, write

import ipre
from ipre.store.member_folder import MemberFolder
from ipre.store.model_folder import PEOPLE
from people.annotate import record_of
from people.labelled import LABELS, ROUNDS

FAMILY = Path(__file__).parents[1] / "docs" / "family.txt"
WEIGHTS = MemberFolder(PEOPLE).manifest.hub_weights
SNAPSHOT = Path(f"models--{WEIGHTS.repository.replace('/', '--')}") / "snapshots" / WEIGHTS.revision


@pytest.fixture
def encoder():
    """The published file, beside the tests' tiny one of the same name."""
    published = USERS_HUB / SNAPSHOT / WEIGHTS.file
    if not published.exists() and not os.environ.get("CI"):
        pytest.skip("bert-base-chinese is not in the hub's cache; `make test` fetches it.")
    (folder := HOME / "hub" / "hub" / SNAPSHOT).mkdir()
    (folder / WEIGHTS.file).symlink_to(published)
    yield
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def loaded():
    return ipre.load("people")


@pytest.fixture
def model(loaded, encoder):
    return loaded


def facts(pairs):
    return {(p["head"], r["relation"].split("/")[-1], p["tail"]) for p in pairs for r in p["relations"]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("王明和李华是好朋友。", {("王明", "朋友", "李华"), ("李华", "朋友", "王明")}),
        ("李华不是王明的父亲。", set()),
        ("王明的父亲见过李华。", set()),
        ("張志強的妻子是陳美玲。", {("張志強", "现妻", "陳美玲"), ("陳美玲", "现夫", "張志強")}),
        ("林晓梅是一位钢琴家。她嫁给了周建国。", {("林晓梅", "现夫", "周建国"), ("周建国", "现妻", "林晓梅")}),
        (
            [{"title": "赵守正", "text": "早年师从钱牧之。"}],
            {("赵守正", "老师", "钱牧之"), ("钱牧之", "学生", "赵守正")},
        ),
    ],
)
def test_statements(model, text, expected):
    assert facts(model.extract(text)) == expected


def test_parallel_clauses_give_two_couples(model):
    couples = {frozenset([head, tail]) for head, _, tail in facts(model.extract(CASES / "two.txt"))}
    assert couples == {frozenset(["沈怀舟", "林婉贞"]), frozenset(["顾清岚", "陈玉兰"])}


def test_common_words_are_no_people(model):
    assert {mention["person"] for mention in model.find_people(CASES / "falsenames.txt")} == {"沈怀舟"}
    assert model.extract(CASES / "falsenames.txt") == []


def test_japanese_names_are_whole(model):
    found = facts(model.extract(CASES / "names_foreign.txt"))
    assert {("山田惠子", "现夫", "佐藤健一"), ("山田惠子", "哥哥", "佐藤正男")} <= found


def test_mentions_have_offsets_and_join_their_person(model):
    text = "😀彼得·米勒在伦敦见到了John Smith。\n后来彼得回国了。"
    found = [(text[one["start"] : one["end"]], one["person"]) for one in model.find_people(text)]
    assert found == [("彼得·米勒", "彼得·米勒"), ("John Smith", "John Smith"), ("彼得", "彼得·米勒")]


def test_no_name_is_lost_in_a_long_list(model):
    given_names = ["建国", "秀英", "志强", "桂兰", "海涛"]
    names = [surname + given for surname in "王李张刘陈杨黄赵吴周" for given in given_names] * 4
    found = model.find_people(f"出席会议的有{'、'.join(names)}。")
    assert [mention["text"] for mention in found] == names


def test_the_evidence_holds_the_context_that_was_used(model):
    pair = next(p for p in model.extract("林晓梅是一位钢琴家。她嫁给了周建国。") if p["head"] == "林晓梅")
    (support,) = pair["relations"][0]["sentences"]
    assert support["text"] == "林晓梅是一位钢琴家。她嫁给了周建国。"
    assert (support["head"], support["tail"]) == ([0, 3], [14, 17])


def test_it_is_the_default_and_its_people_read_back(encoder):
    before = {path: path.stat().st_mtime_ns for path in PEOPLE.rglob("*")}
    first = cli("extract", FAMILY, "--people", "people.csv")
    assert "shipped model `people`" in first.stderr
    found = facts(json_lines(first.stdout))
    assert {("沈怀舟", "生父", "沈伯安"), ("沈怀舟", "老师", "顾清岚"), ("沈怀舟", "妹妹", "沈怀玉")} <= found
    assert facts(json_lines(cli("extract", FAMILY, "--names", "people.csv").stdout)) == found
    assert {path: path.stat().st_mtime_ns for path in PEOPLE.rglob("*")} == before


def test_namesakes_read_back(encoder):
    write("docs.csv", "title,text\n张德明,其妻王氏是苏州人。\n李国华,其妻王氏是杭州人。\n")
    found = facts(json_lines(cli("extract", "docs.csv", "--people", "people.csv").stdout))
    assert {("张德明", "现妻", "王氏#1"), ("李国华", "现妻", "王氏#2")} <= found
    assert facts(json_lines(cli("extract", "docs.csv", "--names", "people.csv").stdout)) == found


def test_a_users_model_takes_its_name_finder(encoder, family):
    found = ipre.load(family.path).find_people("沈怀舟的母亲温顺，认识佐藤健一。")
    assert [mention["text"] for mention in found] == ["沈怀舟", "佐藤健一"]


def test_another_encoder_file_is_refused(encoders):
    impostor = write(HOME / "hub" / "hub" / SNAPSHOT / WEIGHTS.file, "other weights")
    try:
        with pytest.raises(ipre.IpreError, match="is not the file that was published"):
            ipre.load("people").extract("王明和李华是好朋友。")
    finally:
        shutil.rmtree(impostor.parent)


def test_without_the_encoder_it_says_what_is_missing():
    with pytest.raises(ipre.IpreError, match="google-bert/bert-base-chinese is not in the cache"):
        ipre.load("people").extract("王明和李华是好朋友。")


def test_it_is_small():
    assert sum(path.stat().st_size for path in PEOPLE.iterdir()) < 25_000_000


def test_labels_hold_no_text_of_a_corpus_and_no_check_is_trained_on():
    def records(files):
        return [json.loads(line) for file in files for line in file.read_text(encoding="utf-8").split("\n") if line]

    trained = records(ROUNDS[0] + ROUNDS[1])
    assert all(("text" in record) != ("source" in record) for record in trained)
    checks = {record["text"] for record in records(LABELS.glob("checks/statements-*"))}
    assert checks.isdisjoint(record.get("text") for record in trained)


def test_a_labellers_line_becomes_offsets():
    text = "曹操，字孟德。生子丕。"
    assert record_of({"text": text}, "曹操=孟德/m; 生子{丕}/m", "曹操 子 丕 @2") == {
        "text": text,
        "people": [{"mentions": [(0, 2), (4, 6)], "sex": "m"}, {"mentions": [(9, 10)], "sex": "m"}],
        "relations": [[0, "子", 1, [7, 11]]],
    }
    with pytest.raises(ValueError, match="曹嵩 is not in the text"):
        record_of({"text": text}, "曹嵩", "")
