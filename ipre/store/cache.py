"""A member's probability tables for a split: from its folder, or computed when missing or stale."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ipre.corpus.faults import warn_of_unreadable
from ipre.corpus.records import Schema, Split, one_sentence_bags
from ipre.errors import IpreError
from ipre.metrics.probabilities import Probabilities, ProbabilityTable
from ipre.store.member_folder import WEIGHTS, MemberFolder
from ipre.utils.progress import log
from ipre.utils.ragged import segment_max

if TYPE_CHECKING:
    from ipre.members.base import Member


def member_table(folder: MemberFolder, split: Split, schema: Schema, by_sentence: bool = False) -> Probabilities:
    """[the split's bags, or their sentences bag by bag; the schema's relations]."""
    path = folder.table_path(split.name, by_sentence)
    ids, fingerprint = _rows(split, by_sentence)
    if folder.foreign:
        table = _foreign(path, fingerprint)
    else:
        table = _cached(folder, path, fingerprint) or _computed(folder, split)[by_sentence]
    return table.aligned(ids, schema.relations, path).values


def compute_tables(member: "Member", folder: MemberFolder, split: Split) -> list[ProbabilityTable]:
    """Compute and cache the table of bags and then, if the member scores them, that of sentences."""
    if member.config.reads_sentences_alone:
        scores = member.predict(one_sentence_bags(split.bags))
        found = [segment_max(scores, [len(bag.sentences) for bag in split.bags]), scores]
    else:
        found = [member.predict(split.bags)]
    tables = []
    for by_sentence, values in zip((False, True), found, strict=False):
        ids, fingerprint = _rows(split, by_sentence)
        tables.append(ProbabilityTable(ids, member.schema.relations, values, fingerprint, folder.weights_fingerprint))
    try:
        for by_sentence, table in zip((False, True), tables, strict=False):
            table.save(folder.table_path(split.name, by_sentence))
    except IpreError as error:
        log.warning("The table is not cached. %s", error)
    return tables


def _rows(split: Split, by_sentence: bool) -> tuple[list[str], str]:
    if by_sentence:
        return split.sentence_ids, split.sentence_fingerprint
    return [bag.id for bag in split.bags], split.fingerprint


def _foreign(path: Path, fingerprint: str) -> ProbabilityTable:
    if not path.is_file():
        raise IpreError(f"{path} is missing, and {path.parents[1]} holds no network to compute it. Write that table.")
    table = ProbabilityTable.load(path)
    if table.data_fingerprint not in ("", fingerprint):
        raise IpreError(f"{path} was computed from other data. Write it again for this split.")
    return table


def _cached(folder: MemberFolder, path: Path, fingerprint: str) -> ProbabilityTable | None:
    weights = folder.path / WEIGHTS
    if not path.is_file():
        return None
    if not weights.exists() or weights.stat().st_mtime > path.stat().st_mtime:
        folder.verify()
    with suppress(IpreError):  # a damaged table is as good as a missing one
        table = ProbabilityTable.load(path)
        if (table.data_fingerprint, table.weights_fingerprint) == (fingerprint, folder.weights_fingerprint):
            return table
    return None


def _computed(folder: MemberFolder, split: Split) -> list[ProbabilityTable]:
    from ipre.store.networks import load_member

    log.info("%s: predicting %s (%d bags).", folder.path.name, split.name, len(split.bags))
    member = load_member(folder)
    warn_of_unreadable(split, member.config.max_tokens)
    return compute_tables(member, folder, split)
