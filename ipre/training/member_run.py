"""One member's run, from an empty or half-filled folder to a finished one."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ipre.config.member import AnyConfig
from ipre.config.recipe import Method
from ipre.corpus.corpus import Corpus
from ipre.corpus.faults import warn_of_unreadable
from ipre.corpus.records import Schema, Split
from ipre.corpus.splits import pair_key
from ipre.decision.decider import Decider
from ipre.decision.keywords import load_rules
from ipre.decision.thresholds import tune_for_running_text
from ipre.ensembling.greedy import choose
from ipre.errors import IpreError, Option, OptionError
from ipre.store.cache import member_table
from ipre.store.encoder_files import encoder_files, has_changed
from ipre.store.folder_files import checksum
from ipre.store.held_out import Subset, own_splits
from ipre.store.member_folder import MANIFEST, OUT_OF_FOLD, SEEN, TRUNK, UNFINISHED, FromTeacher, Manifest, MemberFolder
from ipre.store.model_folder import ModelFolder
from ipre.store.seen import Hashes, hashes_of, seen_pairs
from ipre.store.trunks import share_trunk
from ipre.training.fold_plan import plan_folds
from ipre.training.run_folder import can_resume, changes, check_free_for_member, claimed, holds_another, put_in_place
from ipre.training.start import start_of
from ipre.utils.files import replacing, write_json
from ipre.utils.progress import log
from ipre.utils.trunk_cache import caching_trunk_states

if TYPE_CHECKING:
    from ipre.members.base import Member, TrainingPlan

_FOLD_KEYS = ("fold_epochs", "fold_rate")


class Teacher(Protocol):
    """Stands in for the labels."""

    @property
    def fingerprint(self) -> str: ...
    @property
    def seen(self) -> Hashes: ...
    @property
    def handed_on(self) -> FromTeacher: ...
    def plan(self, student: "Member", train: Split, scratch: Path) -> "TrainingPlan": ...


def is_trained(config: AnyConfig, corpus: Corpus, path: Path, teacher: Teacher | None = None) -> bool:
    """Whether `path` holds this very member. Raises if it holds another, finished or not, or other files."""
    folder, identity = MemberFolder(path), _identity(config, corpus.schema, _inputs(config, corpus, teacher))
    if not folder.finished:
        check_free_for_member(path)
        can_resume(path, identity, overwrite=False)
        return False
    saved = folder.manifest
    if corpus.dev_is_split_off and identity["data"] != saved.trained_on:
        # It may have been split in another way.
        as_split_then = "-".join(part.labelled_fingerprint for part in own_splits(corpus, folder.seen))
        identity["data"] = identity["data"].replace(corpus.training_fingerprint, as_split_then)
    before = _identity(saved.config, saved.relations, saved.trained_on) | {"pretrained": False}
    if changed := changes(before, identity | {"pretrained": has_changed(saved.config, saved.encoder_files)}):
        raise holds_another(f"{path} holds a finished member with other settings ({changed}).")
    folder.verify()
    return True


def train_into(
    config: AnyConfig, corpus: Corpus, path: Path, overwrite: bool = False, teacher: Teacher | None = None
) -> MemberFolder:
    """Train a member, or resume it. A member being replaced stays whole until the new one is ready."""
    if not overwrite and is_trained(config, corpus, path, teacher):
        log.info("%s is already trained with these settings, and is left as it is.", path)
        return MemberFolder(path)
    train, dev = corpus.labelled_split("train"), corpus.labelled_split("dev")
    if not any(bag.relations for bag in train.bags) and not any(document.links for document in train.documents):
        raise IpreError(f"No training example in {corpus.path} has a relation, so there is nothing to learn.")
    start, folds = start_of(config), plan_folds(config, corpus) if config.folds else None
    if start is not None and path.resolve() in (
        start.path.resolve(),
        (start.shares_tables_with or start.path).resolve(),
    ):
        raise OptionError(f"{path} is the model that this one starts from.", "Choose another {}.", Option("name"))

    import torch
    from accelerate import Accelerator

    from ipre.store.networks import new_member, save_network
    from ipre.training.folds import FoldTrainer, Trained
    from ipre.training.trainer import Trainer
    from ipre.training.transfer import member_from

    # Members choose their own precision, because accelerate's is fixed once per process.
    accelerator = Accelerator(cpu=not torch.cuda.is_available(), mixed_precision="no")
    is_main = accelerator.is_main_process
    learned = train.followed_by(dev) if config.train_on_dev or folds else train
    handed_on = [source.seen for source in (start, teacher) if source is not None]
    seen_before = np.concatenate([np.zeros(0, dtype=np.uint32), *handed_on])

    def build(own: AnyConfig, quiet: bool = True) -> "Member":
        if start is None:
            return new_member(own, corpus.schema, learned)
        return member_from(start, own, corpus.schema, learned, quiet)

    def plan_training(member: "Member", split: Split) -> "TrainingPlan":
        with accelerator.main_process_first():
            return member.plan_training(split) if teacher is None else teacher.plan(member, split, scratch)

    member = build(config, quiet=not is_main)
    inputs, scratch = _inputs(config, corpus, teacher), path / UNFINISHED
    pretrained = encoder_files(config) if start is None else {}
    identity = _identity(config, corpus.schema, inputs) | {"pretrained": [f.checksum for f in pretrained.values()]}
    with claimed(path, identity, overwrite) if is_main else nullcontext(), caching_trunk_states(path.parent):
        accelerator.wait_for_everyone()
        if is_main:
            precision = "bf16" if member.to(accelerator.device).uses_bf16 else "fp32"
            processes = f", {accelerator.num_processes} processes" if accelerator.num_processes > 1 else ""
            log.info("%s: training on %s in %s%s.", path.name, accelerator.device.type, precision, processes)
            warn_of_unreadable(train, config.max_tokens)
            warn_of_unreadable(dev, config.max_tokens)
        dev = dev if folds is None else folds.pool
        judged = _not_learnt_by(start, dev, is_main)
        if folds is None:
            judging = dev if judged.all() else dev.part("dev", judged.tolist())
            progress = Trainer(member, plan_training(member, learned), judging, scratch, accelerator).fit()
            trained = Trained(member, progress.log, progress.best_epoch)
        else:
            del member
            steps = build, plan_training
            trained = FoldTrainer(config, corpus.schema, folds, *steps, seen_before, judged, scratch, accelerator).fit()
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
            )
            member = trained = None  # type: ignore[assignment]  # frees their memory
            _finish(scratch, manifest, np.union1d(hashes_of(learned), seen_before), learned, dev)
            put_in_place(path)
            share_trunk(MemberFolder(path))
    accelerator.wait_for_everyone()
    return MemberFolder(path)


def _not_learnt_by(start: MemberFolder | None, dev: Split, is_main: bool) -> NDArray[np.bool_]:
    """The examples of dev that choose the epoch: those that are new to the start, or all if none is."""
    new = ~seen_pairs(np.zeros(0, dtype=np.uint32) if start is None else start.seen, dev)
    if start is not None and is_main and not new.all():
        outcome = "only the rest count" if new.any() else "scores on dev flatter"
        log.warning("%s was trained on %d of dev's %d examples, so %s.", start.name, (~new).sum(), len(new), outcome)
    return new if new.any() else ~new


def _finish(scratch: Path, manifest: Manifest, seen: Hashes, learned: Split, dev: Split) -> None:
    """Make a whole member of the saved network: with its int8 ranges, dev table and thresholds."""
    from ipre.training.quantization import convert_member

    with replacing(scratch / SEEN) as file:
        np.save(file, seen)
    write_json(scratch / MANIFEST, manifest.model_dump(mode="json"))
    model = ModelFolder.open(scratch)
    (folder,) = model.networks()
    log.info("%s predicts in %s.", folder.name, convert_member([folder], learned))
    if dev.bags:
        unseen, schema = Subset.of(dev, ~seen_pairs(folder.seen_in(dev), dev)), model.schema
        tables, threshold = [member_table(folder, unseen, schema)], None
        if manifest.config.folds and unseen.bags and not schema.single_label:
            keys = (pair_key(bag.head, bag.tail) for bag in unseen.bags)
            threshold = choose(tables, list(unseen.gold().values()), keys, schema, Method()).threshold
        decider = Decider(schema, model.method, model.weights, model.rules or load_rules("auto", schema))
        tuned = {
            "threshold": threshold,
            "extract_threshold": tune_for_running_text(decider.at(threshold), unseen, tables),
        }
        write_json(scratch / MANIFEST, manifest.model_dump(mode="json") | tuned)


def _inputs(config: AnyConfig, corpus: Corpus, teacher: Teacher | None) -> str:
    of_teacher = [] if teacher is None else [teacher.fingerprint]
    start = start_of(config)
    of_start = [] if start is None else [start.weights_fingerprint, start.manifest.checksums.get(TRUNK, "")]
    return "+".join([corpus.training_fingerprint, *map(checksum, config.input_files), *of_teacher, *of_start])


def _identity(config: AnyConfig, schema: Schema, trained_on: str) -> dict[str, Any]:
    """Everything that decides the weights, but for the encoder's files. A start counts by its weights, not its path."""
    return {
        **config.model_dump(exclude={"checkpoint_seconds", "start_from", *(() if config.folds else _FOLD_KEYS)}),
        "per_sentence": schema.single_label,
        "labels": [schema.na, *schema.relations],
        "symmetric": list(schema.symmetric),
        "data": trained_on,
    }
