"""The relation schema that a user's labels imply."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from ipre.corpus.kinship import brief_name, ipre_schema, kinship_of, short_name
from ipre.corpus.records import NO_RELATION, Answer, Schema
from ipre.errors import IpreError, Option, OptionError, first_few
from ipre.utils.progress import log

MAX_RELATIONS = 2000
# The label of a row that has no relation, whatever the rest of the data calls that. No label holds a semicolon.
UNRELATED = "<;>"
_USUAL_NA = re.compile(
    "#?n/?a|nan|none|null|nil|unknown|unk|norel|norelation|notrelated|unrelated|others?|"
    "无|无关|无关系|没有关系|没关系|未知|未知关系|不确定|其他|其它|無|無關係"
)


def infer_schema(labels: Iterable[str], na_label: str | None, single_label: bool, source: str) -> Schema:
    """The schema of these labels. `na_label` None recognises the usual names; "" says that all are relations."""
    spellings: dict[str, str] = {}
    ranked = [label for label, _ in Counter(labels).most_common()]
    if any(map(kinship_of, ranked)):
        # Beside labels picked from the list of `people`, a typed 生父 is IPRE's too.
        keys = set(map(_key, ranked))
        spellings = {_key(label): label for label in ipre_schema().relations if _key(label) in keys}
    for label in ranked:
        if spellings.setdefault(_key(label), label) != label and label != brief_name(spellings[_key(label)]):
            log.info("%s: the label '%s' is read as '%s'.", source, label, spellings[_key(label)])
    names = sorted(spellings.values())
    if len(names) > MAX_RELATIONS:
        raise IpreError(
            f"{source} has {len(names):,} labels; the limit is {MAX_RELATIONS:,}. Check the relation column."
        )

    if na_label is None:
        usual = [name for name in names if _is_usual_na(name)]
        if len(usual) > 1:
            raise OptionError(
                f"{source}: any of {', '.join(usual)} could mean no relation.", "Choose with {}.", Option("na_label")
            )
        if "0" in names and not usual:
            raise zero_is_unclear(source)
        na = usual[0] if usual else None
    elif na_label and _key(na_label) not in spellings:
        raise OptionError(
            f"{source} has no label '{na_label}', only {first_few(names, 20)}.",
            "Give {} one of them.",
            Option("na_label"),
        )
    else:
        na = spellings.get(_key(na_label))
    return Schema(tuple(name for name in names if name != na), na, single_label)


def usual_na(labels: Iterable[str]) -> str | None:
    """The first of the labels that usually means no relation."""
    return next(filter(_is_usual_na, labels), None)


def zero_is_unclear(source: str) -> OptionError:
    """The error for a label 0 that could be a relation or none."""
    return OptionError(
        f"{source}: the label 0 could mean no relation.",
        "Pass {} if so, else {}.",
        Option("na_label", "0"),
        Option("na_label", ""),
    )


def with_relations_of(model: Schema, schema: Schema) -> Schema:
    """A test file's schema with a model's relations in place of those that the file happens to hold."""
    return replace(schema, relations=tuple(name for name in model.relations if name != schema.na))


def labels_in(cell: str) -> list[str]:
    """A cell may hold several labels, separated as `ipre predict` writes them."""
    return [label.strip() for label in re.split("[;；]", cell) if label.strip()]


def answers_by_label(cells: Iterable[str], schema: Schema) -> dict[str, Answer]:
    """What each cell means under a schema. An unseen label stays a relation, which no model will get right."""
    known = {_key(name): frozenset([name]) for name in schema.relations}
    if schema.na is not None:
        known[_key(schema.na)] = NO_RELATION
    labels = {cell: labels_in(cell) for cell in sorted(set(cells))}
    for label in (label for parts in labels.values() for label in parts):
        if _key(label) not in known:
            known[_key(label)] = NO_RELATION if _is_usual_na(label) else frozenset([label])
            if _is_usual_na(label):
                log.warning("The label '%s' is unseen in training, and is read as no relation.", label)
    return {cell: NO_RELATION.union(*(known[_key(label)] for label in parts)) for cell, parts in labels.items()}


def _key(label: str) -> str:
    return unicodedata.normalize("NFKC", short_name(label) if kinship_of(label) else label).casefold()


def _is_usual_na(label: str) -> bool:
    return bool(_USUAL_NA.fullmatch(re.sub(r"[\s_.-]", "", _key(label))))
