"""The one step from the members' probabilities to a model's answers.

Predictions, submissions, scores and the tuning on dev all take it, so they cannot disagree.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ipre.config.keywords import KeywordRules
from ipre.config.recipe import Method
from ipre.corpus.records import NO_RELATION, Answer, Bag, Schema
from ipre.decision.candidates import Candidates, find_candidates, readable_places
from ipre.decision.keywords import KeywordMatcher, load_rules
from ipre.decision.sentence_filter import margins
from ipre.decision.voting import combine
from ipre.metrics.probabilities import Probabilities, to_answers
from ipre.store.ensemble_folder import SentenceFilter
from ipre.store.model_folder import ModelFolder


class Gate(NamedTuple):
    """A cascade's first stage: a bag is NA unless this member gives some relation at least the threshold."""

    member: int  # its place among the model's members
    threshold: float

    def passed(self, table: Probabilities) -> NDArray[np.bool_]:
        """Which bags go on to the other members, given this member's table [bags, relations]."""
        return table.max(axis=1) >= self.threshold


class Decision(NamedTuple):
    probabilities: Probabilities  # [bags, relations] the members' mean; 0 for a bag that the cascade stops
    before_rules: list[Answer]
    answers: list[Answer]


class Evidence(NamedTuple):
    """How each answer is borne out by its bag's sentences."""

    candidates: Candidates
    carried: NDArray[np.bool_]  # [candidates] whether the sentence gets the relation on the sentence track
    strength: NDArray[np.float64]  # [candidates] ranks the sentences of one group

    def sentence_answers(self, sentences: int, relations: Sequence[str]) -> list[Answer]:
        """The sentence track's answer for each of that many sentences, bag by bag."""
        answers = [NO_RELATION] * sentences
        for row, column in np.stack(self.candidates.cells, axis=1)[self.carried].tolist():
            answers[row] = answers[row] | {relations[column]}
        return answers


@dataclass(frozen=True)
class Decider:
    """All that a model adds to its members' probabilities."""

    schema: Schema
    method: Method
    weights: Sequence[float]
    rules: KeywordRules
    sentence_filter: SentenceFilter | None = None
    gate: Gate | None = None
    # With one label an example, the most probable class has to be over this too.
    floor: float = 0.0

    @classmethod
    def of(cls, model: ModelFolder) -> "Decider":
        """For the bags of a stored model, with its own keyword rules and every member on every bag."""
        return cls(model.schema, model.method, model.weights, model.rules or load_rules("auto", model.schema))

    @property
    def threshold(self) -> float:
        """The probability that a relation has to be over."""
        return self.floor if self.schema.single_label else self.method.fixed_threshold

    @property
    def corrects_bags(self) -> bool:
        """Whether the keyword rules can change a bag's answer."""
        return bool(self.rules.groups) and self.method.bag_rules

    def at(self, threshold: float | None) -> "Decider":
        """The same with another threshold, or unchanged for None."""
        if threshold is None:
            return self
        # The cascade was checked on the answers over the model's own threshold, and may stop those under it.
        gate = self.gate if threshold >= self.threshold else None
        if self.schema.single_label:
            return replace(self, floor=threshold, gate=gate)
        # Else the paper's vote would bring back what a higher threshold removes.
        vote = max(self.method.vote_threshold, threshold if threshold > self.threshold else 0.0)
        method = self.method.model_copy(update={"threshold": threshold, "vote_threshold": vote})
        return replace(self, method=method, gate=gate)

    def decide(self, bags: Sequence[Bag], tables: Iterable[Probabilities]) -> Decision:
        """Each bag's answer from each member's table [bags, relations]: the cascade, the mean, then the keywords."""
        passed = np.ones(len(bags), dtype=bool)

        def gated(member: int, table: Probabilities) -> Probabilities:
            if self.gate is not None and member == self.gate.member:
                passed[:] = self.gate.passed(table)
            return table

        mean, decisions = combine((gated(*one) for one in enumerate(tables)), self.schema, self.method, self.weights)
        mean[~passed] = 0
        before_rules = to_answers(decisions & (mean > self.floor), self.schema.relations)
        answers = list(map(self._corrected, before_rules, bags)) if self.corrects_bags else before_rules
        return Decision(mean, before_rules, answers)

    def candidates(self, bags: Sequence[Bag], answers: Sequence[Answer]) -> Candidates:
        """The sentences that may carry the bags' answers."""
        return find_candidates(bags, answers, self.schema, self._matcher)

    def evidence(self, bags: Sequence[Bag], answers: Sequence[Answer], scores: Probabilities | None) -> Evidence:
        """Which sentences carry the bags' answers. `scores` [sentences, relations] may be None without a filter."""
        found = self.candidates(bags, answers)
        if scores is None:
            return Evidence(found, found.keyword, found.keyword.astype(np.float64))
        if self.sentence_filter is None:
            return Evidence(found, found.keyword, scores[found.cells].astype(np.float64) + found.keyword)
        strength = margins(self.sentence_filter, found, scores)
        return Evidence(found, strength > 0, strength)

    @cached_property
    def _matcher(self) -> KeywordMatcher:
        return KeywordMatcher(self.rules)

    def _corrected(self, answer: Answer, bag: Bag) -> Answer:
        """The relations that pass to at least one of the bag's readable sentences."""
        kept = NO_RELATION
        for place in readable_places(bag) if answer else ():
            kept |= self._matcher.supported(answer - kept, bag, bag.sentences[place])
        return kept
