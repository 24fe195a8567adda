"""Where names stand in a document: by the learned name finder or, without its encoder, by jieba."""

import re
from collections import Counter
from collections.abc import Sequence

from ipre.corpus.gazetteer import Gazetteer, without_overlaps
from ipre.corpus.records import Span
from ipre.corpus.tagger import tag_names

_GLUED_ON = "道说笑问听见便又也都就与和及的在是于其因将曾向竟忙等们喜先央者方只正遂却乃已来去到看叫不"
# A word is a name throughout a document if this share of its places is tagged, and nowhere if under the second.
_EVERYWHERE, _NOWHERE = 0.5, 0.2
_MANY_TIMES = 5
_BARE = re.compile(r"[^\W_](?:.*[^\W_])?")


def consistent_names(texts: Sequence[str], tagged: Sequence[Sequence[Span]]) -> list[list[Span]]:
    """The names of one document's sentences, with each word treated alike wherever it stands."""
    tagged = list(map(_bare, texts, tagged))
    counts = Counter(text[slice(*span)] for text, spans in zip(texts, tagged, strict=True) for span in spans)
    parts = {name: _parts(name, counts) for name in counts}
    known = Gazetteer(name for name in counts if len(name) > 1 and parts[name] == [(0, len(name))])
    trimmed, missed = [], []
    for text, spans in zip(texts, tagged, strict=True):
        trimmed.append([(start + a, start + b) for start, end in spans for a, b in parts[text[start:end]]])
        taken = {place for span in trimmed[-1] for place in range(*span)}
        missed.append(without_overlaps(span for span in known.matches(text) if taken.isdisjoint(range(*span))))
    misses = Counter(text[slice(*span)] for text, spans in zip(texts, missed, strict=True) for span in spans)

    def share(text: str, span: Span) -> float:
        name = text[slice(*span)]
        return counts[name] / max(1, counts[name] + misses[name])

    return [
        sorted([s for s in own if share(text, s) >= _NOWHERE] + [s for s in others if share(text, s) >= _EVERYWHERE])
        for text, own, others in zip(texts, trimmed, missed, strict=True)
    ]


def _bare(text: str, spans: Sequence[Span]) -> list[Span]:
    """Without quotation marks or dots at their ends."""
    return [match.span() for span in spans if (match := _BARE.search(text, *span))]


def _parts(name: str, counts: Counter[str]) -> list[Span]:
    """The names within a tagged stretch. A rare one made of frequent ones, such as 宝玉道 or 晴雯麝月, is a slip."""

    def is_frequent(part: str) -> bool:
        return len(part) > 1 and counts[part] >= _MANY_TIMES * counts[name]

    for cut in range(2, len(name)):
        if is_frequent(name[:cut]) and is_frequent(name[cut:]):
            return [(0, cut), (cut, len(name))]
        if is_frequent(name[:cut]) and name[cut] in _GLUED_ON and len(name) - cut <= 2:
            return [(0, cut)]
    return [(0, len(name))]


def names_by_jieba(texts: Sequence[str]) -> list[list[Span]]:
    """The names of each sentence, from jieba's part-of-speech tags."""
    tagged = [list(tag_names(text)) for text in texts]
    counts = Counter(text[slice(*span)] for text, spans in zip(texts, tagged, strict=True) for span in spans)
    # The tagger glues a following word to a name (宝玉道), and misses in one place a name that it finds in another.
    glued = {name for name in counts if name[-1] in _GLUED_ON and counts[name[:-1]] >= counts[name]}
    everywhere = Gazetteer(name for name in counts if len(name) > 2 and name not in glued)
    return [
        without_overlaps([*((a, b - (text[a:b] in glued)) for a, b in spans), *everywhere.matches(text)])
        for text, spans in zip(texts, tagged, strict=True)
    ]
