"""KSBERT as a member of the ensemble: scores the given pair in each sentence of a bag."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ipre.corpus.mentions import Mentions, closest_pair, locate
from ipre.corpus.records import NO_RELATION, Answer, Bag, Split
from ipre.encoding.windows import around_names
from ipre.members.base import BagClassifier, SharedWork, TrainingPlan
from ipre.members.ksbert.negatives import cannot_be_names, confusable_spans, with_negatives
from ipre.members.ksbert.network import Ksbert, Located
from ipre.members.ksbert.parsing import parse_segmented
from ipre.members.ksbert.views import Example, Spans, View, as_spans, whole_views
from ipre.members.prediction import predict_by_maximum
from ipre.metrics.probabilities import Probabilities
from ipre.nn.losses import bag_losses, targets_of
from ipre.sampling.epochs import sample_epoch
from ipre.utils.batching import fill_batches
from ipre.utils.ragged import segment_ids

_EPOCHS = 3
_THE_PAIR = as_spans([(0, 1)])


class Prepared(NamedTuple):
    text: str
    example: Example  # with only the two people as spans
    confusable: Spans


class LabelledBag(NamedTuple):
    examples: list[Example]
    answer: Answer


class PairMember(Ksbert, BagClassifier):
    def plan_training(self, train: Split) -> TrainingPlan:
        config = self.config
        readable = [(found, bag.relations or NO_RELATION) for bag in train.bags if (found := list(_readable(bag)))]
        parser = self.parser(lambda: [text for found, _ in readable for text, _ in found])
        # Most NA sentences are never drawn, so each is tokenized and parsed only when it first is.
        prepared: dict[tuple[str, Mentions], Prepared] = {}

        def prepare(sentences: Sequence[tuple[str, Mentions]]) -> None:
            texts = [text for text, _ in sentences]
            words = [self.lexicon.segment(text) for text in texts]
            trees = parse_segmented(parser[0], texts, words) if parser else []
            for index, (text, example) in enumerate(zip(texts, self._examples(sentences), strict=True)):
                confusable = as_spans(confusable_spans(text, words[index], self.lexicon, only_two_marked=True))
                graph = example.view.graph(trees[index], parser[1]) if parser else None
                prepared[sentences[index]] = Prepared(text, example._replace(graph=graph), confusable)

        def batches(indices: Sequence[int], rng: np.random.Generator) -> list[list[LabelledBag]]:
            drawn = [
                ([found[n] for n in rng.permutation(len(found))[: config.max_sentences]], answer)
                for found, answer in (readable[index] for index in indices)
            ]
            prepare([key for key in dict.fromkeys(key for keys, _ in drawn for key in keys) if key not in prepared])
            bags = [LabelledBag([self._sample(prepared[key], rng) for key in keys], answer) for keys, answer in drawn]
            return list(
                fill_batches(bags, (sum(len(e.ids) for e in bag.examples) for bag in bags), config.batch_tokens)
            )

        answers = [answer for _, answer in readable]
        return TrainingPlan(
            config.epochs or _EPOCHS,
            lambda rng: sample_epoch(answers, config.oversample_to, config.na_drop, rng).tolist(),
            batches,
        )

    def forward(self, batch: Sequence[LabelledBag]) -> Tensor:
        entity, pair_logits, graph_logits = self.outputs([example for bag in batch for example in bag.examples])
        sizes = [len(bag.examples) for bag in batch]
        segments = self.on_device(segment_ids(sizes))
        targets = self.on_device(targets_of([bag.answer for bag in batch], self.schema))
        graph = None
        if graph_logits is not None:
            graph = bag_losses(graph_logits, segments, targets, self.schema)
        return self.joint_loss(
            self.sums(entity, sizes) / self.on_device(np.array(sizes, dtype=np.float32)),
            bag_losses(pair_logits, segments, targets, self.schema),
            graph,
        )

    @torch.inference_mode()
    def predict(self, bags: Sequence[Bag], memory: SharedWork | None = None) -> Probabilities:
        self.eval()

        def read(chunk: Sequence[Bag]) -> list[list[Example]]:
            found = [list(_readable(bag)) for bag in chunk]
            examples = self._examples([sentence for sentences in found for sentence in sentences], memory)
            return [[next(examples) for _ in sentences] for sentences in found]

        def logits(examples: Sequence[Example]) -> Tensor:
            views = [example.view for example in examples]
            spans = Located.of(views, [example.spans for example in examples])
            return self.relation_logits(self.hidden_states(views), spans, np.arange(2 * len(views)).reshape(-1, 2))

        return predict_by_maximum(bags, read, logits, self)

    def _examples(
        self, sentences: Sequence[tuple[str, Mentions]], memory: SharedWork | None = None
    ) -> Iterator[Example]:
        views = whole_views([text for text, _ in sentences], self.tokenizer_for(memory))
        for (_, mentions), view in zip(sentences, views, strict=True):
            names = as_spans(closest_pair(mentions.head, mentions.tail))
            yield Example(self._fitted(view, names), names, np.ones(2, dtype=np.int64), _THE_PAIR)

    def _fitted(self, view: View, names: Spans) -> View:
        if len(view.offsets) <= self.config.max_tokens:
            return view
        head, tail = (view.in_tokens(names) - 1).tolist()
        return view.part(around_names(len(view.offsets), head, tail, self.config.max_tokens))

    def _sample(self, item: Prepared, rng: np.random.Generator) -> Example:
        others = cannot_be_names(item.text, item.example.view.all_spans(self.lexicon.max_span))
        return with_negatives(item.example, item.confusable, others, self.config, rng)


def _readable(bag: Bag) -> Iterator[tuple[str, Mentions]]:
    located = ((sentence, locate(bag, sentence)) for sentence in bag.sentences)
    return ((sentence.text, mentions) for sentence, mentions in located if not mentions.fault)
