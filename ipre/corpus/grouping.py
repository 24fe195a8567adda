"""From instances to bags."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ipre.corpus.instances import Instance
from ipre.corpus.mentions import lies_within, locate, splits_latin_word
from ipre.corpus.records import Answer, Bag, Sentence, Span
from ipre.corpus.splits import pair_key

_LONGEST_ENCLOSING_NAME = 20


def group_rows(rows: Sequence[Instance], per_sentence: bool, answers: Mapping[str, Answer] | None = None) -> list[Bag]:
    """One bag for each ordered pair, or for each row. A bag takes its id and its names from its first row.

    `answers` says what each label cell means; without it the bags have no labels.
    """
    groups: dict[object, list[Instance]] = defaultdict(list)
    for index, row in enumerate(rows):
        pair = _person(row.head_id, row.head), _person(row.tail_id, row.tail)
        groups[index if per_sentence else pair].append(row)
    longer = _LongerNames({name for row in rows for name in (row.head, row.tail)})

    bags = []
    for group in groups.values():
        bag = Bag(group[0].sentence.id, group[0].head, group[0].tail, ())
        sentences = [_placed(row, bag, longer) for row in group]
        if answers is not None:
            sentences = [s._replace(relations=answers[row.label]) for s, row in zip(sentences, group, strict=True)]
            bag = bag._replace(relations=frozenset().union(*(answers[row.label] for row in group)))
        bags.append(bag._replace(sentences=tuple(sentences)))
    return bags


def split_keys(rows: Sequence[Instance]) -> list[str]:
    """Each row's key for the dev split: the same for all the rows of a bag, and for those of its reverse."""
    named = {who for row in rows for who in ((row.head_id, row.head), (row.tail_id, row.tail)) if who[0]}
    name_of = dict(sorted(named))
    return [pair_key(name_of.get(row.head_id, row.head), name_of.get(row.tail_id, row.tail)) for row in rows]


def _person(person_id: str, name: str) -> tuple[str, str]:
    return person_id, "" if person_id else name.casefold()


class _LongerNames:
    """Finds the names that enclose another, in a time that does not grow with their number."""

    def __init__(self, names: set[str]) -> None:
        self._names = names
        # For each name, how many characters the longer names have before and after it.
        self._margins: dict[str, set[tuple[int, int]]] = defaultdict(set)
        for name in (name for name in names if len(name) <= _LONGEST_ENCLOSING_NAME):
            for start in range(len(name)):
                for end in range(start + 1, len(name) + bool(start)):
                    if name[start:end] in names:
                        self._margins[name[start:end]].add((start, len(name) - end))

    def around(self, name: str, text: str) -> Iterator[Span]:
        place = text.find(name) if name in self._margins else -1
        while place >= 0:
            for before, after in self._margins[name]:
                start, end = place - before, place + len(name) + after
                if start >= 0 and end <= len(text) and text[start:end] in self._names:
                    yield start, end
            place = text.find(name, place + 1)


def _placed(row: Instance, bag: Bag, longer: _LongerNames) -> Sentence:
    """The row's sentence, with offsets wherever a search for the bag's names alone would go wrong."""
    sentence, text = row.sentence, row.sentence.raw
    renamed = (row.head.casefold(), row.tail.casefold()) != (bag.head.casefold(), bag.tail.casefold())
    if renamed:
        bag = bag._replace(head=row.head, tail=row.tail)
    around = sorted({span for name in (bag.head, bag.tail) for span in longer.around(name, text)})
    if not around and not renamed:
        return sentence
    taken = [span for span in around if not splits_latin_word(span, text)]
    heads, tails, fault = locate(bag, sentence, taken)
    if fault:
        return sentence._replace(fault=fault) if renamed else sentence
    doubts = (
        f"the {role} '{name}' stands only inside '{text[slice(*span)]}', which the table also names"
        for role, name, given, spans in (
            ("head", bag.head, sentence.head_spans, heads),
            ("tail", bag.tail, sentence.tail_spans, tails),
        )
        for span in taken
        if not given and lies_within(spans[0], span)
    )
    return sentence._replace(head_spans=heads, tail_spans=tails, doubt=next(doubts, ""))
