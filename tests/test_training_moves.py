"""Adversarial training, averaged weights, step logs and the time limit."""

from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import QUICK, cli, family_rows, refusal, sets, write, write_csv
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import ipre
from ipre.api import corpus_of
from ipre.config.defaults import load_config
from ipre.nn.adversarial import Adversary, perturbed
from ipre.nn.bert import Bert
from ipre.store.networks import new_member
from ipre.training.trainer import Trainer
from ipre.utils.runtime import seconds_of

SHORT = QUICK | {"epochs": 2, "batch_size": 24}


@pytest.fixture
def data():
    return write_csv("people.csv", family_rows(80))


def test_each_sequence_is_moved_up_its_gradient_by_its_share_of_a_tokens_norm():
    states, lengths = torch.tensor([[3.0, 4], [0, 15], [6, 8], [1, 0]]), [2, 1, 1]
    gradient, adversary = torch.tensor([[3.0, 0], [0, -4], [0, 7], [0, 0]]), Adversary(0.5)
    with adversary.probing():
        (1000 * perturbed(states, lengths) * gradient).sum().backward()
    with adversary.attacking():
        moved = perturbed(states, lengths) - states
    torch.testing.assert_close(moved, torch.tensor([[3.0, 0], [0, -4], [0, 5], [0, 0]]))
    assert perturbed(states, lengths) is states


@pytest.mark.parametrize(
    "settings",
    [
        {"layout": "one-pass", "adapter_rank": 4},
        {"layout": "marked"},
        {"layout": "joined"},
        {"layout": "marked", "encoder": "tiny/electra"},
        {"kind": "ksbert", "graph": False},
    ],
    ids=str,
)
def test_the_adversary_raises_the_loss_of_every_kind_of_member(data, settings):
    corpus = corpus_of(data)
    member = new_member(load_config(None, {"precision": "fp32", **settings}), corpus.schema, corpus.split("train"))
    (batch,) = member.plan_training(corpus.split("train")).batches(range(8), np.random.default_rng(0))
    adversary = Adversary(0.1)
    with adversary.probing():
        clean = member.eval()(batch)
        clean.backward()
    with adversary.attacking():
        assert member(batch) > clean + 1e-4
    assert member(batch) == clean


def test_adversarial_training_of_a_one_pass_member_reads_the_trunk_no_more_often(data, monkeypatch):
    tokens, lower_states = [], Bert.lower_states

    def counted(bert, packed, depth):
        tokens[-1] += len(packed.ids)
        return lower_states(bert, packed, depth)

    monkeypatch.setattr(Bert, "lower_states", counted)
    trained = []
    for epsilon in (0, 0.5):
        tokens.append(0)
        model = ipre.train(data, name=f"m{epsilon}", layout="one-pass", adversarial=epsilon, **SHORT)
        trained.append(model.members[0].manifest.checksums)
    assert tokens[0] == tokens[1] > 0
    assert [name for name in trained[0] if trained[0][name] != trained[1][name]] == ["model.safetensors"]


def test_the_averaged_weights_are_scored_and_kept_and_training_goes_on_from_its_own(data, monkeypatch):
    from ipre.members.base import BagClassifier

    after_steps, scored, step, evaluate = [], [], Trainer.step, BagClassifier.evaluate

    def recording_step(trainer, *arguments):
        loss = step(trainer, *arguments)
        after_steps.append(trainer.member.classifier.weight.detach().clone())
        return loss

    def recording_evaluate(member, split):
        scored.append(member.classifier.weight.detach().clone())
        return evaluate(member, split)

    monkeypatch.setattr(Trainer, "step", recording_step)
    monkeypatch.setattr(BagClassifier, "evaluate", recording_evaluate)
    ipre.train(data, name="plain", train_on_dev=True, **SHORT)
    plain = after_steps[:]
    model = ipre.train(data, name="averaged", train_on_dev=True, ema_decay=0.5, **SHORT)
    assert torch.equal(after_steps[-1], plain[-1])
    shares = [0.5**age for age in reversed(range(len(plain)))]
    expected = sum(share * weight for share, weight in zip(shares, plain, strict=True)) / sum(shares)
    torch.testing.assert_close(scored[-1], expected)
    torch.testing.assert_close(load_file(model.path / "model.safetensors")["classifier.weight"], expected)


