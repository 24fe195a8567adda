"""Training in folds: one network for each, of which the mean of the weights and the out-of-fold rows are kept."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ipre.config.member import AnyConfig
from ipre.corpus.records import Schema, Split
from ipre.members.base import BagClassifier, Member, TrainingPlan
from ipre.metrics.f1 import Evaluation, score_answers
from ipre.metrics.probabilities import Probabilities, ProbabilityTable, decide, to_answers
from ipre.store.folder_files import remove_files
from ipre.store.member_folder import EpochLog
from ipre.store.networks import assign_weights, save_tensors
from ipre.store.out_of_fold import OutOfFold, unit_keys, units_of
from ipre.store.seen import Hashes, hashes_of, merged
from ipre.training.checkpoint import Progress, read_tensors, trainable_weights
from ipre.training.fold_plan import FoldPlan, brief_config
from ipre.training.processes import Processes
from ipre.training.run_folder import TRAINER_FILES
from ipre.training.trainer import Trainer
from ipre.utils.files import write_text
from ipre.utils.progress import log
from ipre.utils.ragged import segment_max

# The mean of the weights has learnt every fold, so it is broken if it scores this far under the folds' own rows.
_SLACK = 0.01
_MOST_CHECKED = 128  # of the related bags, and of the others


class Trained(NamedTuple):
    member: Member
    log: list[EpochLog]
    best_epoch: int
    dev: dict[str, float] | None = None  # where it is not that of the best epoch in the log
    out_of_fold: OutOfFold | None = None


@dataclass
class FoldTrainer:
    """Trains a member in folds, keeping in `scratch` what it needs to resume."""

    config: AnyConfig
    schema: Schema
    plan: FoldPlan
    new_member: Callable[[AnyConfig], Member]  # with the same first weights each time
    plan_training: Callable[[Member, Split], TrainingPlan]
    seen_before: Hashes
    judged: NDArray[np.bool_]  # the bags of the pool that count in a score
    scratch: Path
    processes: Processes

    def fit(self) -> Trained:
        """Train to the end."""
        plan, judged, seen = self.plan, self.judged, self.seen_before
        if self.processes.is_main_process:
            dealt = "labelled examples" if plan.shared is None else "examples of dev, which follow train,"
            log.info("The %d %s are dealt into %d folds.", len(plan.pool.bags), dealt, self.config.folds)
        self._first_weights: dict[str, Tensor] = {}
        history: list[EpochLog] = []
        if plan.shared is not None and self.config.epochs != 0:
            member = self.new_member(self.config)
            history = self._train(member, self.plan_training(member, plan.shared), plan.pool, self.scratch, "").log
            self._first_weights = {name: one.detach().cpu() for name, one in trainable_weights(member).items()}
            seen = merged([seen, hashes_of(plan.shared)])
            del member
        logs = [self._train_fold(fold) for fold in range(self.config.folds)]

        by_unit = [self._joined(entry.epoch) for entry in logs[0]]
        by_bag = [self._of_bags(values, plan.pool) for values in by_unit]
        scores = [self._score(table, judged) for table in by_bag]
        # Of equals, the one trained longest.
        best = max(range(len(scores)), key=lambda place: (scores[place].f1, place))
        member = self._final_member(best + 1, by_bag[best])
        # The stored rows are the last epoch's: every other fold's network has learnt a fold's labels, so any choice
        # of epoch would have seen them.
        keys = unit_keys(units_of(plan.pool.bags, self.config.reads_sentences_alone))
        return Trained(
            member,
            _followed(history, logs, [score.totals() for score in scores]),
            len(history) + best + 1,
            scores[-1].totals(),
            OutOfFold(keys, by_unit[-1], self.config.reads_sentences_alone, seen),
        )

    def _train_fold(self, fold: int) -> list[EpochLog]:
        folder, held_out = self._folder(fold), self.plan.held_out(fold)
        if not (folder / "log.json").exists():
            member, plan = self._prepared(fold)

            def evaluate(epoch: int) -> Evaluation:
                values = self._predict(member, held_out)
                ids = list(map(str, range(len(values))))
                ProbabilityTable(ids, self.schema.relations, values).save(folder / f"table-{epoch}.npz")
                add_to_mean(self._mean_path(epoch), trainable_weights(member), fold)
                return _score(self._of_bags(values, held_out), held_out, self.schema)

            progress = self._train(member, plan, held_out, folder, f", fold {fold + 1}/{self.config.folds}", evaluate)
            if self.processes.is_main_process:
                write_text(folder / "log.json", progress.model_dump_json())
                remove_files(folder, TRAINER_FILES)
        self.processes.wait_for_everyone()
        return Progress.model_validate_json((folder / "log.json").read_bytes()).log

    def _final_member(self, epoch: int, out_of_fold: Probabilities) -> Member:
        """The mean of the folds' weights or, where they lie too far apart for that, one more network on all folds."""
        member, pool = self.new_member(self.config).to(self.processes.device), self.plan.pool
        assign_weights(member, read_tensors(self._mean_path(epoch))[0])
        related = np.array([bool(bag.relations) for bag in pool.bags])
        checked = np.where(related, related.cumsum(), (~related).cumsum()) <= _MOST_CHECKED
        sample = pool.part("dev", checked.tolist())
        loss = self._score(out_of_fold, checked).f1 - member.evaluate(sample).f1
        # Every process has to take the same way.
        if self.processes.mean(loss) <= _SLACK:
            return member
        log.info("The mean of the folds' weights loses F1 %.3f, so one network is trained on all folds.", loss)
        member, plan = self._prepared(None)
        self._train(member, plan._replace(epochs=epoch), sample, self.scratch / "fold-all", ", all folds")
        return member

    def _prepared(self, fold: int | None) -> tuple[Member, TrainingPlan]:
        """The network that learns all folds but this one, as it begins, and its plan."""
        split = self.plan.trained_on(fold)
        if self.plan.shared is None and self.config.epochs != 0:
            member = self.new_member(self.config)
            return member, self.plan_training(member, split)
        member = self.new_member(brief_config(self.config, split))
        if self._first_weights:
            assign_weights(member, self._first_weights)
        rates = {
            "learning_rate": self.config.fold_rate * member.rate_and_decay("encoder.")[0],
            "head_learning_rate": self.config.fold_rate * self.config.head_learning_rate,
        }
        member.config = member.config.model_copy(update=rates)
        return member, member.plan_training(split)

    def _train(
        self,
        member: Member,
        plan: TrainingPlan,
        dev: Split,
        folder: Path,
        stage: str,
        evaluate: Callable[[int], Evaluation] | None = None,
    ) -> Progress:
        """One run of the training loop. It keeps its last epoch, so that dev's labels choose nothing."""
        member.config = member.config.model_copy(update={"train_on_dev": True})
        name = self.scratch.parent.name + stage
        return Trainer(member, plan, dev, folder, self.processes, name=name, evaluate=evaluate).fit()

    def _predict(self, member: Member, split: Split) -> Probabilities:
        return cast(BagClassifier, member).predict(units_of(split.bags, self.config.reads_sentences_alone))

    def _of_bags(self, values: Probabilities, split: Split) -> Probabilities:
        return segment_max(values, self._sizes(split))

    def _sizes(self, split: Split) -> list[int]:
        return [len(bag.sentences) if self.config.reads_sentences_alone else 1 for bag in split.bags]

    def _joined(self, epoch: int) -> Probabilities:
        """[the pool's units, relations], each from the fold that held it out."""
        fold_of = np.repeat(self.plan.fold_of, self._sizes(self.plan.pool))
        values = np.zeros((len(fold_of), len(self.schema.relations)), dtype=np.float32)
        for fold in range(self.config.folds):
            values[fold_of == fold] = ProbabilityTable.load(self._folder(fold) / f"table-{epoch}.npz").values
        return values

    def _score(self, table: Probabilities, rows: NDArray[np.bool_]) -> Evaluation:
        rows = rows if rows.any() else ~rows
        return _score(table[rows], self.plan.pool.part("dev", rows.tolist()), self.schema)

    def _folder(self, fold: int) -> Path:
        return self.scratch / f"fold-{fold + 1}"

    def _mean_path(self, epoch: int) -> Path:
        return self.scratch / f"mean-{epoch}.safetensors"


