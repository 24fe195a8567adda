import json
from pathlib import Path

import pytest
from annotating import as_lines, doccano, examples, label_studio, span, utf16, write_brat
from helpers import CASES, QUICK, cli, family_rows, refusal, write, write_csv
from hypothesis import given
from hypothesis import strategies as st

import ipre
from ipre.api import corpus_of
from ipre.corpus.readers.doccano import doccano_document
from ipre.corpus.readers.label_studio import label_studio_document

TEXTS = [
    ("沈怀舟的父亲是沈伯庸。", ["沈怀舟", "沈伯庸"], [("沈怀舟", "父亲", "沈伯庸")]),
    (
        '😀𠮷田说："好"，\n又说顾长河是顾清岚的父亲，也是老师。',
        ["𠮷田", "顾长河", "顾清岚"],
        [("顾清岚", "父亲", "顾长河"), ("顾清岚", "老师", "顾长河"), ("𠮷田", "老师", "顾清岚")],
    ),
]
TABLE = [
    ["沈怀舟", "沈伯庸", TEXTS[0][0], "父亲"],
    ["沈伯庸", "沈怀舟", TEXTS[0][0], "NA"],
    ["顾清岚", "顾长河", TEXTS[1][0], "父亲; 老师"],
    ["𠮷田", "顾清岚", TEXTS[1][0], "老师"],
    ["顾长河", "顾清岚", TEXTS[1][0], "NA"],
    ["顾清岚", "𠮷田", TEXTS[1][0], "NA"],
    ["𠮷田", "顾长河", TEXTS[1][0], "NA"],
    ["顾长河", "𠮷田", TEXTS[1][0], "NA"],
]


def placed(text, name):
    return {"name": name, "pos": span(text, name)}


RECORDS = {
    "doccano": doccano,
    "Label Studio": label_studio,
    "Label Studio in UTF-16 units": lambda *text: label_studio(*text, count=utf16),
    "CasRel": lambda text, _, triples: {"text": text, "triple_list": triples},
    "spo_list of lists": lambda text, _, triples: {"text": text, "spo_list": triples},
    "spo_list of h and t": lambda text, _, triples: {
        "text": text,
        "spo_list": [{"h": placed(text, h), "t": placed(text, t), "relation": r} for h, r, t in triples],
    },
    "DuIE": lambda text, _, triples: {
        "text": text,
        "spo_list": [{"subject": h, "predicate": r, "object": t} for h, r, t in triples],
    },
}


def saved(text, line_end):
    return text[0].replace("\n", line_end), *text[1:]


@pytest.fixture
def clean():
    return examples(write_csv("clean.csv", TABLE))


@pytest.mark.parametrize("form", RECORDS)
@pytest.mark.parametrize(
    ("name", "encoding", "line_end"),
    [("a.jsonl", "utf-8", "\n"), ("a.json", "utf-8-sig", "\r\n"), ("a.txt", "gb18030", "\r\n"), ("a", "utf-16", "\n")],
)
def test_each_json_format_gives_the_examples_of_the_clean_table(clean, form, name, encoding, line_end):
    records = [RECORDS[form](*saved(text, line_end)) for text in TEXTS]
    content = json.dumps(records, indent=2) if name == "a.json" else as_lines(records)
    assert examples(write(name, content.replace("\n", line_end), encoding)) == clean
    assert ("顾清岚", "顾长河", '😀𠮷田说："好"，\n又说{顾长河}是[顾清岚]的父亲，也是老师。', ["父亲", "老师"]) in clean


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("gb18030", "\r\n")])
def test_a_brat_folder_gives_the_examples_of_the_clean_table(clean, caplog, encoding, line_end):
    write_brat("brat/test1", *saved(TEXTS[0], line_end), encoding, line_end)
    write_brat("brat/more/第 2 篇", *saved(TEXTS[1], line_end), encoding, line_end)
    write("brat/annotation.conf", "[entities]\n人物\n")
    assert examples("brat") == clean and not caplog.records
    write("brat/later.txt", "还没有标注。"), write("brat/later.ann", "")
    assert examples("brat") == clean and "text later: not annotated" in caplog.text


