"""Result files in the official format, and what their numbers mean."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from ipre.config.settings import Settings
from ipre.corpus.readers.official import AnswerParser, read_fields, repeated_id
from ipre.corpus.records import Answer, Schema
from ipre.errors import IpreError, Option, OptionError, first_few
from ipre.utils.files import read_text, together, write_json, write_text


class Legend(Settings):
    """Lies beside the result file for a table, which has no relation2id.txt to say what the numbers mean."""

    labels: Schema


def legend_path(result: Path) -> Path:
    """Where a result file's legend lies."""
    return result.with_name(f"{result.name}.labels.json")


def read_legend(result: Path) -> Schema | None:
    """The schema that a result file was written under, if it has a legend."""
    path = legend_path(result)
    try:
        return Legend.model_validate_json(read_text(path)).labels if path.is_file() else None
    except ValidationError as error:
        raise IpreError(f"{path} does not list the labels of {result}. Write the result file again.") from error


def write_result(path: Path, answers: Mapping[str, Answer], schema: Schema) -> None:
    """Write one line for each id and, unless the data itself numbers the relations, the legend."""
    numbers = schema.result_numbers
    fields = {answer: " ".join(numbers[name] for name in schema.labels(answer)) for answer in set(answers.values())}
    with together(path, legend_path(path)):
        write_text(path, "".join(f"{item_id}\t{fields[answer]}\n" for item_id, answer in answers.items()))
        if schema.numbers is None:
            write_json(legend_path(path), Legend(labels=replace(schema, numbers=numbers)).model_dump(mode="json"))


def read_result(path: Path, schema: Schema) -> tuple[dict[str, Answer], dict[str, int]]:
    """By id, the answers and the line that each stands on. `schema` says what the numbers mean."""
    parser = AnswerParser(schema)
    answers, lines = {}, {}
    for line, (item_id, field) in read_fields(path, ("id", "relations")):
        if item_id in answers:
            raise repeated_id(path, line, item_id)
        answers[item_id], lines[item_id] = parser.parse(field, path, line), line
    if not answers:
        raise IpreError(f"{path} is empty. It needs one line for each id.")
    return answers, lines


def wrong_ids(path: Path, lines: Mapping[str, int], gold: Mapping[str, Answer], what: str) -> IpreError:
    """The error for a result file whose ids are not the gold ones, which `what` describes."""
    if unknown := [item_id for item_id in lines if item_id not in gold]:
        return OptionError(
            f"{path}, line {lines[unknown[0]]}: unknown id {first_few(unknown, 1)}, not among {what}.",
            "Check {}, {} and {}.",
            *map(Option, ("data", "split", "track")),
        )
    missing = [item_id for item_id in gold if item_id not in lines]
    return IpreError(f"{path} is missing {first_few(missing, 3)} of {what}. Add a line for each, with 0 for NA.")
