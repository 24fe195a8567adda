"""The records that every reader produces."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import NamedTuple

from ipre.errors import IpreError

Span = tuple[int, int]
# The relations that hold. The empty set is "no relation".
Answer = frozenset[str]
NO_RELATION: Answer = frozenset()

LATIN_LETTERS = "A-Za-zÀ-ÖØ-öø-ɏḀ-ỿ"
LATIN = f"0-9{LATIN_LETTERS}"
_SPACE_BETWEEN_LATIN = re.compile(f"(?<=[{LATIN}]) +(?=[{LATIN}])")


def undo_spacing(segmented: str) -> str:
    """Remove the spaces between words, but for one between two Latin words or numbers."""
    return " ".join(part.replace(" ", "") for part in _SPACE_BETWEEN_LATIN.split(segmented))


def is_chinese(text: str) -> bool:
    """Whether the text has more Chinese characters than Latin words."""
    return len(re.findall("[\u3400-\u9fff]", text)) > len(re.findall(f"[{LATIN_LETTERS}]+", text))


class Sentence(NamedTuple):
    id: str
    raw: str
    relations: Answer | None = None  # None where there is no label
    segmented: bool = False  # whether `raw` has spaces between its words
    head_spans: tuple[Span, ...] = ()  # offsets into `text`; the name is searched for where there are none
    tail_spans: tuple[Span, ...] = ()
    fault: str = ""  # what the reader found wrong with the row
    doubt: str = ""  # what may be wrong, though the row can be read

    @property
    def text(self) -> str:
        """The sentence as it is read."""
        return undo_spacing(self.raw) if self.segmented else self.raw


class Bag(NamedTuple):
    """The sentences that name one ordered pair. A relation says what the tail is to the head."""

    id: str
    head: str
    tail: str
    sentences: tuple[Sentence, ...]
    relations: Answer | None = None

    def reversed(self) -> "Bag":
        """The same sentences for the other order of the pair, without a label."""
        sentences = tuple(s._replace(head_spans=s.tail_spans, tail_spans=s.head_spans) for s in self.sentences)
        return Bag(self.id, self.tail, self.head, sentences)


def one_sentence_bags(bags: Iterable[Bag]) -> list[Bag]:
    """Each sentence as an unlabelled bag of its own, bag by bag."""
    return [Bag(bag.id, bag.head, bag.tail, (sentence,)) for bag in bags for sentence in bag.sentences]


class Entity(NamedTuple):
    text: str
    type: str
    start: int  # characters; -1 for a name that its sentence lacks
    end: int
    score: float = 1.0


class Link(NamedTuple):
    """A relation between two of a document's entities, by index."""

    type: str
    head: int
    tail: int
    score: float = 1.0


class Document(NamedTuple):
    """A sentence with its entities and relations, for joint extraction."""

    id: str
    text: str
    entities: tuple[Entity, ...] = ()
    links: tuple[Link, ...] = ()
    words: tuple[Span, ...] = ()  # where the file came cut into words
    by_name: bool = False  # the file gave no offsets, so any mention of a name is as good as another
    labelled: bool = True


@dataclass(frozen=True)
class Schema:
    relations: tuple[str, ...]  # without the "no relation" label
    na: str | None = "NA"  # the "no relation" label, where the data has one
    single_label: bool = False  # whether each example has exactly one label
    numbers: Mapping[str, str] | None = None  # each label's number in relation2id.txt
    entities: tuple[str, ...] = ()  # entity types; only joint extraction has them
    symmetric: tuple[str, ...] = ()

    @property
    def result_numbers(self) -> Mapping[str, str]:
        """How result files write each label. Without relation2id.txt, "no relation" is 0 and the rest follow."""
        return self.numbers or {name: str(number) for number, name in enumerate([self.na or "NA", *self.relations])}

    def has_task_of(self, other: "Schema") -> bool:
        """Whether both have the same relations, in any order, and the same kind of example."""
        kinds = {(frozenset(one.relations), one.single_label, bool(one.entities)) for one in (self, other)}
        return len(kinds) == 1

    def labels(self, answer: Answer) -> list[str]:
        """An answer's labels in the schema's order, with "no relation" spelled out."""
        known = [name for name in self.relations if name in answer]
        return known + sorted(answer.difference(known)) or [self.na or "NA"]


