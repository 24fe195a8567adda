from collections import Counter

import numpy as np
import pytest
from helpers import bag
from hypothesis import given
from hypothesis import strategies as st

from ipre.config.member import BagConfig
from ipre.corpus.mentions import surname
from ipre.corpus.records import Schema
from ipre.encoding import windows
from ipre.encoding.sentences import tokenize_bags
from ipre.members.bag_plans import Sampler
from ipre.nn.pretrained import load_pretrained
from ipre.sampling.epochs import draw, sample_epoch
from ipre.sampling.reverses import reverse_answers


@pytest.fixture(scope="module")
def tokenizer(encoders):
    return load_pretrained(BagConfig())[1]


def spelled(tokenizer, window, role=None):
    ids = window.ids if role is None else window.ids[window.roles & role > 0]
    return "".join(tokenizer._backend.id_to_token(token).removeprefix("##") for token in ids)


def predicted(tokenizer, one, layout="joined", **settings):
    config = BagConfig(layout=layout, **settings)
    return windows.prediction_windows(tokenize_bags([one], tokenizer)[0], config, tokenizer)


def sampled(tokenizer, one, times, layout="joined", **settings):
    rng, config = np.random.default_rng(0), BagConfig(layout=layout, scout=False, **settings)
    sampler = Sampler([one], config, Schema(("父",)), tokenizer)
    drawn = (windows.training_windows(sampler.sentences(0, rng), config, tokenizer, rng) for _ in range(times))
    return [window for view in drawn for window in view]


def test_roles_mark_the_names_and_the_text_between(tokenizer):
    (window,) = predicted(tokenizer, bag("王明", "李四", "李四的父亲王明。", "王明和李四"))
    assert spelled(tokenizer, window) == "[CLS]李四的父亲王明。王明和李四[SEP]"
    roles = (windows.HEAD, windows.TAIL, windows.BETWEEN, windows.HEAD_START, windows.TAIL_START)
    assert [spelled(tokenizer, window, role) for role in roles] == ["王明王明", "李四李四", "的父亲和", "王王", "李李"]


def test_the_marked_layout_wraps_adjacent_names(tokenizer):
    found = predicted(tokenizer, bag("王明", "李四", "王明李四", "李四王明。"), layout="marked", both_ways=False)
    assert [spelled(tokenizer, window) for window in found] == ["[CLS]@王明@#李四#[SEP]", "[CLS]#李四#@王明@。[SEP]"]


@pytest.mark.parametrize(
    ("name", "tokens"),
    [("ANGELA Lee", "angelalee"), ("王·明", "王·明"), ("王𠮷", "王[UNK]"), ("\ue000明", "[UNK]明"), ("[SEP]", "[sep]")],
)
def test_unusual_names_keep_their_own_tokens(tokenizer, name, tokens):
    (window,) = predicted(tokenizer, bag(name, "李四", f"“{name}”和李四"))
    assert spelled(tokenizer, window, windows.HEAD) == tokens
    assert spelled(tokenizer, window, windows.BETWEEN) == '"和'


@given(st.lists(st.tuples(*[st.integers(0, 90)] * 3), min_size=1, max_size=20), st.sampled_from(["joined", "marked"]))
def test_prediction_reads_every_sentence_and_cuts_no_name(tokenizer, gaps, layout):
    texts = [f"{'的' * a}王明{'的' * b}李四{'的' * c}" for a, b, c in gaps]
    found = predicted(tokenizer, bag("王明", "李四", *texts), max_tokens=64, max_sentences=3, layout=layout)
    assert all(len(window.ids) <= 66 for window in found)
    for role, name in ((windows.HEAD, "王明"), (windows.TAIL, "李四")):
        counts = [spelled(tokenizer, window, role).count(name) for window in found]
        assert sum(counts) == len(texts) and max(counts) <= 3


def test_training_joins_fewer_than_15_shuffled_sentences(tokenizer):
    letters = "abcdefghijklmnopqrst"
    found = sampled(tokenizer, bag("王明", "李四", *(f"王明{letter}李四" for letter in letters)), 1000, token_noise=0)
    orders = [spelled(tokenizer, window, windows.BETWEEN) for window in found]
    assert {len(set(order)) for order in orders} == {14}
    assert all(count / 1000 == pytest.approx(14 / 20, abs=0.05) for count in Counter("".join(orders)).values())
    assert len({order[0] for order in orders}) == 20


def test_training_stays_within_510_tokens(tokenizer):
    found = sampled(tokenizer, bag("王明", "李四", *[f"王明{'的' * 98}李四"] * 14), 5, token_noise=0)
    assert {len(window.ids) for window in found} == {5 * 102 + 2}


def test_each_mention_is_drawn_equally_often(tokenizer):
    found = sampled(tokenizer, bag("王明", "李四", "王明王明王明李四"), 1500, token_noise=0)
    starts = Counter(int(np.flatnonzero(window.roles & windows.HEAD_START)[0]) for window in found)
    assert dict(starts) == pytest.approx({1: 500, 3: 500, 5: 500}, abs=60)


