"""The graph page: its facts and its layout, and then the page itself in Chromium."""

import os
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import sync_playwright
from scipy.spatial.distance import pdist

from ipre.corpus.kinship import ipre_schema, short_name
from ipre.export.facts import fold_facts
from ipre.export.graph_layout import lay_out
from ipre.export.graph_page import graph_page

IPRE = {short_name(name): name for name in ipre_schema().relations}


def record(head, label, tail, probability=0.9, text=None, **place):
    text = text or f"{head}的{short_name(label)}是{tail}。"
    head_span, tail_span = ([text.index(name), text.index(name) + len(name)] for name in (head, tail))
    support = {"row": 1, "text": text, "head": head_span, "tail": tail_span, "probability": probability, **place}
    relation = {"relation": label, "probability": probability, "sentences": [support]}
    return {"head": head, "tail": tail, "relations": [relation]}


# 𠮷 is two units in JavaScript and one in Python, whose offsets the records use.
FATHER = "𠮷日，王明的父亲王建国回来了。"
FAMILY = [
    record("王明", IPRE["生父"], "王建国", 0.97, FATHER, row=12, title="第一回"),
    record("王建国", IPRE["儿子"], "王明", 0.8, FATHER, row=12, title="第一回"),
    record("王建国", IPRE["现妻"], "李芳", 0.95),
    record("王明", IPRE["妹妹"], "王丽", 0.9),
    record("王丽", IPRE["爷爷"], "王德", 0.85),
    record("王明", IPRE["女儿"], "王小雨", 0.75),
    record("王明", IPRE["朋友"], "張強", 0.7),
    record("王小雨", IPRE["姐姐"], "李芳", 0.51),
]
PEOPLE = [
    {"name": "王建国", "aliases": ["老王", "Jianguo"], "mentions": 7},
    {"name": "赵路人", "aliases": [], "mentions": 1},
]


@pytest.mark.parametrize(
    ("there", "back", "sizes"),
    [
        (IPRE["生父"], IPRE["女儿"], [2]),
        (IPRE["朋友"], IPRE["朋友"], [2]),
        (IPRE["喜欢"], IPRE["喜欢"], [2]),
        ("同事", "同事", [2]),
        (IPRE["生父"], IPRE["生父"], [1, 1]),
        (IPRE["现妻"], IPRE["前夫"], [1, 1]),
        ("上司", "下属", [1, 1]),
    ],
)
def test_both_orders_are_one_fact_where_they_say_the_same(there, back, sizes):
    facts = fold_facts([record("甲", there, "乙", 0.6), record("乙", back, "甲", 0.8)])
    assert list(map(len, facts)) == sizes and facts[0][0].head == "乙"


@given(
    st.sets(
        st.tuples(
            st.sampled_from("甲乙丙"), st.sampled_from(["生父", "生母", "儿子", "朋友"]), st.sampled_from("甲乙丙")
        )
    )
)
def test_every_relation_is_in_exactly_one_fact(triples):
    facts = fold_facts([record(head, IPRE[label], tail) for head, label, tail in sorted(triples)])
    found = [(r.head, short_name(r.relation["relation"]), r.tail) for fact in facts for r in fact]
    assert sorted(found) == sorted(triples)
    assert all((fact[0].head, fact[0].tail) == (back.tail, back.head) for fact in facts for back in fact[1:])


def closest(points):
    return pdist(np.column_stack([points.real, points.imag])).min(initial=np.inf)


@given(st.integers(1, 40), st.lists(st.tuples(st.integers(0, 39), st.integers(0, 39)), max_size=50))
def test_nobody_stands_on_another(count, links):
    assert closest(lay_out(count, [(first % count, second % count) for first, second in links])) > 0.85


