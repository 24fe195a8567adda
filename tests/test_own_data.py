import json
import random
from pathlib import Path

import openpyxl
import pandas
import pytest
from helpers import HEADER, QUICK, cli, family_rows, refusal, sets, write, write_csv
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score

import ipre
from ipre.api import corpus_of
from ipre.corpus.instances import read_instances
from ipre.corpus.mentions import locate
from ipre.corpus.records import Schema
from ipre.decision.keywords import load_rules
from ipre.metrics.f1 import score_answers
from ipre.utils.files import read_text

ROWS = [["王明", "王华", '王明说:"我的父亲,是王华"', "父亲"], ["NA", "null", "NA 和 null 来了", "NA"]]


def read(path, **options):
    return [[row.head, row.tail, row.sentence.text, row.label] for row in read_instances(Path(path), **options).rows]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
@pytest.mark.parametrize("delimiter", [",", "\t", ";", "|"])
def test_encodings_and_separators_read_alike(encoding, delimiter):
    assert read(write_csv("a.csv", ROWS, encoding=encoding, delimiter=delimiter)) == ROWS


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16"])
def test_short_texts_are_decoded_rightly(encoding):
    rng = random.Random(0)
    for _ in range(150):
        head, tail, sentence, _ = rng.choice(family_rows(3, rng.random()))
        text = rng.choice([sentence, f"{head}\n{tail}\n", f"head,tail,text\n{head},{tail},{sentence}\n"])
        assert read_text(write("a.txt", text, encoding)) == text


@pytest.mark.parametrize(
    "header", [["人物1", "人物2", "文本", "关系"], [" Head Entity", "TAIL_ENTITY", "Text", "Label"]]
)
def test_usual_headers_under_a_title_and_among_empty_rows(header):
    grid = [["人物关系表"], [], header, ROWS[0], ["", "", "", ""], ROWS[1]]
    for path in (write_csv("a.csv", grid, header=None), workbook("a.xlsx", data=grid)):
        assert read(path) == ROWS and [row.number for row in read_instances(Path(path)).rows] == [4, 6]


def test_quotation_marks_in_a_hand_typed_file_stay_in_the_sentence():
    rows = [['"走吧"，甲对乙说', "甲", "乙"], ['"甲看见乙', "甲", "乙"], ['乙说：甲"', "甲", "乙"], ['"甲', "甲", "乙"]]
    write("a.tsv", "text\thead\ttail\n" + "".join("\t".join(row) + "\n" for row in rows))
    assert [row[2] for row in read("a.tsv")] == [row[0] for row in rows]


def test_columns_can_be_stated_by_order_or_by_header():
    shuffled = [[n, label, text, head, tail] for n, (head, tail, text, label) in enumerate(ROWS)]
    order = "-,relation,sentence,head,tail"
    assert read(write_csv("bare.csv", shuffled, header=None), columns=order) == ROWS
    write_csv("odd.csv", shuffled, header=["号", "类", "话", "甲", "乙"])
    assert read("odd.csv", columns=order) == read("odd.csv", columns="head=甲,tail=乙,sentence=话,relation=类") == ROWS
    assert "--columns" in refusal("inspect", "--data", "bare.csv")


def test_a_sheet_is_named_where_several_could_be_meant():
    workbook("a.xlsx", notes=[["see next"]], one=[HEADER, ROWS[0]], two=[HEADER, ROWS[1]])
    assert read("a.xlsx", sheet="TWO") == ROWS[1:]
    assert "several sheets: one, two" in refusal("inspect", "--data", "a.xlsx")
    assert read(workbook("b.xlsx", notes=[["see next"]], one=[HEADER, [7, 8.0, "=7和8", "x"]])) == [
        ["7", "8", "=7和8", "x"]
    ]


def test_offsets_are_honoured_in_deepke_and_opennre_files():
    text = "王明见王明和李四"
    write("deepke.csv", f"sentence,relation,head,head_offset,tail,tail_offset\n{text},友,王明,3,李四,6\n")
    record = {"text": text, "h": {"name": "王明", "id": "Q1", "pos": [3, 5]}, "t": {"name": "李四", "pos": [6, 8]}}
    tokens = {"token": ["王明", "见", "王明", "和", "李四"], "h": {"pos": [2, 3]}, "t": {"name": "李四", "pos": [4, 5]}}
    for path in ("deepke.csv", write("a.jsonl", json.dumps(record)), write("b.txt", json.dumps(tokens))):
        (bag,) = corpus_of(path, alone_as="test").split("test").bags
        assert (bag.sentences[0].text, locate(bag, bag.sentences[0])) == (text, (((3, 5),), ((6, 8),), ""))


