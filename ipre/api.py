"""Training, ensembling and scoring, each as one call. The commands call these."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ipre.config.defaults import load_config, read_config, stated_keys
from ipre.config.recipe import Method, check_weights, load_recipe
from ipre.config.settings import validate
from ipre.corpus.corpus import SPLITS, TRACKS, Corpus
from ipre.corpus.corrections import holds_corrections
from ipre.corpus.inspection import Inspection, inspect_corpus
from ipre.corpus.instances import read_instances
from ipre.corpus.opening import Sources, open_corpus
from ipre.corpus.records import Schema
from ipre.corpus.user_data import DataOptions
from ipre.decision.keywords import load_rules
from ipre.ensembling.build import build_ensemble
from ipre.ensembling.candidates import find_members, usual_schema
from ipre.errors import IpreError, MembersFailed, Option, OptionError
from ipre.evaluation.comparison import Standing, compare_models, models_in, usual_schema_at
from ipre.evaluation.result_files import read_legend
from ipre.evaluation.scoring import answered_by, answered_in, check_same_task, score, split_to_score
from ipre.evaluation.submissions import check_result_places, submit
from ipre.export.annotation_tools import TOOL_SUFFIXES, setup_path
from ipre.export.destinations import EXTRACT_SUFFIXES, PREDICT_SUFFIXES, write_answered_table, write_people
from ipre.export.error_tables import ErrorTables
from ipre.export.spreadsheets import TABLE_SUFFIXES
from ipre.extraction.pipeline import ExtractedPairs
from ipre.inference.records import Order, Prediction, Predictor
from ipre.metrics.f1 import Evaluation
from ipre.model import FilePath, Model, ModelOptions, model_of
from ipre.store.ensemble_folder import check_free_for_ensemble
from ipre.store.external_folder import ExternalFolder, open_member, trained_in
from ipre.store.folder_files import holds_files
from ipre.store.member_folder import MemberFolder
from ipre.store.model_folder import PEOPLE, ModelFolder
from ipre.training.distillation import Teaching, student_config
from ipre.training.member_run import train_into
from ipre.training.run_folder import run_folder
from ipre.training.start import asks_for_joint, check_dev_can_judge, check_not_a_source, inherited
from ipre.training.teachers import read_unlabelled
from ipre.utils.files import together, write_text
from ipre.utils.outputs import check_apart, check_not_among, check_suffix, check_writable
from ipre.utils.progress import log
from ipre.utils.runtime import Runtime, running

if TYPE_CHECKING:
    from ipre.training.quantization import Outcome

Track = Literal["sent", "bag"]


@dataclass(frozen=True)
class Data(DataOptions):
    """Data together with how to read it. Where the defaults do, pass the path or the rows themselves."""

    source: Sources


def load(
    folder: FilePath = "runs/ensemble",
    *,
    keywords: FilePath = "auto",
    exact: bool = False,
    threshold: float | None = None,
    device: str | None = None,
) -> Model:
    """Open a member, an ensemble or the shipped model, "people". Its weights are read at the first prediction.

    `keywords` is a keyword file, "none", or "auto" for the model's own rules. `exact` works in floating point, with
    every member on every bag. `threshold` replaces both of the stored ones: for given pairs, and for running text.
    `device` is "cpu", "cuda", "cuda:N" or "mps"; by default it is the best one that works.
    """
    return model_of(ModelFolder.open(Path(folder)), ModelOptions(keywords, exact, threshold, device))


def inspect(data: Sources | Data = "data") -> Inspection:
    """Class counts, bag sizes and faults."""
    corpus = corpus_of(data)
    log.info("%s", corpus.describe())
    return inspect_corpus(corpus)


def train(
    data: Sources | Data = "data",
    *,
    config: FilePath | None = None,
    name: str | None = None,
    runs: FilePath = "runs",
    overwrite: bool = False,
    device: str | None = None,
    time_limit: float | str | None = None,
    log_with: str | None = None,
    **settings: Any,
) -> Model:
    """Train one member, or resume it. Further keywords are config keys, such as `encoder` and `epochs`.

    After `time_limit`, in seconds or as text such as "2h", it saves its state and raises `TimeLimitReached`.
    `log_with` names one of accelerate's trackers, such as "tensorboard". `device` is that of `load`.
    """
    runtime = _training_runtime(Path(runs), device, time_limit, log_with)
    data, file = _with_options(data, settings), None if config is None else str(config)
    corpus = corpus_of(data, joint=asks_for_joint(stated_keys(file, settings), has_file=file is not None))
    usual, inherit = read_config(corpus.default_config), partial(inherited, corpus)
    chosen = load_config(file, settings, defaults=usual, inherit=inherit)
    log.info("%s", corpus.describe(in_folds=chosen.folds > 0))
    with running(runtime):
        folder = train_into(chosen, corpus, run_folder(Path(runs), name or chosen.default_name), overwrite)
    return load(folder.path, device=device)


def ensemble(
    recipe: FilePath | None = None,
    *,
    data: Sources | Data = "data",
    runs: FilePath = "runs",
    name: str = "ensemble",
    members: Sequence[str] = (),
    device: str | None = None,
    **settings: Any,
) -> Model:
    """Select and combine trained members: those named, the recipe's, or all. Further keywords are recipe keys."""
    data = _with_options(data, settings)
    validate(Method, settings, "The ensemble's settings")
    plan = load_recipe(None if recipe is None else str(recipe), settings)
    folders = find_members(members or plan.members or plan.method.weights or (), Path(runs))
    path = run_folder(Path(runs), name)
    with running(Runtime(device)):
        build_ensemble(folders, plan, corpus_of(data, usual_schema(folders)), path)
    return load(path, device=device)


