import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import QUICK, cli, family_rows, refusal, sets, write, write_csv
from safetensors.torch import load_file

import ipre
from ipre.api import corpus_of
from ipre.corpus.kinship import ipre_schema, short_name
from ipre.store.folder_files import checksum
from ipre.store.member_folder import MemberFolder
from ipre.store.networks import read_member, save_tensors
from ipre.store.seen import seen_examples
from ipre.training.relation_names import match_relations
from ipre.training.transfer import member_from

STILL = {"epochs": 1, "learning_rate": 1e-9, "head_learning_rate": 1e-9, "folds": 0}


def renamed(rows, **names):
    return [[*row[:3], names.get(row[3], row[3])] for row in rows]


@pytest.fixture(scope="module")
def adapted(tmp_path_factory, encoders):
    """A member like `people`: one pass, with adapters."""
    folder = tmp_path_factory.mktemp("adapted")
    data = write_csv(folder / "people.csv", family_rows(300))
    settings = QUICK | {"layout": "one-pass", "adapter_rank": 4, "epochs": 2, "both_ways": False, "scout": False}
    return ipre.train(data, runs=folder / "runs", name="adapted", **settings)


@pytest.mark.parametrize(
    ("label", "meant"),
    [
        ("人物关系/师生关系/老师", ["老师"]),
        ("家庭/儿子", ["儿子"]),
        ("父亲", ["生父"]),
        ("母親", ["生母"]),
        ("Father", ["生父"]),
        ("夫妻", ["现夫", "现妻"]),
        ("爱人", []),
        ("同学", []),
    ],
)
def test_labels_find_ipres_relations(label, meant):
    assert list(map(short_name, match_relations([label], ipre_schema().relations).get(label, []))) == meant


def test_a_name_that_fits_two_relations_fits_none_and_synonyms_work_both_ways():
    assert match_relations(["老师", "b/老师"], ["a/老师", "b/老师"]) == {"b/老师": ["b/老师"]}
    assert match_relations(["x/生父", "爸爸"], ["父亲", "老师"]) == {"x/生父": ["父亲"], "爸爸": ["父亲"]}
    assert match_relations(["爸爸"], ["父亲", "生父"]) == {}


def test_with_no_epochs_a_member_answers_as_its_start_and_joins_an_ensemble(adapted):
    data = write_csv("other.csv", family_rows(80, seed=5))
    write("kept.yaml", "epochs: 0\n"), write("tuned.yaml", "epochs: 1\nfolds: 0\n")
    write("recipe.yaml", "members: [kept, tuned]\nweights: {kept: 1, tuned: 1}\n")
    model = ipre.run("recipe.yaml", data=data, start_from=adapted)
    kept, bags = MemberFolder(Path("runs/kept")), corpus_of(data).split("train").bags
    np.testing.assert_array_equal(read_member(kept).predict(bags), read_member(adapted.members[0]).predict(bags))
    assert set(kept.seen) == set(adapted.members[0].seen) and len(model.members) == 2
    assert "kept" in cli("compare", "--data", data).stdout
    assert "kept" in ipre.report(data=data).read_text(encoding="utf-8")
    assert "kept" in ipre.report(data=data, model="runs/kept").read_text(encoding="utf-8")
    assert "unless start_from" in refusal("train-member", "--data", data, "--set", "epochs=0")


def test_with_no_epochs_a_member_keeps_its_starts_thresholds(adapted):
    path = Path(shutil.copytree(adapted.path, "start")) / "member.json"
    write(path, json.dumps(json.loads(path.read_bytes()) | {"threshold": 0.2, "extract_threshold": 0.3}))
    folder = ipre.train(write_csv("other.csv", family_rows(40, seed=5)), start_from="start", epochs=0).folder
    assert (folder.method.threshold, folder.extract_threshold) == (0.2, 0.3)


@pytest.mark.parametrize("with_dev", [False, True])
def test_with_no_epochs_only_the_folds_are_learnt(adapted, with_dev):
    write_csv("data/train.csv", family_rows(40, seed=5))
    if with_dev:
        write_csv("data/dev.csv", family_rows(40, seed=6))
    member = ipre.train("data", start_from=adapted, epochs=0, folds=2, fold_epochs=3).members[0]
    assert [entry.epoch for entry in member.manifest.log] == [1, 2, 3]


