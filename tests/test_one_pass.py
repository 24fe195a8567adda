"""A sentence is encoded once for all its pairs, and members share their trunk."""

import itertools
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import QUICK, bag, family_rows, refusal, write, write_csv
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file

import ipre
from ipre.api import corpus_of
from ipre.config.defaults import load_config
from ipre.corpus.records import Schema, Split
from ipre.nn.bert import Bert
from ipre.nn.pair_attention import ZONES, PairGrid, attend_from_markers
from ipre.store.networks import new_member, read_member
from ipre.utils import trunk_cache

SCHEMA = Schema(("父", "友"))
NAMES = ["".join(name) for name in itertools.product("王李陈周赵钱郑冯沈韩", "明华立诚怀远若兰山川")]
ONE_PASS = QUICK | {"layout": "one-pass", "adapter_rank": 4, "epochs": 2}


def member(**settings):
    return new_member(
        load_config(None, {"precision": "fp32", "layout": "one-pass", **settings}), SCHEMA, Split("t", [], "")
    )


@pytest.fixture
def data():
    return write_csv("people.csv", family_rows(80))


@pytest.fixture
def encoded(monkeypatch):
    """The length of each sequence that reaches a trunk."""
    lengths, lower_states = [], Bert.lower_states

    def counted(bert, packed, depth):
        firsts = np.cumsum([0, *packed.lengths[:-1]])
        # The filler repeats the start token.
        lengths.extend(
            n for n, at in zip(packed.lengths, firsts, strict=True) if packed.ids[at + n - 1] != packed.ids[at]
        )
        return lower_states(bert, packed, depth)

    monkeypatch.setattr(Bert, "lower_states", counted)
    return lengths


@given(st.lists(st.tuples(st.integers(4, 60), st.integers(1, 11)), min_size=1, max_size=4), st.integers(0, 99))
def test_markers_attend_as_if_each_pair_stood_alone_with_its_sentence(shapes, seed):
    rng, shapes = np.random.default_rng(seed), sorted(shapes)
    lengths, sentences = [n for n, _ in shapes], np.repeat(range(len(shapes)), [pairs for _, pairs in shapes])
    names = np.array([np.sort(rng.choice(lengths[n] + 1, 4, replace=False)).reshape(2, 2) for n in sentences])
    qkv = torch.tensor(rng.normal(size=(sum(lengths) + 3 * len(names), 12)), dtype=torch.float32)
    bias = torch.tensor(rng.normal(size=(2, 3, len(ZONES))), dtype=torch.float32)
    grid = PairGrid.of([np.arange(n) for n in lengths], sentences, names, sum(lengths), torch.device("cpu"))
    found = attend_from_markers(qkv, grid, bias)

    for pair, (sentence, ((a, b), (c, d))) in enumerate(zip(sentences, names, strict=True)):

        def zone(at, a=a, b=b, c=c, d=d):
            if b <= at < c:
                nearer = "just after the earlier" if at - b < c - 1 - at else "just before the later"
                return nearer if min(at - b, c - 1 - at) < 3 else "between"
            edges = {
                "before": a - 3,
                "just before the earlier": a,
                "earlier": b,
                "later": d,
                "just after the later": d + 3,
            }
            return next((name for name, edge in edges.items() if at < edge), "after")

        own = [sum(lengths) + 3 * pair + n for n in range(3)]
        rows = [*range(sum(lengths[:sentence]), sum(lengths[: sentence + 1])), *own]
        zones = [ZONES.index(zone(at)) for at in range(lengths[sentence])] + [9, 10, 11]
        for head in range(2):
            query, key, value = (qkv[:, 4 * part + 2 * head :][:, :2] for part in range(3))
            expected = (query[own] @ key[rows].T / 2**0.5 + bias[head][:, zones]).softmax(1) @ value[rows]
            torch.testing.assert_close(found[3 * pair : 3 * pair + 3, 2 * head : 2 * head + 2], expected)


@pytest.mark.parametrize("max_tokens", [510, 32])
def test_a_pairs_answer_does_not_depend_on_which_others_are_asked(max_tokens):
    network, text = member(max_tokens=max_tokens), "和".join(NAMES[:14])
    bags = [bag(head, tail, text) for head, tail in itertools.permutations(NAMES[:14], 2)]
    together = network.predict(bags)
    np.testing.assert_allclose(
        np.concatenate([network.predict([one]) for one in bags[::13]]), together[::13], rtol=1e-4
    )
    assert len(np.unique(together.round(6), axis=0)) == len(bags)


def test_all_pairs_of_a_sentence_cost_one_encoding(encoded):
    texts = ["王明的父亲李四见到了陈立诚。", "陈立诚和李四和王明"]
    member().predict([bag(*pair, *texts) for pair in itertools.permutations(["王明", "李四", "陈立诚"], 2)])
    assert sorted(encoded) == [11, 16]


def test_the_keys_of_a_list_of_names_grow_with_its_pairs_and_no_faster():
    def keys(pairs):
        names = np.tile([[1, 3], [4, 6]], (pairs, 1, 1))
        grid = PairGrid.of([np.arange(300)], np.zeros(pairs, dtype=int), names, 300, torch.device("cpu"))
        return sum(zones.numel() for zones in grid.zones)

    assert keys(4800) == 100 * keys(48)


