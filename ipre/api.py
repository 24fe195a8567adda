"""Training, ensembling and scoring, each as one call. The commands call these."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ipre.config import load_config
from ipre.corpus.corpus import SPLITS, TRACKS, Corpus
from ipre.corpus.inspection import Inspection, inspect_corpus
from ipre.corpus.opening import open_corpus
from ipre.corpus.own import DataOptions
from ipre.corpus.records import Answer, Schema
from ipre.corpus.tabular import Source
from ipre.ensembling.build import build_ensemble, candidates, members_in
from ipre.errors import IpreError, first_few
from ipre.files import write_text
from ipre.keywords import load_rules
from ipre.members.folder import MemberFolder
from ipre.model import FilePath, Model
from ipre.progress import log
from ipre.recipe import load_recipe
from ipre.scoring import Evaluation, score_answers
from ipre.submission import check_ids, read_result, track_answers, write_result
from ipre.training.run import run_folder, train_into

Track = Literal["sent", "bag"]


@dataclass(frozen=True)
class Data(DataOptions):
    """Data together with how to read it. Where the defaults do, pass the path or the rows themselves."""

    source: Source


def load(folder: FilePath = "runs/ensemble", *, keywords: FilePath = "auto") -> Model:
    """Open a member or an ensemble. Its weights are read at the first prediction."""
    return Model(folder, keywords)


def inspect(data: Source | Data = "data") -> Inspection:
    """Class counts, bag sizes and faults."""
    corpus = corpus_of(data)
    log.info("%s", corpus.describe())
    return inspect_corpus(corpus)


def train(
    data: Source | Data = "data",
    *,
    config: FilePath | None = None,
    name: str | None = None,
    runs: FilePath = "runs",
    overwrite: bool = False,
    **settings: Any,
) -> Model:
    """Train one member, or resume it. Further keywords are config keys, such as `encoder` and `epochs`."""
    corpus = corpus_of(data)
    chosen = load_config(corpus.default_config if config is None else str(config), settings)
    log.info("%s", corpus.describe())
    return Model(train_into(chosen, corpus, run_folder(Path(runs), name or chosen.default_name), overwrite).path)


def ensemble(
    recipe: FilePath | None = None,
    *,
    data: Source | Data = "data",
    runs: FilePath = "runs",
    name: str = "ensemble",
    **settings: Any,
) -> Model:
    """Select and combine trained members: the recipe's, or all. Further keywords are recipe keys."""
    plan = load_recipe(None if recipe is None else str(recipe), settings)
    folders = candidates(plan, Path(runs))
    schemas = [folder.manifest.relations for folder in folders if folder.finished]
    like = max(schemas, key=schemas.count, default=None)
    path = run_folder(Path(runs), name)
    build_ensemble(folders, plan, corpus_of(data, like), path)
    return Model(path)


def run(
    recipe: FilePath,
    *,
    data: Source | Data = "data",
    runs: FilePath = "runs",
    name: str = "ensemble",
    submissions: FilePath = "submissions",
    jobs: int = 1,
    **settings: Any,
) -> Model:
    """Train a recipe's missing members, ensemble them, and write both tracks if there is a test split."""
    from ipre.training.parallel import train_missing

    plan, corpus, path = load_recipe(str(recipe), settings), corpus_of(data), run_folder(Path(runs), name)
    if not plan.members:
        raise IpreError(f"The recipe {recipe} lists no members. Add their configs under `members`.")
    # A fault in any file should show before the hours of training.
    load_rules(plan.method.keywords, corpus.schema)
    for split in SPLITS[: 2 + corpus.has("test")]:
        corpus.split(split)

    if failures := train_missing(plan.members, corpus, Path(runs), jobs):
        causes = "".join(f"\n  {member}: {cause.splitlines()[0]}" for member, cause in failures.items())
        raise IpreError(
            f"{len(failures)} of {len(plan.members)} members failed:{causes}\nThe others are kept in {runs}. Run the "
            "command again to train only these, or `ipre ensemble` to go on without them."
        )
    build_ensemble(candidates(plan, Path(runs)), plan, corpus, path)
    model = Model(path)
    if corpus.has("test"):
        for track in TRACKS:
            _submit(model, corpus, "test", track, Path(submissions) / f"result_{track}.txt")
    else:
        log.info("%s has no test split, so there is nothing to submit.", corpus.path)
    return model


def make_submission(
    track: Track,
    *,
    model: Model | FilePath = "runs/ensemble",
    data: Source | Data = "data",
    split: str = "test",
    out: FilePath | None = None,
    keywords: FilePath = "auto",
) -> Path:
    """Write one track's result file, and return its path."""
    opened, corpus = _open(model, keywords, data, split)
    return _submit(opened, corpus, split, track, Path(out or f"submissions/result_{track}.txt"))


