"""From plain text to bags of every pair of people who share a sentence, and on to their relations."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import permutations

from ipre.corpus.readers.cells import join_tokens
from ipre.corpus.records import Bag, Sentence, Span, one_sentence_bags
from ipre.errors import first_few
from ipre.extraction.name_lists import Names
from ipre.extraction.people import Mention, find_people
from ipre.extraction.sentences import TextSentence
from ipre.inference.records import MOST_SUPPORTING, Prediction, Predictor
from ipre.utils.progress import log

# Up to these sizes a sentence gives every pair. Beyond them the work would grow with the cube of its length.
MOST_PEOPLE, LONGEST_SENTENCE = 12, 3000
NEIGHBOURS, CONTEXT = 4, 30
PairSentence = tuple[str, str, Sentence]


def extract_relations(predictor: Predictor, sentences: Sequence[TextSentence], names: Names | None) -> list[Prediction]:
    bags = build_bags(sentences, names)
    if not predictor.schema.single_label:
        return [prediction for prediction in predictor.predict_bags(bags) if prediction["relations"]]
    # A per-sentence model has one answer a sentence, so each is asked alone and the answers are gathered by pair.
    singles = one_sentence_bags(bags)
    return _gathered([prediction for prediction in predictor.predict_bags(singles) if prediction["relations"]])


def build_bags(sentences: Sequence[TextSentence], names: Names | None) -> list[Bag]:
    texts = [join_tokens([line.strip() for line in s.text.splitlines() if line.strip()])[0] for s in sentences]
    people = find_people(texts, names)
    by_pair: dict[tuple[str, str], list[Sentence]] = defaultdict(list)
    crowded = []
    for sentence, text, mentions in zip(sentences, texts, people, strict=True):
        whole = len({person for _, person in mentions}) <= MOST_PEOPLE and len(text) <= LONGEST_SENTENCE
        if not whole and len(mentions) > 1:
            crowded.append(sentence.row)
        for head, tail, placed in (_all_pairs if whole else _near_pairs)(str(sentence.row), text, mentions):
            by_pair[head, tail].append(placed)

    count = len({person for mentions in people for _, person in mentions})
    log.info("%d sentences, %d people, %d ordered pairs that share a sentence.", len(texts), count, len(by_pair))
    if crowded:
        log.warning(
            "Line %s: a sentence has over %d people or %d characters, so each name is paired only with the next %d "
            "and with the first.",
            *(first_few(list(dict.fromkeys(crowded))), MOST_PEOPLE, LONGEST_SENTENCE, NEIGHBOURS),
        )
    return [Bag(str(number), *pair, tuple(placed)) for number, (pair, placed) in enumerate(by_pair.items())]


def _all_pairs(row: str, text: str, mentions: Sequence[Mention]) -> Iterator[PairSentence]:
    spans: dict[str, tuple[Span, ...]] = defaultdict(tuple)
    for span, person in mentions:
        spans[person] += (span,)
    for head, tail in permutations(spans, 2):
        yield head, tail, Sentence(row, text, head_spans=spans[head], tail_spans=spans[tail])


def _near_pairs(row: str, text: str, mentions: Sequence[Mention]) -> Iterator[PairSentence]:
    """The first name is paired with all, because a list often opens with its subject: 他的弟子有…"""
    for index, (right, second) in enumerate(mentions[1:], 1):
        for left, first in dict.fromkeys([mentions[0], *mentions[max(0, index - NEIGHBOURS) : index]]):
            if first != second:
                excerpt, first_span, second_span = _excerpt(text, left, right)
                yield first, second, Sentence(row, excerpt, head_spans=(first_span,), tail_spans=(second_span,))
                yield second, first, Sentence(row, excerpt, head_spans=(second_span,), tail_spans=(first_span,))


def _excerpt(text: str, left: Span, right: Span) -> tuple[str, Span, Span]:
    """Both names with a little text on each side, and their places in it. "…" marks each cut."""
    before = ("…" if left[0] > CONTEXT else "") + text[max(0, left[0] - CONTEXT) : left[0]]
    after = text[right[1] : right[1] + CONTEXT] + ("…" if right[1] + CONTEXT < len(text) else "")
    if right[0] - left[1] > 2 * CONTEXT:
        both = f"{text[left[0] : left[1] + CONTEXT]}…{text[right[0] - CONTEXT : right[1]]}"
    else:
        both = text[left[0] : right[1]]
    start, end = len(before), len(before) + len(both)
    return before + both + after, (start, start + left[1] - left[0]), (end - right[1] + right[0], end)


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
