"""OpenNRE's records, whose head and tail are objects."""

from collections.abc import Mapping
from typing import Any

from ipre.corpus.readers.cells import join_tokens
from ipre.corpus.readers.columns import usual_role
from ipre.errors import IpreError


def is_opennre(record: Mapping[str, Any]) -> bool:
    """Whether the record's head or tail is an object."""
    return bool(_nested_keys(record).keys() & {"head", "tail"})


def flatten_opennre(record: Mapping[str, Any], where: str) -> Mapping[str, Any]:
    """Turn OpenNRE's nested `h` and `t`, and its token lists, into plain columns. `where` names it in an error."""
    entities = _nested_keys(record)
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


def _nested_keys(record: Mapping[str, Any]) -> dict[str, str]:
    return {role: key for key in record if isinstance(record[key], dict) and (role := usual_role(key))}
