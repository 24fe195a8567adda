import importlib.util
import json
import os
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import QUICK, bag, cli, json_lines, read_csv, refusal, sets, spert, write

import ipre
from ipre.config.member import KsbertConfig
from ipre.corpus.readers.annotations import read_documents
from ipre.corpus.records import Document, Entity, Link, Schema, Split
from ipre.members.ksbert.lexicon import Lexicon
from ipre.members.ksbert.network import Located
from ipre.members.ksbert.parsing import Unparsed, open_parser
from ipre.members.ksbert.views import as_spans, whole_views
from ipre.metrics.joint import score_documents
from ipre.store.networks import new_member

real_parser = pytest.mark.skipif(
    not os.environ.get("CI") and not all(map(importlib.util.find_spec, ("zh_core_web_sm", "en_core_web_sm"))),
    reason="Needs `python -m spacy download zh_core_web_sm` and en_core_web_sm.",
)
LEARN = {"epochs": 12, "learning_rate": 4e-3, "head_learning_rate": 1e-2, "batch_size": 8, "dropout": 0}
SCHEMA = Schema(("配备",), None, entities=("武器", "部队"))
TEXT = "海军配备歼-20战机，工厂生产发动机和战斗机。"
DOCUMENT = Document(
    "1", TEXT, (Entity("海军", "部队", 0, 2), Entity("歼-20战机", "武器", 4, 10)), (Link("配备", 0, 1),)
)


def network(documents=(DOCUMENT,), **settings):
    return new_member(
        KsbertConfig(precision="fp32", **settings), SCHEMA, Split("train", (), "row", documents=documents)
    )


def first_batch(member, train):
    return member.plan_training(train).batches([0], np.random.default_rng(0))[0]


@pytest.fixture(scope="module")
def trained(tmp_path_factory, encoders):
    folder = tmp_path_factory.mktemp("joint")
    for seed, name in enumerate(("train", "eval", "test")):
        write(folder / "data" / f"data_{name}.json", spert(120 if name == "train" else 20, seed))
    return ipre.train(folder / "data", runs=folder / "runs", **LEARN), folder / "data"


@real_parser
def test_it_learns_overlapping_entities_and_their_relation(trained):
    model, data = trained
    scores = json.loads(cli("evaluate", "--model", model.path, "--data", data, "--json").stdout)
    assert min(scores["entity_f1"], scores["f1"], scores["relation_boundaries_macro_f1"]) > 0.9
    _, found = json_lines(cli("extract", write("a.txt", "好。\r\n王明部队配备坦克。"), "--model", model.path).stdout)
    assert (found["row"], found["offset"]) == (2, 4)
    assert [(e["text"], e["type"], e["start"], e["end"]) for e in found["entities"]] == [
        ("王明", "人", 0, 2),
        ("王明部队", "部队", 0, 4),
        ("坦克", "武器", 6, 8),
    ]
    assert [(r["head"]["text"], r["relation"], r["tail"]["text"]) for r in found["relations"]] == [
        ("王明部队", "配备", "坦克")
    ]


@real_parser
def test_every_output_and_the_report_work_for_a_joint_model(trained):
    model, data = trained
    write("a.txt", "王明部队配备坦克。")
    for name in ("out.csv", "out.graphml", "out.html"):
        cli("extract", "a.txt", "--model", model.path, "--out", name)
        assert "王明部队" in Path(name).read_text(encoding="utf-8")
    assert [(row["head"], row["tail"]) for row in read_csv("out.csv")] == [("王明部队", "坦克"), ("王明", "")]
    assert "Entity F1" in ipre.report(model=model, data=data).read_text(encoding="utf-8")
    assert "ipre extract" in refusal("predict", write("a.csv", "head,tail,text\n甲,乙,甲乙\n"), "--model", model.path)


@real_parser
def test_a_long_sentence_is_read_to_its_end(trained, caplog):
    (found,) = trained[0].extract("那年，" * 400 + "王明部队配备坦克")
    assert all(found["text"][e["start"] : e["end"]] == e["text"] for e in found["entities"])
    assert max(entity["end"] for entity in found["entities"]) > 1200 and "within a window" in caplog.text


@real_parser
def test_the_parser_gets_the_dictionarys_words_and_its_trees_are_cached(monkeypatch):
    import spacy

    text = "中国研制了歼-20"
    words = [
        word[:2]
        for word in Lexicon(entries=["歼-20"], max_span=4, chinese=True, overlapping=False, signatures=[]).segment(text)
    ]
    assert [text[a:b] for a, b in words] == ["中国", "研制", "了", "歼-20"]
    (tree,) = open_parser("auto", True, list).parse([Unparsed(text, words)])
    assert (tree.heads, tree.labels[0], tree.labels[3]) == ([1, 1, 1, 1], "nsubj", "dobj")
    monkeypatch.setattr(spacy.Language, "pipe", lambda self, docs, **_: [pytest.fail("parsed again") for _ in docs])
    folder = str(Path(importlib.util.find_spec("zh_core_web_sm").origin).parent)
    assert open_parser(folder, True, list).parse([Unparsed(text, words)]) == [tree]


