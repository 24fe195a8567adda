"""Where the sentences of a text start and end."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ipre.corpus.mentions import SpanIndex
from ipre.corpus.records import Span

_BRACKETS = dict(zip("（(【[〔《〈", "）)】]〕》〉", strict=True))
_QUOTES = dict(zip("“‘「『", "”’」』", strict=True))
# Brackets of the two widths are often mixed.
_CLOSER_OF = _BRACKETS | _QUOTES | {"(": "）"}
_CLOSING = "".join([*_BRACKETS.values(), *_QUOTES.values(), "\"'"])
_CLOSINGS = f"[{re.escape(_CLOSING)}]*"
_MARK = re.compile(f"[{re.escape(''.join(_CLOSER_OF) + _CLOSING)}]")
_STOPS = "。！？!?｡"
# The full stop of some editions. Where 。 is that, a dot joins the parts of a name instead: 马克．吐温.
_DOT = r"(?:(?<![\dA-ZＡ-Ｚ])．|(?<=[\u3400-\u9fff])\.(?![\x30-\x7a.]))"
_SENTENCE_END = re.compile(
    rf"(?:[{_STOPS}]+"
    # A full stop after an initial, a title or a digit ends nothing.
    r"|(?<=[a-z\u3400-\u9fff])(?<!\b[MDJS]r)(?<!\bM[st])(?<!\bSt)(?<!\bMrs)(?<!\bGen)(?<!\bSen)(?<!\bGov)(?<!\bRep)"
    rf"(?<!\bProf)\.(?={_CLOSINGS}\s+[A-Z\u3400-\u9fff])|(?P<dot>{_DOT}．*)){_CLOSINGS}"
)
_FINAL_DOT = re.compile(rf"{_DOT}(?:[{re.escape(_CLOSING)}]|[^\S\r\n]*(?:[\r\n]|\Z))")
_PLAIN_FULL_STOP = re.compile(f"。(?![{re.escape(_CLOSING)}])")
_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|$)")
_SHORTEST_WRAPPED_LINE, _FEWEST_WRAPPED_LINES = 16, 3
# What is longer, or is never closed, is split as if it had no marks around it.
_LONGEST_ASIDE, _LONGEST_SHORT_SPEECH = 80, 30


class _Line(NamedTuple):
    number: int
    start: int
    text: str


def sentence_spans(text: str) -> Iterator[tuple[int, int, int]]:
    """Each sentence's first line, its start and its end."""
    lines = [_Line(n, match.start(), match[1]) for n, match in enumerate(_LINE.finditer(text), 1) if match[1].strip()]
    starts = [line.start for line in lines]
    ends_with_dots = bool(_FINAL_DOT.search(text))
    for start, end in _paragraphs(lines, text):
        paragraph = text[start:end]
        cuts = _cuts(paragraph, ends_with_dots and not _PLAIN_FULL_STOP.search(paragraph))
        for left, right in zip([0, *cuts], [*cuts, len(paragraph)], strict=True):
            piece = paragraph[left:right].lstrip()
            if piece:
                first = start + right - len(piece)
                yield lines[bisect_right(starts, first) - 1].number, first, first + len(piece.rstrip())


def _cuts(paragraph: str, at_dots: bool) -> list[int]:
    enclosed = list(_enclosures(paragraph))
    openings = {start for start, _ in enclosed}
    whole = SpanIndex(span for span in (_kept_whole(paragraph, *span) for span in enclosed) if span)
    cuts = []
    for match in _SENTENCE_END.finditer(paragraph):
        # A straight quotation mark after the stop may open the next sentence.
        cut = next((place for place in range(*match.span()) if place in openings), match.end())
        inside = whole.encloses((cut - 1, cut + 1))
        goes_on = paragraph.startswith(tuple("，、；：,;"), cut)
        if not inside and not goes_on and (at_dots or not match["dot"]):
            cuts.append(cut)
    return cuts


