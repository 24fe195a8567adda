"""A model or a result file against a split: which split, its answers on a track, and their score."""

from collections.abc import Mapping
from pathlib import Path

from ipre.corpus.corpus import SPLITS, TRACKS, Corpus
from ipre.corpus.records import Answer, Split
from ipre.errors import IpreError, first_few
from ipre.members.folder import LEAK
from ipre.model import Model
from ipre.progress import log
from ipre.scoring import Evaluation, score_answers
from ipre.submission import check_ids, read_result, track_answers, write_result


def split_to_score(model: Model, corpus: Corpus, name: str | None, preferred: str) -> Split:
    """The named split, or else the preferred one of dev and test if it has labels."""
    usable = (n for n in (preferred, "dev", "test") if corpus.has(n) and corpus.split(n).labelled)
    split = corpus.labelled_split(name or next(usable, "test" if corpus.has("test") else "dev"))
    named = set[str]().union(*split.gold().values(), *({link.type for link in d.links} for d in split.documents))
    if bool(model.schema.entities) != bool(split.documents) or (named and named.isdisjoint(model.schema.relations)):
        raise _other_relations(model, corpus)
    if corpus.per_sentence and not model.schema.single_label:
        raise IpreError(f"{model.path} was trained on bags. Leave out --per-sentence, or train with it.")

    seen = model.has_seen(split)
    if name is None and not corpus.has("train") and 0.5 < seen.mean() < 1:
        log.info("The model was trained on %d of these %d examples, so only the rest count.", seen.sum(), len(seen))
        return split.part("dev", (~seen).tolist())
    if split.name != "train" and seen.mean() > LEAK:
        log.warning("The model was trained on %d of these %d examples, so the score flatters.", seen.sum(), len(seen))
    return split


def evaluate_model(model: Model, split: Split, track: str) -> Evaluation:
    if model.schema.entities:
        log.info("Scoring %s on %s.", model.path, split.name)
        return model.evaluate_entities(split)
    gold = split.gold() if track == "bag" else split.sentence_gold()
    rules = "with" if model.rules.groups and (track == "sent" or model.method.bag_rules) else "without"
    log.info("Scoring %s on %s, %s track, %s keyword rules.", model.path, split.name, track, rules)
    return score_answers(gold, _answers(model, split, track), model.schema)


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


def evaluate_file(path: Path, corpus: Corpus, split: str | None, track: str | None) -> Evaluation:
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
                    return score_answers(options[-1][0], answers, corpus.schema)
    gold, what = max(options, key=lambda option: len(option[0].keys() & answers.keys()), default=({}, ""))
    if refusals and answers.keys().isdisjoint(gold):
        raise refusals[0]
    check_ids(path, lines, gold, what)
    return score_answers(gold, answers, corpus.schema)


def _answers(model: Model, split: Split, track: str) -> dict[str, Answer]:
    if track not in TRACKS:
        raise IpreError(f"The track must be sent or bag, got '{track}'.")
    return track_answers(split, model.on_split(split).answers, track, model.rules, model.method.bag_rules)


def _other_relations(model: Model, corpus: Corpus) -> IpreError:
    return IpreError(
        f"{model.path} was trained for other relations or another task than {corpus.path} has: "
        f"{first_few(model.schema.relations, 3)}. Check --model and --data."
    )
