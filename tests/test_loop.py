import json
import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pandas
import pytest
from annotating import as_lines, doccano, examples
from helpers import HEADER, QUICK, cli, family_rows, json_lines, read_csv, refusal, write, write_csv
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import ipre
from ipre.api import corpus_of
from ipre.corpus.instances import read_instances
from ipre.corpus.records import Document, Entity, Link, Schema
from ipre.decision.decider import Gate
from ipre.export.annotation_tools import write_for_tool
from ipre.export.preannotations import entity_documents, people_documents
from ipre.export.rows import pair_rows
from ipre.export.spreadsheets import write_rows
from ipre.extraction.people import name_documents
from ipre.extraction.pipeline import ExtractedPairs
from ipre.extraction.sentences import read_sentences
from ipre.inference.review import review_order

PAIRS = [
    ["王明", "李华", "王明的父亲是李华。"],
    ["陈立", "周兰", "陈立和周兰出席了开幕式。"],
    ["周远", "王诚", "周远的老师是王诚。"],
    ["李若", "陈怀", "李若和陈怀出席了开幕式。"],
    ["王明", "赵六", "王明的父亲是李华。"],
]
TEACHER = "人物关系/师生关系/老师"
ANSWERS = [*HEADER[:3], "predicted_relation", "correct_relation"]


def predict(model, file, out, *options):
    cli("predict", file, "--model", model.path, "--out", out, *options)
    return Path(out)


def correct(path, labels):
    """Fill in the last column from the top."""
    workbook = openpyxl.load_workbook(path)
    for row, label in zip(list(workbook.active.rows)[1:], labels, strict=False):
        row[-1].value = label
    workbook.save(path)
    return path


def labels_of(data):
    return {(head, tail): relations for head, tail, _, relations in examples(data)}


@pytest.fixture
def answers(family):
    return predict(family, write_csv("pairs.csv", PAIRS, HEADER[:3]), "answers.xlsx")


def test_every_row_has_its_most_probable_relation(family):
    rows = read_csv(predict(family, write_csv("pairs.csv", PAIRS, HEADER[:3]), "out.csv"))
    everything = ipre.load(family.path, threshold=0).predict(Path("pairs.csv"))
    assert rows[1]["predicted_relation"] == "无关系" and rows[4]["best_relation"] == rows[4]["best_probability"] == ""
    for row, pair in zip(rows[:4], everything, strict=False):
        likeliest = pair["relations"][0]
        assert (row["best_relation"], float(row["best_probability"])) == (
            likeliest["relation"],
            likeliest["probability"],
        )
    assert everything[4]["best"] is None


def test_a_pair_that_the_cascade_stops_has_one_too(runs, sample):
    model, (bag, *_) = ipre.load(runs / "ensemble"), corpus_of(sample).split("dev").bags
    model.classifier.decider = replace(model.classifier.decider, gate=Gate(0, 1.1))
    answer = model.predict(bag.sentences[0].text, bag.head, bag.tail)
    alone = ipre.load(model.members[0].path).predict(bag.sentences[0].text, bag.head, bag.tail)
    assert answer["relations"] == [] and answer["best"] == alone["best"] and alone["best"]["probability"] > 0


def test_once_some_rows_are_learnt_the_doubtful_come_first_and_the_learnt_last():
    # Doubts: 0.04, 1, 0.9, 0.8 and 0.7.
    table = np.array([[0.98, 0], [0.5, 0], [0.45, 0], [0.6, 0.1], [0.1, 0.35]], dtype=np.float32)
    assert review_order(table, Schema(("a", "b")), np.arange(5) == 2).tolist() == [1, 3, 4, 0, 2]
    # With one label an example, no relation has what the others leave: 0.4 and 0.1.
    table = np.array([[0.55, 0.35], [0.2, 0.4]], dtype=np.float32)
    assert review_order(table, Schema(("a", "b"), single_label=True), np.zeros(2, dtype=bool)).tolist() == [1, 0]


def test_a_new_model_is_first_shown_one_row_of_each_kind_however_sure_it_is():
    kinds = np.array([[0.5, 1e-3, 1e-3], [1e-6, 0.99, 1e-6], [1e-9, 1e-9, 1e-4]], dtype=np.float32)
    kind_of = np.repeat([0, 1, 2], [6, 3, 3])
    order = review_order(kinds[kind_of], Schema(tuple("abc")), np.zeros(12, dtype=bool))
    assert sorted(kind_of[order[:3]]) == [0, 1, 2] and kind_of[order[3:8]].tolist() == [0] * 5