def run(
    recipe: FilePath,
    *,
    data: Sources | Data = "data",
    runs: FilePath = "runs",
    name: str = "ensemble",
    submissions: FilePath = "submissions",
    jobs: int = 1,
    device: str | None = None,
    time_limit: float | str | None = None,
    log_with: str | None = None,
    **settings: Any,
) -> Model:
    """Train a recipe's missing members, ensemble them, and write both tracks if there is a test split.

    The last three keywords are those of `train`, and the time limit holds for all members together.
    """
    from ipre.training.parallel import train_missing

    runtime = _training_runtime(Path(runs), device, time_limit, log_with)
    corpus = corpus_of(_with_options(data, settings), joint=False)
    plan = load_recipe(str(recipe), settings, read_config(corpus.default_config), partial(inherited, corpus))
    path = run_folder(Path(runs), name)
    if not plan.members:
        raise IpreError(f"The recipe {recipe} lists no members. Add their configs under `members`.")
    # A fault in any file should show before the hours of training.
    if name in plan.members or any(config.train_on_dev for config in plan.members.values()):
        raise OptionError(
            "An ensemble needs a name that no member has, and members that leave dev untrained.",
            "Change {} or the recipe.",
            Option("name"),
        )
    check_free_for_ensemble(path)
    check_weights(plan.method, plan.members)
    for config in plan.members.values():
        check_not_a_source(config, path)
        check_dev_can_judge(config, corpus)
    load_rules(plan.method.keywords, corpus.schema, quiet=True)
    outs = {track: Path(submissions) / f"result_{track}.txt" for track in TRACKS}
    if corpus.has("test"):
        check_result_places(outs.values(), corpus, "submissions")
    for split in SPLITS[: 2 + corpus.has("test")]:
        corpus.split(split)

    with running(runtime):
        if failures := train_missing(plan.members, corpus, Path(runs), jobs):
            raise MembersFailed(failures, len(plan.members), runs)
        build_ensemble(find_members(plan.members, Path(runs)), plan, corpus, path)
    model = load(path, device=device)
    if corpus.has("test"):
        submit(model.as_classifier(), corpus, "test", outs, model.input_files)
    else:
        log.info("%s has no test split, so there is nothing to submit.", corpus.path)
    return model


