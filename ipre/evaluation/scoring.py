"""A model or a result file against a split: which split, its answers on a track, and their score."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ipre.corpus.corpus import SPLITS, TRACKS, Corpus
from ipre.corpus.records import Answer, Schema, Split
from ipre.errors import IpreError, Option, OptionError, first_few
from ipre.evaluation.result_files import legend_path, read_result, wrong_ids
from ipre.inference.classifier import Classifier
from ipre.inference.joint import JointExtractor
from ipre.metrics.f1 import Evaluation, score_answers, score_at_na_share
from ipre.metrics.joint import JointEvaluation, score_documents
from ipre.metrics.probabilities import Probabilities
from ipre.store.held_out import held_out_dev, widest_dev
from ipre.store.model_folder import ModelFolder
from ipre.store.seen import seen_examples, seen_pairs
from ipre.utils.progress import log

# The share of a split that a model may have been trained on before its score there is in doubt.
_LEAK = 0.05


class Answered(NamedTuple):
    """By id, the gold and the given answers on one track, with what is known of how they came about."""

    gold: Mapping[str, Answer]
    answers: Mapping[str, Answer]
    track: str
    split: Split | None = None  # None where its text is not at hand
    probabilities: Mapping[str, Probabilities] = {}  # [relations] by each bag's id


def split_to_score(model: ModelFolder, corpus: Corpus, name: str | None, preferred: str) -> Split:
    """The named split, or else the preferred one of dev and test if it has labels.

    Of a split-off dev, and of the very file that the model was trained from, only what it has not seen counts.
    """
    usable = (n for n in (preferred, "dev", "test") if corpus.has(n) and corpus.split(n).labelled)
    split = corpus.labelled_split(name or next(usable, "test" if corpus.has("test") else "dev"))
    named = set[str]().union(*split.gold().values(), *({link.type for link in d.links} for d in split.documents))
    if bool(model.schema.entities) != bool(split.documents) or (named and named.isdisjoint(model.schema.relations)):
        raise other_relations(model, corpus)
    _check_bags(model, corpus)

    in_folds = any(member.manifest.config.folds for member in model.trained.values())
    if split.name == "dev" and (corpus.dev_is_split_off or in_folds):
        split = widest_dev(corpus, model.members)
        split = held_out_dev(corpus, {"model": model.seen_in(split)}, split).dev
    seen = seen_examples(model.seen_in(split), split)
    if name is None and not corpus.has("train") and seen.mean() > 0.5:
        # It is the model's own file.
        pairs = seen_pairs(model.seen_in(replace(split, name="dev")), split)
        if not pairs.all():
            if pairs.any():
                message = "The model was trained on %d of these %d examples, so only the rest count."
                log.info(message, pairs.sum(), len(seen))
            split, seen = split.part("dev", (~pairs).tolist()), np.zeros_like(seen)
    if split.name == "dev" and in_folds:
        log.info("Each example that was dealt into folds is answered by the fold that did not learn it.")
    warn_of_leak("The model", seen, split)
    return split


def warn_of_leak(model: str, seen: NDArray[np.bool_], split: Split) -> None:
    """Say so if the named model was trained on more than a few of the split's examples, which `seen` marks."""
    if split.name != "train" and seen.mean() > _LEAK:
        log.warning("%s was trained on %d of these %d examples, so the score flatters.", model, seen.sum(), len(seen))


def evaluate_classifier(classifier: Classifier, split: Split, track: str, na_share: float | None) -> Evaluation:
    """The score of the answers that the classifier gives on one track, with NA weighted to `na_share` if given."""
    check_track(track)
    gold, decider = split.gold() if track == "bag" else split.sentence_gold(), classifier.decider
    rules = "with" if decider.corrects_bags or (decider.rules.groups and track == "sent") else "without"
    scores = ", by its sentence scores" if track == "sent" and decider.sentence_filter is not None else ""
    path = classifier.folder.path
    log.info("Scoring %s on %s, %s track%s, %s keyword rules.", path, split.name, track, scores, rules)
    return score(gold, classifier.on_track(split, track), classifier.schema, na_share)


