"""How quick the graph page is, in Chromium, on invented families: python benchmarks/graph_page.py FOLDER [PEOPLE...]"""

import itertools
import random
import shutil
import sys
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from ipre.corpus.kinship import ipre_schema, kinship_of, short_name
from ipre.export.graph_page import graph_page
from ipre.inference.records import Prediction, Relation, Support

RELATIONS = {short_name(name): name for name in ipre_schema().relations}
SURNAMES, GIVEN = "王李张刘陈杨黄赵周吴徐孙马朱胡郭何林", "文明华建国志伟春秋云山海清远玉兰芳静安平德成永思嘉"
# Each is timed with the drawing that follows it, as the median of five.
ACTIONS = {
    "frame": "page.canvas.zoom(turn % 2 ? 1.1 : 1 / 1.1)",
    "select": "page.select({ person: turn })",
    "filter": "page.change({ least: turn % 2 ? 0.6 : 0.5 })",
    "switch view": "page.change({ view: turn % 2 ? 'network' : 'tree' })",
}
TIMING = """() => [0, 1, 2, 3, 4].map((turn) => {
  const start = performance.now();
  ACTION;
  page.canvas.network.redraw();
  document.querySelector("canvas").getContext("2d").getImageData(0, 0, 1, 1);
  return performance.now() - start;
}).sort((a, b) => a - b)[2]"""


def invented(count: int) -> list[Prediction]:
    """Families of a few generations, with friends and teachers between them. Most facts come in both orders."""
    draw = random.Random(0)
    unused = ["".join(name) for name in itertools.product(SURNAMES, GIVEN, GIVEN)]
    draw.shuffle(unused)
    people: list[str] = []
    records: list[Prediction] = []

    def relate(head: str, word: str, tail: str) -> None:
        text, row = f"{head}的{word}是{tail}。", len(records) + 1
        spans = {head: [0, 3], tail: [len(text) - 4, len(text) - 1]}
        kinship = kinship_of(RELATIONS[word])
        reverses = kinship.reverses[:1] if kinship and draw.random() < 0.8 else ()
        for first, label, second in [(head, word, tail), *((tail, reverse, head) for reverse in reverses)]:
            chance = round(1 - draw.random() ** 1.5 / 2, 4)
            support = Support(row=row, text=text, head=spans[first], tail=spans[second], probability=chance)
            relation = Relation(relation=RELATIONS[label], probability=chance, sentences=[support])
            records.append(Prediction(head=first, tail=second, relations=[relation], rows=[], notes=[], answered=True))

    def born() -> str:
        people.append(unused.pop())
        return people[-1]

    while len(people) < count:
        fathers, limit = [born()], min(count, len(people) + draw.choice([3, 8, 20, 45]))
        while fathers and len(people) < limit:
            father = fathers.pop(0)
            relate(father, "现妻", born())
            children = [born() for _ in range(min(draw.randint(1, 3), limit - len(people)))]
            for child in children:
                relate(father, "儿子", child)
            if len(children) > 1:
                relate(children[0], "弟弟", children[1])
            fathers += children
    for _ in range(count // 6):
        head, tail = draw.sample(people[: max(2, int(count * draw.random() ** 0.5))], 2)
        relate(head, draw.choice(["朋友", "老师", "恋人"]), tail)
    return records


def main(folder: Path, counts: list[int]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-quic"])
        for count in counts:
            records, path = invented(count), folder / f"{count}.html"
            start = time.perf_counter()
            path.write_text(graph_page(records, "invented.txt"), encoding="utf-8")
            written = time.perf_counter() - start
            tab = browser.new_page(viewport={"width": 1400, "height": 850})
            start = time.perf_counter()
            tab.goto(path.resolve().as_uri())
            opened = time.perf_counter() - start
            size = f"{tab.inner_text('#counts')}, {path.stat().st_size / 1e6:.1f} MB"
            times = [f"{name} {tab.evaluate(TIMING.replace('ACTION', code)):.0f} ms" for name, code in ACTIONS.items()]
            print(f"{size}: write {written:.1f} s, open {opened:.1f} s, {', '.join(times)}")
            tab.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]), [int(count) for count in sys.argv[2:]] or [100, 1000, 5000])
