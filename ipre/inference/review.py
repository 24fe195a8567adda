"""Which answers are most worth a person's checking."""

import numpy as np
from numpy.typing import NDArray

from ipre.corpus.records import Schema
from ipre.metrics.probabilities import Probabilities


def review_order(probabilities: Probabilities, schema: Schema) -> NDArray[np.intp]:
    """The rows of [examples, relations], those first whose labels should teach a model most.

    This is margin sampling: an example's doubt is 1 less the gap between its two likeliest classes, of which "no
    relation" is one. So that one common confusion does not fill the top, the nth most doubtful example of each most
    probable relation has its doubt divided by the root of n. Equals keep their order.
    """
    if not schema.single_label:
        unrelated = 1 - probabilities.max(axis=1)
    else:
        unrelated = np.clip(1 - probabilities.sum(axis=1), 0, 1)
    second, first = np.sort(np.column_stack([probabilities, unrelated]), axis=1)[:, -2:].T
    doubt, relation = 1 - (first - second), probabilities.argmax(axis=1)

    by_relation = np.lexsort((-doubt, relation))
    nth = np.empty(len(doubt))
    nth[by_relation] = 1 + np.arange(len(doubt)) - np.searchsorted(relation[by_relation], relation[by_relation])
    return np.argsort(-doubt / np.sqrt(nth), kind="stable")
