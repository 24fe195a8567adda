import random
import shutil
import socket
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import QUICK, bag, cli, family_rows, in_subprocess, refusal, sets, write, write_csv
from hypothesis import given
from hypothesis import strategies as st

import ipre
from ipre.api import corpus_of
from ipre.config.member import BagConfig
from ipre.corpus.records import Split
from ipre.corpus.splits import fold_of, pair_key, stratified_folds
from ipre.store.cache import member_table
from ipre.store.held_out import whole_file
from ipre.store.member_folder import MemberFolder
from ipre.store.networks import new_member, read_member, save_int8_ranges
from ipre.training.checkpoint import read_tensors
from ipre.training.fold_plan import brief_config, plan_folds
from ipre.training.folds import FoldTrainer, add_to_mean
from ipre.training.trainer import Trainer

SMALL = QUICK | {"epochs": 2, "folds": 2, "scout": False, "precision": "fp32"}
# With each row repeated, one epoch is enough to learn them all by heart.
BY_HEART = SMALL | {"epochs": 1, "dropout": 0, "frozen_share": 0, "freeze_embeddings": False}


def planted_rows(count=48):
    """The label is drawn at random, so only a network that was trained on a row can know it."""
    rng, letters = random.Random(0), "明华立诚怀远若兰王李陈周刘备关羽配研发坦克战机部队"
    names = rng.sample([a + b for a in letters for b in letters if a != b], 2 * count)
    pairs = zip(names[::2], names[1::2], strict=True)
    return [[head, tail, f"{head}和{tail}。", ("甲", "乙")[n % 2]] for n, (head, tail) in enumerate(pairs)]


def accuracy(table, split, schema):
    return np.mean([schema.relations[n] in one.relations for n, one in zip(table.argmax(1), split.bags, strict=True)])


@pytest.fixture(scope="module")
def planted(tmp_path_factory, encoders):
    folder = tmp_path_factory.mktemp("planted")
    ipre.train(
        write_csv(folder / "rows.csv", planted_rows()),
        runs=folder / "runs",
        name="m",
        **BY_HEART | {"oversample_to": 300, "folds": 4},
    )
    return folder


@pytest.fixture
def copied(planted):
    shutil.copytree(planted, ".", dirs_exist_ok=True)
    return MemberFolder(Path("runs/m")), whole_file(corpus_of("rows.csv"))


def test_the_out_of_fold_table_does_not_know_a_planted_label(copied):
    member, rows = copied
    schema = member.manifest.relations
    assert accuracy(read_member(member).predict(rows.bags), rows, schema) > 0.85
    assert accuracy(member_table(member, rows, schema), rows, schema) < 0.7
    score = ipre.evaluate(model="runs/m", data="rows.csv")
    assert score.gold == 48 and score.f1 < 0.7 and member.manifest.dev["f1"] < 0.7


def test_nor_does_it_when_dev_is_dealt_after_training_on_train():
    write_csv("data/train.csv", planted_rows(64)[48:])
    write_csv("data/dev.csv", planted_rows(64)[:48] * 20)
    model = ipre.train("data", per_sentence=True, fold_epochs=1, fold_rate=1, **BY_HEART)
    member, dev = model.members[0], corpus_of("data", model.schema).split("dev")
    assert accuracy(read_member(member).predict(dev.bags), dev, model.schema) > 0.85
    assert accuracy(member_table(member, dev, model.schema), dev, model.schema) < 0.7
    assert ipre.ensemble(data="data").ensemble.dev["f1"] < 0.7


