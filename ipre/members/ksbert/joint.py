"""KSBERT on its own: finds typed entities and the relations between them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from ipre.corpus.records import Answer, Document, Span, Split
from ipre.errors import first_few
from ipre.members.base import TrainingPlan
from ipre.members.ksbert.decoding import extract_documents
from ipre.members.ksbert.negatives import confusable_spans, with_negatives
from ipre.members.ksbert.network import Ksbert
from ipre.members.ksbert.parsing import parse_segmented
from ipre.members.ksbert.views import Example, Graph, Spans, View, as_spans, sliding, whole_views
from ipre.members.prediction import within_limits
from ipre.metrics.joint import JointEvaluation, score_documents
from ipre.utils.batching import fill_batches
from ipre.utils.progress import log

_EPOCHS = 20


class Prepared(NamedTuple):
    """What stays the same from epoch to epoch."""

    view: View
    entities: Spans
    types: NDArray[np.int64]
    related: Spans
    targets: NDArray[np.float32]  # [related, relations]
    unrelated: Spans
    confusable: Spans
    graph: Graph | None


class Labelled(NamedTuple):
    example: Example
    targets: NDArray[np.float32]  # [pairs, relations]


class JointMember(Ksbert):
    def plan_training(self, train: Split) -> TrainingPlan:
        prepared = list(self._prepare(train))
        pairs = sum(len(item.related) + min(len(item.unrelated), self.config.negative_relations) for item in prepared)
        # Every pair weighs the same, however many its sentence has.
        self._usual_pairs = max(1.0, pairs / max(1, len(prepared)))

        def batches(indices: Sequence[int], rng: np.random.Generator) -> list[list[Labelled]]:
            sampled = [self._sample(prepared[index], rng) for index in indices]
            return list(fill_batches(sampled, (len(item.example.ids) for item in sampled), self.config.batch_tokens))

        return TrainingPlan(self.config.epochs or _EPOCHS, lambda rng: rng.permutation(len(prepared)).tolist(), batches)

    def forward(self, batch: Sequence[Labelled]) -> Tensor:
        entity, pair_logits, graph_logits = self.outputs([item.example for item in batch])
        targets = self.on_device(np.concatenate([item.targets for item in batch]))
        pair_losses = binary_cross_entropy_with_logits(pair_logits, targets, reduction="none").mean(1)
        graph = None
        if graph_logits is not None:
            present = self.on_device(np.stack([item.targets.max(axis=0, initial=0) for item in batch]))
            graph = binary_cross_entropy_with_logits(graph_logits, present, reduction="none").mean(1)
        return self.joint_loss(
            entity, self.sums(pair_losses, [len(item.targets) for item in batch]) / self._usual_pairs, graph
        )

    @torch.inference_mode()
    def extract(self, documents: Sequence[Document]) -> list[Document]:
        """The documents with the entities and relations that are found, in place of any that they have."""
        return within_limits(self, lambda: extract_documents(self.eval(), documents))

    def evaluate(self, split: Split) -> JointEvaluation:
        return score_documents(split.documents, self.extract(split.documents), self.schema)

    def answers(self, split: Split) -> list[Answer]:
        return [
            frozenset(
                [str(entity[:4]) for entity in found.entities]
                + [
                    str((link.type, found.entities[link.head][:4], found.entities[link.tail][:4]))
                    for link in found.links
                ]
            )
            for found in self.extract(split.documents)
        ]

    def _prepare(self, train: Split) -> Iterator[Prepared]:
        documents = train.documents
        texts = [document.text for document in documents]
        words = [self.lexicon.segment(document.text, document.words) for document in documents]
        parser = self.parser(lambda: texts)
        trees = parse_segmented(parser[0], texts, words) if parser else []
        long = []
        for index, whole in enumerate(whole_views(texts, self.tokenizer)):
            confusable = as_spans(confusable_spans(texts[index], words[index], self.lexicon, only_two_marked=False))
            views = sliding(whole, self.config.max_tokens)
            long += [documents[index].id] if len(views) > 1 else []
            for view in views:
                graph = view.graph(trees[index], parser[1]) if parser else None
                yield Prepared(view, *self._labels(documents[index], view), confusable, graph)
        if long:
            log.warning(
                "%s %s: over %d tokens, so read in overlapping windows; a relation must lie within one.",
                *(train.origin, first_few(long), self.config.max_tokens),
            )

    def _labels(
        self, document: Document, view: View
    ) -> tuple[Spans, NDArray[np.int64], Spans, NDArray[np.float32], Spans]:
        schema = self.schema
        spans = [(entity.start, entity.end) for entity in document.entities]
        types: dict[Span, int] = {}
        for entity, span, held in zip(document.entities, spans, view.holds(as_spans(spans)), strict=True):
            if held and entity.type in schema.entities:
                types.setdefault(span, 1 + schema.entities.index(entity.type))
        number = {span: index for index, span in enumerate(types)}

        targets: dict[Span, NDArray[np.float32]] = {}
        for link in document.links:
            if spans[link.head] in number and spans[link.tail] in number and link.type in schema.relations:
                pair = number[spans[link.head]], number[spans[link.tail]]
                for key in (pair, pair[::-1]) if link.type in schema.symmetric else (pair,):
                    row = targets.setdefault(key, np.zeros(len(schema.relations), dtype=np.float32))
                    row[schema.relations.index(link.type)] = 1
        # Without offsets, another mention of the same two names is not known to be unrelated.
        names = [document.text[slice(*span)] if document.by_name else span for span in types]
        related = {(names[head], names[tail]) for head, tail in targets}
        unrelated = [
            (h, t) for h, a in enumerate(names) for t, b in enumerate(names) if h != t and (a, b) not in related
        ]
        return (
            as_spans(list(types)),
            np.array(list(types.values()), dtype=np.int64),
            as_spans(list(targets)),
            np.array(list(targets.values()), dtype=np.float32).reshape(-1, len(schema.relations)),
            as_spans(unrelated),
        )

    def _sample(self, item: Prepared, rng: np.random.Generator) -> Labelled:
        others = item.view.all_spans(self.lexicon.max_span)
        unrelated = rng.permutation(item.unrelated)[: self.config.negative_relations]
        example = Example(item.view, item.entities, item.types, np.concatenate([item.related, unrelated]), item.graph)
        example = with_negatives(example, item.confusable, others, self.config, rng)
        return Labelled(example, np.pad(item.targets, ((0, len(unrelated)), (0, 0))))
