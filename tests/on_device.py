"""Every kind of member on a device other than the CPU, which IPRE_TEST_DEVICE names.

tests/test_devices.py runs this on the simulated device, and `make gpu-check` on a real one.
"""

import importlib.util
import json
import os
from contextlib import contextmanager, nullcontext
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import QUICK, cli, family_rows, json_lines, refusal, sets, spert, write, write_csv

import ipre
from ipre.api import corpus_of
from ipre.config.defaults import load_config
from ipre.config.member import MemberConfig
from ipre.corpus.records import Document, Entity, Split
from ipre.members.name_finder import NameFinder
from ipre.nn import devices, int8
from ipre.nn.pretrained import load_pretrained
from ipre.store.networks import new_member, read_member
from ipre.training.processes import Processes
from ipre.training.trainer import Trainer
from ipre.utils.runtime import Runtime, running

DEVICE = os.environ.get("IPRE_TEST_DEVICE", "simulated")
IS_SIMULATED = DEVICE == "simulated"
if IS_SIMULATED:
    import simulated_device

SHORT = QUICK | {"epochs": 2, "batch_size": 24, "dropout": 0}
KINDS = {
    "one-pass": {"layout": "one-pass"},
    "one-pass with adapters": {"layout": "one-pass", "adapter_rank": 4, "pooling": "max", "per_sentence": True},
    "marked": {"layout": "marked"},
    "joined": {"layout": "joined", "encoder": "ernie"},
    "another encoder": {"layout": "marked", "encoder": "tiny/electra"},
    "ksbert": {"kind": "ksbert", "graph_dropout": 0},
}
# KSBERT is an extra, and its parser a download.
LACKS_KSBERT = not os.environ.get("CI") and not all(
    map(importlib.util.find_spec, ("zh_core_web_sm", "torch_geometric"))
)
HALVES = [torch.float16, torch.bfloat16]
every_kind = pytest.mark.parametrize("kind", KINDS)
only_simulated = pytest.mark.skipif(not IS_SIMULATED, reason="A real device cannot be made to fail so.")


@pytest.fixture(autouse=True)
def device(request):
    if LACKS_KSBERT and ("ksbert" in request.node.name or "joint" in request.node.name):
        pytest.skip("KSBERT or its parser is not installed.")
    with simulated_device.switched_on() if IS_SIMULATED else nullcontext():
        with running(Runtime(DEVICE)):
            found = devices.current_device()
        assert found.type != "cpu"
        yield found


@pytest.fixture
def compute_in(monkeypatch):
    """Make a precision the device's fastest, as on another generation of card. The CPU keeps to fp32."""
    fastest = devices.fastest_precision

    def choose(dtype):
        if dtype == torch.bfloat16 and not IS_SIMULATED and fastest(torch.device(DEVICE)) != dtype:
            pytest.skip("The device has no bf16.")
        monkeypatch.setattr(devices, "fastest_precision", lambda on: torch.float32 if on.type == "cpu" else dtype)

    return choose


@pytest.fixture
def data():
    return write_csv("people.csv", family_rows(60))


@contextmanager
def never_waiting(device):
    if IS_SIMULATED:
        with simulated_device.limited(may_wait=False):
            yield
    elif device.type == "cuda":
        torch.cuda.set_sync_debug_mode("error")
        try:
            yield
        finally:
            torch.cuda.set_sync_debug_mode("default")
    else:
        pytest.skip("The device does not report its waits.")


def losses(model):
    return [entry.loss for entry in model.members[0].manifest.log]


def probabilities(path, data, device):
    model = ipre.load(path, exact=True, device=device)
    values = model.classifier.probabilities(corpus_of(data, model.schema).split("train").bags)
    assert model.classifier.committee.network(0).device.type == torch.device(device).type
    return values


def stopped_and_resumed(data, **settings):
    with pytest.raises(ipre.TimeLimitReached, match="after step 1 of"):
        ipre.train(data, name="m", device=DEVICE, time_limit=0, **settings)
    return ipre.train(data, name="m", device=DEVICE, **settings)


