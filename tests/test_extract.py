import itertools
from pathlib import Path

import networkx
import pandas
import pytest
from helpers import cli, json_lines, read_csv, refusal, write
from hypothesis import given
from hypothesis import strategies as st

from ipre.config.keywords import KeywordRules
from ipre.decision.keywords import KeywordMatcher
from ipre.extraction import pairs as pairing
from ipre.extraction.people import mentions_in, name_documents
from ipre.extraction.sentences import read_sentences

STORY = "第一回\n王立诚和李怀远出席了开幕式。立诚的父亲是李怀远。\n陈若兰的老师是周明华。\n"
NAMES = "王立诚，立诚\n李怀远\n\n陈若兰\n周明华 明华\n"


def texts(source):
    return [sentence.text for sentence in read_sentences(source)]


def people(text, names=None):
    found = mentions_in(name_documents(read_sentences(text), names, None))
    return [(text[one["start"] : one["end"]], one["person"]) for one in found]


def build_bags(sentences, names):
    return pairing.build_bags(name_documents(sentences, names, None), pairing.Pairing())


def test_sentences_end_after_their_closing_quotes():
    assert texts("他说：“走吧！”她没动。\r\n标题\n  Dr. H. Lee paid 3.5 yuan. He left") == [
        "他说：“走吧！”",
        "她没动。",
        "标题",
        "Dr. H. Lee paid 3.5 yuan.",
        "He left",
    ]


@pytest.mark.parametrize("line_break", ["\r\n", "\n\n", "\n  "])
def test_text_wrapped_at_a_fixed_width_gives_the_same_bags(line_break):
    text = "那一年的冬天，王立诚跟着他的父亲李怀远去了很远的北方。" * 9
    wrapped = line_break.join(text[start : start + 20] for start in range(0, len(text), 20))
    plain, joined = (build_bags(read_sentences(source), ["王立诚", "李怀远"])[0] for source in (text, wrapped))
    assert [s[1:] for s in joined.sentences] == [s[1:] for s in plain.sentences] and len(plain.sentences) == 9


@given(st.text("甲乙。！”a. A，\n\r", max_size=60))
def test_splitting_loses_nothing_and_offsets_hold(text):
    sentences = read_sentences(text)
    assert "".join("".join(s.text for s in sentences).split()) == "".join(text.split())
    assert all(text[s.offset : s.offset + len(s.text)] == s.text for s in sentences)


def test_listed_names_match_longest_first_and_aliases_are_one_person():
    names = {"贾宝玉": ["宝玉"], "甄宝玉": [], "Tom": []}
    assert people("宝玉梦见甄宝玉，贾宝玉问TOM和Tomas", names) == [
        ("宝玉", "贾宝玉"),
        ("甄宝玉", "甄宝玉"),
        ("贾宝玉", "贾宝玉"),
        ("TOM", "Tom"),
    ]


def test_the_tagger_finds_whole_names_and_no_kinship_words():
    assert [who for _, who in people("胡淑芬的孙子见到了马克·吐温和欧阳若兰二人。")] == [
        "胡淑芬",
        "马克·吐温",
        "欧阳若兰",
    ]


def test_a_hundred_names_give_few_short_pairs(caplog):
    names = ["".join(name) for name in itertools.product("王李陈周赵钱孙吴郑冯", "明华立诚怀远若兰山川")]
    bags = build_bags(read_sentences("、".join(names)), names)
    assert len(bags) < 1000 and {bag.tail for bag in bags if bag.head == names[0]} == set(names[1:])
    for bag in bags:
        (sentence,) = bag.sentences
        assert (sentence.text[slice(*sentence.head_spans[0])], sentence.text[slice(*sentence.tail_spans[0])]) == bag[
            1:3
        ]
        assert len(sentence.text) < 130
    assert "paired only with the next 4" in caplog.text


def test_rows_and_graph_hold_the_same_relations(family):
    command = [
        "extract",
        write("story.txt", STORY, "gbk"),
        "--names",
        write("names.txt", NAMES),
        "--model",
        family.path,
    ]
    expected = [("王立诚", "李怀远", "父亲"), ("陈若兰", "周明华", "老师")]
    pairs = json_lines(cli(*command).stdout)
    assert [(p["head"], p["tail"], r["relation"]) for p in pairs for r in p["relations"]] == expected
    assert [(s["row"], s["text"]) for s in pairs[0]["relations"][0]["sentences"]] == [(2, "立诚的父亲是李怀远。")]
    cli(*command, "--out", "rows.csv")
    assert [(row["head"], row["tail"], row["predicted_relation"]) for row in read_csv("rows.csv")] == expected
    cli(*command, "--out", "graph.graphml")
    assert list(networkx.read_graphml("graph.graphml").edges(data="relation")) == expected


def test_extract_takes_strings_records_and_data_frames(family):
    text = "陈若兰的老师是周明华。"
    assert family.extract(text) == family.extract([text]) == family.extract([{"id": 1, "text": text}]) != []
    assert family.extract(pandas.DataFrame({"正文": [text, None]})).iloc[0, :3].tolist() == ["陈若兰", "周明华", "老师"]
    assert family.extract("今天下雨。") == []


@pytest.mark.parametrize(
    ("text", "names", "message"),
    [(" \n", NAMES, "story.txt is empty"), (STORY, "贾宝玉,宝玉\n", "fewer than two people")],
)
def test_faulty_input_is_refused(family, text, names, message):
    assert message in refusal(
        "extract", write("story.txt", text), "--names", write("n.txt", names), "--model", family.path
    )


def test_extract_writes_the_graph_page(family):
    cli("extract", write("story.txt", STORY), "--model", family.path, "--out", "graph.html")
    assert '{"name":"周明华",' in Path("graph.html").read_text(encoding="utf-8")


def test_a_list_of_names_as_people_type_it():
    write("n.txt", "1、贾宝玉，宝玉\n2. 王　明\n3,马克 · 吐温\n- Tom Lee 汤姆\n林黛玉 黛玉\n")
    found = people("宝玉、王明、马克·吐温、汤姆、黛玉和明", "n.txt")
    assert [who for _, who in found] == ["贾宝玉", "王明", "马克·吐温", "Tom Lee", "林黛玉"]


def test_a_table_gives_its_text_column_only():
    write("a.csv", "id,作者,text\n1,李四,甲来了。乙走了。\n")
    write("a.jsonl", '\n{"author": "x", "text": "\\u7532来了。乙走了。"}')
    assert (
        read_sentences(Path("a.csv"))
        == read_sentences(Path("a.jsonl"))
        == [(2, 0, "甲来了。", 0, ""), (2, 4, "乙走了。", 0, "")]
    )


def test_an_alias_is_no_keyword():
    (bag, _) = build_bags(read_sentences("孙行者见到了唐僧。"), {"悟空": ["孙行者"], "唐僧": None})
    rules = KeywordRules(groups={"kin": {"relations": ["孙子"], "keywords": ["孙，祖"]}})
    assert rules.groups["kin"].keywords == ["孙", "祖"] and not KeywordMatcher(rules).supported(
        frozenset(["孙子"]), bag, bag.sentences[0]
    )