def test_a_name_is_not_placed_inside_another_of_the_tables_names():
    rows = [["王明", "李四", "王明华的父亲王明认识李四", "友"], ["王明华", "李四", "王明华和李四", "NA"]]
    bag = corpus_of(write_csv("a.csv", rows), alone_as="test").split("test").bags[0]
    assert locate(bag, bag.sentences[0]).head == ((6, 8),)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.jsonl", "\n", "is empty"),
        ("a.csv", "head,tail,text,label\n", "no rows"),
        ("a.csv", "head,tail,text,label\n甲,乙,甲,乙来了,友\n", "row 2: 5 cells where 4 are expected"),
        ("a.csv", "head,tail,text,label\n甲,乙,甲乙,友\n丙,丁,丙丁,\n", "row 3: the relation is empty"),
        ("a.csv", "head,tail,text,sentence,label\n甲,乙,甲乙,乙甲,友\n", "'text' and 'sentence' could each be"),
        ("a.csv", "head,tail,text,label\n甲,乙,甲乙,其他\n丙,丁,丙丁,unknown\n", "Choose with --na-label"),
        ("a.csv", f"head,tail,text,label\n甲,乙,{'甲乙' * 50001},友\n", "row 2: a sentence may have 100,000"),
        ("a.jsonl", '{"head": "甲", "tail": "乙", "text": "甲乙"}\n\n{"head": \n', "line 3: not valid JSON"),
        ("a.xlsx", "head,tail", "not a readable xlsx"),
        ("a.xls", "", "Save it as .xlsx"),
    ],
    ids=lambda value: value[:30],
)
def test_a_faulty_file_is_refused_with_row_and_cause(name, content, message):
    said = refusal("inspect", "--data", write(name, content))
    assert name in said and message in said


@pytest.mark.parametrize(
    ("labels", "stated", "relations", "na"),
    [
        (["父", "unknown"], None, ("父",), "unknown"),
        (["no_relation", "父"], None, ("父",), "no_relation"),
        (["null", "父"], None, ("父",), "null"),
        (["父", "母"], None, ("母", "父"), None),
        (["Wife", "wife", "wife ", "N/A"], None, ("wife",), "N/A"),
        (["陌生人", "其他"], "陌生人", ("其他",), "陌生人"),
        (["NA", "父"], "", ("NA", "父"), None),
    ],
)
def test_the_schema_comes_from_the_labels(labels, stated, relations, na):
    rows = [{"head": "甲", "tail": "乙", "text": "甲乙", "label": label} for label in labels]
    assert corpus_of(ipre.Data(rows, na_label=stated)).schema == Schema(relations, na)


def test_rows_group_by_ordered_pair_or_stay_apart():
    rows = [
        ["甲", "乙", "甲乙", "友"],
        ["乙", "甲", "甲乙", "NA"],
        ["甲", "乙", "乙甲", "师"],
        ["甲", "乙", "甲与乙", "NA"],
    ]
    path = write_csv("a.csv", rows)
    bags = corpus_of(path, alone_as="test").split("test").bags
    assert [(len(bag.sentences), bag.relations) for bag in bags] == [(3, {"友", "师"}), (1, set())]
    apart = corpus_of(ipre.Data(path, per_sentence=True), alone_as="test").split("test").bags
    assert [bag.relations for bag in apart] == [{"友"}, set(), {"师"}, set()]


@given(st.integers(0, 1000), st.randoms())
def test_dev_is_split_off_with_no_pair_on_both_sides_whatever_the_order(seed, rng):
    rows = [dict(zip(HEADER, row, strict=True)) for row in family_rows(60, seed)]
    rows += [row | {"head": row["tail"], "tail": row["head"]} for row in rows[:20]]

    def pairs(corpus, name):
        return {frozenset((bag.head, bag.tail)) for bag in corpus.split(name).bags}

    corpus = corpus_of(rows)
    assert pairs(corpus, "dev") and not pairs(corpus, "dev") & pairs(corpus, "train")
    assert len(corpus.split("dev").sentence_order) + len(corpus.split("train").sentence_order) == len(rows)
    assert pairs(corpus_of(rng.sample(rows, len(rows))), "dev") == pairs(corpus, "dev")


def test_inspect_reports_absent_names_unseen_labels_duplicates_and_leaks():
    write_csv("data/train.csv", [["甲", "乙", "甲乙", "友"], ["甲", "乙", "甲乙", "友"], ["丙", "丁", "丙来了", "NA"]])
    workbook("data/valid.xlsx", s=[HEADER, ["乙", "甲", "甲乙", "师"]])
    dev = "data/valid.xlsx (sheet s), row 2"
    assert ipre.inspect().faults == {
        "train: names that cannot be placed": ["data/train.csv, row 4: the tail '丁' is not in the sentence"],
        "train: duplicate sentences": ["data/train.csv, row 3 repeats 2"],
        "dev: labels unseen in training": ["师 (1)"],
        "leak: dev pairs that are in train, in either order": [f"{dev}: 乙, 甲"],
        "leak: dev sentences that are in train": [dev],
    }


