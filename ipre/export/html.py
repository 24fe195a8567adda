"""Filling the templates. Everything that goes into one is escaped."""

from collections.abc import Iterable, Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from ipre.corpus.kinship import short_name

_LONGEST_PLAIN_RUN = 200


def shown_label(relation: str) -> str:
    """The last part of a label that is a path, such as IPRE's. One slash, as in 父/母, does not make a path."""
    return short_name(relation) if relation.count("/") > 1 else relation


_LOADER = PackageLoader("ipre.export")
_ENVIRONMENT = Environment(loader=_LOADER, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
_ENVIRONMENT.filters["short"] = shown_label
_ENVIRONMENT.filters["f"] = lambda value, digits=3: "–" if value is None else f"{value:.{digits}f}"
_ENVIRONMENT.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}


def render(template: str, **values: Any) -> str:
    """The page that a file of `templates/` makes of the values."""
    return _ENVIRONMENT.get_template(template).render(**values)


def template_text(name: str) -> str:
    """A file of `templates/` as it stands."""
    return _LOADER.get_source(_ENVIRONMENT, name)[0]


def highlighted(text: str, heads: Iterable[Sequence[int]], tails: Iterable[Sequence[int]]) -> list[tuple[str, str]]:
    """The text in pieces, each with its role: "head", "tail" or "". Long stretches without a name are shortened."""
    pieces = []
    position = 0
    for (start, end), role in sorted([*((span, "head") for span in heads), *((span, "tail") for span in tails)]):
        if start >= position:
            pieces += [(text[position:start], ""), (text[start:end], role)]
            position = end
    half = _LONGEST_PLAIN_RUN // 2
    return [
        (f"{piece[:half]} … {piece[-half:]}" if len(piece) > _LONGEST_PLAIN_RUN else piece, role)
        for piece, role in [*pieces, (text[position:], "")]
    ]
