"""From the logits of a bag's sequences to its loss and its probabilities."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, pad, softplus

from ipre.corpus.records import Answer, Bag, Schema
from ipre.members.base import Member
from ipre.metrics.probabilities import Probabilities, to_decisions
from ipre.nn.pooling import log_sum_exp_pool
from ipre.nn.thread_pool import side_by_side
from ipre.utils.batching import fill_batches
from ipre.utils.progress import progress_bar

_BAGS_AT_ONCE = 4096
_IMPOSSIBLE = -1e4


class HasTokens(Protocol):
    @property
    def ids(self) -> NDArray[np.int32]: ...


Read = TypeVar("Read", bound=HasTokens)


def initial_bias(schema: Schema) -> float:
    """Under a sigmoid, relations are rare, so each starts at a probability of about 2%."""
    return 0.0 if schema.single_label else -4.0


def targets_of(answers: Sequence[Answer], schema: Schema) -> Probabilities:
    """[answers, relations]."""
    return to_decisions(answers, schema.relations).astype(np.float32)


def bag_losses(logits: Tensor, owners: Tensor, targets: Tensor, schema: Schema) -> Tensor:
    """One loss a bag, from logits [sequences, relations] and the bag that owns each sequence."""
    pooled = log_sum_exp_pool(logits, owners, len(targets))
    if not schema.single_label:
        return binary_cross_entropy_with_logits(pooled, targets, reduction="none").sum(1)
    if schema.na is not None:
        targets = torch.cat([targets, 1 - targets.sum(1, keepdim=True)], dim=1)
    return cross_entropy(_with_na(pooled, schema), targets, reduction="none")


def any_of_losses(logits: Tensor, owners: Tensor, options: Tensor, schema: Schema) -> Tensor:
    """As `bag_losses`, where a bag has one of its `options` [bags, relations], or no relation if it has none."""
    pooled = log_sum_exp_pool(logits, owners, len(options))
    related, merged = options.amax(1), pooled.masked_fill(options == 0, _IMPOSSIBLE).logsumexp(1)
    if schema.single_label:
        return _with_na(pooled, schema).logsumexp(1) - related * merged
    return (softplus(pooled) * (1 - options)).sum(1) + related * softplus(-merged)


def predict_by_maximum(
    bags: Sequence[Bag],
    read: Callable[[Sequence[Bag]], Sequence[Sequence[Read]]],
    logits: Callable[[Sequence[Read]], Tensor],
    member: Member,
    repeats_are_cheap: bool = False,
) -> Probabilities:
    """The maximum per relation over the sequences that `read` gives for each bag."""
    schema = member.schema
    values = np.zeros((len(bags), len(schema.relations)), dtype=np.float32)
    with progress_bar(len(bags), "Predicting", "bag", delay=2) as bar:
        for start in range(0, len(bags), _BAGS_AT_ONCE):
            chunk = read(bags[start : start + _BAGS_AT_ONCE])
            owned = [(sequence, owner) for owner, sequences in enumerate(chunk, start) for sequence in sequences]
            owned.sort(key=lambda pair: (len(pair[0].ids), pair[0].ids.tobytes()))
            tokens = [sequence.ids for sequence, _ in owned]
            sizes = (
                1 + len(ids) // 8 if repeats_are_cheap and n and np.array_equal(ids, tokens[n - 1]) else len(ids)
                for n, ids in enumerate(tokens)
            )
            groups = list(fill_batches([sequence for sequence, _ in owned], sizes, member.prediction_tokens))
            found, done = [], 0
            for result in side_by_side(logits, groups, member.device):
                found.append(result)
                done += len(result)
                bar.update(start + len(chunk) * done // len(owned) - bar.n)
            if found:
                # Fetched once, so that a GPU does not wait for the host between batches.
                fetched = probabilities_of(torch.cat(found), schema).cpu().numpy()
                np.maximum.at(values, [owner for _, owner in owned], fetched)
    return values


def probabilities_of(logits: Tensor, schema: Schema) -> Tensor:
    return _with_na(logits, schema).softmax(1)[:, : len(schema.relations)] if schema.single_label else logits.sigmoid()


def _with_na(logits: Tensor, schema: Schema) -> Tensor:
    """Append "no relation" as a last class with logit 0, where the schema has it."""
    return logits if schema.na is None else pad(logits, (0, 1))
