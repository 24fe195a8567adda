"""Spans that were marked in a tool, placed in their text however the tool counts characters."""

import re
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from ipre.corpus.mentions import SpanIndex, find_name
from ipre.corpus.readers.cells import cell_text, join_tokens
from ipre.corpus.records import Document, Entity, Link, Span

UNTYPED = "entity"
# Takes what the user should know of how a record was read.
Remark = Callable[[str], None]
_NO_NAME_OPENS = re.compile(r"[\s，。、；：！？]")
_BEYOND_16_BITS = re.compile("[\U00010000-\U0010ffff]")


class Mark(NamedTuple):
    """A marked span, as the file has it."""

    id: Hashable
    type: str
    fragments: tuple[Span, ...]  # several if it is discontinuous
    quote: str | None = None  # the marked text, where the file repeats it


class Arrow(NamedTuple):
    """A relation between two marks, by their ids."""

    type: str
    head: Hashable
    tail: Hashable


class Counting:
    """One way to count a text: the characters at the places `doubled` count as two, and the first is number `first`."""

    def __init__(self, doubled: Iterable[int], first: int = 0) -> None:
        self._doubled, self._first = sorted(doubled), first
        self._second_halves = [place + before + 1 for before, place in enumerate(self._doubled)]

    def place(self, offset: int) -> int:
        """The index in a Python string."""
        return offset - self._first - bisect_left(self._second_halves, offset - self._first)

    def offset(self, place: int) -> int:
        """The inverse of `place`."""
        return place + self._first + bisect_left(self._doubled, place)


def given_span(start: Any, end: Any) -> Span:
    """Two offsets as a file has them. Raises a ValueError unless they are whole numbers."""
    if not all(cell_text(offset).strip().isdecimal() for offset in (start, end)):
        raise ValueError(f"the offsets {start!r:.20} and {end!r:.20} are no whole numbers from 0")
    return int(start), int(end)


def surrogate_pairs(text: str) -> list[int]:
    """The places of the characters that JavaScript counts as two: emoji, and rare Chinese ones such as 𠮷."""
    return [match.start() for match in _BEYOND_16_BITS.finditer(text)]


def marked_document(
    number: str, raw: str, marks: Sequence[Mark], arrows: Iterable[Arrow], remark: Remark, utf16: bool = False
) -> Document:
    """The text, with line feeds for its line breaks, and the marks as entities at their places in it.

    Offsets count code points, or UTF-16 units if `utf16`, unless the marks fit the text better in another way.
    A mark that fits in no way, or an arrow to no mark, raises a ValueError.
    """
    unmarked = raw.removeprefix("\ufeff")
    text = re.sub("\r\n?", "\n", unmarked)
    quoted = any(mark.quote is not None for mark in marks)
    countings = _countings(unmarked, text, utf16, quoted, firsts=(0,) if unmarked == raw else (1, 0))
    countings.sort(key=lambda counting: -sum(_fit(mark, text, counting) for mark in marks))
    placed = [_placed(mark, text, countings, remark) for mark in marks]
    unbroken = SpanIndex(spans[0] for spans in placed if len(spans) == 1)
    entities = [_entity(text, mark.type, spans, unbroken, remark) for mark, spans in zip(marks, placed, strict=True)]
    index_of = {entity: index for index, entity in enumerate(dict.fromkeys(entities))}
    by_id = {mark.id: index_of[entity] for mark, entity in zip(marks, entities, strict=True)}
    links = []
    for relation, *ends in arrows:
        if lacking := [end for end in ends if end not in by_id]:
            raise ValueError(f"the relation {relation} points to {lacking[0]!r:.40}, which is no marked span")
        links.append(Link(relation, by_id[ends[0]], by_id[ends[1]]))
    return Document(number, text, tuple(index_of), tuple(dict.fromkeys(links)))


def _countings(raw: str, text: str, utf16: bool, quoted: bool, firsts: Sequence[int]) -> list[Counting]:
    """The likeliest first. A text's line breaks may have been converted, either way, since it was marked."""
    # Only quotes can show that the line breaks were once longer than they are.
    breaks = tuple(match.start() for match in re.finditer("\n", text)) if quoted else ()
    as_saved = tuple(match.start() - before for before, match in enumerate(re.finditer("\r\n", raw)))
    pairs = tuple(surrogate_pairs(text))
    ways = (
        (units + line_breaks, first)
        for first in firsts
        for line_breaks in (as_saved, (), breaks)
        for units in ((pairs, ()) if utf16 else ((), pairs))
    )
    return [Counting(*way) for way in dict.fromkeys(ways)]


def _pieces(mark: Mark, text: str, counting: Counting) -> list[Span]:
    """Where the mark's fragments lie; nowhere if one is outside the text, or they are not the quoted text."""
    spans = [(counting.place(start), counting.place(end)) for start, end in mark.fragments]
    if not all(0 <= start < end <= len(text) for start, end in spans):
        return []
    marked = _without_spaces("".join(text[slice(*span)] for span in spans))
    return spans if marked and (mark.quote is None or marked == _without_spaces(mark.quote)) else []


def _fit(mark: Mark, text: str, counting: Counting) -> int:
    """Without a quote, a wrong count shows in half an emoji, or in a space or punctuation at either end of a name."""
    spans = _pieces(mark, text, counting)
    if not spans or mark.quote is not None:
        return 2 * bool(spans)
    is_whole = all(counting.offset(counting.place(offset)) == offset for offset in mark.fragments[0])
    return is_whole + (text[spans[0][0]] + text[spans[-1][1] - 1]).isalnum()


def _placed(mark: Mark, text: str, countings: Sequence[Counting], remark: Remark) -> list[Span]:
    spans = next(filter(None, (_pieces(mark, text, counting) for counting in countings)), None)
    start, end = mark.fragments[0][0], mark.fragments[-1][1]
    if spans is None:
        if mark.quote is None:
            raise ValueError(f"the span from {start} to {end} marks nothing in a text of {len(text)} characters")
        if not (places := find_name(mark.quote.strip(), text)):
            raise ValueError(f"'{mark.quote:.40}' is marked from {start} to {end}, but is not in the text")
        remark("a name is not at its offsets, so its nearest occurrence is taken")
        spans = [min(places, key=lambda place: abs(place[0] - start))]
    elif mark.quote is None and _NO_NAME_OPENS.match(text, spans[0][0]):
        remark("a span opens with a space or a stop, so the text may have changed since it was marked")
    return spans


def _entity(text: str, kind: str, spans: Sequence[Span], others: SpanIndex, remark: Remark) -> Entity:
    """A discontinuous name lies over all of its fragments or, as 贾政 does in 贾赦、政, over one that is its own."""
    name = join_tokens([text[slice(*span)].strip() for span in spans])[0]
    start, end = min(spans)[0], max(end for _, end in spans)
    if _without_spaces(name) != _without_spaces(text[start:end]):
        own = [span for span in spans if not others.overlaps(span) and text[slice(*span)].strip()]
        if own and others.overlaps((start, end)):
            start, end = max(own, key=lambda span: span[1] - span[0])
        remark(
            "a discontinuous name is read with what lies between its fragments or, if that is a name, as one of them"
        )
    # A double click marks the space after a word too.
    covered = text[start:end]
    return Entity(name, kind, end - len(covered.lstrip()), start + len(covered.rstrip()))


def _without_spaces(text: str) -> str:
    # Label Studio quotes a line break as a backslash and an n.
    return re.sub(r"\s|\\n", "", text)
