"""Which of a folder's files is which split."""

import re
from pathlib import Path

from ipre.corpus.readers.brat import brat_files
from ipre.corpus.readers.sources import SUFFIXES
from ipre.errors import IpreError

_SPLIT_NAMES = {
    "train": re.compile("(?<![a-z])train(ing)?(set|data)?(?![a-z])|训练"),
    "dev": re.compile("(?<![a-z])(dev|val|valid|validation|eval)(set|data)?(?![a-z])|验证|开发"),
    "test": re.compile("(?<![a-z])test(ing)?(set|data)?(?![a-z])|测试"),
}


def split_files(folder: Path) -> dict[str, Path]:
    """The folder's data files, or its folders of brat's files, by the split that their names say."""
    # Among brat's texts, one that is called test1 is a text like any other.
    has_texts = any(file.stem not in _SPLIT_NAMES for file in folder.glob("[!.]*.ann"))
    files: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        words = re.sub("(?<=[a-z])(?=[A-Z])", " ", path.stem).lower()
        names = [name for name, pattern in _SPLIT_NAMES.items() if pattern.search(words)]
        if len(names) != 1 or path.name.startswith((".", "~$")) or (has_texts and brat_files(path)):
            continue
        holds_data = bool(brat_files(path)) if path.is_dir() else path.suffix.lower() in SUFFIXES
        if holds_data and files.setdefault(names[0], path) != path:
            raise IpreError(f"{files[names[0]]} and {path} could each be the {names[0]} split. Move one away.")
    return files