def evaluate(
    result: Model | FilePath | None = None,
    *,
    model: Model | FilePath = "runs/ensemble",
    data: Source | Data = "data",
    split: str | None = None,
    track: Track | None = None,
    keywords: FilePath = "auto",
) -> Evaluation:
    """Score a result file, or else a model. The split is by default test where that has labels, else dev."""
    if isinstance(result, Model) or (result is not None and Path(result).is_dir()):
        model, result = result, None
    if result is not None:
        return _evaluate_file(Path(result), corpus_of(data, alone_as=split or "test"), split, track)

    opened, corpus = _open(model, keywords, data, split)
    split = split or ("test" if corpus.has("test") and corpus.split("test").labelled else "dev")
    if opened.schema.entities:
        log.info("Scoring %s on %s.", opened.path, split)
        return opened.evaluate_entities(corpus.split(split))
    gold = corpus.gold(split, track or "bag")
    named = set[str]().union(*set(gold.values()))
    if named and named.isdisjoint(opened.schema.relations):
        raise _other_relations(opened, corpus)
    rules = "with" if opened.rules.groups and (track == "sent" or opened.method.bag_rules) else "without"
    log.info("Scoring %s on %s, %s track, %s keyword rules.", opened.path, split, track or "bag", rules)
    return score_answers(gold, _answers(opened, corpus, split, track or "bag"), opened.schema)


def report(
    out: FilePath = "report.html",
    *,
    model: Model | FilePath | None = None,
    data: Source | Data = "data",
    runs: FilePath = "runs",
    split: str = "dev",
) -> Path:
    """Write one self-contained page on a model: by default the ensemble in `runs`, or else the best member."""
    from ipre.predicting.output import check_output
    from ipre.reporting.runs_page import runs_page

    check_output(Path(out), (".html", ".htm"))
    if model is None:
        model = Path(runs) / "ensemble"
        trained = [folder for folder in members_in(Path(runs)) if folder.finished]
        if trained and not model.exists():
            model = max(trained, key=lambda folder: folder.manifest.dev["f1"]).path
    opened, corpus = _open(model, "auto", data, split)
    if not set(opened.schema.relations) & set(corpus.schema.relations):
        raise _other_relations(opened, corpus)
    write_text(Path(out), runs_page(opened, members_in(opened.path.parent), corpus.labelled_split(split)))
    return Path(out)


def corpus_of(data: Source | Data, like: Schema | None = None, alone_as: str = "train") -> Corpus:
    if not isinstance(data, Data):
        return open_corpus(data, DataOptions(), like, alone_as)
    options = DataOptions(
        per_sentence=data.per_sentence, columns=data.columns, na_label=data.na_label, sheet=data.sheet
    )
    return open_corpus(data.source, options, like, alone_as)


def _open(model: Model | FilePath, keywords: FilePath, data: Source | Data, split: str | None) -> tuple[Model, Corpus]:
    if not isinstance(model, Model):
        model = Model(model, keywords, corpus_of(data).schema if MemberFolder(Path(model)).foreign else None)
    elif keywords != "auto":
        model = Model(model.path, keywords)
    # One table is a test set, unless the model was trained on it: then only its dev part is unseen.
    corpus = corpus_of(data, model.schema, "test" if split in (None, "test") else "train")
    if split is None and not corpus.has("train"):
        as_training = corpus_of(data, model.schema)
        if as_training.has("train") and as_training.is_training_data_of(model.trained_on):
            return model, as_training
    return model, corpus


def _answers(model: Model, corpus: Corpus, split: str, track: str) -> dict[str, Answer]:
    if track not in TRACKS:
        raise IpreError(f"The track must be sent or bag, got '{track}'.")
    if model.schema.entities or corpus.schema.entities:
        raise IpreError(f"The tracks are for bags, but {model.path} or {corpus.path} is for joint extraction.")
    bags = corpus.split(split)
    return track_answers(bags, model.on_split(bags).answers, track, model.rules, model.method.bag_rules)


def _submit(model: Model, corpus: Corpus, split: str, track: str, out: Path) -> Path:
    if not set(model.schema.relations) <= set(corpus.schema.relations):
        raise _other_relations(model, corpus)
    write_result(out, _answers(model, corpus, split, track), corpus.schema)
    log.info("Wrote %s.", out)
    return out


def _other_relations(model: Model, corpus: Corpus) -> IpreError:
    return IpreError(
        f"{model.path} was trained for other relations than those of {corpus.path}: "
        f"{first_few(model.schema.relations, 3)}. Check --model and --data."
    )


def _evaluate_file(path: Path, corpus: Corpus, split: str | None, track: str | None) -> Evaluation:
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
