"""Predictions as the rows of a table."""

from collections.abc import Sequence
from typing import Any

from ipre.corpus.corrections import CORRECTION, PREDICTED, PREFIX
from ipre.corpus.instances import MENTION_COLUMNS, InstanceSet
from ipre.corpus.readers.columns import header_key
from ipre.corpus.records import Schema
from ipre.extraction.entities import Extraction
from ipre.inference.records import Order, Prediction, Support

Rows = tuple[list[str], list[list[Any]]]
_ADDED = (PREDICTED, "probability", "supporting_sentences", "note")
_BEST = ("best_relation", "best_probability")
# Five excerpts of this length fit a spreadsheet's cell.
_EXCERPT = 1000


def with_predictions(
    table: InstanceSet, predictions: Sequence[Prediction], schema: Schema, taken: Sequence[str]
) -> Rows:
    """The new columns for each input row, under headers that are not `taken`. The last is left for a correction."""
    keys = {header_key(name[:200]) for name in taken}

    def free(name: str, *with_it: str) -> str:
        prefix = ""
        while any(header_key(prefix + one) in keys for one in (name, *with_it)):
            prefix += PREFIX
        return prefix + name

    # A tick finds the answer that it confirms by their common prefix.
    header = [free(PREDICTED, CORRECTION), *map(free, (*_ADDED[1:], *_BEST)), free(CORRECTION, PREDICTED)]
    cells: dict[int, list[Any]] = {}
    for prediction in predictions:
        relations, best = prediction["relations"], prediction["best"]
        names = "; ".join(relation["relation"] for relation in relations)
        if prediction["answered"] and not names:
            names = schema.na or "NA"
        probabilities = [relation["probability"] for relation in relations]
        probability = probabilities[0] if len(relations) == 1 else "; ".join(map(str, probabilities)) or None
        evidence = _listed([support for relation in relations for support in relation["sentences"]])
        notes = {note["row"]: note["note"] for note in prediction["notes"]}
        likeliest = ["", None] if best is None else [best["relation"], best["probability"]]
        for row in prediction["rows"]:
            cells[row] = [names, probability, evidence, notes.get(row, ""), *likeliest, ""]
    return header, [cells[row.number] for row in table.rows]


def row_order(table: InstanceSet, predictions: Sequence[Prediction], order: Order) -> Sequence[int]:
    """The places of the table's rows: as they stand or, for review, pair by pair as the predictions come."""
    if order == "input":
        return range(len(table.rows))
    place_of = {row.number: place for place, row in enumerate(table.rows)}
    return [place_of[number] for prediction in predictions for number in prediction["rows"]]


def pair_rows(predictions: Sequence[Prediction]) -> Rows:
    """One row for each relation of each pair. With its best sentence and a correction, it is a row to train on."""
    return ["head", "tail", *_ADDED, "sentence", "head_offset", "tail_offset", *MENTION_COLUMNS.values(), CORRECTION], [
        [
            prediction["head"],
            prediction["tail"],
            relation["relation"],
            relation["probability"],
            _listed(relation["sentences"]),
            "; ".join(dict.fromkeys(note["note"] for note in prediction["notes"])),
            *(best["text"], best["head"], best["tail"]),
            *(best["text"][slice(*span)] for span in (best["head"], best["tail"])),
            "",
        ]
        for prediction in predictions
        for relation in prediction["relations"]
        for best in relation["sentences"][:1]
    ]


def entity_rows(extractions: Sequence[Extraction]) -> Rows:
    """One row for each relation, and one for each entity that is in none."""
    fields = ("", "_type", "_start", "_end", "_score")
    header = [*(f"head{f}" for f in fields), *(f"tail{f}" for f in fields), "relation", "score", "row", "sentence"]
    rows = []
    for found in extractions:
        place = [found["row"], found["text"]]
        related = [entity for relation in found["relations"] for entity in (relation["head"], relation["tail"])]
        rows += [
            [*r["head"].values(), *r["tail"].values(), r["relation"], r["score"], *place] for r in found["relations"]
        ]
        rows += [[*entity.values(), *[None] * 7, *place] for entity in found["entities"] if entity not in related]
    return header, rows


def _listed(supports: Sequence[Support]) -> str:
    texts = dict.fromkeys(support["text"] for support in supports)
    return "\n".join(text if len(text) <= _EXCERPT else f"{text[:_EXCERPT]}…" for text in texts)
