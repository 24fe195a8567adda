"""What all data sources have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path

from ipre.corpus.records import Answer, Schema, Split
from ipre.errors import IpreError

SPLITS = ("train", "dev", "test")
TRACKS = ("sent", "bag")


class Corpus(ABC):
    """A schema and up to three splits, each read when it is first needed."""

    default_config: str | None = None  # the shipped config that suits this kind of data

    per_sentence = False

    def __init__(self, path: Path, files: Iterable[object]) -> None:
        self.path = path
        self.files = [file for file in files if isinstance(file, Path)]
        self._splits: dict[str, Split] = {}

    @property
    @abstractmethod
    def schema(self) -> Schema: ...

    @property
    def dev_is_split_off(self) -> bool:
        return False

    def describe(self) -> str:
        """How the data was understood, for the user to check."""
        schema = self.schema
        na = (
            f"'{schema.na}' means no relation"
            if schema.na
            else "none of the labels stands for no relation (see --na-label)"
        )
        if schema.entities:
            na = f"{len(schema.entities)} entity types"
        dev = " There is no dev file, so a tenth of the training data serves as dev." if self.dev_is_split_off else ""
        return f"{self.path}: {len(schema.relations)} relations; {na}.{dev}"

    @abstractmethod
    def has(self, name: str) -> bool: ...

    @abstractmethod
    def _read(self, name: str) -> Split: ...

    def split(self, name: str) -> Split:
        if name not in self._splits:
            self._splits[name] = self._read(name)
        return self._splits[name]

    def labelled_split(self, name: str) -> Split:
        split = self.split(name)
        if not split.labelled:
            raise self._no_labels(name)
        return split

    def gold(self, name: str, track: str) -> dict[str, Answer]:
        """The right answer for each bag or sentence of a split."""
        split = self.labelled_split(name)
        return split.gold() if track == "bag" else split.sentence_gold()

    @property
    def training_fingerprint(self) -> str:
        return "-".join(self.labelled_split(name).labelled_fingerprint for name in ("train", "dev"))

    def _no_labels(self, name: str) -> IpreError:
        return IpreError(f"The {name} split of {self.path} has no labels. Use a split that has them.")
