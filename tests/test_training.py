import json
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from filelock import FileLock
from helpers import IPRE, QUICK, cli, family_rows, in_subprocess, refusal, sets, write, write_csv
from safetensors.torch import load_file

import ipre
from ipre.training import trainer as loop
from ipre.training.parallel import worker_environments

SHORT = QUICK | {"epochs": 2}


@pytest.fixture
def data():
    return write_csv("people.csv", family_rows(80))


def weights(folder):
    return (Path(folder) / "model.safetensors").read_bytes()


def losses(folder):
    return [entry["loss"] for entry in json.loads((Path(folder) / "member.json").read_bytes())["log"]]


def stop_at_write(monkeypatch, count):
    """Make the process die just before the given file replacement."""
    replace, calls = Path.replace, iter(range(1, 10**6))

    def dying(path, target):
        if next(calls) >= count:
            raise KeyboardInterrupt
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", dying)


def test_a_killed_run_resumes_to_the_same_weights(sample):
    command = ["train-member", "--data", sample, *sets(SHORT | {"checkpoint_seconds": 0})]
    with subprocess.Popen([*IPRE, *map(str, command), "--name", "killed"], stderr=subprocess.DEVNULL) as process:
        while not Path("runs/killed/unfinished/checkpoint.safetensors").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGSTOP)
        assert "Another process is training" in refusal(*command, "--name", "killed")
        process.kill()
    assert "resuming after step" in cli(*command, "--name", "killed").stderr
    cli(*command, "--name", "whole")
    assert weights("runs/killed") == weights("runs/whole") and losses("runs/killed") == losses("runs/whole")
    assert not Path("runs/killed/unfinished").exists()


def test_a_stop_between_any_two_writes_resumes_to_the_same_weights(data, monkeypatch):
    settings = SHORT | {"batch_size": 40, "checkpoint_seconds": 0}
    ipre.train(data, name="whole", **settings)
    for count in range(1, 100):
        with monkeypatch.context() as patch:
            stop_at_write(patch, count)
            try:
                ipre.train(data, name=f"stopped{count}", **settings)
                break
            except KeyboardInterrupt:
                pass
        assert weights(ipre.train(data, name=f"stopped{count}", **settings).path) == weights("runs/whole")
    assert 12 < count < 99


def test_a_changed_config_or_changed_data_is_never_resumed(data, monkeypatch):
    command = ["train-member", "--data", data, *sets(SHORT | {"checkpoint_seconds": 0})]
    with monkeypatch.context() as patch:
        stop_at_write(patch, 4)
        cli(*command, ok=False)
    assert "epochs was 2, is now 3" in refusal(*command, "--set", "epochs=3")
    write_csv(data, family_rows(80, seed=1))
    assert "the data has changed" in refusal(*command)
    assert "resuming" not in cli(*command, "--overwrite").stderr


def test_a_finished_member_is_replaced_only_when_asked(data, monkeypatch):
    command = ["train-member", "--data", data, "--name", "m", *sets(SHORT)]
    cli(*command)
    first = weights("runs/m")
    assert "already trained" in cli(*command).stderr
    assert "--overwrite" in refusal(*command, "--set", "seed=2")
    with monkeypatch.context() as patch:
        stop_at_write(patch, 3)
        cli(*command, "--set", "seed=2", "--overwrite", ok=False)
    assert weights("runs/m") == first
    cli(*command, "--set", "seed=2", "--overwrite")
    assert weights("runs/m") != first


def test_a_folder_that_is_no_member_is_left_alone(data):
    write("runs/notes/plan.txt", "mine")
    assert "something other than a member" in refusal("train-member", "--data", data, "--name", "notes", "--overwrite")
    assert "plain folder name" in refusal("train-member", "--data", data, "--name", "../up")


def test_the_best_epoch_on_dev_is_kept(data, monkeypatch):
    from ipre.members.base import BagClassifier
    from ipre.metrics.f1 import Evaluation

    seen = []

    def scripted(member, _split):
        seen.append(member.classifier.weight.detach().clone())
        return Evaluation([1, 9, 5][len(seen) - 1], 10, 10, {})

    monkeypatch.setattr(BagClassifier, "evaluate", scripted)
    model = ipre.train(data, **QUICK | {"epochs": 3})
    assert model.members[0].manifest.best_epoch == 2
    assert torch.equal(load_file(model.path / "model.safetensors")["classifier.weight"], seen[1])


def two_processes():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        options = ["--multi_gpu", "--num_processes", "2", "--main_process_port", str(probe.getsockname()[1])]
    return [sys.executable, "-m", "accelerate.commands.launch", *options]


EXACT = SHORT | {"dropout": 0, "precision": "fp32", "learning_rate": 1e-4, "batch_size": 12}


def test_accumulation_and_small_forward_passes_equal_one_large_batch(data):
    whole = ipre.train(data, name="whole", token_noise=0, **EXACT)
    parts = ipre.train(
        data, name="parts", token_noise=0, **EXACT | {"batch_size": 4, "accumulation": 3, "batch_tokens": 40}
    )
    assert losses(parts.path) == pytest.approx(losses(whole.path), rel=1e-4)


