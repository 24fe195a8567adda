"""Cutting work into forward passes of bounded size."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def fill_batches(items: Iterable[Item], sizes: Iterable[int], budget: int) -> Iterator[list[Item]]:
    """Group consecutive items up to a total size. An item over the budget goes alone."""
    group: list[Item] = []
    used = 0
    for item, size in zip(items, sizes, strict=True):
        if group and used + size > budget:
            yield group
            group, used = [], 0
        group.append(item)
        used += size
    if group:
        yield group
