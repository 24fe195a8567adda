"""KSBERT's layers, shared by joint extraction and the bag member."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, embedding_bag

from ipre.config.member import KsbertConfig
from ipre.corpus.records import Schema
from ipre.encoding.tokenizer import Tokenizer
from ipre.errors import IpreError
from ipre.members.base import Member
from ipre.members.ksbert.lexicon import Lexicon
from ipre.members.ksbert.parsing import MAX_LABELS, Parser, open_parser
from ipre.members.ksbert.views import Example, Spans, View
from ipre.nn.dropout import Dropout
from ipre.nn.encoder import Backbone
from ipre.nn.losses import initial_bias
from ipre.nn.packing import Packed
from ipre.utils.ragged import segment_ids, starts_of

LEXICON = "lexicon.json"
Indices = NDArray[np.int64]
# The entity loss is a mean over the paper's 100 spans. With more, each entity keeps its weight.
_USUAL_SPANS = 100


class Located(NamedTuple):
    """Spans of several sequences, as indices into the hidden states of all."""

    tokens: Spans
    widths: Indices
    first_token: Indices  # of each span's sequence

    @classmethod
    def of(cls, views: Sequence[View], spans: Sequence[Spans]) -> "Located":
        """Each view's spans, given in characters."""
        first = np.repeat(starts_of([len(view.ids) for view in views]), [len(own) for own in spans])
        tokens = np.concatenate([view.in_tokens(own) for view, own in zip(views, spans, strict=True)])
        widths = np.concatenate([view.widths(own) for view, own in zip(views, spans, strict=True)])
        return cls(tokens + first[:, None], widths, first)

    def take(self, indices: Indices | slice) -> "Located":
        """Some of the spans."""
        return Located(self.tokens[indices], self.widths[indices], self.first_token[indices])


class Outputs(NamedTuple):
    entity_losses: Tensor  # [examples]
    pair_logits: Tensor  # [pairs of all examples, relations]
    graph_logits: Tensor | None  # [examples, relations]


