"""One member's run, from an empty or half-filled folder to a finished one."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from filelock import FileLock, Timeout

from ipre.config.member import AnyConfig
from ipre.corpus.corpus import Corpus
from ipre.corpus.faults import warn_of_unreadable
from ipre.corpus.records import Schema, Split
from ipre.errors import IpreError
from ipre.store.cache import compute_tables
from ipre.store.member_folder import INT8, MANIFEST, SEEN, TABLES, UNFINISHED, Manifest, MemberFolder, Taught, checksum
from ipre.utils.files import replacing, write_json
from ipre.utils.progress import log

if TYPE_CHECKING:
    from ipre.members.base import Member, TrainingPlan
    from ipre.training.checkpoint import Progress

_STARTED = "started.json"
_HOW_TO_REPLACE = "Choose another --name or pass --overwrite; with `ipre run`, choose another --runs or delete it."
_CHANGED = {
    "data": "the data has changed, or a student's teacher or unlabelled files",
    "pretrained": "the encoder's files have changed",
}


class Teacher(Protocol):
    """Stands in for the labels."""

    @property
    def fingerprint(self) -> str: ...
    @property
    def seen(self) -> list[int]: ...
    @property
    def taught(self) -> Taught: ...
    def plan(self, student: "Member", train: Split, scratch: Path) -> "TrainingPlan": ...


def run_folder(runs: Path, name: str) -> Path:
    if not name or name.startswith(".") or Path(name).name != name:
        raise IpreError(f"The name '{name}' must be a plain folder name, with no slash or leading dot.")
    return runs / name


def is_trained(config: AnyConfig, corpus: Corpus, path: Path, teacher: Teacher | None = None) -> bool:
    """Whether `path` holds this very member. Raises if it holds another, finished or not."""
    folder, identity = MemberFolder(path), _identity(config, corpus.schema, _inputs(config, corpus, teacher))
    if not folder.finished:
        _can_resume(path, identity, overwrite=False)
        return False
    saved = folder.manifest
    if changes := _changes(_identity(saved.config, saved.relations, saved.trained_on), identity):
        if saved.format_version == 1 and "both_ways was" in changes:
            raise IpreError(
                f"{path} was trained by ipre 0.1, under other defaults. To reuse it, add `layout: joined` to its "
                f"config or, if it is marked, the keys that the changelog lists. Otherwise: {_HOW_TO_REPLACE}"
            )
        raise IpreError(f"{path} holds a finished member with other settings ({changes}). {_HOW_TO_REPLACE}")
    folder.verify()
    return True


def train_into(
    config: AnyConfig, corpus: Corpus, path: Path, overwrite: bool = False, teacher: Teacher | None = None
) -> MemberFolder:
    """Train a member, or resume it. A member being replaced stays whole until the new one is ready."""
    if not overwrite and is_trained(config, corpus, path, teacher):
        log.info("%s is already trained with these settings, and is left as it is.", path)
        return MemberFolder(path)
    train, dev = corpus.labelled_split("train"), corpus.labelled_split("dev")
    if not any(bag.relations for bag in train.bags) and not any(document.links for document in train.documents):
        raise IpreError(f"No training example in {corpus.path} has a relation, so there is nothing to learn.")

    import torch
    from accelerate import Accelerator

    from ipre.store.networks import load_member, new_member
    from ipre.training.quantization import convert_member
    from ipre.training.trainer import Trainer

    # Members choose their own precision, because accelerate's is fixed once per process.
    accelerator = Accelerator(cpu=not torch.cuda.is_available(), mixed_precision="no")
    is_main = accelerator.is_main_process
    learned = train.followed_by(dev) if config.train_on_dev else train
    member = new_member(config, corpus.schema, learned)
    inputs, folder = _inputs(config, corpus, teacher), MemberFolder(path)
    identity = _identity(config, corpus.schema, inputs) | {"pretrained": member.encoder_fingerprint()}
    with _claimed(path, identity, overwrite) if is_main else nullcontext():
        accelerator.wait_for_everyone()
        if is_main:
            precision = "bf16" if member.to(accelerator.device).uses_bf16 else "fp32"
            processes = f", {accelerator.num_processes} processes" if accelerator.num_processes > 1 else ""
            log.info("%s: training on %s in %s%s.", path.name, accelerator.device.type, precision, processes)
            warn_of_unreadable(train, config.max_tokens)
            warn_of_unreadable(dev, config.max_tokens)
        scratch = path / UNFINISHED
        with accelerator.main_process_first():
            plan = member.plan_training(learned) if teacher is None else teacher.plan(member, learned, scratch)
        progress = Trainer(member, plan, dev, scratch, accelerator).fit()
        if is_main:
            _finish(member, config, progress, inputs, learned, teacher, path)
    del member, plan
    if is_main:
        log.info("%s predicts in %s.", path.name, convert_member([folder], learned))
        if dev.bags:
            compute_tables(load_member(folder), folder, dev)
    accelerator.wait_for_everyone()
    return folder


def _inputs(config: AnyConfig, corpus: Corpus, teacher: Teacher | None) -> str:
    taught = [] if teacher is None else [teacher.fingerprint]
    return "+".join([corpus.training_fingerprint, *map(checksum, config.input_files), *taught])


def _identity(config: AnyConfig, schema: Schema, trained_on: str) -> dict[str, Any]:
    """Everything that decides the weights."""
    return {
        **config.model_dump(exclude={"checkpoint_seconds"}),
        "per_sentence": schema.single_label,
        "data": trained_on,
    }


def _changes(before: Mapping[str, Any], now: Mapping[str, Any]) -> str:
    return "; ".join(
        _CHANGED.get(key, f"{key} was {before.get(key)}, is now {value}")
        for key, value in now.items()
        if before.get(key) != value
    )


def _can_resume(path: Path, identity: Mapping[str, Any], overwrite: bool) -> bool:
    scratch = path / UNFINISHED
    if not any(scratch.glob("checkpoint*")) or not (scratch / _STARTED).exists():
        return False
    changes = _changes(json.loads((scratch / _STARTED).read_bytes()), identity)
    if changes and not overwrite:
        raise IpreError(
            f"{path} holds an unfinished run with other settings ({changes}), which only the earlier command resumes. "
            + _HOW_TO_REPLACE
        )
    return not changes


@contextmanager
def _claimed(path: Path, identity: Mapping[str, Any], overwrite: bool) -> Iterator[None]:
    """Hold the folder for this run, with only this run's checkpoints in it."""
    scratch = path / UNFINISHED
    visible = path.exists() and any(not entry.name.startswith(".") for entry in path.iterdir())
    if visible and not (path / MANIFEST).exists() and not scratch.exists():
        raise IpreError(f"{path} holds something other than a member. Choose another --name, or move it away.")
    path.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path / ".lock").acquire(timeout=0)
    except Timeout as error:
        raise IpreError(f"Another process is training {path}. Wait for it, or choose another --name.") from error
    with lock:
        if not _can_resume(path, identity, overwrite):
            shutil.rmtree(scratch, ignore_errors=True)
        for left_by_a_kill in [*scratch.glob(".*"), *path.glob(".partial-*")]:
            left_by_a_kill.unlink()
        write_json(scratch / _STARTED, identity)
        yield
        shutil.rmtree(scratch)
    with suppress(FileNotFoundError):
        (path / ".lock").unlink()


def _finish(
    member: "Member",
    config: AnyConfig,
    progress: "Progress",
    inputs: str,
    learned: Split,
    teacher: Teacher | None,
    path: Path,
) -> None:
    from ipre.store.networks import save_network

    scratch = path / UNFINISHED
    checksums = save_network(member, scratch)
    seen = learned.example_hashes + ([] if teacher is None else teacher.seen)
    with replacing(scratch / SEEN) as file:
        np.save(file, np.unique(np.array(seen, dtype=np.uint32)))
    manifest = Manifest(
        config=config,
        relations=member.schema,
        trained_on=inputs,
        checksums=checksums,
        best_epoch=progress.best_epoch,
        dev=progress.log[progress.best_epoch - 1].dev,
        log=progress.log,
        taught=None if teacher is None else teacher.taught,
    )
    write_json(scratch / MANIFEST, manifest.model_dump(mode="json"))
    # The manifest marks a finished member, so it goes first and comes back last.
    (path / MANIFEST).unlink(missing_ok=True)
    (path / INT8).unlink(missing_ok=True)
    shutil.rmtree(path / TABLES, ignore_errors=True)
    for name in [*checksums, SEEN, MANIFEST]:
        (scratch / name).replace(path / name)