@pytest.mark.parametrize("options", [[], ["--per-sentence"]])
def test_matching_relations_are_known_before_any_training(family, options):
    # In sorted order the columns change places, and one is new.
    rows = renamed(family_rows(80, seed=9), 父亲="爸爸", 老师="导师")
    write_csv("new/train.csv", [*rows[:20], ["王明", "李华", "王明和李华", "同学"]])
    write_csv("new/dev.csv", rows[20:])
    said = cli("train-member", "--data", "new", "--from", family.path, *options, *sets(STILL)).stderr
    assert "knows 2 of the 3 relations" in said and "New: 同学" in said
    scores = ipre.evaluate(model="runs/from-family-seed1", data="new", split="dev").per_relation
    assert min(scores["爸爸"].f1, scores["导师"].f1) > 0.9


@pytest.mark.parametrize("changes", [{}, {"adapter_rank": 0}, {"adapter_rank": 2}])
def test_the_new_member_answers_as_its_start_whatever_becomes_of_the_adapters(adapted, changes):
    start, split = adapted.members[0], corpus_of(adapted.path.parents[1] / "people.csv").split("dev")
    config = start.manifest.config.model_copy(update={"seed": 7, "precision": "fp32", **changes})
    old = read_member(start)
    old.config = config
    new = member_from(start, config, adapted.schema, split)
    np.testing.assert_allclose(new.predict(split.bags), old.predict(split.bags), atol=1e-5)
    assert old.encoder.model.layers[1].qkv.adapter.up.abs().max() > 1e-3
    assert new.encoder.has_adapters == (changes != {"adapter_rank": 0})


def test_the_starts_architecture_is_the_default_and_its_data_counts_as_seen(adapted):
    data = write_csv("new.csv", family_rows(40, seed=4))
    model = ipre.train(data, start_from=adapted, per_sentence=True, folds=0, epochs=1)
    config = model.members[0].manifest.config
    assert (config.layout, config.adapter_rank, config.frozen_share, config.features) == ("one-pass", 4, 0.5, "v3")
    assert config.learning_rate is None and config.token_noise == 0.005
    assert seen_examples(model.folder.seen, corpus_of(adapted.path.parents[1] / "people.csv").split("train")).all()


def test_a_start_is_known_by_its_weights_and_is_left_as_it_is(adapted, family):
    data, start = write_csv("new.csv", family_rows(40, seed=4)), Path(shutil.copytree(adapted.path, "runs/start"))
    before = {path: path.read_bytes() for path in start.rglob("*") if path.is_file()}
    command = ["train-member", "--data", data, "--name", "new", *sets({"epochs": 1, "folds": 0})]
    cli(*command, "--from", start)
    assert {path: path.read_bytes() for path in start.rglob("*") if path.is_file()} == before
    assert "already trained" in cli(*command, "--set", f"from={adapted.path}").stderr
    assert "starts from" in refusal(*command, "--from", family.path)
    assert "starts from" in refusal("train-member", "--data", data, "--from", start, "--name", "start", "--overwrite")
    shutil.rmtree(start)
    assert ipre.load("runs/new").predict("王明的父亲是李华。", "王明", "李华")["answered"]


def test_people_is_started_from_as_it_ships(adapted, encoders, monkeypatch):
    people = Path(shutil.copytree(adapted.path, "package/people"))
    (people / "trunk.safetensors").unlink()
    halved = {name: weight.half() for name, weight in load_file(people / "model.safetensors").items()}
    save_tensors(halved, people / "model.safetensors")
    manifest = json.loads((people / "member.json").read_bytes())
    manifest["checksums"] = {name: checksum(people / name) for name in manifest["checksums"] if "trunk" not in name}
    manifest["hub_weights"] = {
        **{"repository": "google-bert/bert-base-chinese", "revision": "0" * 40, "file": "model.safetensors"},
        "checksum": checksum(encoders["bert"] / "model.safetensors"),
    }
    write(people / "member.json", json.dumps(manifest))
    monkeypatch.setattr("ipre.store.model_folder.PEOPLE", people)
    data = write_csv("new.csv", family_rows(40, seed=4))
    model, bags = ipre.train(data, start_from="people", **STILL), corpus_of(data).split("train").bags
    assert model.members[0].manifest.checksums["trunk.safetensors"] == checksum(adapted.path / "trunk.safetensors")
    np.testing.assert_allclose(*(read_member(one.members[0]).predict(bags) for one in (model, adapted)), atol=0.02)


