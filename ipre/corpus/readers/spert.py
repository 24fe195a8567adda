"""SpERT's records of tokens, entities and relations, and its types file."""

from collections.abc import Iterable, Mapping
from itertools import accumulate
from pathlib import Path
from typing import Any

from ipre.corpus.readers.cells import join_tokens
from ipre.corpus.readers.json_records import json_records
from ipre.corpus.records import Document, Entity, Link, is_chinese
from ipre.errors import IpreError
from ipre.utils.files import read_text


def spert_document(number: str, record: Mapping[str, Any]) -> Document:
    """One record as a document. A malformed one raises the built-in error that says what is wrong."""
    tokens = record["tokens"]
    if isinstance(tokens, str) or (all(len(token) == 1 for token in tokens) and is_chinese("".join(tokens))):
        text, words = "".join(tokens), []
        spans = [(place, place + 1) for place in range(len(text))]
    elif is_chinese("".join(tokens)):
        text, spans = join_tokens(tokens)
        words = spans
    else:
        text = " ".join(tokens)
        ends = accumulate(len(token) + 1 for token in tokens)
        words = spans = [(end - len(token) - 1, end - 1) for token, end in zip(tokens, ends, strict=True)]

    entities = []
    for entity in record.get("entities", ()):
        first, last = int(entity["start"]), int(entity["end"])
        if not 0 <= first < last <= len(spans):
            raise ValueError(f"the entity from {first} to {last} is outside the {len(spans)} tokens")
        start, end = spans[first][0], spans[last - 1][1]
        entities.append(Entity(text[start:end], str(entity["type"]), start, end))
    links = [Link(str(link["type"]), int(link["head"]), int(link["tail"])) for link in record.get("relations", ())]
    if any(not 0 <= index < len(entities) for link in links for index in (link.head, link.tail)):
        raise ValueError(f"a relation points outside the {len(entities)} entities")
    labelled = {"entities", "relations"} <= record.keys()
    return Document(number, text, tuple(entities), tuple(links), tuple(words), labelled=labelled)


def types_files(data: Path) -> list[Path]:
    """The files beside a data file, or in a folder of texts, that describe the relations."""
    return sorted((data if data.is_dir() else data.parent).glob("*types.json"))


def symmetric_relations(paths: Iterable[Path]) -> set[str]:
    """The relations that the types files mark as symmetric."""
    symmetric: set[str] = set()
    for path in paths:
        for _, types in json_records(read_text(path), str(path)):
            try:
                symmetric |= {name for name, about in types["relations"].items() if about.get("symmetric")}
            except (KeyError, AttributeError) as error:
                raise IpreError(f'{path} needs {{"relations": {{NAME: {{"symmetric": true}}}}}}. Mend it.') from error
    return symmetric
