"""Documents as the files that doccano and Label Studio import."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from ipre.corpus.kinship import brief_name
from ipre.corpus.readers.offsets import Counting, surrogate_pairs
from ipre.corpus.records import Document
from ipre.utils.files import together, write_text
from ipre.utils.progress import log

# Each tool chooses its parser by the suffix.
TOOL_SUFFIXES = {"doccano": (".jsonl",), "label-studio": (".json",)}


def setup_path(tool: str | None, out: Path | None) -> Path | None:
    """Where the labeling setup is written, for a tool that needs one."""
    return out.with_name(f"{out.name}.config.xml") if tool == "label-studio" and out is not None else None


def write_for_tool(
    tool: str, out: Path, documents: Sequence[Document], entities: Sequence[str], relations: Sequence[str]
) -> None:
    """Write the documents, whose ids are their rows. `entities` and `relations` are the labels to choose from."""
    if (config := setup_path(tool, out)) is None:
        # In ASCII, because doccano guesses a short file's encoding wrongly if it holds an emoji or a rare character.
        write_text(out, "".join(json.dumps(record) + "\n" for record in _doccano_records(documents)))
        return
    tasks = (json.dumps(_label_studio_task(document), ensure_ascii=False) for document in documents)
    with together(out, config):
        write_text(out, "[\n" + ",\n".join(tasks) + "\n]\n")
        write_text(config, _labeling_config(entities, list(map(brief_name, relations))))
    log.info("Paste %s into the project's labeling setup before you import %s.", config, out)


def _doccano_records(documents: Sequence[Document]) -> Iterator[dict[str, Any]]:
    """Its editor counts UTF-16 units, and earlier releases look an entity's id up across the whole file."""
    first = 0
    for document in documents:
        offset = Counting(surrogate_pairs(document.text)).offset
        entities = [
            {"id": number, "label": entity.type, "start_offset": offset(entity.start), "end_offset": offset(entity.end)}
            for number, entity in enumerate(document.entities, first)
        ]
        relations = [
            {"from_id": first + link.head, "to_id": first + link.tail, "type": brief_name(link.type)}
            for link in document.links
        ]
        yield {"text": document.text, "entities": entities, "relations": relations, "row": int(document.id)}
        first += len(entities)


def _label_studio_task(document: Document) -> dict[str, Any]:
    regions = [
        {
            "id": f"e{number}",
            "from_name": "label",
            "to_name": "text",
            "type": "labels",
            "value": {"start": entity.start, "end": entity.end, "text": entity.text, "labels": [entity.type]},
        }
        for number, entity in enumerate(document.entities)
    ]
    # Its editor drops a second arrow between the same two regions.
    labels: dict[tuple[int, int], list[str]] = defaultdict(list)
    for link in document.links:
        labels[link.head, link.tail].append(brief_name(link.type))
    arrows = [
        {"from_id": f"e{head}", "to_id": f"e{tail}", "type": "relation", "direction": "right", "labels": own}
        for (head, tail), own in labels.items()
    ]
    prediction: dict[str, Any] = {"model_version": "ipre", "result": regions + arrows}
    if document.links:
        prediction["score"] = min(link.score for link in document.links)
    return {"data": {"text": document.text, "row": int(document.id)}, "predictions": [prediction]}


def _labeling_config(entities: Sequence[str], relations: Sequence[str]) -> str:
    """Label Studio keeps only the labels that this lists."""
    view = ElementTree.Element("View")
    for tag, attributes, names in (
        ("Relation", {}, relations),
        ("Label", {"name": "label", "toName": "text"}, entities),
    ):
        group = ElementTree.SubElement(view, f"{tag}s", attributes)
        for name in names:
            ElementTree.SubElement(group, tag, value=name)
    ElementTree.SubElement(view, "Text", name="text", value="$text")
    ElementTree.indent(view)
    return ElementTree.tostring(view, encoding="unicode") + "\n"
