"""Pseudo-labels: a trained model's confident answers on unlabelled pairs, as further training examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ipre.config.member import MemberConfig
from ipre.corpus.corpus import Corpus
from ipre.corpus.faults import warn_of_unreadable
from ipre.corpus.records import Bag, Schema, Split
from ipre.corpus.splits import pair_key
from ipre.decision.decider import Decider, Decision
from ipre.errors import IpreError
from ipre.store.cache import member_tables
from ipre.store.folder_files import UNLABELLED
from ipre.store.model_folder import ModelFolder
from ipre.store.seen import Hashes
from ipre.training.start import open_model
from ipre.training.teachers import fingerprint_of, read_unlabelled
from ipre.utils.progress import log

if TYPE_CHECKING:
    from ipre.members.base import Member, TrainingPlan


@dataclass(frozen=True)
class PseudoLabels:
    """A model, the text that it labels, and the data whose own labels go first."""

    teacher: ModelFolder
    texts: Sequence[Split]
    config: MemberConfig
    corpus: Corpus
    handed_on = None

    @classmethod
    def of(cls, config: MemberConfig, corpus: Corpus) -> "PseudoLabels | None":
        """Those that the config asks for, if any. The teacher does not read anything yet."""
        if config.pseudo_from is None:
            return None
        teacher, schema = open_model(config.pseudo_from), corpus.schema
        if schema.entities or not teacher.schema.has_task_of(schema):
            raise IpreError(
                f"{teacher.path} cannot label pairs for {corpus.path}: it was trained for other relations or another "
                "task. Let pseudo_from name a model of this data."
            )
        if not config.pseudo_files and not corpus.has("test"):
            raise IpreError(f"{corpus.path} has no test split to label. Name unlabelled pairs with pseudo_files.")
        texts = [read_unlabelled(Path(file), schema.single_label) for file in config.pseudo_files]
        return cls(teacher, texts or [corpus.split("test")], config, corpus)

    @property
    def fingerprint(self) -> str:
        """Changes with the teacher and the text."""
        return fingerprint_of(self.teacher, Decider.of(self.teacher), self.texts)

    @property
    def seen(self) -> Hashes:
        """What the teacher learnt from reaches the member too."""
        return self.teacher.seen

    def plan(self, student: "Member", train: Split, scratch: Path) -> "TrainingPlan":
        """The usual training, on the pseudo-labelled bags as well."""
        return student.plan_training(train.followed_by(self.labelled))

    @cached_property
    def labelled(self) -> Split:
        """The bags that the teacher is sure of, with its answers. No pair of train or dev is among them."""
        split, schema = self.texts[0], self.teacher.schema
        if self.config.pseudo_files:
            for text in self.texts:
                warn_of_unreadable(text, self.config.max_tokens)
            split = _as_one(self.texts)
        tables = member_tables(self.teacher.members, split, schema)
        sure = confident_bags(split.bags, Decider.of(self.teacher).decide(split.bags, tables), schema, self.config)
        known = {pair_key(bag.head, bag.tail) for name in ("train", "dev") for bag in self.corpus.split(name).bags}
        bags = [bag for bag in sure if pair_key(bag.head, bag.tail) not in known]
        related = sum(bool(bag.relations) for bag in bags)
        log.info(
            "Of %d unlabelled examples, %s labels %d as related and %d as unrelated. Left out: %d that it is unsure "
            "of, and %d whose pair the data labels.",
            *(len(split.bags), self.teacher.path.name, related, len(bags) - related),
            *(len(split.bags) - len(sure), len(sure) - len(bags)),
        )
        if not bags:
            raise IpreError("No example gets a pseudo-label. Lower pseudo_confidence, or name other pseudo_files.")
        return Split("train", bags, split.origin)


def confident_bags(bags: Sequence[Bag], decision: Decision, schema: Schema, config: MemberConfig) -> list[Bag]:
    """The bags whose answer, which may be "no relation", has at least the config's confidence, labelled with it."""
    values, column = decision.probabilities, {name: place for place, name in enumerate(schema.relations)}
    unrelated = 1 - (values.sum(axis=1) if schema.single_label else values.max(axis=1))
    return [
        bag._replace(relations=answer, sentences=tuple(one._replace(relations=None) for one in bag.sentences))
        for bag, answer, row, none in zip(bags, decision.answers, values, unrelated, strict=True)
        # A bag that cannot be read has zeros, which are no answer.
        if row.any() and min((row[column[name]] for name in answer), default=none) >= config.pseudo_confidence
    ]


def _as_one(texts: Sequence[Split]) -> Split:
    """With ids that no two files share, under the name by which the teacher's members cache their tables."""
    bags = [
        bag._replace(id=f"{n}:{bag.id}", sentences=tuple(one._replace(id=f"{n}:{one.id}") for one in bag.sentences))
        for n, text in enumerate(texts, 1)
        for bag in text.bags
    ]
    return Split(UNLABELLED, bags, "file and row")
