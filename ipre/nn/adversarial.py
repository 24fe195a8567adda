"""Adversarial training by the fast gradient method (FGM; Miyato, Dai and Goodfellow, 2017).

It perturbs the input of the lowest layer that learns: the embeddings' output or, above a frozen trunk, the trunk's
states. A frozen trunk thus needs no backward pass, and its states can still come from the cache.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
import torch
from torch import Tensor

from ipre.nn.packing import to_device
from ipre.utils.ragged import segment_ids

Perturbation = Callable[[Tensor, Sequence[int]], Tensor]
_ACTIVE: ContextVar[Perturbation | None] = ContextVar("perturbation", default=None)


def perturbed(states: Tensor, lengths: Sequence[int]) -> Tensor:
    """The states [tokens, width] of sequences of these lengths. Outside an `Adversary`'s passes they are unchanged."""
    perturbation = _ACTIVE.get()
    return states if perturbation is None else (states + perturbation(states, lengths)).to(states.dtype)


class Adversary:
    """For one batch: a pass that finds the gradient, and then one that is moved along it.

    Each sequence is moved by `epsilon` times the mean norm of its tokens' states.
    """

    def __init__(self, epsilon: float) -> None:
        self._epsilon = epsilon
        self._probes: list[Tensor] = []

    @contextmanager
    def probing(self) -> Iterator[None]:
        """For the clean pass, forward and backward."""
        with _perturbing(self._probe):
            yield

    @contextmanager
    def attacking(self) -> Iterator[None]:
        """For the second pass over the same batch."""
        with _perturbing(self._attack):
            yield

    def _probe(self, states: Tensor, lengths: Sequence[int]) -> Tensor:
        self._probes.append(torch.zeros_like(states, dtype=torch.float32, requires_grad=True))
        return self._probes[-1]

    @torch.no_grad()
    def _attack(self, states: Tensor, lengths: Sequence[int]) -> Tensor:
        gradient = self._probes.pop(0).grad
        if gradient is None:  # nothing in the loss depends on these states
            return torch.zeros_like(states)
        segments = to_device(segment_ids(lengths), states.device)
        by_token = torch.stack([gradient.square().sum(1), states.float().norm(dim=1)], dim=1)
        squares, norms = by_token.new_zeros(len(lengths), 2).index_add(0, segments, by_token).unbind(1)
        radii = self._epsilon * norms / to_device(np.array(lengths, dtype=np.float32), states.device)
        scales = torch.where(squares > 0, radii * squares.rsqrt(), 0)
        return gradient * scales.index_select(0, segments)[:, None]


@contextmanager
def _perturbing(perturbation: Perturbation) -> Iterator[None]:
    token = _ACTIVE.set(perturbation)
    try:
        yield
    finally:
        _ACTIVE.reset(token)
