"""Scores of joint extraction: entities, relations by their boundaries, and relations with both types too."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from ipre.corpus.records import Document, Entity, Schema
from ipre.metrics.f1 import Evaluation, Score, per_class

Items = set[tuple[str, Hashable]]  # each with its class first


@dataclass(frozen=True)
class TaskScore(Score):
    per_type: Mapping[str, Score]

    @property
    def macro_f1(self) -> float:
        """The mean over the types that are in the gold data or the predictions."""
        return fmean(score.f1 for score in self.per_type.values()) if self.per_type else 0.0


@dataclass(frozen=True, kw_only=True)
class JointEvaluation(Evaluation):
    """Its own precision, recall and F1 are those of the strict relations."""

    entities: TaskScore
    boundaries: TaskScore
    strict: TaskScore

    @property
    def tasks(self) -> dict[str, TaskScore]:
        """By the names that JSON output has."""
        return {"entity": self.entities, "relation_boundaries": self.boundaries, "relation_strict": self.strict}

    def as_dict(self) -> dict[str, Any]:
        keys = ("precision", "recall", "f1", "macro_f1")
        flat = {f"{task}_{key}": getattr(score, key) for task, score in self.tasks.items() for key in keys}
        per_entity = {name: score.as_dict() for name, score in self.entities.per_type.items()}
        return {**super().as_dict(), **flat, "per_entity": per_entity}


def score_documents(gold: Sequence[Document], predicted: Sequence[Document], schema: Schema) -> JointEvaluation:
    """The three scores of predicted documents, given the gold ones in the same order."""

    def task(items: Callable[[Document], Items]) -> TaskScore:
        in_gold, in_predicted = (
            {(kind, (n, key)) for n, d in enumerate(side) for kind, key in items(d)} for side in (gold, predicted)
        )
        classes = per_class(*([kind for kind, _ in side] for side in (in_gold & in_predicted, in_predicted, in_gold)))
        return TaskScore(len(in_gold & in_predicted), len(in_predicted), len(in_gold), dict(sorted(classes.items())))

    def relations(document: Document, typed: bool) -> Items:
        found: Items = set()
        for link in document.links:
            ends = tuple(
                (_place(entity, document), entity.type if typed else "")
                for entity in (document.entities[link.head], document.entities[link.tail])
            )
            found.add((link.type, frozenset(ends) if link.type in schema.symmetric else ends))
        return found

    strict = task(lambda document: relations(document, typed=True))
    return JointEvaluation(
        strict.right,
        strict.predicted,
        strict.gold,
        strict.per_type,
        entities=task(lambda document: {(entity.type, _place(entity, document)) for entity in document.entities}),
        boundaries=task(lambda document: relations(document, typed=False)),
        strict=strict,
    )


def _place(entity: Entity, document: Document) -> Hashable:
    return entity.text if document.by_name else (entity.start, entity.end)
