"""Running a model's networks over new bags."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from ipre.corpus.records import Bag, Schema, one_sentence_bags
from ipre.decision.decider import Gate
from ipre.metrics.probabilities import Probabilities
from ipre.store.member_folder import TOKENIZER, MemberFolder
from ipre.utils.ragged import segment_max
from ipre.utils.runtime import Runtime, running
from ipre.utils.trunk_cache import CHARACTERS_CACHED

if TYPE_CHECKING:
    from ipre.encoding.tokenizer import Tokenizer
    from ipre.members.base import BagClassifier, SharedWork

# Networks stay loaded up to this size of their layers, in bf16. The others are loaded whenever they are needed.
HELD_BYTES = 1 << 30
# Read at once: so many pairs' sentences and, unless trunk states have to fit their cache, so much distinct text.
_SENTENCES_AT_ONCE, _CHARACTERS_AT_ONCE = 400_000, 3_000_000
_CELLS_AT_ONCE = 100_000_000


class Reading(NamedTuple):
    tables: list[Probabilities]  # each member's [bags, relations]; 0 where the cascade spared it a bag
    sentence_scores: Probabilities | None  # [sentences, relations], the mean of the members that read them alone


class Committee:
    """A model's networks. `exact` keeps every one in floating point."""

    def __init__(
        self, folders: Sequence[MemberFolder], weights: Sequence[float], schema: Schema, exact: bool, runtime: Runtime
    ) -> None:
        self._runtime = runtime
        self.folders, self.weights, self.schema, self.exact = folders, weights, schema, exact
        self._held: dict[int, BagClassifier] = {}
        self._room = HELD_BYTES

    def network(self, number: int) -> "BagClassifier":
        """The member at this place, loaded."""
        from ipre.store.networks import load_member

        if number in self._held:
            return self._held[number]
        with running(self._runtime):
            network = cast("BagClassifier", load_member(self.folders[number], self.exact))
        depth, width = self.folders[number].shape
        if network.trunk is not None and any(network.trunk.is_shared_with(one.trunk) for one in self._held.values()):
            depth -= network.trunk.depth
        size = 24 * depth * width**2
        if size <= self._room or not self._held:
            self._held[number], self._room = network, self._room - size
        return network

    def chunks(self, bags: Sequence[Bag]) -> Iterator[list[Bag]]:
        """As many bags as are read at once. Within those, each member encodes a sentence once."""
        shares_trunks = sum(folder.manifest.config.reads_all_pairs for folder in self.folders) > 1
        most_characters = CHARACTERS_CACHED if shares_trunks else _CHARACTERS_AT_ONCE
        most_sentences = min(_SENTENCES_AT_ONCE, _CELLS_AT_ONCE // len(self.schema.relations))
        start = sentences = characters = 0
        texts: set[str] = set()
        for end, bag in enumerate(bags, 1):
            new = {sentence.raw for sentence in bag.sentences}.difference(texts)
            texts |= new
            sentences, characters = sentences + len(bag.sentences), characters + sum(map(len, new))
            if end == len(bags) or sentences >= most_sentences or characters >= most_characters:
                yield list(bags[start:end])
                start, sentences, characters, texts = end, 0, 0, set()

    def read(self, bags: Sequence[Bag], gate: Gate | None = None) -> Reading:
        """The members' probabilities. With a gate, its member reads first, and the others only what it passes."""
        from ipre.members.base import SharedWork

        memory = SharedWork() if len(self.folders) > 1 else None
        sizes = [len(bag.sentences) for bag in bags]
        alone = [folder.scores_sentences() for folder in self.folders]
        wanted = np.ones(len(bags), dtype=bool)
        tables: dict[int, Probabilities] = {}
        by_sentence = np.zeros((sum(sizes), len(self.schema.relations)), dtype=np.float32)
        for number in sorted(range(len(self.folders)), key=lambda number: gate is None or number != gate.member):
            if alone[number]:
                scores = self.read_sentences(number, bags, wanted, memory)
                tables[number] = segment_max(scores, sizes)
                by_sentence += self.weights[number] / np.dot(self.weights, alone) * scores
            else:
                tables[number] = self._predict(number, bags, wanted, memory)
            if gate is not None and number == gate.member:
                wanted = gate.passed(tables[number])
        return Reading([tables[number] for number in sorted(tables)], by_sentence if any(alone) else None)

    def read_sentences(
        self, number: int, bags: Sequence[Bag], wanted: NDArray[np.bool_], memory: "SharedWork | None" = None
    ) -> Probabilities:
        """One member's [sentences, relations], each read alone; 0 outside the `wanted` bags."""
        sizes = [len(bag.sentences) for bag in bags]
        return self._predict(number, one_sentence_bags(bags), np.repeat(wanted, sizes), memory)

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

    def _predict(
        self, number: int, bags: Sequence[Bag], wanted: NDArray[np.bool_], memory: "SharedWork | None"
    ) -> Probabilities:
        values = np.zeros((len(bags), len(self.schema.relations)), dtype=np.float32)
        if wanted.any():
            network = self.network(number)
            columns = [network.schema.relations.index(name) for name in self.schema.relations]
            values[wanted] = network.predict(list(compress(bags, wanted)), memory)[:, columns]
        return values
