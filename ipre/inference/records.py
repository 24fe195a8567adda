"""Per pair: its relations, their probabilities and the sentences that support them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NotRequired, TypedDict, get_args

import numpy as np

from ipre.config.recipe import USUAL_THRESHOLD
from ipre.corpus.grouping import group_rows
from ipre.corpus.instances import InstanceSet
from ipre.corpus.mentions import closest_pair, locate
from ipre.corpus.records import Bag, Schema, Sentence, Split
from ipre.decision.decider import Decider, Evidence
from ipre.errors import IpreError, first_few
from ipre.inference.classifier import Classifier
from ipre.inference.review import review_order
from ipre.metrics.probabilities import Probabilities
from ipre.store.seen import seen_examples
from ipre.utils.progress import log
from ipre.utils.ragged import starts_of

MOST_SUPPORTING = 5
Order = Literal["input", "review"]


class Support(TypedDict):
    row: int  # of the input; in plain text, the line
    text: str
    head: list[int]  # start and end of the mention in `text`
    tail: list[int]
    probability: float  # from this sentence alone
    title: NotRequired[str]  # of its record, in `extract`


class Relation(TypedDict):
    relation: str
    probability: float
    sentences: list[Support]


class Candidate(TypedDict):
    relation: str
    probability: float


class Note(TypedDict):
    row: int
    note: str


class Prediction(TypedDict):
    head: str
    tail: str
    relations: list[Relation]  # the most probable first; none for "no relation"
    rows: list[int]
    notes: list[Note]
    answered: bool  # False if no sentence could be read
    best: NotRequired[Candidate | None]  # the most probable relation of a given pair, whatever the answer
    columns: NotRequired[list[dict[str, Any]]]  # each row's other cells


@dataclass(frozen=True)
class Predictor:
    """Turns a classifier's answers, by one of its deciders, into records."""

    classifier: Classifier
    decider: Decider

    @classmethod
    def for_pairs(cls, classifier: Classifier) -> "Predictor":
        """For pairs that someone has picked, as those of dev were."""
        return cls(classifier, classifier.decider)

    @classmethod
    def for_running_text(cls, classifier: Classifier) -> "Predictor":
        """For every pair in a text, nearly all of which are unrelated."""
        return cls(classifier, classifier.running_text_decider)

    @property
    def schema(self) -> Schema:
        """The classifier's."""
        return self.classifier.schema

    def predict(self, table: InstanceSet, order: Order = "input") -> list[Prediction]:
        """A record for each ordered pair of the table, or for each row, with the cells of its other columns.

        In the `order` "review", those most worth checking come first, and the unanswered last.
        """
        if order not in get_args(Order):
            raise IpreError(f"The order must be input or review, got '{order}'.")
        predictions, readable = self._unanswered(group_rows(table.rows, self.schema.single_label))
        for prediction in predictions:
            prediction["best"] = None
        answered, rows = [prediction for prediction in predictions if prediction["answered"]], []
        for prediction, (relations, row) in zip(answered, self._answers(readable), strict=True):
            best = Candidate(relation=self.schema.relations[row.argmax()], probability=round(float(row.max()), 4))
            prediction.update({"relations": relations, "best": best})
            if order == "review":
                rows.append(row)
        if notes := [f"row {note['row']}: {note['note']}" for pair in predictions for note in pair["notes"]]:
            log.warning("%s, %s.", table.source, first_few(notes, 3, "; "))
        if own := [place for place in range(len(table.header)) if place not in table.places.values()]:
            header = table.header
            names = {
                n: header[n] if header[n] and header.index(header[n]) == n else f"{header[n]}#{n + 1}" for n in own
            }
            cells = {row.number: {name: row.cells[place] for place, name in names.items()} for row in table.rows}
            for prediction in predictions:
                prediction["columns"] = [cells[number] for number in prediction["rows"]]
        if rows:
            unanswered = [prediction for prediction in predictions if not prediction["answered"]]
            learnt = seen_examples(self.classifier.folder.seen, Split("pairs", readable, table.origin))
            return [answered[place] for place in review_order(np.stack(rows), self.schema, learnt)] + unanswered
        return predictions

    def predict_bags(self, bags: Sequence[Bag]) -> list[Prediction]:
        """A record for each bag. A sentence's id is its row number."""
        predictions, readable = self._unanswered(bags)
        answered = (prediction for prediction in predictions if prediction["answered"])
        for prediction, (relations, _) in zip(answered, self._answers(readable), strict=True):
            prediction["relations"] = relations
        return predictions

    def _unanswered(self, bags: Sequence[Bag]) -> tuple[list[Prediction], list[Bag]]:
        """Each bag's record without its relations, and what can be read of the bags."""
        predictions, readable = [], []
        for bag in bags:
            faults = [locate(bag, sentence).fault for sentence in bag.sentences]
            sentences = tuple(s for s, fault in zip(bag.sentences, faults, strict=True) if not fault)
            notes = [
                Note(row=int(sentence.id), note=note)
                for sentence, fault in zip(bag.sentences, faults, strict=True)
                if (
                    note := f"not read, because {fault}"
                    if fault
                    else sentence.doubt or self._length_note(sentence.text)
                )
            ]
            rows = list(dict.fromkeys(int(sentence.id) for sentence in bag.sentences))
            predictions.append(
                Prediction(head=bag.head, tail=bag.tail, relations=[], rows=rows, notes=notes, answered=bool(sentences))
            )
            if sentences:
                readable.append(bag._replace(sentences=sentences))
        return predictions, readable

    def _answers(self, bags: Sequence[Bag]) -> Iterator[tuple[list[Relation], Probabilities]]:
        """For each bag, the relations that hold and the probabilities of all."""
        for chunk in self.classifier.committee.chunks(bags):
            decision, scores = self.classifier.on_bags(chunk, self.decider)
            evidence = self.decider.evidence(chunk, decision.answers, scores)
            found, starts = evidence.candidates, starts_of([len(bag.sentences) for bag in chunk])
            relations: list[list[Relation]] = [[] for _ in chunk]
            groups = zip(found.bags, found.columns, starts_of(found.sizes), found.sizes, strict=True)
            for number, column, first, size in sorted(groups):
                rows = self._supporting(evidence, range(first, first + size), scores[:, column])
                own = ((chunk[number].sentences[row - starts[number]], float(scores[row, column])) for row in rows)
                relation = Relation(
                    relation=self.schema.relations[column],
                    probability=round(float(decision.probabilities[number, column]), 4),
                    sentences=_distinct_supports(chunk[number], own),
                )
                relations[number].append(relation)
            ranked = (sorted(own, key=lambda relation: -relation["probability"]) for own in relations)
            yield from zip(ranked, decision.probabilities, strict=True)

    def _supporting(self, evidence: Evidence, group: range, scores: Probabilities) -> list[int]:
        """The best of a group's sentences, then the others that the sentence track gives its relation."""
        rows = evidence.candidates.rows
        best, *others = sorted(group, key=lambda candidate: -evidence.strength[candidate])
        # Keywords alone let many a sentence pass that says nothing of the pair.
        least = USUAL_THRESHOLD if self.decider.sentence_filter is None else -1
        return [rows[best], *(rows[one] for one in others if evidence.carried[one] and scores[rows[one]] > least)]

    def _length_note(self, text: str) -> str:
        limit = self.classifier.committee.limit_passed(text)
        return f"too long to read whole, so the {limit} tokens nearest to the two names were read" if limit else ""


def _distinct_supports(bag: Bag, scored: Iterable[tuple[Sentence, float]]) -> list[Support]:
    distinct: dict[str, Support] = {}
    for sentence, score in scored:
        if len(distinct) == MOST_SUPPORTING:
            break
        head, tail = map(list, closest_pair(*locate(bag, sentence)[:2]))
        support = Support(row=int(sentence.id), text=sentence.text, head=head, tail=tail, probability=round(score, 4))
        distinct.setdefault(sentence.text.strip(), support)
    return list(distinct.values())
