"""Choosing a device that really works, and the precision and size of pass that suit it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import embedding_bag, scaled_dot_product_attention

from ipre.errors import IpreError, Option, OptionError
from ipre.nn.pooling import max_pool
from ipre.nn.private_ops import cpu_has
from ipre.utils.progress import log
from ipre.utils.runtime import current_runtime

PRECISIONS = {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": torch.float32}
# All but cuDNN's, which plans anew for each shape. Nearly every batch has a shape of its own.
_ATTENTION_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
# An estimate of what training keeps for each token, layer and channel, and the share of free memory that it may take.
_BYTES_KEPT, _MEMORY_SHARE = 60, 0.4
_MOST_TOKENS = 1 << 15


def current_device() -> torch.device:
    """The device that the running call asks for or, by default, the first of CUDA, MPS and the CPU that works."""
    return _resolved(current_runtime().device_name)


@cache
def _resolved(name: str) -> torch.device:
    if name == "auto":
        return _best_device()
    try:
        device = _of_this_process(torch.device(name))
    except RuntimeError as error:
        raise OptionError(
            f"'{name}' is no device.", "Let {} be auto, cpu, cuda, cuda:N or mps.", Option("device")
        ) from error
    if fault := fault_of(device):
        raise OptionError(f"The device {name} cannot be used: {fault}", "Pass {}.", Option("device", "auto"))
    return device


def _best_device() -> torch.device:
    if os.environ.get("ACCELERATE_USE_CPU", "").lower() in ("1", "true"):  # from `accelerate launch --cpu`
        return torch.device("cpu")
    for kind, is_available in (("cuda", torch.cuda.is_available), ("mps", torch.backends.mps.is_available)):
        if is_available():
            if not (fault := fault_of(device := _of_this_process(torch.device(kind)))):
                return device
            log.warning("The CPU is used, because the GPU (%s) does not work with this torch: %s", kind, fault)
    if not torch.backends.cuda.is_built() and shutil.which("nvidia-smi"):
        log.info("The CPU is used. To use an NVIDIA GPU, install a torch that was built for CUDA.")
    return torch.device("cpu")


def _of_this_process(device: torch.device) -> torch.device:
    """Under `accelerate launch`, each process has a card of its own."""
    if device == torch.device("cuda") and "LOCAL_RANK" in os.environ and torch.cuda.device_count():
        return torch.device("cuda", int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
    return device


def fault_of(device: torch.device) -> str:
    """Why the device cannot run a member; empty if it can.

    A card that torch has no kernels for is reported as available, and fails only at the first one.
    """
    if device.type == "cpu":
        return ""
    try:
        with torch.inference_mode(False), torch.enable_grad(), computing_in(torch.float32, device):
            rows, numbers = torch.ones(8, 8, device=device, requires_grad=True), torch.arange(8, device=device)
            heads = (rows @ rows)[None, None]
            attended = scaled_dot_product_attention(heads, heads, heads)[0, 0]
            total = embedding_bag(numbers, max_pool(attended, numbers, 8), numbers[:1], mode="max").sum()
            total.backward()
            return "" if abs(total.item() - 64) < 0.1 else "it gives a wrong result."
    except Exception as error:  # each backend raises kinds of its own
        return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".") + "."


@cache
def fastest_precision(device: torch.device) -> torch.dtype:
    """bf16 where the hardware has it, fp16 on an older GPU with tensor cores, and else fp32."""
    if device.type == "cpu":
        return torch.bfloat16 if cpu_has("avx512_bf16") else torch.float32
    if device.type != "cuda":
        return torch.float32
    generation = torch.cuda.get_device_capability(device)[0]
    return torch.bfloat16 if generation >= 8 else torch.float16 if generation == 7 else torch.float32


def training_precision(stated: str, device: torch.device) -> torch.dtype:
    """The config's precision or, for `auto`, that of `accelerate launch --mixed_precision`, or else the fastest."""
    # The launcher also says "no" where it was not told anything.
    launched = os.environ.get("ACCELERATE_MIXED_PRECISION", "no").lower()
    name = launched if stated == "auto" else stated
    if name == "no":
        return fastest_precision(device)
    if name not in PRECISIONS or launched not in ("no", name):
        raise IpreError(
            f"accelerate's mixed precision is {launched}, and the key precision is {stated}. "
            "Set only one of them, to bf16 or fp16."
        )
    if name == "bf16" and device.type == "cuda" and fastest_precision(device) != torch.bfloat16:
        raise IpreError("This GPU has no bf16. Leave the precision at auto, or set it to fp16.")
    return PRECISIONS[name]


def prediction_precision(trained_in: str, device: torch.device) -> torch.dtype:
    """The device's fastest, whatever a member was trained in. Only on the CPU is a stated fp32 kept."""
    return torch.float32 if (trained_in, device.type) == ("fp32", "cpu") else fastest_precision(device)


def precision_name(dtype: torch.dtype) -> str:
    """As the key `precision` spells it."""
    return next(name for name, known in PRECISIONS.items() if known == dtype)


@contextmanager
def computing_in(dtype: torch.dtype, device: torch.device) -> Iterator[None]:
    """Multiply matrices in this precision within the block, and attend with kernels that take any shape."""
    with ExitStack() as stack:
        if dtype != torch.float32:
            stack.enter_context(torch.autocast(device.type, dtype))
        if device.type != "cpu":
            stack.enter_context(sdpa_kernel(_ATTENTION_KERNELS))
        yield


def tokens_that_fit(device: torch.device, channels: int) -> int:
    """How many tokens a pass of training can hold, given the width of all learning layers together. 0 if unknown."""
    if device.type == "cuda":
        # What torch has kept from an earlier member is free too.
        free = (
            torch.cuda.mem_get_info(device)[0]
            + torch.cuda.memory_reserved(device)
            - torch.cuda.memory_allocated(device)
        )
    else:
        free = torch.mps.recommended_max_memory() if device.type == "mps" else 0
    return min(_MOST_TOKENS, int(_MEMORY_SHARE * free / (_BYTES_KEPT * channels)) // 1024 * 1024)


def is_out_of_memory(error: BaseException) -> bool:
    """MPS, cuBLAS and the CPU's allocator say so only in the words of a RuntimeError."""
    signs = "out of memory", "ALLOC_FAILED", "can't allocate memory", "not enough memory"
    return isinstance(error, torch.OutOfMemoryError) or (
        isinstance(error, RuntimeError) and any(sign in str(error) for sign in signs)
    )


def out_of_memory(device: torch.device) -> IpreError:
    """The error for a device that has no room for a network, or for its smallest pass."""
    cause = f"The memory of {device} has run out."
    if device.type == "cpu":
        return IpreError(f"{cause} Close other programs, or use a model with fewer layers.")
    return OptionError(cause, "Close other programs that use it, or pass {}.", Option("device", "cpu"))


def move_to(network: nn.Module, device: torch.device) -> None:
    """Put the network's weights on the device, or say that it has no room for them."""
    try:
        network.to(device)
    except RuntimeError as error:
        if is_out_of_memory(error):
            raise out_of_memory(device) from error
        raise
