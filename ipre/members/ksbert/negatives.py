"""The negative spans, which are labelled "no entity"."""

import re
from collections.abc import Sequence

import numpy as np
import rjieba

from ipre.config.member import KsbertConfig
from ipre.corpus.mentions import NAME_DOTS
from ipre.corpus.records import Span
from ipre.corpus.tagger import tag_names
from ipre.members.ksbert.lexicon import Lexicon, Word
from ipre.members.ksbert.views import Example, Spans, as_spans

_NEVER_IN_A_NAME = re.compile(rf"[^\w\s{NAME_DOTS}'’-]|[的了着]")
# jieba files some names as common nouns, but none of them this often.
_EVERYDAY = 1000
# F1 peaks where a span is accepted well below even odds.
_RECALL_FAVOURED = 3


def confusable_spans(text: str, words: Sequence[Word], lexicon: Lexicon, only_two_marked: bool) -> list[Span]:
    """The nouns, those most like a dictionary entry first."""
    if not lexicon.entries or not lexicon.chinese:
        return []
    nouns = [(word.start, word.end) for word in words if word.tag.startswith("n") or word.tag == "vn"]
    if only_two_marked:
        # Any other noun might be a third person, whom the data does not mark.
        common = {(word.start, word.end) for word in words if word.tag in ("n", "vn")}
        names = [*lexicon.gazetteer.matches(text), *tag_names(text)]
        nouns = [
            (start, end)
            for start, end in nouns
            if (start, end) in common
            and rjieba.suggest_freq(text[start:end]) >= _EVERYDAY
            and not any(first < end and start < last for first, last in names)
        ]
    return [nouns[index] for index in lexicon.most_similar_first([text[slice(*noun)] for noun in nouns])]


def cannot_be_names(text: str, spans: Spans) -> Spans:
    """The spans that hold punctuation or a particle."""
    marks = np.array([match.start() for match in _NEVER_IN_A_NAME.finditer(text)], dtype=np.int64)
    return spans[np.searchsorted(marks, spans[:, 1]) > np.searchsorted(marks, spans[:, 0])]


def with_negatives(
    example: Example, confusable: Spans, others: Spans, config: KsbertConfig, rng: np.random.Generator
) -> Example:
    """Add the most confusable spans, then random ones of `others`, up to `negative_entities`."""
    view, entities = example.view, example.spans

    def keys(spans: Spans) -> Spans:
        # By tokens, because two spans with the same tokens cannot be told apart.
        return view.in_tokens(spans) @ np.array([len(view.ids), 1])

    total = config.negative_entities
    lexical = confusable[view.holds(confusable) & ~np.isin(keys(confusable), keys(entities))]
    lexical = lexical[: round(total * (1 - config.random_negatives))]
    others = others[~np.isin(keys(others), keys(np.concatenate([entities, lexical])))]
    only_nouns = len(confusable) and not config.random_negatives
    drawn = as_spans(rng.permutation(others)[: 0 if only_nouns else total - len(lexical)])
    weights = np.ones(len(entities) + len(lexical) + len(drawn), dtype=np.float32)
    # A drawn span stands for those that were not drawn. Else long sentences would teach that entities are common.
    weights[len(weights) - len(drawn) :] = max(1, len(others) / max(1, len(drawn)) / _RECALL_FAVOURED)
    spans = np.concatenate([entities, lexical, drawn])
    return example._replace(spans=spans, types=np.pad(example.types, (0, len(spans) - len(entities))), weights=weights)
