"""The members that an ensemble may choose from, and the part of dev that can judge them."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ipre.corpus.corpus import Corpus
from ipre.corpus.records import Schema, Split
from ipre.errors import IpreError, Option, OptionError, first_few
from ipre.store.ensemble_folder import Verdict
from ipre.store.external_folder import AnyFolder, members_in, open_member
from ipre.store.held_out import held_out_dev, widest_dev
from ipre.store.member_folder import MemberFolder


class Admission(NamedTuple):
    fit: dict[str, AnyFolder]  # by name
    unfit: list[Verdict]
    dev: Split  # without what any fit member was trained on


def find_members(names: Collection[str], runs: Path) -> list[AnyFolder]:
    """The named members under `runs`, or else all."""
    paths: dict[str, Path] = {}
    for path in (runs / name for name in names):
        if paths.setdefault(path.name, path).resolve() != path.resolve():
            raise IpreError(f"The members {paths[path.name]} and {path} have the same name. Rename one folder.")
    folders = list(map(open_member, paths.values())) or members_in(runs)
    missing = [folder.path.name for folder in folders if isinstance(folder, MemberFolder) and not folder.finished]
    if names and missing:
        raise IpreError(
            f"{runs} lacks the members {first_few(missing)}. Check the names, or train them with `ipre run`."
        )
    if not folders:
        raise IpreError(f"{runs} holds no trained member. Train one with `ipre train-member`, or try `ipre demo`.")
    if len(missing) == len(folders):
        raise IpreError(f"In {runs}, {first_few(missing)} has not finished training. Repeat that command to resume.")
    return folders


def usual_schema(folders: Sequence[AnyFolder]) -> Schema | None:
    """The schema that most of the members were trained for."""
    schemas = []
    for folder in folders:
        with suppress(IpreError):  # its verdict will say so
            schemas += [folder.manifest.relations] if isinstance(folder, MemberFolder) and folder.finished else []
    return max(schemas, key=schemas.count, default=None)


def admit(folders: Sequence[AnyFolder], corpus: Corpus) -> Admission:
    """Sort the members into those that the corpus's dev can judge and the rest. Refuses if there is none."""
    trained = {folder.path.name: folder for folder in folders if isinstance(folder, MemberFolder)}
    reasons = {name: reason for name, folder in trained.items() if (reason := why_unfit(folder, corpus.schema))}
    dev = widest_dev(corpus, [folder for folder in folders if folder.path.name not in reasons])
    seen = {name: folder.seen_in(dev) for name, folder in trained.items() if name not in reasons}
    dev, left_out = held_out_dev(corpus, seen, dev)
    reasons |= {name: f"trained on {share:.0%} of dev, so dev cannot judge it" for name, share in left_out.items()}
    fit = {folder.path.name: folder for folder in folders if folder.path.name not in reasons}
    if not fit:
        listed = first_few([f"{name} is {reason}" for name, reason in reasons.items()], 3, "; ")
        raise OptionError(
            f"No member suits {corpus.path}: {listed}.", "Check {} and {}.", Option("data"), Option("runs")
        )
    return Admission(fit, [Verdict(name=name, f1=None, kept=False, reason=why) for name, why in reasons.items()], dev)


def why_unfit(folder: MemberFolder, schema: Schema) -> str:
    """Why the member cannot join an ensemble for this schema, whatever the dev split; empty if it can."""
    if not folder.finished:
        return "not finished"
    try:
        own = folder.manifest.relations
    except IpreError as error:
        return f"unreadable: {error}"
    if own.entities:
        return "trained to find entities, not to classify bags"
    if folder.manifest.config.train_on_dev:
        return "trained on dev, so dev cannot judge it"
    if set(own.relations) != set(schema.relations):
        return "trained for other relations"
    if own.single_label != schema.single_label:
        return "trained per sentence, not on bags" if own.single_label else "trained on bags, not per sentence"
    return ""
