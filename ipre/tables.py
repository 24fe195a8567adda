"""A member's probability table for a split: from its folder, or computed when missing or stale."""

from contextlib import suppress
from typing import TYPE_CHECKING

from ipre.corpus.faults import warn_of_unreadable
from ipre.corpus.records import Schema, Split
from ipre.errors import IpreError
from ipre.members.folder import WEIGHTS, MemberFolder
from ipre.probabilities import Probabilities, ProbabilityTable
from ipre.progress import log

if TYPE_CHECKING:
    from ipre.members.base import Member


def member_table(folder: MemberFolder, split: Split, schema: Schema) -> Probabilities:
    """[the split's bags, the schema's relations]."""
    ids = [bag.id for bag in split.bags]
    table = _foreign(folder, split) if folder.foreign else _cached(folder, split) or _computed(folder, split)
    return table.aligned(ids, schema.relations, folder.table_path(split.name)).values


def _foreign(folder: MemberFolder, split: Split) -> ProbabilityTable:
    path = folder.table_path(split.name)
    if not path.is_file():
        raise IpreError(f"{path} is missing, and {folder.path} holds no network to compute it. Write that table.")
    table = ProbabilityTable.load(path)
    if table.data_fingerprint not in ("", split.fingerprint):
        raise IpreError(f"{path} was computed from other data. Write it again for this {split.name} split.")
    return table


def _cached(folder: MemberFolder, split: Split) -> ProbabilityTable | None:
    path, weights = folder.table_path(split.name), folder.path / WEIGHTS
    if not path.is_file():
        return None
    if not weights.exists() or weights.stat().st_mtime > path.stat().st_mtime:
        folder.verify()
    with suppress(IpreError):  # a damaged table is as good as a missing one
        table = ProbabilityTable.load(path)
        if (table.data_fingerprint, table.weights_fingerprint) == (split.fingerprint, folder.weights_fingerprint):
            return table
    return None


def _computed(folder: MemberFolder, split: Split) -> ProbabilityTable:
    from ipre.members.storage import load_member

    log.info("%s: predicting %s (%d bags).", folder.path.name, split.name, len(split.bags))
    member = load_member(folder)
    warn_of_unreadable(split, member.config.max_tokens)
    return compute_table(member, folder, split)


def compute_table(member: "Member", folder: MemberFolder, split: Split) -> ProbabilityTable:
    ids, values = [bag.id for bag in split.bags], member.predict(split.bags)
    table = ProbabilityTable(ids, member.schema.relations, values, split.fingerprint, folder.weights_fingerprint)
    try:
        table.save(folder.table_path(split.name))
    except IpreError as error:
        log.warning("The table is not cached. %s", error)
    return table
