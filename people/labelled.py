"""The labels under `labels/`, joined to their texts. `GUIDE.md` has the conventions and the format."""

import re
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ipre.corpus.records import Span
from ipre.corpus.splits import fold_of
from ipre.extraction.context import Named
from ipre.extraction.sentences import split_sentences
from people.corpora import Corpora, read_json_lines

LABELS = Path(__file__).parent / "labels"
ROUNDS = [sorted((LABELS / f"round-{number}").glob("*.jsonl")) for number in (1, 2)]
# Each word of the guide: what A is to B if A is a man, and if a woman; then the IPRE relations of which it is one.
_TABLE = """
父 子 女 生父 | 母 子 女 生母 | 子 父 母 儿子 | 女 父 母 女儿
夫 妻 妻 现夫 | 妻 夫 夫 现妻 | 前夫 前妻 前妻 前夫 | 前妻 前夫 前夫 前妻
未婚夫 未婚妻 未婚妻 未婚夫 | 未婚妻 未婚夫 未婚夫 未婚妻
兄 弟 妹 哥哥 | 姐 弟 妹 姐姐 | 弟 兄 姐 弟弟 | 妹 兄 姐 妹妹 | 兄弟 兄弟 姐妹 哥哥 弟弟 | 姐妹 兄弟 姐妹 姐姐 妹妹
爷爷 孙子 孙女 爷爷 | 奶奶 孙子 孙女 奶奶 | 孙子 爷爷 奶奶 孙子 | 孙女 爷爷 奶奶 孙女
外公 外孙 外孙女 外公 | 外婆 外孙 外孙女 | 外孙 外公 外婆 孙子 | 外孙女 外公 外婆 孙女
叔伯 侄子 侄女 叔伯 | 姑妈 侄子 侄女 姑妈 | 侄子 叔伯 姑妈 侄子 | 侄女 叔伯 姑妈 侄女
舅舅 外甥 外甥女 舅舅 | 姨妈 外甥 外甥女 | 外甥 舅舅 姨妈 侄子 | 外甥女 舅舅 姨妈 侄女
儿媳 公公 婆婆 儿媳 | 公公 儿媳 儿媳 公公 | 婆婆 儿媳 儿媳 | 女婿 岳父 岳母 女婿 | 岳父 女婿 女婿 岳父 | 岳母 女婿 女婿
嫂子 姻亲 姻亲 嫂子 | 姻亲 姻亲 姻亲 | 朋友 朋友 朋友 朋友 | 喜欢 - - 喜欢 | - - - | 恋人 恋人 恋人 恋人
老师 学生 学生 老师 | 学生 老师 老师 学生
"""
WORDS = {
    word: ((of_man, of_woman), tuple(relations))
    for word, of_man, of_woman, *relations in map(str.split, re.split("[|\n]", _TABLE.strip()))
}
_VALIDATION_FOLDS = 14


class Fact(NamedTuple):
    head: str
    tail: str
    forward: tuple[str, ...]  # IPRE's relations, of which the tail is one to the head; none if IPRE has no word for it
    backward: tuple[str, ...]
    evidence: list[Span]  # the sentences that state it; none where the text is one sentence


class Labelled(NamedTuple):
    id: str
    title: Named
    text: Named  # people go by their number
    facts: list[Fact]
    is_passage: bool
    is_hard: bool  # written for the purpose, or drawn because a model was in doubt about it

    @property
    def is_validation(self) -> bool:
        """One text in fourteen chooses the epoch and the thresholds, and is not trained on."""
        return bool(fold_of([self.id], _VALIDATION_FOLDS)[0] == 0)

    def sentences(self) -> Iterator[tuple[Named, list[Fact], bool]]:
        """Each sentence as `extract` cuts it, the facts that it states, and whether it opens a paragraph."""
        if not self.is_passage:
            yield self.text, self.facts, True
            return
        for sentence in split_sentences(self.text.text):
            start, end = sentence.offset, sentence.offset + len(sentence.text)
            stated = [fact for fact in self.facts if any(a < end and start < b for a, b in fact.evidence)]
            yield self.text.part(start, end), stated, self.text.text[start - 1 : start] in ("", "\n")


def read_labels(path: Path, corpora: Corpora | None = None) -> list[Labelled]:
    """`corpora` is needed unless every record holds its own, model-written text."""
    is_hard = path in ROUNDS[1] or path.stem == "written"
    return [_joined(one, f"{path.stem}-{n}", corpora, is_hard) for n, one in enumerate(read_json_lines(path), 1)]


def _joined(record: Mapping[str, Any], place: str, corpora: Corpora | None, is_hard: bool) -> Labelled:
    title, text = "", record.get("text")
    if text is None:
        assert corpora is not None
        title, text = corpora.texts[record["source"], record["id"]]
        text = text[slice(*record.get("range", [None]))]
        if zlib.crc32(text.encode()) != record["crc32"]:
            raise ValueError(f"{place}: {record['source']} {record['id']} is not the text that was labelled.")

    def named(content: str, key: str) -> Named:
        people = enumerate(record["people"])
        return Named(content, sorted(((start, end), str(n)) for n, one in people for start, end in one.get(key, ())))

    facts = []
    for head, word, tail, *evidence in record["relations"]:
        is_woman = [record["people"][one]["sex"] == "f" for one in (head, tail)]
        reverses, forward = WORDS[("兄弟", "姐妹")[is_woman[1]] if word == "同胞" else word]
        backward = WORDS[reverses[is_woman[0]]][1]
        facts.append(Fact(str(head), str(tail), forward, backward, [(start, end) for start, end in evidence]))
    is_passage = "range" in record or any(fact.evidence for fact in facts)
    name = record.get("id", place)
    return Labelled(name, named(title, "in_title"), named(text, "mentions"), facts, is_passage, is_hard)
