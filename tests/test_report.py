import colorsys
import re
from pathlib import Path

import numpy as np
import pytest
from bs4 import BeautifulSoup
from helpers import cli, write_csv
from hypothesis import given
from hypothesis import strategies as st

import ipre
from ipre.export.charts import confusion_matrix, loss_curve, precision_recall
from ipre.metrics.bootstrap import f1_intervals
from ipre.store.member_folder import EpochLog


def test_the_report_is_one_page_with_every_section(runs, sample):
    cli("report", "--runs", runs, "--data", sample)
    page = Path("report.html").read_text(encoding="utf-8")
    assert re.findall("<h2>(.*)</h2>", page) == [
        "Members",
        "Learning curves",
        "Similarity",
        "Precision and recall",
        "F1 per relation",
        "Confusion matrix",
        "The most confident errors",
    ]
    assert f"<strong>{ipre.evaluate(model=runs / 'ensemble', data=sample, split='dev').f1:.3f}</strong>" in page
    assert "the best on dev" in page and not re.search(r"\b(src|href)=|@import", page)

    summary = BeautifulSoup(page, "html.parser").p.text
    assert "Threshold" in summary and not re.search(r"\.[A-Z]", summary)
    shades = re.findall(r"background:hsl\((\d+),(\d+)%,(\d+)%\)", page)
    backgrounds = [colorsys.hls_to_rgb(int(h) / 360, int(light) / 100, int(s) / 100) for h, s, light in shades]
    ink = np.array([0x1D, 0x24, 0x30]) / 255
    assert shades and all((luminance(rgb) + 0.05) / (luminance(ink) + 0.05) >= 4.5 for rgb in backgrounds)


def luminance(rgb):
    """As WCAG defines it, for channels over 0.04."""
    return ((np.array(rgb) + 0.055) / 1.055) ** 2.4 @ [0.2126, 0.7152, 0.0722]


def test_errors_show_the_names_highlighted_and_markup_as_text(family):
    data = write_csv("test.csv", [["王明", "李华", "王明的父亲是李华。<script>", "老师"]])
    page = ipre.report(model=family, data=data, split="test").read_text(encoding="utf-8")
    assert page.count('<mark class="head">王明</mark>的父亲是<mark class="tail">李华</mark>。&lt;script&gt;') >= 1
    assert "<script" not in page
    rows = BeautifulSoup(page, "html.parser").select(".confusion tr")
    assert [[cell.text for cell in row.select("th, td")] for row in rows[:2]] == [
        ["", "老师", "父亲", "no relation"],
        ["老师", "", "1", ""],
    ]


def test_the_confusion_matrix_of_bags_with_several_labels():
    gold, predicted = (
        list(map(frozenset, side)) for side in (["a", "a", "ab", "b", "", "", ""], ["a", "b", "ac", "", "a", "", ""])
    )
    assert confusion_matrix(gold, predicted) == (
        ["a", "b", "c"],
        0,
        [[2, 1, 0, 0], [0, 0, 1, 1], [0, 0, 0, 0], [1, 0, 0, 2]],
    )


def test_the_rarest_of_many_relations_share_a_row():
    answers = [frozenset([f"{number:02}"]) for number in [*range(45), *range(5, 45)]]
    relations, pooled, counts = confusion_matrix(answers, answers)
    assert relations[0] == "05" and pooled == 5 and np.array_equal(counts, np.diag([2] * 40 + [5, 0]))


@given(st.lists(st.tuples(*[st.frozensets(st.sampled_from("abcd"))] * 2), min_size=1))
def test_the_confusion_matrix_adds_up_to_the_counts_per_relation(bags):
    relations, _, counts = confusion_matrix(*zip(*bags, strict=True))
    for place, name in enumerate(relations):
        assert sum(counts[place]) == sum(name in gold for gold, _ in bags)
        assert sum(row[place] for row in counts) == sum(name in predicted for _, predicted in bags)
        assert counts[place][place] == sum(name in gold & predicted for gold, predicted in bags)


def test_the_loss_curve_has_points_within_an_epoch_where_they_were_logged():
    log = [EpochLog(epoch=1, loss=3, dev={}, seconds=0), EpochLog(epoch=2, loss=1.5, losses=[2, 1], dev={}, seconds=0)]
    assert loss_curve("m", log).points == [(1, 3), (1.5, 2), (2, 1)]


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
