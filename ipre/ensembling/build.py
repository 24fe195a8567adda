"""Building an ensemble from trained members, on the dev split alone."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from ipre.config.recipe import Method
from ipre.corpus.corpus import Corpus
from ipre.corpus.records import Schema, Split
from ipre.decision.keywords import load_rules
from ipre.decision.sentence_filter import fit_conversion
from ipre.ensembling.cascade import choose_screen
from ipre.ensembling.greedy import choose
from ipre.ensembling.selection import Verdict, best_first, by_weight, select, similarity_matrix
from ipre.ensembling.voting import combine, weighted_mean
from ipre.errors import IpreError, first_few
from ipre.metrics.bootstrap import paired_gain, tally
from ipre.metrics.f1 import micro_score, na_weight
from ipre.metrics.probabilities import USUAL_THRESHOLD, Probabilities
from ipre.store.cache import member_table
from ipre.store.ensemble_folder import EnsembleManifest, check_free_for_ensemble, save_ensemble
from ipre.store.member_folder import LEAK, UNFINISHED, MemberFolder
from ipre.utils.progress import log


def members_in(runs: Path) -> list[MemberFolder]:
    """Every member under `runs`, finished or not."""
    folders = [MemberFolder(path) for path in sorted(runs.glob("*")) if path.is_dir()]
    return [folder for folder in folders if folder.finished or folder.foreign or (folder.path / UNFINISHED).exists()]


def candidates(names: Collection[str], runs: Path) -> list[MemberFolder]:
    """The named members, or else all."""
    folders = [MemberFolder(runs / name) for name in names] or members_in(runs)
    missing = [folder.path.name for folder in folders if not folder.finished and not folder.foreign]
    if names and missing:
        raise IpreError(
            f"{runs} lacks the members {first_few(missing)}. Check the names, or train them with `ipre run`."
        )
    if len(missing) == len(folders):
        raise IpreError(f"{runs} holds no trained member. Train one with `ipre train-member`, or try `ipre demo`.")
    return folders


def usual_schema(folders: Sequence[MemberFolder]) -> Schema | None:
    """The schema that most of the members were trained for."""
    schemas = []
    for folder in folders:
        with suppress(IpreError):  # its verdict will say so
            schemas += [folder.manifest.relations] if folder.finished else []
    return max(schemas, key=schemas.count, default=None)


def build_ensemble(folders: Sequence[MemberFolder], method: Method, corpus: Corpus, path: Path) -> EnsembleManifest:
    check_free_for_ensemble(path)
    schema, dev = corpus.schema, corpus.labelled_split("dev")
    rules = load_rules(method.keywords, schema)
    if schema.single_label and method.fixed_threshold != USUAL_THRESHOLD:
        log.warning("The threshold has no effect: with one label a row, the most probable class wins.")
    unfit = [
        Verdict(name=folder.path.name, f1=None, kept=False, reason=reason)
        for folder in folders
        if (reason := _why_unfit(folder, schema, dev))
    ]
    fit = {f.path.name: f for f in folders if all(verdict.name != f.path.name for verdict in unfit)}
    if not fit:
        reasons = first_few([f"{verdict.name} is {verdict.reason}" for verdict in unfit], 3, "; ")
        raise IpreError(f"No member suits {corpus.path}: {reasons}. Check --data and --runs.")

    gold = list(dev.gold().values())
    tables = {name: member_table(folder, dev, schema) for name, folder in fit.items()}
    alone = {name: combine([table], schema, method) for name, table in tables.items()}
    f1 = {name: micro_score(gold, own.answers).f1 for name, own in alone.items()}
    similarities = similarity_matrix({name: own.decisions for name, own in alone.items()})
    ranked = best_first(f1)
    if method.selection == "paper":
        verdicts, choice = select(f1, similarities, method), None
    else:
        choice = choose([tables[name] for name in ranked], gold, schema, method)
        verdicts = by_weight(f1, dict(zip(ranked, choice.weights.tolist(), strict=True)))
        method = method.model_copy(update={"threshold": choice.threshold})
    weights = {verdict.name: verdict.weight for verdict in verdicts if verdict.kept}
    kept = {name: fit[name] for name in weights}
    answers = combine((tables[name] for name in kept), schema, method, weights.values()).answers
    compared = (answers, alone[ranked[0]].answers) if choice is None else (choice.held_out, choice.held_out_alone)

    corrected = list(map(rules.corrected, answers, dev.bags))
    conversion = screen = None
    if method.sentence_scores and not schema.single_label and dev.has_sentence_labels:
        scores = sentence_scores(list(kept.values()), list(weights.values()), dev, schema)
        final = corrected if method.bag_rules else answers
        conversion = None if scores is None else fit_conversion(dev, final, scores, schema, rules)
    if method.screen and schema.na is not None and not any(folder.foreign for folder in kept.values()):
        costs = {name: folder.shape[0] * folder.shape[1] ** 2 for name, folder in kept.items()}
        screen = choose_screen({name: tables[name] for name in kept}, costs, answers, dev)

    manifest = EnsembleManifest(
        relations=schema,
        method=method.model_copy(update={"keywords": method.keywords and Path(method.keywords).name}),
        rules=rules,
        members={name: folder.weights_fingerprint for name, folder in kept.items()},
        verdicts=verdicts + unfit,
        similarities=similarities,
        dev=micro_score(gold, answers).as_dict(),
        dev_with_rules=micro_score(gold, corrected).as_dict(),
        gain=paired_gain(*(tally(gold, side, na_weight(gold, method.na_share)) for side in compared)),
        conversion=conversion,
        screen=screen,
    )
    save_ensemble(path, manifest, list(kept.values()))
    return manifest


def sentence_scores(
    folders: Sequence[MemberFolder], weights: Sequence[float], split: Split, schema: Schema
) -> Probabilities | None:
    """The mean over the members that score sentences, if any do."""
    scoring = [(folder, weight) for folder, weight in zip(folders, weights, strict=True) if folder.scores_sentences()]
    tables = (member_table(folder, split, schema, by_sentence=True) for folder, _ in scoring)
    return weighted_mean(tables, (weight for _, weight in scoring)) if scoring else None


def _why_unfit(folder: MemberFolder, schema: Schema, dev: Split) -> str:
    if folder.foreign:
        return ""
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
        return f"trained {'with' if own.single_label else 'without'} --per-sentence"
    if (seen := folder.has_seen(dev).mean()) > 0.5:
        return f"trained on {seen:.0%} of dev, so dev cannot judge it"
    if seen > LEAK:
        log.warning("%s was trained on %.0f%% of dev, so its score there flatters.", folder.path.name, 100 * seen)
    return ""
