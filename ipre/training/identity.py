"""What decides a member's weights, and so whether a folder holds the very member that is asked for."""

from pathlib import Path
from typing import Any

from ipre.config.member import MACHINE_KEYS, AnyConfig
from ipre.corpus.corpus import Corpus
from ipre.corpus.records import Schema
from ipre.store.encoder_files import has_changed
from ipre.store.folder_files import checksum
from ipre.store.held_out import own_splits
from ipre.store.member_folder import TRUNK, MemberFolder
from ipre.training.pseudo_labels import PseudoLabels
from ipre.training.run_folder import can_resume, changes, check_free_for_member, holds_another
from ipre.training.start import start_of
from ipre.training.teachers import Teacher

# What these name counts by its content, wherever it lies.
_LOCATIONS = ("start_from", "pseudo_from", "pseudo_files")
# Keys that have no effect without another.
_DEPENDENT = {"fold_epochs": "folds", "fold_rate": "folds", "pseudo_confidence": "pseudo_from"}


def is_trained(config: AnyConfig, corpus: Corpus, path: Path, teacher: Teacher | None = None) -> bool:
    """Whether `path` holds this very member. Raises if it holds another, finished or not, or other files."""
    teacher = teacher or PseudoLabels.of(config, corpus)
    folder, identity = MemberFolder(path), identity_of(config, corpus.schema, inputs_of(config, corpus, teacher))
    if not folder.finished:
        check_free_for_member(path)
        can_resume(path, identity, overwrite=False)
        return False
    saved = folder.manifest
    if corpus.dev_is_split_off and identity["data"] != saved.trained_on:
        # It may have been split in another way.
        as_split_then = "-".join(part.labelled_fingerprint for part in own_splits(corpus, folder.seen))
        identity["data"] = identity["data"].replace(corpus.training_fingerprint, as_split_then)
    before = identity_of(saved.config, saved.relations, saved.trained_on) | {"pretrained": False}
    if changed := changes(before, identity | {"pretrained": has_changed(saved.config, saved.encoder_files)}):
        raise holds_another(f"{path} holds a finished member with other settings ({changed}).")
    folder.verify()
    return True


def inputs_of(config: AnyConfig, corpus: Corpus, teacher: Teacher | None) -> str:
    """The fingerprints of all that a member learns from, but for a pretrained encoder."""
    of_teacher = [] if teacher is None else [teacher.fingerprint]
    start = start_of(config)
    of_start = [] if start is None else [start.weights_fingerprint, start.manifest.checksums.get(TRUNK, "")]
    return "+".join([corpus.training_fingerprint, *map(checksum, config.input_files), *of_teacher, *of_start])


def identity_of(config: AnyConfig, schema: Schema, trained_on: str) -> dict[str, Any]:
    """Everything that decides the weights, but for the encoder's files."""
    idle = (key for key, needed in _DEPENDENT.items() if not getattr(config, needed))
    return {
        **config.model_dump(exclude={*MACHINE_KEYS, *_LOCATIONS, *idle}),
        "per_sentence": schema.single_label,
        "labels": [schema.na, *schema.relations],
        "symmetric": list(schema.symmetric),
        "data": trained_on,
    }