def distill(
    model: Model | FilePath = "runs/ensemble",
    *,
    data: Sources | Data = "data",
    unlabelled: Sequence[FilePath] | FilePath = (),
    config: FilePath | None = None,
    name: str = "distilled",
    runs: FilePath = "runs",
    overwrite: bool = False,
    device: str | None = None,
    time_limit: float | str | None = None,
    log_with: str | None = None,
    **settings: Any,
) -> Model:
    """Train one small member on a model's probabilities. Further keywords are config keys.

    `unlabelled` names files of further pairs, as `predict` reads them or as IPRE's `sent_test.txt` is.
    The last three keywords are those of `train`.
    """
    runtime = _training_runtime(Path(runs), device, time_limit, log_with)
    opened, corpus = _open(model, _with_options(data, settings), "train", ModelOptions(device=device))
    teacher, path = opened.as_classifier(), run_folder(Path(runs), name)
    check_same_task(opened.folder, corpus)
    if opened.folder.is_read_from(path):
        raise OptionError(f"{path} is the teacher, or one of its members.", "Choose another {}.", Option("name"))
    files = [unlabelled] if isinstance(unlabelled, str | os.PathLike) else unlabelled
    further = [read_unlabelled(Path(file)) for file in files]
    splits = [corpus.labelled_split("train"), *further]
    chosen = student_config(teacher, corpus, splits, None if config is None else str(config), settings)
    with running(runtime):
        student = load(
            train_into(chosen, corpus, path, overwrite, Teaching(teacher, chosen, further)).path, device=device
        )
    if student.folder.dev_f1 < 0.9 * opened.folder.dev_f1:
        log.warning("The student is well behind its teacher on dev. Give it more layers, epochs or unlabelled text.")
    return student


def convert(
    model: Model | FilePath = "runs/ensemble", *, data: Sources | Data = "data", device: str | None = None
) -> dict[str, "Outcome"]:
    """Let each of a model's members predict in int8 on the CPU, if that keeps its answers on the training split."""
    from ipre.training.quantization import convert_member

    opened, corpus = _open(model, data, "train")
    check_same_task(opened.folder, corpus)
    if any(member.is_shipped for member in opened.folder.trained.values()):
        raise IpreError(f"{opened.path.name} ships converted, and is never changed. Name a model of your own.")
    train, copies = corpus.labelled_split("train"), opened.folder.copies
    with running(Runtime(device)):
        return {
            name: convert_member([copy for copy in copies[name] if isinstance(copy, MemberFolder)], train)
            for name in opened.folder.trained
        }


def make_submission(
    track: Track,
    *,
    model: Model | FilePath = "runs/ensemble",
    data: Sources | Data = "data",
    split: str = "test",
    out: FilePath | None = None,
    keywords: FilePath = "auto",
    exact: bool = False,
    threshold: float | None = None,
    device: str | None = None,
) -> Path:
    """Write one track's result file, and return its path. The last four keywords are those of `load`."""
    opened, corpus = _open(model, data, split, ModelOptions(keywords, exact, threshold, device))
    path = Path(out or f"submissions/result_{track}.txt")
    submit(opened.as_classifier(), corpus, split, {track: path}, opened.input_files)
    return path


