"""From sentences to a graph: the people, their pairs, the pairs' relations, and one consistent reading of those."""

from collections.abc import Sequence
from dataclasses import replace

from ipre.corpus.kinship import kinship_of
from ipre.corpus.records import Bag, one_sentence_bags
from ipre.extraction.consistency import one_graph
from ipre.extraction.name_lists import Names
from ipre.extraction.pairs import MOST_PEOPLE, MOST_PEOPLE_IN_ONE_PASS, Pairing, build_bags
from ipre.extraction.people import NamedDocument, Person, name_documents, people_in
from ipre.extraction.sentences import TextSentence
from ipre.inference.classifier import Classifier
from ipre.inference.records import MOST_SUPPORTING, Prediction, Predictor
from ipre.utils.progress import log

# Readings down to this probability are weighed against each other.
_CONSIDERED = 0.02
_LEAST_CHANCE = 0.01
# About this share of the pairs that `people` learnt from are related. In a novel, it is a tenth of that.
_USUAL_SHARE, _LONG_TEXT = 0.2, 300


class ExtractedPairs(list[Prediction]):
    """The related pairs of a text. `people` lists everyone who is named in it."""

    people: Sequence[Person] = ()
    documents: Sequence[NamedDocument] = ()


def extract_relations(classifier: Classifier, sentences: Sequence[TextSentence], names: Names | None) -> ExtractedPairs:
    """The related pairs among the people of `names` or, for None, among all who are found."""
    networks = classifier.folder.networks()
    # A model with a name finder of its own was trained, together with it, on sentences in their context.
    knows_context = classifier.folder.name_finder is not None
    finder = classifier.name_finder if names is None or knows_context else None
    documents = name_documents(sentences, names, finder)
    one_pass = all(network.manifest.config.reads_all_pairs for network in networks)
    least_chance = _LEAST_CHANCE if knows_context and not classifier.exact else 0.0
    bags = build_bags(
        documents, Pairing(MOST_PEOPLE_IN_ONE_PASS if one_pass else MOST_PEOPLE, knows_context, least_chance)
    )
    people = people_in(documents)
    log.info("Sentences: %d. People: %d. Ordered pairs to ask about: %d.", len(sentences), len(people), len(bags))

    is_long = knows_context and any(len(document.named) > _LONG_TEXT for document in documents)
    found = ExtractedPairs(_related(Predictor.for_running_text(classifier), bags, _USUAL_SHARE if is_long else None))
    found.people, found.documents = people, documents
    titles = {sentence.row: sentence.title for sentence in sentences if sentence.title}
    for support in (s for pair in found for relation in pair["relations"] for s in relation["sentences"]):
        if support["row"] in titles:
            support["title"] = titles[support["row"]]
    return found


def _related(predictor: Predictor, bags: Sequence[Bag], usual_share: float | None) -> list[Prediction]:
    if predictor.schema.single_label:
        # A per-sentence model has one answer a sentence, so each is asked alone and the answers are gathered by pair.
        return _gathered([pair for pair in predictor.predict_bags(one_sentence_bags(bags)) if pair["relations"]])
    if not all(map(kinship_of, predictor.schema.relations)):
        return [pair for pair in predictor.predict_bags(bags) if pair["relations"]]
    decider = predictor.decider
    lenient = replace(decider.at(min(_CONSIDERED, decider.threshold)), gate=decider.gate)
    pairs = replace(predictor, decider=lenient).predict_bags(bags)
    sizes = [len(bag.sentences) for bag in bags]
    return one_graph(pairs, sizes, predictor.schema.relations, decider.threshold, usual_share)


def _gathered(predictions: Sequence[Prediction]) -> list[Prediction]:
    by_pair: dict[tuple[str, str], Prediction] = {}
    for single in sorted(predictions, key=lambda prediction: -prediction["relations"][0]["probability"]):
        pair = by_pair.setdefault((single["head"], single["tail"]), single)
        if pair is not single:
            pair["rows"] += single["rows"]
            pair["notes"] += single["notes"]
            (found,) = single["relations"]
            known = next((r for r in pair["relations"] if r["relation"] == found["relation"]), None)
            if known is None:
                pair["relations"].append(found)
            elif len(known["sentences"]) < MOST_SUPPORTING:
                known["sentences"] += found["sentences"]
    for pair in by_pair.values():
        pair["rows"] = sorted(set(pair["rows"]))
    return sorted(by_pair.values(), key=lambda pair: pair["rows"])