@given(arrays(np.float32, st.tuples(st.integers(0, 30), st.integers(1, 3)), elements=st.floats(0, 1, width=32)))
def test_the_review_order_has_each_row_once(table):
    order = review_order(table, Schema(tuple("abc")[: table.shape[1]]), np.arange(len(table)) % 9 == 8)
    assert sorted(order) == list(range(len(table)))


def test_tables_records_and_data_frames_come_in_the_same_review_order(family):
    rows = [PAIRS[4], *PAIRS[:4], ["王明", "李华", "王明的老师是李华。"]]
    write_csv("pairs.csv", rows, HEADER[:3])
    plain, ordered = (
        read_csv(predict(family, "pairs.csv", "a.csv", "--order", order)) for order in ("input", "review")
    )
    records = json_lines(predict(family, "pairs.csv", "a.jsonl", "--order", "review").read_text(encoding="utf-8"))
    places = [number - 2 for record in records for number in record["rows"]]
    assert ordered == [plain[place] for place in places] and places[:2] == [1, 5] and places[-1] == 0
    assert list(family.predict(pandas.DataFrame(rows, columns=HEADER[:3]), order="review").index) == places


def test_the_workbook_lists_the_labels_and_takes_others(answers):
    workbook = openpyxl.load_workbook(answers)
    (rule,) = workbook.active.data_validations.dataValidation
    assert (workbook.active["J1"].value, str(rule.sqref)) == ("correct_relation", "J2:J6")
    sheet, cells = rule.formula1.split("!")
    assert [cell.value for (cell,) in workbook[sheet][cells.replace("$", "")]] == ["√", "无关系", "父亲", "老师"]
    assert rule.type == "list" and not rule.showErrorMessage


def test_only_the_checked_rows_count(answers):
    assert "no row is checked" in refusal("inspect", "--data", answers)
    correct(answers, ["√", "同事", None, " na "])
    checked = {("王明", "李华"): ["父亲"], ("陈立", "周兰"): ["同事"], ("李若", "陈怀"): []}
    assert labels_of(answers) == checked
    pandas.read_excel(answers, keep_default_na=False).to_csv("saved.csv", encoding="gbk", sep=";", index=False)
    assert labels_of("saved.csv") == checked
    assert "3 of 5 rows are checked" in cli("inspect", "--data", answers).stderr


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        *((["√", mark], f"row 3: '{mark}' does not say") for mark in ("×", "1", "跳过", "No")),
        (["√"] * 5, "row 6: the row is"),
    ],
)
def test_a_mark_that_gives_no_label_is_refused(answers, labels, message):
    assert message in refusal("inspect", "--data", correct(answers, labels))


def test_rows_keep_the_labels_that_they_came_with_and_the_latest_correction_wins(family):
    write_csv("mine.csv", [[*row, "朋友"] for row in PAIRS[:3]])
    first = correct(predict(family, "mine.csv", "1.xlsx"), ["同事", "同事"])
    second = correct(predict(family, first, "2.xlsx"), ["ok"])
    assert labels_of(second) == {("王明", "李华"): ["父亲"], ("陈立", "周兰"): ["同事"], ("周远", "王诚"): ["朋友"]}


def test_offsets_aliases_and_formulas_come_back_as_they_went(family):
    text = "@小明的父亲是李华，不是这个李华。"
    record = {"text": text, "h": {"name": "王明", "pos": [1, 3]}, "t": {"name": "李华", "pos": [14, 16]}}
    (row,) = read_csv(predict(family, write("a.jsonl", as_lines([record])), "a.csv"))
    write_csv("a.csv", [(row | {"correct_relation": "朋友"}).values()], list(row))
    assert examples("a.csv") == [("王明", "李华", "@[小明]的父亲是李华，不是这个{李华}。", ["朋友"])]


def test_corrections_are_never_overwritten(family, answers):
    predict(family, "pairs.csv", answers)
    for path in (correct(answers, [None, "同事"]), write_csv("a.csv", [[*PAIRS[0], "父亲", "√"]], ANSWERS, "gbk", ";")):
        before = path.read_bytes()
        assert "holds corrections" in refusal("predict", "pairs.csv", "--model", family.path, "--out", path)
        assert path.read_bytes() == before


def test_the_table_of_extract_is_corrected_and_read_too(family):
    write("a.txt", "陈立的老师是兰兰。"), write("names.txt", "陈立\n周兰 兰兰")
    cli("extract", "a.txt", "--names", "names.txt", "--model", family.path, "--out", "found.xlsx")
    assert examples(correct(Path("found.xlsx"), ["师父"])) == [("陈立", "周兰", "[陈立]的老师是{兰兰}。", ["师父"])]


