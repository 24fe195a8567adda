"""Records and DataFrames that a Python caller passes."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from ipre.errors import IpreError

Records: TypeAlias = Iterable[Mapping[str, Any]]


def is_data_frame(value: object) -> bool:
    """Judged by its methods, because importing pandas takes longer than most predictions."""
    return hasattr(value, "itertuples")


def as_records(source: Any) -> Iterable[Any]:
    """The items of a DataFrame, an iterable or one dict. A DataFrame's missing values become None."""
    if is_data_frame(source):
        return source.astype(object).where(source.notna(), None).to_dict("records")
    if isinstance(source, bytes | bytearray | memoryview):
        raise IpreError("Got bytes, whose encoding is unknown. Decode them, or pass the pathlib.Path of their file.")
    if not isinstance(source, Iterable) and not hasattr(source, "__getitem__"):
        raise IpreError(f"Expected text, a pathlib.Path, records or a DataFrame, but got {source!r:.40}.")
    return [source] if isinstance(source, Mapping) else source
