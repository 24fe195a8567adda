"""The encoder's matrix products in 8-bit integers, on torch's oneDNN kernels.

Scales are static, so a sentence's answer does not depend on its batch.
"""

import math
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from ipre.nn.bert import ACTIVATIONS, Dense, Layer
from ipre.nn.private_ops import Int8Product, Levels, int8_works

Ranges = Mapping[str, Tensor]  # by layer name: the lowest and highest input of each channel, [2, channels]
# Room for inputs beyond those that were seen.
_MARGIN = 1.1
# How much of the spread between the channels' ranges moves from the inputs into the weights, as in SmoothQuant.
_SMOOTHING = 0.75
# A few of the feed-forward block's inner channels are huge. Leaving them in floating point halves the error.
_OUTLIERS = 16
_PARTS = ("qkv", "out_proj", "ffn_in", "ffn_out")
_CENTRED = Levels(1.0, 128)


def is_supported() -> bool:
    """Whether this processor and this torch can predict in int8."""
    return int8_works()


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
        weight = dense.weight * step
        self._product = Int8Product(weight, dense.bias + weight @ (128 - zero), dense.activation)
        self._output = output

    def forward(self, input: Tensor) -> Tensor:
        # The two casts take less than half as long as the direct one.
        levels = torch.addcmul(self._offset, input, self._gain).clamp_(0, 255).to(torch.int16).to(torch.uint8)
        return self._product(levels, _CENTRED, self._output)


class Int8FeedForward(nn.Module):
    """Both products of the block. The first hands its activations to the second as bytes."""

    def __init__(self, ffn_in: Dense, ffn_out: Dense, outer: Tensor, inner: Tensor) -> None:
        super().__init__()
        low, high = inner
        order = high.argsort(descending=True)
        outliers, others = order.tensor_split([min(_OUTLIERS, len(order) // 8)])
        lowest, highest = min(0.0, float(low.min())), max(1e-4, float(high[others[0]]))
        step = (highest - lowest) * _MARGIN / 255
        self._levels = Levels(step, math.ceil(-lowest / step))
        self._ffn_in = Int8Dense(ffn_in, outer, self._levels)
        self._ffn_out = Int8Product(ffn_out.weight.index_fill(1, outliers, 0), ffn_out.bias)
        self._activate = ACTIVATIONS[ffn_in.activation]
        self._outliers = ffn_in.weight[outliers].T, ffn_in.bias[outliers], ffn_out.weight[:, outliers].T.contiguous()

    def forward(self, input: Tensor) -> Tensor:
        inward, bias, outward = self._outliers
        with torch.autocast("cpu", enabled=False):
            huge = self._activate(torch.addmm(bias, input, inward))
        return self._ffn_out(self._ffn_in(input), self._levels, torch.float32).addmm_(huge, outward)


@torch.no_grad()
def quantize(encoder: nn.Module, ranges: Ranges, bf16: bool) -> None:
    """Replace the matrices of each layer that is still in floating point, given the ranges of their inputs."""
    for name, layer in list(encoder.named_modules()):
        if isinstance(layer, Layer) and isinstance(layer.qkv, Dense):
            qkv, out_proj, outer, inner = (ranges[f"{name}.{part}"] for part in _PARTS)
            modules = (
                # Only attention gains from bf16; everything else would have to widen it again.
                Int8Dense(layer.qkv, qkv, torch.bfloat16 if bf16 else torch.float32),
                Int8Dense(layer.out_proj, out_proj, torch.float32),
                Int8FeedForward(layer.ffn_in, layer.ffn_out, outer, inner),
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
