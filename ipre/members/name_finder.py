"""The name finder: a few convolutions over the trunk's states, which tag names and notice stated relations."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, gelu, pad

from ipre.config.member import MemberConfig
from ipre.corpus.records import Answer, Document, Schema, Span, Split
from ipre.encoding.name_tags import TAGS, best_names, tags_of
from ipre.encoding.sentences import spans_in_tokens
from ipre.encoding.tokenizer import Tokenizer
from ipre.members.base import Member, TrainingPlan
from ipre.members.prediction import within_limits
from ipre.metrics.f1 import Evaluation, score_answers
from ipre.nn.dropout import Dropout
from ipre.nn.encoder import Backbone
from ipre.nn.packing import ROW_MULTIPLE
from ipre.nn.pooling import log_sum_exp_pool
from ipre.nn.thread_pool import side_by_side
from ipre.nn.trunk import Trunk
from ipre.utils.batching import fill_batches
from ipre.utils.progress import progress_bar
from ipre.utils.ragged import segment_ids, starts_of

_WIDTH, _DILATIONS = 256, (1, 2, 1, 4, 1)
# A long text is read in windows, of which the margins only give context.
_WINDOW, _MARGIN = 256, 24
_TEXTS_AT_ONCE = 8192
_IGNORED = -100


class FoundNames(NamedTuple):
    spans: list[Span]  # in characters
    states_relation: float  # the probability that the text states how two people are related


class _Window(NamedTuple):
    ids: NDArray[np.int32]  # with the start and end tokens
    capitals: NDArray[np.bool_]  # which the vocabulary may not keep
    kept: slice  # of `ids`: the tokens that this window answers for


class _Example(NamedTuple):
    window: _Window
    tags: NDArray[np.int64]
    states_relation: float  # NaN where unknown


class NameFinder(Member):
    """Every layer of `backbone` is frozen, and serves as the trunk."""

    trunk: Trunk

    def __init__(self, config: MemberConfig, backbone: Backbone, tokenizer: Tokenizer) -> None:
        super().__init__(config, Schema(("person",)), backbone, tokenizer.simplifying())
        self.encoder.requires_grad_(False)
        self.trunk = Trunk(backbone.model, len(backbone.model.layers))
        self.dropout = Dropout(config.dropout)
        self.projection = nn.Linear(self.encoder.width, _WIDTH)
        self.capital = nn.Parameter(torch.zeros(_WIDTH))
        self.norms = nn.ModuleList(nn.LayerNorm(_WIDTH) for _ in range(len(_DILATIONS) + 1))
        self.convolutions = nn.ModuleList(nn.Linear(3 * _WIDTH, _WIDTH) for _ in _DILATIONS)
        self.tagger = nn.Linear(_WIDTH, TAGS + 1)

    @torch.inference_mode()
    def find(self, texts: Sequence[str]) -> list[FoundNames]:
        """The names in each text, of any length."""
        self.eval()
        return within_limits(self, lambda: self._find_all(texts))

    def _find_all(self, texts: Sequence[str]) -> list[FoundNames]:
        found: list[FoundNames] = []
        with progress_bar(len(texts), "Finding names", "sentence", delay=2) as bar:
            for start in range(0, len(texts), _TEXTS_AT_ONCE):
                found += self._find(texts[start : start + _TEXTS_AT_ONCE])
                bar.update(len(found) - bar.n)
        return found

    def _find(self, texts: Sequence[str]) -> Iterator[FoundNames]:
        offsets, windows = zip(*self._windows(texts), strict=True)
        flat = [window for own in windows for window in own]
        order = sorted(range(len(flat)), key=lambda number: len(flat[number].ids))
        batches = list(fill_batches(order, (len(flat[number].ids) for number in order), self.prediction_tokens))
        results = side_by_side(lambda batch: self._logits([flat[n] for n in batch]), batches, self.device)
        tags, cues = (self.to_host(torch.cat(part)) for part in zip(*results, strict=True))
        scores = dict(zip(order, tags.log_softmax(1).split([len(flat[n].ids) for n in order]), strict=True))
        cue_of = dict(zip(order, cues.sigmoid().tolist(), strict=True))

        counts = list(map(len, windows))
        numbers = [range(start, start + count) for start, count in zip(starts_of(counts), counts, strict=True)]
        joined = [np.concatenate([scores[n].numpy()[flat[n].kept] for n in own]) for own in numbers]
        for names, places, own in zip(best_names(joined), offsets, numbers, strict=True):
            yield FoundNames(
                [(places[start][0], places[end - 1][1]) for start, end in names], max(map(cue_of.__getitem__, own))
            )

    def _windows(self, texts: Sequence[str]) -> Iterator[tuple[list[Span], list[_Window]]]:
        """For each text, its tokens' offsets and its windows."""
        for text, encoding in zip(texts, self.tokenizer.encode(texts), strict=True):
            ids, offsets = encoding.ids, encoding.offsets
            capitals = [text[start : start + 1].isupper() for start, _ in offsets]
            step = _WINDOW if len(ids) <= _WINDOW else _WINDOW - 2 * _MARGIN
            windows = []
            for start in range(0, max(1, len(ids)), step):
                read = slice(max(0, start - _MARGIN), start + step + _MARGIN)
                wrapped = np.array([self.tokenizer.first, *ids[read], self.tokenizer.last], dtype=np.int32)
                kept = slice(1 + start - read.start, 1 + min(len(ids), start + step) - read.start)
                windows.append(_Window(wrapped, np.array([False, *capitals[read], False]), kept))
            yield offsets, windows

    def _logits(self, windows: Sequence[_Window]) -> tuple[Tensor, Tensor]:
        """Those of each token's tags [tokens, tags], and that each window states a relation [windows]."""
        lengths = [len(window.ids) for window in windows]
        count, segments = sum(lengths), segment_ids(lengths)
        filler = -count % ROW_MULTIPLE or ROW_MULTIPLE
        rows, first = np.arange(count), starts_of(lengths)[segments]
        last = first + np.array(lengths)[segments] - 1
        capitals = self.on_device(np.pad(np.concatenate([window.capitals for window in windows]), (0, filler)))
        with self.encoder_precision():
            states = pad(self.trunk.states([window.ids for window in windows]), (0, 0, 0, filler))
            hidden = self.projection(self.dropout(states)).float() + capitals[:, None] * self.capital
            for dilation, norm, convolution in zip(_DILATIONS, self.norms, self.convolutions, strict=False):
                # Beyond its ends a window repeats its start or end token, so it never sees its neighbour.
                taps = np.clip(rows[:, None] + [-dilation, 0, dilation], first[:, None], last[:, None])
                tapped = self.on_device(np.pad(taps, ((0, filler), (0, 0))).ravel())
                around = norm(hidden).to(states.dtype).index_select(0, tapped).view(len(hidden), -1)
                hidden = hidden + self.dropout(gelu(convolution(around)))
        logits = self.tagger(self.norms[-1](hidden[:count]))
        return logits[:, :TAGS], log_sum_exp_pool(logits[:, TAGS:] - 4, self.on_device(segments), len(windows))[:, 0]

    def plan_training(self, train: Split) -> TrainingPlan:
        """A document's entities are all its names. If it is `labelled`, its links say whether it states a relation."""
        examples = list(self._examples(train.documents))
        return TrainingPlan(
            self.config.epochs or 1,
            lambda rng: rng.permutation(len(examples)).tolist(),
            lambda indices, _: [[examples[index] for index in indices]],
        )

    def _examples(self, documents: Sequence[Document]) -> Iterator[_Example]:
        for document, (offsets, windows) in zip(documents, self._windows([d.text for d in documents]), strict=True):
            if offsets:
                names = spans_in_tokens(
                    [(one.start, one.end) for one in document.entities], *zip(*offsets, strict=True)
                )
                tags, done = tags_of(len(offsets), names), 0
                for window in windows:
                    own = np.full(len(window.ids), _IGNORED)
                    own[window.kept] = tags[done : done + len(own[window.kept])]
                    done += len(own[window.kept])
                    known = document.labelled and len(windows) == 1
                    yield _Example(window, own, float(bool(document.links)) if known else np.nan)

    def forward(self, batch: Sequence[_Example]) -> Tensor:
        tags, cues = self._logits([example.window for example in batch])
        targets = self.on_device(np.concatenate([example.tags for example in batch]))
        stated = self.on_device(np.array([example.states_relation for example in batch], dtype=np.float32))
        cue_loss = binary_cross_entropy_with_logits(
            cues, stated.nan_to_num(), (~stated.isnan()).float(), reduction="sum"
        )
        return cross_entropy(tags, targets, ignore_index=_IGNORED, reduction="sum") + cue_loss

    def answers(self, split: Split) -> list[Answer]:
        return [frozenset(map(str, found.spans)) for found in self.find([one.text for one in split.documents])]

    def evaluate(self, split: Split) -> Evaluation:
        gold = {str(n): frozenset(str((e.start, e.end)) for e in d.entities) for n, d in enumerate(split.documents)}
        return score_answers(gold, dict(zip(gold, self.answers(split), strict=True)), self.schema)
