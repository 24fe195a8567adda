"""Data for joint extraction: sentences with their entities and relations."""

import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from ipre.corpus.corpus import SourceCorpus
from ipre.corpus.readers.cells import MAX_SENTENCE_CHARACTERS, check_characters
from ipre.corpus.readers.duie import duie_document
from ipre.corpus.readers.json_records import JSON_SUFFIXES, is_json, json_records
from ipre.corpus.readers.spert import spert_document, symmetric_relations, types_files
from ipre.corpus.records import Document, Schema, Split, digest
from ipre.corpus.splits import dev_keys
from ipre.errors import IpreError, first_few
from ipre.utils.files import read_text

_DOCUMENT_KEY = re.compile(r'"spo_list"\s*:|"entities"\s*:\s*\[')


def holds_documents(path: Path) -> bool:
    """Whether the file holds SpERT or DuIE records."""
    if path.suffix.lower() not in (*JSON_SUFFIXES, ".txt"):
        return False
    text = read_text(path)
    if not (is_json(path, text) and _DOCUMENT_KEY.search(text)):
        return False
    return any(
        "spo_list" in record or {"tokens", "entities"} <= record.keys() for _, record in json_records(text, str(path))
    )


class DocumentCorpus(SourceCorpus[Path]):
    """SpERT or DuIE files. `like` is the schema of a trained model, which serves where there is no training file."""

    default_config = "ksbert"

    def __init__(self, files: Mapping[str, Path], path: Path, like: Schema | None) -> None:
        super().__init__(files, path)
        self._read_files: dict[Path, list[Document]] = {}
        self._like = like
        self._types_files = types_files(files[self._naming].parent)
        self.files += self._types_files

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
        symmetric = symmetric_relations(self._types_files)
        return Schema(
            tuple(relations), None, entities=tuple(entities), symmetric=tuple(r for r in relations if r in symmetric)
        )

    @property
    def training_fingerprint(self) -> str:
        symmetric = self.schema.symmetric
        return super().training_fingerprint + (f"-{digest(symmetric)}" if symmetric else "")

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
    """A SpERT or DuIE file's records, each with its row number as its id."""
    documents = []
    for number, record in json_records(read_text(path), str(path)):
        try:
            document = (spert_document if "tokens" in record else duie_document)(str(number), record)
            if len(document.text) > MAX_SENTENCE_CHARACTERS:
                raise ValueError(f"a sentence may have {MAX_SENTENCE_CHARACTERS:,} characters")
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
            cause = f"the key {error} is missing" if isinstance(error, KeyError) else str(error)
            raise IpreError(
                f"{path}, row {number}: {cause}. A SpERT record has tokens, entities and relations; "
                "a DuIE record has text and spo_list."
            ) from error
        labels = [entity.text + entity.type for entity in document.entities] + [link.type for link in document.links]
        check_characters("".join([document.text, *labels]), f"{path}, row {number}")
        documents.append(document)
    bare = [document.id for document in documents if not document.labelled]
    if bare and any(document.entities for document in documents):
        raise IpreError(
            f"{path}, row {first_few(bare)}: entities and relations, or spo_list, is missing. "
            "Write an empty list where there are none."
        )
    if not documents:
        raise IpreError(f"{path} is empty. It needs one record for each sentence.")
    return documents
