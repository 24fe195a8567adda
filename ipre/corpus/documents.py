"""Data for joint extraction: sentences with their entities and relations."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from ipre.corpus.corpus import SourceCorpus
from ipre.corpus.merging import merged, merged_origin
from ipre.corpus.passages import read_passages
from ipre.corpus.readers.annotations import DUIE, annotation_format, origin_of
from ipre.corpus.readers.spert import symmetric_relations, types_files
from ipre.corpus.records import Document, Schema, Split, digest
from ipre.corpus.splits import dev_keys
from ipre.errors import IpreError


class DocumentCorpus(SourceCorpus[Path]):
    """Annotated texts. `like` is the schema of a trained model, which serves where there is no training file."""

    default_config = "ksbert"

    def __init__(self, files: Mapping[str, Sequence[Path]], path: Path, like: Schema | None) -> None:
        super().__init__(files, path)
        self._read_files: dict[str, Split] = {}
        self._like = like
        self._types_files = types_files(files[self._naming][0])
        self.files += self._types_files

    @cached_property
    def schema(self) -> Schema:
        if "train" not in self._sources and self._like is not None and self._like.entities:
            return self._like
        documents = self._whole(self._naming).documents
        relations = sorted({link.type for document in documents for link in document.links})
        entities = sorted({entity.type for document in documents for entity in document.entities})
        if not entities:
            raise IpreError(f"{self._sources[self._naming][0]} marks no entity. Add the labels.")
        symmetric = symmetric_relations(self._types_files)
        return Schema(
            tuple(relations), None, entities=tuple(entities), symmetric=tuple(r for r in relations if r in symmetric)
        )

    @property
    def training_fingerprint(self) -> str:
        symmetric = self.schema.symmetric
        return super().training_fingerprint + (f"-{digest(symmetric)}" if symmetric else "")

    def _read(self, name: str) -> Split:
        whole = self._whole(self._holding(name, ".json"))
        documents = whole.documents
        if name != "test" and self.dev_is_split_off:
            dev = dev_keys((d.text for d in documents), (d.text for d in documents if d.links), self.path)
            documents = [document for document in documents if (document.text in dev) == (name == "dev")]
        return Split(name, (), whole.origin, documents=documents)

    def _whole(self, name: str) -> Split:
        """All that this split's files hold, before any dev is split off."""
        if name not in self._read_files:
            forms = [(path, annotation_format(path) or DUIE) for path in self._sources[name]]
            names = [str(path) for path, _ in forms]

            def held_out() -> list[Document]:
                return [document for other in self._held_out_from(name) for document in self._whole(other).documents]

            documents = merged(names, [read_passages(*one) for one in forms], held_out)
            origin = origin_of(*forms[0]) if len(forms) == 1 else merged_origin(names)
            self._read_files[name] = Split(name, (), origin, documents=documents)
        return self._read_files[name]
