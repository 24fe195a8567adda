"""Dependency trees: from spaCy, through a cache, or from a CoNLL-U file."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import conllu

from ipre.corpus.records import Span
from ipre.errors import IpreError
from ipre.members.ksbert.lexicon import Word
from ipre.utils.files import read_text

MAX_LABELS = 256


class Tree(NamedTuple):
    words: Sequence[Span]
    heads: Sequence[int]  # each word's head, by index; a root is its own
    labels: Sequence[str]


class Unparsed(NamedTuple):
    text: str
    words: Sequence[Span]


class Parser(NamedTuple):
    labels: Sequence[str]
    parse: Callable[[Sequence[Unparsed]], list[Tree]]


def open_parser(name: str, chinese: bool, texts: Callable[[], Sequence[str]]) -> Parser:
    """`texts` gives the sentences to come, so that a file that lacks one is refused before training."""
    if Path(name).suffix.lower() in (".conllu", ".conll") or Path(name).is_file():
        return _from_file(Path(name), texts())
    return _from_spacy(("zh_core_web_sm" if chinese else "en_core_web_sm") if name == "auto" else name, chinese)


def _from_spacy(name: str, chinese: bool) -> Parser:
    import spacy
    from spacy.tokens import Doc

    # A package's folder holds the model one level down.
    source = next((path.parent for path in sorted(Path(name).glob("*/config.cfg"))), name)
    try:
        pipeline = spacy.load(source, exclude=["ner", "tagger", "attribute_ruler", "lemmatizer", "senter"])
        labels = pipeline.get_pipe("parser").labels
    except (OSError, ImportError, KeyError, ValueError) as error:
        package = name if name.isidentifier() else "zh_core_web_sm"
        raise IpreError(
            f"The parser '{name}' cannot be loaded: {str(error).splitlines()[0]}\nInstall it with `python -m spacy "
            f"download {package}`, set `parser` to a model's folder or a CoNLL-U file, or pass --set graph=false."
        ) from error
    if (pipeline.lang == "zh") != chinese:
        language = "Chinese" if chinese else "not Chinese"
        raise IpreError(f"The parser '{name}' is for '{pipeline.lang}', but the text is {language}. Choose another.")
    identity = hashlib.sha256(pipeline.get_pipe("parser").to_bytes(exclude=["vocab"])).hexdigest()
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ipre" / "parses.sqlite"
    cache.parent.mkdir(parents=True, exist_ok=True)

    def parse(sentences: Sequence[Unparsed]) -> list[Tree]:
        worded = [[text[slice(*word)] for word in words] for text, words in sentences]
        # Keyed by a hash, so that the cache holds none of the user's text.
        keys = [hashlib.sha256(json.dumps([identity, words]).encode()).hexdigest() for words in worded]
        try:
            with closing(sqlite3.connect(cache, timeout=120)) as database, database:
                database.execute("PRAGMA synchronous = OFF")
                database.execute("CREATE TABLE IF NOT EXISTS parses (key TEXT PRIMARY KEY, tree TEXT)")
                trees = dict(
                    row for key in keys for row in database.execute("SELECT * FROM parses WHERE key = ?", [key])
                )
                missing = {key: words for key, words in zip(keys, worded, strict=True) if key not in trees}
                parsed = pipeline.pipe((Doc(pipeline.vocab, words) for words in missing.values()), batch_size=128)
                for key, doc in zip(missing, parsed, strict=True):
                    trees[key] = json.dumps([[word.head.i for word in doc], [word.dep_ for word in doc]])
                database.executemany("INSERT OR IGNORE INTO parses VALUES (?, ?)", [(k, trees[k]) for k in missing])
        except sqlite3.Error as error:
            raise IpreError(
                f"The parse cache {cache} cannot be used: {error}. Delete it, or free some space."
            ) from error
        return [Tree(words, *json.loads(trees[key])) for (_, words), key in zip(sentences, keys, strict=True)]

    return Parser(labels, parse)


def _from_file(path: Path, texts: Sequence[str]) -> Parser:
    """Sentences are matched by their characters, spaces aside. The file's own words are the nodes."""
    try:
        sentences = [[word for word in s if isinstance(word["id"], int)] for s in conllu.parse(read_text(path))]
    except conllu.exceptions.ParseException as error:
        raise IpreError(f"{path} is not CoNLL-U: {error}. Each word needs its ten tab-separated columns.") from error
    by_text: dict[str, list[Any]] = {}
    for number, words in enumerate(sentences, 1):
        if any(word.get("head") not in range(len(words) + 1) or word.get("deprel") in (None, "_") for word in words):
            raise IpreError(f"{path}, sentence {number}: a word lacks a valid HEAD or DEPREL. Parse it again.")
        by_text[_squeezed("".join(word["form"] for word in words))] = words
    if absent := [text for text in texts if _squeezed(text) and _squeezed(text) not in by_text]:
        raise IpreError(
            f"{path} has no parse of {len(absent)} training sentences, such as '{absent[0][:80]}'. Add them."
        )

    def tree(text: str) -> Tree:
        visible = [place for place, character in enumerate(text) if not character.isspace()]
        words, spans, done = by_text[_squeezed(text)], [], 0
        for word in words:
            length = len(_squeezed(word["form"]))
            spans.append((visible[done], visible[done + length - 1] + 1) if length else (0, 0))
            done += length
        heads = [word["head"] - 1 if word["head"] else index for index, word in enumerate(words)]
        return Tree(spans, heads, [word["deprel"] for word in words])

    labels = sorted({word["deprel"] for words in sentences for word in words})
    return Parser(labels, lambda unparsed: [tree(text) for text, _ in unparsed])


def _squeezed(text: str) -> str:
    return "".join(text.split())


def parse_segmented(parser: Parser, texts: Sequence[str], words: Sequence[Sequence[Word]]) -> list[Tree]:
    """Each text's dependency tree over the given words."""
    return parser.parse([Unparsed(text, [word[:2] for word in own]) for text, own in zip(texts, words, strict=True)])
