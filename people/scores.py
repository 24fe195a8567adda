"""The figures of the model card.

python -m people.scores DATA [TASK]... [--model FOLDER] [--errors]

The tasks are wiki-people, duie-people, names, names-test, statements, statements-test, relations, novel and
agreement; by default all.
"""

import csv
import json
import random
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

import ipre
from ipre.corpus.kinship import KINSHIP, short_name
from ipre.extraction.pipeline import ExtractedPairs
from ipre.metrics.f1 import Score
from people.corpora import Corpora, read_json_lines
from people.labelled import LABELS, ROUNDS, Labelled, read_labels

_DIRECTED = ("parent", "grandparent", "uncle", "teacher")
# The words of the novel's list for parents, children and spouses, each with one relation of its kind.
_NOVEL_WORDS = {
    **dict.fromkeys(("父亲", "母亲", "父", "母"), "生父"),
    **dict.fromkeys(("儿子", "女儿"), "儿子"),
    **dict.fromkeys(("丈夫", "妻", "夫妻", "妾", "二房", "二夫人"), "现妻"),
}
Item = tuple[str, Hashable]  # its class comes first


def edge(first: str, kind: str, second: str) -> Item:
    """`second` is the elder, where the kind has one."""
    return kind, (first, second) if kind in _DIRECTED else frozenset([first, second])


def edge_of(head: str, relation: str, tail: str) -> Item:
    kinship = KINSHIP[short_name(relation)]
    return edge(head, kinship.kind, tail) if kinship.generation >= 0 else edge(tail, kinship.kind, head)


def answers(model: ipre.Model, text: Any, person_of: Mapping[str, str]) -> Iterator[tuple[str, str, str]]:
    """Head, relation and tail, each person under the labels' name for them where they have one."""
    for pair in model.extract(text):
        head, tail = (person_of.get(pair[role], pair[role]) for role in ("head", "tail"))
        yield from ((head, short_name(found["relation"]), tail) for found in pair["relations"])


def print_scores(title: str, gold: Sequence[set[Item]], found: Sequence[set[Item]], by_class: bool = True) -> None:
    counts: dict[str, list[int]] = defaultdict(lambda: [0, 0, 0])
    for wanted, said in zip(gold, found, strict=True):
        for column, items in enumerate((wanted & said, said, wanted)):
            for name in (name for kind, _ in items for name in ("all", kind)[: 1 + by_class]):
                counts[name][column] += 1
    print(f"\n| {title} | Precision | Recall | F1 | Gold |\n|---|---|---|---|---|")
    for name, own in sorted(counts.items(), key=lambda item: -item[1][2]):
        score = Score(*own)
        print(f"| {name} | {score.precision:.3f} | {score.recall:.3f} | {score.f1:.3f} | {score.gold} |")


def print_errors(texts: Iterable[str], gold: Sequence[set[Item]], found: Sequence[set[Item]]) -> None:
    for text, wanted, said in zip(texts, gold, found, strict=True):
        if wanted != said:
            print(f"\n{text}\n  missed: {sorted(map(str, wanted - said))}\n  wrong: {sorted(map(str, said - wanted))}")


def graphs(model: ipre.Model, corpora: Corpora, name: str, errors: bool) -> None:
    """Each text alone. Kinds that the corpus does not label are left out."""
    records = corpora.records(f"{name}/dev.jsonl")
    gold = [{edge(*relation) for relation in record["relations"]} for record in records]
    kinds, found = {kind for own in gold for kind, _ in own}, []
    for record in records:
        person_of = {alias: person for person, aliases in record["people"].items() for alias in aliases}
        found.append(
            {one for answer in answers(model, record["text"], person_of) if (one := edge_of(*answer))[0] in kinds}
        )
    print_errors((record["text"] for record in records), gold, found) if errors else None
    print_scores(name, gold, found)


def names(model: ipre.Model, corpora: Corpora, files: Sequence[str], errors: bool) -> None:
    records = [record for file in files for record in corpora.records(f"names/{file}.jsonl")]
    gold: list[set[Item]] = [
        {(r["source"], (start, r["text"][start:end])) for start, end in r["persons"]} for r in records
    ]
    found: list[set[Item]] = [set() for _ in records]
    for mention in model.find_people([record["text"] for record in records]):
        found[mention["row"] - 1].add((records[mention["row"] - 1]["source"], (mention["start"], mention["text"])))
    print_errors((record["text"] for record in records), gold, found) if errors else None
    print_scores("Names", gold, found)


def _people(labelled: Labelled) -> dict[str, str]:
    return {
        named.text[slice(*span)]: person for named in (labelled.title, labelled.text) for span, person in named.mentions
    }


def _wanted_and_said(model: ipre.Model, labelled: Labelled) -> tuple[set[Item], set[Item]]:
    """By relation, in both orders. Where the text leaves a choice, as between 哥哥 and 弟弟, either is right."""
    record = {"title": labelled.title.text, "text": labelled.text.text}
    said: set[Item] = {(name, (head, tail)) for head, name, tail in answers(model, [record], _people(labelled))}
    wanted: set[Item] = set()
    for fact in labelled.facts:
        for options, pair in ((fact.forward, (fact.head, fact.tail)), (fact.backward, (fact.tail, fact.head))):
            if options:
                wanted.add((next((name for name in options if (name, pair) in said), options[0]), pair))
    return wanted, said


