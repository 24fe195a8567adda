"""A member's probability tables for a split: from its folder, or computed when missing or stale.

In a dev table, whatever the member's folds held out comes from their rows and never from its weights.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np
from numpy.typing import NDArray

from ipre.corpus.faults import warn_of_unreadable
from ipre.corpus.records import Schema, Split
from ipre.errors import IpreError, first_few
from ipre.metrics.probabilities import Probabilities, ProbabilityTable
from ipre.store.external_folder import AnyFolder, ExternalFolder
from ipre.store.folder_files import checksum
from ipre.store.held_out import Subset
from ipre.store.member_folder import INT8, TRUNK, WEIGHTS, MemberFolder
from ipre.store.out_of_fold import units_of
from ipre.utils.progress import log
from ipre.utils.ragged import segment_max

if TYPE_CHECKING:
    from ipre.members.base import BagClassifier


def member_table(
    folder: AnyFolder, split: Split, schema: Schema, by_sentence: bool = False, exact: bool = False
) -> Probabilities:
    """[the split's bags, or their sentences bag by bag; the schema's relations]. `exact` rules out int8."""
    return next(member_tables([folder], split, schema, by_sentence, exact))


def member_tables(
    folders: Sequence[AnyFolder], split: Split, schema: Schema, by_sentence: bool = False, exact: bool = False
) -> Iterator[Probabilities]:
    """Each member's table, as `member_table` gives it. Members on one trunk compute theirs together."""
    whole = split.whole if isinstance(split, Subset) else split
    ahead: dict[MemberFolder, ProbabilityTable] = {}
    for place, folder in enumerate(folders):
        if isinstance(folder, ExternalFolder):
            table = _external(folder, whole, by_sentence)
        else:
            _warn_of_changed_text(folder, split)
            if folder not in ahead:
                group = [folder, *_on_same_trunk(folder, folders[place + 1 :])]
                ahead |= _cached_or_computed(group, whole, by_sentence, exact)
            table = ahead.pop(folder)
        source = folder.table_path(split.name, by_sentence)
        values = table.aligned(_rows(whole, by_sentence)[0], schema.relations, source).values
        yield values[_kept_rows(split, by_sentence)] if isinstance(split, Subset) else values


def _kept_rows(subset: Subset, by_sentence: bool) -> NDArray[np.bool_]:
    return np.repeat(subset.kept, [len(bag.sentences) for bag in subset.whole.bags]) if by_sentence else subset.kept


def _cached_or_computed(
    group: Sequence[MemberFolder], split: Split, by_sentence: bool, exact: bool
) -> dict[MemberFolder, ProbabilityTable]:
    """The first member's table. If that has to be computed, also those of the others, which share its trunk."""
    first, *others = group
    if table := _cached(first, split, by_sentence, exact):
        return {first: table}
    tables = {one: table for one in others if (table := _cached(one, split, by_sentence, exact))}
    lacking = [one for one in group if one not in tables]
    for one, scores in zip(lacking, _scores(lacking, split, exact), strict=True):
        tables[one] = _stored(one, split, scores, exact)[by_sentence]
    return tables


def _warn_of_changed_text(folder: MemberFolder, split: Split) -> None:
    stored = folder.out_of_fold if split.name == "dev" else None
    if stored is not None and (changed := stored.changed(split, folder.seen).sum()):
        log.warning(
            "%s has learnt %d of these pairs from other text than they have now, so its scores for them flatter.",
            folder.path.name,
            changed,
        )


def _on_same_trunk(folder: MemberFolder, others: Sequence[AnyFolder]) -> list[MemberFolder]:
    def trunk_of(one: MemberFolder) -> str | None:
        return one.manifest.checksums.get(TRUNK) if one.manifest.config.reads_all_pairs else None

    trunk = trunk_of(folder)
    return [one for one in others if trunk and isinstance(one, MemberFolder) and trunk_of(one) == trunk]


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
    exact = exact and (folder.path / INT8).exists()  # without int8 there is only one table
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


def _stored(folder: MemberFolder, split: Split, scores: Probabilities, exact: bool) -> list[ProbabilityTable]:
    """Cache the table of bags and then, if the member scores them, that of sentences."""
    found, network = [scores], _network_fingerprint(folder, exact)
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


def _scores(folders: Sequence[MemberFolder], split: Split, exact: bool) -> list[Probabilities]:
    """For each of these members, which read alike: [the split's sentences, or else its bags; its relations]."""
    units = units_of(split.bags, folders[0].scores_sentences())
    scores, unanswered = [], []
    for folder in folders:
        values = np.zeros((len(units), len(folder.manifest.relations.relations)), dtype=np.float32)
        missing = np.ones(len(units), dtype=bool)
        if split.name == "dev" and folder.out_of_fold is not None:
            rows = folder.out_of_fold.rows_of(split)
            missing = rows < 0
            values[~missing] = folder.out_of_fold.values[rows[~missing]]
        scores.append(values)
        if missing.any():
            unanswered.append((folder, values, missing))
    if unanswered:
        from ipre.members.prediction import predict_together
        from ipre.store.networks import load_member

        predicting = [folder for folder, _, _ in unanswered]
        log.info("%s: predicting %s (%d bags).", first_few([f.name for f in predicting]), split.name, len(split.bags))
        warn_of_unreadable(split, min(folder.manifest.config.max_tokens for folder in predicting))
        members = [cast("BagClassifier", load_member(folder, exact)) for folder in predicting]
        asked = np.any([missing for _, _, missing in unanswered], axis=0)
        predicted = predict_together(members, list(compress(units, asked)))
        for found, (_, values, missing) in zip(predicted, unanswered, strict=True):
            values[missing] = found[missing[asked]]
    return scores
