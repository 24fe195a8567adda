"""JSON Lines and JSON arrays, and OpenNRE's records in them."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ipre.corpus.readers.columns import usual_role
from ipre.corpus.readers.grids import without_fence
from ipre.corpus.records import LATIN, Span
from ipre.errors import IpreError

_BETWEEN_RECORDS = re.compile(r"[\s,\ufeff]*")
_LATIN = re.compile(f"[{LATIN}]")


def json_records(text: str, source: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with its line number or, in an array, its position from 1."""
    text = without_fence(text)
    decoder = json.JSONDecoder(strict=False)
    position = counted = number = 0
    line = 1
    while (position := _skip_gap(text, position)) < len(text):
        line += text.count("\n", counted, position)
        counted = position
        try:
            value, position = decoder.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            raise IpreError(f"{source}, line {line}: not valid JSON ({error}). Mend or delete the line.") from error
        for record in value if isinstance(value, list) else [value]:
            # Never the same number twice, even where a line holds several records.
            number = number + 1 if isinstance(value, list) else max(line, number + 1)
            if not isinstance(record, dict):
                raise IpreError(f"{source}, row {number}: expected a JSON object, got {str(record)[:40]}.")
            yield number, record


def join_tokens(tokens: Sequence[str]) -> tuple[str, list[Span]]:
    """The text that tokens spell, with a space only between Latin words, and each token's place in it."""
    text = ""
    spans = []
    for token in tokens:
        text += " " if _LATIN.match(text[-1:]) and _LATIN.match(token) else ""
        spans.append((len(text), len(text) + len(token)))
        text += token
    return text, spans


def flatten_opennre(record: Mapping[str, Any], where: str) -> Mapping[str, Any]:
    """Turn OpenNRE's nested `h` and `t`, and its token lists, into plain columns. Other records pass as they are."""
    entities = {role: key for key in record if isinstance(record[key], dict) and (role := usual_role(key))}
    if not entities.keys() & {"head", "tail"}:
        return record
    flat = dict(record)
    text_key = next((key for key in record if usual_role(key) == "sentence"), None)
    token_key = next((key for key in record if str(key).lower() in ("token", "tokens")), None)
    try:
        token_spans = None
        if text_key is None and token_key is not None:
            text_key = "text"
            flat[text_key], token_spans = join_tokens(flat.pop(token_key))
        for role in ("head", "tail"):
            entity = {key.lower(): value for key, value in flat.pop(entities[role]).items()}
            name, position = entity.pop("name", None) or entity.pop("word", None), entity.pop("pos", None) or None
            if position is not None:
                start, end = map(int, position)
                if token_spans is not None:
                    if not 0 <= start < end <= len(token_spans):
                        raise IndexError(f"pos {position} is outside the {len(token_spans)} tokens")
                    start, end = token_spans[start][0], token_spans[end - 1][1]
                position = [start, end]
                name = flat[text_key or "text"][start:end] if name is None else name
            flat |= {role: name, f"{role}_offset": position} | {f"{role}_{k}": v for k, v in entity.items()}
    except (KeyError, IndexError, TypeError, ValueError, OverflowError) as error:
        raise IpreError(
            f'{where}: an OpenNRE record needs "text" or "token", and "h" and "t" each as '
            f'{{"name": ..., "pos": [start, end]}} ({type(error).__name__}: {error}).'
        ) from error
    return flat


def _skip_gap(text: str, position: int) -> int:
    gap = _BETWEEN_RECORDS.match(text, position)
    return gap.end() if gap else position