@pytest.mark.parametrize(("marked_with", "saved_with"), [("\n", "\r\n"), ("\r\n", "\n")])
def test_brat_survives_a_conversion_of_line_ends(clean, caplog, marked_with, saved_with):
    for number, text in enumerate(TEXTS):
        write_brat(f"brat/{number}", *saved(text, marked_with))
        write(f"brat/{number}.txt", saved(text, saved_with)[0])
    assert examples("brat") == clean and not caplog.records


@pytest.mark.parametrize("layout", ["label first", "header", "semeval", "jsonl"])
def test_markup_gives_the_examples_of_the_clean_table(layout):
    table = [[head, tail, text.replace("\n", ""), label] for head, tail, text, label in TABLE]
    rows = [(text.replace(h, f"<e1>{h}</e1>").replace(t, f"<e2>{t}</e2>"), label) for h, t, text, label in table]
    if layout == "label first":
        write("a.txt", "".join(f"{label}\t{text}\r\n" for text, label in rows), "gb18030")
    elif layout == "header":
        write_csv("a.txt", rows, ["句子", "关系"], "utf-8-sig")
    elif layout == "semeval":
        write("a.txt", "".join(f'{n}\t"{t}"\r\n{label}\r\nComment:\r\n\r\n' for n, (t, label) in enumerate(rows, 1)))
    else:
        write("a.txt", as_lines({"sentence": text, "label": label} for text, label in rows))
    assert examples("a.txt") == examples(write_csv("clean.csv", table))


@pytest.mark.parametrize(
    "name", ["doccano.jsonl", "labelstudio.json", "casrel.json", "spo_triples.jsonl", "spo_ht.jsonl", "markup.tsv"]
)
def test_the_samples_give_each_texts_father(name):
    fathers = ["[沈怀舟]的父亲是{沈伯庸}。", "[顾清岚]的父亲是{顾长河}。", "[韩砚秋]的父亲是{韩振坤}。"]
    related = {text: relations for *_, text, relations in examples(CASES / name) if relations}
    assert related == dict.fromkeys(fathers[: 2 if name == "markup.tsv" else 3], ["父亲"])


def test_a_null_spo_list_is_a_text_without_labels(family):
    documents = corpus_of(CASES / "spo_null.jsonl", alone_as="test").split("test").documents
    assert [(d.text[:3], d.labelled) for d in documents] == [("沈怀舟", False), ("顾清岚", False), ("韩砚秋", False)]
    found = family.find_people(CASES / "spo_null.jsonl", ["顾清岚", "李华"])
    assert [(mention["row"], mention["start"]) for mention in found] == [(2, 0)]
    assert "Add the labels" in refusal("inspect", "--data", CASES / "spo_null.jsonl")


FILLER = st.lists(st.sampled_from(["😀", "𠮷", "\n", "\r\n", "说", " ", "《"])).map("".join)


@given(FILLER, FILLER, st.sampled_from([len, utf16]))
def test_offsets_reach_the_names_whatever_stands_before_them(before, between, count):
    text = f"{before}王明{between}李华。", ["王明", "李华"], []
    for document in (
        doccano_document("1", doccano(*text), lambda _: None),
        label_studio_document("1", label_studio(*text, count), pytest.fail),
    ):
        assert [document.text[entity.start : entity.end] for entity in document.entities] == text[1]


def test_doccanos_offsets_are_code_points_where_only_those_fit(caplog):
    record = doccano("😀王明的父亲是李华。", ["王明", "李华"], [("王明", "父亲", "李华")], count=len)
    assert ("王明", "李华", "😀[王明]的父亲是{李华}。", ["父亲"]) in examples(write("a.jsonl", as_lines([record])))
    assert "row 1: an emoji" in caplog.text


def test_a_text_that_has_shifted_under_doccanos_offsets_gets_a_warning(caplog):
    examples(write("a.jsonl", as_lines([doccano(*TEXTS[0]) | {"text": f" {TEXTS[0][0]}"}])))
    assert "row 1: a span opens with a space" in caplog.text


def test_a_name_in_brackets_is_not_moved_to_fit_better():
    text = "甲\n乙\n丙丁《红楼梦》"
    (entity,) = doccano_document("1", doccano(text, ["《红楼梦》"], []), pytest.fail).entities
    assert entity.text == "《红楼梦》"


