"""The processes that train one member together: this one alone, or those of `accelerate launch`."""

import os
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor

from ipre.nn.devices import current_device


class Processes:
    """Their device, and how they wait for each other.

    accelerate's `Accelerator` would fix the device and the precision for good, and a notebook may have one already.
    """

    def __init__(self) -> None:
        self.device = current_device()
        self.process_index, self.num_processes = 0, 1
        self._state: Any = None
        if int(os.environ.get("WORLD_SIZE", "1")) > 1:
            from accelerate import PartialState

            self._state = state = PartialState(cpu=self.device.type != "cuda")
            self.device, self.process_index, self.num_processes = state.device, state.process_index, state.num_processes
        self.is_main_process = self.process_index == 0

    def wait_for_everyone(self) -> None:
        """Return once every process has come here."""
        if self._state is not None:
            self._state.wait_for_everyone()

    def main_process_first(self) -> AbstractContextManager[None]:
        """The others enter the block once the main process has left it."""
        return nullcontext() if self._state is None else self._state.main_process_first()

    def mean(self, value: Tensor | float) -> Tensor:
        """The mean of each process's value."""
        total = value.clone() if isinstance(value, Tensor) else torch.full((), float(value), device=self.device)
        if self._state is not None:
            torch.distributed.all_reduce(total)
        return total / self.num_processes
