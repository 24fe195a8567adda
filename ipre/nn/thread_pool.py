"""Running forward passes side by side, each on its share of the cores."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

Batch = TypeVar("Batch")
Result = TypeVar("Result")
# More would wait on each other for the interpreter.
_MOST_WORKERS = 4
_BATCHES_A_WORKER = 3


def side_by_side(work: Callable[[Batch], Result], batches: Sequence[Batch], device: torch.device) -> Iterator[Result]:
    """Each batch's result, in order. A batch that keeps to its cores stays in their cache and waits for no other."""
    threads = torch.get_num_threads()
    workers = max(
        (n for n in range(1, _MOST_WORKERS + 1) if threads % n == 0 and n * _BATCHES_A_WORKER <= len(batches)),
        default=1,
    )
    if workers == 1 or device.type != "cpu":
        yield from map(work, batches)
        return

    def take_share() -> None:
        torch.get_num_threads()  # torch sets a thread's count at its first use, which would undo the next line
        torch.set_num_threads(threads // workers)

    pool = ThreadPoolExecutor(workers, initializer=take_share)
    try:
        yield from pool.map(torch.inference_mode()(work), batches)
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)
