"""Several files as one split, in which a later label wins."""

from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

from ipre.corpus.instances import Instance
from ipre.corpus.records import Document
from ipre.errors import first_few
from ipre.utils.progress import log

Example = TypeVar("Example", Instance, Document)


def merged(
    names: Sequence[str], files: Sequence[Sequence[Example]], held_out: Callable[[], Sequence[Example]]
) -> list[Example]:
    """The files' examples, but for those that a later file has too. Each id gets its file's number before it.

    What a later file shares with `held_out`, the examples of dev and test, is left out as well.
    """
    if len(files) == 1:
        return list(files[0])
    unseen = set(map(_key, held_out()))
    later: set[Hashable] = set()
    kept: list[Example] = []
    for number, examples in reversed(list(enumerate(files, 1))):
        keyed = [(_key(example), example) for example in examples]
        if replaced := sum(key in later for key, _ in keyed):
            log.info("%s: a later file labels %d of its examples again, and wins.", names[number - 1], replaced)
        if number > 1 and (leaks := [_id(example) for key, example in keyed if key in unseen]):
            log.warning("%s, row %s: in dev or test too, so not trained on.", names[number - 1], first_few(leaks))
            keyed = [(key, example) for key, example in keyed if key not in unseen]
        kept[:0] = [_with_id(example, f"{number}:{_id(example)}") for key, example in keyed if key not in later]
        later.update(key for key, _ in keyed)
    return kept


def merged_origin(names: Sequence[str]) -> str:
    """What comes before the id of one of their examples in a message."""
    return f"{' + '.join(names)}, file:row"


def _key(example: Instance | Document) -> Hashable:
    if isinstance(example, Document):
        return "".join(example.text.split())
    return example.head.casefold(), example.tail.casefold(), "".join(example.sentence.raw.split())


def _id(example: Instance | Document) -> str:
    return example.id if isinstance(example, Document) else example.sentence.id


def _with_id(example: Example, new: str) -> Example:
    if isinstance(example, Document):
        return example._replace(id=new)
    return example._replace(sentence=example.sentence._replace(id=new))
