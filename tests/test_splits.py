import numpy as np
import pytest
from helpers import HEADER, family_rows
from hypothesis import given
from hypothesis import strategies as st

import ipre
from ipre.api import corpus_of
from ipre.corpus.splits import dev_keys, fold_of, pair_key

KEYS = [pair_key(f"甲{n}", f"乙{n}") for n in range(5000)]


def dev_pairs(rows):
    corpus = corpus_of([dict(zip(HEADER, row, strict=True)) for row in rows])
    return {pair_key(bag.head, bag.tail) for bag in corpus.split("dev").bags}


@pytest.mark.parametrize("seed", range(5))
def test_a_pair_keeps_its_side_as_rows_come_and_go(seed):
    rows = family_rows(600, seed)
    fewer = rows[::2]
    assert dev_pairs(fewer) == dev_pairs(rows) & {pair_key(*row[:2]) for row in fewer}


def test_dev_is_a_tenth_and_is_spread_over_all_folds():
    dev = dev_keys(KEYS, KEYS, "x")
    assert len(dev) == pytest.approx(500, abs=60)
    assert np.bincount(fold_of(dev, 5)) == pytest.approx([100] * 5, abs=35)
    assert fold_of([pair_key("Tom", "甲")] * 2, 1000).tolist() == fold_of([pair_key("甲", "TOM")], 1000).tolist() * 2


@given(st.lists(st.sampled_from(KEYS), min_size=2, max_size=12, unique=True), st.integers(0, 12))
def test_little_data_leaves_neither_side_empty_or_without_a_relation(keys, count):
    dev = dev_keys(keys, keys[:count], "x")
    needed = set(keys[:count] if count > 1 else keys)
    assert dev <= set(keys) and needed & dev and needed - dev


def test_one_pair_cannot_be_split():
    with pytest.raises(ipre.IpreError, match="too few examples"):
        dev_keys(KEYS[:1] * 3, [], "x")
