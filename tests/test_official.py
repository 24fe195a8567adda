import json
import shutil
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest
from helpers import cli, refusal, serving, write, write_official

import ipre
from ipre.corpus import download
from ipre.corpus.readers.official import OfficialCorpus

BAGS = [
    ("王明", "王华", [("王明 的 父亲 王华", "1"), ("王明 见 王华", "0")]),
    ("李四", "张三", [("李四 和 张三", "0")]),
    ("张三", "张五", [("张三 的 儿子 兼 朋友 张五", "2 3")]),
]


@pytest.fixture
def data():
    return write_official(Path("data"), "test", BAGS)


def test_bags_are_read_with_their_text_and_labels(data):
    first, second, third = OfficialCorpus(data).split("test").bags
    assert [(s.text, set(s.relations)) for s in first.sentences] == [("王明的父亲王华", {"父"}), ("王明见王华", set())]
    assert (first.relations, second.relations, third.relations) == ({"父"}, set(), {"子", "友"})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16"])
def test_nested_and_flat_folders_read_alike_in_any_encoding(sample, encoding):
    for path in sample.rglob("*.txt"):
        write(Path("flat") / path.name, path.read_text(encoding="utf-8").replace("\n", "\r\n") + "\r\n", encoding)
    lines = (sample / "train" / "sent_train.txt").read_text(encoding="utf-8").splitlines(keepends=True)
    Path("flat/sent_train.txt").unlink()
    write("flat/sent_train_1.txt", "".join(lines[:500]), encoding)
    write("flat/sent_train_2.txt", "".join(lines[500:]), encoding)
    assert OfficialCorpus(Path("flat")).split("train") == OfficialCorpus(sample).split("train")


def test_a_test_split_needs_no_labels(data):
    labelled = OfficialCorpus(data).split("test")
    write_official(data, "test", [(h, t, [(text, "") for text, _ in sentences]) for h, t, sentences in BAGS])
    bare = OfficialCorpus(data).split("test")
    assert not bare.labelled and bare.fingerprint == labelled.fingerprint


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("sent_relation_test.txt", "test-s2\t0\n", "", "has no label for test-s2"),
        ("sent_relation_test.txt", "test-s2\t0\n", "test-s2\t0\nx\t1\n", "labels unknown sentences: x"),
        ("sent_test.txt", "王明 见 王华", "王明 见 王华\t1", "line 2: a fifth column"),
        ("sent_test.txt", "test-s2\t", "test-s1\t", "line 2: the id test-s1 is repeated"),
        ("sent_test.txt", "\t王明 见 王华", "", "line 2: found 3 of the 4"),
        ("bag_relation_test.txt", "test-s3", "test-s9", "line 2: sentence test-s9 is in no sent_test file"),
        ("bag_relation_test.txt", " test-s2", "", "no bag for the sentences test-s2"),
        ("bag_relation_test.txt", "\t2 3", "\t2 7", "line 3: unknown relation '7'"),
        ("bag_relation_test.txt", "\t2 3", "", "line 3: no relation, though other lines have one"),
        ("bag_relation_test.txt", "李四", "李五", "line 2: the bag names 李五 and 张三"),
    ],
)
def test_a_broken_file_is_refused_with_its_line(data, name, old, new, message):
    write(data / name, (data / name).read_text(encoding="utf-8").replace(old, new))
    said = refusal("inspect")
    assert name in said and message in said


def test_inspect_counts_classes_sizes_and_faults(data):
    write_official(data, "train", [*BAGS[:2], ("赵六", "钱七", [("赵六 来 了", "0")])])
    found = json.loads(cli("inspect", "--json").stdout)
    assert found["classes"]["train"] == {"NA": 2, "父": 1, "子": 0, "友": 0}
    assert (found["sizes"]["test"]["sentences"], found["sizes"]["test"]["largest bag"]) == (4, 2)
    assert found["faults"]["test: labels unseen in training"] == ["子 (1)", "友 (1)"]
    assert "sentence train-s4: the tail '钱七' is not in the sentence" in cli("inspect").stdout