@pytest.mark.parametrize("kind", [{"config": "own-data"}, {"config": "ksbert"}])
def test_two_processes_under_accelerate_launch_train_as_one_does(data, kind):
    settings = EXACT | ({"graph": False, "negative_entities": 0} if kind["config"] == "ksbert" else {"token_noise": 0})
    command = [
        "-m",
        "ipre",
        "train-member",
        "--data",
        data,
        "--name",
        "two",
        "--config",
        kind["config"],
        *sets(settings),
    ]
    said = in_subprocess(*two_processes(), *command)
    assert "2 processes" in said.stderr and said.stdout.count("dev F1") == 1
    assert losses("runs/two") == pytest.approx(losses(ipre.train(data, name="one", **kind, **settings).path), rel=1e-4)


def test_two_adversarial_processes_stop_together_at_the_time_limit_and_one_resumes(data):
    settings = EXACT | {"epochs": 1, "batch_size": 2, "adversarial": 0.3, "ema_decay": 0.9}
    command = ["-m", "ipre", "train-member", "--data", data, "--name", "two", "--time-limit", "0s", *sets(settings)]
    stopped = subprocess.run([*two_processes(), *command], capture_output=True, text=True, timeout=240)
    assert "has reached the time limit after step 20 of" in stopped.stderr
    resumed, alone = (ipre.train(data, name=name, **settings) for name in ("two", "one"))
    assert losses(resumed.path) == pytest.approx(losses(alone.path), rel=1e-4)


def test_an_automatic_batch_grows_with_the_epoch_between_its_bounds():
    assert [loop.batch_size_for("auto", examples) for examples in (1, 5600, 35_000, 10**6)] == [8, 8, 50, 128]
    assert loop.batch_size_for(3, 10**6) == 3


def test_a_wrong_batch_size_gets_one_message_with_both_forms(data):
    said = refusal("train-member", "--data", data, "--set", "batch_size=0")
    assert said.count("batch_size") == 1 and "equal to 1, got 0 (or write 'auto')" in said


def test_the_rate_warms_up_then_falls():
    assert [loop.rate_factor(step, 6, 1 / 3) for step in range(6)] == [0.5, 1, 1, 0.75, 0.5, 0.25]
    assert [loop.rate_factor(0, 1, warmup) for warmup in (0, 1)] == [1, 1]


def test_each_job_gets_a_gpu_of_its_own(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,7")
    assert [job["CUDA_VISIBLE_DEVICES"] for job in worker_environments(3, gpus=2)] == ["4", "7", "4"]


def test_one_failed_job_does_not_lose_the_others(data):
    write("mine/good.yaml", "epochs: 1\noversample_to: 0\n")
    write("mine/bad.yaml", "encoder: macbert\n")
    write("mine/recipe.yaml", "members: [bad, good]\n")
    said = refusal("run", "mine/recipe.yaml", "--data", data, "--jobs", 2)
    assert "1 of 2 members failed" in said and "bad: Cannot get the encoder" in said
    shutil.copy("mine/good.yaml", "mine/bad.yaml")
    assert "1 of 2 members to train" in cli("run", "mine/recipe.yaml", "--data", data).stderr
    assert weights("runs/bad") == weights("runs/good")


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_failed_members_mend_is_given_in_flags(data, jobs):
    write("one.yaml", "epochs: 1\n")
    with FileLock(write("runs/one/.lock", "")):
        said = refusal("run", write("recipe.yaml", "members: [one]\n"), "--data", data, "--jobs", jobs)
    assert "one: Another process is training" in said and "another --name" in said and "name=" not in said


def test_every_file_of_a_member_is_as_readable_as_any_new_file(data):
    files = [path for path in ipre.train(data, **SHORT).path.rglob("*") if path.is_file()]
    assert {path.stat().st_mode for path in files} == {write("new.txt", "").stat().st_mode}


def test_a_changed_encoder_folder_or_per_sentence_is_not_taken_for_the_same_run(data, encoders, monkeypatch):
    command = ["train-member", "--data", data, "--encoder", "./mine", *sets(SHORT | {"checkpoint_seconds": 0})]
    shutil.copytree(encoders["bert"], "mine")
    with monkeypatch.context() as patch:
        stop_at_write(patch, 4)
        cli(*command, ok=False)
    assert "per_sentence was False, is now True" in refusal(*command, "--per-sentence")
    shutil.rmtree("mine")
    shutil.copytree(encoders["bert-wwm"], "mine")
    assert "the encoder's files have changed" in refusal(*command)


def test_ksbert_samples_a_table_alike_however_it_is_asked_for(data):
    write("mine.yaml", "members: [ksbert]\n")
    settings = {"graph": False, "epochs": 1}
    for model in (ipre.train(data, kind="ksbert", **settings), ipre.run("mine.yaml", data=data, **settings)):
        config = model.members[0].manifest.config
        assert (config.na_drop, config.oversample_to) == ("auto", 0)


def test_on_a_table_a_recipes_members_train_as_the_default_one_does(data):
    config = ipre.run("quick", data=data, layers=1, epochs=1).members[0].manifest.config
    assert (config.na_drop, config.context, config.epochs) == ("auto", None, 1)
