"""A model or a result file against a split: which split, its answers on a track, and their score."""

from collections.abc import Mapping
from pathlib import Path

from ipre.corpus.corpus import SPLITS, TRACKS, Corpus
from ipre.corpus.records import Answer, Schema, Split
from ipre.errors import IpreError, first_few
from ipre.evaluation.result_files import check_ids, read_result, write_result
from ipre.metrics.f1 import Evaluation, score_answers, score_at_na_share
from ipre.model import Model
from ipre.store.member_folder import LEAK
from ipre.utils.progress import log


def split_to_score(model: Model, corpus: Corpus, name: str | None, preferred: str) -> Split:
    """The named split, or else the preferred one of dev and test if it has labels."""
    usable = (n for n in (preferred, "dev", "test") if corpus.has(n) and corpus.split(n).labelled)
    split = corpus.labelled_split(name or next(usable, "test" if corpus.has("test") else "dev"))
    named = set[str]().union(*split.gold().values(), *({link.type for link in d.links} for d in split.documents))
    if bool(model.schema.entities) != bool(split.documents) or (named and named.isdisjoint(model.schema.relations)):
        raise _other_relations(model, corpus)
    _check_bags(model, corpus)

    seen = model.has_seen(split)
    if name is None and not corpus.has("train") and 0.5 < seen.mean() < 1:
        log.info("The model was trained on %d of these %d examples, so only the rest count.", seen.sum(), len(seen))
        return split.part("dev", (~seen).tolist())
    if split.name != "train" and seen.mean() > LEAK:
        log.warning("The model was trained on %d of these %d examples, so the score flatters.", seen.sum(), len(seen))
    return split


def evaluate_model(model: Model, split: Split, track: str, na_share: float | None) -> Evaluation:
    if model.schema.entities:
        if na_share is not None:
            raise IpreError("Joint extraction has no NA bags to weight. Leave out --na-share.")
        log.info("Scoring %s on %s.", model.path, split.name)
        return model.evaluate_entities(split)
    gold = split.gold() if track == "bag" else split.sentence_gold()
    rules = "with" if model.rules.groups and (track == "sent" or model.method.bag_rules) else "without"
    scores = ", by its sentence scores" if track == "sent" and model.conversion is not None else ""
    log.info("Scoring %s on %s, %s track%s, %s keyword rules.", model.path, split.name, track, scores, rules)
    return _score(gold, _answers(model, split, track), model.schema, na_share)


def submit(model: Model, corpus: Corpus, split: str, track: str, out: Path) -> Path:
    if model.schema.entities or corpus.schema.entities:
        raise IpreError(f"The tracks are for bags, but {model.path} or {corpus.path} is for joint extraction.")
    if not set(model.schema.relations) <= set(corpus.schema.relations):
        raise _other_relations(model, corpus)
    if out.exists() and any(map(out.samefile, corpus.files)):
        raise IpreError(f"--out {out} is one of the data's own files, which would be lost. Choose another name.")
    write_result(out, _answers(model, corpus.split(split), track), corpus.schema)
    log.info("Wrote %s, for the %s split.", out, split)
    return out


def evaluate_file(
    path: Path, corpus: Corpus, split: str | None, track: str | None, na_share: float | None
) -> Evaluation:
    answers, lines = read_result(path, corpus.schema)
    # The ids tell which split and track the file answers.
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
                    return _score(options[-1][0], answers, corpus.schema, na_share)
    gold, what = max(options, key=lambda option: len(option[0].keys() & answers.keys()), default=({}, ""))
    if refusals and answers.keys().isdisjoint(gold):
        raise refusals[0]
    check_ids(path, lines, gold, what)
    return _score(gold, answers, corpus.schema, na_share)


def check_same_task(model: Model, corpus: Corpus) -> None:
    theirs, ours = corpus.schema, model.schema
    _check_bags(model, corpus)
    if set(theirs.relations) != set(ours.relations) or theirs.single_label != ours.single_label:
        raise _other_relations(model, corpus)


def _check_bags(model: Model, corpus: Corpus) -> None:
    if corpus.per_sentence and not model.schema.single_label:
        raise IpreError(f"{model.path} was trained on bags. Leave out --per-sentence, or train with it.")


def _answers(model: Model, split: Split, track: str) -> dict[str, Answer]:
    if track not in TRACKS:
        raise IpreError(f"The track must be sent or bag, got '{track}'.")
    return model.on_track(split, track)


def _score(
    gold: Mapping[str, Answer], answers: Mapping[str, Answer], schema: Schema, na_share: float | None
) -> Evaluation:
    if na_share is None:
        return score_answers(gold, answers, schema)
    if not 0 < na_share < 1:
        raise IpreError(f"The NA share must be between 0 and 1, such as 0.94; got {na_share}.")
    if all(gold.values()):
        raise IpreError("The split has no NA example to weight. Leave out --na-share.")
    return score_at_na_share(gold, answers, schema, na_share)


def _other_relations(model: Model, corpus: Corpus) -> IpreError:
    return IpreError(
        f"{model.path} was trained for other relations or another task than {corpus.path} has: "
        f"{first_few(model.schema.relations, 3)}. Check --model and --data."
    )
