"""From rows to bags."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from ipre.corpus.mentions import find_name, lies_within, locate
from ipre.corpus.readers.rows import Row
from ipre.corpus.records import Answer, Bag, Sentence

_LONGEST_ENCLOSING_NAME = 20


def group_rows(rows: Sequence[Row], per_sentence: bool, answers: Mapping[str, Answer] | None = None) -> list[Bag]:
    """One bag for each ordered pair, or for each row. A bag takes its id from its first row."""
    groups: dict[object, list[Row]] = defaultdict(list)
    for index, row in enumerate(rows):
        groups[index if per_sentence else (row.head.casefold(), row.tail.casefold())].append(row)
    longer = _longer_names({name for row in rows for name in (row.head, row.tail)})

    bags = []
    for group in groups.values():
        first = group[0]
        sentences = [r.sentence if answers is None else r.sentence._replace(relations=answers[r.label]) for r in group]
        answer = None if answers is None else frozenset().union(*(answers[row.label] for row in group))
        bag = Bag(first.sentence.id, first.head, first.tail, tuple(sentences), answer)
        if enclosing := longer.get(first.head, []) + longer.get(first.tail, []):
            bag = bag._replace(sentences=tuple(_placed(bag, sentence, enclosing) for sentence in sentences))
        bags.append(bag)
    return bags


def _longer_names(names: set[str]) -> dict[str, list[str]]:
    """For each name, the table's other names that contain it."""
    longer = defaultdict(list)
    for name in sorted(names):
        if len(name) <= _LONGEST_ENCLOSING_NAME:
            parts = {name[start:end] for start in range(len(name)) for end in range(start + 1, len(name) + 1)}
            for part in (parts & names) - {name}:
                longer[part].append(name)
    return longer


def _placed(bag: Bag, sentence: Sentence, enclosing: Iterable[str]) -> Sentence:
    present = [name for name in enclosing if name in sentence.raw]
    if not present:
        return sentence
    heads, tails, fault = locate(bag, sentence, present)
    if fault:
        return sentence
    doubts = [
        f"the {role} '{name}' stands only inside '{longer}', which the table also names"
        for role, name, given, spans in (
            ("head", bag.head, sentence.head_spans, heads),
            ("tail", bag.tail, sentence.tail_spans, tails),
        )
        for longer in present
        if not given and any(lies_within(spans[0], place) for place in find_name(longer, sentence.raw))
    ]
    return sentence._replace(head_spans=heads, tail_spans=tails, doubt=next(iter(doubts), ""))
