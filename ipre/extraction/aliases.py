"""Which of a text's names are one person: short forms, courtesy names and the like."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from ipre.corpus.gazetteer import folded
from ipre.corpus.records import Span
from ipre.corpus.tagger import SURNAME
from ipre.utils.simplified import to_simplified

Names = Sequence[tuple[str, Sequence[Span]]]  # a document's title and sentences, each with the spans of its names
_ALSO_CALLED = re.compile(
    "(?:^|[，,（(；;。、 又亦也后一])"
    "(?:[本原又别笔艺小乳学初幼全化曾用谱法英文改更易]{1,2}名|[表小别自又一晚法道谥庙]?[字号]"
    '|[世人又别亦自简昵]称|绰号|外号|又[作译]|一作)[为叫作曰：:]?[“「"]?$'
)
# These introduce another name only where nothing else stands between the two.
_THAT_IS = re.compile("[，,（(]?(?:单?名|讳)|(?:即位|继位|登基|称帝)?[，,（(](?:是为|即)")
_RELATIVE_IS = re.compile(".{0,10}(?:[父母妻夫兄弟姐妹哥儿孙亲师友]|[的之其长次儿孙妻]子|[的之其长次孙]女)[是为叫]?")
# After any of these, a further name is somebody else's.
_ANOTHER = re.compile(
    "[父母妻夫兄弟姐妹儿孙师友妾婢仆徒丫]|[有生之其长次幼独养义公一二两三四五][子女]|[庶所]出|[一两那这][个位人]"
)
_RULER = re.compile("(?:[帝宗祖后妃]|公主|..王)$")
_KING = re.compile("[帝宗祖王]$")
_LATIN_IN_BRACKETS = re.compile("[（(](?:..?[文语][名]?[：:] ?)?")
# Many people go by each of these, so one says nothing of another document's.
_SHARED = re.compile(
    ".|[老小阿大].|.{1,2}(?:氏|某某?|姓|夫人|太太|先生|女士|公子|姑娘|老[爷爹]|小姐|皇后|太后|贵?妃|[母父公生爷哥姐叔伯婶嫂])"
)
# A consort's life calls her by each of her ranks in turn.
_CONSORT = re.compile(".*?(.)(?:氏|夫人|皇?太后|[皇王]?后|[贵王]?妃)")
_BY_HUSBAND = re.compile("(?:家的?|媳妇|娘子|夫人|太太|女人)$")
_NO_GIVEN_NAME = re.compile(f"[大小老阿一二三四五六七八九]|{SURNAME.pattern}")
_PARTS = re.compile("[^ ·]+")
_REGNAL = re.compile("[一二三四五六七八九十]+世$|大帝$")
_FARTHEST_INTRODUCTION = 60
_LONGEST_LIFE = 60  # sentences
# Names that meet in this many sentences are two people, whatever one sentence seems to say.
_MEETINGS = 4
_FREQUENT = 5  # sentences


def people_of(documents: Mapping[int, Names]) -> list[dict[str, str]]:
    """For each numbered document, the person that each of its names stands for, under their fullest name."""
    found = list(map(_within_document, documents.values()))
    spelling: dict[str, str] = {}
    homes: dict[str, list[int]] = defaultdict(list)
    for number, own in enumerate(found):
        for person in dict.fromkeys(own.values()):
            spelling.setdefault(name_key(person), person)
            homes[name_key(person)].append(number)

    def across_documents(person: str, number: int) -> str:
        key = name_key(person)
        return namesake(person, number) if len(homes[key]) > 1 and _SHARED.fullmatch(key) else spelling[key]

    numbered = zip(documents, found, strict=True)
    return [{name: across_documents(person, number) for name, person in own.items()} for number, own in numbered]


def namesake(name: str, document: int) -> str:
    """What the bearer of a common name is called, who is known only in one document."""
    return f"{name}#{document}"


def _within_document(sentences: Names) -> dict[str, str]:
    written = Counter(text[slice(*span)] for text, spans in sentences for span in spans)
    key_of = {name: name_key(name) for name, _ in written.most_common()}
    spelling = {key: name for name, key in reversed(key_of.items())}
    places: dict[str, set[int]] = defaultdict(set)
    for number, (text, spans) in enumerate(sentences):
        for span in spans:
            places[key_of[text[slice(*span)]]].add(number)
    relatives: dict[str, set[str]] = defaultdict(set)
    for first, between, other in _neighbours(sentences):
        if first != other and _RELATIVE_IS.fullmatch(between):
            relatives[first].add(other)
            relatives[other].add(first)
    joined: dict[str, str] = {}

    def person(key: str) -> str:
        while key in joined:
            key = joined[key]
        return key

    def join(key: str, to: str) -> None:
        is_relative = any(person(relative) == person(to) for relative in relatives[key])
        if key in spelling and key not in joined and person(to) != key and not is_relative:
            joined[key] = to

    for other, first in _introduced(sentences):
        if len(places[other] & places[first]) < _MEETINGS or _RULER.search(other):
            join(other, first)
            if len(other) <= 2:
                join((SURNAME.match(person(first)) or person(first))[0] + other, first)
    for other, topic in _ranks_of_topic(sentences, list(spelling)):
        join(other, topic)
    fits: dict[str, list[str]] = defaultdict(list)
    for key in spelling:
        if len(key) > 2 and key.endswith("儿") and key[:-1] in spelling:
            join(key, key[:-1])
        # Halves that meet in a sentence are two people who were tagged as one.
        if len(key) != 4 or places[key[:2]].isdisjoint(places[key[2:]]):
            for short in short_forms(key):
                fits[short].append(key)
    for short in sorted(spelling, key=len, reverse=True):
        credible = [key for key in fits[short] if _is_full_name(key, short, places)]
        rivals = [key for key in fits[short] if len(places[key]) > 1]
        if credible and len(people := {person(key) for key in credible + rivals} - {person(short)}) == 1:
            # 雨村 may have been introduced as the style of a mere 化, who is then 贾雨村 too.
            join(person(short) if _SHARED.fullmatch(person(short)) else short, people.pop())

    groups: dict[str, list[str]] = defaultdict(list)
    for key in spelling:
        groups[person(key)].append(key)
    # 甄 or 潘皇后 may open the text, but 甄士隐 or 潘淑 tells who is meant.
    called = {
        first: first if not _SHARED.fullmatch(first) else max(own, key=lambda key: _telling(key, first))
        for first, own in groups.items()
    }
    return {name: spelling[called[person(key_of[name])]] for name in written}


def _is_full_name(name: str, short: str, places: Mapping[str, set[int]]) -> bool:
    """What is tagged late and adds no surname to a frequent name, as 和平儿 does to 平儿, is a slip."""
    is_late = len(places[short]) >= _FREQUENT and min(places[name]) > min(places[short])
    surname = SURNAME.match(name)
    return not is_late or "·" in name or bool(surname and len(name) - surname.end() <= 2)


def _telling(name: str, first: str) -> tuple[bool, bool, bool]:
    is_own = not _SHARED.fullmatch(name)
    return is_own and (name[0] == first[0] or bool(SURNAME.match(name))), is_own and len(first) == 1, name == first


def _neighbours(sentences: Names) -> Iterator[tuple[str, str, str]]:
    """Each name, the text up to the next one if that is near, and the next."""
    for text, spans in sentences:
        for (start, end), (next_start, next_end) in pairwise(spans):
            if next_start - end <= _FARTHEST_INTRODUCTION:
                yield (
                    name_key(text[start:end]),
                    to_simplified(text[end:next_start]),
                    name_key(text[next_start:next_end]),
                )


def _introduced(sentences: Names) -> Iterator[tuple[str, str]]:
    """Each name that the text gives as another one of the name before it, with that name."""
    for first, between, other in _neighbours(sentences):
        if not between and _RULER.search(first):
            # 唐太宗李世民 and 孝定太后李氏 are one person each, but 汉武帝卫皇后 and 汉武帝王氏 are two.
            is_consort = _CONSORT.fullmatch(other) and (_KING.search(first) or not other.endswith("氏"))
            if not is_consort and not _RULER.search(other):
                yield first, other
        elif (
            (_LATIN_IN_BRACKETS.fullmatch(between) and other.isascii())
            or _THAT_IS.fullmatch(between)
            or (_ALSO_CALLED.search(between) and not _ANOTHER.search(between))
        ):
            yield other, first


def _ranks_of_topic(sentences: Names, names: Sequence[str]) -> Iterator[tuple[str, str]]:
    """In a text that opens with 全皇后, each of 全氏, 全夫人 and 全妃 with that name."""
    opening = [name_key(text[slice(*spans[0])]) for text, spans in sentences[:2] if spans and spans[0][0] <= 3]
    if opening and len(sentences) <= _LONGEST_LIFE and (topic := _CONSORT.fullmatch(opening[0])):
        for name in names:
            if (rank := _CONSORT.fullmatch(name)) and rank[1] == topic[1] and name.startswith(rank[1]):
                yield name, opening[0]


def short_forms(name: str) -> set[str]:
    """What a person with this name may be called for short."""
    if len(parts := _PARTS.findall(name)) > 1:
        bare = [_REGNAL.sub("", part) for part in parts]
        joint = "·" if "·" in name else " "
        return {*parts, *bare, joint.join([parts[0], parts[-1]]), joint.join(parts[:2]), joint.join(parts[-2:])} - {
            name
        }
    if _REGNAL.search(name):
        return {_REGNAL.sub("", name)}
    if name.isascii() or _SHARED.fullmatch(name) or _BY_HUSBAND.search(name):
        return set()
    if (surname := SURNAME.match(name)) and len(name) - surname.end() in (1, 2):
        familiar = set() if _NO_GIVEN_NAME.match(name[-1]) else {f"{name[-1]}哥", f"{name[-1]}姐"}
        return {surname[0], name[surname.end() :], *familiar}
    if len(name) in (2, 3):
        return {name[1:]}
    # A Japanese name, or a surname of two characters.
    return {name[:2], name[-2:]} if len(name) in (4, 5) else set()


def name_key(name: str) -> str:
    """The same in either script, letter case and width. It is as long as the name."""
    return folded(to_simplified(name))
