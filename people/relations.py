"""Training the relation classifier: on exhaustive labels, and on what the distant corpora do label."""

import random
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ipre.corpus.kinship import KINSHIP, ipre_schema, short_name
from ipre.corpus.mentions import locate
from ipre.corpus.records import Bag, Sentence, Span, Split
from ipre.decision.keywords import KeywordMatcher, load_rules
from ipre.encoding.sentences import tokenize_bags
from ipre.extraction.context import with_context
from ipre.members.bag_plans import View, batches_of
from ipre.members.base import TrainingPlan
from ipre.members.one_pass import OnePassMember
from ipre.nn.losses import targets_of
from ipre.training.checkpoint import Progress
from ipre.utils.simplified import to_simplified
from people.corpora import Corpora
from people.fitting import fit
from people.labelled import Fact, Labelled

SCHEMA = ipre_schema()
_FULL = {short_name(name): name for name in SCHEMA.relations}
_PARENTS, _CHILDREN, _SPOUSES = ("生父", "生母"), ("儿子", "女儿"), ("现夫", "前夫", "未婚夫", "现妻", "前妻", "未婚妻")
_PEOPLE12 = {
    "夫妻": _SPOUSES,
    "父母": _PARENTS + _CHILDREN,
    "师生": ("老师", "学生"),
    "兄弟姐妹": ("哥哥", "弟弟", "姐姐", "妹妹"),
    "祖孙": ("爷爷", "奶奶", "外公", "孙子", "孙女"),
    "好友": ("朋友",),
    "情侣": ("恋人", "喜欢"),
}
_DISTANT_WEIGHT, _DISTANT_SHARE, _MOST_DISTANT = 0.5, 0.25, 150
_CHECKED_SHARE = 0.5
_LONGEST_DISTANT = 70
_MOST_UNRELATED = 10  # pairs of one text in one epoch
_IDLE_SHARE, _DOUBTFUL = 0.06, 0.02
_RARE, _SHORT = 150, 40
_RELATION_WORD = re.compile("[父母爸妈妻夫儿女子兄弟姐姊妹哥孙爷奶公婆叔伯舅姑姨侄甥婿媳嫂嫁娶婚师徒生友恋爱欢]")


class Order(NamedTuple):
    relations: tuple[str, ...]
    any_of: bool


class Pair(NamedTuple):
    bag: Bag
    orders: tuple[Order, Order | None]  # as given, and reversed; None where that is unknown

    @property
    def is_related(self) -> bool:
        return any(order and order.relations for order in self.orders)


class Example(NamedTuple):
    """One text with its pairs."""

    pairs: list[Pair]
    sentence: str  # without its context
    rate: float = 1.0  # how often an epoch draws it
    weight: float = 1.0
    is_hard: bool = False


def train_relations(
    member: OnePassMember,
    epochs: int,
    labelled: Sequence[Labelled],
    corpora: Corpora,
    states_relation: Mapping[str, float],
    scratch: Path,
) -> tuple[Progress, Split]:
    """The log, and the training pairs. `states_relation` is the name finder's word on each sentence."""
    examples = _with_rates([e for one in labelled if not one.is_validation for e in examples_of(one)], states_relation)
    examples += _distant(corpora, {one.text.text for one in labelled})
    held_out = [e for one in labelled if one.is_validation for e in examples_of(one)]
    dev = _split([e for e in held_out if any(p.is_related for p in e.pairs) or states_relation[e.sentence] > _DOUBTFUL])
    return fit(member, _plan(examples, member, epochs), dev, scratch), _split(examples)


def examples_of(labelled: Labelled) -> Iterator[Example]:
    """Each sentence with the pairs that it names and, after its context, with those that it does not."""
    sentences, stated, opens = zip(*labelled.sentences(), strict=True)
    for sentence, facts, excerpt in zip(sentences, stated, with_context(labelled.title, sentences, opens), strict=True):
        asked = [(sentence.text, sentence.spans, list(combinations(sentence.spans, 2)))]
        for text, spans, people in asked + ([excerpt] if excerpt else []):
            pairs = [
                Pair(_bag(text, spans[head], spans[tail]), _orders(head, tail, facts))
                for head, tail in people
                # The context may state what the sentence does not, and then neither answer would be right.
                if text == sentence.text or _between(head, tail, facts) or not _between(head, tail, labelled.facts)
            ]
            if pairs:
                yield Example(pairs, sentence.text, is_hard=labelled.is_hard)


def _between(head: str, tail: str, facts: Sequence[Fact]) -> list[Fact]:
    return [fact for fact in facts if {fact.head, fact.tail} == {head, tail}]


def _orders(head: str, tail: str, facts: Sequence[Fact]) -> tuple[Order, Order]:
    def order(first: str) -> Order:
        options = [f.forward if f.head == first else f.backward for f in _between(head, tail, facts)]
        return Order(tuple(name for own in options for name in own), any(len(own) > 1 for own in options))

    return order(head), order(tail)


def _bag(text: str, heads: tuple[Span, ...], tails: tuple[Span, ...]) -> Bag:
    head, tail = (max((text[slice(*span)] for span in spans), key=len) for spans in (heads, tails))
    return Bag("", head, tail, (Sentence("0", text, head_spans=heads, tail_spans=tails),))


