"""Filling the templates. Everything that goes into one is escaped."""

from collections.abc import Iterable, Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

_ENVIRONMENT = Environment(
    loader=PackageLoader("ipre.export"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)
_ENVIRONMENT.filters["short"] = lambda relation: relation.rpartition("/")[2] if relation.count("/") > 1 else relation
_ENVIRONMENT.filters["f"] = lambda value, digits=3: "–" if value is None else f"{value:.{digits}f}"
_LONGEST_PLAIN_RUN = 200


def render(template: str, **values: Any) -> str:
    return _ENVIRONMENT.get_template(template).render(**values)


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
