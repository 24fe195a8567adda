import json
import shutil
import sys
import zipfile
from pathlib import Path

import pytest
from helpers import QUICK, cli, in_subprocess, sets

from ipre.config.keywords import KeywordRules
from ipre.config.recipe import Method, load_recipe
from ipre.corpus.readers.official import OfficialCorpus
from ipre.decision.decider import Decider
from ipre.decision.keywords import load_rules
from ipre.metrics.f1 import micro_score

ROOT = Path(__file__).parents[1]


def first_column(path):
    return [line.split("\t")[0] for line in Path(path).read_text(encoding="utf-8").splitlines()]


def test_the_three_commands_work_without_options(sample):
    shutil.copytree(sample, "data")
    cli("train-member", "--encoder", "bert-wwm")
    assert "kept" in cli("ensemble").stdout
    assert "Wrote submissions/result_sent.txt" in cli("make-submission", "--track", "sent").stderr
    assert first_column("submissions/result_sent.txt") == first_column("data/test/sent_test.txt")


def test_the_paper_recipe_runs_whole(sample):
    shutil.copytree(sample, "data")
    printed = cli("run", "paper", *sets(QUICK | {"epochs": 1, "batch_size": 32})).stdout
    assert all(f"paper-m{number:02}" in printed for number in range(1, 16))
    assert {json.loads(path.read_bytes())["model_type"] for path in Path("runs").glob("*/encoder.json")} == {
        "bert",
        "ernie",
    }
    assert first_column("submissions/result_bag.txt") == first_column("data/test/bag_relation_test.txt")
    from_file = json.loads(cli("evaluate", "submissions/result_sent.txt", "--json").stdout)
    assert from_file == json.loads(cli("evaluate", "--track", "sent", "--json").stdout)


def test_members_learn_the_sample(runs, sample):
    assert json.loads(cli("evaluate", "--runs", runs, "--data", sample, "--json").stdout)["f1"] > 0.5


def test_the_demo_writes_both_submissions():
    assert "Test F1 on the sent track" in cli("demo", "--set", "epochs=1").stdout
    assert len(first_column("ipre-demo/submissions/result_bag.txt")) == 150


def test_the_trunk_recipe_has_fifteen_members_on_one_trunk():
    members = load_recipe("trunk").members.values()
    assert len({config.seed for config in members}) == 15
    assert {(c.layout, c.encoder, c.layers, int(c.frozen_share * c.layers)) for c in members} == {
        ("one-pass", "bert", 9, 6)
    }


@pytest.mark.parametrize("name", ["paper", "laptop"])
def test_a_recipe_has_fifteen_varied_members(name):
    members = load_recipe(name).members
    assert len({config.seed for config in members.values()}) == len(members) == 15
    for key, at_least in {"encoder": 3, "features": 3, "pooling": 2, "dense": 2}.items():
        assert len({getattr(config, key) for config in members.values()}) >= at_least
    extended = load_recipe(f"{name}-ksbert", {"features": "v2", "gamma": 1}).members
    assert list(extended)[:15] == list(members) and [c.kind for c in extended.values()].count("ksbert") == 1


def test_the_keywords_reach_their_aim_on_gold_bags(shared):
    corpus = OfficialCorpus(shared / "ipre-lite")
    dev, rules = corpus.split("dev"), load_rules("auto", corpus.schema)
    gold = [dev.sentence_gold()[one] for one in dev.sentence_ids]

    def sentence_f1(own):
        evidence = Decider(corpus.schema, Method(), [1], own).evidence(dev.bags, list(dev.gold().values()), None)
        return micro_score(gold, evidence.sentence_answers(len(gold), corpus.schema.relations)).f1

    plain, filtered = sentence_f1(KeywordRules()), sentence_f1(rules)
    assert len(rules.groups) == 9 and round(plain, 3) == 0.837 and filtered >= 0.88


def test_help_imports_no_heavy_library():
    script = "import sys, ipre.cli.main; assert not {'numpy', 'torch', 'pydantic', 'pandas'} & set(sys.modules)"
    in_subprocess(sys.executable, "-c", script)


def test_the_wheel_holds_every_file_and_finds_its_recipes():
    for name in ("ipre", "configs", "ensembles"):
        shutil.copytree(ROOT / name, Path("source", name), ignore=shutil.ignore_patterns("__pycache__"))
    expected = {
        path.relative_to("source").as_posix().removeprefix("ipre/")
        for path in Path("source").rglob("*")
        if path.is_file()
    }
    for name in ("setup.cfg", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, "source")
    in_subprocess(sys.executable, "-c", "from setuptools import build_meta; build_meta.build_wheel('..')", cwd="source")
    with zipfile.ZipFile(next(Path().glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info" not in name} == {f"ipre/{name}" for name in expected}
        wheel.extractall("installed")
    script = "import ipre.config.recipe as r; print(r.__file__, len(r.load_recipe('paper').members))"
    assert in_subprocess(sys.executable, "-c", script, cwd="installed").stdout.endswith(
        "installed/ipre/config/recipe.py 15\n"
    )
