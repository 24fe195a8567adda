"""A member's folder, as far as it can be read without torch."""

import json
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ipre.config.member import AnyConfig
from ipre.config.settings import Settings
from ipre.corpus.records import Schema, Split
from ipre.decision.keywords import KeywordRules
from ipre.store.manifest import FORMAT_VERSION, damaged, read_manifest

MANIFEST = "member.json"
WEIGHTS = "model.safetensors"
TOKENIZER = "tokenizer.json"
ARCHITECTURE = "encoder.json"
LEXICON = "lexicon.json"
INT8 = "int8.safetensors"
SEEN = "seen.npy"
TABLES = "tables"
UNFINISHED = "unfinished"
# The share of a split that a member may have been trained on before its score there is in doubt.
LEAK = 0.05


class EpochLog(Settings):
    epoch: int
    loss: float
    dev: dict[str, float]
    seconds: float  # since training began


class Taught(Settings):
    """What a distilled member takes over from its teacher."""

    teacher: str
    rules: KeywordRules
    bag_rules: bool


class Manifest(Settings):
    format_version: int = FORMAT_VERSION
    config: AnyConfig = Field(discriminator="kind")
    relations: Schema
    trained_on: str  # fingerprints of the labelled training and dev splits, then "+" and that of each other input
    checksums: dict[str, str]
    best_epoch: int
    dev: dict[str, float]
    log: list[EpochLog]
    taught: Taught | None = None


@dataclass(frozen=True)
class MemberFolder:
    path: Path

    @property
    def finished(self) -> bool:
        return (self.path / MANIFEST).is_file()

    @property
    def foreign(self) -> bool:
        """Whether another toolkit wrote it: tables, and no network."""
        ours = (MANIFEST, WEIGHTS, UNFINISHED)
        return (self.path / TABLES).is_dir() and not any((self.path / name).exists() for name in ours)

    @cached_property
    def manifest(self) -> Manifest:
        return read_manifest(Manifest, self.path / MANIFEST)

    @property
    def weights_fingerprint(self) -> str:
        """Another toolkit's member is known by its dev table."""
        if self.foreign:
            return checksum(self.table_path("dev")) if self.table_path("dev").is_file() else ""
        return self.manifest.checksums.get(WEIGHTS, "")

    @property
    def seen(self) -> NDArray[np.uint32]:
        """The hashes of the examples that the member was trained on, as far as it records them."""
        try:
            exists = (self.path / SEEN).exists()
            return np.asarray(np.load(self.path / SEEN, allow_pickle=False) if exists else [], dtype=np.uint32)
        except (ValueError, EOFError) as error:
            raise damaged(self.path / SEEN, str(error)) from error

    def has_seen(self, split: Split) -> NDArray[np.bool_]:
        return np.isin(split.example_hashes, self.seen)

    def table_path(self, split: str, by_sentence: bool = False) -> Path:
        return self.path / TABLES / f"{split}{'.sentences' if by_sentence else ''}.npz"

    def scores_sentences(self) -> bool:
        if self.foreign:
            return self.table_path("dev", by_sentence=True).is_file()
        return self.manifest.config.reads_sentences_alone

    @cached_property
    def shape(self) -> tuple[int, int]:
        """The encoder's depth and width."""
        try:
            architecture = json.loads((self.path / ARCHITECTURE).read_bytes())
        except (OSError, ValueError) as error:
            raise damaged(self.path / ARCHITECTURE, str(error)) from error
        return architecture.get("num_hidden_layers", 12), architecture.get("hidden_size", 768)

    def verify(self) -> None:
        for name in (WEIGHTS, TOKENIZER, ARCHITECTURE, *([LEXICON] if self.manifest.config.kind == "ksbert" else [])):
            path = self.path / name
            if not path.is_file():
                raise damaged(self.path, f"{name} is missing")
            if checksum(path) != self.manifest.checksums.get(name):
                raise damaged(path, "it is not the file that was saved")


def checksum(path: Path) -> str:
    crc = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            crc = zlib.crc32(block, crc)
    return f"{crc:08x}-{path.stat().st_size}"