def _enclosures(paragraph: str) -> Iterator[Span]:
    """Each pair of brackets or quotation marks that is both opened and closed, with the marks."""
    awaited: dict[str, list[int]] = {closer: [] for closer in _CLOSER_OF.values()}
    for match in _MARK.finditer(paragraph):
        place, mark = match.start(), "）" if match[0] == ")" else match[0]
        if mark == '"':
            mark = _straight_as_curly(paragraph, place, awaited["”"])
        if awaited.get(mark):
            yield awaited[mark].pop(), place + 1
        elif mark in _CLOSER_OF:
            if mark == "“" and _opens_speech(paragraph, place):
                awaited["”"].clear()  # what is still open was never closed
            awaited[_CLOSER_OF[mark]].append(place)


def _straight_as_curly(paragraph: str, place: int, opened: Sequence[int]) -> str:
    """A speech closes after its last stop, so a straight mark elsewhere in it opens a quoted word."""
    if not opened or _opens_speech(paragraph, place):
        return "“"
    after_stop = paragraph[place - 1] in f"{_STOPS}.．…"
    return "”" if after_stop or not _opens_speech(paragraph, opened[-1]) else "“"


def _opens_speech(paragraph: str, place: int) -> bool:
    return paragraph.endswith((":", "："), 0, place)


def _kept_whole(paragraph: str, start: int, end: int) -> Span | None:
    """The stretch within which no sentence ends, if the enclosure is short."""
    is_bracket = paragraph[start] in _BRACKETS
    if end - start > (_LONGEST_ASIDE if is_bracket else _LONGEST_SHORT_SPEECH):
        return None
    # The sentence goes on after 《快跑！》 and 喊了一声“爹！”, but not after 他说：“走吧！” or （见下。）
    within_sentence = paragraph[start] in "《〈" or (start > 0 and paragraph[start - 1].isalnum())
    is_complete = paragraph[end - 2] in "。．"
    return start, end + (within_sentence and not is_complete)


def _paragraphs(lines: Sequence[_Line], text: str) -> Iterator[Span]:
    """A line break ends a paragraph, unless it follows a comma or the text is wrapped at a fixed width."""
    wrapped = _wrapped_throughout(lines, text) | _wrapped_passages(lines)
    first = 0
    for index, line in enumerate(lines):
        gap = lines[index + 1].number - line.number if index + 1 < len(lines) else None
        # Some wrapped files have an empty line after every line.
        if not (gap == 1 and line.text.rstrip().endswith(("，", "、")) or gap in (1, 2) and index in wrapped):
            yield lines[first].start, line.start + len(line.text)
            first = index + 1


def _wrapped_throughout(lines: Sequence[_Line], text: str) -> set[int]:
    """The full lines, if the text has many unfinished ones of nearly one length, and is no list of headlines."""
    unfinished = [len(line.text) for line in lines if _is_broken(line.text)]
    width = max(Counter(unfinished).items(), key=lambda item: (item[1], item[0]), default=(0, 0))[0]
    full = sum(_is_near(length, width) for length in unfinished)
    if full < max(_FEWEST_WRAPPED_LINES, 0.7 * len(unfinished)) or 4 * len(_SENTENCE_END.findall(text)) < full:
        return set()
    return {n for n, line in enumerate(lines) if _is_near(len(line.text), width) or line.text.endswith(("，", "、"))}


def _wrapped_passages(lines: Sequence[_Line]) -> set[int]:
    """The same for a passage among long paragraphs, such as a letter in a novel: its lines hold ends of sentences."""
    wrapped: set[int] = set()
    first = 0
    for end in range(1, len(lines) + 1):
        if end == len(lines) or not _is_near(len(lines[end].text), len(lines[first].text)):
            broken = [index for index in range(first, end) if _is_broken(lines[index].text)]
            with_stops = sum(bool(_SENTENCE_END.search(lines[index].text)) for index in broken)
            if len(broken) > 1 and 2 * with_stops >= len(broken):
                wrapped.update(broken)
            first = end
    return wrapped


def _is_near(length: int, width: int) -> bool:
    return 0.9 * width <= length <= 1.1 * width


def _is_broken(line: str) -> bool:
    return len(line) >= _SHORTEST_WRAPPED_LINE and line.rstrip(_CLOSING + " \t")[-1:] not in f"{_STOPS}.．…：:"
