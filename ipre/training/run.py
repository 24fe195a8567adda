"""One member's run, from an empty or half-filled folder to a finished one."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout

from ipre.config import AnyConfig
from ipre.corpus.corpus import Corpus
from ipre.corpus.faults import warn_of_unreadable
from ipre.errors import IpreError
from ipre.files import write_json
from ipre.members.folder import MANIFEST, TABLES, UNFINISHED, Manifest, MemberFolder, checksum
from ipre.progress import log
from ipre.tables import compute_table

if TYPE_CHECKING:
    from ipre.members.base import Member
    from ipre.training.checkpoint import Progress

_STARTED = "started.json"


def run_folder(runs: Path, name: str) -> Path:
    if not name or name.startswith(".") or Path(name).name != name:
        raise IpreError(f"The name '{name}' must be a plain folder name, with no slash or leading dot.")
    return runs / name


def is_trained(config: AnyConfig, corpus: Corpus, path: Path) -> bool:
    """Whether `path` holds this very member. Raises if it holds another."""
    folder = MemberFolder(path)
    if not folder.finished:
        return False
    saved = _identity(folder.manifest.config, folder.manifest.trained_on)
    if changes := _changes(saved, _identity(config, _inputs(config, corpus))):
        raise IpreError(
            f"{path} holds a finished member with other settings ({changes}). Choose another --name or --runs, "
            "or replace it with `ipre train-member --overwrite`."
        )
    return True


def train_into(config: AnyConfig, corpus: Corpus, path: Path, overwrite: bool = False) -> MemberFolder:
    """Train a member, or resume it. A member being replaced stays whole until the new one is ready."""
    if not overwrite and is_trained(config, corpus, path):
        log.info("%s is already trained with these settings, and is left as it is.", path)
        return MemberFolder(path)
    train, dev = corpus.labelled_split("train"), corpus.labelled_split("dev")
    if not any(bag.relations for bag in train.bags) and not any(document.links for document in train.documents):
        raise IpreError(f"No training example in {corpus.path} has a relation, so there is nothing to learn.")

    import torch
    from accelerate import Accelerator

    from ipre.members.storage import new_member
    from ipre.training.loop import Trainer

    # Members choose their own precision, because accelerate's is fixed once per process.
    accelerator = Accelerator(cpu=not torch.cuda.is_available(), mixed_precision="no")
    is_main = accelerator.is_main_process
    learned = train.followed_by(dev) if config.train_on_dev else train
    member = new_member(config, corpus.schema, learned)
    identity = _identity(config, _inputs(config, corpus))
    with _claimed(path, identity, overwrite) if is_main else nullcontext():
        accelerator.wait_for_everyone()
        if is_main:
            precision = "bf16" if member.to(accelerator.device).uses_bf16 else "fp32"
            processes = f", {accelerator.num_processes} processes" if accelerator.num_processes > 1 else ""
            log.info("%s: training on %s in %s%s.", path.name, accelerator.device.type, precision, processes)
            warn_of_unreadable(train, config.max_tokens)
            warn_of_unreadable(dev, config.max_tokens)
        progress = Trainer(member, learned, dev, path / UNFINISHED, accelerator).fit()
        if is_main:
            _finish(member, config, progress, corpus, path)
    accelerator.wait_for_everyone()
    return MemberFolder(path)


def _inputs(config: AnyConfig, corpus: Corpus) -> str:
    return "+".join([corpus.training_fingerprint, *map(checksum, config.input_files)])


def _identity(config: AnyConfig, trained_on: str) -> dict[str, Any]:
    """Everything that decides the weights."""
    return {**config.model_dump(exclude={"checkpoint_seconds"}), "data": trained_on}


def _changes(before: Mapping[str, Any], now: Mapping[str, Any]) -> str:
    return "; ".join(
        "the data has changed" if key == "data" else f"{key} was {before.get(key)}, is now {value}"
        for key, value in now.items()
        if before.get(key) != value
    )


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
        if any(scratch.glob("checkpoint*")) and (scratch / _STARTED).exists():
            changes = _changes(json.loads((scratch / _STARTED).read_bytes()), identity)
            if changes and not overwrite:
                raise IpreError(
                    f"{path} holds an unfinished run with other settings ({changes}), which cannot be resumed. "
                    "Repeat the earlier command, choose another --name, or start afresh with --overwrite."
                )
            resumable = not changes
        else:
            resumable = False
        if not resumable:
            shutil.rmtree(scratch, ignore_errors=True)
        for left_by_a_kill in [*scratch.glob(".*"), *path.glob(".partial-*")]:
            left_by_a_kill.unlink()
        write_json(scratch / _STARTED, identity)
        yield
        shutil.rmtree(scratch)
    with suppress(FileNotFoundError):
        (path / ".lock").unlink()


def _finish(member: "Member", config: AnyConfig, progress: "Progress", corpus: Corpus, path: Path) -> None:
    from ipre.members.storage import save_network

    scratch = path / UNFINISHED
    checksums = save_network(member, scratch)
    manifest = Manifest(
        config=config,
        relations=corpus.schema,
        trained_on=_inputs(config, corpus),
        checksums=checksums,
        best_epoch=progress.best_epoch,
        dev=progress.log[progress.best_epoch - 1].dev,
        log=progress.log,
    )
    write_json(scratch / MANIFEST, manifest.model_dump(mode="json"))
    # The manifest marks a finished member, so it goes first and comes back last.
    (path / MANIFEST).unlink(missing_ok=True)
    shutil.rmtree(path / TABLES, ignore_errors=True)
    for name in [*checksums, MANIFEST]:
        (scratch / name).replace(path / name)

    if corpus.split("dev").bags:
        compute_table(member, MemberFolder(path), corpus.split("dev"))
