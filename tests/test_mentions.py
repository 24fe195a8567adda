import pytest
from helpers import bag
from hypothesis import given
from hypothesis import strategies as st

from ipre.corpus.mentions import SpanIndex, closest_pair, locate
from ipre.corpus.records import undo_spacing


def places(head, tail, text, segmented=False):
    one = bag(head, tail, text, segmented=segmented)
    return locate(one, one.sentences[0])


@pytest.mark.parametrize(
    ("spaced", "plain"),
    [
        ("王明 的 父亲 。", "王明的父亲。"),
        ("他 叫 Tom Hanks ， 生于 1956 年", "他叫Tom Hanks，生于1956年"),
        ("José  García 与 A B", "José García与A B"),
        ("王明  Tom ", "王明Tom"),
    ],
)
def test_spacing_is_undone_without_gluing_latin_words(spaced, plain):
    assert undo_spacing(spaced) == plain


@pytest.mark.parametrize(
    ("head", "tail", "text", "heads", "tails"),
    [
        ("王明", "李四", "王明见李四，王明笑了", [(0, 2), (6, 8)], [(3, 5)]),
        ("王明", "王明华", "王明华的父亲是王明", [(7, 9)], [(0, 3)]),
        ("王明华", "王明", "王明的儿子王明华", [(5, 8)], [(0, 2)]),
        ("Tom", "李四", "Tomas和Tom见李四", [(6, 9)], [(10, 12)]),
        ("tom hanks", "李四", "TOM HANKS见李四", [(0, 9)], [(10, 12)]),
        ("马克·吐温", "李四", "李四读马克•吐温", [(3, 8)], [(0, 2)]),
        ("Ann", "李 四", "Ａｎｎ和李四", [(0, 3)], [(4, 6)]),
        ("a.b", "李(四", "axb李(四a.b", [(6, 9)], [(3, 6)]),
    ],
)
def test_each_mention_is_found(head, tail, text, heads, tails):
    assert places(head, tail, text) == (tuple(heads), tuple(tails), "")


@pytest.mark.parametrize(
    ("text", "heads"),
    [
        ("王明华 和 王明 见 李四", [(4, 6)]),
        ("国王 明天 见 王明说 李四", [(5, 7)]),
        ("Tom Lee 和 王明华 和 王明 见 李四", [(12, 14)]),
        ("王 明 见 李四", [(0, 2)]),
    ],
)
def test_word_edges_choose_among_mentions(text, heads):
    assert places("王明", "李四", text, segmented=True).head == tuple(heads)


@pytest.mark.parametrize(
    ("head", "tail", "cause"),
    [
        ("张三", "李四", "the head '张三' is not in the sentence"),
        ("王明", "王明华", "the head '王明' stands only inside '王明华'"),
        ("李四", "李四", "head and tail are the same name, '李四'"),
    ],
)
def test_an_unreadable_pair_says_why(head, tail, cause):
    assert places(head, tail, "王明华见李四").fault == cause


@given(
    st.text("王明华李", min_size=1, max_size=3),
    st.text("王明华李", min_size=1, max_size=3),
    st.text("王明华李 ", max_size=20),
)
def test_mentions_spell_the_names_and_never_overlap(head, tail, spaced):
    heads, tails, fault = places(head, tail, spaced, segmented=True)
    text = spaced.replace(" ", "")
    assert bool(fault) != bool(heads and tails)
    assert all(text[a:b] == head for a, b in heads) and all(text[a:b] == tail for a, b in tails)
    assert all(b <= c or d <= a for a, b in heads for c, d in tails)


@given(st.lists(st.integers(0, 60), min_size=2, max_size=9, unique=True), st.data())
def test_the_closest_pair_has_the_smallest_gap(starts, data):
    cut = data.draw(st.integers(1, len(starts) - 1))
    heads, tails = ([(2 * start, 2 * start + 2) for start in side] for side in (starts[:cut], starts[cut:]))
    head, tail = closest_pair(heads, tails)
    assert head in heads and tail in tails
    assert abs(head[0] - tail[0]) == min(abs(h[0] - t[0]) for h in heads for t in tails)


SPANS = st.tuples(st.integers(0, 12), st.integers(1, 5)).map(lambda pair: (pair[0], sum(pair)))


@given(st.lists(SPANS, max_size=6), SPANS)
def test_the_span_index_agrees_with_sets_of_characters(spans, span):
    asked, covered = set(range(*span)), [set(range(*other)) for other in spans]
    assert SpanIndex(spans).overlaps(span) == any(asked & other for other in covered)
    assert SpanIndex(spans).encloses(span) == any(asked < other for other in covered)


def test_a_sentence_that_is_nothing_but_names():
    heads, tails, _ = places("王明", "王明华", "王明华王明" * 20_000)
    assert (heads[-1], tails[-1], len(heads), len(tails)) == ((99_998, 100_000), (99_995, 99_998), 20_000, 20_000)
