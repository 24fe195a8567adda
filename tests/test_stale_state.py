"""Nothing stored is trusted once what it depends on has changed, and nobody is judged on what they learnt."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import HEADER, QUICK, bag, cli, family_rows, refusal, sets, write, write_csv

import ipre
from ipre.api import corpus_of
from ipre.corpus import user_data
from ipre.corpus.records import Split
from ipre.store import encoder_files
from ipre.store.held_out import held_out_dev
from ipre.store.seen import hashes_of, seen_examples, seen_pairs
from ipre.training import quantization

SHORT = QUICK | {"epochs": 1}
TEXT = "王明的父亲是李华。"


@pytest.fixture
def data():
    return write_csv("people.csv", family_rows(80))


def split_of(*bags):
    return Split("dev", bags, "row")


def test_changed_encoder_files_are_noticed_for_a_finished_member(data, encoders, monkeypatch):
    command = ["train-member", "--data", data, "--encoder", "./mine", *sets(SHORT)]
    weights = shutil.copytree(encoders["bert"], Path("mine")) / "model.safetensors"
    cli(*command)
    with monkeypatch.context() as patch:
        patch.setattr(encoder_files, "remembered_checksum", lambda *_: pytest.fail("An untouched file was read."))
        assert "already trained" in cli(*command).stderr
    os.utime(weights, (1, 1))
    assert "already trained" in cli(*command).stderr
    content = weights.read_bytes()
    weights.write_bytes(content[:-4] + bytes([content[-4] ^ 1]) + content[-3:])
    assert "the encoder's files have changed" in refusal(*command)
    shutil.rmtree("mine")
    assert "already trained" in cli(*command).stderr


def test_a_changed_file_in_the_hubs_cache_is_noticed(data, encoders):
    ipre.train(data, **SHORT)
    vocabulary = encoders["bert"] / "vocab.txt"
    before = vocabulary.read_bytes()
    try:
        vocabulary.write_bytes(before.replace("华".encode(), "花".encode()))
        assert "the encoder's files have changed" in refusal("train-member", "--data", data, *sets(SHORT))
    finally:
        vocabulary.write_bytes(before)


def test_deleting_bad_offset_columns_renews_the_table(family):
    shutil.copytree(family.path, "runs/family")
    write_csv("test.csv", [["王明", "李华", TEXT, "父亲", 1, 2]], [*HEADER, "head_offset", "tail_offset"])
    assert ipre.evaluate(model="runs/family", data="test.csv").f1 == 0
    write_csv("test.csv", [["王明", "李华", TEXT, "父亲"]])
    assert ipre.evaluate(model="runs/family", data="test.csv").f1 == 1


@pytest.mark.skipif(not quantization.int8.is_supported(), reason="The processor lacks VNNI.")
def test_a_table_is_in_the_precision_that_the_model_predicts_in(family):
    ranges = shutil.copytree(family.path, Path("runs/family")) / "int8.safetensors"
    dev = corpus_of(write_csv("a.csv", family_rows(40, seed=8)), alone_as="dev").split("dev")

    def table(exact):
        classifier = ipre.load("runs/family", exact=exact).classifier
        cached = classifier.on_split(dev).probabilities
        np.testing.assert_allclose(cached, classifier.probabilities(dev.bags), rtol=1e-3)
        return cached

    quick, exact = table(False), table(True)
    assert not np.allclose(quick, exact, rtol=1e-2, atol=0)
    ranges.unlink()
    np.testing.assert_array_equal(table(False), exact)


def test_a_pair_counts_as_seen_in_either_order_and_with_other_sentences():
    seen = hashes_of(split_of(bag("甲", "乙", "甲见乙")))
    split = split_of(bag("甲", "乙", "乙见甲", "甲见乙"), bag("乙", "甲", "乙问甲"), bag("甲", "丙", "甲见丙"))
    assert seen_examples(seen, split).tolist() == [True, False, False]
    assert seen_pairs(seen, split).tolist() == seen_pairs(seen[:1], split).tolist() == [True, True, False]
    assert seen_pairs(seen, split_of(split.bags[1])).all()


def test_a_member_does_not_win_on_the_part_of_dev_that_it_learnt():
    """The old one was trained on 40 of dev's pairs, in other sentences."""
    rows = list({frozenset(row[:2]): row for row in family_rows(900)}.values())
    odd = [[head, tail, f"{head}和{tail}出席了出席了。", "老师"] for head, tail, *_ in rows[:40]]
    clean, dev = rows[140:], rows[40:140]
    write_csv("data/dev.csv", odd + dev)
    for name, train in {"old": [[h, t, f"{text}。", label] for h, t, text, label in odd] + clean, "new": clean}.items():
        write_csv("data/train.csv", train)
        ipre.train(name=name, **QUICK | {"na_drop": "auto"})
    ensemble = ipre.ensemble().ensemble
    assert ensemble.dev["gold"] == sum(row[3] != "无关系" for row in dev)
    honest = {name: ipre.evaluate(model=f"runs/{name}", data=write_csv("b.csv", dev)).f1 for name in ("old", "new")}
    assert {verdict.name: verdict.f1 for verdict in ensemble.verdicts} == pytest.approx(honest, abs=0.03)