def _with_rates(examples: Sequence[Example], states_relation: Mapping[str, float]) -> list[Example]:
    """Hard short text and rare relations come twice an epoch, and text that plainly states none comes seldom."""
    names = [{n for pair in e.pairs for order in pair.orders if order for n in order.relations} for e in examples]
    counts = {name: sum(name in own for own in names) for name in KINSHIP}

    def rate(example: Example, own: set[str]) -> float:
        chance = states_relation[example.sentence]
        if not own and not (example.is_hard and _RELATION_WORD.search(to_simplified(example.sentence))):
            return float(np.clip(10 * chance, _IDLE_SHARE, 1))
        is_short = len(example.pairs[0].bag.sentences[0].text) <= _SHORT
        return 1 + (any(counts[name] < _RARE for name in own) or (example.is_hard and is_short and not own))

    return [example._replace(rate=rate(example, own)) for example, own in zip(examples, names, strict=True)]


def _distant(corpora: Corpora, labelled: set[str]) -> list[Example]:
    """Related pairs only, in short sentences that hold a keyword of the relation, and few of each label."""
    found: list[tuple[str, Bag, Order, Order | None]] = []
    for bag in corpora.ipre_lite.bags:
        if len(names := tuple(map(short_name, bag.relations or ()))) == 1:
            for sentence in bag.sentences[:2]:
                found.append((names[0], bag._replace(sentences=(sentence,)), Order(names, False), None))
    for head, tail, relation, text in corpora.people12:
        if relation in _PEOPLE12:
            found.append(
                (relation, Bag("", head, tail, (Sentence("0", text),)), Order(_PEOPLE12[relation], True), None)
            )
    for record in corpora.records("duie-people/train.jsonl"):
        for head, kind, tail in record["relations"]:
            orders = (_PARENTS, _CHILDREN) if kind == "parent" else (_SPOUSES, _SPOUSES)
            bag = Bag("", head, tail, (Sentence("0", record["text"]),))
            found.append((kind, bag, Order(orders[0], True), Order(orders[1], True)))

    rules, counts, examples = (
        KeywordMatcher(load_rules("auto", SCHEMA)),
        dict.fromkeys((label for label, *_ in found), 0),
        [],
    )
    for label, bag, forward, backward in random.Random(0).sample(found, len(found)):
        (sentence,) = bag.sentences
        if (
            (backward or counts[label] < _MOST_DISTANT)
            and len(sentence.text) <= _LONGEST_DISTANT
            and sentence.text not in labelled
            and not locate(bag, sentence).fault
            and rules.supported(frozenset([_FULL[forward.relations[0]]]), bag, sentence)
            and not corpora.is_held_out(sentence.text)
        ):
            counts[label] += 1
            # DuIE's labels were checked against their sentences; the others' were not.
            rate, weight = (_CHECKED_SHARE, 1.0) if backward else (_DISTANT_SHARE, _DISTANT_WEIGHT)
            examples.append(Example([Pair(bag, (forward, backward))], sentence.text, rate, weight))
    return examples


def _split(examples: Sequence[Example]) -> Split:
    """Each order whose answer is certain, as a bag."""
    bags: list[Bag] = []
    for pair in (pair for example in examples for pair in example.pairs):
        for bag, order in zip((pair.bag, pair.bag.reversed()), pair.orders, strict=True):
            if order and not order.any_of:
                bags.append(
                    bag._replace(id=str(len(bags)), relations=frozenset(map(_FULL.__getitem__, order.relations)))
                )
    return Split("pairs", bags, "pair")


def _plan(examples: Sequence[Example], member: OnePassMember, epochs: int) -> TrainingPlan:
    rates = np.array([example.rate for example in examples])

    def epoch(rng: np.random.Generator) -> list[int]:
        times = np.floor(rates + rng.random(len(rates))).astype(int)
        drawn: list[int] = rng.permutation(np.repeat(np.arange(len(rates)), times)).tolist()
        return drawn

    def views(example: Example, rng: np.random.Generator) -> Iterator[View]:
        unrelated = [pair for pair in example.pairs if not pair.is_related]
        pairs = [pair for pair in example.pairs if pair.is_related]
        pairs += [unrelated[n] for n in rng.permutation(len(unrelated))[:_MOST_UNRELATED]]
        read = member.reader(rng)
        for pair, sentences in zip(pairs, tokenize_bags([pair.bag for pair in pairs], member.tokenizer), strict=True):
            given = read(sentences)
            for order, readings in zip(pair.orders, (given, [one.reversed() for one in given]), strict=True):
                if order is not None and readings:
                    (target,) = targets_of([frozenset(map(_FULL.__getitem__, order.relations))], SCHEMA)
                    yield View(readings, target, order.any_of, example.weight)

    def batches(indices: Sequence[int], rng: np.random.Generator) -> list[list[View]]:
        return batches_of([list(views(examples[index], rng)) for index in indices], member.config)

    return TrainingPlan(epochs, epoch, batches)