def test_a_large_layout_keeps_relatives_near_and_names_apart():
    draw = random.Random(0)
    links = [(person, draw.randrange(person) if person % 5 else 0) for person in range(1, 400)]
    points = lay_out(400, links)
    assert closest(points) > 0.85 and np.array_equal(points, lay_out(400, links))
    linked = np.median([abs(points[first] - points[second]) for first, second in links])
    assert linked < np.median(np.abs(points[:, None] - points)) / 3


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on the PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def show(browser):
    """Opens the page of some records. It must raise no error, break no rule of its own and ask for no other file."""
    tabs, trouble = [], []

    def show(records, people=None, source="story.txt", locale="en-US"):
        path = Path("graph.html").resolve()
        path.write_text(graph_page(records, source, people), encoding="utf-8")
        tabs.append(tab := browser.new_page(locale=locale, offline=True))
        tab.on("pageerror", trouble.append)
        tab.on("console", trouble.append)
        tab.on("request", lambda request: request.url == path.as_uri() or trouble.append(request))
        tab.goto(path.as_uri())
        return tab

    yield show
    for tab in tabs:
        tab.close()
    assert not trouble


def places(tab):
    """Where each drawn name is in the window."""
    return tab.evaluate("""() => {
      const { nodes, network, container } = page.canvas, corner = container.getBoundingClientRect();
      return Object.fromEntries(nodes.map(({ id, label }) => {
        const { x, y } = network.canvasToDOM(network.getPosition(id));
        return [label, [corner.x + x, corner.y + y]];
      }));
    }""")


def lines(tab):
    """The drawn lines by their labels."""
    return {edge["label"]: edge for edge in tab.evaluate("page.canvas.edges.get()")}


def search(tab, text):
    tab.fill("#search", text)
    return tab.locator("#matches [role=option]").all_inner_texts()


def test_a_fact_is_one_line_and_a_click_shows_its_evidence(show):
    tab = show(FAMILY, PEOPLE)
    assert tab.inner_text("#counts") == "7 people, 7 relations"
    drawn = lines(tab)
    assert drawn["father"]["color"]["color"] == drawn["daughter"]["color"]["color"] != drawn["wife"]["color"]["color"]
    assert drawn["father"]["width"] > drawn["daughter"]["width"] > drawn["elder sister"]["width"]

    at = places(tab)
    tab.mouse.click(*np.mean([at["王明"], at["王建国"]], axis=0))
    readings = [text.split() for text in tab.locator(".reading").all_inner_texts()]
    assert readings == [["王明", "→", "father", "→", "王建国", "0.97"], ["王建国", "→", "son", "→", "王明", "0.80"]]
    assert tab.locator("blockquote p").all_inner_texts() == [FATHER]
    assert (tab.inner_text("mark.head"), tab.inner_text("mark.tail")) == ("王明", "王建国")
    assert tab.inner_text("cite") == "第一回 · story.txt:12"

    tab.mouse.click(*at["王建国"])
    assert tab.locator(".relation").all_inner_texts() == ["→ wife →", "→ son →"]
    assert tab.locator("mark.head").all_inner_texts() == ["王建国", "王建国"]
    assert "Also 老王, Jianguo · 7 mentions" in tab.inner_text("#panel")


def test_search_filters_zoom_and_neighbourhood(show):
    tab = show(FAMILY, PEOPLE)
    assert search(tab, "老王") == search(tab, "ＪＩＡＮ") == ["王建国 老王、Jianguo"]
    assert search(tab, "张强") == ["張強"] and search(tab, "孙") == []
    search(tab, "路人")
    tab.keyboard.press("Enter")
    assert tab.inner_text("#panel h2") == "赵路人" and "No relation was found." in tab.inner_text("#panel")

    before = places(tab)
    tab.fill("#confidence", "0.8")
    assert set(lines(tab)) == {"father", "wife", "younger sister", "grandfather"}
    tab.get_by_label("Spouse").uncheck()
    assert places(tab) == {name: before[name] for name in ("王明", "王建国", "王丽", "王德")}
    tab.get_by_label("Spouse").check()
    tab.click("#zoomOut")
    after = places(tab)
    assert (
        0
        < np.ptp([after["王德"], after["李芳"]], axis=0).sum()
        < np.ptp([before["王德"], before["李芳"]], axis=0).sum()
    )

    tab.mouse.dblclick(*after["王德"])
    assert set(places(tab)) == {"王德", "王丽"}
    tab.get_by_role("button", name="2 steps").click()
    assert set(places(tab)) == {"王德", "王丽", "王明"}
    tab.click("#everyone")
    assert len(places(tab)) == 5


