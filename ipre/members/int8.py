"""The encoder's matrix products in 8-bit integers, on torch's oneDNN kernels.

Scales are static, so a sentence's answer does not depend on its batch.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from ipre.members.bert import Dense

Ranges = Mapping[str, Tensor]  # by layer name: the lowest and highest input of each channel, [2, channels]
# Room for inputs beyond those that were seen.
_MARGIN = 1.1
# How much of the spread between the channels' ranges moves from the inputs into the weights, as in SmoothQuant.
_SMOOTHING = 0.75
# A few of the feed-forward block's inner channels are huge. Leaving them in floating point halves the error.
_OUTLIERS = 16


def is_supported() -> bool:
    """Without VNNI the products saturate at 16 bits, and are no faster."""
    return bool(torch.backends.mkldnn.is_available() and torch.cpu._is_vnni_supported())


class Int8Dense(nn.Module):
    def __init__(self, dense: Dense, observed: Tensor, output: torch.dtype, outliers: int = 0) -> None:
        super().__init__()
        low, high = observed
        centre, reach = (low + high) / 2, ((high - low) / 2).clamp(min=1e-4)
        self._outliers = (reach * dense.weight.abs().amax(0)).topk(outliers).indices if outliers else None
        if self._outliers is not None:
            self._outlier_weights = dense.weight[:, self._outliers].T.contiguous()
            reach[self._outliers] = reach.min()
        step = reach**_SMOOTHING
        step *= (reach / step).max() * _MARGIN / 127
        self._gain = 1 / step
        # Whole numbers, so that an input of zero stays exact. The cast truncates, and the half makes it round.
        zero = (128 - centre / step).round()
        self._offset = zero + 0.5

        weight = dense.weight * step
        if self._outliers is not None:
            weight[:, self._outliers] = 0
        self._scales = (torch.maximum(weight.amax(1), -weight.amin(1)) / 127).clamp(min=1e-12)
        rounded = weight.div_(self._scales[:, None]).round_()
        self._bias = dense.bias + rounded @ (128 - zero) * self._scales
        self._weight = torch.ops.onednn.qlinear_prepack(rounded.to(torch.int8), None)
        self._zeros = torch.zeros(len(self._scales), dtype=torch.int64)
        self._epilogue: tuple[object, ...] = output, dense.activation, [], "none" if dense.activation == "gelu" else ""

    def forward(self, input: Tensor) -> Tensor:
        levels = torch.addcmul(self._offset, input, self._gain).clamp_(0, 255).to(torch.uint8)
        output: Tensor = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 128, self._weight, self._scales, self._zeros, self._bias, 1.0, 0, *self._epilogue
        )
        if self._outliers is not None:
            output.addmm_(input.index_select(1, self._outliers), self._outlier_weights)
        return output


@torch.no_grad()
def quantize(encoder: nn.Module, ranges: Ranges, bf16: bool) -> None:
    for name, dense in _dense_layers(encoder).items():
        # Only attention gains from bf16; everything else would have to widen it again.
        output = torch.bfloat16 if bf16 and name.endswith("project") else torch.float32
        outliers = min(_OUTLIERS, dense.in_features // 8) if name.endswith("contract") else 0
        encoder.set_submodule(name, Int8Dense(dense, ranges[name], output, outliers))


@contextmanager
def observing(encoder: nn.Module) -> Iterator[Ranges]:
    """Yield the ranges, which fill as the encoder reads. They stay empty for an encoder that is not BERT."""
    ranges: dict[str, Tensor] = {}

    def observer(name: str) -> Callable[[nn.Module, tuple[Tensor, ...]], None]:
        def observe(_: nn.Module, inputs: tuple[Tensor, ...]) -> None:
            rows = torch.cat([inputs[0].float(), ranges[name]]) if name in ranges else inputs[0].float()
            ranges[name] = torch.stack([rows.amin(0), rows.amax(0)])

        return observe

    hooks = [dense.register_forward_pre_hook(observer(name)) for name, dense in _dense_layers(encoder).items()]
    try:
        yield ranges
    finally:
        for hook in hooks:
            hook.remove()


def _dense_layers(encoder: nn.Module) -> dict[str, Dense]:
    return {name: module for name, module in encoder.named_modules() if isinstance(module, Dense)}