def test_noise_touches_half_a_percent_of_tokens_and_never_a_name(tokenizer):
    found = sampled(tokenizer, bag("王明", "李四", f"王明{'的' * 400}李四王明"), 500)
    texts = [spelled(tokenizer, window) for window in found]
    assert all(text.startswith("[CLS]王明") and text.endswith("李四王明[SEP]") for text in texts)
    dropped = sum(408 - len(window.ids) for window in found)
    replaced = sum(400 - text.count("的") for text in texts) - dropped
    assert (dropped, replaced) == pytest.approx((500, 500), abs=75)


def test_rare_classes_reach_200_and_nine_in_ten_na_bags_are_dropped():
    answers = [frozenset("a")] * 300 + [frozenset("b")] * 7 + [frozenset("bc")] * 3 + [frozenset()] * 20000
    rng = np.random.default_rng(0)
    first, second = (sample_epoch(answers, 200, 0.9, rng) for _ in range(2))
    assert Counter(name for index in first for name in answers[index]) == {"a": 300, "b": 207, "c": 200}
    assert set(first) >= set(range(310))
    na = [set(epoch[epoch >= 310]) for epoch in (first, second)]
    assert len(na[0]) == pytest.approx(2000, abs=130)
    assert len(na[0] & na[1]) == pytest.approx(200, abs=50)


@pytest.mark.parametrize(("na", "kept"), [(5000, 1000), (300, 300), (0, 0)])
def test_auto_keeps_as_many_na_bags_as_there_are_positive_ones(na, kept):
    epoch = sample_epoch([frozenset("a")] * 1000 + [frozenset()] * na, 0, "auto", np.random.default_rng(0))
    assert (epoch >= 1000).sum() == pytest.approx(kept, rel=0.1)


def test_both_orders_of_a_pair_share_their_tokens(tokenizer):
    given, reverse = (
        predicted(tokenizer, bag(*pair, "李四的父亲王明。"), "marked")[0]
        for pair in (("王明", "李四"), ("李四", "王明"))
    )
    assert spelled(tokenizer, given) == spelled(tokenizer, reverse) == "[CLS]@李四@的父亲#王明#。[SEP]"
    assert spelled(tokenizer, given, windows.HEAD) == "#王明#"
    assert given.reversed().roles.tolist() == reverse.roles.tolist()


def test_training_reads_the_context_of_the_names_and_prediction_the_whole_sentence(tokenizer):
    one = bag("王明", "李四", "出席开幕王明的父亲是老师李四和朋友")
    assert (
        spelled(tokenizer, sampled(tokenizer, one, 1, "marked", context=2)[0])
        == "[CLS]开幕@王明@的父老师#李四#和朋[SEP]"
    )
    assert len(predicted(tokenizer, one, "marked", context=2)[0].ids) == 17 + 4 + 2


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("王明", "王"),
        ("王 明", "王"),
        ("贝拉克·奥巴马", "奥巴马"),
        ("Ann Lee", "lee"),
        ("Selina", "selina"),
        ("·", "·"),
    ],
)
def test_surnames(name, expected):
    assert surname(name) == expected


def test_weights_decide_what_is_drawn_first():
    rng = np.random.default_rng(0)
    firsts = Counter(int(draw(np.array([0.1, 0.3, 0.6]), rng)[0]) for _ in range(3000))
    assert dict(firsts) == pytest.approx({0: 300, 1: 900, 2: 1800}, abs=80)
    hardness = np.repeat([1, 1e-9], [100, 900])
    assert set(sample_epoch([frozenset()] * 1000, 0, 0.95, rng, hardness)) <= set(range(100))


def test_reverses_are_learnt_from_pairs_labelled_in_both_orders():
    both = [("父", "子")] * 6 + [("父", "女")] * 2 + [("父", "友"), ("", ""), ("", "")] + [("师", ""), ("师", "徒")] * 2
    bags = [
        bag("甲", "乙", "", relations="父"),
        bag("甲", "丙", "", relations="女"),
        bag("甲", "丁", "", relations="爷"),
    ]
    for n, (forward, reverse) in enumerate(both):
        bags += [bag(f"a{n}", f"b{n}", "", relations=forward), bag(f"b{n}", f"a{n}", "", relations=reverse)]
    found = {"".join(one.relations): answer for one, answer in zip(bags, reverse_answers(bags, False), strict=True)}
    # One 友 is taken for a slip; 爷 has no example; 师 and NA each have a relation or none, which teaches nothing.
    assert found == {
        "父": set("子女"),
        "子": {"父"},
        "女": {"父"},
        "徒": {"师"},
        "友": None,
        "爷": None,
        "师": None,
        "": None,
    }
