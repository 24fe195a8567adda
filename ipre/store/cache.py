"""A member's probability tables for a split: from its folder, or computed when missing or stale.

In a dev table, whatever the member's folds held out comes from their rows and never from its weights.
"""

from contextlib import suppress
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from ipre.corpus.faults import warn_of_unreadable
from ipre.corpus.records import Schema, Split
from ipre.errors import IpreError, first_few
from ipre.metrics.probabilities import Probabilities, ProbabilityTable
from ipre.store.external_folder import AnyFolder, ExternalFolder
from ipre.store.folder_files import checksum
from ipre.store.held_out import Subset
from ipre.store.member_folder import INT8, WEIGHTS, MemberFolder
from ipre.store.out_of_fold import units_of
from ipre.utils.progress import log
from ipre.utils.ragged import segment_max

if TYPE_CHECKING:
    from ipre.members.base import BagClassifier


def member_table(
    folder: AnyFolder, split: Split, schema: Schema, by_sentence: bool = False, exact: bool = False
) -> Probabilities:
    """[the split's bags, or their sentences bag by bag; the schema's relations]. `exact` rules out int8."""
    stored = folder.out_of_fold if isinstance(folder, MemberFolder) and split.name == "dev" else None
    if stored is not None and (changed := stored.changed(split, cast(MemberFolder, folder).seen).sum()):
        log.warning(
            "%s has learnt %d of these pairs from other text than they have now, so its scores for them flatter.",
            folder.path.name,
            changed,
        )
    return _table(folder, split, schema, by_sentence, exact)


def _table(folder: AnyFolder, split: Split, schema: Schema, by_sentence: bool, exact: bool) -> Probabilities:
    if isinstance(split, Subset):
        rows = np.repeat(split.kept, [len(bag.sentences) for bag in split.whole.bags]) if by_sentence else split.kept
        return _table(folder, split.whole, schema, by_sentence, exact)[rows]
    if isinstance(folder, ExternalFolder):
        table = _external(folder, split, by_sentence)
    else:
        # Without int8 there is only one table.
        exact = exact and (folder.path / INT8).exists()
        table = _cached(folder, split, by_sentence, exact) or _computed(folder, split, exact)[by_sentence]
    source = folder.table_path(split.name, by_sentence)
    return table.aligned(_rows(split, by_sentence)[0], schema.relations, source).values


def _rows(split: Split, by_sentence: bool) -> tuple[list[str], str]:
    if by_sentence:
        return split.sentence_ids, split.sentence_fingerprint
    return [bag.id for bag in split.bags], split.fingerprint


def _external(folder: ExternalFolder, split: Split, by_sentence: bool) -> ProbabilityTable:
    path, (ids, fingerprint) = folder.table_path(split.name, by_sentence), _rows(split, by_sentence)
    if not path.is_file():
        raise IpreError(f"{path} is missing, and {folder.path} holds no network to compute it. Write that table.")
    table = ProbabilityTable.load(path)
    if table.data_fingerprint not in ("", fingerprint):
        raise IpreError(f"{path} was computed from other data. Write it again for this split.")
    if unknown := sorted(set(table.ids).difference(ids)):
        raise IpreError(
            f"{path} has the id {first_few(unknown)}, which the {split.name} split lacks, so it may be for other "
            "data. Write it with one row for each of the split's ids."
        )
    return table


def _network_fingerprint(folder: MemberFolder, exact: bool) -> str:
    ranges = folder.path / INT8
    return folder.weights_fingerprint + (f"+{checksum(ranges)}" if ranges.exists() and not exact else "")


def _places(folder: MemberFolder, split: Split, by_sentence: bool, exact: bool) -> list[Path]:
    shared = [] if folder.shares_tables_with is None else [MemberFolder(folder.shares_tables_with)]
    return [place.table_path(split.name, by_sentence, exact) for place in (folder, *shared) if not place.is_shipped]


def _cached(folder: MemberFolder, split: Split, by_sentence: bool, exact: bool) -> ProbabilityTable | None:
    fresh, weights = (_rows(split, by_sentence)[1], _network_fingerprint(folder, exact)), folder.path / WEIGHTS
    for path in filter(Path.is_file, _places(folder, split, by_sentence, exact)):
        if not weights.exists() or weights.stat().st_mtime > path.stat().st_mtime:
            folder.verify()
        with suppress(IpreError):  # a damaged table is as good as a missing one
            table = ProbabilityTable.load(path)
            if (table.data_fingerprint, table.weights_fingerprint) == fresh:
                return table
    return None


def _computed(folder: MemberFolder, split: Split, exact: bool) -> list[ProbabilityTable]:
    """Compute and cache the table of bags and then, if the member scores them, that of sentences."""
    found, network = [_scores(folder, split, exact)], _network_fingerprint(folder, exact)
    if folder.scores_sentences():
        found.insert(0, segment_max(found[0], [len(bag.sentences) for bag in split.bags]))
    tables = []
    for by_sentence, values in zip((False, True), found, strict=False):
        ids, fingerprint = _rows(split, by_sentence)
        tables.append(ProbabilityTable(ids, folder.manifest.relations.relations, values, fingerprint, network))
        try:
            for path in _places(folder, split, by_sentence, exact):
                tables[-1].save(path)
        except IpreError as error:
            log.warning("The table is not cached. %s", error)
    return tables


def _scores(folder: MemberFolder, split: Split, exact: bool) -> Probabilities:
    """[the split's sentences if the member reads them alone, else its bags; the member's relations]."""
    units = units_of(split.bags, folder.scores_sentences())
    values = np.zeros((len(units), len(folder.manifest.relations.relations)), dtype=np.float32)
    missing = np.ones(len(units), dtype=bool)
    if split.name == "dev" and folder.out_of_fold is not None:
        rows = folder.out_of_fold.rows_of(split)
        missing = rows < 0
        values[~missing] = folder.out_of_fold.values[rows[~missing]]
    if missing.any():
        from ipre.store.networks import load_member

        log.info("%s: predicting %s (%d bags).", folder.name, split.name, len(split.bags))
        member = cast("BagClassifier", load_member(folder, exact))
        warn_of_unreadable(split, member.config.max_tokens)
        values[missing] = member.predict(list(compress(units, missing)))
    return values
