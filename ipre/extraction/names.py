"""Where names stand in a document: by the learned name finder or, without its encoder, by jieba."""

from collections import Counter
from collections.abc import Sequence

from ipre.corpus.gazetteer import Gazetteer, without_overlaps
from ipre.corpus.records import Span
from ipre.corpus.tagger import tag_names

_GLUED_ON = "道说笑问听见便又也都就与和及的在是于其因将曾向竟忙等们"
# A word is a name throughout a document if this share of its places is tagged, and nowhere if under the second.
_EVERYWHERE, _NOWHERE = 0.5, 0.2
_MANY_TIMES = 5


def consistent_names(texts: Sequence[str], tagged: Sequence[Sequence[Span]]) -> list[list[Span]]:
    """The names of one document's sentences, with each word treated alike wherever it stands."""
    counts = Counter(text[slice(*span)] for text, spans in zip(texts, tagged, strict=True) for span in spans)
    # A rare name that is a frequent one and one more character, such as 宝玉道, is a slip.
    slips = {
        name
        for name in counts
        if name[-1] in _GLUED_ON and len(name) > 2 and counts[name[:-1]] >= _MANY_TIMES * counts[name]
    }
    known = Gazetteer(name for name in counts if len(name) > 1 and name not in slips)
    trimmed, missed = [], []
    for text, spans in zip(texts, tagged, strict=True):
        trimmed.append([(start, end - (text[start:end] in slips)) for start, end in spans])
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
