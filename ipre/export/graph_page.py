"""The page on which a reader explores an extracted graph: one file with its data, its scripts and vis-network."""

import base64
import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from ipre.corpus.kinship import kinship_of
from ipre.export.facts import Reading, fold_facts
from ipre.export.graph_layout import lay_out
from ipre.export.html import highlighted, render, shown_label, template_text
from ipre.inference.records import Prediction
from ipre.utils.simplified import to_simplified

_LIBRARY = "pyvis/templates/lib/vis-9.1.2/vis-network.min.js"
_SCRIPTS = ("graph_words.js", "graph_layouts.js", "graph_canvas.js", "graph_panel.js", "graph.js")


def graph_page(
    predictions: Sequence[Prediction], source_name: str, people: Sequence[Mapping[str, Any]] | None = None
) -> str:
    """The HTML for the records of `extract`, which were found in the file `source_name`.

    `people` gives each one's `name`, `aliases` and `mentions`. The search finds them all, also those with no relation.
    """
    facts = fold_facts(predictions)
    degrees = Counter(name for first, *_ in facts for name in (first.head, first.tail))
    known = {person["name"]: person for person in people or ()}
    names = list(dict.fromkeys([*sorted(degrees, key=lambda name: (-degrees[name], name)), *known]))
    numbers = {name: number for number, name in enumerate(names)}
    points = lay_out(len(degrees), [(numbers[first.head], numbers[first.tail]) for first, *_ in facts])
    relations = sorted({reading.relation["relation"] for fact in facts for reading in fact})
    relation_numbers = {name: number for number, name in enumerate(relations)}
    graph = {
        "source": source_name,
        "people": [_person(name, known.get(name, {})) for name in names],
        "places": [[round(point.real, 2), round(point.imag, 2)] for point in points.tolist()],
        "relations": [_relation(name) for name in relations],
        "facts": [_fact(fact, numbers, relation_numbers) for fact in facts],
    }
    scripts = [
        # Importing pyvis would import IPython.
        Path(str(distribution("pyvis").locate_file(_LIBRARY))).read_text(encoding="utf-8"),
        "\n".join(['"use strict";', *map(template_text, _SCRIPTS)]),
    ]
    hashes = [base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts]
    return render("graph.html", graph=graph, scripts=scripts, script_hashes=hashes)


def _person(name: str, known: Mapping[str, Any]) -> dict[str, Any]:
    aliases = [alias for alias in known.get("aliases", ()) if alias != name]
    simplified = [simple for written in (name, *aliases) if (simple := to_simplified(written)) != written]
    return {"name": name, "aliases": aliases, "simplified": simplified, "mentions": known.get("mentions")}


def _relation(name: str) -> dict[str, Any]:
    """A label of the user's own is a kind by itself, and has no generation."""
    label = shown_label(name)
    if (kinship := kinship_of(name)) is None:
        return {"name": name, "zh": label, "en": label, "kind": name, "generation": None, "mutual": False}
    return {
        "name": name,
        "zh": label,
        "en": kinship.english,
        "kind": kinship.kind,
        "generation": kinship.generation,
        "mutual": label in kinship.reverses,
    }


def _fact(readings: Sequence[Reading], people: Mapping[str, int], relations: Mapping[str, int]) -> dict[str, Any]:
    """Each sentence comes once, in pieces whose roles are those of the first reading."""
    evidence: dict[tuple[Any, ...], dict[str, Any]] = {}
    for turned, reading in enumerate(readings):
        for support in reading.relation["sentences"]:
            head, tail = (support["tail"], support["head"]) if turned else (support["head"], support["tail"])
            place = {"title": support.get("title"), "row": support["row"]}
            pieces = highlighted(support["text"], [head], [tail])
            evidence.setdefault((*place.values(), support["text"]), {**place, "pieces": pieces})
    return {
        "readings": [
            {
                "head": people[head],
                "tail": people[tail],
                "relation": relations[relation["relation"]],
                "probability": relation["probability"],
            }
            for head, tail, relation in readings
        ],
        "evidence": list(evidence.values()),
    }