@pytest.mark.parametrize(
    ("typed", "relations"),
    [("生父", ("人物关系/亲属关系/血亲/自然血亲/父母/生父", TEACHER)), ("同事", (TEACHER, "同事"))],
)
def test_a_short_name_is_the_label_of_the_list(typed, relations):
    rows = [[*PAIRS[0], "NA", "老师"], [*PAIRS[1], "人物关系/师生关系/老师", "√"], [*PAIRS[2], "NA", typed]]
    assert corpus_of(write_csv("a.csv", rows, ANSWERS)).schema.relations == relations


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *((tick, [TEACHER]) for tick in ("是", "Y", "对的", "√√", "TRUE", "老师√", "人物关系/老师")),
        *((f"老师{mark}朋友", [TEACHER, "人物关系/社交关系/友谊关系/朋友"]) for mark in "，、 ;"),
        ("没有", []),
        ("同事，邻居", ["同事，邻居"]),
    ],
)
def test_corrections_as_people_type_them(typed, meant):
    path = write_csv("a.csv", [[*PAIRS[0], TEACHER, typed], [*PAIRS[1], TEACHER, "同事"]], ANSWERS)
    assert labels_of(path)["王明", "李华"] == sorted(meant)


def test_ipres_labels_fit_on_an_arrow_and_come_back_whole():
    entities = Entity("𠮷明", "人物", 0, 2), Entity("李华", "人物", 6, 8)
    documents = [Document("1", "𠮷明的老师是李华。", entities, (Link(TEACHER, 0, 1),))]
    write_for_tool("doccano", Path("a.jsonl"), documents, ["人物"], [TEACHER])
    assert json.loads(Path("a.jsonl").read_text(encoding="ascii"))["relations"][0]["type"] == "人物关系/老师"
    assert labels_of("a.jsonl") == {("𠮷明", "李华"): [TEACHER], ("李华", "𠮷明"): []}


def test_a_later_file_wins_whatever_its_format():
    write_csv(
        "a.txt",
        [[h, t, label, text] for (h, t, text), label in zip(PAIRS, ["甲", "甲", "甲", "无关系"], strict=False)],
        None,
    )
    write_csv("b.csv", [[*PAIRS[0], "乙", "NA"], [*PAIRS[1], "乙", "√"], [*PAIRS[2], "乙", ""]], ANSWERS)
    write("c.jsonl", as_lines([doccano(PAIRS[1][2], ["陈立", "周兰"], [("周兰", "丙", "陈立")])]))

    def read(*files):
        return labels_of(ipre.Data(files, columns="head,tail,relation,sentence"))

    first = {("王明", "李华"): ["甲"], ("陈立", "周兰"): ["甲"], ("周远", "王诚"): ["甲"], ("李若", "陈怀"): []}
    second = first | {("王明", "李华"): [], ("陈立", "周兰"): ["乙"]}
    assert read("b.csv", "a.txt") == first and read("a.txt", "b.csv") == second
    assert read("a.txt", "b.csv", "c.jsonl") == second | {("陈立", "周兰"): [], ("周兰", "陈立"): ["丙"]}
    said = cli("inspect", "--data", "a.txt", "--data", "b.csv", "--columns", "head,tail,relation,sentence").stderr
    assert "'无关系' means no relation" in said and "train-member --data a.txt --data b.csv" in said


def test_a_sheet_is_named_for_the_workbook_that_needs_it(answers):
    with pandas.ExcelWriter("mine.xlsx") as workbook:
        for sheet in "甲乙":
            pandas.DataFrame([[*PAIRS[3], sheet]], columns=HEADER).to_excel(workbook, sheet_name=sheet, index=False)
    data = ipre.Data(["mine.xlsx", correct(answers, ["√"])], sheet="乙")
    assert labels_of(data) == {("李若", "陈怀"): ["乙"], ("王明", "李华"): ["父亲"]}


def test_a_file_beside_a_folder_joins_train_without_what_dev_and_test_hold(caplog):
    for name, row in zip(("train", "dev", "test"), PAIRS, strict=False):
        write_csv(f"data/{name}.csv", [[*row, "甲"]])
    corpus = corpus_of(["data", write_csv("more.csv", [[*row, "乙"] for row in PAIRS[:4]])], alone_as="test")
    assert corpus.split("train").gold() == {"2:2": {"乙"}, "2:5": {"乙"}} and corpus.split("dev").gold() == {
        "2": {"甲"}
    }
    assert "more.csv, row 3, 4: in dev or test too" in caplog.text


