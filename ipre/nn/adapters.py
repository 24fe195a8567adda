"""Low-rank adapters (LoRA): what a member learns in place of a frozen matrix."""

import torch
from torch import Tensor, nn


class Adapter(nn.Module):
    def __init__(self, inputs: int, outputs: int, rank: int) -> None:
        super().__init__()
        self.down = nn.Parameter(torch.empty(inputs, rank).uniform_(-1, 1) * inputs**-0.5)
        self.up = nn.Parameter(torch.zeros(rank, outputs))

    def forward(self, input: Tensor, output: Tensor) -> Tensor:
        """The frozen matrix's `output` [rows, outputs], corrected for its `input` [rows, inputs]."""
        return torch.addmm(output, input @ self.down, self.up)

    @torch.no_grad()
    def merged(self, weight: Tensor) -> Tensor:
        """One matrix [outputs, inputs] that does the work of both."""
        return torch.addmm(weight, self.up.T, self.down.T)
