"""Time and peak memory, each measured in a process of its own."""

import multiprocessing
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
_GB = 2**30 if sys.platform == "darwin" else 2**20


class Cost(NamedTuple):
    seconds: float
    gigabytes: float


def apart(function: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as worker:
        return worker.submit(function, *args, **kwargs).result()


def timed(work: Callable[[], object]) -> Cost:
    def wait_for_gpu() -> None:
        if torch := sys.modules.get("torch"):
            from ipre.nn.devices import current_device

            if (device := current_device()).type != "cpu":
                torch.accelerator.synchronize(device)

    wait_for_gpu()
    start = time.perf_counter()
    work()
    wait_for_gpu()
    return Cost(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / _GB)


def command(*arguments: object, folder: Path = Path()) -> Cost:
    """`ipre ...`, from start to finish."""
    start = time.perf_counter()
    words = [sys.executable, "-m", "ipre", *map(str, arguments)]
    with subprocess.Popen(words, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        said = process.stderr.read() if process.stderr else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(said[-2000:])
    return Cost(time.perf_counter() - start, usage.ru_maxrss / _GB)


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells: object) -> None:
    print()
    print_row(*cells)
    print("|" + "---|" * len(cells))
