"""A user's own data: one table, or a folder with one for each split."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ipre.corpus.corpus import SourceCorpus
from ipre.corpus.grouping import group_rows, split_keys
from ipre.corpus.instances import InstanceSet, read_instances
from ipre.corpus.labels import answers_by_label, infer_schema, labels_in, with_relations_of, zero_is_unclear
from ipre.corpus.readers.columns import Columns
from ipre.corpus.readers.sources import SUFFIXES, Source
from ipre.corpus.records import Answer, Schema, Split
from ipre.corpus.splits import dev_keys
from ipre.errors import IpreError, first_few
from ipre.utils.progress import log

_SPLIT_NAMES = {
    "train": re.compile("(?<![a-z])train(ing)?(set|data)?(?![a-z])|训练"),
    "dev": re.compile("(?<![a-z])(dev|val|valid|validation|eval)(set|data)?(?![a-z])|验证|开发"),
    "test": re.compile("(?<![a-z])test(ing)?(set|data)?(?![a-z])|测试"),
}


@dataclass(frozen=True, kw_only=True)
class DataOptions:
    """How a table of instances is read."""

    per_sentence: bool = False
    columns: Columns | None = None
    na_label: str | int | None = None
    sheet: str | None = None


def split_files(folder: Path) -> dict[str, Path]:
    """The folder's data files, by the split that their names say."""
    files: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() in SUFFIXES and not path.name.startswith((".", "~$")):
            names = [
                name
                for name, pattern in _SPLIT_NAMES.items()
                if pattern.search(re.sub("(?<=[a-z])(?=[A-Z])", " ", path.stem).lower())
            ]
            if len(names) == 1 and files.setdefault(names[0], path) != path:
                raise IpreError(f"{files[names[0]]} and {path} could each be the {names[0]} split. Move one away.")
    return files


class InstanceCorpus(SourceCorpus[Source]):
    """Tables of instances. `like` is the schema of a trained model, which then decides how labels are read."""

    def __init__(self, sources: Mapping[str, Source], path: Path, options: DataOptions, like: Schema | None) -> None:
        super().__init__(sources, path)
        self._options = options
        self._na_label = None if options.na_label is None else str(options.na_label)
        self._like = like
        self.per_sentence = options.per_sentence or (like is not None and like.single_label)
        self.default_config = "per-sentence" if self.per_sentence else "own-data"
        self._read_sources: dict[str, InstanceSet] = {}
        self._read_answers: dict[str, dict[str, Answer]] = {}

    @cached_property
    def schema(self) -> Schema:
        na_label, like = self._na_label, self._like
        if "train" not in self._sources and like is not None and na_label is None:
            return Schema(like.relations, like.na, self.per_sentence)
        instances = self._instances(self._naming)
        labels = [label for cell in _label_cells(instances) for label in labels_in(cell)]
        if not labels:
            raise IpreError(f"{instances.source} has no relation column, or it is empty. Add the labels.")
        if na_label is None and like is not None:
            if like.na in labels:
                na_label = like.na
            elif like.na is None and set(labels) <= set(like.relations):
                na_label = ""
        schema = infer_schema(labels, na_label, self.per_sentence, instances.source)
        return schema if "train" in self._sources or like is None else with_relations_of(like, schema)

    def _read(self, name: str) -> Split:
        holding = self._holding(name, ".csv")
        instances, answers = self._instances(holding), self._answers(holding)
        rows = instances.rows
        if name != "test" and self.dev_is_split_off:
            rows = [row for row, in_dev in zip(rows, self._in_dev, strict=True) if in_dev == (name == "dev")]
        if self.per_sentence and answers and (several := [row.number for row in rows if len(answers[row.label]) > 1]):
            raise IpreError(
                f"{instances.source}, row {first_few(several)}: several labels. Keep one, or train on bags."
            )
        bags = group_rows(rows, self.per_sentence, answers or None)
        return Split(name, bags, f"{instances.source}, row", [row.sentence.id for row in rows])

    @cached_property
    def _in_dev(self) -> list[bool]:
        """For each row of the training file."""
        instances, answers = self._instances("train"), self._answers("train")
        keys = split_keys(instances.rows)
        related = (key for key, row in zip(keys, instances.rows, strict=True) if answers.get(row.label))
        dev = dev_keys(keys, related, instances.source)
        return [key in dev for key in keys]

    def _answers(self, name: str) -> dict[str, Answer]:
        """What each label cell of a source means; nothing if it has no labels."""
        if name not in self._read_answers:
            instances = self._instances(name)
            cells = _label_cells(instances)
            answers = answers_by_label(cells, self.schema) if cells else {}
            if cells:
                self._check_unseen([answers[cell] for cell in cells], instances.source, name == self._naming)
            self._read_answers[name] = answers
        return self._read_answers[name]

    def _check_unseen(self, answers: Sequence[Answer], source: str, names_the_schema: bool) -> None:
        known = frozenset(self.schema.relations)
        unseen = Counter(label for answer in answers for label in answer - known)
        if "0" in unseen and self._na_label != "":
            if names_the_schema and self._na_label is None:
                raise zero_is_unclear(source)
            raise IpreError(
                f"{source}: the label 0 is unseen in training. If it means no relation, write "
                f"{self.schema.na or 'NA'} instead."
            )
        if unseen:
            counts = first_few([f"{label} ({count})" for label, count in unseen.most_common()])
            log.warning("%s: labels unseen in training, which no answer can match: %s.", source, counts)

    def _instances(self, name: str) -> InstanceSet:
        if name not in self._read_sources:
            source = self._sources[name]
            is_workbook = isinstance(source, os.PathLike) and Path(source).suffix.lower().startswith(".xls")
            sheet = self._options.sheet if is_workbook or len(self._sources) == 1 else None
            instances = read_instances(source, self._options.columns, sheet)
            if not instances.rows:
                raise IpreError("There are no records. Pass one for each pair in each sentence.")
            self._read_sources[name] = instances
        return self._read_sources[name]


def _label_cells(instances: InstanceSet) -> list[str]:
    """Every row's label, or none if no row has one."""
    bare = [row.number for row in instances.rows if not row.label]
    if 0 < len(bare) < len(instances.rows):
        raise IpreError(
            f"{instances.source}, row {first_few(bare)}: the relation is empty. Fill it in (NA for no relation) "
            "or delete the row."
        )
    return [] if bare else [row.label for row in instances.rows]
