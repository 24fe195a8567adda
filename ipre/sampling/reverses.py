"""What a bag's label says of its reverse: whoever has a father is that man's son or daughter."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from ipre.corpus.records import NO_RELATION, Answer, Bag

_LEAST_COUNT, _LEAST_SHARE = 2, 0.15
_NA = ""


def reverse_answers(bags: Sequence[Bag], per_sentence: bool) -> list[Answer | None]:
    """For each bag, the relations of which its reverse has one; None where the data does not tell.

    They are learnt from the pairs that are labelled in both orders.
    """

    def key(head: str, tail: str, bag: Bag) -> tuple[str, str, str]:
        return head, tail, bag.sentences[0].raw if per_sentence else ""

    labelled = {key(bag.head, bag.tail, bag): bag.relations or {_NA} for bag in bags}
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for bag in bags:
        for name in bag.relations or {_NA}:
            counts[name].update(labelled.get(key(bag.tail, bag.head, bag), ()))
    usual = {
        name: {other for other, count in seen.items() if count >= max(_LEAST_COUNT, _LEAST_SHARE * seen.total())}
        for name, seen in counts.items()
    }

    def reverse(answer: Answer) -> Answer | None:
        options = [usual[name] for name in answer or {_NA}]
        names = frozenset().union(*options)
        if not all(options) or (_NA in names and len(names) > 1):
            return None
        return names - {_NA}

    reverses = {answer: reverse(answer) for answer in {bag.relations or NO_RELATION for bag in bags}}
    return [reverses[bag.relations or NO_RELATION] for bag in bags]
