"""One graph from the answers for single pairs: both orders agree, and the best-supported reading wins a conflict."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ipre.corpus.kinship import KINSHIP, short_name
from ipre.inference.records import MOST_SUPPORTING, Prediction, Relation

_FAMILY = frozenset(["parent", "grandparent", "uncle", "sibling", "spouse", "in-law"])
# The kinds of one pair that a kind rules out. IPRE's 喜欢 goes with lover.
_RULES_OUT = {
    **dict.fromkeys(_FAMILY, _FAMILY | {"lover"}),
    "lover": _FAMILY | {"lover"},
    "teacher": frozenset(["teacher"]),
    "friend": frozenset(["friend"]),
}
# IPRE has a word for every reverse of these, so the silence of one order speaks against the other.
_ALWAYS_MUTUAL = frozenset(["parent", "sibling", "spouse", "teacher", "friend"])
_LEAST_REVERSE = 0.25
# One sentence that states a relation speaks for this many that name the pair.
_SENTENCES_A_STATEMENT = 6


class _Fact(NamedTuple):
    """A kind of relation in one direction, with the relations that say so in each order of the pair."""

    probability: float
    kind: str
    pairs: tuple[Prediction, Prediction]
    relations: tuple[list[Relation], list[Relation]]  # the most probable first


def one_graph(
    pairs: Sequence[Prediction],
    sentences: Sequence[int],
    relations: Sequence[str],
    threshold: float,
    usual_share: float | None = None,
) -> list[Prediction]:
    """The related pairs, with the facts over `threshold` that no surer fact contradicts.

    `pairs` holds both orders of each pair with even their unlikely relations, all of IPRE's schema, which `relations`
    names; `sentences` counts what was read for each. Given the `usual_share` of related pairs that the model was
    trained on, all odds are lowered as far as these pairs fall short of it.
    """
    by_people = {(pair["head"], pair["tail"]): pair for pair in pairs}
    facts = [
        fact
        for pair, count in zip(pairs, sentences, strict=True)
        if pair["head"] < pair["tail"]
        for fact in _facts(pair, by_people[pair["tail"], pair["head"]], count)
    ]
    if usual_share is not None and pairs:
        share = (1 + sum(fact.probability > 0.5 for fact in facts)) / (len(pairs) / 2)
        facts = [fact._replace(probability=_lowered(fact.probability, share / usual_share)) for fact in facts]
    facts = [fact for fact in facts if fact.probability > threshold]
    graph = _Graph({short_name(name): name for name in relations})
    # Those who marry were often lovers first, so a marriage wins however sure the courtship is.
    married = {id(fact.pairs[0]) for fact in facts if fact.kind == "spouse" and fact.probability > 0.5}
    for fact in sorted(facts, key=lambda f: (f.kind == "lover" and id(f.pairs[0]) in married, -f.probability)):
        graph.add(fact)
    kept = ((pair, graph.relations.get((pair["head"], pair["tail"]))) for pair in pairs)
    return [pair | {"relations": own} for pair, own in kept if own]


def _facts(forward: Prediction, backward: Prediction, sentences: int) -> Iterator[_Fact]:
    sides: dict[tuple[str, int], tuple[list[Relation], list[Relation]]] = defaultdict(lambda: ([], []))
    for side, (pair, sign) in enumerate([(forward, 1), (backward, -1)]):
        for relation in pair["relations"]:
            kinship = KINSHIP[_name(relation)]
            sides[kinship.kind, sign * kinship.generation][side].append(relation)
    for (kind, _), both in sides.items():
        chances = [_any_of(own) for own in both]
        chance = sum(chances) / 2 if kind in _ALWAYS_MUTUAL else max(chances)
        # The best of hundreds of sentences looks sure by chance alone, unless others bear it out.
        stating = max(sum(s["probability"] > 0.5 for s in relation["sentences"]) for own in both for relation in own)
        share = 1.0 if stating == MOST_SUPPORTING else _SENTENCES_A_STATEMENT * max(1, stating) ** 2 / sentences
        yield _Fact(_lowered(chance, share), kind, (forward, backward), both)


def _lowered(probability: float, factor: float) -> float:
    """With its odds multiplied by the factor, if that is under 1."""
    kept = probability * min(1.0, factor)
    return kept / (kept + 1 - probability)


def _any_of(relations: Sequence[Relation]) -> float:
    """A doubt between 哥哥 and 弟弟 is none that the two are brothers, so their odds add."""
    odds = sum(one["probability"] / max(1 - one["probability"], 1e-4) for one in relations)
    return odds / (1 + odds)


def _name(relation: Relation) -> str:
    return short_name(relation["relation"])


class _Graph:
    def __init__(self, full_names: Mapping[str, str]) -> None:
        self._full_names = full_names
        self.relations: dict[tuple[str, str], list[Relation]] = defaultdict(list)
        self._kinds: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._parents: dict[str, dict[str, str]] = defaultdict(dict)  # each one's 生父 and 生母

    def add(self, fact: _Fact) -> None:
        """Take the fact in, unless one that is already in rules it out."""
        people = [(pair["head"], pair["tail"]) for pair in fact.pairs]
        if self._kinds[people[0]] & _RULES_OUT[fact.kind]:
            return
        options = [
            [one for one in own if self._is_free(*pair, _name(one))]
            for pair, own in zip(people, fact.relations, strict=True)
        ]
        if fact.kind == "parent" and any(own and not free for own, free in zip(fact.relations, options, strict=True)):
            return
        first = max((0, 1), key=lambda side: max((one["probability"] for one in options[side]), default=0))
        leading = options[first][0]
        chosen = {people[first]: leading}
        if (reverse := self._reverse(leading, options[1 - first], fact.kind)) is not None:
            chosen[people[1 - first]] = reverse
        self._kinds[people[0]].add(fact.kind)
        for (head, tail), relation in chosen.items():
            self.relations[head, tail].append(relation | {"probability": round(fact.probability, 4)})
            if _name(relation) in ("生父", "生母"):
                self._parents[head][_name(relation)] = tail

    def _reverse(self, leading: Relation, options: Sequence[Relation], kind: str) -> Relation | None:
        """What the other order says of the same fact, if IPRE has a word for it and the text shows which."""
        names = KINSHIP[_name(leading)].reverses
        if leading["relation"].endswith("喜欢"):
            names = ("喜欢",)
        fitting = [one for one in options if _name(one) in names]
        if fitting and (kind in _ALWAYS_MUTUAL or _any_of(fitting) >= _LEAST_REVERSE):
            return fitting[0]
        if len(names) == 1 and names[0] in self._full_names and (kind in _ALWAYS_MUTUAL or names == ("恋人",)):
            mirrored = [
                support | {"head": support["tail"], "tail": support["head"]} for support in leading["sentences"]
            ]
            return leading | {"relation": self._full_names[names[0]], "sentences": mirrored}
        return None

    def _is_free(self, child: str, parent: str, name: str) -> bool:
        """Nobody has two birth fathers or mothers, and nobody is their own ancestor."""
        if name not in ("生父", "生母"):
            return True
        ancestors, waiting = set(), [parent]
        while waiting:
            if (person := waiting.pop()) not in ancestors:
                ancestors.add(person)
                waiting += self._parents[person].values()
        return name not in self._parents[child] and child not in ancestors
