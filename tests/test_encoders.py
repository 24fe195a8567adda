"""An encoder works, as awkward as its published files are, or is refused before training."""

from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import QUICK, bag, family_rows, refusal, write_csv

import ipre
from ipre.config.member import BagConfig
from ipre.corpus.records import Schema
from ipre.encoding.sentences import tokenize_bags
from ipre.nn import private_ops
from ipre.nn.pretrained import load_pretrained
from ipre.sampling import miner
from ipre.training.trainer import Trainer


@pytest.fixture
def data():
    return write_csv("people.csv", family_rows(80))


def test_a_checkpoint_of_transposed_matrices_resumes_to_the_same_weights(data, encoders, monkeypatch):
    published = torch.load(encoders["ernie"] / "pytorch_model.bin")
    assert not published["ernie.encoder.layer.1.output.dense.weight"].is_contiguous()
    settings = QUICK | {"encoder": "ernie", "layout": "joined", "epochs": 2, "checkpoint_seconds": 0}
    whole, step = ipre.train(data, name="whole", **settings), Trainer.step

    def dying(trainer, *arguments):
        if trainer.progress.step == 2:
            raise KeyboardInterrupt
        return step(trainer, *arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "step", dying)
        ipre.train(data, name="stopped", **settings)
    resumed = ipre.train(data, name="stopped", **settings)
    assert (resumed.path / "model.safetensors").read_bytes() == (whole.path / "model.safetensors").read_bytes()


def test_a_vocabulary_without_an_at_sign_gets_another_marker():
    tokenizer = load_pretrained(BagConfig(encoder="ernie"))[1]
    assert list(map(tokenizer._backend.id_to_token, (tokenizer.head_marker, tokenizer.tail_marker))) == ["$", "#"]


def test_modernbert_cut_to_fewer_layers_loads_again(data):
    path = ipre.train(data, encoder="tiny/modernbert", layers=1, epochs=1).path
    assert ipre.load(path).predict("王明的父亲是李华。", "王明", "李华")["answered"]


def test_an_encoder_that_could_not_be_stored_is_refused_before_training(data):
    assert "'tiny/roformer' cannot be used" in refusal("train-member", "--data", data, "--encoder", "tiny/roformer")
    assert not Path("runs").exists()


@pytest.mark.parametrize("fault", [AttributeError, RuntimeError, None])
def test_int8_is_off_where_torchs_private_kernels_are_gone_or_changed(monkeypatch, fault):
    def changed(*_):
        if fault:
            raise fault
        return torch.zeros(16, 16)

    monkeypatch.setattr(private_ops.Int8Product, "__call__", changed)
    assert not private_ops.int8_works.__wrapped__()


def test_the_miners_memory_does_not_grow_with_the_labels(monkeypatch):
    schema = Schema(tuple(f"r{n}" for n in range(2000)))
    bags = [bag(f"王{n}", "李四", f"王{n}和李四出席", f"王{n}的父亲是李四", relations=[f"r{n}"]) for n in range(200)]
    bags += [bag(f"陈{n}", "李四", f"陈{n}和李四出席") for n in range(200)]
    widths, make = [], miner._LinearModel
    monkeypatch.setattr(miner, "_LinearModel", lambda own: widths.append(len(own.relations)) or make(own))
    weights = miner.sentence_weights(bags, tokenize_bags(bags, load_pretrained(BagConfig())[1]), schema, seed=1)
    assert max(widths) == 64
    assert np.mean([telling > idle for idle, telling in weights[100:200]]) > 0.9
