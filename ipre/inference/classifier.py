"""A model of bags: its members' probabilities, for a split or for new bags, put through the one decision step."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ipre.corpus.records import Answer, Bag, Split
from ipre.decision.decider import Decider, Decision, Gate
from ipre.decision.keywords import load_rules
from ipre.decision.voting import weighted_mean
from ipre.ensembling.tables import sentence_scores
from ipre.errors import EncoderUnavailable
from ipre.inference.committee import Committee
from ipre.metrics.probabilities import Probabilities
from ipre.store.cache import member_tables
from ipre.store.member_folder import MemberFolder
from ipre.store.model_folder import PEOPLE, ModelFolder
from ipre.utils.progress import log
from ipre.utils.runtime import Runtime, running

if TYPE_CHECKING:
    from ipre.members.name_finder import NameFinder


class Classifier:
    """`keywords` is a keyword file, "none", or "auto" for the model's own rules.

    An `exact` one works in floating point, with every member on every bag. A `threshold` replaces the stored ones.
    """

    def __init__(
        self,
        folder: ModelFolder,
        keywords: str | os.PathLike[str] = "auto",
        exact: bool = False,
        threshold: float | None = None,
        device: str | None = None,
    ) -> None:
        self.folder, self.schema, self.exact = folder, folder.schema, exact
        self.runtime = Runtime(device)
        own_rules = folder.rules if keywords == "auto" else None
        decider = Decider(self.schema, folder.method, folder.weights, own_rules or load_rules(keywords, self.schema))
        if (ensemble := folder.ensemble) is not None:
            # The sentence filter was fitted to the stored keywords, and goes with them.
            decider = replace(decider, sentence_filter=ensemble.conversion if own_rules else None)
            if (cascade := ensemble.screen) is not None and not exact:
                decider = replace(decider, gate=Gate(list(folder.copies).index(cascade.member), cascade.threshold))
        self.decider = decider.at(threshold)
        self.running_text_decider = decider.at(folder.extract_threshold if threshold is None else threshold)

    @cached_property
    def committee(self) -> Committee:
        """The networks, which are loaded as they are needed."""
        return Committee(self.folder.networks(), self.folder.weights, self.schema, self.exact, self.runtime)

    @cached_property
    def name_finder(self) -> "NameFinder | None":
        """The model's own, or else that of `people`. For the latter, None where its encoder cannot be had."""
        from ipre.store.networks import load_name_finder

        try:
            with running(self.runtime):
                return load_name_finder(self.folder.name_finder or MemberFolder(PEOPLE), self.exact)
        except EncoderUnavailable as error:
            if self.folder.name_finder is not None:
                raise
            log.warning("%s Meanwhile jieba finds the names, and gets many wrong; a list of names does better.", error)
            return None

    def tables(self, split: Split) -> Iterator[Probabilities]:
        """Each member's table [bags, relations], from its cache where that is fresh."""
        tables = member_tables(self.folder.members, split, self.schema, exact=self.exact)
        for _ in self.folder.members:
            with running(self.runtime):  # not held while the caller works
                table = next(tables)
            yield table

    def on_split(self, split: Split) -> Decision:
        """The probabilities and the answers of the split's bags."""
        return self.decider.decide(split.bags, self.tables(split))

    def on_track(self, split: Split, track: str) -> dict[str, Answer]:
        """By id, the answer for each bag or each sentence, in the order of the split's files."""
        answers = self.on_split(split).answers
        if track == "bag":
            return {bag.id: answer for bag, answer in zip(split.bags, answers, strict=True)}
        scores = None
        if self.decider.sentence_filter is not None:
            with running(self.runtime):
                scores = sentence_scores(self.folder.members, self.folder.weights, split, self.schema, self.exact)
        evidence = self.decider.evidence(split.bags, answers, scores)
        carried = evidence.sentence_answers(len(split.sentence_ids), self.schema.relations)
        by_id = dict(zip(split.sentence_ids, carried, strict=True))
        return {sentence_id: by_id[sentence_id] for sentence_id in split.sentence_order or by_id}

    def probabilities(self, bags: Sequence[Bag]) -> Probabilities:
        """The members' mean [bags, relations] on new bags, with no cascade."""
        readings = map(self.committee.read, self.committee.chunks(bags))
        return np.concatenate([weighted_mean(reading.tables, self.folder.weights) for reading in readings])

    def on_bags(self, bags: Sequence[Bag], decider: Decider) -> tuple[Decision, Probabilities]:
        """What `decider` makes of new bags, and scores [sentences, relations] at least for those that it answers."""
        tables, scores = self.committee.read(bags, decider.gate)
        decision = decider.decide(bags, tables)
        if (gate := decider.gate) is not None:
            # A bag that the cascade stops has no answer, but it still has a most probable relation.
            stopped = ~gate.passed(tables[gate.member])
            decision.probabilities[stopped] = tables[gate.member][stopped]
        if scores is None:
            # Where all members join sentences, the best reads them one by one if a relation needs its evidence.
            sizes = np.array([len(bag.sentences) for bag in bags])
            needed = (sizes > 1) & np.array([bool(answer) for answer in decision.answers])
            scores = self.committee.read_sentences(0, bags, needed)
            scores[np.repeat(~needed, sizes)] = np.repeat(decision.probabilities[~needed], sizes[~needed], axis=0)
        return decision, scores
