"""The probability table: what a member hands to the ensembler, the rules and the scorer."""

import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ipre.config.recipe import USUAL_THRESHOLD
from ipre.corpus.records import NO_RELATION, Answer, Schema
from ipre.errors import IpreError, first_few
from ipre.utils.files import replacing

FORMAT_VERSION = 1
Probabilities = NDArray[np.float32]
Decisions = NDArray[np.bool_]


@dataclass(frozen=True)
class ProbabilityTable:
    ids: Sequence[str]
    relations: Sequence[str]
    values: Probabilities  # [ids, relations]
    data_fingerprint: str = ""  # empty in a table from another toolkit
    weights_fingerprint: str = ""

    def aligned(self, ids: Sequence[str], relations: Sequence[str], source: object) -> "ProbabilityTable":
        """The given rows and columns, picked by id and name."""
        values = self.values
        for axis, (what, held, wanted) in enumerate([("id", self.ids, ids), ("relation", self.relations, relations)]):
            if list(held) != list(wanted):
                places = {name: place for place, name in enumerate(held)}
                if missing := [name for name in wanted if name not in places]:
                    raise IpreError(f"{source} lacks the {what} {first_few(missing)}. Write the table for this data.")
                values = values.take([places[name] for name in wanted], axis=axis)
        return replace(self, ids=ids, relations=relations, values=values)

    def save(self, path: Path) -> None:
        """Write it as .npz, whole or not at all."""
        with replacing(path) as scratch:
            np.savez(
                scratch,
                format_version=FORMAT_VERSION,
                ids=np.array(self.ids, dtype=str),
                relations=np.array(self.relations, dtype=str),
                probabilities=self.values,
                data_fingerprint=self.data_fingerprint,
                weights_fingerprint=self.weights_fingerprint,
            )

    @classmethod
    def load(cls, path: Path) -> "ProbabilityTable":
        """Read and check an .npz file."""
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                if (version := int(arrays.get("format_version", FORMAT_VERSION))) > FORMAT_VERSION:
                    raise IpreError(f"{path} has the newer table format {version}. Upgrade ipre.")
                table = cls(
                    arrays["ids"].astype(str).tolist(),
                    arrays["relations"].astype(str).tolist(),
                    arrays["probabilities"].astype(np.float32),
                    str(arrays.get("data_fingerprint", "")),
                    str(arrays.get("weights_fingerprint", "")),
                )
        except (ValueError, KeyError, EOFError, TypeError, zipfile.BadZipFile, zlib.error) as error:
            raise IpreError(f"{path} is not a probability table ({error}). Write it again.") from error
        if table.values.shape != (len(set(table.ids)), len(set(table.relations))):
            raise IpreError(f"{path} needs one row for each distinct id and one column for each distinct relation.")
        if not ((table.values >= 0) & (table.values <= 1)).all():
            raise IpreError(f"{path} holds values that are not between 0 and 1. Write probabilities, not logits.")
        return table


def decide(values: Probabilities, schema: Schema, threshold: float = USUAL_THRESHOLD) -> Decisions:
    """Every relation over the threshold or, with one label an example, the most probable class."""
    if not schema.single_label:
        return values > threshold
    return most_probable(values, over=1 - values.sum(axis=1) if schema.na is not None else 0.0)


def most_probable(values: Probabilities, over: float | Probabilities) -> Decisions:
    """Each row's most probable relation, the first of equals, if it is over the bar."""
    decisions = np.zeros(values.shape, dtype=bool)
    decisions[np.arange(len(values)), values.argmax(axis=1)] = values.max(axis=1) > over
    return decisions


def to_answers(decisions: Decisions, relations: Sequence[str]) -> list[Answer]:
    """Each row of [bags, relations] as the set of its relations' names."""
    answers = [NO_RELATION] * len(decisions)
    for row, column in np.argwhere(decisions).tolist():
        answers[row] = answers[row] | {relations[column]}
    return answers


def to_decisions(answers: Sequence[Answer], relations: Sequence[str]) -> Decisions:
    """The reverse of `to_answers`. A name that is not among the relations is left out."""
    kinds = {answer: number for number, answer in enumerate(dict.fromkeys(answers))}
    rows = np.array([[name in answer for name in relations] for answer in kinds], dtype=bool)
    return rows.reshape(len(kinds), len(relations))[[kinds[answer] for answer in answers]]
