"""Which of a text's names are one person: short forms, courtesy names and the like."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from ipre.corpus.gazetteer import folded
from ipre.corpus.records import Span
from ipre.corpus.tagger import SURNAME
from ipre.utils.simplified import to_simplified

Names = Sequence[tuple[str, Sequence[Span]]]  # a document's title and sentences, each with the spans of its names
_ALSO_CALLED = re.compile(
    "(?:^|[，,（(；;。、 又亦也后一])"
    "(?:[名讳]|[本原又别笔艺小乳学初幼全化曾用谱法英文改更易]{1,2}名|[表小别自又一晚法道谥庙]?[字号]"
    '|[世人又别亦自简昵]称|绰号|外号|又[作译]|一作|是为|即(?!位))[为叫作曰：:]?[“「"]?$'
)
_KIN = re.compile("[父母妻夫兄弟姐妹儿孙师友]|[有生之其长次]子|[有生之其长次]女")
_RULER = re.compile("(?:[帝宗祖后妃]|公主|..王)$")
_LATIN_IN_BRACKETS = re.compile("[（(](?:..?[文语][名]?[：:] ?)?")
# Many people go by each of these, so one says nothing of another document's.
_SHARED = re.compile(
    ".|[老小阿大].|.{1,2}(?:氏|某某?|姓|夫人|太太|先生|女士|小姐|皇后|太后|贵?妃|[母父公生爷哥姐叔伯婶嫂])"
)
# A consort's life calls her by each of her ranks in turn.
_CONSORT = re.compile(".*?(.)(?:氏|夫人|皇?太后|[皇王]?后|[贵王]?妃)")
_PARTS = re.compile("[^ ·]+")
_REGNAL = re.compile("[一二三四五六七八九十]+世$|大帝$")
_FARTHEST_INTRODUCTION = 60
_LONGEST_LIFE = 60  # sentences


def people_of(documents: Sequence[Names]) -> list[dict[str, str]]:
    """For each document, the person that each of its names stands for. A person goes by their fullest name."""
    found = list(map(_within_document, documents))
    spelling: dict[str, str] = {}
    homes: dict[str, list[int]] = defaultdict(list)
    for number, own in enumerate(found):
        for person in dict.fromkeys(own.values()):
            spelling.setdefault(_key(person), person)
            homes[_key(person)].append(number)

    def across_documents(person: str, number: int) -> str:
        key = _key(person)
        return f"{person}#{number + 1}" if len(homes[key]) > 1 and _SHARED.fullmatch(key) else spelling[key]

    return [{name: across_documents(person, n) for name, person in own.items()} for n, own in enumerate(found)]


def _within_document(sentences: Names) -> dict[str, str]:
    counts = Counter(text[slice(*span)] for text, spans in sentences for span in spans)
    spelling: dict[str, str] = {}
    for name, _ in counts.most_common():
        spelling.setdefault(_key(name), name)
    joined: dict[str, str] = {}

    def person(key: str) -> str:
        while key in joined:
            key = joined[key]
        return key

    def join(key: str, to: str) -> None:
        if key not in joined and person(to) != key:
            joined[key] = to

    for other, first in _introduced(sentences):
        join(other, first)
        if len(other) <= 2 and (surname := SURNAME.match(first)):
            join(surname[0] + other, first)
    for other, topic in _ranks_of_topic(sentences, list(spelling)):
        join(other, topic)
    fits: dict[str, list[str]] = defaultdict(list)
    for key in spelling:
        for short in _short_forms(key):
            fits[short].append(key)
    for short in sorted(spelling, key=len, reverse=True):
        if len(people := {person(key) for key in fits[short]} - {person(short)}) == 1:
            join(short, people.pop())
    return {name: spelling[person(_key(name))] for name in counts}


def _introduced(sentences: Names) -> Iterator[tuple[str, str]]:
    """Each name that the text gives as another one of the name before it, with that name."""
    for text, spans in sentences:
        for (start, end), (next_start, next_end) in pairwise(spans):
            first, other = _key(text[start:end]), _key(text[next_start:next_end])
            if next_start - end > _FARTHEST_INTRODUCTION:
                continue
            between = to_simplified(text[end:next_start])
            if not between and _RULER.search(first):
                yield first, other
            elif (_LATIN_IN_BRACKETS.fullmatch(between) and other.isascii()) or (
                _ALSO_CALLED.search(between) and not _KIN.search(between)
            ):
                yield other, first


def _ranks_of_topic(sentences: Names, names: Sequence[str]) -> Iterator[tuple[str, str]]:
    """In a text that opens with 全皇后, each of 全氏, 全夫人 and 全妃 with that name."""
    opening = [_key(text[slice(*spans[0])]) for text, spans in sentences[:2] if spans and spans[0][0] <= 3]
    if opening and len(sentences) <= _LONGEST_LIFE and (topic := _CONSORT.fullmatch(opening[0])):
        for name in names:
            if (rank := _CONSORT.fullmatch(name)) and rank[1] == topic[1] and name.startswith(rank[1]):
                yield name, opening[0]


def _short_forms(name: str) -> set[str]:
    if len(parts := _PARTS.findall(name)) > 1:
        bare = [_REGNAL.sub("", part) for part in parts]
        joint = "·" if "·" in name else " "
        return {*parts, *bare, joint.join([parts[0], parts[-1]]), joint.join(parts[:2]), joint.join(parts[-2:])} - {
            name
        }
    if _REGNAL.search(name):
        return {_REGNAL.sub("", name)}
    if name.isascii() or _SHARED.fullmatch(name):
        return set()
    forms = {name[:-1]} if len(name) > 2 and name.endswith("儿") else set()
    if (surname := SURNAME.match(name)) and len(name) - surname.end() in (1, 2):
        forms |= {surname[0], name[surname.end() :]}
    elif len(name) in (2, 3):
        forms.add(name[1:])
    elif len(name) in (4, 5):  # a Japanese name, or a surname of two characters
        forms |= {name[:2], name[-2:]}
    return forms - {""}


def _key(name: str) -> str:
    return folded(to_simplified(name))
