"""The one prediction path of members that classify bags."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Protocol, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ipre.corpus.records import Bag
from ipre.members.base import BagClassifier, Member, SharedWork
from ipre.metrics.probabilities import Probabilities
from ipre.nn.devices import is_out_of_memory, out_of_memory
from ipre.nn.losses import probabilities_of
from ipre.nn.thread_pool import side_by_side
from ipre.utils.batching import fill_batches
from ipre.utils.progress import log, progress_bar
from ipre.utils.trunk_cache import CHARACTERS_CACHED

_SENTENCES_AT_ONCE = 20_000
# Of one sequence in one batch. It bounds the memory that a list of a hundred names takes.
_MOST_REPEATS = 2048
_LEAST_TOKENS = 64


class HasTokens(Protocol):
    @property
    def ids(self) -> NDArray[np.int32]: ...


Read = TypeVar("Read", bound=HasTokens)
Result = TypeVar("Result")


def within_limits(member: Member, predict: Callable[[], Result]) -> Result:
    """Call `predict`, and again in smaller passes if the device's memory runs out, or in fp32 if fp16 overflows."""
    while True:
        try:
            return predict()
        except FloatingPointError:
            if member.precision != torch.float16:
                raise
            log.warning("fp16 overflows in this network, so it runs in fp32.")
            with torch.inference_mode(False):
                member.float().fixed_precision = torch.float32
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            if member.prediction_tokens <= _LEAST_TOKENS:
                raise out_of_memory(member.device) from error
            member.most_prediction_tokens = member.prediction_tokens // 4


def predict_together(members: Sequence[BagClassifier], bags: Sequence[Bag]) -> list[Probabilities]:
    """Each member's [bags, relations]. Several take turns on as much text as their shared trunk's states fit."""
    if len(members) == 1:
        return [members[0].predict(bags)]
    tables = [np.zeros((len(bags), len(member.schema.relations)), dtype=np.float32) for member in members]
    order, known = _by_text(bags), set[str]()

    def new_characters(index: int) -> int:
        new = {sentence.raw for sentence in bags[index].sentences} - known
        known.update(new)
        return sum(map(len, new))

    for portion in fill_batches(order, map(new_characters, order), CHARACTERS_CACHED):
        shared = SharedWork()
        for member, table in zip(members, tables, strict=True):
            table[portion] = member.predict([bags[index] for index in portion], shared)
    return tables


def predict_by_maximum(
    bags: Sequence[Bag],
    read: Callable[[Sequence[Bag]], Sequence[Sequence[Read]]],
    logits: Callable[[Sequence[Read]], Tensor],
    member: Member,
    extra_tokens: Callable[[int], int] | None = None,
) -> Probabilities:
    """The maximum per relation over the sequences that `read` gives for each bag.

    Where equal sequences are encoded once, `extra_tokens` gives the cost of each repeat from its length.
    """
    return within_limits(member, lambda: _maxima(bags, read, logits, member, extra_tokens))


def _maxima(
    bags: Sequence[Bag],
    read: Callable[[Sequence[Bag]], Sequence[Sequence[Read]]],
    logits: Callable[[Sequence[Read]], Tensor],
    member: Member,
    extra_tokens: Callable[[int], int] | None,
) -> Probabilities:
    schema = member.schema
    values = np.zeros((len(bags), len(schema.relations)), dtype=np.float32)
    with progress_bar(len(bags), "Predicting", "bag", delay=2) as bar:
        for chunk in _chunks(bags):
            readings = zip(chunk, read([bags[index] for index in chunk]), strict=True)
            indexed = [(sequence, index) for index, sequences in readings for sequence in sequences]
            indexed.sort(key=lambda pair: (len(pair[0].ids), pair[0].ids.tobytes()))
            groups = list(_batches([sequence for sequence, _ in indexed], member.prediction_tokens, extra_tokens))
            start = bar.n
            found, done = [], 0
            for result in side_by_side(logits, groups, member.device):
                found.append(result)
                done += len(result)
                bar.update(start + len(chunk) * done // len(indexed) - bar.n)
            if found:
                # Fetched once, so that a GPU does not wait for the host between batches.
                fetched = probabilities_of(member.to_host(torch.cat(found)), schema).numpy()
                np.maximum.at(values, [index for _, index in indexed], fetched)
    return values


def _chunks(bags: Sequence[Bag]) -> Iterator[list[int]]:
    """The bags, by index, in portions that bound the memory which their tokens take."""
    order = _by_text(bags)
    return fill_batches(order, (len(bags[index].sentences) for index in order), _SENTENCES_AT_ONCE)


def _by_text(bags: Sequence[Bag]) -> list[int]:
    """An order in which bags of the same sentence stay together, so that it is encoded once."""
    return sorted(range(len(bags)), key=lambda index: [sentence.raw for sentence in bags[index].sentences[:1]])


def _batches(sequences: Sequence[Read], budget: int, extra_tokens: Callable[[int], int] | None) -> Iterator[list[Read]]:
    """Equal sequences, which come in runs, stay in one batch."""
    if extra_tokens is None:
        return fill_batches(sequences, (len(sequence.ids) for sequence in sequences), budget)
    runs = [list(run) for _, run in groupby(sequences, lambda sequence: sequence.ids.tobytes())]
    runs = [run[start : start + _MOST_REPEATS] for run in runs for start in range(0, len(run), _MOST_REPEATS)]
    sizes = (len(run[0].ids) + (len(run) - 1) * extra_tokens(len(run[0].ids)) for run in runs)
    return ([sequence for run in batch for sequence in run] for batch in fill_batches(runs, sizes, budget))
