"""Where the people of a user's list are named."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from ipre.corpus.gazetteer import Gazetteer, folded, without_overlaps
from ipre.corpus.records import Span
from ipre.errors import first_few
from ipre.extraction.aliases import name_key, namesake, short_forms
from ipre.extraction.context import Mention, Named
from ipre.utils.progress import log


def listed_people(
    person_of: Mapping[str, str],
    numbers: Sequence[int],
    documents: Sequence[Sequence[str]],
    tagged: Sequence[Sequence[Sequence[Span]]],
) -> list[list[Named]]:
    """Each numbered document's sentences with their listed people. `tagged` has the name finder's spans, if any.

    A name matches in either script, and 王氏#2 stands for 王氏 in the second document.
    """
    in_either_script = {name_key(spelling): person for spelling, person in person_of.items()}
    gazetteer = Gazetteer([*in_either_script, *(key.rpartition("#")[0] for key in in_either_script)])

    def mentions(text: str, number: int) -> list[Mention]:
        key, people = name_key(text), {}
        for start, end in gazetteer.matches(key):
            name = key[start:end]
            # Two who are listed apart, as 于明 and 於明 may be, stay apart.
            person = person_of.get(folded(text[start:end])) or in_either_script.get(name)
            if person := in_either_script.get(namesake(name, number), person):
                people[start, end] = person
        return [(span, people[span]) for span in without_overlaps(people)]

    found = [
        _with_single_characters([Named(text, mentions(text, number)) for text in texts], spans)
        for number, texts, spans in zip(numbers, documents, tagged, strict=True)
    ]
    named = {person for document in found for one in document for _, person in one.mentions}
    if absent := [person for person in dict.fromkeys(person_of.values()) if person not in named]:
        log.warning("The text never names %s.", first_few(absent))
    return found


def _with_single_characters(document: list[Named], tagged: Sequence[Sequence[Span]]) -> list[Named]:
    """Listed, 操 for 曹操 would match all over. So it counts where it is tagged, if only one person fits."""
    fits: dict[str, set[str]] = defaultdict(set)
    for name, person in {(one.text[slice(*span)], person) for one in document for span, person in one.mentions}:
        for short in short_forms(name_key(name)):
            fits[short].add(person)

    def completed(one: Named, spans: Sequence[Span]) -> Named:
        taken = {place for span, _ in one.mentions for place in range(*span)}
        single = ((start, end) for start, end in spans if end - start == 1 and start not in taken)
        fitting = ((span, fits[name_key(one.text[span[0]])]) for span in single)
        return Named(one.text, sorted([*one.mentions, *((span, min(own)) for span, own in fitting if len(own) == 1)]))

    return list(map(completed, document, tagged))
