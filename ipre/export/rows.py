"""Predictions as the rows of a table."""

from collections.abc import Sequence
from typing import Any

from ipre.corpus.instances import InstanceSet
from ipre.corpus.records import Schema
from ipre.extraction.entities import Extraction
from ipre.inference.records import Prediction, Support

Rows = tuple[list[str], list[list[Any]]]
_ADDED = ("predicted_relation", "probability", "supporting_sentences", "note")
# Five excerpts of this length fit a spreadsheet's cell.
_EXCERPT = 1000


def with_predictions(
    table: InstanceSet, predictions: Sequence[Prediction], schema: Schema, taken: Sequence[str]
) -> Rows:
    """The new columns for each input row, under headers that are not `taken`."""
    header = []
    for name in _ADDED:
        while name in taken:
            name = f"ipre_{name}"
        header.append(name)

    cells: dict[int, list[Any]] = {}
    for prediction in predictions:
        relations = prediction["relations"]
        names = "; ".join(relation["relation"] for relation in relations)
        if prediction["answered"] and not names:
            names = schema.na or "NA"
        probabilities = [relation["probability"] for relation in relations]
        probability = probabilities[0] if len(relations) == 1 else "; ".join(map(str, probabilities)) or None
        evidence = _listed([support for relation in relations for support in relation["sentences"]])
        notes = {note["row"]: note["note"] for note in prediction["notes"]}
        cells.update({row: [names, probability, evidence, notes.get(row, "")] for row in prediction["rows"]})
    return header, [cells[row.number] for row in table.rows]


def pair_rows(predictions: Sequence[Prediction]) -> Rows:
    """One row for each relation of each pair."""
    return ["head", "tail", *_ADDED], [
        [
            prediction["head"],
            prediction["tail"],
            relation["relation"],
            relation["probability"],
            _listed(relation["sentences"]),
            "; ".join(dict.fromkeys(note["note"] for note in prediction["notes"])),
        ]
        for prediction in predictions
        for relation in prediction["relations"]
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
