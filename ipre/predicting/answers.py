"""Per pair: its relations, their probabilities and the sentences that support them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

import numpy as np

from ipre.corpus.grouping import group_rows
from ipre.corpus.mentions import closest_pair, locate
from ipre.corpus.records import Answer, Bag, Schema
from ipre.corpus.rows import Table
from ipre.ensembling.voting import combine
from ipre.errors import first_few
from ipre.keywords import KeywordRules
from ipre.probabilities import Probabilities
from ipre.progress import log
from ipre.recipe import Method

if TYPE_CHECKING:
    from ipre.members.base import Member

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
    networks: Sequence["Member"]
    schema: Schema
    method: Method
    rules: KeywordRules

    def predict(self, table: Table) -> list[Prediction]:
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
        sizes = [len(bag.sentences) for bag in bags]
        starts = np.cumsum([0, *sizes])
        singles = [bag._replace(sentences=(sentence,)) for bag in bags for sentence in bag.sentences]
        by_sentence = np.zeros((len(singles), len(self.schema.relations)), dtype=np.float32)
        tables = []
        for network in self.networks:
            if network.reads_sentences_alone:
                values = self._predict(network, singles)
                tables.append(np.maximum.reduceat(values, starts[:-1]))
                by_sentence += values
            else:
                tables.append(self._predict(network, bags))
        probabilities, _, answers = combine(tables, self.schema, self.method)
        if self.method.bag_rules:
            answers = list(map(self.rules.corrected, answers, bags))

        # The other members read sentences one by one only where a relation needs its evidence.
        needed = np.flatnonzero(np.repeat([bool(answer) for answer in answers], sizes))
        for network in self.networks:
            if not network.reads_sentences_alone:
                by_sentence[needed] += self._predict(network, [singles[row] for row in needed.tolist()])
        by_sentence /= len(self.networks)
        for bag, answer, overall, start in zip(bags, answers, probabilities, starts, strict=False):
            yield self._explain(bag, answer, overall, by_sentence[start : start + len(bag.sentences)]) if answer else []

    def _predict(self, network: "Member", bags: Sequence[Bag]) -> Probabilities:
        return network.predict(bags)[:, [network.schema.relations.index(name) for name in self.schema.relations]]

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
        for network in self.networks:
            limit = network.config.max_tokens
            # The markers around the names take four tokens.
            if len(text) + 4 > limit and len(next(network.tokenizer.encode([text]))) + 4 > limit:
                return f"too long to read whole, so the {limit} tokens nearest to the two names were read"
        return ""
