"""From the logits of a bag's sequences to its loss and its probabilities."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, pad, softplus

from ipre.corpus.records import Answer, Schema
from ipre.metrics.probabilities import Probabilities, to_decisions
from ipre.nn.pooling import log_sum_exp_pool

_IMPOSSIBLE = -1e4


def initial_bias(schema: Schema) -> float:
    """Under a sigmoid, relations are rare, so each starts at a probability of about 2%."""
    return 0.0 if schema.single_label else -4.0


def targets_of(answers: Sequence[Answer], schema: Schema) -> Probabilities:
    """[answers, relations]."""
    return to_decisions(answers, schema.relations).astype(np.float32)


def bag_losses(logits: Tensor, segments: Tensor, targets: Tensor, schema: Schema) -> Tensor:
    """One loss a bag, from logits [sequences, relations] and each sequence's bag."""
    pooled = log_sum_exp_pool(logits, segments, len(targets))
    if not schema.single_label:
        return (targets * softplus(-pooled) + (1 - targets) * softplus(pooled)).sum(1)
    if schema.na is not None:
        targets = torch.cat([targets, 1 - targets.sum(1, keepdim=True)], dim=1)
    return cross_entropy(_with_na(pooled, schema), targets, reduction="none")


def any_of_losses(logits: Tensor, segments: Tensor, options: Tensor, schema: Schema) -> Tensor:
    """As `bag_losses`, where a bag has one of its `options` [bags, relations], or no relation if it has none."""
    pooled = log_sum_exp_pool(logits, segments, len(options))
    related, merged = options.amax(1), pooled.masked_fill(options == 0, _IMPOSSIBLE).logsumexp(1)
    if schema.single_label:
        return _with_na(pooled, schema).logsumexp(1) - related * merged
    return (softplus(pooled) * (1 - options)).sum(1) + related * softplus(-merged)


def probabilities_of(logits: Tensor, schema: Schema) -> Tensor:
    """[rows, relations], by a sigmoid for each relation or one softmax over all."""
    return _with_na(logits, schema).softmax(1)[:, : len(schema.relations)] if schema.single_label else logits.sigmoid()


def _with_na(logits: Tensor, schema: Schema) -> Tensor:
    """Append "no relation" as a last class with logit 0, where the schema has it."""
    return logits if schema.na is None else pad(logits, (0, 1))
