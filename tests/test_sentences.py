import json

import pandas
import pytest
from helpers import CASES, write, write_csv
from hypothesis import given
from hypothesis import strategies as st

from ipre.extraction.sentences import read_sentences

LONG = "那一年的春天来得很晚，河上的冰到了三月才化开"


def texts(source):
    return [sentence.text for sentence in read_sentences(source)]


def test_a_stop_inside_brackets_a_quotation_or_a_title_ends_nothing():
    path = CASES / "split_all.txt"
    assert texts(path) == path.read_text(encoding="utf-8").split()


@pytest.mark.parametrize(
    "marked",
    [
        "沈怀舟的父亲是沈伯庸．|他身高１．８米，笔名Ｊ．Ｋ．，住在南边．",
        "他的老师是马克．吐温。|他走了。",
        "他喊了一声“爹！”就跑了。|她没动。",
        "他说：“走吧！我们回家。”|她没动。",
        f"他说：“{LONG}。|{LONG}！|她问‘真的？’，我说是。”|她没动。",
        f"他说：“{LONG}。|{LONG}。|甲（见下。|{LONG * 4}。|乙）来了。",
        '道人问：“意欲何往？"|那僧笑道：“你放心．"|说毕走了．',
        '众人道:"主上记着一个"贾"字就不好?"|贾政道:"事倒不奇."|他有3.5两.|走了.',
        "他的老师是马克.吐温。|他走了.",
        '他走了。|"等等！"|她喊。',
        "他走了。|（见下文。）|她（1900？-1950)没动。",
    ],
)
def test_where_sentences_end(marked):
    assert texts(marked.replace("|", "")) == marked.split("|")


def test_a_wrapped_letter_among_long_paragraphs_is_joined_and_headlines_are_not():
    letter = f"{LONG}．" * 3 + "王明谨奉．"
    wrapped = "\r\n\r\n".join(letter[start : start + 27] for start in range(0, len(letter), 27))
    headlines = [f"第{n}回 {LONG[:15]}" for n in "一二三"]
    found = read_sentences("\r\n\r\n".join([f"{LONG * 3}．", *headlines, f"{LONG * 4}．", wrapped, "尾声" * 30]))
    assert [s.text for s in found[1:4]] == headlines
    assert [(s.row, "".join(s.text.split())) for s in found[5:8]] == [
        (11, f"{LONG}．"),
        (11, f"{LONG}．"),
        (13, f"{LONG}．"),
    ]


@given(st.text('甲。．！“”"（）《》， \n\r', max_size=60))
def test_marks_in_any_order_lose_nothing(text):
    sentences = read_sentences(text)
    assert "".join("".join(s.text for s in sentences).split()) == "".join(text.split())
    assert all(s.text and text[s.offset :].startswith(s.text) for s in sentences)


def test_each_record_is_a_document_with_its_title():
    records = [{"标题": "王明", "text": "他来了。他走了。"}, {"标题": None, "text": "下雨了。"}]
    for source in (
        records,
        pandas.DataFrame(records),
        write("a.jsonl", "\n".join(map(json.dumps, records))),
        write_csv("a.csv", [record.values() for record in records], ["Title", "正文"]),
    ):
        assert [(s.document, s.title) for s in read_sentences(source)] == [(0, "王明"), (0, "王明"), (1, "")]
    assert {(s.document, s.title) for s in read_sentences("他来了。\n\n他走了。")} == {(0, "")}
