"""brat's standoff format: a .txt file, and beside it an .ann file with one annotation a line."""

import re
from codecs import BOM_UTF8
from itertools import permutations
from pathlib import Path

from ipre.corpus.readers.offsets import Arrow, Mark, Remark, marked_document
from ipre.corpus.records import Document
from ipre.utils.files import read_text

_SPAN = re.compile(r"(T\S+)\s+(\S+) (\d+ \d+(?:;\d+ \d+)*)(?:\s+(.*))?")
_RELATION = re.compile(r"R\S+\s+(\S+) (\S+?):(\S+) (\S+?):(\S+)(?:\t.*)?")
_EQUIVALENCE = re.compile(r"\*\s+(\S+)((?: \S+){2,})")
_ATTRIBUTE_OR_NOTE = re.compile(r"[AMN]\d|#")
_EVENT = re.compile(r"E\d")


def brat_files(path: Path) -> list[Path]:
    """The .ann files in a folder and below it, or the one that a file is or has beside it."""
    if path.is_dir():
        return sorted(file for file in path.rglob("*.ann") if not file.name.startswith("."))
    return [path.with_suffix(".ann")] if path.suffix in (".ann", ".txt") and path.with_suffix(".ann").is_file() else []


def brat_document(number: str, annotations: Path, remark: Remark) -> Document:
    """An .ann file and its text as a document. A malformed line raises a ValueError."""
    marks, arrows = [], []
    lines = [line.strip() for line in read_text(annotations).split("\n")]
    for count, line in enumerate(lines, 1):
        if span := _SPAN.fullmatch(line):
            fragments = tuple((int(start), int(end)) for start, end in re.findall(r"(\d+) (\d+)", span[3]))
            marks.append(Mark(span[1], span[2], fragments, span[4]))
        elif relation := _RELATION.fullmatch(line):
            kind, first_role, first, _, second = relation.groups()
            if _EVENT.match(first) or _EVENT.match(second):
                remark("events are left out")
            else:
                arrows.append(Arrow(kind, second, first) if first_role == "Arg2" else Arrow(kind, first, second))
        elif equivalence := _EQUIVALENCE.fullmatch(line):
            arrows += [Arrow(equivalence[1], *ends) for ends in permutations(equivalence[2].split(), 2)]
        elif _EVENT.match(line):
            remark("events are left out")
        elif line and not _ATTRIBUTE_OR_NOTE.match(line):
            raise ValueError(f"line {count} is no annotation: {line!r:.40}")
    path = annotations.with_suffix(".txt")
    text = read_text(path, keep_line_ends=True)
    # brat counts a byte-order mark as a character.
    mark = "\ufeff" if path.read_bytes().startswith(BOM_UTF8) else ""
    # A text that nobody has worked on has an empty file.
    return marked_document(number, mark + text, marks, arrows, remark)._replace(labelled=any(lines))
