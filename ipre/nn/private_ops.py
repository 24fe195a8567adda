"""Every call into torch that is not part of its public API.

Each is probed once. Where one is missing or has changed, its feature reports itself absent, and members run in
floating point.
"""

from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor


class Levels(NamedTuple):
    """What a byte stands for: (byte - zero) * step."""

    step: float
    zero: int


class Int8Product:
    """A linear layer from bytes, on oneDNN's kernels, with one scale for each row of its matrix."""

    def __init__(self, weight: Tensor, bias: Tensor, activation: str = "none") -> None:
        self._scales = (torch.maximum(weight.amax(1), -weight.amin(1)) / 127).clamp(min=1e-12)
        self._weight = torch.ops.onednn.qlinear_prepack((weight / self._scales[:, None]).round_().to(torch.int8), None)
        self._zeros, self._bias = torch.zeros(len(weight), dtype=torch.int64), bias
        self._activation: tuple[object, ...] = activation, [], "none" if activation == "gelu" else ""

    def __call__(self, input: Tensor, levels: Levels, output: torch.dtype | Levels) -> Tensor:
        """From bytes [rows, inputs] at these levels, to [rows, outputs] as floats or as bytes again."""
        form = (*output, None) if isinstance(output, Levels) else (1.0, 0, output)
        return torch.ops.onednn.qlinear_pointwise(
            input, *levels, self._weight, self._scales, self._zeros, self._bias, *form, *self._activation
        )


@cache
def cpu_has(feature: str) -> bool:
    """Whether the processor has a feature, by its name in `torch.cpu.get_capabilities`."""
    if hasattr(torch.cpu, "get_capabilities"):
        return bool(torch.cpu.get_capabilities().get(feature))
    return bool(getattr(torch.cpu, f"_is_{feature.replace('avx512_vnni', 'vnni')}_supported", bool)())


@cache
def int8_works() -> bool:
    """Whether the kernels exist and multiply rightly. Without VNNI their sums saturate, and they are no faster."""
    if not (cpu_has("avx512_vnni") or cpu_has("avx_vnni")):
        return False
    try:
        product = Int8Product(torch.ones(16, 64), torch.ones(16), "gelu")
        rows, levels = torch.full((16, 64), 255, dtype=torch.uint8), Levels(0.01, 55)
        # 64 inputs of 2, and the bias.
        floats, in_bytes = product(rows, levels, torch.float32), product(rows, levels, Levels(1.0, 1))
        return bool((floats - 129).abs().max() < 0.01 and (in_bytes == 130).all())
    except (AttributeError, RuntimeError, TypeError):
        return False