@real_parser
def test_english_is_parsed_in_english():
    (tree,) = open_parser("auto", False, list).parse([Unparsed("She reads books", [(0, 3), (4, 9), (10, 15)])])
    assert (tree.heads, tree.labels) == ([1, 1, 1], ["nsubj", "ROOT", "dobj"])


@real_parser
def test_it_joins_an_ensemble_of_bag_members(runs, sample):
    cli("train-member", "--config", "ksbert", "--data", sample, *sets(QUICK | {"batch_size": 16, "epochs": 3}))
    Path("runs/marked").symlink_to(runs / "marked")
    model = ipre.ensemble(data=sample, min_f1_ratio=0, max_similarity=1.1)
    assert {verdict.name: verdict.f1 > 0.2 for verdict in model.ensemble.verdicts} == {
        "ksbert-bert-seed1": True,
        "marked": True,
    }
    assert model.predict("陈立诚的父亲陈怀远曾在县城教书。", "陈立诚", "陈怀远")["answered"]


def test_a_missing_parser_gives_the_install_command(sample):
    said = refusal("train-member", "--config", "ksbert", "--data", sample, "--set", "parser=zh_core_web_none")
    assert "python -m spacy download zh_core_web_none" in said


@pytest.fixture
def parses():
    words = [("海军", 2, "SBV"), ("配备", 0, "HED"), ("歼-20战机", 2, "VOB"), ("，工厂生产发动机和战斗机。", 2, "COO")]
    lines = [f"{n}\t{form}\t_\t_\t_\t_\t{head}\t{label}\t_\t_\n" for n, (form, head, label) in enumerate(words, 1)]
    return str(write("parses.conllu", "# from HanLP\n" + "".join(lines) + "\n"))


def test_a_conllu_file_gives_the_graph_and_gradients_reach_every_parameter(parses):
    member = network(parser=parses).train()
    batch = first_batch(member, Split("train", (), "row", documents=[DOCUMENT]))
    graph = batch[0].example.graph
    assert graph.edges.tolist() == [[0, 1], [2, 1], [3, 1]] and graph.words[:2].tolist() == [[1, 3], [3, 5]]
    assert len(set(graph.labels)) == 3
    member(batch).backward()
    assert [name for name, weight in member.named_parameters() if weight.grad is None or not weight.grad.any()] == []
    with pytest.raises(ipre.IpreError, match="no parse of 1 training sentences, such as '别的句子'"):
        member.plan_training(Split("train", (), "row", documents=[DOCUMENT, Document("2", "别的句子")]))


@pytest.mark.parametrize(("form", "expected"), [("add", 2 + 3 + 4), ("multiply", 2 + 3 * 4), ("linear", 2 + 3 + 2)])
def test_the_three_joint_losses(form, expected):
    assert network(joint_loss=form).joint_loss(*torch.tensor([[2.0], [3.0], [4.0]])) == expected


def test_spans_and_pairs_are_built_as_the_paper_says():
    member = network(graph=False).eval()
    (view,) = whole_views(["王明的父亲李四"], member.tokenizer)
    hidden, spans = member.hidden_states([view]), Located.of([view], [as_spans([(0, 2), (5, 7), (2, 3)])])
    width = member.width_embedding.weight
    head, tail = (torch.cat([hidden[a:b].amax(0), width[2]]) for a, b in ((1, 3), (6, 8)))
    torch.testing.assert_close(
        member.entity_logits(hidden, spans)[0], member.entity_classifier(torch.cat([head, hidden[0]]))
    )
    reverse = torch.cat([tail, hidden[3:6].amax(0), head, hidden[0]])
    adjacent = torch.cat([head, torch.zeros(32), hidden[3], width[1], hidden[0]])
    found = member.relation_logits(hidden, spans, as_spans([(1, 0), (0, 2)]))
    torch.testing.assert_close(found, member.relation_classifier(torch.stack([reverse, adjacent])))


def test_negative_spans_are_the_nouns_most_like_the_dictionary():
    train = Split("train", (), "row", documents=[DOCUMENT])
    (only_nouns,) = first_batch(network(graph=False, random_negatives=0, negative_entities=2), train)
    assert [TEXT[a:b] for a, b in only_nouns.example.spans] == ["海军", "歼-20战机", "战斗机", "发动机"]
    (mixed,) = first_batch(network(graph=False, negative_entities=30), train)
    assert (
        len({tuple(span) for span in mixed.example.spans}) == 32 and mixed.example.types.tolist() == [2, 1] + [0] * 30
    )
    assert (mixed.example.pairs.tolist(), mixed.targets.tolist()) == ([[0, 1], [1, 0]], [[1], [0]])


