"""Training the name finder."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path

from ipre.config.member import MemberConfig
from ipre.corpus.records import Document, Entity, Link, Span, Split
from ipre.members.name_finder import NameFinder
from ipre.nn import int8
from ipre.nn.pretrained import load_pretrained
from people.corpora import Corpora
from people.fitting import fit
from people.labelled import Labelled

_NAMELESS_KEPT = 0.3
_CALIBRATING = 256


def new_name_finder(depth: int, labelled: Sequence[Labelled]) -> NameFinder:
    """An untrained one. Its trunk is most of the work, so it runs in int8 as in prediction, scaled on `labelled`."""
    config = MemberConfig(layers=depth, batch_size=32, head_learning_rate=1.5e-3, dropout=0.15, warmup=0.05)
    finder = NameFinder(config, *load_pretrained(config))
    if int8.is_supported() and finder.device.type == "cpu":
        with int8.observing(finder.encoder) as ranges:
            finder.find([one.text for one in random.Random(0).sample(list(_documents(labelled)), _CALIBRATING)])
        int8.quantize(finder.encoder, ranges, finder.uses_bf16)
    return finder


def train_name_finder(
    finder: NameFinder, epochs: int, labelled: Sequence[Labelled], corpora: Corpora, scratch: Path
) -> None:
    rng = random.Random(0)
    train = list(_documents([one for one in labelled if not one.is_validation]))
    train += [
        _document(record["text"], record["persons"], None)
        for record in corpora.records("names/train.jsonl")
        if (record["persons"] or rng.random() < _NAMELESS_KEPT) and not corpora.is_held_out(record["text"])
    ]
    dev = Split("dev", (), "", documents=list(_documents([one for one in labelled if one.is_validation])))
    fit(finder, finder.plan_training(Split("train", (), "", documents=train))._replace(epochs=epochs), dev, scratch)


def _documents(labelled: Sequence[Labelled]) -> Iterator[Document]:
    for one in labelled:
        if one.title.text:
            yield _document(one.title.text, [span for span, _ in one.title.mentions], False)
        for sentence, facts, _ in one.sentences():
            yield _document(sentence.text, [span for span, _ in sentence.mentions], bool(facts))


def _document(text: str, names: Sequence[Span], states_relation: bool | None) -> Document:
    entities = tuple(Entity(text[start:end], "person", start, end) for start, end in names)
    links = (Link("", 0, 0),) if states_relation else ()
    return Document("", text, entities, links, labelled=states_relation is not None)
