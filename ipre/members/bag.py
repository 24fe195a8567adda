"""The bag classifier: an encoder, features pooled from the names and the text between, and a sigmoid."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from ipre.config.member import BagConfig
from ipre.corpus.records import Bag, Schema, Split
from ipre.encoding import windows
from ipre.encoding.sentences import tokenize_bags
from ipre.encoding.tokenizer import Tokenizer, TokenMemory
from ipre.encoding.windows import Window
from ipre.members.bag_plans import View, labelled_plan
from ipre.members.base import BagClassifier, TrainingPlan
from ipre.members.prediction import predict_by_maximum
from ipre.metrics.probabilities import Probabilities
from ipre.nn.dropout import Dropout
from ipre.nn.encoder import Backbone
from ipre.nn.losses import any_of_losses, bag_losses, initial_bias
from ipre.nn.packing import Packed
from ipre.nn.pooling import attention_pool, max_pool
from ipre.utils.ragged import segment_ids, starts_of

FEATURE_ROLES = {
    "v1": (windows.HEAD_START, windows.TAIL_START),
    "v2": (windows.HEAD, windows.TAIL),
    "v3": (windows.HEAD, windows.TAIL, windows.BETWEEN),
}
# A lone vector has to move further than a matrix's rows to count as much, so it is magnified.
_MAGNIFIED = 10


class BagMember(BagClassifier):
    config: BagConfig

    def __init__(self, config: BagConfig, schema: Schema, backbone: Backbone, tokenizer: Tokenizer) -> None:
        super().__init__(config, schema, backbone, tokenizer)
        self._roles = np.array(FEATURE_ROLES[config.features], dtype=np.uint8)
        width, relations = self.encoder.width, len(schema.relations)
        features = len(self._roles) * width
        self.attention = nn.Linear(width, len(self._roles), bias=False) if config.pooling == "attention" else None
        self.dense = nn.Sequential(nn.Linear(features, width)) if config.dense else nn.Identity()
        self.dropout = Dropout(config.dropout)
        self.classifier = nn.Linear(width if config.dense else features, relations)
        nn.init.constant_(self.classifier.bias, initial_bias(schema))
        self.surname = nn.Parameter(torch.zeros(2, self.classifier.in_features)) if config.surname_cue else None
        # Relations are not equally common in both orders: more bags name a father than a son.
        self.reverse_bias = nn.Parameter(torch.zeros(relations)) if config.both_ways else None

    def logits(self, batch: Sequence[Window]) -> Tensor:
        """[windows, relations]."""
        # A pair and its reverse, and other pairs of a sentence, often differ only in their roles.
        distinct = {window.ids.tobytes(): window.ids for window in sorted(batch, key=lambda window: len(window.ids))}
        packed = Packed.of(list(distinct.values()), self.device)
        start_of = dict(zip(distinct, starts_of(packed.lengths), strict=False))
        lengths = [len(window.ids) for window in batch]
        shifts = np.array([start_of[window.ids.tobytes()] for window in batch]) - starts_of(lengths)

        tokens, features = np.nonzero(np.concatenate([window.roles for window in batch])[:, None] & self._roles)
        owners = segment_ids(lengths)[tokens]
        wanted, rows = map(self.on_device, np.unique(tokens + shifts[owners], return_inverse=True))
        groups, count = self.on_device(owners * len(self._roles) + features), len(batch) * len(self._roles)
        with self.encoder_precision():
            hidden = self.encoder(packed, wanted).float().index_select(0, rows)
        if self.attention is None:
            pooled = max_pool(hidden, groups, count)
        else:
            scores = self.attention(hidden).gather(1, self.on_device(features[:, None]))
            pooled = attention_pool(hidden, scores, groups, count)

        summary = self.dense(pooled.view(len(batch), -1))
        if self.surname is not None:
            same = self.on_device(np.array([window.same_surname for window in batch], dtype=np.int64))
            summary = summary + _MAGNIFIED * self.surname.index_select(0, same)
        logits: Tensor = self.classifier(self.dropout(gelu(summary) if self.config.dense else summary))
        return logits

    def forward(self, batch: Sequence[View]) -> Tensor:
        logits = self.logits([window for view in batch for window in view.windows])
        owners = self.on_device(segment_ids([len(view.windows) for view in batch]))
        targets = self.on_device(np.stack([view.target for view in batch]))
        losses = bag_losses(logits, owners, targets, self.schema)
        if self.reverse_bias is not None:
            inferred = any_of_losses(logits + _MAGNIFIED * self.reverse_bias, owners, targets, self.schema)
            losses = torch.where(self.on_device(np.array([view.inferred for view in batch])), inferred, losses)
        return losses.sum()

    def plan_training(self, train: Split) -> TrainingPlan:
        return labelled_plan(train.bags, self.config, self.schema, self.tokenizer)

    def usual_rate(self) -> float:
        if self.config.layout == "joined":
            return super().usual_rate()
        return min(2e-4, 9e-4 / self.encoder.learning_layers)

    @torch.inference_mode()
    def predict(self, bags: Sequence[Bag], memory: TokenMemory | None = None) -> Probabilities:
        if self.training:
            self.eval()

        def read(chunk: Sequence[Bag]) -> list[list[Window]]:
            tokenized = tokenize_bags(chunk, self.tokenizer.sharing(memory))
            return [windows.prediction_windows(sentences, self.config, self.tokenizer) for sentences in tokenized]

        return predict_by_maximum(bags, read, self.logits, self, repeats_are_cheap=True)
