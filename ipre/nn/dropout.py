"""Dropout that is quick on the CPU."""

import torch
from torch import Tensor, nn


class Dropout(nn.Dropout):
    """On the CPU, draws four decisions from each 64-bit random number, which is faster than torch's own."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training or not self.p or input.device.type != "cpu":
            return super().forward(input)
        bits = torch.empty((input.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
        draws = bits.view(torch.int16)[: input.numel()].view(input.shape)
        return input * draws.ge_(round(self.p * 2**16) - 2**15).to(input.dtype).mul_(1 / (1 - self.p))
