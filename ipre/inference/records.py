"""Per pair: its relations, their probabilities and the sentences that support them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict

from ipre.corpus.grouping import group_rows
from ipre.corpus.instances import InstanceSet
from ipre.corpus.mentions import closest_pair, locate
from ipre.corpus.records import Answer, Bag, Schema
from ipre.decision.keywords import KeywordRules
from ipre.ensembling.cascade import Screen
from ipre.errors import first_few
from ipre.inference.committee import Committee
from ipre.metrics.probabilities import Probabilities
from ipre.utils.progress import log
from ipre.utils.ragged import starts_of

MOST_SUPPORTING = 5


class Support(TypedDict):
    row: int  # of the input; in plain text, the line
    text: str
    head: list[int]  # start and end of the mention in `text`
    tail: list[int]
    probability: float  # from this sentence alone


class Relation(TypedDict):
    relation: str
    probability: float
    sentences: list[Support]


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
    columns: NotRequired[list[dict[str, Any]]]  # each row's other cells


@dataclass(frozen=True)
class Predictor:
    committee: Committee
    rules: KeywordRules
    screen: tuple[int, Screen] | None  # with its member's place in the committee

    @property
    def schema(self) -> Schema:
        return self.committee.schema

    def predict(self, table: InstanceSet) -> list[Prediction]:
        predictions = self.predict_bags(group_rows(table.rows, self.schema.single_label))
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
        return predictions

    def predict_bags(self, bags: Sequence[Bag]) -> list[Prediction]:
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
                readable.append((bag._replace(sentences=sentences), predictions[-1]))
        for (_, prediction), relations in zip(readable, self._relations([bag for bag, _ in readable]), strict=True):
            prediction["relations"] = relations
        return predictions

    def _relations(self, bags: Sequence[Bag]) -> Iterator[list[Relation]]:
        for chunk in self.committee.chunks(bags):
            probabilities, answers, by_sentence = self.committee.read(chunk, self.screen)
            if self.committee.method.bag_rules:
                answers = list(map(self.rules.corrected, answers, chunk))
            starts = starts_of([len(bag.sentences) for bag in chunk])
            for bag, answer, overall, start in zip(chunk, answers, probabilities, starts, strict=True):
                own = by_sentence[start : start + len(bag.sentences)]
                yield self._explain(bag, answer, overall, own) if answer else []

    def _explain(self, bag: Bag, answer: Answer, overall: Probabilities, by_sentence: Probabilities) -> list[Relation]:
        passed = [self.rules.supported(answer, bag, sentence) for sentence in bag.sentences]
        relations = []
        for name in self.schema.labels(answer):
            column = self.schema.relations.index(name)
            candidates = [index for index, names in enumerate(passed) if name in names] or list(range(len(passed)))
            distinct: dict[str, Support] = {}
            for index in sorted(candidates, key=lambda index: -by_sentence[index][column]):
                sentence, probability = bag.sentences[index], round(float(by_sentence[index][column]), 4)
                if len(distinct) == MOST_SUPPORTING or (distinct and probability <= 0.5):
                    break
                head, tail = map(list, closest_pair(*locate(bag, sentence)[:2]))
                support = Support(
                    row=int(sentence.id), text=sentence.text, head=head, tail=tail, probability=probability
                )
                distinct.setdefault(sentence.text.strip(), support)
            probability = round(float(overall[column]), 4)
            relations.append(Relation(relation=name, probability=probability, sentences=list(distinct.values())))
        return sorted(relations, key=lambda relation: -relation["probability"])

    def _length_note(self, text: str) -> str:
        limit = self.committee.limit_passed(text)
        return f"too long to read whole, so the {limit} tokens nearest to the two names were read" if limit else ""