def test_a_later_text_wins_for_joint_extraction():
    files = [
        write(f"{label}.jsonl", as_lines(doccano(row[2], row[:2], [(row[0], label, row[1])]) for row in rows))
        for label, rows in (("甲", PAIRS[:2]), ("乙", PAIRS[1:3]))
    ]
    documents = corpus_of(files, alone_as="test", joint=True).split("test").documents
    assert [(d.id, d.links[0].type) for d in documents] == [("1:1", "甲"), ("2:1", "乙"), ("2:2", "乙")]


def exported(tool, path):
    """What the tool exports once someone has accepted every task as it stands."""
    text = Path(path).read_text(encoding="utf-8")
    if tool == "doccano":
        return as_lines({"id": n} | task | {"Comments": []} for n, task in enumerate(json_lines(text)))
    return json.dumps(
        [task | {"annotations": [{"result": task["predictions"][0]["result"]}]} for task in json.loads(text)]
    )


@pytest.mark.parametrize(("tool", "out"), [("doccano", "tasks.jsonl"), ("label-studio", "tasks.json")])
def test_pre_annotations_come_back_and_train(family, tool, out):
    # More sentences state the relation than a record quotes.
    fathers = [f"王明的父亲是李华{end}" for end in ("。", "！", "？", "。。", "！！", "？？", "！？")]
    lines = [*fathers, "😀陈立的老师是周兰。", "李若和陈怀出席了开幕式。", "周兰来了。", "王明和李华出席了开幕式。"]
    write("a.txt", "\r\n".join(lines)), write("names.txt", "王明\n李华\n陈立\n周兰\n李若\n陈怀")
    cli("extract", "a.txt", "--names", "names.txt", "--model", family.path, "--for", tool, "--out", out)
    back = write("export", exported(tool, out))
    found = examples(back)
    assert {text: relations for *_, text, relations in found if relations} == {"😀[陈立]的老师是{周兰}。": ["老师"]} | {
        text.replace("王明", "[王明]").replace("李华", "{李华}"): ["父亲"] for text in fathers
    }
    assert len(found) == 2 * 10 and ipre.train(back, **QUICK).schema.relations == ("父亲", "老师")


def related(head, relation, tail, *texts):
    """A record as `extract` gives it, which quotes these texts."""

    def place(name, text):
        return [text.index(name), text.index(name) + len(name)]

    supports = [
        {"row": 1, "text": text, "head": place(head, text), "tail": place(tail, text), "probability": 0.8}
        for text in texts
    ]
    relations = [{"relation": relation, "probability": 0.8, "sentences": supports}]
    return {"head": head, "tail": tail, "relations": relations, "notes": []}


def tasks_of(found):
    """With a model that finds nothing more when it is asked again."""
    silent = SimpleNamespace(
        schema=Schema(("父亲", "老师", "朋友")), probabilities=lambda bags: np.zeros((len(bags), 3))
    )
    return [
        (
            task.text,
            [entity.text for entity in task.entities],
            sorted(f"{task.entities[link.head].text}{link.type}{task.entities[link.tail].text}" for link in task.links),
        )
        for task in people_documents(found, silent)
    ]


def test_each_text_is_one_task_with_all_its_names_and_an_excerpt_only_where_it_is_needed():
    first, second, third = "王明的父亲是李华，人称老李。", "他师从周兰，与陈立是好友。", "李若来了。"
    found = ExtractedPairs(
        [
            related("王明", "父亲", "李华", f"李若…{first}", first),
            related("王明", "老师", "周兰", first + second, f"王明…{second}"),
            related("王明", "朋友", "陈立", f"王明…{second}{third}", first + second),
        ]
    )
    names = {"王明": [], "李华": ["老李"], "周兰": [], "陈立": [], "李若": []}
    found.documents = name_documents(read_sentences(first + second + third), names, None)
    fathers = ["王明父亲李华", "王明父亲老李"]
    assert tasks_of(found) == [
        (first, ["王明", "李华", "老李"], fathers),
        (second, ["周兰", "陈立"], []),
        (first + second, ["王明", "李华", "老李", "周兰", "陈立"], ["王明朋友陈立", *fathers, "王明老师周兰"]),
    ]


def test_a_row_of_extract_trains_at_the_alias_that_it_marks_though_the_name_is_there_too():
    text = "沈怀舟，字济川，其父沈伯安。"
    record = related("济川", "父亲", "沈伯安", text) | {"head": "沈怀舟"}
    header, (row,) = pair_rows([record])
    ticked = dict(zip(header, row, strict=True)) | {"correct_relation": "√"}
    for name in ("a.csv", "a.xlsx"):
        write_rows(Path(name), header, [list(ticked.values())])
        assert examples(name) == [("沈怀舟", "沈伯安", "沈怀舟，字[济川]，其父{沈伯安}。", ["父亲"])]
    for wrong in ({"head_offset": "[4, 6]"}, {"sentence": f"画家{text}"}, {"head_mention": ""}):
        (instance,) = read_instances([ticked | wrong]).rows
        assert "the head '沈怀舟' is not at its offset" in instance.sentence.fault


