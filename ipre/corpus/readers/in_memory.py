"""Records and DataFrames that a Python caller passes."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

Records: TypeAlias = Iterable[Mapping[str, Any]]


def is_data_frame(value: object) -> bool:
    """Judged by its methods, because importing pandas takes longer than most predictions."""
    return hasattr(value, "itertuples")


def as_records(source: Any) -> Iterable[Any]:
    """The items of a DataFrame, an iterable or one dict. A DataFrame's missing values become None."""
    if is_data_frame(source):
        return source.astype(object).where(source.notna(), None).to_dict("records")
    return [source] if isinstance(source, Mapping) else source
