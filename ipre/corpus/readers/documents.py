"""Data for joint extraction: SpERT JSON and DuIE JSON Lines."""

import re
from collections.abc import Mapping
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any

from ipre.corpus.mentions import closest_pair, find_name, lies_within
from ipre.corpus.readers.json_rows import join_tokens, json_records
from ipre.corpus.readers.rows import MAX_SENTENCE_CHARACTERS, check_characters
from ipre.corpus.records import Document, Entity, Link, Schema, Span, Split, is_chinese
from ipre.corpus.splits import dev_keys
from ipre.corpus.user_data import SourceCorpus
from ipre.errors import IpreError, first_few
from ipre.utils.files import read_text

_DOCUMENT_KEY = re.compile(r'"spo_list"\s*:|"entities"\s*:\s*\[')
_UNTYPED = "entity"


def holds_documents(path: Path) -> bool:
    if path.suffix.lower() not in (".json", ".jsonl", ".ndjson") or not _DOCUMENT_KEY.search(text := read_text(path)):
        return False
    return any(
        "spo_list" in record or {"tokens", "entities"} <= record.keys() for _, record in json_records(text, str(path))
    )


class DocumentCorpus(SourceCorpus[Path]):
    default_config = "ksbert"

    def __init__(self, files: Mapping[str, Path], path: Path, like: Schema | None) -> None:
        super().__init__(files, path)
        self._read_files: dict[Path, list[Document]] = {}
        self._like = like

    @cached_property
    def schema(self) -> Schema:
        if "train" not in self._sources and self._like is not None and self._like.entities:
            return self._like
        source = self._sources[self._naming]
        documents = self._documents(source)
        relations = sorted({link.type for document in documents for link in document.links})
        entities = sorted({entity.type for document in documents for entity in document.entities})
        if not entities:
            raise IpreError(f"{source} marks no entity. Add the labels.")
        symmetric = _symmetric_relations(source.parent)
        return Schema(
            tuple(relations), None, entities=tuple(entities), symmetric=tuple(r for r in relations if r in symmetric)
        )

    def _read(self, name: str) -> Split:
        path = self._sources[self._holding(name, ".json")]
        documents = self._documents(path)
        if name != "test" and self.dev_is_split_off:
            dev = dev_keys((d.text for d in documents), (d.text for d in documents if d.links), path)
            documents = [document for document in documents if (document.text in dev) == (name == "dev")]
        return Split(name, (), f"{path}, row", documents=documents)

    def _documents(self, path: Path) -> list[Document]:
        if path not in self._read_files:
            self._read_files[path] = read_documents(path)
        return self._read_files[path]


def read_documents(path: Path) -> list[Document]:
    documents = []
    for number, record in json_records(read_text(path), str(path)):
        try:
            document = _from_spert(str(number), record) if "tokens" in record else _from_duie(str(number), record)
            if len(document.text) > MAX_SENTENCE_CHARACTERS:
                raise ValueError(f"a sentence may have {MAX_SENTENCE_CHARACTERS:,} characters")
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
            cause = f"the key {error} is missing" if isinstance(error, KeyError) else str(error)
            raise IpreError(
                f"{path}, row {number}: {cause}. A SpERT record has tokens, entities and relations; "
                "a DuIE record has text and spo_list."
            ) from error
        check_characters(document.text, f"{path}, row {number}")
        keys = {"entities", "relations"} if "tokens" in record else {"spo_list"}
        documents.append(document._replace(labelled=keys <= record.keys()))
    bare = [document.id for document in documents if not document.labelled]
    if bare and any(document.entities for document in documents):
        raise IpreError(
            f"{path}, row {first_few(bare)}: entities and relations, or spo_list, is missing. "
            "Write an empty list where there are none."
        )
    if not documents:
        raise IpreError(f"{path} is empty. It needs one record for each sentence.")
    return documents


def _from_spert(number: str, record: Mapping[str, Any]) -> Document:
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
    return Document(number, text, tuple(entities), tuple(links), tuple(words))


def _from_duie(number: str, record: Mapping[str, Any]) -> Document:
    if not isinstance(record["text"], str):
        raise ValueError(f"the text is {record['text']!r:.40}")
    text = record["text"].strip()
    triples = []
    for triple in record.get("spo_list", ()):
        subject = str(triple["subject"]).strip(), triple.get("subject_type", _UNTYPED)
        objects, types = (
            value if isinstance(value, dict) else {"@value": value}
            for value in (triple["object"], triple.get("object_type", _UNTYPED))
        )
        # DuIE 2.0 gives some relations further slots, such as the work in which a role was played.
        for slot, name in objects.items():
            if name is None or triple["subject"] is None:
                raise ValueError("a subject or an object is null")
            relation = str(triple["predicate"]) if slot == "@value" else f"{triple['predicate']}_{slot}"
            triples.append((relation, subject, (str(name).strip(), types.get(slot, _UNTYPED))))

    names = dict.fromkeys(entity for _, *pair in triples for entity in pair)
    found = {name: find_name(name, text) for name, _ in names}
    every = [span for spans in found.values() for span in spans]

    def places(name: str) -> list[Span]:
        """Outside longer names where it can be."""
        free = [s for s in found[name] if not any(lies_within(s, longer) for longer in every)]
        return free or list(found[name]) or [(-1, -1)]

    mentions = [(name, kind, span) for name, kind in names for span in places(name)]
    links = []
    for relation, subject, target in triples:
        head, tail = closest_pair(places(subject[0]), places(target[0]))
        links.append(Link(relation, mentions.index((*subject, head)), mentions.index((*target, tail))))
    entities = [Entity(name if span[0] < 0 else text[slice(*span)], kind, *span) for name, kind, span in mentions]
    return Document(number, text, tuple(entities), tuple(links), by_name=True)


def _symmetric_relations(folder: Path) -> set[str]:
    """From SpERT's types file, if the folder has one."""
    symmetric: set[str] = set()
    for path in folder.glob("*types.json"):
        for _, types in json_records(read_text(path), str(path)):
            try:
                symmetric |= {name for name, about in types["relations"].items() if about.get("symmetric")}
            except (KeyError, AttributeError) as error:
                raise IpreError(f'{path} needs {{"relations": {{NAME: {{"symmetric": true}}}}}}. Mend it.') from error
    return symmetric
