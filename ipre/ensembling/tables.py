"""Several members' tables as one."""

from collections.abc import Sequence

from ipre.corpus.records import Schema, Split
from ipre.decision.voting import weighted_mean
from ipre.metrics.probabilities import Probabilities
from ipre.store.cache import member_tables
from ipre.store.external_folder import AnyFolder


def sentence_scores(
    folders: Sequence[AnyFolder], weights: Sequence[float], split: Split, schema: Schema, exact: bool = False
) -> Probabilities | None:
    """[sentences, relations]: the weighted mean over the members that score sentences, or None if none does."""
    scoring = [(folder, weight) for folder, weight in zip(folders, weights, strict=True) if folder.scores_sentences()]
    tables = member_tables([folder for folder, _ in scoring], split, schema, by_sentence=True, exact=exact)
    return weighted_mean(tables, (weight for _, weight in scoring)) if scoring else None
