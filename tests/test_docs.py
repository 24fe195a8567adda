import re
import shlex
from pathlib import Path

import pytest
from helpers import family_rows, write, write_csv

import ipre
from ipre.cli.main import main
from ipre.config.member import ENCODER_ALIASES, BagConfig, KsbertConfig
from ipre.config.recipe import Method
from ipre.corpus.readers.annotations import read_documents
from ipre.metrics.probabilities import ProbabilityTable

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", text_of(page), re.DOTALL)


def test_the_python_examples_run(capsys):
    write_csv("people.csv", family_rows(100))
    namespace = {}
    for page in ("docs/python.md", "README.md", "docs/storage.md"):
        for example in blocks(page, "python"):
            exec(example, namespace)
    assert "'head': '王明', 'tail': '李华'" in capsys.readouterr().out
    assert ProbabilityTable.load(Path("runs/my-pcnn/tables/dev.npz")).values.shape == (2, 2)


def test_the_data_examples_are_read():
    assert ipre.inspect(write("a.csv", blocks("docs/data.md", "csv")[0])).sizes["train"]["bags"] == 1
    spert, duie = (read_documents(write("a.json", block))[0] for block in blocks("docs/ksbert.md", "json")[:2])
    assert (spert.entities, spert.links) == (duie.entities, duie.links)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_lead_somewhere(page):
    for line in (line for block in blocks(page, "sh") for line in block.splitlines() if line.startswith("ipre ")):
        _, name, *arguments = shlex.split(line, comments=True)
        assert main.commands[name].make_context(name, arguments).params
    for target, anchor in re.findall(r"\]\((?!https://)([^)#]*)#?([^)]*)\)", text_of(page)):
        path = page.parent / (target or page.name)
        assert path.exists()
        linked = text_of(path) if anchor else ""
        headings = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in re.findall("^#+ (.*)", linked, re.M)]
        assert not anchor or anchor in headings


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("members", [*BagConfig.model_fields, *ENCODER_ALIASES, *ENCODER_ALIASES.values()]),
        ("ksbert", KsbertConfig.model_fields.keys() - BagConfig.model_fields.keys()),
        ("ensembles", Method.model_fields),
    ],
)
def test_every_key_is_documented(page, names):
    assert [name for name in names if f"`{name}`" not in text_of(f"docs/{page}.md")] == []
