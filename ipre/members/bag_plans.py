"""What a bag member trains on: labelled bags, or sentences with a teacher's probabilities."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ipre.config.member import BagConfig
from ipre.corpus.records import NO_RELATION, Bag, Schema
from ipre.corpus.splits import pair_key
from ipre.encoding.sentences import Tokenized, tokenize_bags
from ipre.encoding.tokenizer import Tokenizer
from ipre.members.base import TrainingPlan
from ipre.metrics.probabilities import Probabilities
from ipre.nn.losses import targets_of
from ipre.sampling.epochs import draw, sample_epoch
from ipre.sampling.miner import sentence_weights
from ipre.sampling.reverses import reverse_answers
from ipre.utils.batching import fill_batches

if TYPE_CHECKING:
    from ipre.members.bag import BagMember


class Reading(Protocol):
    """What a network reads of one ordered pair in one sequence."""

    @property
    def ids(self) -> NDArray[np.int32]: ...
    @property
    def same_surname(self) -> bool: ...
    def reversed(self) -> "Reading": ...


class View(NamedTuple):
    """One order of one bag's pair, with what it should be answered."""

    readings: Sequence[Reading]
    target: Probabilities  # [relations]
    any_of: bool = False  # only one of the target's relations need hold, as when inferred from the other order
    weight: float = 1.0


class Sampler:
    """Draws readable bags and their sentences: at random, or as the hard-example miner advises."""

    def __init__(self, bags: Sequence[Bag], config: BagConfig, schema: Schema, tokenizer: Tokenizer) -> None:
        tokenized = tokenize_bags(bags, tokenizer)
        self.config = config
        self.bags = [bag for bag, sentences in zip(bags, tokenized, strict=True) if sentences]
        self.answers = [bag.relations or NO_RELATION for bag in self.bags]
        self.tokenized = [sentences for sentences in tokenized if sentences]
        self._weights = sentence_weights(self.bags, self.tokenized, schema, config.seed) if config.scout else None

    def epoch(self, rng: np.random.Generator) -> list[int]:
        """One epoch's bags, by index."""
        hardness = None if self._weights is None else np.array([own.max() for own in self._weights])
        drawn: list[int] = sample_epoch(
            self.answers, self.config.oversample_to, self.config.na_drop, rng, hardness
        ).tolist()
        return drawn

    def sentences(self, index: int, rng: np.random.Generator) -> list[Tokenized]:
        """The sentences that are drawn from one bag."""
        sentences, most = self.tokenized[index], self.config.max_sentences
        if not self.config.shuffle_sentences:
            return sentences[:most]
        order = rng.permutation(len(sentences)) if self._weights is None else draw(self._weights[index], rng)
        return [sentences[n] for n in order[:most]]


def labelled_plan(bags: Sequence[Bag], member: "BagMember", background: Sequence[Bag] = ()) -> TrainingPlan:
    """Each epoch draws bags, and each bag some of its sentences. `background` only helps to tell their reverses."""
    config, schema = member.config, member.schema
    sampler = Sampler(bags, config, schema, member.tokenizer)
    known = [*sampler.bags, *background]
    reverses = reverse_answers(known, schema.single_label) if config.both_ways else [None] * len(known)
    target = cache(lambda answer: targets_of([answer], schema)[0])
    labelled_in: dict[bytes, list[tuple[int, Tokenized]]] = defaultdict(list)
    for index, sentences in enumerate(sampler.tokenized if member.reads_all_pairs else ()):
        for sentence in sentences:
            labelled_in[sentence.ids.tobytes()].append((index, sentence))
    pairs = [pair_key(bag.head, bag.tail) for bag in sampler.bags]

    def both_orders(index: int, readings: Sequence[Reading], weight: float) -> Iterator[View]:
        yield View(readings, target(sampler.answers[index]), False, weight)
        if (reverse := reverses[index]) is not None:
            yield View([reading.reversed() for reading in readings], target(reverse), True, weight)

    def views(index: int, rng: np.random.Generator) -> Iterator[View]:
        read, drawn = member.reader(rng), sampler.sentences(index, rng)
        yield from both_orders(index, read(drawn), 1.0)
        for sentence in drawn:
            others = [(n, own) for n, own in labelled_in.get(sentence.ids.tobytes(), ()) if pairs[n] != pairs[index]]
            for other, own in others:
                # A distant label says that some sentence of its bag holds the relation, which this one may not.
                share = 1 / len(sampler.tokenized[other]) if sampler.answers[other] else 1
                yield from both_orders(other, read([own]), share / len(others))

    return TrainingPlan(
        config.epochs, sampler.epoch, lambda indices, rng: batches_of([list(views(i, rng)) for i in indices], config)
    )


def imitation_plan(sentences: Sequence[Bag], soft_targets: NDArray[np.float32], member: "BagMember") -> TrainingPlan:
    """Each bag is one readable sentence. `soft_targets` is [bags, the pair as given and reversed, relations]."""
    config, tokenized = member.config, tokenize_bags(sentences, member.tokenizer)

    def views(index: int, rng: np.random.Generator) -> Iterator[View]:
        readings = member.reader(rng)(tokenized[index])
        yield View(readings, soft_targets[index, 0])
        if config.both_ways:
            yield View([reading.reversed() for reading in readings], soft_targets[index, 1])

    return TrainingPlan(
        config.epochs,
        lambda rng: rng.permutation(len(sentences)).tolist(),
        lambda indices, rng: batches_of([list(views(i, rng)) for i in indices], config),
    )


def batches_of(examples: Sequence[Sequence[View]], config: BagConfig) -> list[list[View]]:
    """The examples' views, in forward passes of bounded size. Views that share a sequence count it once."""
    sizes = (sum({r.ids.tobytes(): len(r.ids) for view in views for r in view.readings}.values()) for views in examples)
    return [[view for views in group for view in views] for group in fill_batches(examples, sizes, config.batch_tokens)]
