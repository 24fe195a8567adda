"""An ensemble's folder."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ipre.config.recipe import Method
from ipre.config.settings import Settings
from ipre.corpus.records import Schema
from ipre.decision.keywords import KeywordRules
from ipre.decision.sentence_filter import Conversion
from ipre.ensembling.cascade import Screen
from ipre.ensembling.selection import Verdict
from ipre.errors import IpreError
from ipre.metrics.bootstrap import Gain
from ipre.store.manifest import FORMAT_VERSION, damaged
from ipre.store.member_folder import MANIFEST, UNFINISHED, MemberFolder
from ipre.utils.files import write_json

ENSEMBLE_MANIFEST = "ensemble.json"
_MEMBERS = "members"


class EnsembleManifest(Settings):
    format_version: int = FORMAT_VERSION
    relations: Schema
    method: Method
    rules: KeywordRules
    members: dict[str, str]  # each kept member's name, and the fingerprint of its weights
    verdicts: list[Verdict]
    similarities: dict[str, dict[str, float]]
    dev: dict[str, float]  # before the keyword rules
    dev_with_rules: dict[str, float]
    gain: Gain | None = None  # in bag F1 over the best member
    conversion: Conversion | None = None
    screen: Screen | None = None

    @property
    def weights(self) -> list[float]:
        by_name = {verdict.name: verdict.weight for verdict in self.verdicts}
        return [by_name[name] for name in self.members]


def check_free_for_ensemble(path: Path) -> None:
    ours = (path / ENSEMBLE_MANIFEST).exists() or (path / _MEMBERS).exists()
    if path.exists() and not ours and any(path.iterdir()):
        raise IpreError(f"{path} holds something other than an ensemble. Choose another --name.")


def save_ensemble(path: Path, manifest: EnsembleManifest, members: Sequence[MemberFolder]) -> None:
    """The folder gets its own hard links to the members' files, so it outlives their moving or retraining."""
    copies = [_own_copy(path, member.path.name, member.weights_fingerprint) for member in members]
    for member, copy in zip(members, copies, strict=True):
        shutil.rmtree(copy, ignore_errors=True)
        # Another toolkit may rewrite its tables in place, which a link would follow.
        copy_file = shutil.copy2 if member.foreign else _link
        shutil.copytree(member.path, copy, copy_function=copy_file, ignore=shutil.ignore_patterns(".*", UNFINISHED))
    write_json(path / ENSEMBLE_MANIFEST, manifest.model_dump(mode="json"))
    for outdated in set((path / _MEMBERS).iterdir()) - set(copies):
        shutil.rmtree(outdated)


def member_copies(path: Path, manifest: EnsembleManifest) -> list[list[MemberFolder]]:
    """For each member: the one beside the ensemble, whose cached tables all ensembles share, and the own copy."""
    copies = []
    for name, fingerprint in manifest.members.items():
        places = [MemberFolder(path.parent / name), MemberFolder(_own_copy(path, name, fingerprint))]
        copies.append([place for place in places if _holds(place, fingerprint)])
        if not copies[-1]:
            if places[-1].finished:
                places[-1].verify()  # names the cause, such as a newer format
            raise damaged(path, f"the member {name} is missing, or its {MANIFEST} cannot be read")
    return copies


def _holds(folder: MemberFolder, fingerprint: str) -> bool:
    with suppress(IpreError):
        whole = folder.foreign or (
            folder.finished and all((folder.path / n).is_file() for n in folder.manifest.checksums)
        )
        return whole and folder.weights_fingerprint == fingerprint
    return False


def _own_copy(path: Path, name: str, fingerprint: str) -> Path:
    return path / _MEMBERS / f"{name}-{fingerprint[:8]}"


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # some file systems have no hard links
        shutil.copy2(source, target)
