"""The page that draws an extracted graph."""

import math
from collections.abc import Sequence
from typing import Any

import networkx
import numpy as np

from ipre.export.graphml import relation_graph
from ipre.export.html import highlighted, render
from ipre.inference.records import Prediction

MOST_DRAWN = 80
_WIDTH, _MARGIN, _ROOM = 1350, 70, 135
_NODE_RADIUS = 30


def graph_page(predictions: Sequence[Prediction], title: str) -> str:
    graph = relation_graph(predictions)
    drawn = graph.subgraph(sorted(graph, key=lambda name: -graph.degree[name])[:MOST_DRAWN])
    places = _lay_out(drawn)
    rows = [
        (pair, relation, [highlighted(s["text"], [s["head"]], [s["tail"]]) for s in relation["sentences"]])
        for pair in predictions
        for relation in pair["relations"]
    ]
    return render(
        "graph.html",
        title=title,
        total=len(graph),
        places=places,
        edges=[
            _edge(drawn, head, tail, places)
            for head, tail in networkx.DiGraph(drawn).edges
            if head < tail or not _is_mutual(drawn, head, tail)
        ],
        width=max((x for x, _ in places.values()), default=0) + _MARGIN,
        height=max((y for _, y in places.values()), default=0) + _MARGIN,
        rows=rows,
    )


def _lay_out(graph: Any) -> dict[str, tuple[float, float]]:
    """Each connected group on its own, the largest first, set in rows like words on a page."""
    plain = networkx.Graph(graph)
    places: dict[str, tuple[float, float]] = {}
    left = top = row_height = 0.0
    for group in sorted(map(sorted, networkx.connected_components(plain)), key=lambda names: (-len(names), names)):
        part = networkx.Graph()
        part.add_nodes_from(group)
        part.add_edges_from(plain.subgraph(group).edges)
        layout = networkx.kamada_kawai_layout(part)
        points = _spread(np.array([layout[name] for name in group]) * _ROOM * 0.62 * math.sqrt(len(group)))
        points -= points.min(axis=0)
        width, height = points.max(axis=0) + 2 * _MARGIN
        if left and left + width > _WIDTH:
            left, top, row_height = 0.0, top + row_height, 0.0
        places |= {name: (left + _MARGIN + x, top + _MARGIN + y) for name, (x, y) in zip(group, points, strict=True)}
        left, row_height = left + width, max(row_height, height)
    return places


def _spread(points: np.ndarray) -> np.ndarray:
    """Push apart names that stand too close for an edge's label to fit between them."""
    points = points + np.random.default_rng(0).normal(size=points.shape)
    for _ in range(200):
        gaps = points[:, None] - points[None]
        distances = np.linalg.norm(gaps, axis=2, keepdims=True) + 1e-9
        points = points + 0.25 * (gaps / distances * np.maximum(_ROOM * 1.2 - distances, 0)).sum(axis=1)
    return points


def _is_mutual(graph: Any, head: str, tail: str) -> bool:
    """Whether both directions have the same relations, and so share one line. True for a loop, which gets none."""
    there, back = ({e["relation"] for e in graph[a].get(b, {}).values()} for a, b in ((head, tail), (tail, head)))
    return there == back


def _edge(graph: Any, head: str, tail: str, places: dict[str, tuple[float, float]]) -> dict[str, Any]:
    start, end = np.array(places[head]), np.array(places[tail])
    along = (end - start) / np.linalg.norm(end - start)
    mutual = _is_mutual(graph, head, tail)
    # The two directions of a pair bow to opposite sides.
    bow = np.array([-along[1], along[0]]) * (40 if graph.has_edge(tail, head) and not mutual else 0)
    control = (start + end) / 2 + bow
    start, end = (point + (control - point) / np.linalg.norm(control - point) * _NODE_RADIUS for point in (start, end))
    edges = list(graph[head][tail].values())
    return {
        "path": "M{:.0f},{:.0f} Q{:.0f},{:.0f} {:.0f},{:.0f}".format(*start, *control, *end),
        "mutual": mutual,
        "middle": (start + end) / 4 + control / 2,
        "label": "、".join(edge["label"] for edge in edges),
        "hint": "\n".join(
            f"{head} → {tail}: {e['relation']} ({e['probability']:.2f})\n{e['sentences']}" for e in edges
        ),
    }
