"""The encoder's matrix products in 8-bit integers, on torch's oneDNN kernels.

Scales are static, so a sentence's answer does not depend on its batch.
"""

import math
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ipre.nn.bert import ACTIVATIONS, Dense, Layer

Ranges = Mapping[str, Tensor]  # by layer name: the lowest and highest input of each channel, [2, channels]
# Room for inputs beyond those that were seen.
_MARGIN = 1.1
# How much of the spread between the channels' ranges moves from the inputs into the weights, as in SmoothQuant.
_SMOOTHING = 0.75
# A few of the feed-forward block's inner channels are huge. Leaving them in floating point halves the error.
_OUTLIERS = 16
_PARTS = ("project", "merge", "expand", "contract")


def is_supported() -> bool:
    """Without VNNI the products saturate at 16 bits, and are no faster."""
    return bool(torch.backends.mkldnn.is_available() and torch.cpu._is_vnni_supported())


class Levels(NamedTuple):
    """What a byte stands for: (byte - zero) * step."""

    step: float
    zero: int


_CENTRED, _UNSCALED = Levels(1.0, 128), Levels(1.0, 0)


class _Product:
    def __init__(self, weight: Tensor, bias: Tensor, activation: str = "none", shift: Tensor | None = None) -> None:
        """`shift` is added to each input."""
        self.scales = (torch.maximum(weight.amax(1), -weight.amin(1)) / 127).clamp(min=1e-12)
        rounded = (weight / self.scales[:, None]).round_()
        self.bias = bias if shift is None else bias + weight @ shift
        self.weight = torch.ops.onednn.qlinear_prepack(rounded.to(torch.int8), None)
        self.zeros = torch.zeros(len(weight), dtype=torch.int64)
        self.activation: tuple[object, ...] = activation, [], "none" if activation == "gelu" else ""

    def __call__(self, input: Tensor, levels: Levels, output: torch.dtype | Levels) -> Tensor:
        form = (*output, None) if isinstance(output, Levels) else (*_UNSCALED, output)
        return torch.ops.onednn.qlinear_pointwise(
            input, *levels, self.weight, self.scales, self.zeros, self.bias, *form, *self.activation
        )


class Int8Dense(nn.Module):
    def __init__(self, dense: Dense, observed: Tensor, output: torch.dtype | Levels) -> None:
        super().__init__()
        low, high = observed
        centre, reach = (low + high) / 2, ((high - low) / 2).clamp(min=1e-4)
        step = reach**_SMOOTHING
        step *= (reach / step).max() * _MARGIN / 127
        zero = (128 - centre / step).round()
        # The cast truncates, and the half makes it round.
        self._gain, self._offset = 1 / step, zero + 0.5
        self._product, self._output = _Product(dense.weight * step, dense.bias, dense.activation, 128 - zero), output

    def forward(self, input: Tensor) -> Tensor:
        # The two casts take less than half as long as the direct one.
        levels = torch.addcmul(self._offset, input, self._gain).clamp_(0, 255).to(torch.int16).to(torch.uint8)
        return self._product(levels, _CENTRED, self._output)


class Int8FeedForward(nn.Module):
    """Both products of the block. The first hands its activations to the second as bytes."""

    def __init__(self, expand: Dense, contract: Dense, outer: Tensor, inner: Tensor) -> None:
        super().__init__()
        low, high = inner
        order = high.argsort(descending=True)
        outliers, others = order.tensor_split([min(_OUTLIERS, len(order) // 8)])
        lowest, highest = min(0.0, float(low.min())), max(1e-4, float(high[others[0]]))
        step = (highest - lowest) * _MARGIN / 255
        self._levels = Levels(step, math.ceil(-lowest / step))
        self._expand = Int8Dense(expand, outer, self._levels)
        self._contract = _Product(contract.weight.index_fill(1, outliers, 0), contract.bias)
        self._activate = ACTIVATIONS[expand.activation]
        self._outliers = expand.weight[outliers].T, expand.bias[outliers], contract.weight[:, outliers].T.contiguous()

    def forward(self, input: Tensor) -> Tensor:
        inward, bias, outward = self._outliers
        with torch.autocast("cpu", enabled=False):
            huge = self._activate(torch.addmm(bias, input, inward))
        return self._contract(self._expand(input), self._levels, torch.float32).addmm_(huge, outward)


@torch.no_grad()
def quantize(encoder: nn.Module, ranges: Ranges, bf16: bool) -> None:
    for name, layer in list(encoder.named_modules()):
        if isinstance(layer, Layer):
            project, merge, outer, inner = (ranges[f"{name}.{part}"] for part in _PARTS)
            modules = (
                # Only attention gains from bf16; everything else would have to widen it again.
                Int8Dense(layer.project, project, torch.bfloat16 if bf16 else torch.float32),
                Int8Dense(layer.merge, merge, torch.float32),
                Int8FeedForward(layer.expand, layer.contract, outer, inner),
                nn.Identity(),
            )
            for part, module in zip(_PARTS, modules, strict=True):
                layer.register_module(part, module)


@contextmanager
def observing(encoder: nn.Module) -> Iterator[Ranges]:
    """Yield the ranges, which fill as the encoder reads. They stay empty for an encoder that is not BERT."""
    ranges: dict[str, Tensor] = {}
    lock = threading.Lock()  # batches run side by side

    def observer(name: str) -> Callable[[nn.Module, tuple[Tensor, ...]], None]:
        def observe(_: nn.Module, inputs: tuple[Tensor, ...]) -> None:
            with lock:
                rows = torch.cat([inputs[0].float(), ranges[name]]) if name in ranges else inputs[0].float()
                ranges[name] = torch.stack([rows.amin(0), rows.amax(0)])

        return observe

    layers = ((name, module) for name, module in encoder.named_modules() if isinstance(module, Dense))
    hooks = [dense.register_forward_pre_hook(observer(name)) for name, dense in layers]
    try:
        yield ranges
    finally:
        for hook in hooks:
            hook.remove()
