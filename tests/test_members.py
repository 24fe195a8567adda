import json
import math
import os
import shutil
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from helpers import IPRE, bag, cli, in_subprocess, refusal, serving, write

import ipre
from ipre.config import BagConfig, load_config
from ipre.corpus.records import Schema, Split
from ipre.members.encoder import Dropout, Encoder, Packed
from ipre.members.pooling import attention_pool, log_sum_exp_pool, max_pool
from ipre.members.pretrained import load_pretrained
from ipre.members.storage import new_member

SCHEMA = Schema(("父", "友"))
BAGS = [
    bag("王明", "李四", "王明的父亲是李四。", "李四和王明出席了开幕式，王明发言。", relations=["父"]),
    bag("陈立诚", "周若兰", "陈立诚周若兰是多年的好友", relations=["友"]),
    bag("王明", "陈立诚", f"王明{'的' * 700}陈立诚"),
]
KINDS = [
    {"features": "v1"},
    {"features": "v2", "pooling": "attention", "dense": True, "encoder": "bert-wwm"},
    {"features": "v3", "pooling": "attention", "encoder": "ernie"},
    {"layout": "marked", "encoder": "ernie-3"},
    {"encoder": "tiny/electra"},
    {"kind": "ksbert", "graph": False},
]


def member(**settings):
    return new_member(load_config(None, {"precision": "fp32", **settings}), SCHEMA, Split("train", BAGS, "row"))


@pytest.mark.parametrize("settings", KINDS)
def test_a_batch_gives_what_each_bag_gives_alone(settings):
    network = member(**settings)
    alone = np.concatenate([network.predict([one]) for one in BAGS])
    np.testing.assert_allclose(network.predict(BAGS[::-1])[::-1], alone, rtol=1e-4)
    assert not np.allclose(alone[0], alone[1], rtol=1e-3)


@pytest.mark.parametrize("settings", KINDS)
def test_gradients_reach_every_parameter(settings):
    network = member(**settings).train()
    for batch in network.plan_training(Split("train", BAGS, "row")).batches([0, 1, 2], np.random.default_rng(0)):
        network(batch).backward()
    assert [name for name, weight in network.named_parameters() if weight.grad is None or not weight.grad.any()] == []


@pytest.mark.parametrize("settings", KINDS)
def test_a_moved_member_loads_and_answers_as_in_training(settings):
    rows = [{"head": b.head, "tail": b.tail, "sentence": b.sentences[0].raw, "relation": "父"} for b in BAGS]
    trained = ipre.train(rows, config=write("empty.yaml", ""), name="m", epochs=1, oversample_to=0, **settings)
    in_training = np.load(trained.path / "tables" / "dev.npz")["probabilities"]
    shutil.rmtree(trained.path / "tables")
    shutil.move(trained.path, "moved")
    ipre.evaluate(model="moved", data=rows, split="dev")
    np.testing.assert_array_equal(np.load("moved/tables/dev.npz")["probabilities"], in_training)


@pytest.mark.parametrize("settings", KINDS)
def test_pairs_that_share_a_sentence_get_their_own_answers(settings):
    network, text = member(**settings), "王明的父亲李四见到了陈立诚。"
    bags = [bag("王明", "李四", text), BAGS[1], bag("李四", "王明", text), bag("陈立诚", "王明", text)]
    alone = np.concatenate([network.predict([one]) for one in bags])
    np.testing.assert_allclose(network.predict(bags), alone, rtol=1e-4)
    assert not np.allclose(alone[0], alone[2], rtol=1e-3)


def test_a_bags_answer_is_the_maximum_over_its_windows():
    network = member(max_sentences=1)
    singles = network.predict([BAGS[0]._replace(sentences=(sentence,)) for sentence in BAGS[0].sentences])
    np.testing.assert_allclose(network.predict(BAGS[:1])[0], singles.max(axis=0), rtol=1e-4)


@pytest.mark.parametrize("name", ["bert", "bert-wwm", "ernie", "ernie-3", "tiny/electra", "xlm-roberta"])
def test_packed_sequences_match_the_transformers_model(name):
    config = BagConfig(encoder=name)
    if name == "xlm-roberta":
        sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "max_position_embeddings": 514}
        model = transformers.XLMRobertaModel(transformers.XLMRobertaConfig(vocab_size=50, **sizes))
    else:
        model = load_pretrained(config)[0]
    sequences = [
        np.random.default_rng(n).integers(5, 50, length).astype(np.int32) for n, length in enumerate([7, 7, 3, 20])
    ]
    expected = torch.cat([model.eval()(torch.tensor(ids)[None].long()).last_hidden_state[0] for ids in sequences])
    wanted = torch.tensor([36, 0, 8, 15, 8])
    for training in (True, False):
        with torch.set_grad_enabled(training):
            found = Encoder(model, config).eval()(Packed.of(sequences, torch.device("cpu")), wanted)
        torch.testing.assert_close(found, expected[wanted])