class Ksbert(Member):
    config: KsbertConfig

    def __init__(
        self, config: KsbertConfig, schema: Schema, backbone: Backbone, tokenizer: Tokenizer, lexicon: Lexicon
    ):
        super().__init__(config, schema, backbone, tokenizer)
        self.lexicon = lexicon
        width = self.encoder.width
        span_size = width + config.width_size
        self.width_embedding = nn.Embedding(lexicon.max_span + 1, config.width_size)
        self.dropout = Dropout(config.dropout)
        # Bag data has one type, the person.
        self.entity_classifier = nn.Linear(span_size + width, 1 + (len(schema.entities) or 1))
        self.relation_classifier = nn.Linear(2 * span_size + 2 * width, len(schema.relations))
        nn.init.normal_(self.width_embedding.weight, std=0.02)
        nn.init.constant_(self.relation_classifier.bias, initial_bias(schema))
        self.graph: nn.Module | None = None
        if config.graph:
            from ipre.members.ksbert.graph import GraphClassifier

            self.graph = GraphClassifier(config, width, len(schema.relations))

    def hidden_states(self, views: Sequence[View]) -> Tensor:
        """[the tokens of all views, width]."""
        packed = Packed.of([view.ids for view in views], self.device)
        with self.encoder_precision():
            hidden: Tensor = self.encoder(packed, torch.arange(sum(len(v.ids) for v in views), device=self.device))
        return hidden.float()

    def entity_logits(self, hidden: Tensor, spans: Located) -> Tensor:
        """[spans, 1 + types], from each span's pooled tokens, its width and [CLS]."""
        firsts, sequence = np.unique(spans.first_token, return_inverse=True)
        parts = [*self._span_features(hidden, spans), hidden.index_select(0, self.on_device(firsts))]
        # Part by part, because [CLS] is the same for hundreds of spans.
        weights = self.entity_classifier.weight.split([part.shape[1] for part in parts], dim=1)
        pooled, width, first = (self.dropout(part) @ weight.T for part, weight in zip(parts, weights, strict=True))
        return pooled + width + first.index_select(0, self.on_device(sequence)) + self.entity_classifier.bias

    def relation_logits(self, hidden: Tensor, spans: Located, pairs: Spans) -> Tensor:
        """[pairs, relations], from both spans, the text between them and [CLS]."""
        used, places = np.unique(pairs, return_inverse=True)
        own = torch.cat(self._span_features(hidden, spans.take(used)), dim=1)
        head, tail = (own.index_select(0, self.on_device(side)) for side in places.reshape(-1, 2).T)
        ends = spans.tokens[pairs]
        between = self._pooled(hidden, np.stack([ends[:, :, 1].min(axis=1), ends[:, :, 0].max(axis=1)], axis=1), "max")
        first = hidden.index_select(0, self.on_device(spans.first_token[pairs[:, 0]]))
        logits: Tensor = self.relation_classifier(self.dropout(torch.cat([head, between, tail, first], dim=1)))
        return logits

    def outputs(self, examples: Sequence[Example]) -> Outputs:
        """The entity losses, and the logits of the pairs and of the graphs."""
        views, counts = [example.view for example in examples], [len(example.spans) for example in examples]
        hidden = self.hidden_states(views)
        spans = Located.of(views, [example.spans for example in examples])
        types = self.on_device(np.concatenate([example.types for example in examples]))
        losses = cross_entropy(self.entity_logits(hidden, spans), types, reduction="none")
        losses = losses * self.on_device(np.concatenate([example.weights for example in examples])) / _USUAL_SPANS
        pairs = np.concatenate(
            [example.pairs + start for example, start in zip(examples, starts_of(counts), strict=True)]
        )
        return Outputs(
            self.sums(losses, counts), self.relation_logits(hidden, spans, pairs), self._graph_logits(hidden, examples)
        )

    def joint_loss(self, entity: Tensor, relation: Tensor, graph: Tensor | None) -> Tensor:
        """The paper's equation 9, for each example, summed."""
        if graph is None:
            return (entity + relation).sum()
        if self.config.joint_loss == "multiply":
            return (entity + relation * graph).sum()
        return (entity + relation + (1 if self.config.joint_loss == "add" else self.config.gamma) * graph).sum()

    def sums(self, values: Tensor, counts: Sequence[int]) -> Tensor:
        """The sum of each run of values."""
        return values.new_zeros(len(counts)).index_add(0, self.on_device(segment_ids(counts)), values)

    def parser(self, texts: Callable[[], Sequence[str]]) -> tuple[Parser, dict[str, int]] | None:
        """The parser and the number of each of its labels, if the graph is on. Only training needs it."""
        if self.graph is None:
            return None
        parser = open_parser(self.config.parser, self.lexicon.chinese, texts)
        if len(parser.labels) >= MAX_LABELS:
            raise IpreError(
                f"{self.config.parser} has over {MAX_LABELS - 1} dependency labels. Check its DEPREL column."
            )
        return parser, {label: number for number, label in enumerate(sorted(parser.labels), 1)}

    def rate_and_decay(self, name: str) -> tuple[float, float]:
        if name.startswith("graph."):
            return self.config.graph_learning_rate, self.config.graph_weight_decay
        return super().rate_and_decay(name)

    def text_files(self) -> dict[str, str]:
        return {LEXICON: self.lexicon.model_dump_json()}

    def _span_features(self, hidden: Tensor, spans: Located) -> list[Tensor]:
        widths = self.on_device(np.minimum(spans.widths, self.lexicon.max_span))
        return [self._pooled(hidden, spans.tokens, "max"), self.width_embedding(widths)]

    def _pooled(self, hidden: Tensor, spans: Spans, mode: str) -> Tensor:
        """[spans, width], without a copy of each span's tokens. An empty span gives zeros."""
        if not len(spans):
            return hidden[:0]
        lengths = np.maximum(spans[:, 1] - spans[:, 0], 0)
        offsets = starts_of(lengths)
        tokens = np.arange(lengths.sum()) + np.repeat(spans[:, 0] - offsets, lengths)
        return embedding_bag(self.on_device(tokens), hidden, self.on_device(offsets), mode=mode)

    def _graph_logits(self, hidden: Tensor, examples: Sequence[Example]) -> Tensor | None:
        graphs = [example.graph for example in examples if example.graph is not None]
        if self.graph is None or not graphs:
            return None
        sizes = [len(graph.words) for graph in graphs]
        words = np.concatenate(
            [g.words + n for g, n in zip(graphs, starts_of([len(e.ids) for e in examples]), strict=True)]
        )
        edges = np.concatenate([graph.edges + start for graph, start in zip(graphs, starts_of(sizes), strict=True)])
        logits: Tensor = self.graph(
            self._pooled(hidden, words, "mean" if self.config.word_vectors == "average" else "sum"),
            self.on_device(edges),
            self.on_device(np.concatenate([graph.labels for graph in graphs])),
            self.on_device(segment_ids(sizes)),
            len(graphs),
        )
        return logits
