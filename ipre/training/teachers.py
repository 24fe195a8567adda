"""What distillation and pseudo-labels share: a model that stands in for labels, and the text that it reads."""

import re
import zlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from ipre.corpus.grouping import group_rows
from ipre.corpus.instances import read_instances
from ipre.corpus.readers.official import read_fields
from ipre.corpus.records import Bag, Sentence, Split, undo_spacing
from ipre.decision.decider import Decider
from ipre.errors import ColumnError, IpreError, SheetError
from ipre.store.member_folder import FromTeacher
from ipre.store.model_folder import ModelFolder
from ipre.store.seen import Hashes
from ipre.utils.files import read_text

if TYPE_CHECKING:
    from ipre.members.base import Member, TrainingPlan

_OFFICIAL_NAME = re.compile(r"sent_(train|dev|test)(_\d+)?\.txt", re.IGNORECASE)
_OFFICIAL_LINE = re.compile(r"\s*\w*SENT_ID_\d+\t")


class Teacher(Protocol):
    """Stands in for the labels, or adds to them."""

    @property
    def fingerprint(self) -> str: ...
    @property
    def seen(self) -> Hashes: ...
    @property
    def handed_on(self) -> FromTeacher | None: ...
    def plan(self, student: "Member", train: Split, scratch: Path) -> "TrainingPlan": ...


def fingerprint_of(folder: ModelFolder, decider: Decider, unlabelled: Sequence[Split]) -> str:
    """Changes with a teacher's answers, and with the text that it is given."""
    parts = [member.weights_fingerprint for member in folder.members] + [split.fingerprint for split in unlabelled]
    settings = f"{list(folder.weights)}{decider.method.fixed_threshold}{decider.rules}"
    return f"{zlib.crc32(f'{parts}{settings}'.encode()):08x}"


def read_unlabelled(path: Path, per_sentence: bool = False) -> Split:
    """The pairs in one of IPRE's files of sentences, or in any file that `predict` reads."""
    if _OFFICIAL_NAME.fullmatch(path.name) or (path.suffix.lower() == ".txt" and _OFFICIAL_LINE.match(read_text(path))):
        return _official_sentences(path, per_sentence)
    try:
        table = read_instances(path, labelled=False)
    # The options `columns` and `sheet` describe the labelled data, so they are no mend here.
    except ColumnError as error:
        raise IpreError(f"{error.cause} In an unlabelled file, call them head, tail and sentence.") from error
    except SheetError as error:
        raise IpreError(f"{error.cause} Save one of them as a file of its own.") from error
    return Split(path.name, group_rows(table.rows, per_sentence), table.origin)


def _official_sentences(path: Path, per_sentence: bool) -> Split:
    groups: dict[tuple[str, str, int], list[Sentence]] = defaultdict(list)
    for line, (name, head, tail, text) in read_fields(path, ("sentence id", "head", "tail", "sentence")):
        pair = undo_spacing(head.strip()), undo_spacing(tail.strip())
        groups[*pair, line if per_sentence else 0].append(Sentence(name.strip(), text, segmented=True))
    if not groups:
        raise IpreError(f"{path} is empty. It needs one line for each sentence.")
    bags = [Bag(sentences[0].id, head, tail, tuple(sentences)) for (head, tail, _), sentences in groups.items()]
    return Split(path.name, bags, f"{path}, sentence")
