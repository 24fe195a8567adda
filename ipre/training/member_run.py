"""One member's run, from an empty or half-filled folder to a finished one."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from ipre.config.member import AnyConfig
from ipre.corpus.corpus import Corpus
from ipre.corpus.faults import warn_of_unreadable
from ipre.corpus.records import Schema, Split
from ipre.decision.decider import Decider
from ipre.decision.keywords import load_rules
from ipre.decision.thresholds import tune_for_running_text
from ipre.errors import IpreError
from ipre.store.cache import member_table
from ipre.store.encoder_files import encoder_files, has_changed
from ipre.store.folder_files import checksum
from ipre.store.held_out import Subset, own_splits
from ipre.store.member_folder import MANIFEST, SEEN, UNFINISHED, FromTeacher, Manifest, MemberFolder
from ipre.store.model_folder import ModelFolder
from ipre.store.seen import Hashes, hashes_of, seen_pairs
from ipre.store.trunks import share_trunk
from ipre.training.run_folder import can_resume, changes, check_free_for_member, claimed, holds_another, put_in_place
from ipre.utils.files import replacing, write_json
from ipre.utils.progress import log
from ipre.utils.trunk_cache import caching_trunk_states

if TYPE_CHECKING:
    from ipre.members.base import Member, TrainingPlan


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

    import torch
    from accelerate import Accelerator

    from ipre.store.networks import new_member, save_network
    from ipre.training.trainer import Trainer

    # Members choose their own precision, because accelerate's is fixed once per process.
    accelerator = Accelerator(cpu=not torch.cuda.is_available(), mixed_precision="no")
    is_main = accelerator.is_main_process
    learned = train.followed_by(dev) if config.train_on_dev else train
    member = new_member(config, corpus.schema, learned)
    inputs, pretrained, scratch = _inputs(config, corpus, teacher), encoder_files(config), path / UNFINISHED
    identity = _identity(config, corpus.schema, inputs) | {"pretrained": [f.checksum for f in pretrained.values()]}
    with claimed(path, identity, overwrite) if is_main else nullcontext(), caching_trunk_states(path.parent):
        accelerator.wait_for_everyone()
        if is_main:
            precision = "bf16" if member.to(accelerator.device).uses_bf16 else "fp32"
            processes = f", {accelerator.num_processes} processes" if accelerator.num_processes > 1 else ""
            log.info("%s: training on %s in %s%s.", path.name, accelerator.device.type, precision, processes)
            warn_of_unreadable(train, config.max_tokens)
            warn_of_unreadable(dev, config.max_tokens)
        with accelerator.main_process_first():
            plan = member.plan_training(learned) if teacher is None else teacher.plan(member, learned, scratch)
        progress = Trainer(member, plan, dev, scratch, accelerator).fit()
        if is_main:
            manifest = Manifest(
                config=config,
                relations=member.schema,
                trained_on=inputs,
                encoder_files=pretrained,
                checksums=save_network(member, scratch),
                best_epoch=progress.best_epoch,
                dev=progress.log[progress.best_epoch - 1].dev,
                log=progress.log,
                taught=None if teacher is None else teacher.handed_on,
            )
            del member, plan
            # All of this happens beside the checkpoint, so that the same command makes up for a kill.
            seen = [hashes_of(learned), *([] if teacher is None else [teacher.seen])]
            _finish(scratch, manifest, np.unique(np.concatenate(seen)), learned, dev)
            put_in_place(path)
            share_trunk(MemberFolder(path))
    accelerator.wait_for_everyone()
    return MemberFolder(path)


def _finish(scratch: Path, manifest: Manifest, seen: Hashes, learned: Split, dev: Split) -> None:
    """Make a whole member of the saved network: with its int8 ranges, dev table and threshold for running text."""
    from ipre.training.quantization import convert_member

    with replacing(scratch / SEEN) as file:
        np.save(file, seen)
    write_json(scratch / MANIFEST, manifest.model_dump(mode="json"))
    model = ModelFolder.open(scratch)
    (folder,) = model.networks()
    log.info("%s predicts in %s.", folder.name, convert_member([folder], learned))
    if dev.bags:
        unseen = Subset.of(dev, ~seen_pairs(seen, dev))
        decider = Decider(model.schema, model.method, model.weights, model.rules or load_rules("auto", model.schema))
        threshold = tune_for_running_text(decider, unseen, [member_table(folder, unseen, model.schema)])
        write_json(scratch / MANIFEST, manifest.model_dump(mode="json") | {"extract_threshold": threshold})


def _inputs(config: AnyConfig, corpus: Corpus, teacher: Teacher | None) -> str:
    of_teacher = [] if teacher is None else [teacher.fingerprint]
    return "+".join([corpus.training_fingerprint, *map(checksum, config.input_files), *of_teacher])


def _identity(config: AnyConfig, schema: Schema, trained_on: str) -> dict[str, Any]:
    """Everything that decides the weights, but for the encoder's files."""
    return {
        **config.model_dump(exclude={"checkpoint_seconds"}),
        "per_sentence": schema.single_label,
        "labels": [schema.na, *schema.relations],
        "symmetric": list(schema.symmetric),
        "data": trained_on,
    }