def test_the_next_command_keeps_the_first_round_and_the_options(family):
    data = write_csv("pairs.csv", family_rows(40))
    ipre.train(data, start_from=family, name="mine", epochs=1, folds=0)
    said = cli("predict", data, "--model", "runs/mine", "--order", "review", "--out", "2.csv").stderr
    assert said.endswith(f"--data EARLIER_DATA --data 2.csv --from {family.path} --name mine --overwrite\n")
    command = ["extract", write("a.txt", "王明的父亲是李华。"), "--names", write("names.txt", "王明\n李华")]
    said = cli(*command, "--model", family.path, "--threshold", "0.6", "--exact", "--out", "a.csv").stderr
    assert "1 relation. Next" in said and said.endswith(f"--model {family.path} --exact --threshold 0.6\n")


def test_each_tool_gets_its_own_offsets_and_labels():
    head, tail = (
        {"text": t, "type": "人", "start": s, "end": s + 2, "score": 1} for t, s in (("𠮷田", 1), ("李华", 4))
    )
    links = [{"relation": name, "head": head, "tail": tail, "score": 0.7} for name in ("<甲>", "乙")]
    documents = entity_documents([{"row": 3, "text": "😀𠮷田和李华", "entities": [head, tail], "relations": links}] * 2)
    write_for_tool("doccano", Path("a.jsonl"), documents, ["人"], ["<甲>", "乙"])
    _, record = json_lines(Path("a.jsonl").read_text(encoding="utf-8"))
    assert [(e["id"], e["start_offset"], e["end_offset"]) for e in record["entities"]] == [(2, 2, 5), (3, 6, 8)]
    assert record["relations"][1] == {"from_id": 2, "to_id": 3, "type": "乙"}

    write_for_tool("label-studio", Path("a.json"), documents, ["人"], ["<甲>", "乙"])
    *regions, arrow = json.loads(Path("a.json").read_bytes())[0]["predictions"][0]["result"]
    assert [(r["value"]["start"], r["value"]["end"]) for r in regions] == [(1, 3), (4, 6)]
    listed = [tag.get("value") for tag in ElementTree.parse("a.json.config.xml").iter("Relation")]
    assert arrow["labels"] == listed == ["<甲>", "乙"]
    with pytest.raises(ipre.IpreError, match="predictions are no labels"):
        examples("a.json")


def test_a_tool_needs_a_file_of_its_kind(family):
    command = ["extract", write("a.txt", "王明"), "--model", family.path, "--for", "label-studio"]
    assert "--out tasks.json" in refusal(*command) and "must end in .json" in refusal(*command, "--out", "a.csv")


def test_the_loop_in_the_manual_runs(family):
    shutil.copytree(family.path, "people")  # a folder goes before the shipped model, which needs the real encoder
    truth = {(head, tail): label.replace("老师", "师父") for head, tail, _, label in family_rows(90, seed=3)}
    write_csv("pairs.csv", [row[:3] for row in family_rows(90, seed=3)], HEADER[:3])
    write("story.txt", "王诚诚的父亲是李华华。"), write("names.txt", "王诚诚\n李华华")
    page = (Path(__file__).parents[1] / "docs" / "loop.md").read_text(encoding="utf-8")
    checked, sizes = set(), []
    for line in re.findall("^ipre (.*)", page, re.MULTILINE):
        words = shlex.split(line)
        cli(*words)
        if words[0] == "predict":
            top = pandas.read_excel(words[-1])[:50]
            pairs = list(zip(top["head"], top["tail"], strict=True))
            answered = zip(pairs, top["predicted_relation"], strict=True)
            correct(words[-1], ["√" if truth[pair] == answer else truth[pair] for pair, answer in answered])
            checked |= set(pairs)
        elif words[0] == "extract":
            write("all.jsonl", exported("doccano", words[-1]))
        else:
            model = ipre.load("runs/mine")
            assert set(model.schema.relations) == {"父亲", "师父"} and model.members[0].manifest.config.folds == 5
            data = [file for flag, file in zip(words, words[1:], strict=False) if flag == "--data"]
            sizes.append(sum(size["bags"] for size in ipre.inspect(data).sizes.values()))
    assert sizes == [50, len(checked), 52]
