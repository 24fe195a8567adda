"""The folder that a member is trained into: what it holds, claiming it, and putting the finished member in place.

Only files that ipre wrote are ever removed from it.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ipre.errors import IpreError, Option, OptionError
from ipre.store.folder_files import PARTIAL_FILES, has_keys, holds_files, remove_files, taken
from ipre.store.member_folder import MANIFEST, MEMBER_FILES, UNFINISHED, MemberFolder
from ipre.utils.files import write_json

SOFT_TARGETS = "soft-targets.npz"
_STARTED = "started.json"
TRAINER_FILES = ("checkpoint.safetensors", "epoch-*.safetensors", ".tmp??????")
# Each fold has a folder of its own, in `unfinished/`.
_FOLDS, _FOLD_FILES = "fold-*", (*TRAINER_FILES, "table-*.npz", "log.json")
# All else that a run writes into `unfinished/`. What marks the folder as ipre's own is removed last.
_SCRATCH_FILES = (*TRAINER_FILES, "mean-*.safetensors", SOFT_TARGETS, *MEMBER_FILES, _STARTED)
_CHANGED = {
    "data": "the data has changed, or the model that it starts from, or a student's teacher or unlabelled files",
    "labels": "the list of relations has changed",
    "pretrained": "the encoder's files have changed",
}


def run_folder(runs: Path, name: str) -> Path:
    """The folder of the member or ensemble with this name."""
    if not name or name.startswith(".") or Path(name).name != name:
        raise IpreError(f"The name '{name}' must be a plain folder name, with no slash or leading dot.")
    return runs / name


def changes(before: Mapping[str, Any], now: Mapping[str, Any]) -> str:
    """In words, how two runs' identities differ; empty if they do not."""
    return "; ".join(
        _CHANGED.get(key, f"{key} was {before.get(key)}, is now {value}")
        for key, value in now.items()
        if before.get(key) != value
    )


def holds_another(cause: str) -> IpreError:
    """The error for a folder that another member or run has."""
    mend = "Choose another {} or pass {}; for a recipe, choose another {} or delete the folder."
    return OptionError(cause, mend, *map(Option, ("name", "overwrite", "runs")))


def check_free_for_member(path: Path) -> None:
    """Refuse a folder that holds files, unless they are a member's or an unfinished run's."""
    scratch = path / UNFINISHED
    started = _is_started(scratch)
    if not started and holds_files(scratch):
        raise taken(scratch, "a member's unfinished run")
    is_member = has_keys(path / MANIFEST, "format_version", "checksums")
    if path.is_file() or (not started and not is_member and holds_files(path)):
        raise taken(path, "a member")


def can_resume(path: Path, identity: Mapping[str, Any], overwrite: bool) -> bool:
    """Whether the folder holds a checkpoint of this very run. Refuses another run's, unless `overwrite`."""
    scratch = path / UNFINISHED
    if not any(any(scratch.glob(saved)) for saved in ("checkpoint*", f"{_FOLDS}/*")) or not _is_started(scratch):
        return False
    changed = changes(json.loads((scratch / _STARTED).read_bytes()), identity)
    if changed and not overwrite:
        raise holds_another(
            f"{path} holds an unfinished run with other settings ({changed}), which only the earlier command resumes."
        )
    return not changed


@contextmanager
def claimed(path: Path, identity: Mapping[str, Any], overwrite: bool) -> Iterator[None]:
    """Hold the folder for the run with this identity, with only that run's checkpoints in it."""
    scratch = path / UNFINISHED
    check_free_for_member(path)
    path.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path / ".lock").acquire(timeout=0)
    except Timeout as error:
        raise OptionError(
            f"Another process is training {path}.", "Wait for it, or choose another {}.", Option("name")
        ) from error
    with lock:
        # A member that an earlier attempt had half finished here is written again in any case.
        if can_resume(path, identity, overwrite):
            remove_files(scratch, MEMBER_FILES)
        else:
            _clear(scratch, _SCRATCH_FILES[:-1])
        for left_by_a_kill in path.glob(PARTIAL_FILES):
            left_by_a_kill.unlink()
        write_json(scratch / _STARTED, identity)
        yield
        _clear(scratch, _SCRATCH_FILES)
    with suppress(FileNotFoundError):
        (path / ".lock").unlink()


def put_in_place(path: Path) -> None:
    """Move the member that lies finished in `unfinished/` up into `path`, in place of any that is there."""
    staged = MemberFolder(path / UNFINISHED)
    # The manifest marks a finished member, so it goes first and comes back last.
    remove_files(path, MEMBER_FILES)
    for name in reversed(staged.files):
        (path / name).parent.mkdir(exist_ok=True)
        (staged.path / name).replace(path / name)


def _clear(scratch: Path, patterns: Sequence[str]) -> None:
    for fold in scratch.glob(_FOLDS):
        remove_files(fold, _FOLD_FILES)
    remove_files(scratch, patterns)


def _is_started(scratch: Path) -> bool:
    return has_keys(scratch / _STARTED, "encoder", "data", "pretrained")
