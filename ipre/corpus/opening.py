"""Recognising what `--data` points to."""

import os
from pathlib import Path

from ipre.corpus.corpus import Corpus
from ipre.corpus.readers.documents import DocumentCorpus, holds_documents
from ipre.corpus.readers.official import OfficialCorpus, official_files
from ipre.corpus.readers.pairs import Source
from ipre.corpus.records import Schema
from ipre.corpus.user_data import DataOptions, OwnCorpus, split_files
from ipre.errors import IpreError


def open_corpus(data: Source, options: DataOptions, like: Schema | None = None, alone_as: str = "train") -> Corpus:
    """Open a folder of splits, or one table as the split `alone_as`."""
    if not isinstance(data, str | os.PathLike):
        return OwnCorpus({alone_as: data}, Path("the records"), options, like)
    path = Path(data)
    if path.is_file():
        return _of_files({alone_as: path}, path, options, like)
    if not path.is_dir():
        raise IpreError(
            f"There is no data at {path}. Point --data to your file or folder, or get IPRE with `ipre fetch-data`."
        )
    if official_files(path):
        _refuse_options(options, f"{path} holds official IPRE files")
        return OfficialCorpus(path)
    if not (files := split_files(path)):
        raise IpreError(
            f"{path} holds neither the official IPRE files nor files named train, dev or test (.csv, .tsv, .xlsx, "
            ".jsonl). Rename yours, point --data to one file, or get IPRE with `ipre fetch-data`."
        )
    return _of_files(files, path, options, like)


def _of_files(files: dict[str, Path], path: Path, options: DataOptions, like: Schema | None) -> Corpus:
    if not holds_documents(files.get("train") or next(iter(files.values()))):
        return OwnCorpus(files, path, options, like)
    _refuse_options(options, f"{path} holds entities and relations")
    return DocumentCorpus(files, path, like)


def _refuse_options(options: DataOptions, because: str) -> None:
    if options != DataOptions():
        raise IpreError(f"{because}. Leave out --per-sentence, --columns, --na-label and --sheet.")