def _is_wholly_right(labelled: Labelled, wanted: set[Item], said: set[Item]) -> bool:
    """Each fact is given as the text states it, and nothing of another kind or between other people.

    The reverse of a fact need only be of the right kind, since the text seldom gives the other one's sex.
    """
    stated = {(name, (f.head, f.tail)) for f in labelled.facts for name in f.forward} & wanted
    edges = [
        {edge_of(pair[0], name, pair[1]) for name, pair in own if isinstance(pair, tuple)} for own in (wanted, said)
    ]
    return stated <= said and edges[0] == edges[1]


def statements(model: ipre.Model, split: str, errors: bool) -> None:
    path = LABELS / "checks" / f"statements-{split}.jsonl"
    outcomes: dict[str, list[bool]] = defaultdict(list)
    for record, labelled in zip(read_json_lines(path), read_labels(path), strict=True):
        wanted, said = _wanted_and_said(model, labelled)
        right = _is_wholly_right(labelled, wanted, said)
        print_errors([labelled.text.text], [wanted], [said]) if errors and not right else None
        for kind in (record["kind"], "all"):
            outcomes[kind].append(right)
    print("\n| Statements | Wholly right | Of |\n|---|---|---|")
    for kind, own in outcomes.items():
        print(f"| {kind} | {sum(own) / len(own):.0%} | {len(own)} |")


def relations(model: ipre.Model, labelled: Sequence[Labelled], errors: bool) -> None:
    """On the labelled texts that chose the epoch, and were not trained on."""
    held_out = [one for one in labelled if one.is_validation]
    gold, found = zip(*(_wanted_and_said(model, one) for one in held_out), strict=True)
    print_errors((f"{one.text.text} {_people(one)}" for one in held_out), gold, found) if errors else None
    print_scores("Relation", gold, found)


def novel(model: ipre.Model, corpora: Corpora) -> None:
    """The listed parents and spouses that are found in the whole novel, and 100 edges at random, to be judged."""
    folder = corpora.folder / "novel"
    pairs = model.extract(folder / "hongloumeng.txt")
    assert isinstance(pairs, ExtractedPairs)
    aliases = json.loads((folder / "aliases.json").read_text(encoding="utf-8"))
    person_of = {alias: person for person, own in aliases.items() for alias in own} | {one: one for one in aliases}
    listed = set()
    for first, second, word, *_ in csv.reader((folder / "relations.csv").read_text(encoding="utf-8").splitlines()):
        if word in _NOVEL_WORDS:
            listed.add(edge_of(person_of.get(second, second), _NOVEL_WORDS[word], person_of.get(first, first)))
    found = {
        edge_of(person_of.get(p["head"], p["head"]), r["relation"], person_of.get(p["tail"], p["tail"]))
        for p in pairs
        for r in p["relations"]
    }
    print(f"\nFound {len(listed & found)} of {len(listed)} listed parents and spouses.")
    edges = {edge_of(p["head"], r["relation"], p["tail"]): (p, r) for p in reversed(pairs) for r in p["relations"]}
    print(f"\n{len(pairs.people)} people, {len(edges)} edges. A sample:")
    for pair, relation in random.Random(0).sample(list(edges.values()), min(100, len(edges))):
        stated = pair["head"], short_name(relation["relation"]), pair["tail"], relation["probability"]
        print(*stated, relation["sentences"][0]["text"])


def agreement(labelled: Sequence[Labelled], corpora: Corpora) -> None:
    """Between two independent labellings of the same texts."""
    second = read_labels(LABELS / "checks" / "second-labelling.jsonl", corpora)
    by_text = {one.text.text: one for one in labelled}
    twice = [(by_text[one.text.text], one) for one in second if one.text.text in by_text]

    def items(one: Labelled, person_of: Mapping[str, str]) -> set[Item]:
        same = {person: person_of[name] for name, person in _people(one).items() if name in person_of}
        found: set[Item] = {("names", span) for span, _ in one.text.mentions}
        for fact in one.facts:
            head, tail = (same.get(person, f"only {person}") for person in (fact.head, fact.tail))
            if fact.forward or fact.backward:
                stated = (head, fact.forward[0], tail) if fact.forward else (tail, fact.backward[0], head)
                found.add(("relations", edge_of(*stated)))
        return found

    first, other = zip(*([items(one, _people(both[0])) for one in both] for both in twice), strict=True)
    print_scores(f"Agreement on {len(twice)} texts", first, other)


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("tasks", nargs=-1)
@click.option("--model", "folder", default="people")
@click.option("--threshold", type=float)
@click.option("--errors", is_flag=True, help="Print every text with a wrong answer.")
def main(data: Path, tasks: tuple[str, ...], folder: str, threshold: float | None, errors: bool) -> None:
    model, corpora = ipre.load(folder, threshold=threshold), Corpora(data)

    def labelled() -> list[Labelled]:
        return [one for files in ROUNDS for file in files for one in read_labels(file, corpora)]

    every = {
        "wiki-people": lambda: graphs(model, corpora, "wiki-people", errors),
        "duie-people": lambda: graphs(model, corpora, "duie-people", errors),
        "names": lambda: names(model, corpora, ["dev"], errors),
        "names-test": lambda: names(model, corpora, ["test"], errors),
        "statements": lambda: statements(model, "dev", errors),
        "statements-test": lambda: statements(model, "test", errors),
        "relations": lambda: relations(model, labelled(), errors),
        "novel": lambda: novel(model, corpora),
        "agreement": lambda: agreement(labelled(), corpora),
    }
    for task in tasks or every:
        every[task]()


if __name__ == "__main__":
    main()