def test_the_table_is_never_computed_from_the_weights(copied):
    member, rows = copied
    schema = member.manifest.relations
    expected = member_table(member, rows, schema)
    ipre.ensemble(data="rows.csv")
    save_int8_ranges({"any": torch.ones(1)}, member)
    for exact in (False, True):
        np.testing.assert_array_equal(member_table(member, rows, schema, exact=exact), expected)
    shutil.move("runs/ensemble", "moved"), shutil.rmtree("runs")
    (copy,) = ipre.load("moved").members
    shutil.rmtree(copy.path / "tables")
    shuffled = whole_file(corpus_of(write_csv("shuffled.csv", planted_rows()[::-1])))
    np.testing.assert_array_equal(member_table(copy, shuffled, schema), expected[::-1])
    (copy.path / "out-of-fold.npz").unlink()
    assert "out-of-fold.npz is missing" in refusal("evaluate", "--model", "moved", "--data", "rows.csv")


def test_a_learnt_pair_whose_text_has_changed_is_left_out_of_scores(copied):
    rows = planted_rows()
    for row in rows[:5]:
        row[2] += "。"
    write_csv("edited/train.csv", rows + [["王明", "李华", "王明和李华", "甲"]])
    assert ipre.evaluate(model="runs/m", data="edited").gold == 44
    assert ipre.evaluate(model="runs/m", data="edited/train.csv").gold == 44
    assert ipre.ensemble(data="edited").ensemble.dev["gold"] == 44
    said = cli("make-submission", "--track", "bag", "--data", write_csv("d/dev.csv", rows).parent, "--split", "dev")
    assert "has learnt 5 of these pairs" in said.stderr


def test_a_member_that_starts_from_a_folded_one_cannot_be_judged_on_its_rows(copied):
    said = cli("train-member", "--data", "rows.csv", "--from", "runs/m", "--name", "again", "--set", "epochs=1").stderr
    assert "scores on dev flatter" in said
    verdicts = {verdict.name: verdict for verdict in ipre.ensemble(data="rows.csv").ensemble.verdicts}
    assert verdicts["m"].kept and "cannot judge" in verdicts["again"].reason


def test_a_folds_own_labels_change_nothing_in_its_rows(monkeypatch):
    monkeypatch.setattr("ipre.training.fold_plan.stratified_folds", lambda keys, _, folds: fold_of(keys, folds))
    rows = planted_rows()
    first = fold_of((pair_key(*row[:2]) for row in rows), 3) == 0
    swapped = [[*row[:3], "甲乙".replace(row[3], "")] if own else row for row, own in zip(rows, first, strict=True)]
    tables = []
    for name, labelled in (("given", rows), ("swapped", swapped)):
        data = write_csv(f"{name}.csv", labelled)
        model = ipre.train(data, name=name, per_sentence=True, **SMALL | {"epochs": 4, "folds": 3})
        split = whole_file(corpus_of(data, model.schema))
        in_first = fold_of((pair_key(one.head, one.tail) for one in split.bags), 3) == 0
        tables.append(member_table(model.members[0], split, model.schema))
    np.testing.assert_array_equal(tables[0][in_first], tables[1][in_first])
    assert not np.allclose(tables[0][~in_first], tables[1][~in_first])


def test_the_mean_of_adapters_is_that_of_their_products():
    torch.manual_seed(0)
    shapes = {"a.adapter.down": (5, 2), "a.adapter.up": (2, 3), "bias": (3,)}
    folds = [{name: torch.randn(shape) for name, shape in shapes.items()} for _ in range(3)]
    for count in (0, 1, 1, 2):  # once again, as after a kill
        add_to_mean(Path("mean"), folds[count], count)
    mean = read_tensors(Path("mean"))[0]
    products = [one["a.adapter.down"] @ one["a.adapter.up"] for one in (mean, *folds)]
    torch.testing.assert_close(products[0], sum(products[1:]) / 3)
    torch.testing.assert_close(mean["bias"], sum(one["bias"] for one in folds) / 3)


