"""One member's run, from an empty or half-filled folder to a finished one."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ipre.config.member import AnyConfig
from ipre.corpus.corpus import Corpus
from ipre.corpus.faults import warn_of_unreadable
from ipre.corpus.records import Split
from ipre.errors import IpreError
from ipre.store.encoder_files import encoder_files
from ipre.store.folder_files import checksum
from ipre.store.member_folder import OUT_OF_FOLD, UNFINISHED, Manifest, MemberFolder
from ipre.store.seen import Hashes, hashes_of, merged, seen_pairs
from ipre.store.trunks import share_trunk
from ipre.training.finishing import finish_member
from ipre.training.fold_plan import plan_folds
from ipre.training.identity import identity_of, inputs_of, is_trained
from ipre.training.pseudo_labels import PseudoLabels
from ipre.training.run_folder import claimed, put_in_place
from ipre.training.start import check_not_a_source, rules_from_start, start_of, thresholds_from_start
from ipre.training.teachers import Teacher
from ipre.utils.progress import log
from ipre.utils.trunk_cache import caching_trunk_states

if TYPE_CHECKING:
    from ipre.members.base import Member, TrainingPlan


def train_into(
    config: AnyConfig, corpus: Corpus, path: Path, overwrite: bool = False, teacher: Teacher | None = None
) -> MemberFolder:
    """Train a member, or resume it. A member being replaced stays whole until the new one is ready."""
    check_not_a_source(config, path)
    teacher = teacher or PseudoLabels.of(config, corpus)
    if not overwrite and is_trained(config, corpus, path, teacher):
        log.info("%s is already trained with these settings, and is left as it is.", path)
        return MemberFolder(path)
    train, dev = corpus.labelled_split("train"), corpus.labelled_split("dev")
    if not any(bag.relations for bag in train.bags) and not any(document.links for document in train.documents):
        raise IpreError(f"No training example in {corpus.path} has a relation, so there is nothing to learn.")
    rules = rules_from_start(config)
    start, folds = start_of(config), plan_folds(config, corpus) if config.folds else None

    from ipre.nn.devices import move_to, precision_name, training_precision
    from ipre.store.networks import new_member, save_network
    from ipre.training.folds import FoldTrainer, Trained
    from ipre.training.processes import Processes
    from ipre.training.trainer import Trainer
    from ipre.training.transfer import member_from

    processes = Processes()
    precision = precision_name(training_precision(config.precision, processes.device))
    is_main = processes.is_main_process
    learned = train.followed_by(dev) if config.train_on_dev or folds else train
    stays_as_it_starts = config.epochs == 0 and folds is None
    seen_before = merged(source.seen for source in (start, teacher) if source is not None)

    def build(own: AnyConfig, quiet: bool = True) -> "Member":
        if start is None:
            return new_member(own, corpus.schema, learned)
        return member_from(start, own, corpus.schema, learned, quiet)

    def plan_training(member: "Member", split: Split) -> "TrainingPlan":
        with processes.main_process_first():
            return member.plan_training(split) if teacher is None else teacher.plan(member, split, scratch)

    member = build(config, quiet=not is_main)
    config = member.config = config.model_copy(update={"batch_tokens": member.training_tokens(processes.device)})
    inputs, scratch = inputs_of(config, corpus, teacher), path / UNFINISHED
    pretrained = encoder_files(config) if start is None else {}
    identity = identity_of(config, corpus.schema, inputs) | {"pretrained": [f.checksum for f in pretrained.values()]}
    with claimed(path, identity, overwrite) if is_main else nullcontext(), caching_trunk_states(path.parent):
        processes.wait_for_everyone()
        if is_main:
            several = f", {processes.num_processes} processes" if processes.num_processes > 1 else ""
            log.info("%s: training on %s in %s%s.", path.name, processes.device.type, precision, several)
            warn_of_unreadable(train, config.max_tokens)
            warn_of_unreadable(dev, config.max_tokens)
        dev = dev if folds is None else folds.pool
        judged = _new_to(seen_before, dev, is_main)
        judging = dev if judged.all() else dev.part("dev", judged.tolist())
        if stays_as_it_starts:
            move_to(member, processes.device)
            trained = Trained(member, [], 0, member.evaluate(judging).totals())
        elif folds is None:
            progress = Trainer(member, plan_training(member, learned), judging, scratch, processes).fit()
            trained = Trained(member, progress.log, progress.best_epoch)
        else:
            del member
            steps = build, plan_training
            trained = FoldTrainer(config, corpus.schema, folds, *steps, seen_before, judged, scratch, processes).fit()
        if is_main:
            # All of this happens beside the checkpoint, so that the same command makes up for a kill.
            checksums = save_network(trained.member, scratch)
            if trained.out_of_fold is not None:
                trained.out_of_fold.save(scratch / OUT_OF_FOLD)
                checksums[OUT_OF_FOLD] = checksum(scratch / OUT_OF_FOLD)
            manifest = Manifest(
                config=config,
                relations=corpus.schema,
                trained_on=inputs,
                encoder_files=pretrained,
                checksums=checksums,
                best_epoch=trained.best_epoch,
                dev=trained.dev or trained.log[trained.best_epoch - 1].dev,
                log=trained.log,
                taught=None if teacher is None else teacher.handed_on,
                rules=rules,
                **(thresholds_from_start(config) if stays_as_it_starts else {}),
            )
            member = trained = None  # type: ignore[assignment]  # frees their memory
            seen = seen_before if stays_as_it_starts else merged([hashes_of(learned), seen_before])
            finish_member(scratch, manifest, seen, learned, dev)
            put_in_place(path)
            share_trunk(MemberFolder(path))
    processes.wait_for_everyone()
    return MemberFolder(path)


def _new_to(seen_before: Hashes, dev: Split, is_main: bool) -> NDArray[np.bool_]:
    """The examples of dev that choose the epoch: those that a start or a teacher has not learnt, or all if none."""
    new = ~seen_pairs(seen_before, dev)
    if is_main and not new.all():
        outcome = "only the rest count" if new.any() else "scores on dev flatter"
        message = "The model that this one learns from was trained on %d of dev's %d examples, so %s."
        log.warning(message, (~new).sum(), len(new), outcome)
    return new if new.any() else ~new
