"""Converting a finished member to int8, if that keeps its answers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ipre.corpus.records import Split
from ipre.members.base import Member
from ipre.metrics.f1 import LEAST_AGREEMENT, micro_score
from ipre.nn import int8
from ipre.nn.devices import current_device, move_to
from ipre.sampling.epochs import draw
from ipre.store.member_folder import INT8, MemberFolder
from ipre.store.networks import read_member, save_int8_ranges

_CALIBRATING, _CHECKING, _SENTENCES = 128, 512, 2
# With fewer answers, a change of one in fifty could not be seen.
_LEAST_ANSWERS = 50


class Outcome(NamedTuple):
    converted: bool
    reason: str

    def __str__(self) -> str:
        return f"{'int8' if self.converted else 'floating point'} on the CPU, because {self.reason}"


def convert_member(copies: Sequence[MemberFolder], train: Split) -> Outcome:
    """Store the member's int8 ranges if they keep its answers on `train`. `copies` are the folders that hold it."""
    if not int8.is_supported():
        return Outcome(False, "this processor lacks VNNI, or this torch the kernels for it")
    if (precision := copies[0].manifest.config.precision) != "auto":
        return Outcome(False, f"its precision is set to {precision}")
    calibrating, checking = _samples(train)
    member = _in_floating_point(copies[0], cached=False)
    with int8.observing(member.encoder) as observed:
        member.answers(calibrating)
    ranges = {name: one.cpu() for name, one in observed.items()}
    if not ranges:
        return Outcome(False, "only BERT, ERNIE and RoBERTa encoders are converted")
    if member.trunk is not None:
        # The members of a recipe are checked on the same sentences, whose trunk states training keeps.
        member = _in_floating_point(copies[0], cached=True)
    exact = member.answers(checking)
    if (count := sum(map(len, exact))) < _LEAST_ANSWERS:
        outcome = Outcome(
            False, f"it gives only {count} answers to check int8 against, and {_LEAST_ANSWERS} are needed"
        )
    else:
        member = read_member(copies[0])
        member.freeze_for_prediction(ranges)
        agreement = micro_score(exact, member.answers(checking)).f1
        outcome = Outcome(
            agreement >= LEAST_AGREEMENT, f"the two precisions agree at F1 {agreement:.3f} on training data"
        )
    for folder in copies:
        if outcome.converted:
            save_int8_ranges(ranges, folder)
        else:
            (folder.path / INT8).unlink(missing_ok=True)
    return outcome


def _in_floating_point(folder: MemberFolder, cached: bool) -> Member:
    member = read_member(folder)
    move_to(member, current_device())  # only the int8 side needs the CPU
    if cached and member.trunk is not None:
        member.trunk.use_training_cache(member.uses_bf16)
    member.freeze_for_prediction()
    return member


def _samples(train: Split) -> tuple[Split, Split]:
    """Two samples with no example in common, each about three quarters related."""
    related = np.array([bool(bag.relations) for bag in train.bags] or [True] * len(train.documents))
    chance = np.where(related, 3 / max(1, related.sum()), 1 / max(1, (~related).sum()))
    order = draw(chance, np.random.default_rng(0)).tolist()
    cut = min(_CALIBRATING, 1 + len(order) // 4)

    def sample(indices: Sequence[int]) -> Split:
        if train.documents:
            return replace(train, documents=[train.documents[index] for index in indices])
        bags = (train.bags[index] for index in indices)
        return replace(train, bags=[bag._replace(sentences=bag.sentences[:_SENTENCES]) for bag in bags])

    return sample(order[:cut]), sample(order[cut : cut + _CHECKING])