def test_members_are_left_out_before_dev_shrinks_under_a_half():
    corpus = corpus_of(write_csv("a.csv", [[f"甲{n}", "乙", f"甲{n}见乙", "友"] for n in range(10)]), alone_as="dev")
    bags = corpus.split("dev").bags
    seen = {name: hashes_of(split_of(*part)) for name, part in {"a": bags[:3], "b": bags[6:], "c": bags[1:5]}.items()}
    dev, left_out = held_out_dev(corpus, seen)
    assert (dev.bags, left_out) == (bags[5:], {"b": 0.4})


def test_a_member_whose_dev_was_split_off_in_another_way_is_scored_on_its_own(monkeypatch):
    data, settings = write_csv("people.csv", family_rows(300)), QUICK | {"epochs": 2}
    with monkeypatch.context() as patch:
        patch.setattr(user_data, "dev_keys", lambda keys, *_: set(sorted(set(keys))[::8]))
        own = ipre.evaluate(ipre.train(data, name="old", **settings), data=data, split="dev")
    assert own.gold != sum(map(len, corpus_of(data).split("dev").gold().values()))
    assert ipre.evaluate(model="runs/old", data=data, split="dev") == own == ipre.evaluate(model="runs/old", data=data)
    assert ipre.ensemble(data=data, threshold=0.5).ensemble.dev["f1"] == own.f1
    assert "already trained" in cli("train-member", "--data", data, "--name", "old", *sets(settings)).stderr
    ipre.train(data, name="new", **settings)
    ensemble = ipre.ensemble(data=data).ensemble
    assert list(ensemble.members) == ["new"] and "so dev cannot judge it" in ensemble.verdicts[-1].reason


@pytest.fixture
def ensemble(family):
    shutil.copytree(family.path, "runs/family")
    return ipre.ensemble(data=shutil.copy(family.path.parents[1] / "people.csv", "people.csv"))


def test_an_open_ensemble_outlives_the_retraining_of_the_member_beside_it(ensemble, family):
    ipre.train("people.csv", name="family", overwrite=True, **SHORT | {"seed": 9})
    assert ensemble.predict(TEXT, "王明", "李华") == family.predict(TEXT, "王明", "李华")


def test_an_ensemble_reads_its_own_copy_when_the_member_beside_it_is_damaged(ensemble):
    Path("runs/family/model.safetensors").unlink()
    write("runs/family/model.safetensors", "damaged")
    assert ipre.load().predict(TEXT, "王明", "李华")["relations"]


def test_ensembles_of_one_member_share_its_tables(ensemble):
    ipre.ensemble(data="people.csv", name="other")
    command = ["evaluate", "--data", write_csv("test.csv", family_rows(20, seed=6))]
    assert "predicting test" in cli(*command).stderr
    assert "predicting" not in cli(*command, "--model", "runs/other").stderr


@pytest.mark.parametrize("count", range(1, 5))
def test_a_kill_during_a_rebuild_leaves_the_ensemble_whole(ensemble, monkeypatch, count):
    # As where the member was copied, so that each file has to be replaced.
    shutil.copytree("runs/family", "copy")
    shutil.rmtree("runs/family")
    shutil.move("copy", "runs/family")
    replace, calls = Path.replace, iter(range(1, 100))

    def dying(path, target):
        if next(calls) == count:
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", dying)
        ipre.ensemble(data="people.csv")
    assert ipre.load(shutil.move("runs/ensemble", "moved")).predict(TEXT, "王明", "李华")["relations"]


def test_a_kill_during_the_int8_conversion_is_made_up(data, monkeypatch):
    def dying(*_):
        raise KeyboardInterrupt

    command = ["train-member", "--data", data, "--name", "m", *sets(SHORT)]
    with monkeypatch.context() as patch:
        patch.setattr(quantization, "convert_member", dying)
        cli(*command, ok=False)
    said = cli(*command).stderr
    assert "resuming after step" in said and "m predicts in" in said
    assert json.loads(Path("runs/m/member.json").read_bytes())["best_epoch"] == 1
    assert Path("runs/m/tables/dev.npz").is_file() and not Path("runs/m/unfinished").exists()
