"""A newcomer's mistakes: each is named with its mend, and no earlier output is lost."""

import errno
from pathlib import Path

import pytest
from helpers import cli, family_rows, refusal, write, write_csv

import ipre
from ipre.store.member_folder import HubWeights
from ipre.store.trunks import hub_file
from ipre.utils.files import together, write_text


@pytest.fixture
def extract(family):
    return [
        "extract",
        write("s.txt", "王明的父亲是李华。"),
        "--names",
        write("n.txt", "王明\n李华"),
        "--model",
        family.path,
    ]


@pytest.mark.parametrize(
    ("people", "message"),
    [
        ("dir.csv", "it is a folder. Choose another --people"),
        ("s.txt/p.csv", "s.txt is a file, not a folder. Choose another --people"),
        ("p.doc", "Choose another --people"),
        ("x.csv", "named for both"),
    ],
)
def test_every_destination_of_extract_is_checked_before_the_work(extract, people, message):
    old, _ = write("x.csv", "OLD"), Path("dir.csv").mkdir()
    said = refusal(*extract, "--people", people, "--out", old)
    assert message in said and "to ask about" not in said and old.read_text() == "OLD"


def test_the_other_commands_with_several_outputs_check_them_all(extract, family, runs, sample):
    data = write_csv("test.csv", family_rows(20, seed=5))
    write("recipe.yaml", "members: [a]\n"), write("a.yaml", "epochs: 1\n")
    for old, folder, command in (
        ("t.json", "t.json.config.xml", [*extract, "--for", "label-studio", "--out", "t.json"]),
        ("c.csv", "e.csv", ["evaluate", "--runs", runs, "--data", sample, "--confusion", "c.csv", "--errors", "e.csv"]),
        (
            "r.txt",
            "r.txt.labels.json",
            ["make-submission", "--track", "bag", "--model", family.path, "--data", data, "--out", "r.txt"],
        ),
        ("submissions/result_sent.txt", "submissions/result_bag.txt", ["run", "recipe.yaml", "--data", sample]),
    ):
        write(old, "OLD"), Path(folder).mkdir()
        assert f"Cannot write {folder}: it is a folder" in refusal(*command) and Path(old).read_text() == "OLD"
    assert not Path("runs").exists()


def test_a_write_that_fails_late_leaves_every_earlier_output(extract, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    old = [write(name, "OLD") for name in ("x.csv", "p.csv")]
    monkeypatch.setattr("ipre.model.write_pairs", full)
    assert "Free some space" in refusal(*extract, "--out", old[0], "--people", old[1])
    assert [path.read_text() for path in old] == ["OLD", "OLD"] and not list(Path().glob(".partial*"))
    with together(*old):
        for path in old:
            write_text(path, "NEW")
    assert [path.read_text() for path in old] == ["NEW", "NEW"]


@pytest.mark.parametrize("options", [["--runs", "typo"], ["--model", "People"], []])
def test_a_model_that_is_not_there_points_to_people(options):
    write("runs/notes.txt", "mine")
    assert "--model people" in refusal("extract", write("s.txt", "王明"), *options)


def test_offline_an_empty_cache_names_the_variable(caplog):
    with caplog.at_level("INFO", "ipre"), pytest.raises(ipre.IpreError, match="HF_HUB_OFFLINE"):
        hub_file(HubWeights(repository="tiny/absent", revision="0" * 40, file="model.safetensors", checksum="0-1"))
    assert "Fetching" not in caplog.text


@pytest.mark.parametrize(("value", "message"), [(None, "got None"), (3, "got 3"), (b"ab", "Decode them")])
def test_what_is_no_text_is_refused(family, value, message):
    for method in (family.find_people, family.extract, family.predict):
        with pytest.raises(ipre.IpreError, match=message):
            method(value)


def test_the_help_starts_with_extract():
    said = cli("--help").stdout
    assert said.index("ipre extract FILE --out graph.html") < said.index("ipre demo")