def test_every_labelled_pair_of_a_drawn_sentence_teaches():
    text = "王明的父亲李四见到了陈立诚。"
    bags = [
        bag("王明", "李四", text, relations=["父"]),
        bag("陈立诚", "王明", text),
        bag("李四", "陈立诚", text, relations=["友"]),
    ]
    plan = member(scout=False, both_ways=False).plan_training(Split("train", bags, "row"))
    (views,) = plan.batches([0], np.random.default_rng(0))
    taught = {(view.readings[0].head, view.readings[0].tail): view.target.tolist() for view in views}
    assert taught == {((1, 3), (6, 8)): [1, 0], ((11, 14), (1, 3)): [0, 0], ((6, 8), (11, 14)): [0, 1]}


def test_either_script_gives_the_same_answer():
    simplified, traditional = member().predict(
        [bag("陈华", "陈远", "陈华的父亲陈远"), bag("陳華", "陈远", "陳華的父親陈远")]
    )
    np.testing.assert_array_equal(simplified, traditional)


def test_merged_adapters_give_the_answers_of_training():
    network, bags = member(adapter_rank=4), [bag("王明", "李四", "王明的父亲是李四。")]
    before = network.predict(bags)
    for name, weight in network.named_parameters():
        if name.endswith("adapter.up"):
            weight.data.normal_()
    adapted = network.predict(bags)
    network.freeze_for_prediction()
    np.testing.assert_allclose(network.predict(bags), adapted, rtol=1e-4)
    assert not network.encoder.has_adapters and not np.allclose(before, adapted, rtol=1e-3)


def test_another_encoder_reads_marked_unless_one_pass_is_asked_for(data):
    command = ["train-member", "--data", data, "--encoder", "tiny/electra", "--set", "layout=one-pass"]
    assert "needs BERT, ERNIE or RoBERTa" in refusal(*command)


def two_members(data, **settings):
    write("a.yaml", "seed: 1"), write("b.yaml", "seed: 2")
    write("both.yaml", "members: [a, b]\nmin_f1_ratio: 0\nmax_similarity: 2")
    return ipre.run("both.yaml", data=data, **ONE_PASS | {"na_drop": 0, "precision": "fp32"} | settings)


def test_training_reads_a_sentence_once_across_epochs_and_members(data, encoded):
    two_members(data)
    sentences = len({row[2] for row in family_rows(80)})
    # Each finished member also reads dev once, for its table.
    assert sentences <= len(encoded) <= 1.5 * sentences
    assert sorted(path.name for path in Path("runs").iterdir()) == ["a", "b", "ensemble"]


def test_a_full_cache_falls_back_to_computing(data, encoded, monkeypatch):
    cached = load_file(two_members(data, runs="cached").members[0].path / "model.safetensors")
    encoded.clear()
    monkeypatch.setattr(trunk_cache, "MOST_TRAINING_BYTES", 3 << 16)
    computed = load_file(two_members(data).members[0].path / "model.safetensors")
    assert len(encoded) > 2 * len(family_rows(80))
    torch.testing.assert_close(computed, cached, atol=1e-3, rtol=0)


def test_the_trunk_is_stored_once_and_computed_once_and_everything_can_be_moved(data, encoded):
    model = two_members(data)
    assert Path("runs/a/trunk.safetensors").samefile("runs/b/trunk.safetensors")
    assert all("adapter" in name for name in load_file("runs/a/model.safetensors") if name.startswith("encoder."))
    expected = [
        ipre.load(path, threshold=0).predict("王明的父亲是李华。", "王明", "李华") for path in (model.path, "runs/a")
    ]

    shutil.copytree(model.path, "elsewhere/ensemble"), shutil.move("runs/a", "elsewhere/member"), shutil.rmtree("runs")
    assert len(list(Path("elsewhere/ensemble").rglob("trunk*"))) == 1
    encoded.clear()
    moved = [ipre.load(f"elsewhere/{name}", threshold=0) for name in ("ensemble", "member")]
    assert [one.predict("王明的父亲是李华。", "王明", "李华") for one in moved] == expected
    assert encoded == [11, 11]


@pytest.mark.parametrize("characters", [10**6, 100])
def test_the_tables_of_members_on_one_trunk_cost_one_encoding(data, encoded, monkeypatch, characters):
    monkeypatch.setattr("ipre.members.prediction.CHARACTERS_CACHED", characters)
    model, train = two_members(data), corpus_of(data).split("train")
    encoded.clear()
    together = list(model.as_classifier().tables(train))
    assert len(encoded) == len({sentence.raw for one in train.bags for sentence in one.sentences})
    for table, folder in zip(together, model.members, strict=True):
        np.testing.assert_allclose(table, read_member(folder).predict(train.bags), rtol=1e-3)


def test_a_damaged_trunk_is_refused(data):
    path = ipre.train(data, **ONE_PASS).path / "trunk.safetensors"
    path.write_bytes(path.read_bytes()[:-4])
    assert "trunk.safetensors is damaged" in refusal("predict", data, "--model", path.parent)
