"""The one prediction path of members that classify bags."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ipre.corpus.records import Bag
from ipre.members.base import Member
from ipre.metrics.probabilities import Probabilities
from ipre.nn.losses import probabilities_of
from ipre.nn.thread_pool import side_by_side
from ipre.utils.batching import fill_batches
from ipre.utils.progress import progress_bar

_BAGS_AT_ONCE = 4096


class HasTokens(Protocol):
    @property
    def ids(self) -> NDArray[np.int32]: ...


Read = TypeVar("Read", bound=HasTokens)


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
