"""The hard-example miner: a linear model that quickly tells which sentences the encoder should spend its time on."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import embedding_bag

from ipre.corpus.records import NO_RELATION, Answer, Bag, Schema
from ipre.corpus.splits import fold_of, pair_key
from ipre.encoding.sentences import Tokenized
from ipre.nn.losses import bag_losses, initial_bias, probabilities_of, targets_of
from ipre.sampling.patterns import BUCKETS, pattern_features
from ipre.utils.ragged import segment_ids, starts_of

_FOLDS, _EPOCHS, _BATCH, _SENTENCES, _NA_KEPT = 3, 4, 64, 4, 0.25
_RATE, _SCALE, _FIRST_SQUARE = 0.3, 0.1, 1e-3
# Of related bags and of NA bags each. It bounds the memory that their features take.
_MOST_BAGS = 20_000
_LEAST_STEPS = 32
# Each column takes 2 MB. Further relations share the last one, which still tells them from no relation.
_MOST_COLUMNS = 64
_SCORED_AT_ONCE = 4096
Features = NDArray[np.int32]


def sentence_weights(
    bags: Sequence[Bag], tokenized: Sequence[Sequence[Tokenized]], schema: Schema, seed: int
) -> list[NDArray[np.float32]]:
    """For each sentence, how probable its bag's own relation looks or, in an NA bag, any relation.

    Each is judged by a model that saw neither order of its pair.
    """
    answers, schema = _coarsened([bag.relations or NO_RELATION for bag in bags], schema)
    targets = targets_of(answers, schema)
    related = np.array([bool(bag.relations) for bag in bags])
    folds = fold_of((pair_key(bag.head, bag.tail) for bag in bags), _FOLDS)
    rng = np.random.default_rng(seed)
    studied = np.ones(len(bags), dtype=bool)
    for kind in (related, ~related):
        if kind.sum() > _MOST_BAGS:
            studied[rng.permutation(np.flatnonzero(kind))[_MOST_BAGS:]] = False
    kept = {i: list(map(pattern_features, tokenized[i])) for i in np.flatnonzero(studied).tolist()}
    weights: dict[int, NDArray[np.float32]] = {}
    for fold in range(_FOLDS):
        model = _LinearModel(schema)
        for _ in range(_EPOCHS):
            drawn = np.flatnonzero(studied & (folds != fold) & (related | (rng.random(len(bags)) < _NA_KEPT)))
            drawn = rng.permutation(drawn)
            size = int(np.clip(len(drawn) // _LEAST_STEPS, 4, _BATCH))
            for batch in (drawn[start : start + size] for start in range(0, len(drawn), size)):
                chosen = [[kept[i][n] for n in rng.permutation(len(kept[i]))[:_SENTENCES]] for i in batch]
                model.learn(chosen, targets[batch])
        held = np.flatnonzero(folds == fold)
        for batch in (held[start : start + _SCORED_AT_ONCE] for start in range(0, len(held), _SCORED_AT_ONCE)):
            sizes = [len(tokenized[i]) for i in batch]
            features = [one for i in batch for one in kept.get(i) or map(pattern_features, tokenized[i])]
            values = probabilities_of(model.logits(features).detach(), schema).numpy()
            counted = (targets[batch] + ~related[batch, None])[segment_ids(sizes)]
            own = np.split((values * counted).sum(axis=1) + 1e-9, starts_of(sizes)[1:])
            weights.update(zip(batch.tolist(), own, strict=True))
    return [weights[index] for index in range(len(bags))]


def _coarsened(answers: Sequence[Answer], schema: Schema) -> tuple[Sequence[Answer], Schema]:
    if len(schema.relations) <= _MOST_COLUMNS:
        return answers, schema
    counts = Counter(name for answer in answers for name in answer)
    common = sorted(schema.relations, key=lambda name: -counts[name])[:_MOST_COLUMNS]
    merged = [frozenset(name if name in common else common[-1] for name in answer) for answer in answers]
    return merged, Schema(tuple(common), schema.na, schema.single_label)


class _LinearModel:
    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.table = torch.zeros(BUCKETS, len(schema.relations), requires_grad=True)
        self.optimizer = torch.optim.Adagrad([self.table], _RATE, initial_accumulator_value=_FIRST_SQUARE)

    def logits(self, sentences: Sequence[Features]) -> Tensor:
        features = torch.from_numpy(np.concatenate(sentences)).long()
        offsets = torch.from_numpy(starts_of([len(sentence) for sentence in sentences]))
        sums = embedding_bag(features, self.table, offsets, mode="sum", sparse=True)
        return _SCALE * sums + initial_bias(self.schema)

    def learn(self, bags: Sequence[Sequence[Features]], targets: NDArray[np.float32]) -> None:
        """One step, on only the rows that these bags touch."""
        logits = self.logits([sentence for bag in bags for sentence in bag])
        segments = torch.from_numpy(segment_ids([len(bag) for bag in bags]))
        # Unless this is stated, torch warns of it.
        with torch.sparse.check_sparse_tensor_invariants(False):
            bag_losses(logits, segments, torch.from_numpy(targets), self.schema).sum().backward()
            self.optimizer.step()
        self.optimizer.zero_grad()
