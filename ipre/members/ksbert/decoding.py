"""From KSBERT's logits to entities and relations, in memory that does not grow with the sentence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from torch import Tensor

from ipre.corpus.records import Document, Entity, Link, Span
from ipre.errors import first_few
from ipre.members.ksbert.lexicon import cross, overlap
from ipre.members.ksbert.network import Ksbert, Located
from ipre.members.ksbert.views import Spans, View, as_spans, sliding, whole_views
from ipre.utils.batching import fill_batches
from ipre.utils.progress import log, progress_bar

MOST_PAIRED = 100
_ROWS_AT_ONCE = 1024
_DOCUMENTS_AT_ONCE = 512


@dataclass
class _Findings:
    """Gathered over a document's windows; the higher score wins where they overlap."""

    entities: dict[Span, tuple[float, str]] = field(default_factory=dict)
    links: dict[tuple[Span, Span, str], float] = field(default_factory=dict)
    crowded: bool = False


def extract_documents(network: Ksbert, documents: Sequence[Document]) -> list[Document]:
    """The documents with the entities and relations that the network finds, in windows where they are long."""
    config = network.config
    findings = [_Findings() for _ in documents]
    long = []
    with progress_bar(len(documents), "Extracting", "sentence", delay=2) as bar:
        for start in range(0, len(documents), _DOCUMENTS_AT_ONCE):
            texts = [document.text for document in documents[start : start + _DOCUMENTS_AT_ONCE]]
            windows = []
            for number, whole in enumerate(whole_views(texts, network.tokenizer), start):
                windows += [(view, number) for view in sliding(whole, config.max_tokens)]
                long += [documents[number].id] if len(whole.offsets) > config.max_tokens else []
            windows.sort(key=lambda pair: len(pair[0].ids))
            for group in fill_batches(windows, (len(view.ids) for view, _ in windows), network.prediction_tokens):
                states = network.hidden_states([view for view, _ in group]).split([len(view.ids) for view, _ in group])
                for (view, number), hidden in zip(group, states, strict=True):
                    _read_window(network, documents[number], view, hidden, findings[number])
            bar.update(len(texts))
    if long:
        log.warning(
            "Row %s: over %d tokens, so a relation is found only within a window.", first_few(long), config.max_tokens
        )
    if crowded := [document.id for document, found in zip(documents, findings, strict=True) if found.crowded]:
        log.warning("Row %s: only the %d surest entities of a sentence are paired.", first_few(crowded), MOST_PAIRED)
    return [_assemble(network, document, found) for document, found in zip(documents, findings, strict=True)]


def _candidates(network: Ksbert, document: Document, view: View) -> Spans:
    """Every span up to the longest, and the dictionary's entries however long."""
    first, last = int(view.offsets[0, 0]), int(view.offsets[-1, 1])
    entries = as_spans(list(network.lexicon.gazetteer.matches(document.text[first:last]))) + first
    spans = np.unique(np.concatenate([view.all_spans(network.lexicon.max_span), entries[view.holds(entries)]]), axis=0)
    if document.words:
        words = as_spans(document.words)
        spans = spans[np.isin(spans[:, 0], words[:, 0]) & np.isin(spans[:, 1], words[:, 1])]
    # Spans with the same tokens score alike, so only the widest of them is a candidate.
    spans = spans[np.argsort(spans[:, 0] - spans[:, 1], kind="stable")]
    return spans[np.unique(view.in_tokens(spans) @ np.array([len(view.ids), 1]), return_index=True)[1]]


def _read_window(network: Ksbert, document: Document, view: View, hidden: Tensor, found: _Findings) -> None:
    candidates = _candidates(network, document, view)
    located = Located.of([view], [candidates])
    accepted = []
    for rows in _chunks(len(candidates)):
        logits = network.to_host(network.entity_logits(hidden, located.take(rows)))
        scores, types = (part.numpy() for part in logits.softmax(1).max(1))
        accepted += [(float(scores[row]), rows.start + int(row), int(types[row])) for row in np.flatnonzero(types)]
    accepted.sort(reverse=True)
    spans: list[Span] = [(start, end) for start, end in candidates.tolist()]
    for score, index, kind in accepted:
        entity = score, network.schema.entities[kind - 1]
        found.entities[spans[index]] = max(entity, found.entities.get(spans[index], entity))

    found.crowded |= len(accepted) > MOST_PAIRED
    paired = [index for _, index, _ in accepted[:MOST_PAIRED]]
    sureness = np.zeros(len(candidates))
    sureness[paired] = [score for score, _, _ in accepted[:MOST_PAIRED]]
    pairs = as_spans([(head, tail) for head in paired for tail in paired if head != tail])
    for rows in _chunks(len(pairs)):
        scores = network.to_host(network.relation_logits(hidden, located, pairs[rows])).sigmoid().numpy()
        # The relation layer has only ever seen true entities, so its answer holds as far as both spans are.
        scores = scores * sureness[pairs[rows]].prod(axis=1, keepdims=True)
        for row, column in np.argwhere(scores >= network.config.relation_threshold).tolist():
            head, tail = pairs[rows][row]
            key = spans[head], spans[tail], network.schema.relations[column]
            found.links[key] = max(float(scores[row, column]), found.links.get(key, 0.0))


def _assemble(network: Ksbert, document: Document, found: _Findings) -> Document:
    clash = cross if network.lexicon.overlapping else overlap
    kept = []
    kept_at: list[list[Span]] = [[] for _ in document.text]
    for span in sorted(found.entities, key=lambda span: (-found.entities[span][0], span)):
        covered = kept_at[slice(*span)]
        if network.lexicon.crossing or not any(clash(span, other) for here in covered for other in here):
            kept.append(span)
            for here in covered:
                here.append(span)
    number = {span: index for index, span in enumerate(sorted(kept))}
    entities = [Entity(document.text[slice(*s)], found.entities[s][1], *s, found.entities[s][0]) for s in number]

    signatures = set(network.lexicon.signatures)
    links: dict[tuple[str, int, int], float] = {}
    for (head, tail, relation), score in found.links.items():
        if head in number and tail in number:
            pair = number[head], number[tail]
            orders = [pair, pair[::-1]] if relation in network.schema.symmetric else [pair]
            if any((entities[first].type, relation, entities[second].type) in signatures for first, second in orders):
                key = (relation, *min(orders))
                links[key] = max(score, links.get(key, 0.0))
    return document._replace(entities=tuple(entities), links=tuple(Link(*key, s) for key, s in sorted(links.items())))


def _chunks(count: int) -> Iterator[slice]:
    return (slice(start, start + _ROWS_AT_ONCE) for start in range(0, count, _ROWS_AT_ONCE))