@every_kind
def test_a_member_trains_resumes_and_predicts_as_on_the_cpu(kind, data, compute_in):
    compute_in(torch.float32)
    there, here = (
        stopped_and_resumed(data, **SHORT | KINDS[kind]),
        ipre.train(data, device="cpu", **SHORT | KINDS[kind]),
    )
    assert losses(there) == pytest.approx(losses(here), rel=2e-3) and losses(there)[1] < losses(there)[0]
    expected = probabilities(there.path, data, "cpu")
    np.testing.assert_allclose(probabilities(there.path, data, DEVICE), expected, rtol=2e-3, atol=1e-5)
    compute_in(torch.float16)
    rounded = probabilities(there.path, data, DEVICE)
    np.testing.assert_allclose(rounded, expected, rtol=0.02, atol=1e-4)
    assert not np.array_equal(rounded, expected)


@pytest.mark.parametrize("dtype", HALVES, ids=str)
def test_half_precision_learns_as_fp32_does(dtype, data, compute_in, caplog):
    compute_in(dtype)
    settings = SHORT | KINDS["one-pass"] | {"adapter_rank": 4, "adversarial": 0.2, "ema_decay": 0.5}
    with caplog.at_level("INFO", "ipre"):
        there = stopped_and_resumed(data, **settings)
    assert f"in {devices.precision_name(dtype)}." in caplog.text
    assert losses(there) == pytest.approx(losses(ipre.train(data, device="cpu", **settings)), rel=0.03)


def test_joint_extraction_trains_resumes_and_extracts_as_on_the_cpu(compute_in):
    compute_in(torch.float32)
    data = write("train.json", spert(24, seed=0))
    settings = {"epochs": 2, "batch_size": 12, "dropout": 0, "graph_dropout": 0}
    there = stopped_and_resumed(data, **settings)
    assert losses(there) == pytest.approx(losses(ipre.train(data, device="cpu", **settings)), rel=2e-3)
    # So briefly trained, it takes many a span for an entity.
    found = [ipre.load(there.path, device=on, exact=True).extract("王明部队配备坦克。")[0] for on in (DEVICE, "cpu")]
    scores = [[entity["score"] for entity in one["entities"]] for one in found]
    assert scores[0] and scores[0] == pytest.approx(scores[1], abs=2e-3)


def name_finder():
    torch.manual_seed(0)
    config = MemberConfig(epochs=3, batch_size=8, dropout=0, head_learning_rate=2e-3)
    documents = [
        Document(
            "",
            text,
            tuple(Entity(n, "person", text.index(n), text.index(n) + len(n)) for n in sorted(names, key=text.index)),
        )
        for *names, text, _ in family_rows(32)
    ]
    return NameFinder(config, *load_pretrained(config)), Split("train", (), "", documents=documents)


def trainer_of(member, train, on, folder="scratch"):
    with running(Runtime(on)):
        return Trainer(member, member.plan_training(train), train, Path(folder), Processes())


def test_the_name_finder_trains_resumes_and_finds_as_on_the_cpu(compute_in):
    compute_in(torch.float32)
    with pytest.raises(ipre.TimeLimitReached), running(Runtime(deadline=0)):
        trainer_of(*name_finder(), DEVICE).fit()
    there, here = trainer_of(*name_finder(), DEVICE), trainer_of(*name_finder(), "cpu", "other")
    assert there.progress.step == 1
    assert [e.loss for e in there.fit().log] == pytest.approx([e.loss for e in here.fit().log], rel=0.02)
    compute_in(torch.float16)
    there.member.freeze_for_prediction()
    assert there.member.find(["王明的父亲是李华。"])[0].spans == [(0, 2), (6, 8)]


