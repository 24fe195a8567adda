"""Teaching one member an ensemble's probabilities."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast

import numpy as np

from ipre.config.defaults import load_config
from ipre.config.member import BagConfig
from ipre.corpus.corpus import Corpus
from ipre.corpus.faults import warn_of_unreadable
from ipre.corpus.records import Bag, Split
from ipre.decision.decider import Decider
from ipre.errors import IpreError
from ipre.metrics.probabilities import Probabilities, ProbabilityTable
from ipre.store.member_folder import FromTeacher
from ipre.store.model_folder import ModelFolder
from ipre.store.seen import Hashes
from ipre.training.run_folder import SOFT_TARGETS
from ipre.training.start import inherited
from ipre.training.teachers import fingerprint_of
from ipre.utils.progress import log

if TYPE_CHECKING:
    from ipre.members.bag import BagMember
    from ipre.members.base import Member, TrainingPlan

_SMALLER, _DEPTHS = 6, (2, 6)
_ENOUGH_SENTENCES, _EPOCHS = 15_000, (2, 12)
_SAMPLE_STREAM = 2


class TeacherModel(Protocol):
    """What distillation needs of a model of bags."""

    folder: ModelFolder
    decider: Decider

    def probabilities(self, bags: Sequence[Bag]) -> Probabilities:
        """[bags, relations]."""


def student_config(
    teacher: TeacherModel, corpus: Corpus, splits: Sequence[Split], name: str | None, settings: Mapping[str, Any]
) -> BagConfig:
    """What the config leaves open follows from the teacher, and from how much text the splits hold."""

    def inherit(start: str, stated: Mapping[str, Any]) -> dict[str, Any]:
        return inherited(corpus, start, stated) | {"folds": 0}

    config = load_config(name or "distill", settings, inherit=inherit)
    if config.folds or config.pseudo_from:
        raise IpreError("A student learns its teacher's probabilities and no labels. Leave out folds and pseudo_from.")
    if not isinstance(config, BagConfig) or not config.reads_sentences_alone:
        raise IpreError("A student reads each sentence alone. Leave `kind` as bag and `layout` as marked.")
    folders = teacher.folder.networks()
    depth = int(np.clip(sum(folder.shape[0] for folder in folders) // _SMALLER, *_DEPTHS))
    sentences = sum(min(len(bag.sentences), config.max_sentences) for split in splits for bag in split.bags)
    usual = {
        "encoder": folders[0].manifest.config.encoder,
        "layers": min(depth, folders[0].shape[0]),
        "na_drop": 0.75 if sentences > _ENOUGH_SENTENCES else 0.0,
        "epochs": int(np.clip(2 * _ENOUGH_SENTENCES // max(1, sentences), *_EPOCHS)),
    }
    return cast(BagConfig, load_config(name or "distill", settings, defaults=usual, inherit=inherit))


@dataclass(frozen=True)
class Teaching:
    """A teacher, and the student's config and further text."""

    teacher: TeacherModel
    config: BagConfig
    unlabelled: Sequence[Split]

    @property
    def fingerprint(self) -> str:
        """Changes with the teacher and the unlabelled files."""
        return fingerprint_of(self.teacher.folder, self.teacher.decider, self.unlabelled)

    @property
    def handed_on(self) -> FromTeacher:
        """What the student keeps of its teacher."""
        decider = self.teacher.decider
        return FromTeacher(
            teacher=self.teacher.folder.path.name, rules=decider.rules, bag_rules=decider.method.bag_rules
        )

    @property
    def seen(self) -> Hashes:
        """What the teacher learnt from reaches the student too."""
        return self.teacher.folder.seen

    def plan(self, student: "Member", train: Split, scratch: Path) -> "TrainingPlan":
        """Train on the teacher's soft targets for sentences drawn once, which `scratch` keeps for resuming."""
        from ipre.members.bag_plans import Sampler, imitation_plan

        config, schema = self.config, student.schema
        rng = np.random.default_rng([config.seed, _SAMPLE_STREAM])
        samplers = [Sampler(train.bags, config, schema, student.tokenizer)]
        every_bag = config.model_copy(update={"scout": False, "na_drop": 0.0, "oversample_to": 0})
        for split in self.unlabelled:
            warn_of_unreadable(split, config.max_tokens)
            samplers.append(Sampler(split.bags, every_bag, schema, student.tokenizer))
        drawn = [
            sampler.bags[index]._replace(sentences=(sampler.bags[index].sentences[sentence.position],))
            for sampler in samplers
            for index in sampler.epoch(rng)
            for sentence in sampler.sentences(index, rng)
        ]
        if not drawn:
            raise IpreError("No training sentence names both of its people. See `ipre inspect`.")
        asked = [order for bag in drawn for order in (bag, bag.reversed())]
        path, ids = scratch / SOFT_TARGETS, [str(number) for number in range(len(asked))]
        if path.exists():
            table = ProbabilityTable.load(path)
        else:
            log.info("The teacher reads %d sentences.", len(drawn))
            table = ProbabilityTable(ids, self.teacher.folder.schema.relations, self._probabilities(asked))
            table.save(path)
        targets = table.aligned(ids, schema.relations, path).values
        return imitation_plan(drawn, targets.reshape(len(drawn), 2, -1), cast("BagMember", student))

    def _probabilities(self, bags: Sequence[Bag]) -> Probabilities:
        values = self.teacher.probabilities(bags)
        if self.teacher.folder.schema.single_label:
            return values
        # A member answers over 0.5, so the odds are scaled to put the teacher's threshold there.
        threshold = self.teacher.decider.threshold
        raised = values * (1 - threshold)
        return (raised / np.maximum(raised + (1 - values) * threshold, 1e-12)).astype(np.float32)
