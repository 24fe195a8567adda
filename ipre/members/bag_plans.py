"""What a bag member trains on: labelled bags, or sentences with a teacher's probabilities."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ipre.config.member import BagConfig
from ipre.corpus.records import NO_RELATION, Bag, Schema
from ipre.encoding.sentences import Tokenized, tokenize_bags
from ipre.encoding.tokenizer import Tokenizer
from ipre.encoding.windows import Window, training_windows
from ipre.members.base import TrainingPlan
from ipre.metrics.probabilities import Probabilities
from ipre.nn.losses import targets_of
from ipre.sampling.epochs import draw, sample_epoch
from ipre.sampling.miner import sentence_weights
from ipre.sampling.reverses import reverse_answers
from ipre.utils.batching import fill_batches


class View(NamedTuple):
    """One order of one bag's pair."""

    windows: list[Window]
    target: Probabilities  # [relations]
    inferred: bool = False  # from the other order's label, so that only one of the target's relations need hold


class Sampler:
    """Draws readable bags and their sentences: at random, or as the scout advises."""

    def __init__(self, bags: Sequence[Bag], config: BagConfig, schema: Schema, tokenizer: Tokenizer) -> None:
        tokenized = tokenize_bags(bags, tokenizer)
        self.config = config
        self.bags = [bag for bag, sentences in zip(bags, tokenized, strict=True) if sentences]
        self.answers = [bag.relations or NO_RELATION for bag in self.bags]
        self._tokenized = [sentences for sentences in tokenized if sentences]
        self._weights = sentence_weights(self.bags, self._tokenized, schema, config.seed) if config.scout else None

    def epoch(self, rng: np.random.Generator) -> list[int]:
        hardness = None if self._weights is None else np.array([own.max() for own in self._weights])
        drawn: list[int] = sample_epoch(
            self.answers, self.config.oversample_to, self.config.na_drop, rng, hardness
        ).tolist()
        return drawn

    def sentences(self, index: int, rng: np.random.Generator) -> list[Tokenized]:
        sentences, most = self._tokenized[index], self.config.max_sentences
        if not self.config.shuffle_sentences:
            return sentences[:most]
        order = rng.permutation(len(sentences)) if self._weights is None else draw(self._weights[index], rng)
        return [sentences[n] for n in order[:most]]


def labelled_plan(bags: Sequence[Bag], config: BagConfig, schema: Schema, tokenizer: Tokenizer) -> TrainingPlan:
    sampler = Sampler(bags, config, schema, tokenizer)
    reverses = reverse_answers(sampler.bags, schema.single_label) if config.both_ways else [None] * len(sampler.bags)

    def views(index: int, rng: np.random.Generator) -> Iterator[View]:
        windows = training_windows(sampler.sentences(index, rng), config, tokenizer, rng)
        yield View(windows, targets_of([sampler.answers[index]], schema)[0])
        if (reverse := reverses[index]) is not None:
            yield View([window.reversed() for window in windows], targets_of([reverse], schema)[0], inferred=True)

    return TrainingPlan(
        config.epochs, sampler.epoch, lambda indices, rng: _batches([list(views(i, rng)) for i in indices], config)
    )


def imitation_plan(
    lessons: Sequence[Bag], targets: NDArray[np.float32], config: BagConfig, tokenizer: Tokenizer
) -> TrainingPlan:
    """Each lesson is one readable sentence. `targets` is [lessons, the pair as given and reversed, relations]."""
    tokenized = tokenize_bags(lessons, tokenizer)

    def views(index: int, rng: np.random.Generator) -> Iterator[View]:
        windows = training_windows(tokenized[index], config, tokenizer, rng)
        yield View(windows, targets[index, 0])
        if config.both_ways:
            yield View([window.reversed() for window in windows], targets[index, 1])

    return TrainingPlan(
        config.epochs,
        lambda rng: rng.permutation(len(lessons)).tolist(),
        lambda indices, rng: _batches([list(views(i, rng)) for i in indices], config),
    )


def _batches(examples: Sequence[Sequence[View]], config: BagConfig) -> list[list[View]]:
    # Both orders share their tokens.
    sizes = (sum(len(window.ids) for window in views[0].windows) for views in examples)
    return [[view for views in group for view in views] for group in fill_batches(examples, sizes, config.batch_tokens)]