def test_the_family_tree_follows_the_surest_relations_and_the_browsers_language(show):
    tab = show(FAMILY, locale="zh-TW")
    tab.get_by_role("button", name="家谱").click()
    at = places(tab)
    rows = [{name for name in at if at[name][1] == y} for y in sorted({y for _, y in at.values()})]
    assert rows == [{"王德"}, {"王建国", "李芳"}, {"王明", "王丽"}, {"王小雨"}]
    assert [label for label, edge in lines(tab).items() if edge["dashes"]] == ["姐姐"]
    assert tab.inner_text("#counts") == "6 人，6 条关系"
    tab.click("#language")
    assert "elder sister" in lines(tab) and tab.inner_text("#tree") == "Family tree"


def test_a_schema_of_ones_own_has_a_colour_a_label_and_no_tree(show):
    others = [record("甲", f"关系{number}", f"人{number}") for number in range(11)]
    tab = show([record("甲", "同事", "乙"), record("乙", "同事", "甲"), record("甲", "parent", "甲"), *others])
    drawn = lines(tab)
    assert tab.inner_text("#counts") == "13 people, 13 relations" and tab.is_hidden("#tree")
    assert len({edge["color"]["color"] for edge in drawn.values()}) == 13
    assert [label for label, edge in drawn.items() if not edge["arrows"]["to"]["enabled"]] == ["同事"]


def test_markup_stays_text(show):
    name, label, text = "<b>王</b>", "</script><i>", "<!--<script><b>王</b>见__proto__\u2028&amp;{{ 1 }}"
    people = [{"name": name, "aliases": ["<u>别名"], "mentions": 1}]
    tab = show([record(name, label, "__proto__", text=text, title="<s>题")], people, source="</title><em>.txt")
    assert tab.title() == tab.inner_text("h1") == "</title><em>.txt"
    assert tab.text_content("blockquote p") == text and tab.inner_text("cite").startswith("<s>题")
    assert name in places(tab) and label in lines(tab) and label in tab.inner_text("#kinds")
    assert search(tab, "别名") == [f"{name} <u>别名"]
    tab.click("#match0")
    assert tab.inner_text("#panel h2") == name and tab.locator("b, i, u, s, em").count() == 0


def test_a_page_without_relations_says_so(show):
    assert show([]).inner_text("#message") == "No relation was found."


def test_a_thousand_people_are_all_drawn_and_each_can_be_reached(show):
    tab = show([record(f"人{person // 3}号", IPRE["儿子"], f"人{person}号") for person in range(1, 1000)])
    at = places(tab)
    box = tab.locator("#canvas").bounding_box()
    assert len(at) == 1000 and all(0 < x < box["width"] and 0 < y - box["y"] < box["height"] for x, y in at.values())
    search(tab, "人777")
    tab.keyboard.press("Enter")
    assert places(tab)["人777号"] == pytest.approx([box["width"] / 2, box["y"] + box["height"] / 2], abs=1)
    tab.click("#tree")
    at = places(tab)
    assert all(at[f"人{person // 3}号"][1] < at[f"人{person}号"][1] for person in range(1, 1000))
    tab.get_by_role("button", name="All relations").click()
    tab.get_by_role("button", name="Show more").click()
    assert tab.locator("article").count() == 80
