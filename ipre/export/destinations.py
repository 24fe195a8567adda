"""Writing what `predict` and `extract` found, in the format that a file's suffix names, or to standard output."""

import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ipre.corpus.corrections import TICK
from ipre.corpus.instances import InstanceSet
from ipre.corpus.records import Schema
from ipre.export.rows import Rows, entity_rows, pair_rows, row_order, with_predictions
from ipre.export.spreadsheets import JSON_LINES_SUFFIXES, TABLE_SUFFIXES, json_lines, write_rows
from ipre.extraction.entities import Extraction, by_pair
from ipre.extraction.people import Person
from ipre.inference.records import Order, Prediction
from ipre.utils.files import write_text

PREDICT_SUFFIXES = (*JSON_LINES_SUFFIXES, *TABLE_SUFFIXES)
EXTRACT_SUFFIXES = (*PREDICT_SUFFIXES, ".graphml", ".html")


def write_answered_table(
    out: Path | None, table: InstanceSet, predictions: Sequence[Prediction], schema: Schema, order: Order
) -> None:
    """The predictions for a table's rows: as records, or as new columns beside the table's own."""
    if out is not None and out.suffix.lower() in TABLE_SUFFIXES:
        header, added = with_predictions(table, predictions, schema, taken=table.header)
        rows = [[*table.rows[place].cells, *added[place]] for place in row_order(table, predictions, order)]
        write_rows(out, [*table.header, *header], rows, _corrections(schema))
    else:
        _write_json_lines(out, predictions)


def write_pairs(
    out: Path | None, found: Sequence[Prediction], schema: Schema, title: str, people: Sequence[Person] | None
) -> None:
    """The related pairs of a text, which `title` names."""
    _write_found(out, found, pair_rows, list, title, people, _corrections(schema))


def write_people(out: Path, people: Sequence[Person]) -> None:
    """Who was found, as a table or as JSON Lines that a list of names may be."""
    if out.suffix.lower() in TABLE_SUFFIXES:
        rows = [[person["name"], "、".join(person["aliases"]), person["mentions"]] for person in people]
        write_rows(out, ["name", "aliases", "mentions"], rows)
    else:
        _write_json_lines(out, people)


def write_extractions(out: Path | None, found: Sequence[Extraction], title: str) -> None:
    """A joint model's entities and relations in a text, which `title` names."""
    _write_found(out, found, entity_rows, by_pair, title)


def _corrections(schema: Schema) -> list[str]:
    return [TICK, schema.na or "NA", *schema.relations]


def _write_found(
    out: Path | None,
    found: Sequence[Mapping[str, Any]],
    as_rows: Callable[[Any], Rows],
    as_pairs: Callable[[Any], Sequence[Prediction]],
    title: str,
    people: Sequence[Person] | None = None,
    choices: Sequence[str] = (),
) -> None:
    suffix = "" if out is None else out.suffix.lower()
    if out is None or suffix in JSON_LINES_SUFFIXES:
        _write_json_lines(out, found)
    elif suffix in TABLE_SUFFIXES:
        write_rows(out, *as_rows(found), choices)
    elif suffix == ".graphml":
        from ipre.export.graphml import write_graphml

        write_graphml(out, as_pairs(found))
    else:
        from ipre.export.graph_page import graph_page

        write_text(out, graph_page(as_pairs(found), title, people))


def _write_json_lines(out: Path | None, records: Sequence[Mapping[str, Any]]) -> None:
    if out is None:
        sys.stdout.write(json_lines(records))
        sys.stdout.flush()
    else:
        write_text(out, json_lines(records))