def test_brats_discontinuous_names_equivalences_and_notes(caplog):
    write("a.txt", "贾赦、政是兄弟，母亲是史\n太君。")
    lines = [
        "T1\t人物 0 2\t贾赦",
        "T2\t人物 0 1;3 4\t贾 政",
        "T3\t人物 11 12;13 15\t史 太君",
        "*\t手足 T1 T2",
        "R1\t母亲 Arg2:T3 Arg1:T2",
        "A1\tSure T1",
        "#1\tAnnotatorNotes T1\t长子",
    ]
    write("a.ann", "\n".join(lines))
    assert [row for row in examples("a.ann") if row[3]] == [
        ("贾政", "史太君", "贾赦、[政]是兄弟，母亲是{史\n太君}。", ["母亲"]),
        ("贾政", "贾赦", "{贾赦}、[政]是兄弟，母亲是史\n太君。", ["手足"]),
        ("贾赦", "贾政", "[贾赦]、{政}是兄弟，母亲是史\n太君。", ["手足"]),
    ]
    assert "discontinuous" in caplog.text


def test_label_studios_directions_and_what_is_no_annotation(caplog):
    tasks = [label_studio(f"{name}和李华。", [name, "李华"], [(name, "老师", "李华")]) for name in "甲乙丙丁"]
    tasks[0]["annotations"][0]["result"][2]["direction"] = "left"
    tasks[1]["annotations"][0]["result"][2]["direction"] = "bi"
    tasks[2]["annotations"][0]["was_cancelled"] = True
    tasks[3]["predictions"], tasks[3]["annotations"] = tasks[3]["annotations"], []
    related = [row[:2] for row in examples(write("a.json", json.dumps(tasks))) if row[3]]
    assert related == [("乙", "李华"), ("李华", "乙"), ("李华", "甲")] and "row 3, 4: not annotated" in caplog.text


def test_only_pairs_that_could_be_linked_are_unrelated():
    record = doccano(
        "王明和李华是夫妻，在北京见了周兰和王明。", ["王明", "李华", "北京", "周兰"], [("王明", "夫妻", "李华")]
    )
    record["entities"][2]["label"] = "地点"
    record["entities"].append({"id": 9, "label": "人物", "start_offset": 17, "end_offset": 19})
    found = examples(write("a.jsonl", as_lines([record])))
    assert {row[:2] for row in found if not row[3]} == {
        ("王明", "周兰"),
        ("周兰", "王明"),
        ("李华", "周兰"),
        ("周兰", "李华"),
    }
    assert ("王明", "周兰", "王明和李华是夫妻，在北京见了{周兰}和[王明]。", []) in found and len(found) == 5


def test_unlinked_pairs_share_the_files_own_word_for_no_relation():
    records = [doccano(*TEXTS[0]), doccano("王明见了李华。", ["王明", "李华"], [("王明", "无关系", "李华")])]
    assert ipre.inspect(write("a.jsonl", as_lines(records))).classes["train"].keys() == {"无关系", "父亲"}


def test_a_long_text_is_cut_into_sentences_but_not_through_a_relation():
    text = "天气很好。" * 120 + "王明来了。他的父亲是李华。\n陈立见了周兰。" + "天气很好。"
    write_brat("brat/a", text, ["王明", "李华", "陈立", "周兰"], [("王明", "父亲", "李华")])
    assert sorted(row[2:] for row in examples("brat")) == [
        ("[王明]来了。他的父亲是{李华}。", ["父亲"]),
        ("[陈立]见了{周兰}。", []),
        ("{王明}来了。他的父亲是[李华]。", []),
        ("{陈立}见了[周兰]。", []),
    ]


def test_a_long_list_of_names_gives_pairs_in_proportion():
    names = [f"人{number:03}" for number in range(100)]
    path = write("a.jsonl", as_lines([doccano("、".join(names), names, [(names[0], "老师", names[99])])]))
    assert len(corpus_of(path, alone_as="test").split("test").bags) == 1 + 2 * sum(100 - gap for gap in range(1, 21))


def test_folders_of_brat_are_splits():
    write_brat("data/train/a", *TEXTS[1]), write_brat("data/dev/a", *TEXTS[0])
    assert {name: size["sentences"] for name, size in ipre.inspect("data").sizes.items()} == {"train": 6, "dev": 2}


