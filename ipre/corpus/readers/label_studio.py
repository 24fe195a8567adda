"""Label Studio's JSON: tasks, each with its data and its annotations."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ipre.corpus.readers.columns import usual_role
from ipre.corpus.readers.offsets import UNTYPED, Arrow, Mark, Remark, given_span, marked_document
from ipre.corpus.records import Document

_Json = Mapping[str, Any]


def is_label_studio(record: _Json) -> bool:
    """Whether the record is a task. Before release 1.0, annotations were called completions."""
    return isinstance(record.get("data"), dict) and bool(record.keys() & {"annotations", "completions", "predictions"})


def label_studio_document(number: str, task: _Json, remark: Remark) -> Document:
    """One task as a document, with the annotation that is its ground truth, or else the latest.

    Predictions, drafts and cancelled annotations are no labels. A malformed task raises the built-in error that
    says what is wrong.
    """
    annotations = task.get("annotations") or task.get("completions") or ()
    submitted = [one for one in annotations if not (one.get("was_cancelled") or one.get("skipped"))]
    if not submitted:
        return marked_document(number, _text(task["data"], ()), (), (), remark)._replace(labelled=False)
    if len(submitted) > 1:
        remark("of several annotations, the ground truth or else the latest is read")
    results = sorted(submitted, key=_precedence)[-1]["result"]
    marks = [_mark(result) for result in results if result["type"] == "labels"]
    arrows = [arrow for result in results if result["type"] == "relation" for arrow in _arrows(result)]
    return marked_document(number, _text(task["data"], marks), marks, arrows, remark)


def _precedence(annotation: _Json) -> tuple[bool, str]:
    return bool(annotation.get("ground_truth")), str(annotation.get("updated_at") or annotation.get("created_at") or "")


def _mark(region: _Json) -> Mark:
    value = region["value"]
    span = given_span(value["start"], value["end"])
    return Mark(region.get("id"), "+".join(value.get("labels") or [UNTYPED]), (span,), value.get("text"))


def _arrows(relation: _Json) -> Iterator[Arrow]:
    ends, direction = (relation["from_id"], relation["to_id"]), relation.get("direction") or "right"
    if not relation.get("labels"):
        raise ValueError("a relation has no label; choose one in the Relations panel")
    if direction not in ("right", "left", "bi"):
        raise ValueError(f"a relation's direction is {direction!r:.40}, and not right, left or bi")
    for label in relation["labels"]:
        if direction != "left":
            yield Arrow(str(label), *ends)
        if direction != "right":
            yield Arrow(str(label), *reversed(ends))


def _text(data: _Json, marks: Sequence[Mark]) -> str:
    """A region names the tag that showed the text, and not its key, so that is told by the marks and the keys."""

    def likelihood(key: str) -> tuple[int, bool, int]:
        quoted = sum(mark.quote in data[key] for mark in marks if mark.quote)
        return quoted, usual_role(key) == "sentence", len(data[key])

    if not (keys := [key for key, value in data.items() if isinstance(value, str)]):
        raise ValueError("its data holds no text")
    return str(data[max(keys, key=likelihood)])
