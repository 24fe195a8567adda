"""Recognising what `--data` points to."""

import os
from dataclasses import fields
from pathlib import Path

from ipre.corpus.corpus import Corpus
from ipre.corpus.documents import DocumentCorpus, holds_documents
from ipre.corpus.readers.official import OfficialCorpus, official_files
from ipre.corpus.readers.sources import Source
from ipre.corpus.records import Schema
from ipre.corpus.user_data import DataOptions, InstanceCorpus, split_files
from ipre.errors import Option, OptionError


def open_corpus(data: Source, options: DataOptions, like: Schema | None = None, alone_as: str = "train") -> Corpus:
    """Open a folder of splits, or one file or table as the split `alone_as`. `like` is a trained model's schema."""
    if not isinstance(data, str | os.PathLike):
        return InstanceCorpus({alone_as: data}, Path("the records"), options, like)
    path = Path(data)
    if path.is_file():
        return _of_files({alone_as: path}, path, options, like)
    if not path.is_dir():
        raise OptionError(
            f"There is no data at {path}.",
            "Point {} to your file or folder, or get IPRE with `ipre fetch-data`.",
            Option("data"),
        )
    official = official_files(path)
    # Other toolkits keep a relation2id.txt beside their own files.
    files = {} if official.keys() - {"relation2id.txt"} else split_files(path)
    if official and not files:
        _refuse_options(options, f"{path} holds official IPRE files.")
        return OfficialCorpus(path)
    if not files:
        raise OptionError(
            f"{path} holds neither the official IPRE files nor files named train, dev or test (.csv, .tsv, .xlsx, "
            ".jsonl).",
            "Rename yours, point {} to one file, or get IPRE with `ipre fetch-data`.",
            Option("data"),
        )
    return _of_files(files, path, options, like)


def _of_files(files: dict[str, Path], path: Path, options: DataOptions, like: Schema | None) -> Corpus:
    if not holds_documents(files.get("train") or next(iter(files.values()))):
        return InstanceCorpus(files, path, options, like)
    _refuse_options(options, f"{path} holds entities and relations.")
    return DocumentCorpus(files, path, like)


def _refuse_options(options: DataOptions, because: str) -> None:
    if given := [Option(field.name) for field in fields(options) if getattr(options, field.name) != field.default]:
        raise OptionError(because, f"Leave out {' and '.join(['{}'] * len(given))}.", *given)
