import json
from pathlib import Path

import pandas
import pytest
from helpers import CASES, write

import ipre
from ipre.export.spreadsheets import json_lines, write_rows
from ipre.extraction.name_lists import read_names

PEOPLE = {"贾宝玉": ["宝玉", "宝二爷"], "林黛玉": [], "Tom Lee": ["汤姆"]}
SPELLINGS = {"贾宝玉": "贾宝玉", "宝玉": "贾宝玉", "宝二爷": "贾宝玉", "林黛玉": "林黛玉"}
SPELLINGS |= {"tom lee": "Tom Lee", "汤姆": "Tom Lee"}
RECORDS = [{"name": name, "aliases": "、".join(others), "mentions": 12} for name, others in PEOPLE.items()]


@pytest.mark.parametrize(
    ("name", "people"),
    [
        ("names_gender.csv", ["沈怀舟", "林婉贞"]),
        ("names_count.csv", ["沈怀舟", "顾清岚"]),
        ("names_jieba.txt", ["沈怀舟", "沈伯庸"]),
    ],
)
def test_headers_counts_tags_and_sexes_are_no_names(name, people):
    assert read_names(CASES / name) == {person: person for person in people}


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(PEOPLE, indent=1),
        json.dumps([[name, *others] for name, others in PEOPLE.items()]),
        json.dumps({"people": RECORDS}),
        json.dumps({name: {"别名": others, "籍贯": "金陵"} for name, others in PEOPLE.items()}),
        json_lines({"id": "a", "姓名": name, "别名": others} for name, others in PEOPLE.items()),
        '人物表\n序号,姓名,籍贯,别名\n1,贾宝玉,金陵,"宝玉,宝二爷"\n2,林黛玉,姑苏,无\n3,Tom Lee,N/A,汤姆\n',
        "姓名，别名\n贾宝玉，宝玉，宝二爷\n林黛玉\nTom Lee，汤姆\n",
        "姓名\n贾宝玉 宝玉 宝二爷\n林黛玉\nTom Lee 汤姆\n",
        "贾宝玉（男），宝玉，宝二爷，12\n林黛玉 nr\nTom Lee" + " " * 200_000 + "汤姆 7\n",
    ],
    ids=range(9),
)
def test_one_list_in_many_shapes(text):
    assert read_names(write("names.txt", text)) == SPELLINGS


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".jsonl"])
def test_a_table_of_names_aliases_and_mentions_is_read_back(suffix):
    path = Path(f"people{suffix}")
    if suffix == ".jsonl":
        write(path, json_lines(RECORDS))
    else:
        write_rows(path, list(RECORDS[0]), [list(record.values()) for record in RECORDS])
    assert read_names(path) == read_names(RECORDS) == read_names(pandas.DataFrame(RECORDS)) == SPELLINGS


def test_a_shared_alias_is_set_aside_and_a_persons_own_name_stays(caplog):
    found = read_names(write("n.txt", "贾宝玉,宝玉,黛玉\n甄宝玉,宝玉\n黛玉\n贾宝玉,宝二爷\n"))
    assert found == {"贾宝玉": "贾宝玉", "宝二爷": "贾宝玉", "甄宝玉": "甄宝玉", "黛玉": "黛玉"}
    assert "set aside: 宝玉 (贾宝玉, 甄宝玉); 黛玉 (黛玉, 贾宝玉)" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [("王明\n" + "长" * 201, "over the 200 characters"), ('[{"who": "王明", "age": 3}]', "no key called name")],
    ids=range(2),
)
def test_what_is_no_list_of_names_is_refused(text, message):
    with pytest.raises(ipre.IpreError, match=message):
        read_names(write("n.txt", text))
