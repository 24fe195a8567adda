"""An exponential moving average (EMA) of the weights that a run trains."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch
from torch import Tensor
from torch.optim.swa_utils import get_ema_multi_avg_fn


class MovingAverage:
    """With a `decay` of 0 it holds nothing, and the weights stand for themselves."""

    def __init__(self, weights: Mapping[str, Tensor], decay: float) -> None:
        self._weights, self._decay = dict(weights) if decay else {}, decay
        self.averages = {name: weight.detach().clone() for name, weight in self._weights.items()}

    def update(self, steps: int) -> None:
        """Take in the weights after so many steps. As in Adam, the start is divided out, so short runs lose nothing."""
        if self.averages:
            kept = max(0.0, 1 - (1 - self._decay) / (1 - self._decay**steps))
            get_ema_multi_avg_fn(kept)(list(self.averages.values()), list(self._weights.values()), steps)

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Within the block the network has the averages in place of its weights."""
        self._swap()
        try:
            yield
        finally:
            self._swap()

    @torch.no_grad()
    def _swap(self) -> None:
        for name, weight in self._weights.items():
            current = weight.clone()
            weight.copy_(self.averages[name])
            self.averages[name] = current