def test_what_cannot_be_started_from_is_refused(adapted, runs):
    command = ["train-member", "--data", write_csv("new.csv", family_rows(40)), "--from"]
    assert "no model at nowhere" in refusal(*command, "nowhere")
    assert "one of its members" in refusal(*command, runs / "ensemble")
    assert "is built on bert" in refusal(*command, adapted.path, "--encoder", "ernie")
    assert "has 2" in refusal(*command, adapted.path, "--set", "layers=3")


def test_a_recipe_starts_every_member_and_says_what_other_settings_lose(adapted):
    write("a.yaml", "seed: 2\n"), write("b.yaml", "layers: 1\n"), write("recipe.yaml", "members: [a, b]\n")
    data = write_csv("new.csv", family_rows(60, seed=4))
    said = cli("run", "recipe.yaml", "--data", data, "--from", adapted.path, *sets({"epochs": 1, "folds": 0})).stderr
    assert said.count("does not hand on") == 1
    assert [MemberFolder(Path("runs", name)).shape[0] for name in "ab"] == [2, 1]


def test_another_kind_of_member_takes_the_encoder(adapted):
    data = write_csv("new.csv", family_rows(40, seed=4))
    model = ipre.train(data, start_from=adapted.path, kind="ksbert", graph=False, **STILL)
    old, new = read_member(adapted.members[0]), read_member(model.members[0])
    old.encoder.merge_adapters()
    torch.testing.assert_close(new.encoder.state_dict(), old.encoder.state_dict(), atol=1e-5, rtol=0)


def test_a_joint_model_hands_on_its_entity_types_by_name():
    def texts(name, first, second, person):
        entities = [{"type": first, "start": 0, "end": 2}, {"type": second, "start": 6, "end": 6 + len(person)}]
        links = [{"type": "父亲", "head": 0, "tail": 1}]
        records = [
            {"tokens": list(f"{head}明的父亲是{person}"), "entities": entities, "relations": links}
            for head in "王李陈周"
        ]
        return write(name, json.dumps(records))

    old = ipre.train(texts("a.json", "B", "C", "李华"), graph=False, epochs=1)
    new = ipre.train(texts("b.json", "A", "B", "李华立"), start_from=old, graph=False, **STILL)
    before, after = (read_member(model.members[0]) for model in (old, new))
    assert (old.schema.entities, new.schema.entities) == (("B", "C"), ("A", "B"))
    torch.testing.assert_close(after.entity_classifier.weight[[0, 2]], before.entity_classifier.weight[[0, 1]])
    torch.testing.assert_close(after.width_embedding.weight, before.width_embedding.weight[[0, 1, 2, 2]])
    assert "Leave out folds" in refusal("train-member", "--data", "a.json", "--name", "m", "--set", "folds=2")


def test_a_start_without_keyword_rules_hands_on_none_and_nothing_is_said_of_them(family):
    full = {short_name(name): name for name in ipre_schema().relations}
    data = write_csv("new.csv", renamed(family_rows(60, seed=4), 父亲=full["生父"], 老师=full["老师"]))
    said = cli("train-member", "--data", data, "--from", family.path, "--name", "new", *sets(STILL)).stderr
    assert f"({full['生父']} from 父亲)" in said  # and not 老师 from 老师
    said += cli("predict", data, "--model", "runs/new").stderr + cli("ensemble", "--data", data).stderr
    assert "keyword rules are not applied" not in said
    assert ipre.load("runs/new").folder.rules.groups == {}