def evaluate(
    result: Model | FilePath | None = None,
    *,
    model: Model | FilePath = "runs/ensemble",
    data: Sources | Data = "data",
    split: str | None = None,
    track: Track | None = None,
    keywords: FilePath = "auto",
    exact: bool = False,
    threshold: float | None = None,
    na_share: float | None = None,
    confusion: FilePath | None = None,
    errors: FilePath | None = None,
    device: str | None = None,
) -> Evaluation:
    """Score a result file, or else a model. The split is by default test where that has labels, else dev.

    With `na_share`, NA examples are weighted to make up that share. `keywords`, `exact`, `threshold` and `device`
    are those of `load`. `confusion` and `errors` name tables to write: the confusion matrix, and every wrong answer.
    """
    if isinstance(result, Model) or (result is not None and Path(result).is_dir()):
        model, result = result, None
    options = ModelOptions(keywords, exact, threshold)
    tables = ErrorTables(*(None if out is None else Path(out) for out in (confusion, errors)))
    if result is None:
        opened, corpus = _open(model, data, split, options._replace(device=device))
        tables.check([*corpus.files, *opened.input_files])
        judged = split_to_score(opened.folder, corpus, split, "test")
        if any(tables):
            tables.write(answered_by(opened.as_classifier(), judged, track or "bag"), opened.schema)
        return opened.score(judged, track or "bag", na_share)
    if options != ModelOptions():
        raise OptionError(
            f"The answers in {result} are fixed.", "Leave out {}, {} and {}.", *map(Option, options._fields[:3])
        )
    legend = read_legend(Path(result))
    corpus = corpus_of(data, legend, "test" if split in (None, "test") else "train")
    tables.check([*corpus.files, Path(result)])
    answered = answered_in(Path(result), legend, corpus, split, track, with_text=errors is not None)
    tables.write(answered, corpus.schema)
    return score(answered.gold, answered.answers, corpus.schema, na_share)


def compare(
    models: Sequence[Model | FilePath] = (),
    *,
    data: Sources | Data = "data",
    runs: FilePath = "runs",
    split: str = "dev",
    track: Track = "bag",
    na_share: float | None = None,
    device: str | None = None,
) -> list[Standing]:
    """Rank members and ensembles, by default all under `runs`, on the same examples and each against the best."""
    named = [model.path if isinstance(model, Model) else Path(model) for model in models]
    paths = {str(path): path for path in named} or {path.name: path for path in models_in(Path(runs))}
    like = usual_schema_at(paths.values())
    corpus = corpus_of(data, like, "test" if split == "test" else "train")
    with running(Runtime(device)):
        return compare_models(paths, corpus, split, track, na_share, strict=bool(named))


def report(
    out: FilePath = "report.html",
    *,
    model: Model | FilePath | None = None,
    data: Sources | Data = "data",
    runs: FilePath = "runs",
    split: str | None = None,
    device: str | None = None,
) -> Path:
    """Write one self-contained page on a model: by default the ensemble in `runs`, or else the best member."""
    check_suffix(Path(out), (".html", ".htm"))
    check_writable(Path(out))
    if model is None:
        model, trained = Path(runs) / "ensemble", trained_in(Path(runs))
        if trained and not model.exists():
            model = max(trained, key=lambda folder: folder.manifest.dev["f1"]).path
    opened, corpus = _open(model, data, split, ModelOptions(device=device))
    check_not_among(Path(out), [*corpus.files, *opened.input_files], "an input file")
    write_text(Path(out), opened.report_page(split_to_score(opened.folder, corpus, split, "dev")))
    return Path(out)


def predict_file(
    model: Model, file: Path, out: Path | None, columns: str | None, sheet: str | None, order: Order = "input"
) -> list[Prediction]:
    """Answer the pairs in a file, and write them to `out`, or else to standard output."""
    _check_output(out, PREDICT_SUFFIXES, model, file)
    table = read_instances(file, columns, sheet, labelled=False)
    predictions = Predictor.for_pairs(model.as_classifier()).predict(table, order)
    if not any(prediction["answered"] for prediction in predictions):
        raise IpreError(f"No row of {table.source} names both of its people. Check the notes, and the columns.")
    write_answered_table(out, table, predictions, model.schema, order)
    return predictions


