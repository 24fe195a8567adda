"""Models that a release wrote must give that release's answers in every later one."""

from pathlib import Path

import pytest

import ipre
from ipre.metrics.probabilities import ProbabilityTable

FORMAT_1 = Path(__file__).parent / "stored" / "format-1"
SENTENCE = "王明的父亲是李华。"


def test_a_format_1_ensemble_of_every_kind_of_bag_member():
    model = ipre.load(FORMAT_1 / "ensemble")
    (found,) = model.predict(SENTENCE, "王明", "李华")["relations"]
    assert (len(model.members), found["relation"], found["probability"]) == (3, "父亲", pytest.approx(0.8886, abs=2e-4))
    assert ProbabilityTable.load(model.members[0].table_path("dev")).relations == ["父亲", "老师"]


def test_a_format_1_joint_model():
    (found,) = ipre.load(FORMAT_1 / "joint").extract(SENTENCE)[0]["entities"]
    assert (found["text"], found["type"], found["score"]) == ("王明", "人", pytest.approx(0.5237, abs=2e-4))


@pytest.mark.parametrize("exact", [False, True])
def test_a_format_2_ensemble_with_int8_and_a_sentence_conversion(exact):
    model = ipre.load(FORMAT_1.with_name("format-2") / "ensemble", exact=exact)
    (found,) = model.predict("王明的父师是李华。", "王明", "李华")["relations"]
    assert (found["relation"], found["probability"]) == ("父亲", pytest.approx(0.9924, abs=3e-4))
    assert model.ensemble.conversion.weights[2] == pytest.approx(1.0663, abs=1e-4)


def test_a_format_1_model_keeps_the_settings_that_it_was_made_with():
    model = ipre.load(FORMAT_1 / "ensemble")
    config = model.members[2].manifest.config
    assert (config.layout, config.both_ways, config.scout, config.frozen_share) == ("marked", False, False, 0)
    assert (model.folder.method.selection, model.folder.weights) == ("paper", [1, 1, 1])


@pytest.mark.parametrize("exact", [False, True])
def test_a_format_3_ensemble_of_adapters_on_one_trunk(exact):
    model = ipre.load(FORMAT_1.with_name("format-3") / "ensemble", exact=exact)
    (found,) = model.predict(SENTENCE, "王明", "李华")["relations"]
    assert (len(model.members), found["relation"], found["probability"]) == (2, "父亲", pytest.approx(0.971, abs=1e-3))
