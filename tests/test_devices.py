"""Choosing a device and a precision, and what a second device needs, as far as a CPU can show it."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from helpers import QUICK, cli, family_rows, in_subprocess, refusal, sets, write_csv
from hypothesis import given
from hypothesis import strategies as st

import ipre
from ipre.inference.classifier import Classifier
from ipre.nn import devices, pretrained, tensor_files
from ipre.nn.packing import Packed, attend_by_length, attend_padded
from ipre.nn.private_ops import int8_works
from ipre.store.networks import load_member
from ipre.training.checkpoint import Progress, read_tensors
from ipre.utils.runtime import Runtime, running

SHORT = QUICK | {"epochs": 2}
CPU, CUDA = torch.device("cpu"), torch.device("cuda")


@pytest.fixture
def data():
    return write_csv("people.csv", family_rows(80))


@pytest.fixture
def fresh_choice():
    for remembered in (devices._resolved, devices.fastest_precision):
        remembered.cache_clear()
    yield
    for remembered in (devices._resolved, devices.fastest_precision):
        remembered.cache_clear()


def test_every_kind_of_member_runs_on_the_simulated_device():
    command = [sys.executable, "-m", "pytest", "-q", "-rs", "--tb=short", Path(__file__).with_name("on_device.py")]
    printed = in_subprocess(*command, env=os.environ | {"IPRE_TEST_DEVICE": "simulated"}, timeout=1200).stdout
    assert "skipped" not in printed or "KSBERT or its parser is not installed" in printed


@pytest.mark.skipif(torch.cuda.is_available(), reason="The GPU works.")
def test_a_gpu_that_fails_at_its_first_kernel_is_passed_over_unless_asked_for(family, data, fresh_choice, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    command = ["predict", data, "--model", family.path, "--device"]
    result = cli(*command, "auto")
    assert "The CPU is used, because the GPU (cuda) does not work" in result.stderr
    assert result.stdout == cli(*command, "cpu").stdout
    assert "The device cuda cannot be used" in refusal(*command, "CUDA")
    assert "'gpu' is no device. Let --device be" in refusal(*command, "gpu")
    assert refusal("run", "quick", "--data", data, "--device", "cuda").count("cannot be used") == 1


def test_the_option_goes_over_the_environment(monkeypatch):
    monkeypatch.setenv("IPRE_DEVICE", "gpu")
    with pytest.raises(ipre.IpreError, match="'gpu' is no device"):
        devices.current_device()
    with running(Runtime("cpu")), running(Runtime(deadline=0)):
        assert devices.current_device() == CPU


@pytest.mark.parametrize(("generation", "name"), [(6, "fp32"), (7, "fp16"), (8, "bf16"), (9, "bf16")])
def test_the_precision_suits_the_card_whatever_was_stored(fresh_choice, monkeypatch, generation, name):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (generation, 5))
    chosen = {devices.prediction_precision(stored, CUDA) for stored in ("auto", "bf16", "fp16", "fp32")}
    assert chosen == {devices.training_precision("auto", CUDA)} == {devices.PRECISIONS[name]}
    if name != "bf16":
        with pytest.raises(ipre.IpreError, match="has no bf16"):
            devices.training_precision("bf16", CUDA)


def test_a_member_of_bf16_predicts_in_fp32_on_a_processor_without_it(data, fresh_choice, monkeypatch):
    monkeypatch.setattr(devices, "cpu_has", lambda _: False)
    member = load_member(ipre.train(data, precision="bf16", **SHORT).members[0])
    assert member.precision == torch.float32 and {one.dtype for one in member.parameters()} == {torch.float32}


def test_the_launchers_mixed_precision_is_honoured(data, monkeypatch):
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", "fp16")
    command = ["train-member", "--data", data, *sets(SHORT)]
    assert "Set only one of them" in refusal(*command, "--set", "precision=fp32")
    assert "training on cpu in fp16" in cli(*command).stderr
    assert load_member(ipre.load("runs/bert-seed1").members[0]).precision != torch.float16


def test_fp16_skips_a_step_that_overflows_and_resumes_with_its_scale(data, monkeypatch):
    monkeypatch.setattr("ipre.training.trainer._FIRST_LOSS_SCALE", 2.0**40)
    scales, weights = [], []
    for _ in range(2):
        with pytest.raises(ipre.TimeLimitReached):
            ipre.train(data, name="m", precision="fp16", time_limit=0, **SHORT)
        tensors, metadata = read_tensors(Path("runs/m/unfinished/checkpoint.safetensors"))
        scales.append(Progress.model_validate_json(metadata["progress"]).loss_scaling["scale"])
        weights.append(tensors["classifier.weight"].clone())
    assert scales == [2**39, 2**38] and torch.equal(*weights)


def test_an_earlier_accelerator_changes_nothing(data):
    from accelerate import Accelerator
    from accelerate.state import AcceleratorState

    alone = ipre.train(data, name="alone", precision="fp32", **SHORT)
    AcceleratorState._reset_state(reset_partial_state=True)
    try:
        Accelerator(cpu=True, mixed_precision="bf16", gradient_accumulation_steps=4)
        after = ipre.train(data, name="after", precision="fp32", **SHORT)
    finally:
        AcceleratorState._reset_state(reset_partial_state=True)
    assert after.members[0].weights_fingerprint == alone.members[0].weights_fingerprint


@given(st.lists(st.integers(1, 12) | st.integers(100, 510), min_size=1, max_size=40))
def test_there_is_never_more_padding_than_tokens(lengths):
    packed = Packed.of([np.ones(n, dtype=np.int32) for n in lengths], CPU)
    blocks, _ = packed.padded
    assert sum(block.tokens.numel() for block in blocks) <= 2 * len(packed.ids) and len(blocks) <= 9
    projected = torch.randn(len(packed.ids), 12, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(attend_padded(projected, packed, 2), attend_by_length(projected, packed, 2))


def test_a_gpu_attends_without_cudnn():
    with devices.computing_in(torch.float32, CUDA):
        assert not torch.backends.cuda.cudnn_sdp_enabled() and torch.backends.cuda.mem_efficient_sdp_enabled()
    assert torch.backends.cuda.cudnn_sdp_enabled()


def test_a_pass_of_training_grows_with_the_card(monkeypatch):
    def tokens(gigabytes, layers, width):
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (gigabytes * 10**9, 0))
        return devices.tokens_that_fit(CUDA, layers * width)

    assert [tokens(15, 12, 768), tokens(15, 24, 1024), tokens(80, 12, 768)] == [10240, 3072, 32768]
    assert devices.tokens_that_fit(CPU, 768) == 0


def test_no_kernels_are_fetched_from_the_hub(monkeypatch):
    asked = []
    monkeypatch.setattr("transformers.PreTrainedModel.set_use_kernels", lambda _, use, *__, **___: asked.append(use))
    pretrained.load_pretrained(pretrained.MemberConfig(encoder="tiny/electra"))
    assert asked == [False]


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="Only Linux lists the mapped files.")
@pytest.mark.parametrize("locks", [False, True])
def test_where_a_mapped_file_cannot_be_replaced_none_stays_mapped(data, monkeypatch, locks):
    monkeypatch.setattr(tensor_files, "MAPPING_LOCKS_FILES", locks)
    model = ipre.train(data, **SHORT)
    model.predict("王明的父亲是李华。", "王明", "李华")
    assert (str(model.path.resolve()) not in Path("/proc/self/maps").read_text()) == locks


@pytest.mark.skipif(not int8_works(), reason="The processor lacks VNNI.")
def test_int8_is_off_where_the_kernels_do_not_use_the_processors_vnni():
    script = "from ipre.nn.private_ops import int8_works; print(int8_works())"
    printed = in_subprocess(sys.executable, "-c", script, env=os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}).stdout
    assert printed == "False\n"


def test_the_gpu_check_runs_on_the_cpu_and_fails_where_the_answers_differ(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    import gpu_check

    options = ["--device", "cpu", "--sentences", "128", "--layers", "2", "--width", "64"]
    result = CliRunner().invoke(gpu_check.main, options, catch_exceptions=False)
    assert result.exit_code == 0 and result.stdout.count("| one-pass |") == 4, result.output

    monkeypatch.setattr(gpu_check, "LAYOUTS", ["marked"])
    monkeypatch.setattr(gpu_check, "_STEP_SIZES", [])
    probabilities = Classifier.probabilities
    monkeypatch.setattr(Classifier, "probabilities", lambda self, bags: probabilities(self, bags[::-1]))
    result = CliRunner().invoke(gpu_check.main, options, catch_exceptions=False)
    assert result.exit_code == 1 and "does not give the CPU's answers" in result.output