def test_both_tracks_are_scored_from_the_label_files_alone(data):
    (data / "sent_test.txt").unlink()
    write("bags.txt", "test-b3\t0 2\ntest-b1\t1 3\ntest-b2\t1\n")
    score = json.loads(cli("evaluate", "bags.txt", "--json").stdout)
    assert (score["precision"], score["recall"], score["f1"]) == pytest.approx((2 / 4, 2 / 3, 4 / 7))
    assert score["per_relation"]["父"] == pytest.approx(
        {"precision": 0.5, "recall": 1, "f1": 2 / 3, "right": 1, "predicted": 2, "gold": 1}
    )
    write("sentences.txt", "test-s1\t1\ntest-s2\t1\ntest-s3\t0\ntest-s4\t0\n")
    assert ipre.evaluate("sentences.txt").f1 == pytest.approx(2 / 5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("test-b1\t1\ntest-b2\t0\n", "is missing test-b3"),
        ("test-b1\t1\ntest-b1\t0\n", "line 2: the id test-b1 is repeated"),
        ("test-b1\t1\ntest-b2\t0\ntest-b3\t0\ntest-b4\t0\n", "line 4: unknown id test-b4"),
        ("test-b1\t1\ntest-b2\t9\ntest-b3\t0\n", "line 2: unknown relation '9'"),
        ("test-b1\t1 1\ntest-b2\t0\ntest-b3\t0\n", "line 1: a relation is repeated"),
        ("test-b1\t1\ntest-b2\ntest-b3\t0\n", "line 2: found 1 of the 2"),
        ("\n", "is empty"),
    ],
)
def test_a_faulty_result_file_is_refused(data, text, message):
    assert message in refusal("evaluate", write("result.txt", text))


def test_a_participants_result_gets_its_official_score(shared):
    score = ipre.evaluate(shared / "ipre-scoring" / "result_sent.txt", data=shared / "ipre-scoring")
    assert (score.right, score.predicted, score.gold, round(score.f1, 5)) == (765, 4961, 2327, 0.20993)


@pytest.fixture
def release(monkeypatch):
    """A release of two files; the hashes are what `git hash-object` prints for them."""
    hashes = {
        "a.txt": "ce013625030ba8dba906f756967f9e9ca394464a",
        "dev/b.txt": "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
    }
    monkeypatch.setattr(download, "RELEASE_FILES", hashes)
    monkeypatch.setattr(download, "PAUSES", (0, 0))
    served = {"/data/a.txt": (b"hello\n", 6), "/data/dev/b.txt": (b"", 0)}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body, length = served.get(self.path, (b"", 0))
            self.send_response(200 if self.path in served else 404)
            self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(body)

    with serving(Handler) as url:
        yield url, served


def test_fetch_data_verifies_and_fetches_only_what_is_missing(release):
    url, served = release
    cli("fetch-data", "--url", url)
    assert Path("data/a.txt").read_bytes() == b"hello\n"
    del served["/data/a.txt"]
    shutil.rmtree("data/dev")
    assert "Wrote 1 file to" in cli("fetch-data", "--url", url).stderr


@pytest.mark.parametrize("answer", [(b"jello\n", 6), (b"hel", 6), None])
def test_fetch_data_keeps_no_wrong_or_partial_file(release, answer):
    url, served = release
    served.update({"/data/a.txt": answer}) if answer else served.clear()
    assert "a.txt" in refusal("fetch-data", "--url", url)
    assert not [path for path in Path().rglob("*") if path.is_file()]


def test_fetch_data_calls_a_cut_connection_that(release):
    url, served = release
    served["/data/a.txt"] = b"hel", 6
    said = refusal("fetch-data", "--url", url)
    assert said.count("the connection was cut after 3 bytes") == 3 and "checksum" not in said


@pytest.mark.parametrize(
    ("answers", "ranges"),
    [
        ([(200, b"hel", 6), (206, b"lo\n", 3)], [None, "bytes=3-"]),
        ([(200, b"hel", 6), (503, b"", 0), (200, b"hello\n", 6)], [None, "bytes=3-", "bytes=3-"]),
    ],
)
def test_fetch_data_goes_on_after_a_cut(release, answers, ranges):
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body, length = answers[len(asked)]
            asked.append(self.headers["Range"])
            self.send_response(status)
            self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(body)

    write("data/dev/b.txt", "")
    with serving(Handler) as url:
        cli("fetch-data", "--url", url)
    assert Path("data/a.txt").read_bytes() == b"hello\n" and asked == ranges


def test_fetch_data_leaves_a_users_file_alone(release):
    write("data/a.txt", "mine")
    assert "is not the official file" in refusal("fetch-data", "--url", release[0])
    assert Path("data/a.txt").read_text() == "mine"


def test_fetch_data_does_not_hide_other_data(release):
    write("data/train.csv", "mine")
    assert "holds other data" in refusal("fetch-data", "--url", release[0])
