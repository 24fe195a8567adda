"""An ensemble's folder."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import Field

from ipre.config.keywords import KeywordRules
from ipre.config.recipe import Method
from ipre.config.settings import Settings
from ipre.corpus.records import Schema
from ipre.errors import IpreError
from ipre.metrics.bootstrap import Gain
from ipre.store.external_folder import AnyFolder, ExternalFolder, open_member
from ipre.store.folder_files import has_keys, holds_files, put_file, remembered_checksum, remove_files, taken
from ipre.store.manifest import FORMAT_VERSION, damaged
from ipre.store.member_folder import INT8, MANIFEST, TRUNK, MemberFolder, shared_trunk_name
from ipre.utils.files import write_json

ENSEMBLE_MANIFEST = "ensemble.json"
_MEMBERS = "members"


class Verdict(Settings):
    """Whether a candidate joined the ensemble, and why."""

    name: str
    f1: float | None  # on dev, before the keyword rules; None if dev cannot judge it
    kept: bool
    reason: str
    weight: float = 1.0  # in the mean, if kept


class SentenceFilter(Settings):
    """A sentence carries a relation where its features, so weighted, sum to over 0."""

    weights: list[float] = Field(min_length=6, max_length=6)
    gain: Gain  # in sentence F1 over the keywords alone, on held-out folds of dev


class Cascade(Settings):
    """One member reads every bag, and the others only those that it does not find clearly unrelated."""

    member: str
    threshold: float  # a bag whose every relation is under it is NA
    agreement: float  # F1 against the answers of all members, on dev
    work: float  # the share of the work that is left, on text that is 94% NA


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
    conversion: SentenceFilter | None = None
    screen: Cascade | None = None
    extract_threshold: float | None = None  # for running text; None leaves the usual one

    @property
    def weights(self) -> list[float]:
        """In the order of `members`."""
        by_name = {verdict.name: verdict.weight for verdict in self.verdicts}
        return [by_name[name] for name in self.members]


def check_free_for_ensemble(path: Path) -> None:
    """Refuse a folder that holds anything but an ensemble, or the start of one."""
    if has_keys(path / ENSEMBLE_MANIFEST, "format_version", "verdicts"):
        return
    copies = {copy.path for copy in _own_copies(path)}
    entries = {entry for entry in (*path.glob("*"), *path.glob(f"{_MEMBERS}/*")) if not entry.name.startswith(".")}
    entries.difference_update(_own_trunks(path))
    if path.is_file() or any(
        entry.is_file() or (entry != path / _MEMBERS and entry not in copies and holds_files(entry))
        for entry in entries
    ):
        raise taken(path, "an ensemble")


def save_ensemble(path: Path, manifest: EnsembleManifest, members: Sequence[AnyFolder]) -> None:
    """Write the ensemble with its own hard links to the members' files, so it outlives their moving or retraining.

    An earlier ensemble at `path` stays whole until the new one is.
    """
    copies = [_copy_path(path, member.path.name, member.weights_fingerprint) for member in members]
    trunks: list[Path] = []
    for member, copy in zip(members, copies, strict=True):
        if isinstance(member, MemberFolder) and TRUNK in member.manifest.checksums:
            trunks.append(copy.parent / shared_trunk_name(member.manifest.checksums[TRUNK]))
            put_file(member.file(TRUNK), trunks[-1], link=True)
        for name in (name for name in member.files if name != TRUNK):
            # Another toolkit may rewrite its tables in place, which a link would follow.
            put_file(member.path / name, copy / name, link=isinstance(member, MemberFolder))
        if INT8 not in member.files:
            (copy / INT8).unlink(missing_ok=True)
    write_json(path / ENSEMBLE_MANIFEST, manifest.model_dump(mode="json"))
    for outdated in _own_copies(path):
        if outdated.path not in copies:
            remove_files(outdated.path, reversed(outdated.files))
    for unused in set(_own_trunks(path)).difference(trunks):
        unused.unlink()


def member_copies(path: Path, manifest: EnsembleManifest) -> list[list[AnyFolder]]:
    """For each member, the whole folders that hold it, the one to read first: the own copy and the one beside."""
    found = []
    for name, fingerprint in manifest.members.items():
        own, beside = open_member(_copy_path(path, name, fingerprint)), open_member(path.parent / name)
        # Another toolkit adds its later tables to the folder that it wrote.
        places = [beside, own] if isinstance(beside, ExternalFolder) else [own, beside]
        whole = [place for place in places if _holds(place, fingerprint)]
        if not whole:
            if isinstance(own, MemberFolder) and own.finished:
                own.verify()  # names the cause, such as a newer format
            raise damaged(path, f"the member {name} is missing, or its {MANIFEST} cannot be read")
        if isinstance(whole[0], MemberFolder) and len(whole) > 1:
            whole[0] = MemberFolder(own.path, shares_tables_with=beside.path)
        found.append(whole)
    return found


def _holds(folder: AnyFolder, fingerprint: str) -> bool:
    with suppress(IpreError):
        return (isinstance(folder, ExternalFolder) or folder.complete) and folder.weights_fingerprint == fingerprint
    return False


def _own_copies(path: Path) -> list[AnyFolder]:
    """The folders that ipre provably wrote here: each is named after the fingerprint of the member in it."""
    copies = []
    for folder in map(open_member, path.glob(f"{_MEMBERS}/*-????????")):
        with suppress(IpreError, OSError):
            if not folder.path.is_symlink() and folder.path.name[-8:] == folder.weights_fingerprint[:8]:
                copies.append(folder)
    return copies


def _copy_path(path: Path, name: str, fingerprint: str) -> Path:
    return path / _MEMBERS / f"{name}-{fingerprint[:8]}"


def _own_trunks(path: Path) -> list[Path]:
    """The trunks that ipre provably wrote here: each is named after its own checksum."""
    found = path.glob(f"{_MEMBERS}/{shared_trunk_name('????????')}")
    return [file for file in found if file.is_file() and file.name == shared_trunk_name(remembered_checksum(file))]
