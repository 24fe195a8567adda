"""`predict` and `extract` from a file to a file or standard output. Each returns what it did, in words."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ipre.corpus.instances import read_instances
from ipre.errors import IpreError
from ipre.export.rows import pair_rows, with_predictions
from ipre.export.spreadsheets import JSON_LINES_SUFFIXES, TABLE_SUFFIXES, check_output, json_lines, write_rows
from ipre.extraction.entities import by_pair, entity_rows
from ipre.model import Model
from ipre.utils.files import write_text


def predict_file(model: Model, file: Path, out: Path | None, columns: str | None, sheet: str | None) -> str:
    check_output(out, (*JSON_LINES_SUFFIXES, *TABLE_SUFFIXES), file)
    table = read_instances(file, columns, sheet, labelled=False)
    predictions = model.predictor.predict(table)
    if out is not None and out.suffix.lower() in TABLE_SUFFIXES:
        header, added = with_predictions(table, predictions, model.schema, taken=table.header)
        write_rows(
            out, [*table.header, *header], [[*row.cells, *new] for row, new in zip(table.rows, added, strict=True)]
        )
    else:
        _write_json_lines(out, predictions)
    if not any(prediction["answered"] for prediction in predictions):
        raise IpreError(f"No row of {table.source} names both of its people. Check the notes, and the columns.")
    related = sum(bool(prediction["relations"]) for prediction in predictions)
    return f"Wrote {out or 'the answers'}: {len(table.rows)} rows, {len(predictions)} pairs, {related} related."


def extract_file(model: Model, file: Path, out: Path | None, names: Path | None) -> str:
    check_output(out, (*JSON_LINES_SUFFIXES, *TABLE_SUFFIXES, ".graphml", ".html"), file, names)
    found: Any = model.extract(file, names)
    joint = bool(model.schema.entities)
    suffix = "" if out is None else out.suffix.lower()
    if out is None or suffix in JSON_LINES_SUFFIXES:
        _write_json_lines(out, found)
    elif suffix in TABLE_SUFFIXES:
        write_rows(out, *(entity_rows(found) if joint else pair_rows(found)))
    elif suffix == ".graphml":
        from ipre.export.graphml import write_graphml

        write_graphml(out, by_pair(found) if joint else found)
    else:
        from ipre.export.graph_page import graph_page

        write_text(out, graph_page(by_pair(found) if joint else found, file.name))
    return f"Wrote {out or 'the answers'}: {sum(len(record['relations']) for record in found)} relations."


def _write_json_lines(out: Path | None, records: Sequence[Mapping[str, Any]]) -> None:
    if out is None:
        sys.stdout.write(json_lines(records))
        sys.stdout.flush()
    else:
        write_text(out, json_lines(records))
