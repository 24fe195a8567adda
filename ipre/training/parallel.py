"""Training a recipe's members side by side."""

import os
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from queue import SimpleQueue

from joblib import Parallel, cpu_count, delayed
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from ipre.config.member import AnyConfig
from ipre.corpus.corpus import Corpus
from ipre.errors import IpreError, Option, OptionError, TimeLimitReached
from ipre.training.identity import is_trained
from ipre.training.member_run import train_into
from ipre.utils.progress import log, show_messages
from ipre.utils.runtime import Runtime, current_runtime, running
from ipre.utils.trunk_cache import caching_trunk_states


def train_missing(configs: Mapping[str, AnyConfig], corpus: Corpus, runs: Path, jobs: int = 1) -> dict[str, IpreError]:
    """Train the members that `runs` lacks, and return why any failed, by name. A time limit stops them all."""
    missing = {name: config for name, config in configs.items() if not is_trained(config, corpus, runs / name)}
    log.info("%d of %d members to train.", len(missing), len(configs))
    if missing and jobs == 1:
        from ipre.nn.devices import current_device

        current_device()  # one that cannot be used is refused once, and not for each member
    runtime = current_runtime()
    stops: list[TimeLimitReached] = []
    free: SimpleQueue[dict[str, str]] = SimpleQueue()
    for environment in worker_environments(jobs, _gpus_to_deal(runtime)) if jobs > 1 and missing else ():
        free.put(environment)

    def attempt(name: str) -> IpreError | None:
        if stops:
            return None
        task = missing[name], corpus, runs / name, runtime
        cause = _attempt(*task) if jobs == 1 else _attempt_apart(*task, free)
        if isinstance(cause, TimeLimitReached):
            stops.append(cause)
        return cause

    with caching_trunk_states(runs):
        # Each thread waits on a process of its own, so a member that runs out of memory takes no other with it.
        causes = Parallel(jobs, backend="threading", batch_size=1)(map(delayed(attempt), missing))
    if stops:
        raise stops[0]
    return {name: cause for name, cause in zip(missing, causes, strict=True) if cause}


def _gpus_to_deal(runtime: Runtime) -> int:
    """0 where another device, or one particular card, is asked for."""
    import torch

    return torch.cuda.device_count() if runtime.device_name in ("auto", "cuda") else 0


def worker_environments(jobs: int, gpus: int) -> list[dict[str, str]]:
    """An equal share of the cores for each job, and the GPUs dealt out in turn."""
    threads = str(max(1, cpu_count() // jobs))
    shared = {"OMP_NUM_THREADS": threads, "MKL_NUM_THREADS": threads}
    if not gpus:
        return [shared] * jobs
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(gpus)))).split(",")
    return [{**shared, "CUDA_VISIBLE_DEVICES": visible[job % gpus]} for job in range(jobs)]


def _attempt(config: AnyConfig, corpus: Corpus, path: Path, runtime: Runtime) -> IpreError | None:
    try:
        with running(runtime):
            train_into(config, corpus, path)
    except TimeLimitReached as stop:
        return stop
    except Exception as error:
        cause = error if isinstance(error, IpreError) else IpreError(f"{type(error).__name__}: {error}")
        # The mend comes at the end, in the caller's own words for its options.
        log.warning("%s failed. %s", path.name, cause.cause if isinstance(cause, OptionError) else cause)
        return cause
    return None


def _attempt_apart(
    config: AnyConfig, corpus: Corpus, path: Path, runtime: Runtime, free: SimpleQueue[dict[str, str]]
) -> IpreError | None:
    environment = free.get()
    try:
        with ProcessPoolExecutor(1, env=environment, initializer=_start_worker, initargs=(os.getpid(),)) as worker:
            cause: IpreError | None = worker.submit(_attempt, config, corpus, path, runtime).result()
            return cause
    except BrokenProcessPool:
        return OptionError("Its process was killed, perhaps for lack of memory.", "Lower {}.", Option("jobs"))
    finally:
        free.put(environment)


def _start_worker(parent: int) -> None:
    def end_with_parent() -> None:
        # An orphan would go on holding the member's folder, and block the command that resumes it.
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    show_messages()
    threading.Thread(target=end_with_parent, daemon=True).start()
