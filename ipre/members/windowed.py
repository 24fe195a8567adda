"""The `marked` and `joined` layouts, in which the encoder reads a sequence of its own for each pair."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from ipre.encoding import windows
from ipre.encoding.windows import Window
from ipre.members.bag import BagMember, Reader
from ipre.members.base import SharedWork
from ipre.nn.packing import Packed
from ipre.nn.pooling import attention_pool, max_pool
from ipre.utils.ragged import segment_ids, starts_of

_FEATURE_ROLES = {
    "v1": np.array([windows.HEAD_START, windows.TAIL_START], dtype=np.uint8),
    "v2": np.array([windows.HEAD, windows.TAIL], dtype=np.uint8),
    "v3": np.array([windows.HEAD, windows.TAIL, windows.BETWEEN], dtype=np.uint8),
}


class WindowedMember(BagMember):
    def reader(self, rng: np.random.Generator | None = None) -> Reader:
        if rng is None:
            return lambda sentences: windows.prediction_windows(sentences, self.config, self.tokenizer)
        return lambda sentences: windows.training_windows(sentences, self.config, self.tokenizer, rng)

    def extra_tokens(self, length: int) -> int:
        return 1 + length // 8

    def pair_features(self, batch: Sequence[Window], shared: SharedWork | None) -> Tensor:
        # A pair and its reverse, and other pairs of a sentence, often differ only in their roles.
        distinct = {window.ids.tobytes(): window.ids for window in sorted(batch, key=lambda window: len(window.ids))}
        packed = Packed.of(list(distinct.values()), self.device)
        start_of = dict(zip(distinct, starts_of(packed.lengths), strict=False))
        lengths = [len(window.ids) for window in batch]
        shifts = np.array([start_of[window.ids.tobytes()] for window in batch]) - starts_of(lengths)

        roles = np.concatenate([window.roles for window in batch])
        tokens, features = np.nonzero(roles[:, None] & _FEATURE_ROLES[self.config.features])
        segments = segment_ids(lengths)[tokens]
        selected, rows = map(self.on_device, np.unique(tokens + shifts[segments], return_inverse=True))
        groups, count = self.on_device(segments * self.features + features), len(batch) * self.features
        with self.encoder_precision():
            hidden = self.encoder(packed, selected).float().index_select(0, rows)
        if self.attention is None:
            return max_pool(hidden, groups, count).view(len(batch), -1)
        scores = self.attention(hidden).gather(1, self.on_device(features[:, None]))
        return attention_pool(hidden, scores, groups, count).view(len(batch), -1)