def extract_file(
    model: Model, file: Path, out: Path | None, names: Path | None, people: Path | None = None, tool: str | None = None
) -> list[Any]:
    """Find the relations in a text file, and write them to `out`, or else to standard output.

    `people` names a further file, for everyone who was found. With a `tool`, `out` holds pre-annotations for it.
    """
    if tool is not None and out is None:
        raise OptionError(
            f"{tool} imports a file.", "Name one with {}.", Option("out", f"tasks{TOOL_SUFFIXES[tool][0]}")
        )
    _check_output(out, EXTRACT_SUFFIXES if tool is None else TOOL_SUFFIXES[tool], model, file, names)
    _check_output(setup := setup_path(tool, out), (".xml",), model, file, names)
    _check_output(people, PREDICT_SUFFIXES, model, file, names, option="people")
    for written in (out, setup):
        check_apart(written, people, "the relations and the people")
    if people is not None:
        model.as_classifier()  # a joint model finds no people, and refuses
    found = model.extract(file, names)
    with together(out, setup, people):
        if people is not None and isinstance(found, ExtractedPairs):
            write_people(people, found.people)
        if tool is not None and out is not None:
            model.write_preannotations(found, out, tool)
        else:
            model.write_extracted(found, out, file.name)
    return found


def default_model(runs: Path) -> Path:
    """What reads new text where no model is named: the ensemble in `runs` or, if that holds nothing, `people`."""
    if holds_files(runs):
        return runs / "ensemble"
    log.info("%s holds no model of yours, so the shipped model `people` is used.", runs)
    return PEOPLE


def corpus_of(
    data: Sources | Data, like: Schema | None = None, alone_as: str = "train", joint: bool | None = None
) -> Corpus:
    """Open the data. `like` is a trained model's schema, and `alone_as` the split that a lone file stands for.

    `joint` says whether annotated texts are read for joint extraction or as pairs.
    """
    if not isinstance(data, Data):
        return open_corpus(data, DataOptions(), like, alone_as, joint)
    options = DataOptions(
        per_sentence=data.per_sentence, columns=data.columns, na_label=data.na_label, sheet=data.sheet
    )
    return open_corpus(data.source, options, like, alone_as, joint)


def _open(
    model: Model | FilePath, data: Sources | Data, split: str | None, options: ModelOptions | None = None
) -> tuple[Model, Corpus]:
    """The model, with those of the options that are not the defaults, and the data as that model reads it."""
    stated = {k: v for k, v in (options or ModelOptions())._asdict().items() if v != ModelOptions._field_defaults[k]}
    if isinstance(model, Model):
        opened = model_of(model.folder, model.options._replace(**stated)) if stated else model
    elif isinstance(member := open_member(Path(model)), ExternalFolder):
        opened = model_of(ModelFolder.of_external(member, corpus_of(data).schema), ModelOptions(**stated))
    else:
        opened = load(model, **stated)
    return opened, corpus_of(data, opened.schema, "test" if split in (None, "test") else "train")


def _training_runtime(runs: Path, device: str | None, time_limit: float | str | None, log_with: str | None) -> Runtime:
    """A wrong time limit or tracker is refused at once, before any data is read."""
    runtime = Runtime.for_training(runs, device, time_limit, log_with)
    if log_with is not None:
        from ipre.training.tracking import tracker_class

        tracker_class(log_with)
    return runtime


def _check_output(
    out: Path | None, suffixes: Sequence[str], model: Model, *inputs: Path | None, option: str = "out"
) -> None:
    if out is not None:
        check_suffix(out, suffixes, option)
        check_writable(out, option)
        check_not_among(out, inputs, "the input file", option)
        check_not_among(out, model.input_files, "a file that the model reads", option)
        if out.suffix.lower() in TABLE_SUFFIXES and holds_corrections(out):
            raise OptionError(f"{out} holds corrections, which would be lost.", "Choose another {}.", Option(option))


def _with_options(data: Sources | Data, settings: dict[str, Any]) -> Data:
    """Move the options on how to read the data out of `settings`. A model there becomes its path."""
    settings.update({key: value.path for key, value in settings.items() if isinstance(value, Model)})
    options = {field.name: settings.pop(field.name) for field in fields(DataOptions) if field.name in settings}
    return replace(data, **options) if isinstance(data, Data) else Data(data, **options)