def scalars(run, name):
    events = EventAccumulator(f"runs/logs/{run}").Reload().Scalars(name)
    return [event.step for event in events], [event.value for event in events]


def test_a_run_stopped_at_every_step_ends_with_the_same_weights_and_logs_each_step_once(data):
    command = ["train-member", "--data", data, *sets(SHORT | {"adversarial": 0.2, "ema_decay": 0.8})]
    cli(*command, "--name", "whole")
    again = [*command, "--name", "m", "--time-limit", "0s", "--log-with", "tensorboard"]
    first = cli(*again, ok=False)
    assert first.exit_code == 75 and "Error" not in first.stderr
    steps = int(first.stderr.partition("after step 1 of ")[2].partition(",")[0])
    for step in range(2, steps):
        assert f"after step {step} of" in refusal(*again)
    cli(*again)
    whole, stopped = (ipre.load(f"runs/{name}").members[0].manifest for name in ("whole", "m"))
    assert whole.checksums == stopped.checksums

    numbers, losses = scalars("m", "train/loss")
    assert numbers == list(range(1, steps + 1))
    assert losses == pytest.approx([loss for entry in whole.log for loss in entry.losses], abs=1e-4)
    assert scalars("m", "dev/f1") == ([steps // 2, steps], pytest.approx([entry.dev["f1"] for entry in whole.log]))
    assert max(scalars("m", "train/learning_rate")[1]) == pytest.approx(SHORT["learning_rate"])


@pytest.mark.parametrize("jobs", [1, 2])
def test_the_time_limit_stops_a_whole_recipe_which_then_resumes(data, jobs):
    for seed in range(3):
        write(f"m{seed}.yaml", f"seed: {seed}\n")
    command = ["run", write("recipe.yaml", "members: [m0, m1, m2]\n"), "--data", data, *sets(SHORT)]
    result = cli(*command, "--jobs", jobs, "--time-limit", "0s", ok=False)
    assert result.exit_code == 75 and "failed" not in result.stderr
    assert len(list(Path("runs").glob("*/unfinished/checkpoint.safetensors"))) == jobs
    assert cli(*command, "--time-limit", "1h").stderr.count("resuming after step 1.") == jobs


def test_folds_that_are_stopped_again_and_again_end_with_the_same_weights(data):
    settings = SHORT | {"folds": 2, "ema_decay": 0.5, "batch_size": 12, "log_with": "tensorboard"}
    stops = []
    while len(stops) < 30:
        try:
            stopped = ipre.train(data, name="m", time_limit=0, **settings)
            break
        except ipre.TimeLimitReached as stop:
            stops.append(str(stop))
    assert any("fold 2/2" in stop for stop in stops) and scalars("m-fold-2-2", "train/loss")[0][:2] == [1, 2]
    whole = ipre.train(data, name="whole", **settings)
    assert stopped.members[0].weights_fingerprint == whole.members[0].weights_fingerprint


def test_lengths_of_time():
    assert list(map(seconds_of, ["45s", "90m", "1.5H", "1h 30m", 12])) == [45, 5400, 5400, 5400, 12]


@pytest.mark.parametrize(
    ("option", "message"),
    [
        (["--time-limit", "90"], "Give it units, as in --time-limit 1h30m"),
        (["--log-with", "tensor"], "Let --log-with be one of aim"),
        (["--log-with", "aim"], "pip install aim"),
        (["--set", "ema_decay=1"], "ema_decay"),
        (["--set", "adversarial=-1"], "adversarial"),
    ],
)
def test_a_wrong_value_is_refused_before_training(data, option, message):
    assert message in refusal("train-member", "--data", data, *option) and not Path("runs").exists()
