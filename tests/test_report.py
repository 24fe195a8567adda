import re
from pathlib import Path

import numpy as np
import pytest
from helpers import cli, write_csv

import ipre
from ipre.export.charts import precision_recall
from ipre.metrics.bootstrap import f1_intervals


def test_the_report_is_one_page_with_every_section(runs, sample):
    cli("report", "--runs", runs, "--data", sample)
    page = Path("report.html").read_text(encoding="utf-8")
    assert re.findall("<h2>(.*)</h2>", page) == [
        "Members",
        "Learning curves",
        "Similarity",
        "Precision and recall",
        "F1 per relation",
        "The most confident errors",
    ]
    assert f"<strong>{ipre.evaluate(model=runs / 'ensemble', data=sample, split='dev').f1:.3f}</strong>" in page
    assert "the best on dev" in page and not re.search(r"\b(src|href)=|@import", page)


def test_errors_show_the_names_highlighted_and_markup_as_text(family):
    data = write_csv("test.csv", [["王明", "李华", "王明的父亲是李华。<script>", "老师"]])
    page = ipre.report(model=family, data=data, split="test").read_text(encoding="utf-8")
    assert page.count('<mark class="head">王明</mark>的父亲是<mark class="tail">李华</mark>。&lt;script&gt;') >= 1
    assert "<script" not in page


def test_bootstrap_intervals_match_resampling_bag_by_bag():
    a, none = frozenset("a"), frozenset()
    gold, said = [a] * 60 + [none] * 140, [a] * 40 + [none] * 20 + [a] * 10 + [none] * 130
    truth, answers = np.array(list(map(bool, gold))), np.array(list(map(bool, said)))
    rows = np.random.default_rng(1).integers(0, 200, (4000, 200))
    f1 = 2 * (truth & answers)[rows].sum(1) / (truth[rows].sum(1) + answers[rows].sum(1))
    of_a, overall = f1_intervals(gold, said, ["a"])
    assert of_a == overall == pytest.approx(np.percentile(f1, [2.5, 97.5]), abs=0.015)


def test_the_precision_recall_curve_on_three_answers():
    curve = precision_recall("m", np.array([[True], [False], [True]]), np.array([[0.9], [0.8], [0.7]]), gold_total=2)
    assert curve.points == [(1, pytest.approx(2 / 3)), (0.5, 0.5), (0.5, 1)] and curve.name == "m (AP 0.833)"
