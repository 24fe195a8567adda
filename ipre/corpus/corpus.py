"""What all data sources have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Generic, TypeVar

from ipre.corpus.records import Answer, Schema, Split
from ipre.errors import IpreError, counted

SPLITS = ("train", "dev", "test")
TRACKS = ("sent", "bag")
AnySource = TypeVar("AnySource")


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
    def schema(self) -> Schema:
        """The labels, and what kind of task they are for."""

    @property
    def dev_is_split_off(self) -> bool:
        """Whether dev is a part of the training file."""
        return False

    def describe(self, in_folds: bool = False) -> str:
        """How the data was understood, for the user to check."""
        schema = self.schema
        na = (
            f"'{schema.na}' means no relation"
            if schema.na
            else "none of the labels stands for no relation (if one does, state it as the NA label)"
        )
        if schema.entities:
            na = counted(len(schema.entities), "entity type")
        dev = (
            " There is no dev file, so about a tenth of the training data serves as dev."
            if self.dev_is_split_off and not in_folds
            else ""
        )
        return f"{self.path}: {counted(len(schema.relations), 'relation')}; {na}.{dev}"

    @abstractmethod
    def has(self, name: str) -> bool:
        """Whether there is a split of this name."""

    @abstractmethod
    def _read(self, name: str) -> Split: ...

    def split(self, name: str) -> Split:
        """The split of this name, with or without labels."""
        if name not in self._splits:
            self._splits[name] = self._read(name)
        return self._splits[name]

    def labelled_split(self, name: str) -> Split:
        """The split of this name, which must have labels."""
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
        """Changes with anything in the data that decides what a member learns."""
        return "-".join(self.labelled_split(name).labelled_fingerprint for name in ("train", "dev"))

    def _no_labels(self, name: str) -> IpreError:
        return IpreError(f"The {name} split of {self.path} has no labels. Use a split that has them.")


class SourceCorpus(Corpus, Generic[AnySource]):
    """One source or several for each split. Without one for dev, that is a part of train."""

    def __init__(self, sources: Mapping[str, Sequence[AnySource]], path: Path) -> None:
        super().__init__(path, (source for own in sources.values() for source in own))
        self._sources = sources

    @property
    def dev_is_split_off(self) -> bool:
        return "train" in self._sources and "dev" not in self._sources

    def has(self, name: str) -> bool:
        return name in self._sources or (name == "dev" and self.dev_is_split_off)

    @property
    def _naming(self) -> str:
        """The split whose labels make the schema."""
        return "train" if "train" in self._sources else next(iter(self._sources))

    def _held_out_from(self, name: str) -> list[str]:
        """The splits whose own examples this one must not gain."""
        return [other for other in self._sources if other != name] if name == "train" else []

    def _holding(self, name: str, suffix: str) -> str:
        """The split whose source holds this one's examples."""
        if not self.has(name):
            raise IpreError(f"{self.path} has no {name} split. Put a file such as {name}{suffix} in the data folder.")
        return name if name in self._sources else "train"
