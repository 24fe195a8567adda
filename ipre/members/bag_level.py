"""From the logits of a bag's sequences to its loss and its probabilities."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, pad

from ipre.corpus.records import Answer, Bag, Schema
from ipre.members.batching import fill_batches
from ipre.members.pooling import log_sum_exp_pool
from ipre.probabilities import Probabilities
from ipre.progress import progress_bar

_BAGS_AT_ONCE = 4096


class HasTokens(Protocol):
    @property
    def ids(self) -> NDArray[np.int32]: ...


Read = TypeVar("Read", bound=HasTokens)


def initial_bias(schema: Schema) -> float:
    """Under a sigmoid, relations are rare, so each starts at a probability of about 2%."""
    return 0.0 if schema.single_label else -4.0


def targets_of(answers: Sequence[Answer], schema: Schema) -> Tensor:
    """[answers, relations]."""
    rows = [[name in answer for name in schema.relations] for answer in answers]
    return torch.tensor(rows, dtype=torch.float32).view(len(answers), len(schema.relations))


def bag_losses(logits: Tensor, owners: Tensor, targets: Tensor, schema: Schema) -> Tensor:
    """One loss a bag, from logits [sequences, relations] and the bag that owns each sequence."""
    pooled = log_sum_exp_pool(logits, owners, len(targets))
    if not schema.single_label:
        return binary_cross_entropy_with_logits(pooled, targets, reduction="none").sum(1)
    classes = torch.where(targets.any(1), targets.argmax(1), len(schema.relations))
    return cross_entropy(_with_na(pooled, schema), classes, reduction="none")


def predict_by_maximum(
    bags: Sequence[Bag],
    read: Callable[[Sequence[Bag]], Sequence[Sequence[Read]]],
    logits: Callable[[Sequence[Read]], Tensor],
    schema: Schema,
    batch_tokens: int,
    repeats_are_cheap: bool = False,
) -> Probabilities:
    """The maximum per relation over the sequences that `read` gives for each bag."""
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
            done = 0
            for group in fill_batches(owned, sizes, batch_tokens):
                batch, owners = zip(*group, strict=True)
                np.maximum.at(values, list(owners), _probabilities(logits(batch), schema).cpu().numpy())
                done += len(group)
                bar.update(start + len(chunk) * done // len(owned) - bar.n)
    return values


def _probabilities(logits: Tensor, schema: Schema) -> Tensor:
    return _with_na(logits, schema).softmax(1)[:, : len(schema.relations)] if schema.single_label else logits.sigmoid()


def _with_na(logits: Tensor, schema: Schema) -> Tensor:
    """Append "no relation" as a last class with logit 0, where the schema has it."""
    return logits if schema.na is None else pad(logits, (0, 1))
