"""The bag classifier: an encoder, features pooled from the names and the text between, and a sigmoid."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ipre.config import BagConfig
from ipre.corpus.records import NO_RELATION, Answer, Bag, Schema, Split
from ipre.encoding import windows
from ipre.encoding.sampling import sample_epoch
from ipre.encoding.sentences import tokenize_bags
from ipre.encoding.tokenizer import Tokenizer
from ipre.encoding.windows import Window
from ipre.members.bag_level import bag_losses, initial_bias, predict_by_maximum, targets_of
from ipre.members.base import Member, TrainingPlan
from ipre.members.batching import fill_batches
from ipre.members.encoder import Dropout, Packed
from ipre.members.pooling import attention_pool, max_pool
from ipre.probabilities import Probabilities

FEATURE_ROLES = {
    "v1": (windows.HEAD_START, windows.TAIL_START),
    "v2": (windows.HEAD, windows.TAIL),
    "v3": (windows.HEAD, windows.TAIL, windows.BETWEEN),
}


class Batch(NamedTuple):
    windows: list[Window]
    owners: Tensor  # [windows], the bag that each belongs to
    targets: Tensor  # [bags, relations]


class BagMember(Member):
    config: BagConfig

    def __init__(self, config: BagConfig, schema: Schema, pretrained: Any, tokenizer: Tokenizer) -> None:
        super().__init__(config, schema, pretrained, tokenizer)
        self._roles = np.array(FEATURE_ROLES[config.features], dtype=np.uint8)
        width = self.encoder.width
        features = len(self._roles) * width
        self.attention = nn.Linear(width, len(self._roles), bias=False) if config.pooling == "attention" else None
        self.dense = nn.Sequential(nn.Linear(features, width), nn.GELU()) if config.dense else nn.Identity()
        self.dropout = Dropout(config.dropout)
        self.classifier = nn.Linear(width if config.dense else features, len(schema.relations))
        nn.init.constant_(self.classifier.bias, initial_bias(schema))

    @property
    def reads_sentences_alone(self) -> bool:
        return self.config.layout == "marked"

    def logits(self, batch: Sequence[Window]) -> Tensor:
        """[windows, relations]."""
        # A pair and its reverse, and other pairs of a sentence, often differ only in their roles.
        distinct = {window.ids.tobytes(): window.ids for window in batch}
        packed = Packed.of(list(distinct.values()), self.device)
        start_of = dict(zip(distinct, accumulate(packed.lengths, initial=0), strict=False))
        lengths = [len(window.ids) for window in batch]
        shifts = np.array([start_of[window.ids.tobytes()] for window in batch]) - (np.cumsum(lengths) - lengths)

        tokens, features = np.nonzero(np.concatenate([window.roles for window in batch])[:, None] & self._roles)
        owners = np.repeat(np.arange(len(batch)), lengths)[tokens]
        wanted, rows, feature, groups = (
            torch.as_tensor(indices, device=self.device)
            for indices in (
                *np.unique(tokens + shifts[owners], return_inverse=True),
                features,
                owners * len(self._roles) + features,
            )
        )
        with self.encoder_precision():
            hidden = self.encoder(packed, wanted).float().index_select(0, rows)
        count = len(batch) * len(self._roles)
        if self.attention is None:
            pooled = max_pool(hidden, groups, count)
        else:
            pooled = attention_pool(hidden, self.attention(hidden).gather(1, feature[:, None]), groups, count)
        logits: Tensor = self.classifier(self.dropout(self.dense(pooled.view(len(batch), -1))))
        return logits

    def forward(self, batch: Batch) -> Tensor:
        return bag_losses(self.logits(batch.windows), batch.owners, batch.targets, self.schema).sum()

    def plan_training(self, train: Split) -> TrainingPlan:
        bags = train.bags
        readable = [pair for pair in zip(bags, tokenize_bags(bags, self.tokenizer), strict=True) if pair[1]]
        answers = [bag.relations or NO_RELATION for bag, _ in readable]
        config = self.config

        def batches(indices: Sequence[int], rng: np.random.Generator) -> list[Batch]:
            views = [
                (windows.training_windows(readable[i][1], config, self.tokenizer, rng), answers[i]) for i in indices
            ]
            sizes = (sum(len(window.ids) for window in view) for view, _ in views)
            return [self._batch(group) for group in fill_batches(views, sizes, config.batch_tokens)]

        return TrainingPlan(
            config.epochs,
            lambda rng: sample_epoch(answers, config.oversample_to, config.na_drop, rng).tolist(),
            batches,
        )

    @torch.inference_mode()
    def predict(self, bags: Sequence[Bag]) -> Probabilities:
        self.eval()

        def read(chunk: Sequence[Bag]) -> list[list[Window]]:
            tokenized = tokenize_bags(chunk, self.tokenizer)
            return [windows.prediction_windows(sentences, self.config, self.tokenizer) for sentences in tokenized]

        return predict_by_maximum(
            bags, read, self.logits, self.schema, self.config.batch_tokens, repeats_are_cheap=True
        )

    def _batch(self, bags: Sequence[tuple[list[Window], Answer]]) -> Batch:
        owned = sorted(
            ((window, owner) for owner, (view, _) in enumerate(bags) for window in view),
            key=lambda pair: len(pair[0].ids),
        )
        return Batch(
            [window for window, _ in owned],
            torch.tensor([owner for _, owner in owned], device=self.device),
            targets_of([answer for _, answer in bags], self.schema).to(self.device),
        )
