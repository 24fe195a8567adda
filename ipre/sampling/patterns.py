"""The tokens around and between two names, as hashed features for a linear model."""

import numpy as np
from numpy.typing import NDArray

from ipre.corpus.mentions import closest_pair
from ipre.encoding.sentences import Tokenized
from ipre.utils.ragged import segment_ids

BUCKETS = 1 << 18
_CONTEXT, _BESIDE, _CLOSE = 12, 4, 8
_HEAD, _TAIL, _START, _END = 1, 2, 3, 4
_NEXT, _SCATTER = 30011, 2654435761


def pattern_features(sentence: Tokenized) -> NDArray[np.int32]:
    """The bucket of each of the sentence's features."""
    head, tail = closest_pair(sentence.heads, sentence.tails)
    ids, head_first, kin = sentence.ids.astype(np.int64), int(head < tail), int(sentence.same_surname)
    left, right = sorted((head, tail))
    before, after = ids[max(0, left[0] - _CONTEXT) : left[0]], ids[right[1] : right[1] + _CONTEXT]
    between = ids[left[1] : right[0]]
    names = (_HEAD, _TAIL) if head_first else (_TAIL, _HEAD)
    tokens = np.concatenate([[_START], before, names[:1], between, names[1:], after, [_END]])
    places = len(before) + 1, len(before) + len(between) + 2
    zones = np.repeat([0, 1 + (len(between) > _CLOSE), 3], [places[0] + 1, len(between), len(after) + 2])
    zones = 2 * zones + head_first
    pairs = tokens[:-1] * _NEXT + tokens[1:]
    triples = pairs[:-1] * _NEXT + tokens[2:]

    distance = int(2 * np.log2(len(between) + 1))
    # Repeats give a feature more weight.
    shape = [2 * kin + head_first] * 3 + [10 + kin, 20 + 2 * distance + head_first]
    families = [tokens, pairs, 8 * tokens + zones, 8 * pairs + zones[:-1], 2 * np.unique(tokens) + kin, np.array(shape)]
    for place, (start, end) in zip(places if head_first else places[::-1], (head, tail), strict=True):
        beside = tokens[max(0, place - _BESIDE) : place], tokens[place + 1 : place + 1 + _BESIDE]
        families += [*beside, triples[max(0, place - 2) : place + 1], ids[start + 1 : end]]
    family = segment_ids([len(values) for values in families])
    return (((np.concatenate(families) * 16 + family) * _SCATTER >> 7) % BUCKETS).astype(np.int32)
