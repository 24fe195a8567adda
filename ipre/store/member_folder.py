"""A member's folder, as far as it can be read without torch."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from pydantic import Field

from ipre.config.keywords import KeywordRules
from ipre.config.member import AnyConfig
from ipre.config.settings import PACKAGE, Settings
from ipre.corpus.records import Schema, Split
from ipre.store.encoder_files import EncoderFile
from ipre.store.folder_files import TABLE_FILES, checksum, remembered_checksum, table_name
from ipre.store.manifest import FORMAT_VERSION, damaged, read_manifest
from ipre.store.out_of_fold import OutOfFold
from ipre.store.seen import Hashes

SHIPPED_MODELS = PACKAGE / "models"
MANIFEST = "member.json"
WEIGHTS = "model.safetensors"
TRUNK = "trunk.safetensors"
NAME_FINDER = "names.safetensors"
TOKENIZER = "tokenizer.json"
ARCHITECTURE = "encoder.json"
LEXICON = "lexicon.json"
INT8 = "int8.safetensors"
SEEN = "seen.npy"
OUT_OF_FOLD = "out-of-fold.npz"
UNFINISHED = "unfinished"
# Every file that a member may have. The manifest, which marks the folder as one, comes first.
MEMBER_FILES = (
    *(MANIFEST, WEIGHTS, TRUNK, NAME_FINDER, TOKENIZER, ARCHITECTURE, LEXICON),
    *(INT8, SEEN, OUT_OF_FOLD, *TABLE_FILES),
)


def shared_trunk_name(trunk_checksum: str) -> str:
    """The name of a trunk's file in an ensemble."""
    return f"trunk-{trunk_checksum[:8]}.safetensors"


class EpochLog(Settings):
    epoch: int
    loss: float
    dev: dict[str, float]
    seconds: float  # since training began
    losses: list[float] = []  # over evenly spaced stretches of the epoch


class FromTeacher(Settings):
    """What a distilled member takes over from its teacher."""

    teacher: str
    rules: KeywordRules
    bag_rules: bool


class HubWeights(Settings):
    """The published file that holds a member's frozen weights, where it has no copy of its own."""

    repository: str
    revision: str
    file: str
    checksum: str


class Manifest(Settings):
    format_version: int = FORMAT_VERSION
    config: AnyConfig = Field(discriminator="kind")
    relations: Schema
    trained_on: str  # fingerprints of the labelled training and dev splits, then "+" and that of each other input
    checksums: dict[str, str]
    best_epoch: int
    dev: dict[str, float]
    log: list[EpochLog]
    taught: FromTeacher | None = None
    encoder_files: dict[str, EncoderFile] = {}  # of the pretrained encoder
    threshold: float | None = None  # chosen on its folds; None leaves the usual one
    extract_threshold: float | None = None  # for running text; None leaves the usual one
    hub_weights: HubWeights | None = None
    rules: KeywordRules | None = None  # its own; None leaves the shipped ones


@dataclass(frozen=True)
class MemberFolder:
    """A member that ipre trains. An ensemble's copy of one shares its cached tables with the original."""

    path: Path
    shares_tables_with: Path | None = None

    @property
    def name(self) -> str:
        """For messages."""
        return (self.shares_tables_with or (self.path.parent if self.path.name == UNFINISHED else self.path)).name

    @property
    def finished(self) -> bool:
        """Whether its training has ended."""
        return (self.path / MANIFEST).is_file()

    @property
    def complete(self) -> bool:
        """Whether every file that the network is rebuilt from is there."""
        return self.finished and all(self.file(name).is_file() for name in self.manifest.checksums)

    @property
    def is_shipped(self) -> bool:
        """Whether it lies in the package, where nothing is written."""
        return self.path.resolve().is_relative_to(SHIPPED_MODELS.resolve())

    def file(self, name: str) -> Path:
        """Where one of its files lies. The copies in an ensemble share one trunk, which lies beside them."""
        own = self.path / name
        return (
            own
            if name != TRUNK or own.exists()
            else self.path.parent / shared_trunk_name(self.manifest.checksums[name])
        )

    @property
    def files(self) -> list[str]:
        """The names of the files that it has, the manifest first."""
        return [name for name in MEMBER_FILES if (self.path / name).is_file()]

    @cached_property
    def manifest(self) -> Manifest:
        """Its description, brought up to the current format."""
        return read_manifest(Manifest, self.path / MANIFEST)

    @property
    def weights_fingerprint(self) -> str:
        """Tells its weights from any others."""
        return self.manifest.checksums.get(WEIGHTS, "")

    @property
    def seen(self) -> Hashes:
        """The hashes of what it was trained on, as far as it records them."""
        try:
            exists = (self.path / SEEN).exists()
            return np.asarray(np.load(self.path / SEEN, allow_pickle=False) if exists else [], dtype=np.uint32)
        except (ValueError, EOFError) as error:
            raise damaged(self.path / SEEN, str(error)) from error

    @cached_property
    def out_of_fold(self) -> OutOfFold | None:
        """Its folds' rows, if it was trained in folds."""
        if not self.manifest.config.folds:
            return None
        self._verify_file(OUT_OF_FOLD)
        return OutOfFold.load(self.path / OUT_OF_FOLD)

    def seen_in(self, dev: Split) -> Hashes:
        """The hashes of what its table of this dev split has learnt: `seen`, less what its folds held out."""
        return self.seen if self.out_of_fold is None else self.out_of_fold.seen_in(dev, self.seen)

    def table_path(self, split: str, by_sentence: bool = False, exact: bool = False) -> Path:
        """Where its table of a split's bags, or of their sentences, is cached."""
        return self.path / table_name(split, by_sentence, exact)

    def scores_sentences(self) -> bool:
        """Whether it reads each sentence alone, and so has tables of sentences too."""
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
        """Refuse it if a file that the network is rebuilt from is missing, or is not the one that was saved."""
        for name in dict.fromkeys([WEIGHTS, TOKENIZER, ARCHITECTURE, *self.manifest.checksums]):
            self._verify_file(name)

    def _verify_file(self, name: str) -> None:
        if name not in MEMBER_FILES:
            raise damaged(self.path / MANIFEST, f"it names the unknown file {name!r}")
        path = self.file(name)
        if not path.is_file():
            raise damaged(self.path, f"{name} is missing")
        if (remembered_checksum if name == TRUNK else checksum)(path) != self.manifest.checksums.get(name):
            raise damaged(path, "it is not the file that was saved")
