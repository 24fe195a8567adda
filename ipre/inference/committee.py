"""Running a model's networks over new bags."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ipre.config.recipe import Method
from ipre.corpus.records import Answer, Bag, Schema, one_sentence_bags
from ipre.ensembling.cascade import Screen
from ipre.ensembling.voting import combine
from ipre.metrics.probabilities import Probabilities
from ipre.store.member_folder import TOKENIZER, MemberFolder
from ipre.utils.batching import fill_batches
from ipre.utils.ragged import segment_ids, segment_max

if TYPE_CHECKING:
    from ipre.encoding.tokenizer import Tokenizer, TokenMemory
    from ipre.members.base import Member

# Networks stay loaded up to this size of their layers, in bf16. The others are loaded whenever they are needed.
HELD_BYTES = 1 << 30
_SENTENCES_AT_ONCE = 50_000


class Reading(NamedTuple):
    probabilities: Probabilities  # [bags, relations]
    answers: list[Answer]
    by_sentence: Probabilities  # [sentences, relations], at least for the bags that have an answer


class Committee:
    """`exact` keeps every network in floating point."""

    def __init__(
        self, folders: Sequence[MemberFolder], weights: Sequence[float], schema: Schema, method: Method, exact: bool
    ) -> None:
        self.folders, self.weights, self.schema, self.method, self.exact = folders, weights, schema, method, exact
        self._held: dict[int, Member] = {}
        self._room = HELD_BYTES

    def network(self, number: int) -> "Member":
        from ipre.store.networks import load_member

        if number in self._held:
            return self._held[number]
        network = load_member(self.folders[number], self.exact)
        depth, width = self.folders[number].shape
        size = 24 * depth * width**2
        if size <= self._room or not self._held:
            self._held[number], self._room = network, self._room - size
        return network

    @staticmethod
    def chunks(bags: Sequence[Bag]) -> Iterator[list[Bag]]:
        """As many bags as are read at once."""
        return fill_batches(bags, (len(bag.sentences) for bag in bags), _SENTENCES_AT_ONCE)

    def read(self, bags: Sequence[Bag], screen: tuple[int, Screen] | None = None) -> Reading:
        memory: TokenMemory = {}
        sizes = [len(bag.sentences) for bag in bags]
        singles, owners = one_sentence_bags(bags), segment_ids(sizes)
        alone = [folder.scores_sentences() for folder in self.folders]
        live = np.ones(len(bags), dtype=bool)
        tables: dict[int, Probabilities] = {}
        by_sentence = np.zeros((len(singles), len(self.schema.relations)), dtype=np.float32)

        def scored(number: int, items: Sequence[Bag], wanted: np.ndarray) -> Probabilities:
            values = np.zeros((len(items), len(self.schema.relations)), dtype=np.float32)
            if wanted.any():
                values[wanted] = self._predict(number, list(compress(items, wanted)), memory)
            return values

        for number in sorted(range(len(self.folders)), key=lambda number: screen is None or number != screen[0]):
            if alone[number]:
                scores = scored(number, singles, live[owners])
                tables[number] = segment_max(scores, sizes)
                by_sentence += self.weights[number] / np.dot(self.weights, alone) * scores
            else:
                tables[number] = scored(number, bags, live)
            if screen is not None and number == screen[0]:
                live = tables[number].max(axis=1) >= screen[1].threshold
                tables[number][~live] = 0
        mean, decisions, answers = combine(
            (tables[number] for number in sorted(tables)), self.schema, self.method, self.weights
        )
        if not any(alone):
            # Where all members join sentences, the best reads them one by one if a relation needs its evidence.
            needed = ((decisions.sum(axis=1) > 0) & (np.array(sizes) > 1))[owners]
            by_sentence = scored(0, singles, needed)
            by_sentence[~needed] = mean[owners[~needed]]
        return Reading(mean, answers, by_sentence)

    def limit_passed(self, text: str) -> int | None:
        """The token limit, if any, that this sentence is too long for."""
        # The markers around the names take four tokens.
        if len(text) + 4 > self._shortest_limit:
            for tokenizer, limit in self._limits:
                if len(next(tokenizer.encode([text]))) + 4 > limit:
                    return limit
        return None

    @cached_property
    def _shortest_limit(self) -> int:
        return min(folder.manifest.config.max_tokens for folder in self.folders)

    @cached_property
    def _limits(self) -> list[tuple["Tokenizer", int]]:
        from ipre.encoding.tokenizer import Tokenizer

        kinds = {(f.manifest.checksums.get(TOKENIZER), f.manifest.config.max_tokens): f for f in self.folders}
        for folder in kinds.values():
            folder.verify()
        return [(Tokenizer((f.path / TOKENIZER).read_text(encoding="utf-8")), limit) for (_, limit), f in kinds.items()]

    def _predict(self, number: int, bags: Sequence[Bag], memory: "TokenMemory") -> Probabilities:
        network = self.network(number)
        return network.predict(bags, memory)[:, [network.schema.relations.index(n) for n in self.schema.relations]]
