"""The official result files: from bag answers to either track, and back from a file."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ipre.corpus.readers.official import AnswerParser, read_fields, repeated_id
from ipre.corpus.records import NO_RELATION, Answer, Schema, Split
from ipre.decision.keywords import KeywordRules
from ipre.errors import IpreError, first_few
from ipre.utils.files import write_text


def track_answers(
    split: Split, bag_answers: Sequence[Answer], track: str, rules: KeywordRules, bag_rules: bool = True
) -> dict[str, Answer]:
    """The answer for each bag or each sentence, in the order of the split's files."""
    answered = zip(split.bags, bag_answers, strict=True)
    if track == "bag":
        return {bag.id: rules.corrected(answer, bag) if bag_rules else answer for bag, answer in answered}
    passed = {s.id: rules.supported(answer, bag, s) for bag, answer in answered if answer for s in bag.sentences}
    return {sentence_id: passed.get(sentence_id, NO_RELATION) for sentence_id in split.sentence_order}


def write_result(path: Path, answers: Mapping[str, Answer], schema: Schema) -> None:
    numbers = schema.result_numbers
    fields = {answer: " ".join(numbers[name] for name in schema.labels(answer)) for answer in set(answers.values())}
    write_text(path, "".join(f"{item_id}\t{fields[answer]}\n" for item_id, answer in answers.items()))


def read_result(path: Path, schema: Schema) -> tuple[dict[str, Answer], dict[str, int]]:
    """The answers, and the line that each stands on."""
    parser = AnswerParser(schema)
    answers, lines = {}, {}
    for line, (item_id, field) in read_fields(path, ("id", "relations")):
        if item_id in answers:
            raise repeated_id(path, line, item_id)
        answers[item_id], lines[item_id] = parser.parse(field, path, line), line
    if not answers:
        raise IpreError(f"{path} is empty. It needs one line for each id.")
    return answers, lines


def check_ids(path: Path, lines: Mapping[str, int], gold: Mapping[str, Answer], what: str) -> None:
    if unknown := [item_id for item_id in lines if item_id not in gold]:
        raise IpreError(
            f"{path}, line {lines[unknown[0]]}: unknown id {first_few(unknown, 1)}, not among {what}. "
            "Check --data, --split and --track."
        )
    if missing := [item_id for item_id in gold if item_id not in lines]:
        raise IpreError(f"{path} is missing {first_few(missing, 3)} of {what}. Add a line for each, with 0 for NA.")
