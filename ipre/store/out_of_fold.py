"""What a member that was trained in folds says of its own examples: each one's probabilities from the one fold that
did not learn it.

The member's weights have learnt them all, so these rows can never be computed again. They are found by what was read,
not by id, and so outlive a reordering of the data.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ipre.corpus.records import Bag, Split, digest, one_sentence_bags
from ipre.metrics.probabilities import Probabilities
from ipre.store.seen import Hashes, hashes_of, seen_pairs
from ipre.utils.files import replacing
from ipre.utils.ragged import segment_ids


def units_of(bags: Sequence[Bag], by_sentence: bool) -> Sequence[Bag]:
    """What a member reads at once: each sentence alone, or each bag."""
    return one_sentence_bags(bags) if by_sentence else bags


def unit_keys(units: Sequence[Bag]) -> list[str]:
    """A hash of each unit's names and text. Offsets, which a reader may add or not, only tell two apart."""
    texts = ["\t".join([unit.head, unit.tail, *(sentence.raw for sentence in unit.sentences)]) for unit in units]
    offsets = [str([(sentence.head_spans, sentence.tail_spans) for sentence in unit.sentences]) for unit in units]
    variants = defaultdict(set)
    for text, own in zip(texts, offsets, strict=True):
        variants[text].add(own)
    return [
        digest([text, own] if len(variants[text]) > 1 else [text]) for text, own in zip(texts, offsets, strict=True)
    ]


@dataclass(frozen=True)
class OutOfFold:
    keys: Sequence[str]
    values: Probabilities  # [keys, the member's relations]
    by_sentence: bool
    seen_by_every_fold: Hashes  # the training split, and what the start had learnt

    def rows_of(self, split: Split) -> NDArray[np.int64]:
        """For each of the split's units, its row in `values`, or -1."""
        rows = {key: row for row, key in enumerate(self.keys)}
        return np.array([rows.get(key, -1) for key in unit_keys(units_of(split.bags, self.by_sentence))], np.int64)

    def changed(self, split: Split, seen: Hashes) -> NDArray[np.bool_]:
        """The bags whose pair is among all that the member has `seen`, but that hold text with no row here."""
        owners = segment_ids([len(bag.sentences) if self.by_sentence else 1 for bag in split.bags])
        return seen_pairs(seen, split) & (np.bincount(owners, self.rows_of(split) < 0, len(split.bags)) > 0)

    def seen_in(self, split: Split, seen: Hashes) -> Hashes:
        """What is left of all that the member has `seen`, when its table of this split is made of these rows."""
        changed = split.part(split.name, self.changed(split, seen).tolist())
        return np.concatenate([self.seen_by_every_fold, hashes_of(changed)])

    def save(self, path: Path) -> None:
        """Write it as .npz, whole or not at all."""
        with replacing(path) as scratch:
            np.savez(
                scratch,
                keys=np.array(self.keys, dtype=str),
                probabilities=self.values,
                by_sentence=self.by_sentence,
                seen=self.seen_by_every_fold,
            )

    @classmethod
    def load(cls, path: Path) -> "OutOfFold":
        """Read a file whose checksum has been verified."""
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            return cls(arrays["keys"].tolist(), arrays["probabilities"], bool(arrays["by_sentence"]), arrays["seen"])
