"""Keeping the trunk's states of a sentence, which are the same for every pair, epoch and member."""

import os
import shutil
import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

# Where the processes of one command find their shared cache. Users set it to keep one across commands.
_VARIABLE = "IPRE_TRUNK_CACHE"
_FOLDER = ".trunk-states"
MOST_TRAINING_BYTES, MOST_PREDICTION_BYTES = 4 << 30, 1 << 30
# So much text's states, of BERT's width in bf16, fit into the latter.
CHARACTERS_CACHED = 600_000
_PAGE = 1 << 16


class TrunkCache(Protocol):
    """From a trunk's key and a sentence's token ids to its states, all as bytes. When full, it takes no more."""

    def fetch(self, keys: Sequence[bytes]) -> dict[bytes, bytes]: ...
    def keep(self, states: Mapping[bytes, bytes]) -> None: ...


class MemoryCache:
    """For the members of an ensemble, which read the same sentences one after another."""

    def __init__(self) -> None:
        self._states: dict[bytes, bytes] = {}
        self._room = MOST_PREDICTION_BYTES

    def fetch(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        return {key: self._states[key] for key in keys if key in self._states}

    def keep(self, states: Mapping[bytes, bytes]) -> None:
        self._room -= sum(map(len, states.values()))
        if self._room >= 0:
            self._states.update(states)


class FileCache:
    """For training, where members run in processes of their own. The system keeps the file in spare memory."""

    def __init__(self, folder: Path) -> None:
        self._lock = threading.Lock()
        self._database = sqlite3.connect(folder / "states.sqlite", timeout=60, check_same_thread=False)
        self._database.executescript(
            f"PRAGMA page_size = {_PAGE}; PRAGMA max_page_count = {MOST_TRAINING_BYTES // _PAGE};"
            "PRAGMA synchronous = OFF; CREATE TABLE IF NOT EXISTS states (key PRIMARY KEY, value)"
        )

    def fetch(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        query = "SELECT key, value FROM states WHERE key = ?"
        with self._lock, suppress(sqlite3.DatabaseError):
            return dict(row for key in keys for row in self._database.execute(query, (key,)))
        return {}

    def keep(self, states: Mapping[bytes, bytes]) -> None:
        with self._lock, suppress(sqlite3.DatabaseError), self._database:  # the cache or the disk is full
            self._database.executemany("INSERT OR IGNORE INTO states VALUES (?, ?)", states.items())


def training_cache() -> TrunkCache | None:
    """The running command's cache, if there is one."""
    if _VARIABLE in os.environ:
        with suppress(OSError, sqlite3.DatabaseError):
            folder = Path(os.environ[_VARIABLE])
            folder.mkdir(parents=True, exist_ok=True)
            return FileCache(folder)
    return None


@contextmanager
def caching_trunk_states(runs: Path) -> Iterator[None]:
    """Let all that trains within the block, in any process that it starts, share a cache. It is then deleted."""
    if _VARIABLE in os.environ:
        yield
        return
    os.environ[_VARIABLE] = str(runs.resolve() / _FOLDER)
    try:
        yield
    finally:
        shutil.rmtree(os.environ.pop(_VARIABLE), ignore_errors=True)
