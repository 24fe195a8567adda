"""Which examples are dealt into folds, and how a fold is trained."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ipre.config.member import AnyConfig, BagConfig
from ipre.corpus.corpus import Corpus
from ipre.corpus.records import Bag, Split
from ipre.corpus.splits import pair_key, stratified_folds
from ipre.errors import IpreError
from ipre.store.held_out import whole_file

_USUAL_FOLDS = 5
_NA_FOR_EACH_RELATED = 3
# Up to so many rows a tenth is too little to choose on, and under so many pairs there is too little to deal.
_MOST_ROWS, _LEAST_RELATED_PAIRS = 1000, 10


class FoldPlan(NamedTuple):
    shared: Split | None  # what is trained on once, before the folds part
    pool: Split  # what is dealt
    fold_of: NDArray[np.int64]  # [the pool's bags]

    def held_out(self, fold: int) -> Split:
        """The bags that this fold's network never learns."""
        return self.pool.part("dev", (self.fold_of == fold).tolist())

    def trained_on(self, fold: int | None) -> Split:
        """The rest of the pool, or for None all of it."""
        rest = self.pool.part("train", (self.fold_of != fold).tolist())
        if self.shared is None:
            return rest
        # Alone, so few bags would show only that an unrelated pair's reverse is unrelated, and so teach timidity.
        return Split(rest.name, list(map(_telling, rest.bags)), rest.origin, background=self.shared.bags)


def plan_folds(config: AnyConfig, corpus: Corpus) -> FoldPlan:
    """With a dev file its bags are dealt, after train has been learnt. Without one, all labelled bags are."""
    if corpus.schema.entities:
        raise IpreError("Folds need given pairs, and this data has entities to find. Leave out folds.")
    shared = None if corpus.dev_is_split_off else corpus.labelled_split("train")
    pool = whole_file(corpus) if shared is None else corpus.labelled_split("dev")
    if (related := _related_pairs(pool)) < config.folds:
        where = corpus.path if shared is None else f"the dev split of {corpus.path}"
        raise IpreError(f"folds is {config.folds}, but {where} has {related} related pairs. Lower it, or label more.")
    keys = [pair_key(bag.head, bag.tail) for bag in pool.bags]
    return FoldPlan(shared, pool, stratified_folds(keys, list(pool.gold().values()), config.folds))


def usual_folds(corpus: Corpus) -> int:
    """The number of folds of a member that starts from another: some on a small table with no dev file, else none."""
    if not corpus.dev_is_split_off or corpus.schema.entities:
        return 0
    pool = whole_file(corpus)
    return _USUAL_FOLDS if len(pool.sentence_ids) <= _MOST_ROWS and _related_pairs(pool) >= _LEAST_RELATED_PAIRS else 0


def brief_config(config: AnyConfig, folds: Split) -> AnyConfig:
    """For these folds of dev. Their labels are few and clean, so an epoch takes all, unless most of them are NA."""
    related = sum(bool(bag.relations) for bag in folds.bags)
    na_drop = max(0.0, 1 - _NA_FOR_EACH_RELATED * related / max(1, len(folds.bags) - related))
    changes = {"epochs": config.fold_epochs, "na_drop": na_drop, "oversample_to": 0}
    # With no bags to choose among, the miner would only take time.
    return config.model_copy(
        update=changes | ({"scout": False} if isinstance(config, BagConfig) and not na_drop else {})
    )


def _related_pairs(split: Split) -> int:
    return len({pair_key(bag.head, bag.tail) for bag in split.bags if bag.relations})


def _telling(bag: Bag) -> Bag:
    """The bag with only the sentences that are labelled with a relation, if any is."""
    return bag._replace(sentences=tuple(sentence for sentence in bag.sentences if sentence.relations) or bag.sentences)
