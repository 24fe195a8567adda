"""Recognising what `--data` points to."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeAlias, Union

from ipre.corpus.corpus import SPLITS, Corpus
from ipre.corpus.documents import DocumentCorpus
from ipre.corpus.readers.annotations import annotation_format
from ipre.corpus.readers.brat import brat_files
from ipre.corpus.readers.in_memory import is_data_frame
from ipre.corpus.readers.official import OfficialCorpus, official_files
from ipre.corpus.readers.sources import Source
from ipre.corpus.records import Schema
from ipre.corpus.split_files import split_files
from ipre.corpus.user_data import DataOptions, InstanceCorpus
from ipre.errors import Option, OptionError

Sources: TypeAlias = Union[Source, Sequence[Source]]  # noqa: UP007


def open_corpus(
    data: Sources,
    options: DataOptions,
    like: Schema | None = None,
    alone_as: str = "train",
    joint: bool | None = None,
) -> Corpus:
    """Open a folder of splits, or files and tables as the split `alone_as`. Those beside a folder join its train.

    `like` is a trained model's schema. `joint` says whether annotated texts are read for joint extraction or as
    pairs; None leaves that to `like`, or else to their format.
    """
    given = [Path(one) if isinstance(one, str | os.PathLike) else one for one in _listed(data)]
    by_split = [_splits_in(one) if isinstance(one, Path) else None for one in given]
    if official := [one for one, splits in zip(given, by_split, strict=True) if splits == {}]:
        because = f"{official[0]} holds official IPRE files."
        if len(given) > 1:
            raise OptionError(because, "Give it as the only {}.", Option("data"))
        _refuse_options(options, because)
        return OfficialCorpus(Path(str(official[0])))

    sources: dict[str, list[Any]] = {}
    for one, splits in zip(given, by_split, strict=True):
        for name, source in (splits or {"train" if any(by_split) else alone_as: one}).items():
            sources.setdefault(name, []).append(source)
    path = Path(" + ".join(str(one) if isinstance(one, Path) else "the records" for one in given))
    if joint is None and (like is not None or options.per_sentence):
        joint = like is not None and bool(like.entities)
    if not _is_joint(sources, joint):
        return InstanceCorpus(sources, path, options, like)
    _refuse_options(options, f"{path} holds entities and relations.")
    return DocumentCorpus(sources, path, like)


def _listed(data: Any) -> Sequence[Any]:
    """A list of dicts is one table, and a list of anything else several."""
    if not isinstance(data, list | tuple) or not data:
        return [data]
    several = all(
        isinstance(one, str | os.PathLike)
        or is_data_frame(one)
        or (isinstance(one, list) and all(isinstance(record, Mapping) for record in one))
        for one in data
    )
    return data if several else [data]


def _splits_in(path: Path) -> dict[str, Path] | None:
    """A folder's files by split; none for the official files, and None for what is one source."""
    if path.is_file():
        return None
    if not path.is_dir():
        raise OptionError(
            f"There is no data at {path}.",
            "Point {} to your file or folder, or get IPRE with `ipre fetch-data`.",
            Option("data"),
        )
    official = official_files(path)
    # Other toolkits keep a relation2id.txt beside their own files.
    files = {} if official.keys() - {"relation2id.txt"} else split_files(path)
    if files or official:
        return files
    if brat_files(path):
        return None
    raise OptionError(
        f"{path} holds neither the official IPRE files, nor brat's, nor files named train, dev or test (.csv, .tsv, "
        ".xlsx, .jsonl).",
        "Rename yours, point {} to one file, or get IPRE with `ipre fetch-data`.",
        Option("data"),
    )


def _is_joint(sources: Mapping[str, Sequence[Any]], wanted: bool | None) -> bool:
    """By the first split, whose first file's format decides where nothing else does. A table has no entities."""
    if wanted is False:
        return False
    for number, source in enumerate(next(sources[name] for name in (*SPLITS, *sources) if name in sources)):
        form = annotation_format(source) if isinstance(source, Path) else None
        if form is None or not (wanted or number or form.is_joint):
            return False
    return True


def _refuse_options(options: DataOptions, because: str) -> None:
    if given := [Option(field.name) for field in fields(options) if getattr(options, field.name) != field.default]:
        raise OptionError(because, f"Leave out {' and '.join(['{}'] * len(given))}.", *given)