def changed(record, change):
    change(record)
    return record


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (changed(doccano(*TEXTS[0]), lambda r: r["entities"].pop()), "row 1: the relation 父亲 points to 69"),
        (changed(doccano(*TEXTS[0]), lambda r: r["entities"][1].update(end_offset=99)), "from 7 to 99 marks nothing"),
        (changed(label_studio(*TEXTS[0]), lambda r: r["annotations"][0]["result"][2].pop("labels")), "has no label"),
        (changed(label_studio(*TEXTS[0]), lambda r: r["data"].update(text="别的")), "is not in the text"),
        (changed(doccano(*TEXTS[0]), lambda r: r["entities"][0].update(end_offset=None)), "0 and None are no whole"),
        ({"text": "甲乙", "triple_list": [["甲", "乙"]]}, "is no triple"),
        ({"text": "甲乙", "triple_list": [["甲", "父", None]]}, "a part of a triple is null"),
        ({"text": "甲乙", "label": [], "annotator": 1, "annotation_id": 1}, "Export as JSON"),
        ({"text": "甲乙", "label": [[0, 1, "人物"]], "Comments": []}, "Turn on its relation labeling"),
        ({"text": "<e1>甲</e1>和<e2>乙", "label": "父"}, "Mend the tags"),
    ],
)
def test_a_faulty_record_is_refused_with_its_cause(record, message):
    assert message in refusal("inspect", "--data", write("a.jsonl", as_lines([record])))


def test_an_export_without_annotations_is_refused_with_its_cause():
    predicted = {"data": {"text": "王明和李华"}, "annotations": [], "predictions": [1]}
    assert "predictions are no labels" in refusal("inspect", "--data", write("a.json", json.dumps([predicted])))
    for name, text in (("b.json", "[]"), ("admin.jsonl", "\n")):
        assert "approve or submit" in refusal("inspect", "--data", write(name, text))
    Path("export.zip").write_bytes(b"PK\x03\x04{\xff\x00\xfe")
    assert "Unpack it" in refusal("inspect", "--data", "export.zip")


def test_the_sentences_that_a_split_off_dev_shares_with_train_are_no_fault():
    names = [f"人{number:02}" for number in range(12)]
    path = write("a.jsonl", as_lines([doccano("、".join(names), names, [(names[0], "老师", names[1])])]))
    assert ipre.inspect(path).faults.keys() <= {"dev: labels unseen in training"}


def write_families(path, form):
    texts = [(text, [h, t], [] if label == "无关系" else [(h, label, t)]) for h, t, text, label in family_rows(400)]
    # A text with its relation unmarked would teach against the rest.
    return write(path, as_lines(RECORDS[form](*text) for text in texts if text[2] or "开幕式" in text[0]))


def test_a_start_that_classifies_pairs_reads_duie_as_pairs(family):
    model = ipre.train(write_families("a.jsonl", "DuIE"), start_from=family.path, epochs=1, folds=0)
    assert (model.schema.entities, model.schema.relations) == ((), ("父亲", "老师"))


def test_annotated_texts_train_the_default_member_and_it_learns_their_direction():
    data = write_families("all.jsonl", "doccano")
    model = ipre.train(data, name="m", **QUICK | {"epochs": 8, "na_drop": "auto"})
    there, back = (model.predict("陈立的老师是周兰。", *pair) for pair in (("陈立", "周兰"), ("周兰", "陈立")))
    assert [relation["relation"] for relation in there["relations"]] == ["老师"] and back["relations"] == []
    cli("ensemble", "--data", data)
    assert ipre.evaluate(data=data).f1 > 0.9


@pytest.mark.parametrize(
    ("form", "options", "is_joint"),
    [
        ("doccano", {}, False),
        ("doccano", {"config": "ksbert"}, True),
        ("CasRel", {"kind": "ksbert"}, True),
        ("DuIE", {}, True),
        ("DuIE", {"config": "own-data"}, False),
        ("DuIE", {"per_sentence": True}, False),
    ],
)
def test_the_config_or_else_the_format_chooses_between_pairs_and_joint_extraction(form, options, is_joint):
    if is_joint:
        pytest.importorskip("torch_geometric")
    texts = [(f"{name}的父亲是李华。", [name, "李华"], [(name, "父亲", "李华")]) for name in ("王明", "陈立", "周兰")]
    data = write("a.jsonl", as_lines(RECORDS[form](*text) for text in texts))
    model = ipre.train(data, epochs=1, **options, **({"graph": False} if is_joint else {}))
    assert (bool(model.schema.entities), model.schema.relations) == (is_joint, ("父亲",))
    assert ipre.evaluate(model, data=data, split="train").gold == 2
