"""JSON Lines and JSON arrays."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ipre.corpus.readers.delimited import without_fence
from ipre.errors import IpreError

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_OPENS_WITH_A_RECORD = re.compile(r'(?:```\w*)?\s*(?:\[\s*)?\{\s*"')
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*")


def is_json(path: Path, text: str) -> bool:
    """By the file's suffix, or by how its text opens."""
    return bool(_OPENS_WITH_A_RECORD.match(text) or (path.suffix.lower() in JSON_SUFFIXES and text.strip()))


def json_values(text: str, source: str) -> Iterator[tuple[int, Any]]:
    """Each top-level value, with the line that it starts on. `source` names the text in an error."""
    text = without_fence(text)
    decoder = json.JSONDecoder(strict=False)
    position = counted = 0
    line = 1
    while (position := _skip_gap(text, position)) < len(text):
        line += text.count("\n", counted, position)
        counted = position
        try:
            value, position = decoder.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            raise IpreError(f"{source}, line {line}: not valid JSON ({error}). Mend or delete the line.") from error
        yield line, value


def json_records(text: str, source: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with its line number or, in an array, its position from 1."""
    number = 0
    for line, value in json_values(text, source):
        for record in value if isinstance(value, list) else [value]:
            # Never the same number twice, even where a line holds several records.
            number = number + 1 if isinstance(value, list) else max(line, number + 1)
            if not isinstance(record, dict):
                raise IpreError(f"{source}, row {number}: expected a JSON object, got {str(record)[:40]}.")
            yield number, record


def _skip_gap(text: str, position: int) -> int:
    gap = _BETWEEN_VALUES.match(text, position)
    return gap.end() if gap else position
