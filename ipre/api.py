"""Training, ensembling and scoring, each as one call. The commands call these."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ipre.config.defaults import load_config, read_config
from ipre.config.recipe import Method, load_recipe
from ipre.config.settings import validate
from ipre.corpus.corpus import SPLITS, TRACKS, Corpus
from ipre.corpus.inspection import Inspection, inspect_corpus
from ipre.corpus.opening import open_corpus
from ipre.corpus.readers.sources import Source
from ipre.corpus.records import Schema
from ipre.corpus.user_data import DataOptions
from ipre.decision.keywords import load_rules
from ipre.ensembling.build import build_ensemble, candidates, members_in, usual_schema
from ipre.errors import IpreError
from ipre.evaluation.scoring import check_same_task, evaluate_file, evaluate_model, split_to_score, submit
from ipre.metrics.f1 import Evaluation
from ipre.model import FilePath, Model
from ipre.store.ensemble_folder import check_free_for_ensemble
from ipre.store.member_folder import MemberFolder
from ipre.training.distillation import Teaching, read_unlabelled, student_config
from ipre.training.member_run import run_folder, train_into
from ipre.utils.files import write_text
from ipre.utils.progress import log

if TYPE_CHECKING:
    from ipre.training.quantization import Outcome

Track = Literal["sent", "bag"]


@dataclass(frozen=True)
class Data(DataOptions):
    """Data together with how to read it. Where the defaults do, pass the path or the rows themselves."""

    source: Source


def load(folder: FilePath = "runs/ensemble", *, keywords: FilePath = "auto", exact: bool = False) -> Model:
    """Open a member or an ensemble. Its weights are read at the first prediction.

    `exact` reads new text in floating point, with every member on every bag.
    """
    return Model(folder, keywords, exact=exact)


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
    corpus = corpus_of(_with_options(data, settings))
    chosen = load_config(None if config is None else str(config), settings, defaults=read_config(corpus.default_config))
    log.info("%s", corpus.describe())
    return Model(train_into(chosen, corpus, run_folder(Path(runs), name or chosen.default_name), overwrite).path)


def ensemble(
    recipe: FilePath | None = None,
    *,
    data: Source | Data = "data",
    runs: FilePath = "runs",
    name: str = "ensemble",
    members: Sequence[str] = (),
    **settings: Any,
) -> Model:
    """Select and combine trained members: those named, the recipe's, or all. Further keywords are recipe keys."""
    data = _with_options(data, settings)
    validate(Method, settings, "The ensemble's settings")
    plan = load_recipe(None if recipe is None else str(recipe), settings)
    folders, path = candidates(members or plan.members, Path(runs)), run_folder(Path(runs), name)
    build_ensemble(folders, plan.method, corpus_of(data, usual_schema(folders)), path)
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

    corpus = corpus_of(_with_options(data, settings))
    plan, path = load_recipe(str(recipe), settings, read_config(corpus.default_config)), run_folder(Path(runs), name)
    if not plan.members:
        raise IpreError(f"The recipe {recipe} lists no members. Add their configs under `members`.")
    # A fault in any file should show before the hours of training.
    if name in plan.members or any(config.train_on_dev for config in plan.members.values()):
        raise IpreError("An ensemble needs a --name that no member has, and members that leave dev untrained.")
    check_free_for_ensemble(path)
    load_rules(plan.method.keywords, corpus.schema)
    for split in SPLITS[: 2 + corpus.has("test")]:
        corpus.split(split)

    members = plan.members
    if failures := train_missing(members, corpus, Path(runs), jobs):
        causes = "".join(f"\n  {member}: {cause.splitlines()[0]}" for member, cause in failures.items())
        others = (
            f"\nThe others are kept in {runs}. Run the command again to train only these, or `ipre ensemble` to "
            "combine all that are trained."
        )
        raise IpreError(
            f"{len(failures)} of {len(members)} members failed:{causes}{others if len(failures) < len(members) else ''}"
        )
    build_ensemble(candidates(plan.members, Path(runs)), plan.method, corpus, path)
    model = Model(path)
    if corpus.has("test"):
        for track in TRACKS:
            submit(model, corpus, "test", track, Path(submissions) / f"result_{track}.txt")
    else:
        log.info("%s has no test split, so there is nothing to submit.", corpus.path)
    return model


