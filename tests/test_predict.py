import errno
import json
from pathlib import Path

import openpyxl
import pandas
import pytest
from helpers import cli, json_lines, read_csv, refusal, write, write_csv

import ipre
from ipre.api import corpus_of
from ipre.evaluation.result_files import read_result

HEADER = ["编号", "头实体", "尾实体", "句子"]
ROWS = [
    ["007", "王明", "李华", "王明和李华出席了开幕式。"],
    ["008", "陈立", "周兰", "陈立和周兰出席了开幕式。"],
    ["009", "王明", "李华", "王明的父亲是李华。"],
    ["010", "王明", "赵六", "王明的父亲是李华。"],
]


def predict(model, *arguments):
    return cli("predict", *arguments, "--model", model.path)


def test_json_lines_give_each_pair_its_relations_and_evidence(family):
    result = predict(family, write_csv("pairs.csv", ROWS, HEADER))
    related, unrelated, unread = json_lines(result.stdout)
    (relation,) = related["relations"]
    assert relation["relation"] == "父亲" and relation["probability"] > 0.5
    assert [(s["row"], s["text"]) for s in relation["sentences"]] == [(4, "王明的父亲是李华。")]
    assert (related["rows"], related["columns"]) == ([2, 4], [{"编号": "007"}, {"编号": "009"}])
    assert (unrelated["relations"], unrelated["answered"], unread["answered"]) == ([], True, False)
    assert "row 5: not read, because the tail '赵六' is not in the sentence" in result.stderr


def test_a_table_keeps_every_row_and_the_users_columns(family):
    write_csv("pairs.csv", [[*row, "mine"] for row in ROWS], [*HEADER, "note"], encoding="gbk")
    predict(family, "pairs.csv", "--out", "out.csv")
    predict(family, "pairs.csv", "--out", "out.xlsx")
    rows = read_csv("out.csv")
    assert [[row[name] for name in HEADER] for row in rows] == ROWS and {row["note"] for row in rows} == {"mine"}
    assert [row["predicted_relation"] for row in rows] == ["父亲", "无关系", "父亲", ""]
    assert "赵六" in rows[3]["ipre_note"]
    # A workbook's 1.0 reads back as 1.
    rows = [{name: cell.removesuffix(".0") for name, cell in row.items()} for row in rows]
    assert pandas.read_excel("out.xlsx", dtype=str).fillna("").to_dict("records") == rows


def test_formulas_and_markup_stay_text(family):
    texts = ["=1+1王明的父亲是李华。", "<script>王明</script>的父亲是李华", "@王明 -李华", "http://a.example/王明李华"]
    write_csv("pairs.csv", [["-5", "王明", "李华", text] for text in texts], ["=A1", *HEADER[1:]])
    predict(family, "pairs.csv", "--out", "out.xlsx")
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert [cell.value for cell in sheet["D"][1:]] == texts
    assert not [cell for row in sheet.rows for cell in row if cell.data_type == "f" or cell.hyperlink]
    predict(family, "pairs.csv", "--out", "out.csv")
    rows = read_csv("out.csv")
    assert [row["句子"] for row in rows] == [f"'{texts[0]}", texts[1], f"'{texts[2]}", texts[3]]
    assert rows[0]["'=A1"] == "-5" and not rows[0]["supporting_sentences"].startswith("=")


@pytest.mark.parametrize(
    ("head", "tail", "sentence"),
    [
        ("王明", "王明华", "王明的父亲是王明华。"),
        ("TOM LEE", "李华", "TOM LEE的父亲是李华。"),
        ("王·明", "李𠮷", "王·明的父亲是李𠮷。"),
        ("NA", "null", "NA的父亲是null。"),
    ],
)
def test_unusual_names_are_answered(family, head, tail, sentence):
    # At threshold 0 every relation comes with its evidence, whatever the tiny model makes of these names.
    model = ipre.load(family.path, threshold=0)
    (answer,) = model.predict(write_csv("a.csv", [[head, tail, sentence]], HEADER[1:]))
    assert (answer["head"], answer["tail"], answer["notes"]) == (head, tail, [])
    (support,) = answer["relations"][0]["sentences"]
    assert (support["head"], support["tail"]) == ([0, len(head)], [len(head) + 4, len(sentence) - 1])