@torch.no_grad()
def add_to_mean(path: Path, weights: Mapping[str, Tensor], count: int) -> None:
    """Let the file, which holds the mean of `count` networks, take in one more. After a kill it may have already.

    Adapters are set side by side, which gives the mean of their products; the mean of their factors would not.
    """
    mean, metadata = read_tensors(path) if count else ({}, {"count": "0"})
    if int(metadata["count"]) > count:
        return
    for name, weight in weights.items():
        weight = weight.detach().cpu()
        if not count:
            mean[name] = weight
        elif name.endswith("adapter.down"):
            mean[name] = torch.cat([mean[name], weight], dim=1)
        elif name.endswith("adapter.up"):
            mean[name] = torch.cat([mean[name] * count, weight]) / (count + 1)
        else:
            mean[name] = (mean[name] * count + weight) / (count + 1)
    save_tensors(mean, path, {"count": str(count + 1)})


def _score(table: Probabilities, split: Split, schema: Schema) -> Evaluation:
    gold = split.gold()
    return score_answers(
        gold, dict(zip(gold, to_answers(decide(table, schema), schema.relations), strict=True)), schema
    )


def _followed(
    history: Sequence[EpochLog], logs: Sequence[Sequence[EpochLog]], scores: Sequence[dict[str, float]]
) -> list[EpochLog]:
    """The epochs before the folds, and then each epoch of the folds as one: their mean loss and their time in all."""
    before = history[-1].seconds if history else 0.0
    return list(history) + [
        EpochLog(
            epoch=len(history) + entries[0].epoch,
            loss=float(np.mean([entry.loss for entry in entries])),
            dev=dev,
            seconds=before + sum(entry.seconds for entry in entries),
        )
        for entries, dev in zip(zip(*logs, strict=True), scores, strict=True)
    ]