# transformers itself waits, to see whether a mask can be left out.
@pytest.mark.parametrize("kind", [*(kind for kind in KINDS if kind != "another encoder"), "joint", "name finder"])
def test_a_step_never_waits_for_the_device(kind, data, device, compute_in):
    compute_in(torch.float16)
    if kind == "name finder":
        member, train = name_finder()
    else:
        corpus = corpus_of(write("train.json", spert(24, seed=0)) if kind == "joint" else data)
        stated = {k: v for k, v in KINDS.get(kind, {"kind": "ksbert"}).items() if k != "per_sentence"}
        train, config = corpus.split("train"), load_config(None, stated | {"adversarial": 0.2, "ema_decay": 0.9})
        member = new_member(config, corpus.schema, train)
    trainer = trainer_of(member, train, DEVICE)
    trainer.step(range(4), 1.0)  # makes the optimizer's state
    with never_waiting(device):
        loss = trainer.step(range(4, 8), 1.0)
        trainer.average.update(2)
        with pytest.raises(RuntimeError):
            loss.item()
    assert loss.item() > 0


def test_every_command_takes_the_device(data, compute_in, monkeypatch):
    compute_in(torch.float32)
    used, device_of = set(), torch.nn.Module.to
    monkeypatch.setattr(torch.nn.Module, "to", lambda self, to: used.add(str(to)) or device_of(self, to))
    write("one.yaml", "layout: one-pass\nadapter_rank: 2\nfolds: 2\n")
    write("recipe.yaml", "members: [one]\n")
    write("story.txt", "王明的父亲是李华。")
    short = sets(SHORT | {"epochs": 1})
    commands = [
        ["run", "recipe.yaml", "--data", data, *short],
        ["distill", "--data", data, "--set", "epochs=1", "--set", "layers=1"],
        ["predict", data],
        ["extract", "story.txt", "--names", write("names.txt", "王明\n李华\n")],
        ["evaluate", "--data", write_csv("a.csv", family_rows(9, seed=1))],
        ["make-submission", "--track", "sent", "--data", write_csv("b.csv", family_rows(9, seed=2))],
        ["report", "--data", write_csv("c.csv", family_rows(9, seed=3))],
        ["ensemble", "--member", "one", "--data", write_csv("d.csv", family_rows(90, seed=4))],
        *[["convert", "--data", data]] * int8.is_supported(),
    ]
    for command in commands:
        used.clear()
        cli(*command, "--device", DEVICE)
        assert {name.partition(":")[0] for name in used} == {torch.device(DEVICE).type}, command


def test_an_overflow_of_fp16_is_computed_again_in_fp32(family, device, compute_in, caplog):
    compute_in(torch.float16)
    bags = corpus_of(write_csv("a.csv", family_rows(20))).split("train").bags
    members = [read_member(family.members[0]) for _ in range(2)]
    for member, on in zip(members, (device, "cpu"), strict=True):
        member.encoder.model.layers[-1].ffn_out.bias.data[0] = 6e4
        member.encoder.model.layers[-1].ffn_out.weight.data[0] = 1e4
        member.encoder.model.layers[-1].ffn_in.bias.data += 5
        member.to(on).freeze_for_prediction()
    np.testing.assert_allclose(*(member.predict(bags) for member in members), rtol=0.02, atol=1e-4)
    assert "fp16 overflows" in caplog.text


@only_simulated
def test_training_out_of_memory_names_the_key_and_resumes_with_it(data):
    command = ["train-member", "--data", data, "--device", DEVICE, *sets(SHORT | {"layout": "marked", "epochs": 1})]
    cli(*command, "--time-limit", "0s", ok=False)
    with simulated_device.limited(most_values=96 * 200):
        assert "Lower the key batch_tokens from 2048" in refusal(*command)
        assert "resuming after step 1" in cli(*command, "--set", "batch_tokens=128").stderr
    assert json.loads(Path("runs/bert-seed1/member.json").read_bytes())["config"]["batch_tokens"] == 128
    assert "already trained" in cli(*command).stderr


@only_simulated
def test_prediction_takes_smaller_passes_where_memory_is_short(family, data, compute_in):
    compute_in(torch.float32)
    command = ["predict", data, "--model", family.path, "--exact", "--device"]
    with simulated_device.limited(most_values=96 * 400):
        answers = [
            [[r["relation"] for r in p["relations"]] for p in json_lines(cli(*command, on).stdout)]
            for on in (DEVICE, "cpu")
        ]
    assert answers[0] == answers[1] and any(answers[0])
    with simulated_device.limited(most_values=0):
        assert "pass --device cpu" in refusal(*command, DEVICE)
