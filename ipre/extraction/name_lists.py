"""A user's list of people and their other names."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from ipre.corpus.gazetteer import folded
from ipre.corpus.readers.cells import MAX_NAME_CHARACTERS, Grid, check_characters, trimmed
from ipre.corpus.readers.columns import header_key
from ipre.corpus.readers.delimited import SEPARATORS, delimited_grid, without_fence
from ipre.corpus.readers.in_memory import as_records, is_data_frame
from ipre.corpus.readers.json_records import is_json, json_values
from ipre.corpus.readers.workbook import OTHER_WORKBOOKS, WORKBOOKS, workbook_grids
from ipre.errors import IpreError, first_few
from ipre.utils.files import read_text
from ipre.utils.progress import log

Names: TypeAlias = str | os.PathLike[str] | Mapping[str, Iterable[str]] | Iterable[str | Iterable[str]]
_Person = list[str]  # the name that they go by, and then the others

_NAME_HEADER = re.compile(
    "(full|person|character)?names?|person|people|characters?|(人物|角色)?(姓名|名字|名称|名稱)|人名|人物名?|角色名?|全名"
)
_ALIAS_HEADER = re.compile(
    r"(alias(es)?|aka|nicknames?|othernames?|(其他|其它)?([别別][名称稱号號]|[又小原本艺藝笔筆化乳]名|曾用名|英文名|"
    r"[绰綽外][号號]|[昵暱简簡][称稱]|[称稱][呼谓謂]|表?字|[号號])|其[他它](名字|名称))[\d一二三四五]*"
)
_HEADER_WITHIN = 5
_SEPARATOR = re.compile(r"[\t\n,，、;；|/=:：()（）]")
# A space separates Chinese names of two characters or more. It pads 王　明, and joins the parts of a Latin name.
_SEPARATING_SPACE = re.compile(r"(?<=[\u3400-\u9fff]{2}) (?![·•])|(?<![·•]) (?=[\u3400-\u9fff]{2})")
_PADDING = re.compile(r"(?<=[\u3400-\u9fff·•]) | (?=[·•])")
_NUMBERING = re.compile(r"^\W*\d+\s*[.．、,，)）\t ]|^\s*[-*•]\s")
# How a line of a jieba dictionary ends: a count, a part of speech, or both.
_COUNT_AND_TAG = re.compile(r" (?:\d+(?: [a-zA-Z]{1,4})?|n|n[rstz]|nr[tfj]|nrfg|PER)$")
_NO_NAME = re.compile(r"[\W\d_]*|[男女]|(?i:n/?a|null|none|nan)|[无無]")


def read_names(names: Names) -> dict[str, str]:
    """From each spelling, as `folded` writes it, to the person whom it stands for.

    `names` is the path of a file, a dict from each person to their other names, a list or a DataFrame. An alias that
    several people share is left out, with a warning.
    """
    source = os.fspath(names) if isinstance(names, str | os.PathLike) else "names"
    people = _in_file(Path(names)) if isinstance(names, str | os.PathLike) else _in_value(names, source)
    person_of: dict[str, str] = {}
    claims: dict[str, dict[str, str]] = defaultdict(dict)
    for name, *aliases in filter(None, people):
        for spelling in (name, *aliases):
            if len(spelling) > MAX_NAME_CHARACTERS:
                raise IpreError(
                    f"{source}: '{spelling[:20]}…' is over the {MAX_NAME_CHARACTERS} characters that a name may have. "
                    "Write one person a line."
                )
            check_characters(spelling, source)
        person = person_of.setdefault(folded(name), name)
        for alias in aliases:
            claims[folded(alias)][person] = alias
    if len(person_of) < 2:
        raise IpreError(f"{source} lists fewer than two people. Write one person a line, with their other names.")

    shared = []
    for key, claimants in claims.items():
        # A person's own name stays theirs.
        bearers = list(dict.fromkeys([person_of[key], *claimants] if key in person_of else claimants))
        if len(bearers) == 1:
            person_of[key] = bearers[0]
        else:
            shared.append(f"{next(iter(claimants.values()))} ({first_few(bearers, 3)})")
    if shared:
        log.warning("%s: an alias of several people is set aside: %s.", source, first_few(shared, 10, "; "))
    return person_of


def _in_file(path: Path) -> Iterable[_Person]:
    if path.suffix.lower() in (*WORKBOOKS, *OTHER_WORKBOOKS):
        grids = workbook_grids(path).values()
        # Beside a sheet with a header, one without holds something else.
        headed = [grid for grid in grids if _header_place(grid) is not None]
        return [person for grid in headed or grids for person in _in_grid(grid)]
    text = read_text(path)
    if is_json(path, text) or re.match(r'[\s\[]*\[\s*"', text):
        values = [value for _, value in json_values(text, str(path))]
        return _in_value(values[0] if len(values) == 1 else values, str(path))

    def header_width(separator: str) -> int:
        top = delimited_grid(text[:100_000], separator, _HEADER_WITHIN)
        return 0 if (place := _header_place(top)) is None else len(top[place][1])

    if header_width(separator := max((*SEPARATORS, "、"), key=header_width)):
        return _in_grid(delimited_grid(text, separator))
    lines = [line for line in without_fence(text).split("\n") if line.strip() and not line.startswith("#")]
    if _header_place(words := [(number, line.split()) for number, line in enumerate(lines)]) is not None:
        return _in_grid(words)
    return (
        _names_in(_COUNT_AND_TAG.sub("", re.sub(r"[^\S\t]+", " ", _NUMBERING.sub("", line)).rstrip())) for line in lines
    )


def _header_place(grid: Grid) -> int | None:
    for place, (_, cells) in enumerate(grid[:_HEADER_WITHIN]):
        if any(_is(_NAME_HEADER, cell) for cell in cells):
            return place
    return None


def _is(kind: re.Pattern[str], header: object) -> bool:
    return bool(kind.fullmatch(header_key(trimmed(header)[:40]).lstrip("#")))


def _in_grid(grid: Grid) -> Iterator[_Person]:
    """Under a header only the columns of names and aliases count, with the unnamed columns that follow them."""
    if (start := _header_place(grid)) is None:
        yield from (_names_in(cells) for _, cells in grid)
        return
    if start:
        log.info("In the list of names, what stands above row %d is taken as a title.", grid[start][0])
    header = grid[start][1]
    first = next(place for place, cell in enumerate(header) if _is(_NAME_HEADER, cell))
    counts = [False]
    for cell in header:
        counts.append(_is(_NAME_HEADER, cell) or _is(_ALIAS_HEADER, cell) if trimmed(cell) else counts[-1])
    for _, cells in grid[start + 1 :]:
        if cells != header and (names := _names_in(cells[first : first + 1])) and not names[0].startswith("#"):
            yield names + _names_in([cell for n, cell in enumerate(cells, 1) if counts[min(n, len(header))]])


def _in_value(value: Any, source: str) -> Iterator[_Person]:
    """The people in a Python or JSON value."""
    if is_data_frame(value):
        header = list(value.columns)
        rows = [list(record.values()) for record in as_records(value)]
        yield from _in_grid(list(enumerate([header, *rows] if _header_place([(0, header)]) == 0 else rows)))
    elif isinstance(value, Mapping) and not _is_record(value):
        for name, about in value.items():
            if isinstance(about, Mapping):
                about = [aliases for key, aliases in about.items() if _is(_ALIAS_HEADER, key)]
            if isinstance(about, list) and any(isinstance(entry, Mapping) for entry in about):
                yield from _in_value(about, source)  # {"people": [...]}
            else:
                yield _as_given([name]) + (_names_in(about) if isinstance(about, str) else _as_given(about))
    else:
        for entry in value if isinstance(value, Iterable) and not isinstance(value, str | Mapping) else [value]:
            if not isinstance(entry, Mapping):
                yield _as_given(entry)
            elif _is_record(entry):
                yield from _in_grid([(0, list(entry)), (1, list(entry.values()))])
            elif len(entry) == 1:
                yield from _in_value(entry, source)
            else:
                raise IpreError(
                    f"{source}: a record has no key called name, only {first_few(list(entry))}. Rename one."
                )


def _is_record(value: Mapping[Any, Any]) -> bool:
    return any(_is(_NAME_HEADER, key) and not isinstance(cell, list) for key, cell in value.items())


def _as_given(value: object) -> list[str]:
    """The names in a string or in nested lists, each string being one."""
    if not isinstance(value, str):
        return [name for part in value for name in _as_given(part)] if isinstance(value, Iterable) else []
    name = _PADDING.sub("", " ".join(trimmed(value).strip('"').split()))
    return [name] if name else []


def _names_in(cell: object) -> list[str]:
    """The names in a cell, or a list of cells, where people type several in one."""
    if not isinstance(cell, str):
        return [name for part in cell for name in _names_in(part)] if isinstance(cell, Sequence) else []
    if _NO_NAME.fullmatch(trimmed(cell)):
        return []
    parts = (name for part in _SEPARATOR.split(cell) for name in _SEPARATING_SPACE.split(" ".join(part.split())))
    return [name for name in _as_given(parts) if not _NO_NAME.fullmatch(name)]
