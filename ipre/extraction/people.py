"""Who is named where in a text: by the user's list, or by the tagger."""

from collections import Counter
from collections.abc import Sequence

from ipre.corpus.gazetteer import Gazetteer, folded, without_overlaps
from ipre.corpus.records import Span
from ipre.corpus.tagger import tag_names
from ipre.errors import first_few
from ipre.extraction.name_lists import Names, read_names
from ipre.utils.progress import log

Mention = tuple[Span, str]  # where, and who
_GLUED_ON = "道说笑问听见便又也都就与和及的在是于其因将曾向竟忙等们"


def find_people(sentences: Sequence[str], names: Names | None) -> list[list[Mention]]:
    if names is None:
        return _tagged(sentences)
    person_of = read_names(names)
    gazetteer = Gazetteer(person_of)
    found = [
        [(span, person_of[folded(text[slice(*span)])]) for span in without_overlaps(gazetteer.matches(text))]
        for text in sentences
    ]
    named = {person for mentions in found for _, person in mentions}
    if absent := [person for person in dict.fromkeys(person_of.values()) if person not in named]:
        log.warning("The text never names %s.", first_few(absent))
    return found


def _tagged(sentences: Sequence[str]) -> list[list[Mention]]:
    tagged = [list(tag_names(text)) for text in sentences]
    counts = Counter(text[slice(*span)] for text, spans in zip(sentences, tagged, strict=True) for span in spans)
    # The tagger glues a following word to a name (宝玉道), and misses in one place a name that it finds in another.
    glued = {name for name in counts if name[-1] in _GLUED_ON and counts[name[:-1]] >= counts[name]}
    everywhere = Gazetteer(name for name in counts if len(name) > 2 and name not in glued)
    found = []
    for text, spans in zip(sentences, tagged, strict=True):
        trimmed = [(start, end - (text[start:end] in glued)) for start, end in spans]
        found.append([(span, text[slice(*span)]) for span in without_overlaps([*trimmed, *everywhere.matches(text)])])
    return found