@given(st.lists(st.tuples(st.integers(0, 40), st.sampled_from(["", "a", "b"])), min_size=1), st.integers(2, 5))
def test_folds_keep_groups_whole_and_share_out_each_label_in_any_order(rows, count):
    label_of = dict(rows)
    keys, labels = [str(key) for key, _ in rows], [set(label_of[key]) for key, _ in rows]
    folds = stratified_folds(keys, labels, count).tolist()
    assert folds == stratified_folds(keys[::-1], labels[::-1], count).tolist()[::-1]
    groups = {(key, fold) for (key, _), fold in zip(rows, folds, strict=True)}
    assert len(groups) == len(label_of)
    for label in ("", "a", "b"):
        shares = Counter(fold for key, fold in groups if label_of[key] == label)
        assert np.ptp([shares[fold] for fold in range(count)]) <= 1


@pytest.mark.parametrize("with_dev", [False, True])
def test_a_run_that_is_stopped_again_and_again_ends_with_the_same_member(monkeypatch, with_dev):
    write_csv("data/train.csv", family_rows(40))
    if with_dev:
        write_csv("data/dev.csv", family_rows(40, seed=1))
    settings = SMALL | {"layout": "one-pass", "adapter_rank": 2, "checkpoint_seconds": 0}
    whole = ipre.train("data", name="whole", **settings).members[0]
    step, steps = Trainer.step, []

    def stopping(trainer, *arguments):
        steps.append(trainer.name)
        if len(steps) % 4 == 0:
            raise KeyboardInterrupt
        return step(trainer, *arguments)

    monkeypatch.setattr(Trainer, "step", stopping)
    for _ in range(20):
        try:
            resumed = ipre.train("data", name="resumed", **settings).members[0]
            break
        except KeyboardInterrupt:
            assert "unfinished run with other settings" in refusal(
                "train-member", "--data", "data", "--name", "resumed"
            )
    assert "resumed, fold 2/2" in steps[3::4]
    assert resumed.manifest.checksums == whole.manifest.checksums
    assert not (resumed.path / "unfinished").exists()


def test_a_recipe_in_folds_is_an_ensemble_like_any_other(sample):
    write("a.yaml", "layout: one-pass\nadapter_rank: 4\n"), write("b.yaml", "layout: joined\n")
    write("recipe.yaml", "members: [a, b]\n")
    command = ["run", "recipe.yaml", "--data", sample, *sets(SMALL | {"epochs": 1, "fold_epochs": 1})]
    cli(*command)
    model = ipre.load()
    assert all(verdict.f1 is not None for verdict in model.ensemble.verdicts)
    assert ipre.evaluate(model, data=sample, split="dev").f1 == model.ensemble.dev_with_rules["f1"]
    assert Path("submissions/result_sent.txt").exists()
    assert "0 of 2 members to train" in cli(*command).stderr


@pytest.mark.parametrize("options", [[], ["--per-sentence"]])
def test_few_rows_and_a_start_bring_folds(family, options):
    rows = [
        ["刘" + row[0][1:], row[1], row[2].replace(row[0], "刘" + row[0][1:]), row[3]] for row in family_rows(40, 8)
    ]
    data = write_csv("few.csv", rows)
    said = cli(
        "train-member", "--data", data, "--from", family.path, "--name", "m", "--set", "epochs=1", *options
    ).stdout
    assert "over 5 folds" in said and ("Threshold" in said) != bool(options)
    score = ipre.evaluate(model="runs/m", data=data)
    assert score.f1 > 0.8 and score.gold == sum(row[3] != "无关系" for row in rows)


def test_folds_that_cannot_be_dealt_are_refused():
    command = ["train-member", "--data", write_csv("few.csv", planted_rows(4)), "--set"]
    assert "has 4 related pairs" in refusal(*command, "folds=5")
    assert "at least 2" in refusal(*command, "folds=1")
    assert "leave out train_on_dev" in refusal(*command, "folds=2", "--set", "train_on_dev=true")


