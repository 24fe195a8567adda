"""Extracted relations as a graph."""

import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import networkx

from ipre.inference.records import Prediction
from ipre.utils.files import replacing

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def relation_graph(predictions: Sequence[Prediction]) -> Any:
    """An edge from head to tail for each relation."""
    graph: Any = networkx.MultiDiGraph()
    for prediction in predictions:
        head, tail = (_NOT_IN_XML.sub("\ufffd", name) for name in (prediction["head"], prediction["tail"]))
        graph.add_nodes_from([(head, {"label": head}), (tail, {"label": tail})])
        for relation in prediction["relations"]:
            sentences = "\n".join(support["text"] for support in relation["sentences"])
            graph.add_edge(
                head,
                tail,
                key=f"e{len(graph[head].get(tail, ()))}-{head}-{tail}",
                label=relation["relation"].rpartition("/")[2],
                relation=relation["relation"],
                probability=relation["probability"],
                sentences=_NOT_IN_XML.sub("\ufffd", sentences),
            )
    return graph


def write_graphml(path: Path, predictions: Sequence[Prediction]) -> None:
    """Write the relation graph as GraphML."""
    content = io.BytesIO()
    networkx.write_graphml_xml(relation_graph(predictions), content, named_key_ids=False)
    with replacing(path) as scratch:
        scratch.write_bytes(content.getvalue())
