"""The files of the official IPRE release, in nested folders or one flat one."""

import gc
import re
from collections.abc import Iterator, Mapping, Set
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from ipre.corpus.corpus import Corpus
from ipre.corpus.records import Answer, Bag, Schema, Sentence, Split, undo_spacing
from ipre.errors import IpreError, first_few
from ipre.utils.files import read_text

_OFFICIAL_NAME = re.compile(r"(sent|sent_relation|bag_relation)_(train|dev|test)(_\d+)?\.txt|relation2id\.txt")
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")


def official_files(folder: Path) -> dict[str, Path]:
    """The release's files in a folder and its split folders, by lower-case name."""
    places = [
        folder,
        *(p for p in sorted(folder.iterdir()) if p.is_dir() and p.name.lower() in ("train", "dev", "test")),
    ]
    files: dict[str, Path] = {}
    for path in (path for place in places for path in sorted(place.iterdir())):
        name = path.name.lower()
        if _OFFICIAL_NAME.fullmatch(name):
            if name in files and files[name].read_bytes() != path.read_bytes():
                raise IpreError(f"{files[name]} and {path} differ. Keep only the one that should be read.")
            files.setdefault(name, path)
    return files


def read_fields(path: Path, columns: tuple[str, ...], optional: int = 0) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and tab-separated fields of each line that is not empty."""
    required = len(columns) - optional
    # Text that has been through a web page or a word processor comes back with no-break spaces.
    text = re.sub("[\xa0\u2007\u202f]", " ", read_text(path))
    for number, line in enumerate(text.split("\n"), 1):
        if line := line.strip():
            fields = line.split("\t") if len(columns) > 2 else line.split(None, 1)
            if len(fields) < required:
                raise IpreError(
                    f"{path}, line {number}: found {len(fields)} of the {len(columns)} tab-separated columns "
                    f"({', '.join(columns)}). Complete the line or delete it."
                )
            if len(fields) > len(columns):
                raise IpreError(
                    f"{path}, line {number}: a {_ORDINALS[len(columns)]} column follows the {columns[-1]}. "
                    "Remove that column, or the tab before it."
                )
            yield number, fields


class AnswerParser:
    """Turns relation numbers such as "0 12" into an answer, and shares equal answers."""

    def __init__(self, schema: Schema) -> None:
        self._na = schema.na or "NA"
        self._names = {number: name for name, number in schema.result_numbers.items()}
        self._seen: dict[str, Answer] = {}

    def parse(self, field: str, path: Path, line: int) -> Answer:
        """The answer in a field. `path` and `line` name its place in an error."""
        if field not in self._seen:
            if unknown := [number for number in field.split() if number not in self._names]:
                raise IpreError(
                    f"{path}, line {line}: unknown relation '{unknown[0]}'. Use the numbers in relation2id.txt, "
                    "separated by spaces."
                )
            if len(set(field.split())) < len(field.split()):
                raise IpreError(f"{path}, line {line}: a relation is repeated in '{field}'. Give each once.")
            self._seen[field] = frozenset(self._names[number] for number in field.split()) - {self._na}
        return self._seen[field]


class OfficialCorpus(Corpus):
    """A folder laid out as the official release is."""

    def __init__(self, path: Path) -> None:
        self._files = official_files(path)
        super().__init__(path, self._files.values())

    @cached_property
    def schema(self) -> Schema:
        path = self._file("relation2id.txt")
        numbers: dict[str, str] = {}
        used = set()
        for line, (name, number) in read_fields(path, ("name", "number")):
            if not number.isdecimal() or name in numbers or number in used:
                raise IpreError(f"{path}, line {line}: each line needs a name and a number that no other line has.")
            numbers[name] = number
            used.add(number)
        na = next((name for name in numbers if name.upper() == "NA"), None)
        if na is None:
            raise IpreError(f"{path} does not list NA, the label for no relation. Add the line 'NA<tab>0'.")
        return Schema(tuple(name for name in numbers if name != na), na, numbers=numbers)

    def has(self, name: str) -> bool:
        return any(f"_{name}" in file for file in self._files)

    def gold(self, name: str, track: str) -> dict[str, Answer]:
        """Needs only the label files, not the text."""
        if track == "sent":
            labels = self._sentence_labels(name)
            if f"bag_relation_{name}.txt" in self._files:
                self._check_labelled(name, labels, {one for line in self._bag_lines(name) for one in line[4].split()})
        else:
            labels = {bag_id: answer for _, bag_id, _, _, _, answer in self._bag_lines(name) if answer is not None}
        if not labels:
            raise self._no_labels(name)
        return labels

    def _read(self, name: str) -> Split:
        with _garbage_collection_paused():
            bag_lines = self._bag_lines(name)
            sentences, pairs, labels = self._sentences(name)
            order = list(sentences)
            path = self._file(f"bag_relation_{name}.txt")
            bags = []
            for line, bag_id, head, tail, sentence_ids, answer in bag_lines:
                members = []
                for sentence_id in sentence_ids.split():
                    if sentence_id not in sentences:
                        cause = "is in a bag already" if sentence_id in pairs else f"is in no sent_{name} file"
                        raise IpreError(
                            f"{path}, line {line}: sentence {sentence_id} {cause}. Mend the id or the file."
                        )
                    if pairs[sentence_id] != f"{head}\t{tail}":
                        raise IpreError(
                            f"{path}, line {line}: the bag names {head} and {tail}, but sentence {sentence_id} names "
                            f"{' and '.join(pairs[sentence_id].split(chr(9)))}. Use files of one release."
                        )
                    members.append(sentences.pop(sentence_id))
                bags.append(Bag(bag_id, _plain(head), _plain(tail), tuple(members), answer))
        if sentences:
            raise IpreError(f"{path} has no bag for the sentences {first_few(list(sentences))}. Add their bags.")
        self._check_labelled(name, labels, pairs.keys())
        return Split(name, bags, "sentence", order)

    def _file(self, name: str) -> Path:
        if name not in self._files:
            raise IpreError(f"{self.path} has no {name}. Add it, or get the official files with `ipre fetch-data`.")
        return self._files[name]

    def _bag_lines(self, name: str) -> list[tuple[int, str, str, str, str, Answer | None]]:
        path = self._file(f"bag_relation_{name}.txt")
        parser = AnswerParser(self.schema)
        lines: dict[str, tuple[int, str, str, str, str, Answer | None]] = {}
        for line, fields in read_fields(path, ("bag id", "head", "tail", "sentence ids", "relations"), optional=1):
            bag_id = fields[0].strip()
            if bag_id in lines:
                raise repeated_id(path, line, bag_id)
            answer = parser.parse(fields[4], path, line) if len(fields) == 5 else None
            lines[bag_id] = line, bag_id, fields[1].strip(), fields[2].strip(), fields[3], answer
        if not lines:
            raise IpreError(f"{path} is empty. It needs one line for each bag.")
        _check_all_or_none(path, [fields[0] for fields in lines.values() if fields[5] is None], len(lines))
        return list(lines.values())

    def _sentence_labels(self, name: str) -> dict[str, Answer]:
        path = self._files.get(f"sent_relation_{name}.txt")
        labels: dict[str, Answer] = {}
        if path is not None:
            parser = AnswerParser(self.schema)
            bare = []
            for line, fields in read_fields(path, ("sentence id", "relations"), optional=1):
                if fields[0] in labels:
                    raise repeated_id(path, line, fields[0])
                if len(fields) == 1:
                    bare.append(line)
                else:
                    labels[fields[0]] = parser.parse(fields[1], path, line)
            _check_all_or_none(path, bare, len(labels) + len(bare))
        return labels

    def _sentences(self, name: str) -> tuple[dict[str, Sentence], dict[str, str], dict[str, Answer]]:
        """By id: each sentence, the pair that it names, and its label."""
        whole = f"sent_{name}.txt"
        parts = sorted((key for key in self._files if key.startswith(f"sent_{name}_")), key=lambda k: (len(k), k))
        labels = self._sentence_labels(name)
        sentences: dict[str, Sentence] = {}
        pairs = {}
        for path in map(self._file, [whole] if whole in self._files or not parts else parts):
            for line, (sentence_id, head, tail, text) in read_fields(path, ("sentence id", "head", "tail", "sentence")):
                sentence_id = sentence_id.strip()
                if sentence_id in sentences:
                    raise repeated_id(path, line, sentence_id)
                sentences[sentence_id] = Sentence(sentence_id, text, labels.get(sentence_id), True)
                pairs[sentence_id] = f"{head.strip()}\t{tail.strip()}"
        return sentences, pairs, labels

    def _check_labelled(self, name: str, labels: Mapping[str, Answer], ids: Set[str]) -> None:
        if labels and labels.keys() != ids:
            path = self._files[f"sent_relation_{name}.txt"]
            if missing := sorted(ids - labels.keys()):
                raise IpreError(f"{path} has no label for {first_few(missing, 3)}. Add a line for each sentence.")
            raise IpreError(
                f"{path} labels unknown sentences: {first_few(sorted(labels.keys() - ids), 3)}. Delete them."
            )


def _plain(name: str) -> str:
    return undo_spacing(name) if " " in name else name


def repeated_id(path: Path, line: int, item_id: str) -> IpreError:
    """The error for an id that two lines have."""
    return IpreError(f"{path}, line {line}: the id {item_id} is repeated. Give each line an id of its own.")


def _check_all_or_none(path: Path, unlabelled_lines: list[int], total: int) -> None:
    if 0 < len(unlabelled_lines) < total:
        raise IpreError(
            f"{path}, line {first_few(unlabelled_lines)}: no relation, though other lines have one. "
            "Write 0 for no relation."
        )


@contextmanager
def _garbage_collection_paused() -> Iterator[None]:
    # Records hold no cycles, and scanning millions of them takes as long as reading them.
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