@given(st.lists(st.tuples(st.sampled_from("-abd"), st.sampled_from("-abc")), min_size=1, max_size=30))
def test_accuracy_and_weighted_f1_match_scikit_learn(pairs):
    gold, said = ({str(n): frozenset(pair[side].strip("-")) for n, pair in enumerate(pairs)} for side in (0, 1))
    scores = score_answers(gold, said, Schema(("a", "b", "c"), single_label=True))
    truth, answers = zip(*pairs, strict=True)
    assert scores.accuracy == pytest.approx(accuracy_score(truth, answers))
    assert scores.weighted_f1 == pytest.approx(f1_score(truth, answers, average="weighted", zero_division=0))


def test_a_per_sentence_model_from_training_to_extraction():
    write_csv("data/train.csv", family_rows(500))
    write_csv("data/test.tsv", family_rows(60, seed=5), delimiter="\t")
    cli("train-member", "--per-sentence", *sets(QUICK | {"epochs": 8}))
    cli("ensemble")
    scores = json.loads(cli("evaluate", "--json").stdout)
    assert min(scores["accuracy"], scores["weighted_f1"]) > 0.9
    assert scores == json.loads(cli("evaluate", "--data", "data/test.tsv", "--json").stdout)
    (pair,) = ipre.load().extract("王明的父亲是李华。\n王明的老师是李华。", ["王明", "李华"])
    assert ({relation["relation"] for relation in pair["relations"]}, pair["rows"]) == ({"父亲", "老师"}, [1, 2])


def test_rows_that_were_trained_on_are_not_scored_even_when_sorted(family, caplog):
    rows = family_rows(600)
    on_dev = ipre.evaluate(family, data=pandas.DataFrame(rows, columns=HEADER), split="dev")
    assert on_dev.gold < 0.15 * sum(row[3] != "无关系" for row in rows)
    assert ipre.evaluate(family, data=(dict(zip(HEADER, row, strict=True)) for row in sorted(rows))) == on_dev
    assert ipre.evaluate(family, data=write_csv("all.csv", rows), split="test").gold > on_dev.gold
    assert "so the score flatters" in caplog.text


def test_the_shipped_keywords_are_not_applied_to_another_schema():
    assert not load_rules("auto", Schema(("朋友", "人物关系/师生关系/老师"))).groups


def test_a_pasted_table_with_offsets_as_a_spreadsheet_writes_them():
    write("a.csv", "```csv\ntext,head,head_offset,tail,tail_offset\n王明见王明和李四,王明\0,3.00E+00,李四,6.0\n```\n")
    assert read_instances(Path("a.csv")).rows[0].sentence[4:7] == (((3, 5),), ((6, 8),), "")
    write("a.jsonl", '{"text": "甲乙", "h": {"pos": [Infinity, 1]}, "t": {"pos": [1, 2]}}')
    assert "a.jsonl, row 1" in refusal("inspect", "--data", "a.jsonl")


def test_stray_quotation_marks_swallow_no_rows_but_a_quoted_line_break_stays():
    write("a.csv", 'head,tail,text,label\n甲,乙,"甲乙,友\n丙,丁,丙丁,NA\n戊,己,戊己",师\n甲,丁,"甲\n丁",友\n')
    assert [row[2:] for row in read("a.csv")] == [['"甲乙', "友"], ["丙丁", "NA"], ['戊己"', "师"], ["甲\n丁", "友"]]


def test_valid_utf_8_is_never_taken_for_gbk():
    assert read_text(write("a.txt", "贾宝玉（男）\n林黛玉（女）\n")) == "贾宝玉（男）\n林黛玉（女）\n"
    Path("b.txt").write_bytes(b"caf\xe9\n\xff\xff")
    assert "is not UTF-8, GBK or UTF-16" in refusal("inspect", "--data", "b.txt")


def test_a_name_merged_over_several_rows_belongs_to_each():
    book = openpyxl.load_workbook(
        workbook("a.xlsx", s=[["表"], HEADER, ["甲", "乙", "甲乙", "友"], [None, "丙", "甲丙", "师"]])
    )
    book.active.merge_cells("A1:D1")
    book.active.merge_cells("A3:A4")
    book.save("a.xlsx")
    assert [row[:2] for row in read("a.xlsx")] == [["甲", "乙"], ["甲", "丙"]]


def test_lists_are_read_as_tokens_and_as_several_labels():
    first = {"head": "甲", "tail": "乙", "sentence": ["甲", "见", "乙"], "relation": ["友", "师"]}
    write("a.jsonl", f"{json.dumps([first])}\n{json.dumps([first | {'tail': '见', 'relation': '友；NA'}])}\n")
    bags = corpus_of("a.jsonl", alone_as="test").split("test").bags
    assert [(b.id, b.sentences[0].text, b.relations) for b in bags] == [
        ("1", "甲见乙", {"友", "师"}),
        ("2", "甲见乙", {"友"}),
    ]
    assert "row 1: several labels" in refusal("inspect", "--data", "a.jsonl", "--per-sentence")


def test_split_files_are_found_under_joined_names():
    for name in ("trainData.csv", "devset.csv", "testdata.csv", "device.csv"):
        write_csv(f"data/{name}", ROWS)
    assert sorted(file.name for file in corpus_of("data").files) == ["devset.csv", "testdata.csv", "trainData.csv"]