@pytest.mark.parametrize(
    ("row", "note"),
    [
        ({"tail": "王明"}, "head and tail are the same name"),
        ({"tail": None}, "the tail is empty"),
        ({"head_offset": 1}, "the head '王明' is not at its offset 1"),
        ({"text": f"王明{'的' * 2000}李华"}, "the 510 tokens nearest to the two names were read"),
    ],
)
def test_a_doubtful_row_gets_a_note(family, row, note):
    (answer,) = family.predict([{"head": "王明", "tail": "李华", "text": "王明的父亲是李华。"} | row])
    assert note in answer["notes"][0]["note"] and answer["answered"] == ("text" in row)


def test_the_last_of_5000_sentences_is_read(family):
    rows = [{"head": "王明", "tail": "李华", "text": "王明和李华出席了开幕式。"}] * 4999
    (answer,) = family.predict([*rows, rows[0] | {"text": "王明的老师是李华。"}])
    assert [(r["relation"], r["sentences"][0]["row"]) for r in answer["relations"]] == [("老师", 5000)]
    assert len(answer["rows"]) == 5000


def test_strings_records_and_data_frames_agree(family):
    frame = pandas.DataFrame(ROWS, columns=HEADER, index=list("wxyy"))
    answered = family.predict(frame)
    assert list(answered.index) == list("wxyy") and list(frame.columns) == HEADER
    assert list(answered["predicted_relation"]) == ["父亲", "无关系", "父亲", ""]
    assert family.predict("王明的父亲是李华。", "王明", "李华")["relations"][0]["relation"] == "父亲"
    assert family.predict([]) == [] and family.predict(frame[:0]).empty


def test_keyword_rules_can_be_given_for_any_schema(family):
    rules = write("rules.yaml", "groups:\n  kin:\n    relations: [父亲]\n    keywords: [爸爸]\n")
    assert ipre.load(family.path, keywords=rules).predict("王明的父亲是李华。", "王明", "李华")["relations"] == []


def test_without_a_model_the_message_says_how_to_make_one():
    write("runs/notes.txt", "mine")  # with nothing there, people would answer
    assert "`ipre train-member --data YOUR_DATA`" in refusal("predict", write_csv("pairs.csv", ROWS, HEADER))


def test_the_input_is_never_overwritten(family):
    write_csv("pairs.csv", ROWS, HEADER)
    assert "is the input file" in refusal("predict", "pairs.csv", "--out", "./pairs.csv", "--model", family.path)


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.jsonl"])
def test_a_full_disk_leaves_the_earlier_output_whole(family, monkeypatch, name):
    write_csv("pairs.csv", ROWS, HEADER)
    write(name, "earlier")

    def full(path, *_, **__):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_text", full)
    monkeypatch.setattr(Path, "write_bytes", full)
    said = refusal("predict", "pairs.csv", "--out", name, "--model", family.path)
    assert name in said and "No space left on device" in said
    assert Path(name).read_text() == "earlier" and {path.name for path in Path().iterdir()} == {"pairs.csv", name}


def test_an_ensemble_predicts_opennre_records_as_it_answers_a_split(runs, sample):
    model, dev = ipre.load(runs / "ensemble"), corpus_of(sample).split("dev")
    records = [{"text": s.text, "h": {"name": b.head}, "t": {"name": b.tail}} for b in dev.bags for s in b.sentences]
    write("a.jsonl", "\n".join(map(json.dumps, records)))
    found = [{r["relation"] for r in pair["relations"]} for pair in json_lines(predict(model, "a.jsonl").stdout)]
    submitted, _ = read_result(ipre.make_submission("bag", model=model, data=sample, split="dev"), model.schema)
    assert found == list(submitted.values()) and any(found)


def test_a_name_found_only_inside_another_of_the_table_gets_a_note(family):
    short, long = family.predict(
        [{"head": head, "tail": "李华", "text": "王明华的父亲是李华。"} for head in ("王明", "王明华")]
    )
    assert "'王明' stands only inside '王明华'" in short["notes"][0]["note"] and not long["notes"]


def test_cells_under_repeated_or_blank_headers_are_kept(family):
    write_csv("a.csv", [[*ROWS[0][1:], "a", "b", "c"]], [*HEADER[1:], "备注", "备注", ""])
    assert family.predict(Path("a.csv"))[0]["columns"] == [{"备注": "a", "备注#5": "b", "#6": "c"}]
