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
from ipre.config.defaults import load_config
from ipre.config.member import BagConfig
from ipre.corpus.records import Schema, Split
from ipre.encoding.sentences import tokenize_bags
from ipre.nn.dropout import Dropout
from ipre.nn.encoder import Encoder
from ipre.nn.losses import any_of_losses, bag_losses
from ipre.nn.packing import Packed, attend_by_length, attend_padded
from ipre.nn.pooling import attention_pool, log_sum_exp_pool, max_pool
from ipre.nn.pretrained import backbone_of
from ipre.sampling.miner import sentence_weights
from ipre.store.networks import new_member

SCHEMA = Schema(("父", "友"))
BAGS = [
    bag("王明", "李四", "王明的父亲是李四。", "李四和王明出席了开幕式，王明发言。", relations=["父"]),
    bag("陈立诚", "周若兰", "陈立诚周若兰是多年的好友", relations=["友"]),
    bag("王明", "陈立诚", f"王明{'的' * 700}陈立诚"),
]
KINDS = [
    {"layout": "joined", "features": "v1"},
    {"layout": "joined", "features": "v2", "pooling": "attention", "dense": True, "encoder": "bert-wwm"},
    {"layout": "joined", "features": "v3", "pooling": "attention", "encoder": "ernie"},
    {"encoder": "ernie-3"},
    {"both_ways": False, "dense": False},
    {"layout": "one-pass"},
    {"layout": "one-pass", "pooling": "max", "features": "v1", "encoder": "ernie-3", "frozen_share": 0},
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
    network = member(freeze_embeddings=False, **settings).train()
    bags = [*BAGS, BAGS[1]._replace(head=BAGS[1].tail, tail=BAGS[1].head)]
    for batch in network.plan_training(Split("train", bags, "row")).batches([0, 1, 2, 3], np.random.default_rng(0)):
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
    network = member(layout="joined", max_sentences=1)
    singles = network.predict([BAGS[0]._replace(sentences=(sentence,)) for sentence in BAGS[0].sentences])
    np.testing.assert_allclose(network.predict(BAGS[:1])[0], singles.max(axis=0), rtol=1e-4)


@pytest.mark.parametrize("name", ["bert", "bert-wwm", "ernie", "ernie-3", "tiny/electra", "xlm-roberta"])
def test_packed_sequences_match_the_transformers_model(name):
    config = BagConfig(encoder=name)
    if name == "xlm-roberta":
        sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "max_position_embeddings": 514}
        model = transformers.XLMRobertaModel(transformers.XLMRobertaConfig(vocab_size=50, **sizes))
    else:
        model = transformers.AutoModel.from_pretrained(config.encoder_id)
    sequences = [
        np.random.default_rng(n).integers(5, 50, length).astype(np.int32) for n, length in enumerate([7, 7, 3, 20])
    ]
    expected = torch.cat([model.eval()(torch.tensor(ids)[None].long()).last_hidden_state[0] for ids in sequences])
    wanted = torch.tensor([36, 0, 8, 15, 8])
    for training in (True, False):
        with torch.set_grad_enabled(training):
            found = Encoder(backbone_of(model, 0.1), config).eval()(Packed.of(sequences, torch.device("cpu")), wanted)
        torch.testing.assert_close(found, expected[wanted])


def test_attention_in_one_padded_call_equals_attention_by_length():
    packed = Packed.of([np.ones(n, dtype=np.int32) for n in (3, 3, 9, 1, 20)], torch.device("cpu"))
    projected = torch.randn(len(packed.ids), 24, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(attend_padded(projected, packed, 2), attend_by_length(projected, packed, 2))


def test_each_alias_loads_its_own_architecture_and_rate():
    members = [member(layout="joined", encoder=name) for name in ("bert-wwm", "ernie")]
    assert [one.encoder.architecture["model_type"] for one in members] == ["bert", "ernie"]
    assert [one.rate_and_decay("encoder.x")[0] for one in members] == [3e-5, 5e-5]


def test_layers_keeps_the_first_ones_of_a_local_folder(encoders):
    (kept,) = member(encoder=str(encoders["bert-wwm"]), layers=1).encoder.model.layers
    published = torch.load(encoders["bert-wwm"] / "pytorch_model.bin")
    assert torch.equal(kept.ffn_out.weight, published["bert.encoder.layer.0.output.dense.weight"])


def test_by_default_only_the_upper_half_of_the_encoder_learns():
    learning = [name for name, weight in member().encoder.named_parameters() if weight.requires_grad]
    assert len(learning) == 12 and all(name.startswith("model.layers.1.") for name in learning)


def test_the_joined_layout_brings_the_papers_settings():
    config = load_config(None, {"layout": "joined"})
    stated = ("pooling", "dense", "oversample_to", "na_drop", "max_sentences", "token_noise", "scout", "both_ways")
    assert [getattr(config, key) for key in stated] == ["max", False, 200, 0.9, 14, 0.005, False, False]


def test_the_size_of_a_bag_is_no_cue():
    repeated = BAGS[0]._replace(sentences=BAGS[0].sentences * 50)
    once, often = member().predict([BAGS[0], repeated])
    np.testing.assert_allclose(often, once, rtol=1e-5)


def test_the_loss_of_a_bag_that_has_one_of_several_relations():
    logits, owners = torch.tensor([[0.0, math.log(2), math.log(4)]] * 2), torch.arange(2)
    options = torch.tensor([[1.0, 1, 0], [0, 0, 0]])
    many, one = Schema(tuple("abc")), Schema(tuple("abc"), single_label=True)
    # The odds of a or b are 3, and those of c are 4.
    assert any_of_losses(logits, owners, options, many).exp().tolist() == pytest.approx([4 / 3 * 5, 2 * 3 * 5])
    assert any_of_losses(logits, owners, options, one).exp().tolist() == pytest.approx([8 / 3, 8])
    assert bag_losses(logits, owners, options / 2, one).exp().tolist() == pytest.approx([math.sqrt(8 * 4), 8])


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
        ("epochs=0", "epochs is 0. Give at least 1"),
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
        ("member.json", lambda content: content.replace(b'version": 3', b'version": 4'), "saved by a newer ipre"),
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


def test_the_miner_finds_the_telling_sentences_and_the_hard_na_bags():
    bags = []
    for n in range(300):
        bags.append(bag(f"王{n}", "李四", f"王{n}和李四出席", f"王{n}的父亲是李四", relations=["父"]))
        bags.append(bag(f"陈{n}", "李四", f"陈{n}的父亲见李四" if n < 30 else f"陈{n}和李四出席"))
    weights = sentence_weights(bags, tokenize_bags(bags, member().tokenizer), SCHEMA, seed=1)
    assert all(telling > 3 * idle for idle, telling in weights[::2])
    hardness = np.concatenate(weights[1::2])
    assert np.median(hardness[:30]) > 3 * np.median(hardness[30:])
