"""From names to people, from sentences to their context, and from answers to one graph."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ipre.corpus.gazetteer import Gazetteer, without_overlaps
from ipre.corpus.kinship import ipre_schema, short_name
from ipre.encoding.name_tags import best_names, tags_of
from ipre.extraction.aliases import people_of
from ipre.extraction.consistency import one_graph
from ipre.extraction.context import Named, with_context
from ipre.extraction.listed import listed_people
from ipre.extraction.names import consistent_names
from ipre.extraction.people import mentions_in, name_documents
from ipre.extraction.sentences import read_sentences

FULL = {short_name(name): name for name in ipre_schema().relations}


def spans(text, names):
    return without_overlaps(Gazetteer(names.split()).matches(text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("贾宝玉来了，宝玉笑道", {"贾宝玉": "贾宝玉", "宝玉": "贾宝玉"}),
        ("贾宝玉见甄宝玉，宝玉笑道", {"贾宝玉": "贾宝玉", "甄宝玉": "甄宝玉", "宝玉": "宝玉"}),
        ("彼得·沃森说，彼得走了，沃森没走", {"彼得·沃森": "彼得·沃森", "彼得": "彼得·沃森", "沃森": "彼得·沃森"}),
        ("沈舟，字子渡，号云樵", {"沈舟": "沈舟", "子渡": "沈舟", "云樵": "沈舟"}),
        ("沈舟的父亲原名沈大山", {"沈舟": "沈舟", "沈大山": "沈大山"}),
        ("王明和王明华", {"王明": "王明", "王明华": "王明华"}),
        ("佐藤健一和佐藤正男", {"佐藤健一": "佐藤健一", "佐藤正男": "佐藤正男"}),
        ("安娜·李（Anna Lee）", {"安娜·李": "安娜·李", "Anna Lee": "安娜·李"}),
        ("唐太宗李世民", {"唐太宗": "李世民", "李世民": "李世民"}),
        ("潘皇后，名淑。潘淑就是潘氏", {"潘皇后": "潘淑", "淑": "潘淑", "潘淑": "潘淑", "潘氏": "潘淑"}),
        ("沈氏生得一女，乳名青萝", {"沈氏": "沈氏", "青萝": "青萝"}),
        ("玉姐儿来了，玉姐笑道", {"玉姐儿": "玉姐儿", "玉姐": "玉姐儿"}),
        ("司马衷即位，是为晋惠帝", {"司马衷": "司马衷", "晋惠帝": "司马衷"}),
        ("沈若兰来了，兰姐笑道", {"沈若兰": "沈若兰", "兰姐": "沈若兰"}),
        ("陈华和陳華和陈华", {"陈华": "陈华", "陳華": "陈华"}),
    ],
)
def test_a_name_joins_its_person_where_only_one_fits(text, expected):
    found = spans(text, " ".join(expected).replace("Anna Lee", "")) + [(5, 13)] * ("Anna" in text)
    assert people_of({1: [(text, found)]}) == [expected]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("带着王皇后李贵妃去了", "王皇后 李贵妃"),
        ("汉武帝卫皇后生了太子", "汉武帝 卫皇后"),
        ("刘启去世，太子即位，是为汉武帝", "刘启 汉武帝"),
        ("王明最好的搭档，即李华", "王明 李华"),
        ("王皇后，太原人，母亲是王夫人", "王皇后 王夫人"),
        ("乔治·布什的儿子是乔治·沃克·布什", "乔治·布什 乔治·沃克·布什"),
        ("周瑞家的来了，周瑞没来", "周瑞家的 周瑞"),
        ("青萝红药来了，青萝扶着红药", "青萝红药 青萝 红药"),
        ("李雪的女儿是李雪儿", "李雪 李雪儿"),
    ],
)
def test_two_people_are_not_joined(text, names):
    assert people_of({1: [(text, spans(text, names))]}) == [{name: name for name in names.split()}]


def test_a_list_matches_either_script_namesakes_by_document_and_tagged_single_characters():
    listed = {name: name for name in ("陈华", "曹操", "王氏#1", "王氏#3")}
    texts = [["陳華娶王氏"], ["王氏和曹操", "操在操场"], ["王氏"]]
    found = listed_people(listed, [1, 2, 3], texts, [[[]], [[], [(0, 1)]], [[]]])
    assert [one.mentions for document in found for one in document] == [
        [((0, 2), "陈华"), ((3, 5), "王氏#1")],
        [((3, 5), "曹操")],
        [((0, 1), "曹操")],
        [((0, 2), "王氏#3")],
    ]


def test_a_late_slip_does_not_rename_a_frequent_person():
    def people(*texts):
        return people_of({1: [(text, spans(text, "青萝 和青萝 沈青萝 化 雨川 贾雨川")) for text in texts]})[0]

    assert people(*["青萝来了"] * 5, "他和青萝")["青萝"] == "青萝"
    assert people(*["青萝来了"] * 5, "他和青萝", "沈青萝")["青萝"] == "沈青萝"
    assert set(people("名化，别号雨川", "贾雨川来了").values()) == {"贾雨川"}


def test_namesakes_in_two_documents_stay_apart_and_full_names_join():
    documents = [[(text, spans(text, "王氏 沈舟 李氏"))] for text in ("沈舟娶王氏", "王氏和沈舟和李氏")]
    assert people_of(dict(enumerate(documents, 1))) == [
        {"沈舟": "沈舟", "王氏": "王氏#1"},
        {"王氏": "王氏#2", "沈舟": "沈舟", "李氏": "李氏"},
    ]


def test_a_word_is_a_name_throughout_a_document_or_nowhere():
    texts = ["宝玉道好", "见宝玉", *["宝玉明白"] * 6]
    tagged = [[(0, 3)], [], [(0, 2), (2, 4)], *[[(0, 2)]] * 5]
    assert consistent_names(texts, tagged) == [[(0, 2)], [(1, 3)], *[[(0, 2)]] * 6]


def test_two_names_tagged_as_one_are_parted_and_marks_are_left_out():
    texts = ["青萝红药来了", "叫`青萝", *["青萝和红药"] * 5]
    tagged = [[(0, 4)], [(1, 4)], *[[(0, 2), (3, 5)]] * 5]
    assert consistent_names(texts, tagged)[:2] == [[(0, 2), (2, 4)], [(2, 4)]]


@given(st.lists(st.integers(0, 5), min_size=1, max_size=4), st.integers(0, 999))
def test_viterbi_finds_the_best_of_all_taggings(lengths, seed):
    def taggings(start, length):
        if start >= length:
            yield []
            return
        yield from taggings(start + 1, length)
        for end in range(start + 1, length + 1):
            yield from ([(start, end), *rest] for rest in taggings(end, length))

    scores = [np.random.default_rng([seed, n]).normal(size=(length, 5)) for n, length in enumerate(lengths)]
    best = [
        max(taggings(0, len(own)), key=lambda n, own=own: own[range(len(own)), tags_of(len(own), n)].sum())
        for own in scores
    ]
    assert best_names(scores) == best


def test_mentions_keep_their_offsets_in_wrapped_text():
    text = "  那一年的冬天很冷很冷，他跟着王立诚，\r\n  见了 Tom Lee，\n  Tom Lee 笑了。李怀远没去。"
    found = list(mentions_in(name_documents(read_sentences(text), ["王立诚", "Tom Lee", "李怀远"], None)))
    assert [text[one["start"] : one["end"]] for one in found] == ["王立诚", "Tom Lee", "Tom Lee", "李怀远"]


def excerpts(*sentences, title="", opens=None):
    named = [Named(t, [(s, t[slice(*s)]) for s in spans(t, "沈舟 林岚 顾川 韩秋")]) for t in (title, *sentences)]
    found = list(with_context(named[0], named[1:], opens or [False] * len(sentences)))
    assert all(e.text[slice(*span)] == who for e in found if e for who, own in e.spans.items() for span in own)
    return [e and (e.text, e.pairs) for e in found]


def test_a_sentence_is_read_after_its_topic_and_the_last_names():
    assert excerpts("沈舟是画家。", "韩秋来访。", "下雨了。", "其父顾川。") == [
        None,
        ("沈舟是画家。韩秋来访。", [("沈舟", "韩秋")]),
        None,
        ("沈舟…韩秋来访。…其父顾川。", [("沈舟", "顾川"), ("韩秋", "顾川")]),
    ]
    assert excerpts("其父顾川。", title="沈舟") == [("沈舟…其父顾川。", [("沈舟", "顾川")])]
    assert excerpts("沈舟认识了林岚。", "两人结婚。")[1] == ("沈舟认识了林岚。两人结婚。", [("沈舟", "林岚")])


def test_a_paragraph_that_opens_with_a_new_name_changes_the_topic():
    idle = ["下雨了。"] * 3
    found = excerpts(
        "沈舟是画家。", "韩秋是诗人。", *idle, "其父顾川。", opens=[True, True, False, False, False, False]
    )
    assert found[-1] == ("韩秋…其父顾川。", [("韩秋", "顾川")])


def test_a_long_story_has_no_topic():
    idle = ["下雨了。"] * 30
    assert excerpts("沈舟听了不语。", *idle, "其父顾川。", *idle, opens=[True] * 62)[31] is None


def graph(*answers, sentences=1, stating=1, threshold=0.5, usual_share=None):
    """Each answer is a head, what the tail is to it, the tail and the probability."""
    people = sorted({person for answer in answers for person in answer[:3:2]})
    pairs = [
        {
            "head": head,
            "tail": tail,
            "relations": [
                {
                    "relation": FULL[name],
                    "probability": p,
                    "sentences": [{"head": [0, 1], "tail": [2, 3], "probability": p}] * stating,
                }
                for first, name, second, p in answers
                if (first, second) == (head, tail)
            ],
        }
        for head, tail in itertools.permutations(people, 2)
    ]
    found = one_graph(pairs, [sentences] * len(pairs), list(FULL.values()), threshold, usual_share)
    return {(p["head"], short_name(r["relation"]), p["tail"]) for p in found for r in p["relations"]}


def both(head, name, tail, reverse, probability):
    return (head, name, tail, probability), (tail, reverse, head, probability)


def test_both_orders_agree():
    answers = ("a", "哥哥", "b", 0.9), ("b", "哥哥", "a", 0.6), ("b", "妹妹", "a", 0.3)
    assert graph(*answers) == {("a", "哥哥", "b"), ("b", "妹妹", "a")}
    assert graph(("a", "生父", "b", 0.6), ("b", "生父", "a", 0.6)) == set()
    assert graph(("a", "现妻", "b", 0.9), threshold=0.4) == {("a", "现妻", "b"), ("b", "现夫", "a")}
    # IPRE has no word for a maternal grandmother.
    assert graph(("a", "孙女", "b", 0.9), ("b", "奶奶", "a", 0.05)) == {("a", "孙女", "b")}


def test_the_best_supported_reading_wins():
    mother = {("a", "生母", "b"), ("b", "儿子", "a")}
    assert graph(*both("a", "生母", "b", "儿子", 0.9), *both("a", "生母", "c", "儿子", 0.8)) == mother
    assert graph(*both("a", "生母", "b", "儿子", 0.9), *both("a", "现妻", "b", "现夫", 0.8)) == mother
    taught = graph(*both("a", "生母", "b", "儿子", 0.9), *both("a", "老师", "b", "学生", 0.8))
    assert taught == mother | {("a", "老师", "b"), ("b", "学生", "a")}


def test_lovers_who_marry_are_spouses():
    answers = *both("a", "恋人", "b", "恋人", 0.99), *both("a", "现妻", "b", "现夫", 0.7)
    assert graph(*answers) == {("a", "现妻", "b"), ("b", "现夫", "a")}


def test_where_few_pairs_are_related_a_fact_must_be_surer():
    # Two of 45 pairs, smoothed to three: a third of the usual 20%. So odds of 7:3 become 7:9, and 9:1 become 3:1.
    others = [(person, "朋友", "a", 0.03) for person in "efghij"]
    answers = *both("a", "朋友", "b", "朋友", 0.7), *both("c", "朋友", "d", "朋友", 0.9), *others
    assert len(graph(*answers)) == 4
    assert graph(*answers, usual_share=0.2, threshold=0.74) == {("c", "朋友", "d"), ("d", "朋友", "c")}
    assert graph(*answers, usual_share=0.2, threshold=0.76) == set()


def test_nobody_is_their_own_ancestor():
    links = [("a", "b", 0.9), ("b", "c", 0.8), ("c", "a", 0.7)]
    found = graph(*(one for child, father, p in links for one in both(child, "生父", father, "儿子", p)))
    assert {(child, father) for child, name, father in found if name == "生父"} == {("a", "b"), ("b", "c")}


def test_one_sentence_among_hundreds_must_be_surer_than_one_alone():
    friends = both("a", "朋友", "b", "朋友", 0.9)
    assert [bool(graph(*friends, sentences=n, stating=k)) for n, k in ((1, 1), (300, 1), (300, 5))] == [
        True,
        False,
        True,
    ]