def answered_by(classifier: Classifier, split: Split, track: str) -> Answered:
    """The classifier's answers on one track, with its probabilities."""
    gold, rows = split.gold() if track == "bag" else split.sentence_gold(), classifier.on_split(split).probabilities
    return Answered(gold, classifier.on_track(split, track), track, split, dict(zip(split.gold(), rows, strict=True)))


def evaluate_extractor(extractor: JointExtractor, split: Split) -> JointEvaluation:
    """The scores of the entities and relations that a joint model finds in the split's documents."""
    log.info("Scoring %s on %s.", extractor.folder.path, split.name)
    return score_documents(split.documents, extractor.extract(split.documents), extractor.schema)


def answered_in(
    path: Path, legend: Schema | None, corpus: Corpus, split: str | None, track: str | None, with_text: bool
) -> Answered:
    """A result file's answers, given its legend if it has one. Its ids tell a split and track that are not named."""
    if corpus.schema.numbers is None and legend is None and not corpus.has("train") and path.is_file():
        raise OptionError(
            f"{corpus.path} does not say what the numbers in {path} mean, since its labels may differ from the "
            f"training data's, and {legend_path(path)} is missing.",
            "Put that file back, or point {} to the folder that also holds the train file.",
            Option("data"),
        )
    answers, lines = read_result(path, legend if legend and corpus.schema.numbers is None else corpus.schema)
    options: list[tuple[Mapping[str, Answer], str]] = []
    refusals = []
    for name in [split] if split else [name for name in reversed(SPLITS) if corpus.has(name)] or ["test"]:
        for kind in [track] if track else sorted(TRACKS, key=lambda kind: kind not in path.name):
            try:
                options.append((corpus.gold(name, kind), f"the {kind} ids of {name}"))
            except IpreError as refusal:
                refusals.append(refusal)
            else:
                if options[-1][0].keys() == answers.keys():
                    log.info("Scoring %s on %s, %s track.", path, name, kind)
                    return Answered(options[-1][0], answers, kind, _text_of(corpus, name) if with_text else None)
    gold, what = max(options, key=lambda option: len(option[0].keys() & answers.keys()), default=({}, ""))
    if refusals and answers.keys().isdisjoint(gold):
        raise refusals[0]
    raise wrong_ids(path, lines, gold, what)


def _text_of(corpus: Corpus, name: str) -> Split | None:
    try:
        return corpus.split(name)
    except IpreError as error:
        log.warning("The errors are listed without their text. %s", error)
        return None


def check_same_task(model: ModelFolder, corpus: Corpus) -> None:
    """Refuse data whose relations, or whose kind of example, are not the model's."""
    _check_bags(model, corpus)
    if not model.schema.has_task_of(corpus.schema):
        raise other_relations(model, corpus)


def check_track(track: str) -> None:
    """Refuse a name that is no track's."""
    if track not in TRACKS:
        raise IpreError(f"The track must be sent or bag, got '{track}'.")


def other_relations(model: ModelFolder, corpus: Corpus) -> IpreError:
    """The error for data that the model was not trained for."""
    return OptionError(
        f"{model.path} was trained for other relations or another task than {corpus.path} has: "
        f"{first_few(model.schema.relations, 3)}.",
        "Check {} and {}.",
        Option("model"),
        Option("data"),
    )


def _check_bags(model: ModelFolder, corpus: Corpus) -> None:
    if corpus.per_sentence and not model.schema.single_label:
        raise OptionError(
            f"{model.path} was trained on bags.", "Leave out {}, or train with it.", Option("per_sentence")
        )


def score(
    gold: Mapping[str, Answer], answers: Mapping[str, Answer], schema: Schema, na_share: float | None
) -> Evaluation:
    """The score of answers by id, with NA weighted to `na_share` if that is given."""
    if na_share is None:
        return score_answers(gold, answers, schema)
    if not 0 < na_share < 1:
        raise IpreError(f"The NA share must be between 0 and 1, such as 0.94; got {na_share}.")
    if all(gold.values()):
        raise OptionError("The split has no NA example to weight.", "Leave out {}.", Option("na_share"))
    return score_at_na_share(gold, answers, schema, na_share)