def distill(
    model: Model | FilePath = "runs/ensemble",
    *,
    data: Source | Data = "data",
    unlabelled: Sequence[FilePath] | FilePath = (),
    config: FilePath | None = None,
    name: str = "distilled",
    runs: FilePath = "runs",
    overwrite: bool = False,
    **settings: Any,
) -> Model:
    """Train one small member on a model's probabilities. Further keywords are config keys.

    `unlabelled` names files of further pairs, as `predict` reads them.
    """
    teacher, corpus = _open(model, "auto", _with_options(data, settings), "train")
    path = run_folder(Path(runs), name)
    if teacher.schema.entities:
        raise IpreError(f"{teacher.path} finds entities, which a distilled member cannot. Name a model of bags.")
    check_same_task(teacher, corpus)
    if any(path.resolve() == folder.resolve() for folder in (teacher.path, *(m.path for m in teacher.members))):
        raise IpreError(f"{path} is the teacher, or one of its members. Choose another --name.")
    files = [unlabelled] if isinstance(unlabelled, str | os.PathLike) else unlabelled
    further = [read_unlabelled(Path(file)) for file in files]
    splits = [corpus.labelled_split("train"), *further]
    chosen = student_config(teacher, splits, None if config is None else str(config), settings)
    return Model(train_into(chosen, corpus, path, overwrite, Teaching(teacher, chosen, further)).path)


def convert(model: Model | FilePath = "runs/ensemble", *, data: Source | Data = "data") -> dict[str, "Outcome"]:
    """Let each of a model's members predict in int8 on the CPU, if that keeps its answers on the training split."""
    from ipre.training.quantization import convert_member

    opened, corpus = _open(model, "auto", data, "train")
    check_same_task(opened, corpus)
    names = [opened.path.name] if opened.ensemble is None else opened.ensemble.members
    train = corpus.labelled_split("train")
    return {n: convert_member(c, train) for n, c in zip(names, opened.copies, strict=True) if not c[0].foreign}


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
    return submit(opened, corpus, split, track, Path(out or f"submissions/result_{track}.txt"))


def evaluate(
    result: Model | FilePath | None = None,
    *,
    model: Model | FilePath = "runs/ensemble",
    data: Source | Data = "data",
    split: str | None = None,
    track: Track | None = None,
    keywords: FilePath = "auto",
    na_share: float | None = None,
) -> Evaluation:
    """Score a result file, or else a model. The split is by default test where that has labels, else dev.

    With `na_share`, NA examples are weighted to make up that share.
    """
    if isinstance(result, Model) or (result is not None and Path(result).is_dir()):
        model, result = result, None
    if result is not None:
        return evaluate_file(Path(result), corpus_of(data, alone_as=split or "test"), split, track, na_share)

    opened, corpus = _open(model, keywords, data, split)
    return evaluate_model(opened, split_to_score(opened, corpus, split, "test"), track or "bag", na_share)


def report(
    out: FilePath = "report.html",
    *,
    model: Model | FilePath | None = None,
    data: Source | Data = "data",
    runs: FilePath = "runs",
    split: str | None = None,
) -> Path:
    """Write one self-contained page on a model: by default the ensemble in `runs`, or else the best member."""
    from ipre.export.report_page import runs_page
    from ipre.export.spreadsheets import check_output

    check_output(Path(out), (".html", ".htm"))
    if model is None:
        model = Path(runs) / "ensemble"
        trained = [folder for folder in members_in(Path(runs)) if folder.finished]
        if trained and not model.exists():
            model = max(trained, key=lambda folder: folder.manifest.dev["f1"]).path
    opened, corpus = _open(model, "auto", data, split)
    write_text(
        Path(out), runs_page(opened, members_in(opened.path.parent), split_to_score(opened, corpus, split, "dev"))
    )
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
    return model, corpus_of(data, model.schema, "test" if split in (None, "test") else "train")


def _with_options(data: Source | Data, settings: dict[str, Any]) -> Data:
    """Move the options on how to read the data out of `settings`."""
    options = {field.name: settings.pop(field.name) for field in fields(DataOptions) if field.name in settings}
    return replace(data, **options) if isinstance(data, Data) else Data(data, **options)