@dataclass(frozen=True)
class Split:
    name: str
    bags: Sequence[Bag]
    origin: str  # what comes before a sentence's id in a message, such as "train.csv, row"
    sentence_order: Sequence[str] = ()  # ids in file order
    documents: Sequence[Document] = ()  # for joint extraction, in place of bags
    background: Sequence[Bag] = ()  # labelled bags that are not part of it, and show which relations go together

    @cached_property
    def labelled(self) -> bool:
        """Whether every bag and document has its labels."""
        return all(bag.relations is not None for bag in self.bags) and all(d.labelled for d in self.documents)

    @cached_property
    def fingerprint(self) -> str:
        """Changes with anything that a model reads, and not with the labels."""
        if not self.documents:
            return self._bag_fingerprint
        return digest(f"{document.id}\t{document.text}\t{document.words}" for document in self.documents)

    @cached_property
    def _bag_fingerprint(self) -> str:
        return digest(
            f"{bag.id}\t{bag.head}\t{bag.tail}\t" + "\t".join(map(_as_read, bag.sentences)) for bag in self.bags
        )

    @cached_property
    def sentence_ids(self) -> list[str]:
        """Bag by bag."""
        return [sentence.id for bag in self.bags for sentence in bag.sentences]

    @cached_property
    def sentence_fingerprint(self) -> str:
        """As `fingerprint`, and changes with the ids of the sentences too."""
        return digest([self.fingerprint, "\t".join(self.sentence_ids)])

    @cached_property
    def labelled_fingerprint(self) -> str:
        """Changes with the labels too."""
        labels = ("\t".join(sorted(bag.relations or ())) for bag in self.bags)
        return digest([self._bag_fingerprint, *labels, *map(_as_learnt, self.documents)])

    def followed_by(self, other: "Split") -> "Split":
        """This split's examples and then the other's."""
        return Split(self.name, [*self.bags, *other.bags], self.origin, (), [*self.documents, *other.documents])

    def part(self, name: str, kept: Sequence[bool]) -> "Split":
        """Some of the bags or documents, as a split of their own."""
        bags = list(compress(self.bags, kept))
        ids = {sentence.id for bag in bags for sentence in bag.sentences}
        order = [sentence_id for sentence_id in self.sentence_order if sentence_id in ids]
        return Split(name, bags, self.origin, order, list(compress(self.documents, kept)))

    @property
    def has_sentence_labels(self) -> bool:
        """Whether every sentence has labels of its own."""
        return all(sentence.relations is not None for bag in self.bags for sentence in bag.sentences)

    def sentence_gold(self) -> dict[str, Answer]:
        """The right answer for each sentence, by id."""
        labels = {s.id: s.relations for bag in self.bags for s in bag.sentences if s.relations is not None}
        if not labels:
            raise IpreError(f"The sentences of {self.name} have no labels. Add sent_relation_{self.name}.txt.")
        return labels

    def gold(self) -> dict[str, Answer]:
        """The right answer for each bag, by id."""
        return {bag.id: bag.relations or NO_RELATION for bag in self.bags}


# Stored members hold these fingerprints, so what is unusual adds to the text and what is usual never does.
def _as_read(sentence: Sentence) -> str:
    unreadable = "\0unreadable" if sentence.fault else ""
    return f"{sentence.raw}{sentence.head_spans or ''}{sentence.tail_spans or ''}{unreadable}"


def _as_learnt(document: Document) -> str:
    words = [document.text[start:end] for start, end in document.words]
    return repr(document[:4]) + ("" if not words or words == document.text.split(" ") else repr(document.words))


def digest(lines: Iterable[str]) -> str:
    """A short hash of the lines, the same on every machine."""
    state = hashlib.sha256()
    for line in lines:
        state.update(f"{line}\n".encode("utf-16-le", "surrogatepass"))
    return state.hexdigest()[:24]
