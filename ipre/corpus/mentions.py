"""Where a name stands in a sentence."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from ipre.corpus.records import LATIN_LETTERS, Bag, Sentence, Span

_LATIN_LETTER = re.compile(f"[{LATIN_LETTERS}]")
_TWO_LETTERS = re.compile(f"[{LATIN_LETTERS}]{{2}}")
NAME_DOTS = "·•‧・･∙⋅.．"
_NAME_PART = re.compile(rf"[^\s{NAME_DOTS}]+")


class Mentions(NamedTuple):
    head: tuple[Span, ...]
    tail: tuple[Span, ...]
    fault: str = ""  # why the pair cannot be read in this sentence


class SpanIndex:
    """Spans, arranged so that a question about all of them takes logarithmic time."""

    def __init__(self, spans: Iterable[Span]) -> None:
        ordered = sorted(spans)
        self._starts = [start for start, _ in ordered]
        self._reach = [-1, *accumulate((end for _, end in ordered), max)]  # the last end among the first n

    def overlaps(self, span: Span) -> bool:
        """Whether any of them shares a character with `span`."""
        return self._reach[bisect_left(self._starts, span[1])] > span[0]

    def encloses(self, span: Span) -> bool:
        """Whether `span` lies within a longer one."""
        start, end = span
        return (
            self._reach[bisect_left(self._starts, start)] >= end or self._reach[bisect_right(self._starts, start)] > end
        )


def locate(bag: Bag, sentence: Sentence, longer_names: Iterable[Span] = ()) -> Mentions:
    """Find both of the bag's names. A place inside one of `longer_names` counts only if the name has no other."""
    if sentence.fault:
        return _unreadable(sentence.fault)
    head, tail = sentence.head_spans, sentence.tail_spans
    if head and tail:
        return Mentions(head, tail) if _apart(head, tail) else _unreadable("the offsets of head and tail overlap")
    if bag.head.casefold() == bag.tail.casefold():
        return _unreadable(f"head and tail are the same name, '{bag.head}'")

    text = sentence.text
    found = {"head": head or find_name(bag.head, text), "tail": tail or find_name(bag.tail, text)}
    names = {"head": bag.head, "tail": bag.tail}
    for role, spans in found.items():
        if not spans:
            return _unreadable(f"the {role} '{names[role]}' is not in the sentence")

    if len(found["head"]) == len(found["tail"]) == 1 and _apart(found["head"], found["tail"]):
        return Mentions(found["head"], found["tail"])

    taken = SpanIndex(longer_names)
    edges = _word_edges(sentence.raw, text) if sentence.segmented else None
    # The longer name is placed first, so that 王明 is never found inside 王明华.
    first, second = ("head", "tail") if head or (not tail and len(bag.head) >= len(bag.tail)) else ("tail", "head")
    nested = names[second] in names[first]
    placed = _most_likely(found[first], taken, edges)
    occupied = SpanIndex(found[first] if nested else placed)
    free = [span for span in found[second] if not occupied.overlaps(span)]
    if not free:
        return _unreadable(f"the {second} '{names[second]}' stands only inside '{names[first]}'")
    rest = _most_likely(free, taken, edges)
    return Mentions(placed, rest) if first == "head" else Mentions(rest, placed)


def find_name(name: str, text: str) -> tuple[Span, ...]:
    """All places of a name. Where none is exact, letter case, width, spaces and the kind of dot may differ."""
    exact = []
    start = text.find(name) if name else -1
    while start >= 0:
        exact.append((start, start + len(name)))
        start = text.find(name, start + len(name))
    whole = tuple(span for span in exact if not splits_latin_word(span, text))
    if whole or not name.strip():
        return whole
    loose = (match.span() for match in _loose_pattern(name).finditer(text))
    return tuple(span for span in loose if not splits_latin_word(span, text))


def closest_pair(heads: Sequence[Span], tails: Sequence[Span]) -> tuple[Span, Span]:
    """The head and tail mentions nearest to each other; the earliest pair wins a tie."""
    if len(heads) == len(tails) == 1:
        return heads[0], tails[0]
    ordered = sorted([(span, True) for span in heads] + [(span, False) for span in tails])
    neighbours = [(left, right) for left, right in zip(ordered, ordered[1:], strict=False) if left[1] != right[1]]
    (left, left_is_head), (right, _) = min(neighbours, key=lambda pair: pair[1][0][0] - pair[0][0][1])
    return (left, right) if left_is_head else (right, left)


def surname(name: str) -> str:
    """A Chinese name's first character, or the last part of a Latin or transcribed one."""
    parts = _NAME_PART.findall(name) or [name]
    chinese = not _LATIN_LETTER.match(parts[-1]) and not any(dot in name for dot in NAME_DOTS)
    return (parts[0][:1] if chinese else parts[-1]).casefold()


def lies_within(span: Span, longer: Span) -> bool:
    """Whether `span` is a proper part of `longer`."""
    return longer[0] <= span[0] and span[1] <= longer[1] and span != longer


def _unreadable(fault: str) -> Mentions:
    return Mentions((), (), fault)


def _apart(spans: Sequence[Span], others: Sequence[Span]) -> bool:
    if len(spans) == len(others) == 1:  # nearly every sentence
        return spans[0][1] <= others[0][0] or others[0][1] <= spans[0][0]
    return not any(map(SpanIndex(others).overlaps, spans))


def _most_likely(spans: Sequence[Span], taken: SpanIndex, edges: set[int] | None) -> tuple[Span, ...]:
    """Prefer places outside longer names, then whole words, then places that touch one edge of a word."""
    if len(spans) == 1:
        return tuple(spans)

    def rank(span: Span) -> tuple[bool, int]:
        return not taken.encloses(span), 0 if edges is None else (span[0] in edges) + (span[1] in edges)

    best = max(map(rank, spans))
    return tuple(span for span in spans if rank(span) == best)


def _word_edges(segmented: str, text: str) -> set[int]:
    edges: set[int] = set()
    end = 0
    for word in segmented.split(" "):
        start = end + text.startswith(" ", end)
        end = start + len(word)
        edges.update((start, end))
    return edges


def splits_latin_word(span: Span, text: str) -> bool:
    """Whether the span starts or ends between two Latin letters, as Tom does in Tomas."""
    start, end = span
    return bool((start and _TWO_LETTERS.match(text, start - 1)) or (end and _TWO_LETTERS.match(text, end - 1)))


@lru_cache(maxsize=4096)
def _loose_pattern(name: str) -> re.Pattern[str]:
    def either(character: str) -> str:
        if character in NAME_DOTS:
            return f"[{NAME_DOTS}]"
        narrow = unicodedata.normalize("NFKC", character)[0]
        wide = chr(ord(narrow) + 0xFEE0) if "!" <= narrow <= "~" else narrow
        return f"[{re.escape(''.join(dict.fromkeys(character + narrow + wide)))}]"

    return re.compile(r"\s*".join(either(character) for character in "".join(name.split())), re.IGNORECASE)