def test_each_alias_loads_its_own_class_and_rate():
    assert type(member(encoder="bert-wwm").encoder.model) is transformers.BertModel
    assert type(member(encoder="ernie").encoder.model) is transformers.ErnieModel
    assert [member(encoder=name).rate_and_decay("encoder.x")[0] for name in ("bert", "ernie")] == [3e-5, 5e-5]


def test_layers_keeps_the_first_ones_of_a_local_folder(encoders):
    (kept,) = member(encoder=str(encoders["bert-wwm"]), layers=1).encoder.model.encoder.layer
    published = torch.load(encoders["bert-wwm"] / "pytorch_model.bin")
    assert torch.equal(kept.output.dense.weight, published["bert.encoder.layer.0.output.dense.weight"])


def test_an_encoder_that_cannot_be_had_is_an_error(sample, encoders):
    assert "Cannot get the encoder 'hfl/chinese-macbert-base'" in refusal(
        "train-member", "--data", sample, "--encoder", "macbert"
    )
    shutil.copytree(encoders["bert"], "wordless", ignore=shutil.ignore_patterns("vocab.txt"))
    assert "wordless" in refusal("train-member", "--data", sample, "--encoder", "wordless")
    shutil.copytree(encoders["bert"], "deeper")
    write(
        "deeper/config.json", json.dumps(json.loads(Path("deeper/config.json").read_text()) | {"num_hidden_layers": 3})
    )
    assert "has no weights for encoder.layer.2" in refusal("train-member", "--data", sample, "--encoder", "deeper")
    assert not Path("runs").exists()


def test_an_encoder_downloads_from_a_mirror(sample, encoders):
    asked = []

    class Mirror(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            file = encoders["bert-wwm"] / self.path.rpartition("/")[2]
            found = self.path.startswith("/hfl/chinese-bert-wwm/resolve/") and file.is_file()
            body = file.read_bytes() if found else b"[]" if "/tree/" in self.path else b""
            self.send_response(200 if body else 404)
            headers = {"X-Repo-Commit": "1" * 40, "ETag": f'"{len(body)}"', "Content-Length": len(body)}
            for name, value in (headers | ({} if body else {"X-Error-Code": "EntryNotFound"})).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_GET = do_HEAD

    with serving(Mirror) as url:
        online = os.environ | {"HF_ENDPOINT": url, "HF_HUB_OFFLINE": "0", "HF_HOME": str(Path("empty").resolve())}
        options = ["--set", "epochs=1", "--set", "oversample_to=0"]
        in_subprocess(*IPRE, "train-member", "--data", sample, "--encoder", "bert-wwm", *options, env=online)
    assert any(path.endswith("/pytorch_model.bin") for path in asked)
    assert Path("runs/bert-wwm-seed1/model.safetensors").is_file()


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("epoch=3", "unknown key 'epoch' (did you mean 'epochs'?)"),
        ("features=v4", "features: Input should be 'v1', 'v2' or 'v3', got 'v4'"),
        ("epochs=0", "epochs: Input should be greater than or equal to 1"),
        ("layers=3", "has 2"),
        ("max_tokens=600", "reads at most 510"),
        ("epochs", "KEY=VALUE"),
    ],
)
def test_a_wrong_setting_is_refused(sample, assignment, message):
    assert message in refusal("train-member", "--data", sample, "--set", assignment)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("model.safetensors", lambda content: content[:-1] + bytes([content[-1] ^ 1]), "model.safetensors is damaged"),
        ("tokenizer.json", lambda content: content[:100], "tokenizer.json is damaged"),
        ("member.json", lambda content: content[:100], "member.json is damaged"),
        ("member.json", lambda content: content.replace(b'version": 1', b'version": 2'), "saved by a newer ipre"),
        ("encoder.json", None, "encoder.json is missing"),
        ("member.json", None, "member.json is missing"),
    ],
)
def test_a_damaged_or_newer_member_is_refused(family, name, change, message):
    path = shutil.copytree(family.path, Path("copy")) / name
    write("pairs.csv", "head,tail,sentence\n王明,李华,王明的父亲是李华。\n")
    cli("predict", "pairs.csv", "--model", "copy")
    path.write_bytes(change(path.read_bytes())) if change else path.unlink()
    assert message in refusal("predict", "pairs.csv", "--model", "copy")


def test_pooling_by_group():
    rows, groups = torch.tensor([[-1.0, 2.0], [-3.0, 4.0], [5.0, 6.0]]), torch.tensor([0, 0, 2])
    assert max_pool(rows, groups, 3).tolist() == [[-1, 4], [0, 0], [5, 6]]
    assert log_sum_exp_pool(rows, groups, 3)[:, 1].tolist() == pytest.approx(
        [math.log(math.exp(2) + math.exp(4)), 0, 6]
    )
    weighted = attention_pool(rows, torch.tensor([[math.log(3)], [0.0], [9.0]]), groups, 3)
    torch.testing.assert_close(weighted, torch.tensor([[-1.5, 2.5], [0, 0], [5, 6]]))


def test_dropout_drops_at_its_rate_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = Dropout(0.1)(torch.ones(301, 333))
    assert ((dropped == 0).float().mean().item(), dropped.mean().item()) == pytest.approx((0.1, 1), abs=0.005)