def test_folds_whose_mean_is_broken_give_way_to_one_network_on_all(family, monkeypatch):
    def add_zeros(path, weights, count):
        add_to_mean(path, {name: 0 * weight for name, weight in weights.items()}, count)

    monkeypatch.setattr("ipre.training.folds.add_to_mean", add_zeros)
    model = ipre.train(write_csv("few.csv", family_rows(40, seed=8)), start_from=family, folds=2, epochs=1)
    assert model.predict("王明的父亲是李华。", "王明", "李华")["relations"][0]["relation"] == "父亲"
    assert not (model.path / "unfinished").exists()


def test_a_fold_of_dev_takes_every_na_bag_unless_they_are_most():
    def na_drop(unrelated):
        bags = [bag("甲", "乙", relations=["父"])] * 10 + [bag("丙", "丁")] * unrelated
        return brief_config(BagConfig(), Split("train", bags, "")).na_drop

    assert (na_drop(0), na_drop(30), na_drop(150)) == (0, 0, 0.8)


def test_a_fold_of_dev_learns_the_reverses_that_only_train_shows():
    def family(father, son):
        return [son, father, f"{son}的父亲是{father}。", "父亲"], [father, son, f"{son}的父亲是{father}。", "儿子"]

    write_csv("data/train.csv", [*family("王明", "王华"), *family("李明", "李华")])
    write_csv("data/dev.csv", [family("陈明", "陈华")[0], family("周明", "周华")[0]])
    corpus, config = corpus_of("data"), BagConfig(folds=2, scout=False)
    fold = plan_folds(config, corpus).trained_on(0)
    (views,) = new_member(config, corpus.schema, fold).plan_training(fold).batches([0], np.random.default_rng(0))
    assert [corpus.schema.relations[view.target.argmax()] for view in views] == ["父亲", "儿子"]


def test_two_processes_train_in_folds_as_one_does():
    write_csv("data/train.csv", family_rows(30)), write_csv("data/dev.csv", family_rows(30, seed=1))
    settings = SMALL | {"epochs": 1, "fold_epochs": 1, "dropout": 0, "learning_rate": 1e-4, "head_learning_rate": 1e-4}
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", 2]
    in_subprocess(*launch, "--main_process_port", port, "-m", "ipre", "train-member", "--name", "two", *sets(settings))
    one, two = ipre.train(name="one", **settings).members[0], MemberFolder(Path("runs/two"))
    np.testing.assert_allclose(two.out_of_fold.values, one.out_of_fold.values, rtol=1e-3)


def test_members_whose_start_learnt_all_but_dev_are_judged_on_dev():
    data = write_csv("rows.csv", family_rows(80))
    start = ipre.train(data, runs="first", epochs=1, scout=False)
    write("a.yaml", "epochs: 1\nfolds: 2\n"), write("recipe.yaml", "members: [a]\n")
    model = ipre.run("recipe.yaml", data=data, start_from=start)
    assert model.ensemble.dev["gold"] == sum(len(one.relations) for one in corpus_of(data).split("dev").bags)


def test_ksbert_classifies_bags_in_folds():
    data = write_csv("rows.csv", family_rows(20))
    model = ipre.train(data, config="ksbert", graph=False, epochs=1, folds=2)
    assert ipre.evaluate(model, data=data).gold == sum(row[3] != "无关系" for row in family_rows(20))


def test_the_folds_choose_the_threshold_of_a_member_that_is_too_timid(family, monkeypatch):
    predict = FoldTrainer._predict
    monkeypatch.setattr(FoldTrainer, "_predict", lambda *arguments: 0.4 * predict(*arguments))
    data = write_csv("few.csv", family_rows(120, seed=8))
    model = ipre.train(data, start_from=family, folds=2, epochs=1, learning_rate=1e-9, head_learning_rate=1e-9)
    assert model.folder.dev_f1 == 0 and model.classifier.decider.threshold < 0.4
    assert ipre.evaluate(model, data=data).f1 > 0.9
