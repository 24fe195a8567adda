"""A user's own data: one table, or a folder with one for each split."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Generic, TypeVar

from ipre.corpus.corpus import Corpus
from ipre.corpus.grouping import group_rows
from ipre.corpus.labels import answers_by_label, infer_schema, labels_in
from ipre.corpus.readers.columns import Columns
from ipre.corpus.readers.pairs import OTHER_WORKBOOKS, SUFFIXES, Source, read_table
from ipre.corpus.readers.rows import Table
from ipre.corpus.records import Schema, Split
from ipre.corpus.splits import dev_keys, pair_key
from ipre.errors import IpreError, first_few

_SPLIT_NAMES = {
    "train": re.compile("(?<![a-z])train(ing)?(set|data)?(?![a-z])|训练"),
    "dev": re.compile("(?<![a-z])(dev|val|valid|validation|eval)(set|data)?(?![a-z])|验证|开发"),
    "test": re.compile("(?<![a-z])test(ing)?(set|data)?(?![a-z])|测试"),
}
AnySource = TypeVar("AnySource")


@dataclass(frozen=True, kw_only=True)
class DataOptions:
    per_sentence: bool = False
    columns: Columns | None = None
    na_label: str | int | None = None
    sheet: str | None = None


def split_files(folder: Path) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() in (*SUFFIXES, *OTHER_WORKBOOKS) and not path.name.startswith((".", "~$")):
            names = [
                name
                for name, pattern in _SPLIT_NAMES.items()
                if pattern.search(re.sub("(?<=[a-z])(?=[A-Z])", " ", path.stem).lower())
            ]
            if len(names) == 1 and files.setdefault(names[0], path) != path:
                raise IpreError(f"{files[names[0]]} and {path} could each be the {names[0]} split. Move one away.")
    return files


class SourceCorpus(Corpus, Generic[AnySource]):
    """One source for each split. Without one for dev, that is a part of train."""

    def __init__(self, sources: Mapping[str, AnySource], path: Path) -> None:
        super().__init__(path, sources.values())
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

    def _holding(self, name: str, suffix: str) -> str:
        """The split whose source holds this one's examples."""
        if not self.has(name):
            raise IpreError(f"{self.path} has no {name} split. Put a file such as {name}{suffix} in the data folder.")
        return name if name in self._sources else "train"


class OwnCorpus(SourceCorpus[Source]):
    """`like` is the schema of a trained model, which then decides how labels are read."""

    def __init__(self, sources: Mapping[str, Source], path: Path, options: DataOptions, like: Schema | None) -> None:
        super().__init__(sources, path)
        self._options = options
        self._like = like
        self.per_sentence = options.per_sentence or (like is not None and like.single_label)
        self.default_config = "per-sentence" if self.per_sentence else "own-data"
        self._tables: dict[str, Table] = {}

    @cached_property
    def schema(self) -> Schema:
        na_label = None if self._options.na_label is None else str(self._options.na_label)
        if "train" not in self._sources and self._like is not None and na_label is None:
            return Schema(self._like.relations, self._like.na, self.per_sentence)
        table = self._table(self._naming)
        labels = [label for cell in self._labels(table) for label in labels_in(cell)]
        if not labels:
            raise IpreError(f"{table.source} has no relation column, or it is empty. Add the labels.")
        if na_label is None and self._like is not None:
            if self._like.na in labels:
                na_label = self._like.na
            elif self._like.na is None and set(labels) <= set(self._like.relations):
                na_label = ""
        return infer_schema(labels, na_label, self.per_sentence, table.source)

    def _read(self, name: str) -> Split:
        table = self._table(self._holding(name, ".csv"))
        labels = self._labels(table)
        rows = table.rows
        if name != "test" and self.dev_is_split_off:
            rows = [row for row in rows if (pair_key(row.head, row.tail) in self._dev_pairs) == (name == "dev")]
        answers = answers_by_label(labels, self.schema) if labels else None
        if self.per_sentence and answers and (several := [row.number for row in rows if len(answers[row.label]) > 1]):
            raise IpreError(f"{table.source}, row {first_few(several)}: several labels. Keep one, or train on bags.")
        bags = group_rows(rows, self.per_sentence, answers)
        return Split(name, bags, f"{table.source}, row", [row.sentence.id for row in rows])

    @cached_property
    def _dev_pairs(self) -> set[str]:
        table = self._table("train")
        answers = answers_by_label(self._labels(table), self.schema)
        keys = [pair_key(row.head, row.tail) for row in table.rows]
        related = (key for key, row in zip(keys, table.rows, strict=True) if answers[row.label])
        return dev_keys(keys, related, table.source)

    def _table(self, name: str) -> Table:
        if name not in self._tables:
            source = self._sources[name]
            is_workbook = isinstance(source, os.PathLike) and Path(source).suffix.lower().startswith(".xls")
            sheet = self._options.sheet if is_workbook or len(self._sources) == 1 else None
            self._tables[name] = read_table(source, self._options.columns, sheet)
            if not self._tables[name].rows:
                raise IpreError("There are no records. Pass one for each pair in each sentence.")
        return self._tables[name]

    @staticmethod
    def _labels(table: Table) -> list[str]:
        """Every row's label, or none if the table has none."""
        bare = [row.number for row in table.rows if not row.label]
        if 0 < len(bare) < len(table.rows):
            raise IpreError(
                f"{table.source}, row {first_few(bare)}: the relation is empty. Fill it in (NA for no relation) "
                "or delete the row."
            )
        return [] if bare else [row.label for row in table.rows]
