"""What the layouts of the bag classifier share: the layers above the pooled features, the loss and prediction."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from ipre.config.member import BagConfig
from ipre.corpus.records import Bag, Schema, Split
from ipre.encoding.sentences import Tokenized, tokenize_bags
from ipre.encoding.tokenizer import Tokenizer
from ipre.members.bag_plans import Reading, View, labelled_plan
from ipre.members.base import BagClassifier, SharedWork, TrainingPlan
from ipre.members.prediction import predict_by_maximum
from ipre.metrics.probabilities import Probabilities
from ipre.nn.dropout import Dropout
from ipre.nn.encoder import Backbone
from ipre.nn.losses import any_of_losses, bag_losses, initial_bias
from ipre.utils.ragged import segment_ids

# A lone vector has to move further than a matrix's rows to count as much, so it is magnified.
MAGNIFIED = 10
# At the full rate, adapters that have been trained forget much of it.
_ADAPTER_RATE, _RATE_FROM_A_START = 1.5e-3, 3e-4
Reader = Callable[[Sequence[Tokenized]], Sequence[Reading]]


class BagMember(BagClassifier):
    config: BagConfig
    # Whether a sentence that is drawn for one pair also teaches the other pairs that are labelled in it.
    reads_all_pairs = False

    def __init__(self, config: BagConfig, schema: Schema, backbone: Backbone, tokenizer: Tokenizer) -> None:
        super().__init__(config, schema, backbone, tokenizer)
        width, relations = self.encoder.width, len(schema.relations)
        self.features = 3 if config.features == "v3" else 2
        self.attention = nn.Linear(width, self.features, bias=False) if config.pooling == "attention" else None
        self.dense = nn.Sequential(nn.Linear(self.features * width, width)) if config.dense else nn.Identity()
        self.dropout = Dropout(config.dropout)
        self.classifier = nn.Linear(width if config.dense else self.features * width, relations)
        nn.init.constant_(self.classifier.bias, initial_bias(schema))
        self.surname = nn.Parameter(torch.zeros(2, self.classifier.in_features)) if config.surname_cue else None
        # Relations are not equally common in both orders: more bags name a father than a son.
        self.reverse_bias = nn.Parameter(torch.zeros(relations)) if config.both_ways else None

    @abstractmethod
    def reader(self, rng: np.random.Generator | None = None) -> Reader:
        """What the network reads of a bag's sentences: in prediction or, given a generator, in training."""

    @abstractmethod
    def pair_features(self, batch: Sequence[Any], shared: SharedWork | None) -> Tensor:
        """[readings, features * width]: those of the head, of the tail and, in `v3`, of the text between."""

    @abstractmethod
    def extra_tokens(self, length: int) -> int:
        """The cost, in tokens, of one more reading of a sequence of this length that is encoded anyway."""

    def logits(self, batch: Sequence[Reading], shared: SharedWork | None = None) -> Tensor:
        """[readings, relations]."""
        features = self.pair_features(batch, shared)
        # Where pairs are many, this layer's time counts.
        with self.encoder_precision() if self.reads_all_pairs else nullcontext():
            summary = self.dense(features).float()
        if self.surname is not None:
            same = self.on_device(np.array([reading.same_surname for reading in batch], dtype=np.int64))
            summary = summary + MAGNIFIED * self.surname.index_select(0, same)
        summary = self.dropout(gelu(summary) if self.config.dense else summary)
        logits: Tensor = self.classifier(summary)
        return logits

    def forward(self, batch: Sequence[View]) -> Tensor:
        logits = self.logits([reading for view in batch for reading in view.readings])
        segments = self.on_device(segment_ids([len(view.readings) for view in batch]))
        targets = self.on_device(np.stack([view.target for view in batch]))
        losses = bag_losses(logits, segments, targets, self.schema)
        if self.reverse_bias is not None:
            logits = logits + MAGNIFIED * self.reverse_bias
        any_of = self.on_device(np.array([view.any_of for view in batch]))
        losses = torch.where(any_of, any_of_losses(logits, segments, targets, self.schema), losses)
        return losses @ self.on_device(np.array([view.weight for view in batch], dtype=np.float32))

    def plan_training(self, train: Split) -> TrainingPlan:
        return labelled_plan(train.bags, self, train.background)

    def usual_rate(self) -> float:
        if self.encoder.has_adapters:
            return _ADAPTER_RATE if self.config.start_from is None else _RATE_FROM_A_START
        if self.config.layout == "joined":
            return super().usual_rate()
        return min(2e-4, 9e-4 / self.encoder.learning_layers)

    @torch.inference_mode()
    def predict(self, bags: Sequence[Bag], memory: SharedWork | None = None) -> Probabilities:
        if self.training:
            self.eval()

        def read(chunk: Sequence[Bag]) -> list[Sequence[Reading]]:
            return list(map(self.reader(), tokenize_bags(chunk, self.tokenizer_for(memory))))

        return predict_by_maximum(bags, read, lambda batch: self.logits(batch, memory), self, self.extra_tokens)
