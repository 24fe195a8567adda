"""Training, ensembling and scoring, each as one call. The commands call these."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal

from ipre.config import load_config
from ipre.corpus.corpus import SPLITS, TRACKS, Corpus
from ipre.corpus.inspection import Inspection, inspect_corpus
from ipre.corpus.opening import open_corpus
from ipre.corpus.own import DataOptions, OwnCorpus
from ipre.corpus.records import Schema
from ipre.corpus.tabular import Source
from ipre.ensembling.build import build_ensemble, candidates, members_in, usual_schema
from ipre.ensembling.folder import check_free_for_ensemble
from ipre.errors import IpreError
from ipre.evaluation import evaluate_file, evaluate_model, split_to_score, submit
from ipre.files import write_text
from ipre.keywords import load_rules
from ipre.members.folder import MemberFolder
from ipre.model import FilePath, Model
from ipre.progress import log
from ipre.recipe import Method, load_recipe
from ipre.scoring import Evaluation
from ipre.settings import validate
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
    corpus = corpus_of(_with_options(data, settings))
    chosen = load_config(corpus.default_config if config is None else str(config), settings)
    if chosen.kind == "ksbert" and isinstance(corpus, OwnCorpus):
        # IPRE's sampling suits data that is 94% NA. On a table, KSBERT samples as a bag member does there.
        unstated = {"na_drop", "oversample_to"} - chosen.model_fields_set
        chosen = chosen.model_copy(update=load_config(corpus.default_config).model_dump(include=unstated))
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
    plan, path = load_recipe(str(recipe), settings), run_folder(Path(runs), name)
    if not plan.members:
        raise IpreError(f"The recipe {recipe} lists no members. Add their configs under `members`.")
    # A fault in any file should show before the hours of training.
    if name in plan.members or any(config.train_on_dev for config in plan.members.values()):
        raise IpreError("An ensemble needs a --name that no member has, and members that leave dev untrained.")
    check_free_for_ensemble(path)
    load_rules(plan.method.keywords, corpus.schema)
    for split in SPLITS[: 2 + corpus.has("test")]:
        corpus.split(split)

    if failures := train_missing(plan.members, corpus, Path(runs), jobs):
        causes = "".join(f"\n  {member}: {cause.splitlines()[0]}" for member, cause in failures.items())
        raise IpreError(
            f"{len(failures)} of {len(plan.members)} members failed:{causes}\nThe others are kept in {runs}. Run the "
            "command again to train only these, or `ipre ensemble` to combine all that are trained."
        )
    build_ensemble(candidates(plan.members, Path(runs)), plan.method, corpus, path)
    model = Model(path)
    if corpus.has("test"):
        for track in TRACKS:
            submit(model, corpus, "test", track, Path(submissions) / f"result_{track}.txt")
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
    return submit(opened, corpus, split, track, Path(out or f"submissions/result_{track}.txt"))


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
        return evaluate_file(Path(result), corpus_of(data, alone_as=split or "test"), split, track)

    opened, corpus = _open(model, keywords, data, split)
    return evaluate_model(opened, split_to_score(opened, corpus, split, "test"), track or "bag")


def report(
    out: FilePath = "report.html",
    *,
    model: Model | FilePath | None = None,
    data: Source | Data = "data",
    runs: FilePath = "runs",
    split: str | None = None,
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
