"""A confusion matrix, and every wrong answer, as tables."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ipre.corpus.records import Answer, Bag, Schema, Sentence
from ipre.evaluation.scoring import Answered
from ipre.export.rows import Rows
from ipre.export.spreadsheets import TABLE_SUFFIXES, write_rows
from ipre.utils.files import together
from ipre.utils.outputs import check_apart, check_not_among, check_suffix, check_writable
from ipre.utils.progress import log

_ERROR_COLUMNS = (
    *("id", "head", "tail", "error", "gold", "predicted"),
    *("gold_probability", "predicted_probability", "sentences", "text"),
)
_SENTENCES_SHOWN = 5


class ErrorTables(NamedTuple):
    """Where to write each table; None for nowhere."""

    confusion: Path | None
    errors: Path | None

    def check(self, inputs: Sequence[Path]) -> None:
        """Refuse a name that is no table's, or that of one of the `inputs` or of the other table."""
        for option, out in self._asdict().items():
            if out is not None:
                check_suffix(out, TABLE_SUFFIXES, option)
                check_not_among(out, inputs, "an input file", option)
                check_writable(out, option)
        check_apart(self.confusion, self.errors, "tables")

    def write(self, answered: Answered, schema: Schema) -> None:
        """`schema` is that of the probabilities, if there are any."""
        with together(*self):
            for out, rows in zip(self, (confusion_rows, error_rows), strict=True):
                if out is not None:
                    write_rows(out, *rows(answered, schema))
        for out in filter(None, self):
            log.info("Wrote %s.", out)


def confusion_rows(answered: Answered, schema: Schema) -> Rows:
    """Gold relations in rows and predicted ones in columns, the most common first and "no relation" last."""
    from ipre.export.charts import confusion_matrix

    gold = answered.gold
    matrix = confusion_matrix(list(gold.values()), [answered.answers[item] for item in gold], most=None)
    names = [*matrix.relations, schema.na or "NA"]
    return ["gold \\ predicted", *names], [[name, *row] for name, row in zip(names, matrix.counts, strict=True)]


def error_rows(answered: Answered, schema: Schema) -> Rows:
    """One row for each id whose answer is not the gold one: the worst first if probabilities tell, else in order."""
    texts: dict[str, tuple[Bag, tuple[Sentence, ...]]] = {}
    for bag in answered.split.bags if answered.split else ():
        if answered.track == "bag":
            texts[bag.id] = bag, bag.sentences
        else:
            texts.update({sentence.id: (bag, (sentence,)) for sentence in bag.sentences})

    ranked: list[tuple[float, list[Any]]] = []
    for item, truth in answered.gold.items():
        if (answer := answered.answers[item]) == truth:
            continue
        owner, sentences = texts.get(item, (None, ()))
        values = answered.probabilities.get(owner.id) if owner else None
        of = {} if values is None else dict(zip(schema.relations, values.tolist(), strict=True))
        row = [
            *(item, owner and owner.head, owner and owner.tail, _kind(truth, answer)),
            *("; ".join(schema.labels(side)) for side in (truth, answer)),
            *(_highest(side, of) for side in (truth, answer)),
            *(len(sentences) or None, "\n".join(sentence.text for sentence in sentences[:_SENTENCES_SHOWN])),
        ]
        ranked.append((max((abs((name in truth) - of[name]) for name in truth ^ answer if name in of), default=0), row))
    return list(_ERROR_COLUMNS), [row for _, row in sorted(ranked, key=lambda one: -one[0])]


def _kind(truth: Answer, answer: Answer) -> str:
    return "missed" if answer < truth else "false alarm" if truth < answer else "confused"


def _highest(answer: Answer, probabilities: Mapping[str, float]) -> float | None:
    return max((round(probabilities[name], 4) for name in answer if name in probabilities), default=None)
