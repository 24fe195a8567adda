"""Finding many known names in a text at once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from ipre.corpus.mentions import NAME_DOTS, splits_latin_word
from ipre.corpus.records import Span

# One character for one, so that offsets hold.
_FOLDED = str.maketrans(
    {chr(code + 0xFEE0): chr(code).lower() for code in range(0x21, 0x7F)}
    | {chr(code): chr(code).lower() for code in range(0x41, 0x500) if len(chr(code).lower()) == 1}
    | dict.fromkeys(NAME_DOTS, "·")
)


def folded(text: str) -> str:
    """The same for spellings that differ only in letter case, width or the kind of dot."""
    return text.translate(_FOLDED)


class Gazetteer:
    """A set of names, matched whatever their letter case, width or kind of dot."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = {folded(name) for name in names if name}
        lengths = defaultdict(set)
        for name in self._names:
            lengths[name[0]].add(len(name))
        self._lengths = {first: sorted(found, reverse=True) for first, found in lengths.items()}

    def matches(self, text: str) -> Iterator[Span]:
        """Every place of every name, overlapping ones too."""
        plain = folded(text)
        for start, character in enumerate(plain):
            for length in self._lengths.get(character, ()):
                span = (start, start + length)
                if (
                    span[1] <= len(plain)
                    and plain[start : span[1]] in self._names
                    and not splits_latin_word(span, plain)
                ):
                    yield span


def without_overlaps(spans: Iterable[Span]) -> list[Span]:
    """From the left, and the longest where several start together."""
    kept: list[Span] = []
    for span in sorted(spans, key=lambda span: (span[0], -span[1])):
        if not kept or span[0] >= kept[-1][1]:
            kept.append(span)
    return kept