def test_other_people_in_a_bag_are_never_taught_as_non_entities():
    text = "王明的父亲李四，在医院见到了虚竹、Gigi和欧阳若兰。"
    train = Split(
        "train", [bag("王明", "李四", text, relations=["父"]), bag("司马相如", "卓文君", "司马相如和卓文君")], "row"
    )
    member = new_member(KsbertConfig(graph=False, negative_entities=1000), Schema(("父",)), train)
    (example,) = first_batch(member, train)[0].examples
    negatives = {text[a:b] for a, b in example.spans[example.types == 0]}
    assert {"父亲", "医院", "王明的"} <= negatives
    assert not [
        span for span in negatives if any(span in name for name in ("王明", "李四", "虚竹", "Gigi", "欧阳若兰"))
    ]


def test_the_dictionary_and_the_longest_span_come_from_training_and_the_users_file():
    short, long = Entity("海军", "部队", 0, 2), Entity("歼-20战机", "武器", 4, 10)
    documents = [Document("1", TEXT, (short,))] * 99 + [Document("2", TEXT, (long,))]
    config = KsbertConfig(dictionary=str(write("words.txt", "F-22\r\n猛禽 10 nz\r\nBoeing 747\r\n\r\n", "gbk")))
    lexicon = Lexicon.gather(Split("train", (), "row", documents=documents), config)
    assert (lexicon.entries, lexicon.max_span) == (["Boeing 747", "F-22", "歼-20战机", "海军", "猛禽"], 2)
    assert Lexicon.gather(Split("train", (), "row", documents=documents[2:]), config).max_span == 5


def test_entries_with_quotes_or_spaces_stay_whole():
    entries = ["GJ-11“利剑”无人机", "东风 41"]
    lexicon = Lexicon(entries=entries, max_span=4, chinese=True, overlapping=False, signatures=[])
    text = "展出GJ-11“利剑”无人机和东风 41"
    assert [text[word.start : word.end] for word in lexicon.segment(text)] == ["展出", entries[0], "和", entries[1]]


@pytest.mark.parametrize(("plain", "overlapping"), [(200, False), (20, True)])
def test_a_stray_overlap_in_the_labels_does_not_allow_overlaps(plain, overlapping):
    nested = Document("2", TEXT, (Entity("歼-20战机", "武器", 4, 10), Entity("战机", "武器", 8, 10)))
    train = Split("train", (), "row", documents=[nested, *[DOCUMENT] * plain])
    assert Lexicon.gather(train, KsbertConfig()).overlapping == overlapping
    assert not Lexicon.gather(train, KsbertConfig()).crossing


def test_duie_names_are_placed_and_absent_ones_are_reported():
    triple = {"predicate": "配备", "subject": "海军", "subject_type": "部队", "object_type": {"@value": "武器"}}
    record = {
        "text": "海军说，海军有歼-20",
        "spo_list": [triple | {"object": {"@value": name}} for name in ("歼-20", "坦克")],
    }
    (document,) = read_documents(write("train.json", json.dumps(record) + "\n"))
    assert [entity[2:4] for entity in document.entities] == [(0, 2), (4, 6), (7, 11), (-1, -1)]
    assert document.links[0] == Link("配备", 1, 2)
    write("dev.json", json.dumps(record))
    assert "train.json, row 1: '坦克' is not in the sentence" in cli("inspect", "--data", ".").stdout


def test_a_broken_spert_record_is_refused_with_its_row():
    records = [{"tokens": ["a"], "entities": []}, {"tokens": ["a"], "entities": [{"type": "X", "start": 0, "end": 2}]}]
    assert "row 2: the entity from 0 to 2 is outside" in refusal(
        "inspect", "--data", write("a.json", json.dumps(records))
    )


def test_scores_by_boundaries_and_strict_with_a_symmetric_relation():
    a, b, c = Entity("a", "P", 0, 1), Entity("b", "P", 2, 3), Entity("c", "L", 4, 5)
    gold = Document("1", "a b c", (a, b, c), (Link("wed", 0, 1), Link("wed", 1, 0), Link("in", 0, 2), Link("in", 1, 2)))
    found = Document(
        "1", "a b c", (a, b, c._replace(type="P")), (Link("wed", 1, 0), Link("in", 0, 2), Link("in", 2, 1))
    )
    scores = score_documents([gold], [found], Schema(("in", "wed"), None, entities=("L", "P"), symmetric=("wed",)))
    assert (scores.entities.f1, scores.boundaries.f1, scores.f1) == pytest.approx((2 / 3, 2 / 3, 1 / 3))
    assert (scores.entities.macro_f1, scores.boundaries.macro_f1, scores.strict.macro_f1) == pytest.approx(
        (0.4, 0.75, 0.5)
    )


def test_an_unlabelled_test_file_is_recognised_and_a_half_labelled_one_refused():
    write("data/train.json", spert(20, 0))
    write("data/test.json", '{"text": "王明部队配备坦克。"}')
    assert list(ipre.inspect().classes) == ["train", "dev"]
    write("data/train.json", spert(20, 0).replace('"relations"', '"relation"', 1))
    assert "row 1: entities and relations, or spo_list, is missing" in refusal("inspect")
