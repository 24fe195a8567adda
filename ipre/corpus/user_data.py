"""A user's own data: tables and annotated texts, as rows that each name one pair."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ipre.corpus.corpus import SourceCorpus
from ipre.corpus.grouping import group_rows, split_keys
from ipre.corpus.instances import Instance, InstanceSet, read_instances
from ipre.corpus.labels import (
    UNRELATED,
    answers_by_label,
    infer_schema,
    labels_in,
    usual_na,
    with_relations_of,
    zero_is_unclear,
)
from ipre.corpus.marked_pairs import read_marked_pairs
from ipre.corpus.merging import merged, merged_origin
from ipre.corpus.readers.annotations import annotation_format
from ipre.corpus.readers.columns import Columns, StatedColumns
from ipre.corpus.readers.sources import Source
from ipre.corpus.records import Answer, Schema, Split
from ipre.corpus.splits import dev_keys
from ipre.errors import ColumnError, IpreError, NoSuchSheet, Option, OptionError, first_few
from ipre.utils.progress import log


@dataclass(frozen=True, kw_only=True)
class DataOptions:
    """How a table of instances is read."""

    per_sentence: bool = False
    columns: Columns | None = None
    na_label: str | int | None = None
    sheet: str | None = None


class InstanceCorpus(SourceCorpus[Source]):
    """Tables of instances. `like` is the schema of a trained model, which then decides how labels are read."""

    def __init__(
        self, sources: Mapping[str, Sequence[Source]], path: Path, options: DataOptions, like: Schema | None
    ) -> None:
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
        if self.per_sentence and answers and (several := [r.sentence.id for r in rows if len(answers[r.label]) > 1]):
            raise IpreError(f"{instances.origin} {first_few(several)}: several labels. Keep one, or train on bags.")
        bags = group_rows(rows, self.per_sentence, answers or None)
        return Split(name, bags, instances.origin, [row.sentence.id for row in rows])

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
        """All that this split's sources hold, before any dev is split off."""
        if name not in self._read_sources:
            instances = self._merged(name)
            if any(row.label == UNRELATED for row in instances.rows):
                na = self._na_among(instances) if name == self._naming else self.schema.na or "NA"
                rows = [row._replace(label=na) if row.label == UNRELATED else row for row in instances.rows]
                instances = replace(instances, rows=rows)
            self._read_sources[name] = instances
        return self._read_sources[name]

    def _na_among(self, instances: InstanceSet) -> str:
        """What the rest of the data, or else the model, calls no relation."""
        if self._na_label == "":
            raise OptionError(f"{instances.source} has unrelated pairs.", "Pass {}.", Option("na_label", "NA"))
        labels = sorted({label for row in instances.rows for label in labels_in(row.label)})
        models = self._like and self._like.na
        return self._na_label or (models if models in labels else usual_na(labels)) or models or "NA"

    def _merged(self, name: str) -> InstanceSet:
        files = [self._read_source(source, several=len(self._sources[name]) > 1) for source in self._sources[name]]
        if len(files) == 1:
            return files[0]

        def held_out() -> list[Instance]:
            return [row for other in self._held_out_from(name) for row in self._merged(other).rows]

        names = [file.source for file in files]
        rows = merged(names, [file.rows for file in files], held_out)
        return InstanceSet(" + ".join(names), merged_origin(names), (), {}, rows)

    def _read_source(self, source: Source, several: bool) -> InstanceSet:
        if isinstance(source, Path) and (form := annotation_format(source)):
            return read_marked_pairs(source, form)
        is_workbook = isinstance(source, os.PathLike) and Path(source).suffix.lower().startswith(".xls")
        sheet = self._options.sheet if is_workbook or (len(self._sources) == 1 and not several) else None
        instances = (_read_among_others if several else read_instances)(source, self._options.columns, sheet)
        if not instances.rows:
            raise IpreError("There are no records. Pass one for each pair in each sentence.")
        return instances


def _read_among_others(source: Source, columns: Columns | None, sheet: str | None) -> InstanceSet:
    """Stated columns and a sheet are meant for some of the files, and seldom for the corrected answers beside them."""
    # An order fits any table, so a header goes before it.
    first, second = (None, columns) if StatedColumns.parse(columns).order else (columns, None)
    try:
        return read_instances(source, first, sheet)
    except NoSuchSheet:
        log.info("%s has no sheet '%s'.", source, sheet)
        return _read_among_others(source, columns, None)
    except ColumnError:
        return read_instances(source, second, sheet)


def _label_cells(instances: InstanceSet) -> list[str]:
    """Every row's label, or none if no row has one."""
    bare = [row.sentence.id for row in instances.rows if not row.label]
    if 0 < len(bare) < len(instances.rows):
        raise IpreError(
            f"{instances.origin} {first_few(bare)}: the relation is empty. Fill it in (NA for no relation) "
            "or delete the row."
        )
    return [] if bare else [row.label for row in instances.rows]
