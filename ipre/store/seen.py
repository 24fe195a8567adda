"""Which examples a member was trained on, from the 32-bit hashes that it keeps of them."""

import zlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ipre.corpus.records import Bag, Split
from ipre.corpus.splits import pair_key
from ipre.utils.ragged import segment_ids

Hashes = NDArray[np.uint32]


def hashes_of(split: Split) -> Hashes:
    """What a member keeps of its training split: a hash of each document, or of each bag and of its pair."""
    examples = (_example_key(bag, min((s.raw for s in bag.sentences), default="")) for bag in split.bags)
    return _hashed([*examples, *map(_pair_key, split.bags), *(document.text for document in split.documents)])


def merged(parts: Iterable[Hashes]) -> Hashes:
    """The hashes in any of the parts, each once."""
    return np.unique(np.concatenate([np.zeros(0, dtype=np.uint32), *parts]))


def seen_examples(seen: Hashes, split: Split) -> NDArray[np.bool_]:
    """Which of the split's bags or documents are among the seen, even if a bag has gained sentences since."""
    if split.documents:
        return np.isin(_hashed(document.text for document in split.documents), seen)
    known = np.isin(_hashed(_example_key(bag, s.raw) for bag in split.bags for s in bag.sentences), seen)
    return np.bincount(segment_ids([len(bag.sentences) for bag in split.bags]), known, len(split.bags)) > 0


def seen_pairs(seen: Hashes, split: Split) -> NDArray[np.bool_]:
    """As `seen_examples`, and also each bag whose two people were seen together, in either order."""
    examples = seen_examples(seen, split)
    if split.documents:
        return examples
    pairs = _hashed(map(_pair_key, split.bags))
    # Before format 3 members kept no pairs, and only their examples tell.
    return np.isin(pairs, seen) | np.isin(pairs, pairs[examples])


def _example_key(bag: Bag, text: str) -> str:
    return f"{bag.head}\t{bag.tail}\t{text}"


def _pair_key(bag: Bag) -> str:
    return pair_key(bag.head, bag.tail)


def _hashed(keys: Iterable[str]) -> Hashes:
    return np.array([zlib.crc32(key.encode("utf-8", "surrogatepass")) for key in keys], dtype=np.uint32)
