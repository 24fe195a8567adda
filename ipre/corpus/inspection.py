"""What the data holds, and what is wrong with it."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations
from statistics import median

from ipre.corpus.corpus import SPLITS, Corpus
from ipre.corpus.faults import unreadable
from ipre.corpus.records import Schema, Split


@dataclass(frozen=True)
class Inspection:
    sizes: dict[str, dict[str, float]]  # by split, then by what is counted
    classes: dict[str, dict[str, int]]  # by split, then by label
    faults: dict[str, list[str]]  # by kind, each place where it occurs


def inspect_corpus(corpus: Corpus) -> Inspection:
    """Sizes, class counts and faults of every split that the corpus has."""
    schema = corpus.schema
    splits = [corpus.split(name) for name in SPLITS if corpus.has(name)]
    classes = {split.name: _class_counts(split, schema) for split in splits if split.labelled}
    faults = {}
    for split in splits:
        faults[f"{split.name}: names that cannot be placed"] = unreadable(split)
        faults[f"{split.name}: duplicate sentences"], faults[f"{split.name}: conflicting labels"] = _repeats(split)
        faults[f"{split.name}: names that may be misplaced"] = [
            f"{split.origin} {s.id}: {s.doubt}" for bag in split.bags for s in bag.sentences if s.doubt
        ]
        faults[f"{split.name}: bags whose labels are not those of their sentences"] = [
            bag.id
            for bag in split.bags
            if bag.relations is not None
            and (labels := [s.relations for s in bag.sentences if s.relations is not None])
            and bag.relations != frozenset().union(*labels)
        ]
        if "train" in classes and split.name in classes:
            faults[f"{split.name}: labels unseen in training"] = [
                f"{label} ({count})"
                for label, count in classes[split.name].items()
                if count and not classes["train"].get(label)
            ]
    for first, second in combinations(splits, 2):
        pairs, texts = _leaks(first, second)
        faults[f"leak: {second.name} pairs that are in {first.name}, in either order"] = pairs
        # A dev that is split off by pair shares the sentences that name several, and the user cannot mend that.
        if second.name != "dev" or not corpus.dev_is_split_off:
            faults[f"leak: {second.name} sentences that are in {first.name}"] = texts
    sizes = {split.name: _sizes(split) for split in splits}
    return Inspection(sizes, classes, {kind: places for kind, places in faults.items() if places})


def _sizes(split: Split) -> dict[str, float]:
    if documents := split.documents:
        entities = [entity for document in documents for entity in document.entities]
        return {
            "sentences": len(documents),
            "entities": len(entities),
            "relations": sum(len(document.links) for document in documents),
            "longest sentence": max(len(document.text) for document in documents),
            "longest entity": max((len(entity.text) for entity in entities), default=0),
        }
    sizes = [len(bag.sentences) for bag in split.bags]
    return {
        "bags": len(sizes),
        "sentences": sum(sizes),
        "median bag": median(sizes),
        "largest bag": max(sizes),
        "bags of 1 sentence": sizes.count(1),
        "bags of 2 to 14": sum(1 < size < 15 for size in sizes),
        "bags of 15 or more": sum(size >= 15 for size in sizes),
    }


def _class_counts(split: Split, schema: Schema) -> dict[str, int]:
    if split.documents:
        entities = Counter(f"{entity.type} (entity)" for document in split.documents for entity in document.entities)
        return dict(Counter(link.type for document in split.documents for link in document.links) | entities)
    counts = dict.fromkeys([*([schema.na] if schema.na else []), *schema.relations], 0)
    for answer, count in Counter(split.gold().values()).items():
        for label in schema.labels(answer):
            counts[label] = counts.get(label, 0) + count
    return counts


def _repeats(split: Split) -> tuple[list[str], list[str]]:
    duplicates: list[str] = []
    conflicts: list[str] = []
    seen: dict[object, int] = {}
    sentences = [(bag, sentence) for bag in split.bags for sentence in bag.sentences]
    for index, (bag, sentence) in enumerate(sentences):
        key = (bag.head, bag.tail, sentence.raw, sentence.head_spans, sentence.tail_spans)
        first = sentences[seen.setdefault(key, index)][1]
        if first is not sentence:
            kind = duplicates if first.relations == sentence.relations else conflicts
            kind.append(f"{split.origin} {sentence.id} repeats {first.id}")
    return duplicates, conflicts


def _leaks(first: Split, second: Split) -> tuple[list[str], list[str]]:
    pairs = {frozenset((bag.head, bag.tail)) for bag in first.bags}
    texts = {text for _, text in _texts(first)}
    return (
        [
            f"{second.origin} {bag.sentences[0].id}: {bag.head}, {bag.tail}"
            for bag in second.bags
            if bag.sentences and frozenset((bag.head, bag.tail)) in pairs
        ],
        [f"{second.origin} {item_id}" for item_id, text in _texts(second) if text in texts],
    )


def _texts(split: Split) -> list[tuple[str, str]]:
    return [(s.id, s.raw) for bag in split.bags for s in bag.sentences] + [(d.id, d.text) for d in split.documents]
