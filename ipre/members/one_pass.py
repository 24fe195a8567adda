"""The `one-pass` layout: a sentence is encoded once, and each pair in it adds three markers above the trunk."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, pad

from ipre.config.member import BagConfig
from ipre.corpus.records import Schema
from ipre.encoding.pair_spans import PairReader, PairSpans
from ipre.encoding.tokenizer import Tokenizer
from ipre.members.bag import MAGNIFIED, BagMember, Reader
from ipre.members.base import SharedWork
from ipre.nn.encoder import Backbone
from ipre.nn.packing import Packed, attend
from ipre.nn.pair_attention import MARKERS, Indices, PairGrid, attend_from_markers, initial_attention_bias
from ipre.nn.pooling import log_sum_exp_pool
from ipre.nn.trunk import Trunk
from ipre.utils.ragged import segment_ids, starts_of


class OnePassMember(BagMember):
    trunk: Trunk
    reads_all_pairs = True

    def __init__(self, config: BagConfig, schema: Schema, backbone: Backbone, tokenizer: Tokenizer) -> None:
        super().__init__(config, schema, backbone, tokenizer.simplifying())
        self.trunk = Trunk(backbone.model, self.encoder.frozen_layers)
        self.marker_roles = nn.Parameter(torch.zeros(MARKERS, self.encoder.width))
        bias = initial_attention_bias(self.encoder.learning_layers, backbone.model.heads)
        self.attention_bias = nn.Parameter(bias / MAGNIFIED)
        if self.attention is not None:
            self.attention = nn.Linear(self.encoder.width, MARKERS, bias=False)
            nn.init.zeros_(self.attention.weight)

    def reader(self, rng: np.random.Generator | None = None) -> Reader:
        read = PairReader(self.tokenizer, self.config.max_tokens)
        return lambda sentences: [pair for sentence in sentences for pair in read(sentence)]

    def extra_tokens(self, length: int) -> int:
        return 1

    def pair_features(self, batch: Sequence[PairSpans], shared: SharedWork | None) -> Tensor:
        numbers: dict[bytes, int] = {}
        sentence_of = np.array([numbers.setdefault(pair.ids.tobytes(), len(numbers)) for pair in batch])
        sequences = [np.frombuffer(key, dtype=np.int32) for key in numbers]
        spans = np.array([(pair.head, pair.tail) for pair in batch])
        tail_first = spans[:, 1, 0] < spans[:, 0, 0]
        spans[tail_first] = spans[tail_first, ::-1]

        places = self._places_read(sequences, sentence_of, spans)
        order = np.argsort([len(own) for own in places], kind="stable")
        sequences, places = [sequences[n] for n in order], [places[n] for n in order]
        # Both orders of a pair share their markers.
        keys = np.column_stack([order.argsort()[sentence_of], spans.reshape(-1, 4)])
        pairs, pair_of = np.unique(keys, axis=0, return_inverse=True)

        with self.encoder_precision():
            states = self.trunk.states(sequences, None if shared is None else shared.trunk_states)
        markers = self._upper_layers(states, sequences, places, pairs[:, 0], pairs[:, 1:].reshape(-1, 2, 2))
        roles = np.where(tail_first[:, None], [1, 0, 2], [0, 1, 2])[:, : self.features]
        rows = self.on_device((MARKERS * pair_of.reshape(-1, 1) + roles).ravel())
        return markers.float().index_select(0, rows).view(len(batch), -1)

    def _places_read(
        self, sequences: Sequence[NDArray[np.int32]], sentence_of: Indices, spans: Indices
    ) -> list[Indices]:
        """The tokens that go on above the trunk: all, but in training only those within `context` of a name."""
        reach = self.config.context
        if not self.training or reach is None:
            return [np.arange(len(ids)) for ids in sequences]
        near = [np.zeros(len(ids), dtype=bool) for ids in sequences]
        for sentence, names in zip(sentence_of.tolist(), spans.tolist(), strict=True):
            for start, end in names:
                near[sentence][max(0, start - reach) : end + reach] = True
        for own in near:
            own[0] = own[-1] = True
        return list(map(np.flatnonzero, near))

    def _upper_layers(
        self,
        states: Tensor,
        sequences: Sequence[NDArray[np.int32]],
        places: Sequence[Indices],
        sentences: Indices,
        names: Indices,
    ) -> Tensor:
        """The last states of all pairs' markers, from the trunk's `states` of the sequences."""
        starts = starts_of([len(ids) for ids in sequences])
        text = Packed.of([ids[own] for ids, own in zip(sequences, places, strict=True)], self.device)
        read = np.concatenate([start + own for start, own in zip(starts, places, strict=True)])
        grid = PairGrid.of(places, sentences, names, len(text.ids), self.device)
        markers = self._markers(states.float(), names + starts[sentences, None, None]).to(states.dtype)
        tokens = states.index_select(0, self.on_device(np.pad(read, (0, len(text.ids) - len(read)))))
        hidden = torch.cat([tokens, pad(markers, (0, 0, 0, len(grid.order) - len(markers)))])

        bert = self.encoder.model
        *layers, last = bert.stack[self.encoder.frozen_layers :]
        *biases, last_bias = (MAGNIFIED * self.attention_bias).unbind()
        with self.encoder_precision():
            for layer, bias in zip(layers, biases, strict=True):
                qkv = layer.qkv(hidden)
                attended = attend(qkv[: len(tokens)], text, bert.heads), attend_from_markers(qkv, grid, bias)
                hidden = layer(hidden, torch.cat(attended))
            output: Tensor = last(hidden[len(tokens) :], attend_from_markers(last.qkv(hidden), grid, last_bias))
        return output

    def _markers(self, states: Tensor, names: Indices) -> Tensor:
        """[pairs * 3, width]: the pooled states of the earlier name, the later name and the text between."""
        spans = np.concatenate([names, np.stack([names[:, :1, 1], names[:, 1:, 0]], axis=2)], axis=1)
        if self.config.features == "v1":
            spans[:, :2, 1] = spans[:, :2, 0] + 1
        first, lengths = spans[..., 0].ravel(), np.maximum(spans[..., 1] - spans[..., 0], 0).ravel()
        offsets, segments = starts_of(lengths), segment_ids(lengths)
        tokens = np.arange(lengths.sum()) + (first - offsets)[segments]
        if self.attention is None:
            pooled = embedding_bag(self.on_device(tokens), states, self.on_device(offsets), mode="max")
        else:
            scores = (
                self.attention(states)
                .view(-1, 1)
                .index_select(0, self.on_device(MARKERS * tokens + segments % MARKERS))
            )
            groups = self.on_device(segments)
            weights = (scores - log_sum_exp_pool(scores, groups, len(lengths)).index_select(0, groups)).exp()
            pooled = embedding_bag(
                self.on_device(tokens), states, self.on_device(offsets), mode="sum", per_sample_weights=weights[:, 0]
            )
        return (pooled.view(len(names), MARKERS, -1) + MAGNIFIED * self.marker_roles).flatten(0, 1)
