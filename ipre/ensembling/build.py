"""Building an ensemble from trained members, on the dev split alone."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ipre.config.keywords import KeywordRules
from ipre.config.recipe import USUAL_THRESHOLD, Method, Recipe, check_weights
from ipre.corpus.corpus import Corpus
from ipre.corpus.records import Schema, Split
from ipre.corpus.splits import pair_key
from ipre.decision.decider import Decider, Gate
from ipre.decision.keywords import load_rules
from ipre.decision.sentence_filter import fit_sentence_filter
from ipre.decision.thresholds import tune_for_running_text
from ipre.decision.voting import combine
from ipre.ensembling.candidates import admit
from ipre.ensembling.cascade import choose_cascade
from ipre.ensembling.greedy import choose
from ipre.ensembling.selection import best_first, by_weight, select, similarity_matrix
from ipre.ensembling.tables import sentence_scores
from ipre.errors import IpreError
from ipre.metrics.bootstrap import Gain, paired_gain, tally
from ipre.metrics.f1 import micro_score, na_weight
from ipre.metrics.probabilities import Decisions, Probabilities, decide, to_answers
from ipre.store.cache import member_tables
from ipre.store.ensemble_folder import EnsembleManifest, Verdict, check_free_for_ensemble, save_ensemble
from ipre.store.external_folder import AnyFolder
from ipre.store.member_folder import MemberFolder
from ipre.utils.progress import log


class _Selection(NamedTuple):
    verdicts: list[Verdict]  # the best member first
    similarities: dict[str, dict[str, float]]
    method: Method  # with its threshold settled
    gain: Gain


def build_ensemble(folders: Sequence[AnyFolder], recipe: Recipe, corpus: Corpus, path: Path) -> EnsembleManifest:
    """Select among the members by the recipe's method, tune the decision step on dev, and write it all to `path`."""
    check_free_for_ensemble(path)
    schema, method = corpus.schema, recipe.method
    have_none = all(isinstance(one, MemberFolder) and one.manifest.rules == KeywordRules() for one in folders)
    rules = load_rules(method.keywords, schema, quiet=have_none)
    if schema.single_label and method.fixed_threshold != USUAL_THRESHOLD:
        log.warning("The threshold has no effect: with one label a row, the most probable class wins.")
    check_weights(method, [folder.path.name for folder in folders])
    fit, unfit, dev = admit(folders, corpus)
    for verdict in unfit:
        if method.weights and method.weights[verdict.name]:
            raise IpreError(f"{verdict.name} has a weight, but is {verdict.reason}. Give it the weight 0.")
    tables = dict(zip(fit, member_tables(list(fit.values()), dev, schema), strict=True))
    selected = _by_paper if method.selection == "paper" else _greedily
    verdicts, similarities, method, gain = selected(tables, dev, schema, method)
    weights = {verdict.name: verdict.weight for verdict in verdicts if verdict.kept}
    kept, tables = {name: fit[name] for name in weights}, {name: tables[name] for name in weights}

    decider = Decider(schema, method, list(weights.values()), rules)
    extract_threshold = None if recipe.states_threshold else tune_for_running_text(decider, dev, tables.values())
    cascade = None
    costs = {name: f.shape[0] * f.shape[1] ** 2 for name, f in kept.items() if isinstance(f, MemberFolder)}
    if method.screen and schema.na is not None and len(costs) == len(kept):
        usual, strict = (decider.at(own).decide(dev.bags, tables.values()) for own in (None, extract_threshold))
        cascade = choose_cascade(tables, costs, usual.before_rules, dev, strict.answers)
    if cascade is not None:
        decider = replace(decider, gate=Gate(list(kept).index(cascade.member), cascade.threshold))
    decision = decider.decide(dev.bags, tables.values())
    sentence_filter = None
    if method.sentence_scores and not schema.single_label and dev.has_sentence_labels:
        scores = sentence_scores(list(kept.values()), decider.weights, dev, schema)
        if scores is not None:
            sentence_filter = fit_sentence_filter(dev, decider.candidates(dev.bags, decision.answers), scores, schema)

    manifest = EnsembleManifest(
        relations=schema,
        method=method.model_copy(update={"keywords": method.keywords and Path(method.keywords).name}),
        rules=rules,
        members={name: folder.weights_fingerprint for name, folder in kept.items()},
        verdicts=verdicts + unfit,
        similarities=similarities,
        dev=micro_score(dev.gold().values(), decision.before_rules).as_dict(),
        dev_with_rules=micro_score(dev.gold().values(), decision.answers).as_dict(),
        gain=gain,
        conversion=sentence_filter,
        screen=cascade,
        extract_threshold=extract_threshold,
    )
    save_ensemble(path, manifest, list(kept.values()))
    return manifest


def _by_paper(tables: Mapping[str, Probabilities], dev: Split, schema: Schema, method: Method) -> _Selection:
    alone = {name: combine([table], schema, method).decisions for name, table in tables.items()}
    similarities = similarity_matrix(alone)
    verdicts = select(_f1(alone, dev, schema), similarities, method)
    together = combine((tables[verdict.name] for verdict in verdicts if verdict.kept), schema, method).decisions
    gold = list(dev.gold().values())
    sides = (tally(gold, to_answers(side, schema.relations)) for side in (together, alone[verdicts[0].name]))
    return _Selection(verdicts, similarities, method, paired_gain(*sides))


def _greedily(tables: Mapping[str, Probabilities], dev: Split, schema: Schema, method: Method) -> _Selection:
    # The earlier member wins a tie.
    names = best_first(_f1({n: decide(t, schema, method.fixed_threshold) for n, t in tables.items()}, dev, schema))
    gold, keys = list(dev.gold().values()), (pair_key(bag.head, bag.tail) for bag in dev.bags)
    given = None if method.weights is None else [method.weights[name] for name in names]
    choice = choose([tables[name] for name in names], gold, keys, schema, method, given)
    alone = {name: decide(tables[name], schema, own) for name, own in zip(names, choice.member_thresholds, strict=True)}
    sides = (tally(gold, side, na_weight(gold, method.na_share)) for side in (choice.held_out, choice.held_out_alone))
    return _Selection(
        by_weight(_f1(alone, dev, schema), dict(zip(names, choice.weights.tolist(), strict=True)), given is not None),
        similarity_matrix(alone),
        method.model_copy(update={"threshold": choice.threshold}),
        paired_gain(*sides),
    )


def _f1(decisions: Mapping[str, Decisions], dev: Split, schema: Schema) -> dict[str, float]:
    gold = dev.gold().values()
    return {name: micro_score(gold, to_answers(own, schema.relations)).f1 for name, own in decisions.items()}
