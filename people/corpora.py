"""The public corpora that the labels refer to, and the text that must not be trained on."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from ipre.api import corpus_of
from ipre.corpus.records import Split

# A text that shares this many letters in a row with a dev or test text is left out.
_SHARED_RUN = 16
_HELD_OUT = (
    *("names/dev.jsonl", "names/test.jsonl", "duie-people/dev.jsonl", "wiki-people/dev.jsonl"),
    *("people14/train.jsonl", "people14/test.jsonl"),
)


def read_json_lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


class Corpora:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def records(self, name: str) -> list[dict[str, Any]]:
        return read_json_lines(self.folder / name)

    @cached_property
    def ipre_lite(self) -> Split:
        return corpus_of(self.folder / "ipre-lite").split("train")

    @cached_property
    def people12(self) -> list[list[str]]:
        """Head, tail, relation and sentence."""
        lines = (self.folder / "people12" / "rows.tsv").read_text(encoding="utf-8").split("\n")
        return [line.split("\t") for line in lines if line]

    @cached_property
    def texts(self) -> dict[tuple[str, str], tuple[str, str]]:
        """The title and the text, by source and id."""
        texts = {("people12", str(n)): ("", row[3]) for n, row in enumerate(self.people12, 1)}
        texts |= {("ipre-lite", s.id): ("", s.text) for bag in self.ipre_lite.bags for s in bag.sentences}
        for source, file in (("duie-people", "train"), ("wiki-people", "unlabelled")):
            for record in self.records(f"{source}/{file}.jsonl"):
                texts[source, record["id"]] = record.get("title") or "", record["text"]
        return texts

    def is_held_out(self, text: str) -> bool:
        """Whether the text repeats part of any corpus's dev or test text, of people14 or of the novel."""
        return not self._held_out.isdisjoint(_runs(text))

    @cached_property
    def _held_out(self) -> set[str]:
        texts = [record["text"] for name in _HELD_OUT for record in self.records(name)]
        lite = corpus_of(self.folder / "ipre-lite")
        texts += [s.text for name in ("dev", "test") for bag in lite.split(name).bags for s in bag.sentences]
        texts.append((self.folder / "novel" / "hongloumeng.txt").read_text(encoding="utf-8"))
        return {run for text in texts for run in _runs(text)}


def _runs(text: str) -> Iterator[str]:
    letters = re.sub(r"[\W_]+", "", text)
    return (letters[start : start + _SHARED_RUN] for start in range(max(1, len(letters) - _SHARED_RUN + 1)))
