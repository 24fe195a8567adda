"""int8, the screen and sharing between members give the answers of the plain way."""

import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import cli, family_rows, in_subprocess, refusal, write

import ipre
from ipre.api import corpus_of
from ipre.decision.decider import Gate
from ipre.encoding.tokenizer import Tokenizer
from ipre.inference import committee
from ipre.members.bag import BagMember
from ipre.nn import int8
from ipre.nn.bert import Dense
from ipre.nn.thread_pool import side_by_side

needs_vnni = pytest.mark.skipif(not int8.is_supported(), reason="The processor lacks VNNI.")


def is_int8(model):
    return isinstance(model.classifier.committee.network(0).encoder.model.layers[0].out_proj, int8.Int8Dense)


@pytest.fixture
def copy(family):
    return shutil.copytree(family.path, Path("runs/family"))


@pytest.fixture
def people(family):
    return family.path.parents[1] / "people.csv"


def random_dense(inputs, outputs, activation="none"):
    dense = Dense(inputs, outputs, activation)
    dense.load_state_dict({"weight": torch.randn(outputs, inputs) / 8, "bias": torch.randn(outputs)}, assign=True)
    return dense.requires_grad_(False)


def extremes(rows):
    return torch.stack([rows.amin(0), rows.amax(0)])


@needs_vnni
def test_an_int8_layer_is_close_to_its_original_despite_uneven_channels():
    torch.manual_seed(0)
    dense, rows = random_dense(64, 48), torch.randn(200, 64) * torch.logspace(-1, 1, 64) + torch.randn(64) * 5
    assert (int8.Int8Dense(dense, extremes(rows), torch.float32)(rows) - dense(rows)).std() < 0.02 * dense(rows).std()


@needs_vnni
@pytest.mark.parametrize("activation", ["gelu", "relu"])
def test_a_huge_inner_channel_costs_the_feed_forward_block_no_precision(activation):
    torch.manual_seed(0)
    expand, contract, rows = random_dense(64, 256, activation), random_dense(256, 64), torch.randn(200, 64)
    expand.bias[7] = 1000
    expected = contract(expand(rows))
    found = int8.Int8FeedForward(expand, contract, extremes(rows), extremes(expand(rows)))(rows)
    assert (found - expected).std() < 0.03 * expected.std(0).mean()


def test_batches_side_by_side_give_the_same_answers_and_restore_the_threads(runs, sample):
    network, bags = ipre.load(runs / "marked").classifier.committee.network(0), corpus_of(sample).split("train").bags
    expected = network.predict(bags)
    torch.set_num_threads(2)
    try:
        np.testing.assert_allclose(network.predict(bags), expected, atol=1e-5)
        assert set(side_by_side(lambda _: torch.get_num_threads(), range(6), network.device)) == {1}
        assert ThreadPoolExecutor().submit(torch.get_num_threads).result() == torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(1)


@needs_vnni
def test_int8_is_the_default_where_it_keeps_the_answers_whatever_the_batch(copy):
    quick, exact = ipre.load(copy), ipre.load(copy, exact=True)
    assert is_int8(quick) and not is_int8(exact)
    bags = (
        corpus_of([dict(zip(("head", "tail", "sentence", "relation"), r, strict=True)) for r in family_rows(60, 9)])
        .split("train")
        .bags
    )
    together = quick.classifier.committee.read(bags).tables[0]
    np.testing.assert_allclose(together, exact.classifier.committee.read(bags).tables[0], atol=0.05)
    alone = np.concatenate([quick.classifier.committee.read([one]).tables[0] for one in bags[::-1]])[::-1]
    np.testing.assert_allclose(alone, together, atol=1e-5)


@needs_vnni
def test_a_model_whose_answers_int8_changes_stays_in_floating_point(copy, people, monkeypatch):
    monkeypatch.setattr(int8.Int8FeedForward, "forward", lambda _, rows: 1e4 * torch.arange(rows.shape[1]))
    assert "predicts in floating point" in cli("convert", "--model", copy, "--data", people).stdout
    assert not is_int8(ipre.load(copy))


@needs_vnni
def test_converting_an_ensemble_reaches_its_own_copies(copy, people):
    (copy / "int8.safetensors").unlink()
    ipre.ensemble(data=people)
    assert ipre.convert(data=people)["family"].converted
    assert is_int8(ipre.load(shutil.move("runs/ensemble", "moved")))


@needs_vnni
def test_damaged_ranges_are_refused(copy):
    path = copy / "int8.safetensors"
    content = path.read_bytes()
    path.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    pairs = write("pairs.csv", "head,tail,sentence\n王明,李华,王明的父亲是李华。\n")
    assert "int8.safetensors is damaged" in refusal("predict", pairs, "--model", copy)
    cli("predict", pairs, "--model", copy, "--exact")


def test_without_vnni_a_converted_member_runs_in_floating_point(copy, monkeypatch):
    monkeypatch.setattr(int8, "is_supported", lambda: False)
    assert not is_int8(ipre.load(copy))


def test_predicting_does_not_import_transformers(copy):
    script = "import sys, ipre; ipre.load('runs/family').predict('王明李华', '王明', '李华'); print(*sys.modules)"
    assert {"transformers", "pandas"}.isdisjoint(in_subprocess(sys.executable, "-c", script).stdout.split())


def test_screened_bags_are_na_and_reach_no_other_member(runs, sample, monkeypatch):
    model, bags = ipre.load(runs / "ensemble"), corpus_of(sample).split("dev").bags
    classifier = model.classifier
    whole, _ = classifier.on_bags(bags, replace(classifier.decider, gate=None))
    peaks = classifier.committee.network(1).predict(bags).max(axis=1)
    passed = peaks >= np.median(peaks)
    read, predict = [], BagMember.predict
    monkeypatch.setattr(BagMember, "predict", lambda *a: read.append({b.id for b in a[1]}) or predict(*a))
    screened, _ = classifier.on_bags(bags, replace(classifier.decider, gate=Gate(1, np.median(peaks))))
    assert screened.answers == [a if kept else frozenset() for a, kept in zip(whole.answers, passed, strict=True)]
    assert read[1] == {one.id for one, kept in zip(bags, passed, strict=True) if kept}


def test_the_stored_screen_applies_unless_exact(copy, people):
    path = ipre.ensemble(data=people).path / "ensemble.json"
    screen = {"member": "family", "threshold": 2, "agreement": 0, "work": 0}
    write(path, json.dumps(json.loads(path.read_bytes()) | {"screen": screen}))
    said = [
        ipre.load(exact=exact).predict("王明的父亲是李华。", "王明", "李华")["relations"] for exact in (False, True)
    ]
    assert list(map(len, said)) == [0, 1]


def test_members_share_tokens_and_need_not_stay_in_memory(runs, sample, monkeypatch):
    bags = corpus_of(sample).split("dev").bags
    expected = ipre.load(runs / "ensemble").classifier.committee.read(bags)
    monkeypatch.setattr(committee, "HELD_BYTES", 0)
    encodings, encode = [], Tokenizer.encode
    monkeypatch.setattr(Tokenizer, "encode", lambda *a: (encodings.append(one) or one for one in encode(*a)))
    frugal = ipre.load(runs / "ensemble").classifier.committee
    np.testing.assert_array_equal(frugal.read(bags).tables, expected.tables)
    assert len(frugal._held) == 1
    assert len(encodings) == 2 * len(set(map(id, encodings)))
