"""Turn the lines that a labeller writes, as GUIDE.md describes them, into records for `labels/`.

python -m people.annotate LINES [TEXTS] > records.jsonl

TEXTS has a JSON line for each numbered item: `text`, perhaps `title`, and for a corpus's text `source`, `id` and, in a
passage, `range`. Without it the text is model-written, and stands in each line in place of the number.
"""

import json
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from ipre.corpus.gazetteer import without_overlaps
from ipre.corpus.records import Span
from ipre.extraction.sentences import split_sentences
from people.corpora import read_json_lines
from people.labelled import WORDS

_RELATION = re.compile(rf"(.+?) ({'|'.join([*WORDS, '同胞'])}) (.+?)(?: ?@([\d, ]+))?")


def record_of(item: Mapping[str, Any], people: str, relations: str) -> dict[str, Any]:
    """The record of one item, from the second and third field of its line. Raises ValueError for a slip."""
    text, title = item["text"], item.get("title", "")
    entries = [re.fullmatch(r"(.+?)(?:/([mf]))?", entry) for entry in _parts(people)]
    forms = [entry[1].split("=") for entry in entries if entry]
    found = []
    for entry, own, mentions, in_title in zip(entries, forms, _marked(text, forms), _marked(title, forms), strict=True):
        if absent := [form for form in own if re.sub("[{}]", "", form) not in f"{title}\n{text}"]:
            raise ValueError(f"{absent[0]} is not in the text")
        person = {"mentions": mentions, "in_title": in_title, "sex": entry and entry[2]}
        found.append({key: value for key, value in person.items() if value or key == "mentions"})

    number_of = {re.sub(r".*\{|\}.*", "", form): number for number, own in enumerate(forms) for form in own}
    sentences = [[one.offset, one.offset + len(one.text)] for one in split_sentences(text)]
    is_passage = "range" in item or ("source" not in item and "@" in relations)
    facts = []
    for relation in _parts(relations):
        if not (match := _RELATION.fullmatch(relation)) or not {match[1], match[3]} <= number_of.keys():
            raise ValueError(f"{relation} is not two listed people and a word of the guide")
        head, tail = number_of[match[1]], number_of[match[3]]
        stated = [int(number) for number in re.findall(r"\d+", match[4] or "")] if is_passage else []
        if head == tail or "sex" not in found[head] or "sex" not in found[tail]:
            raise ValueError(f"{relation} needs two people, each with /m or /f")
        if is_passage and not (stated and all(1 <= number <= len(sentences) for number in stated)):
            raise ValueError(f"{relation} needs @ and sentences from 1 to {len(sentences)}")
        facts.append([head, match[2], tail, *(sentences[number - 1] for number in stated)])

    place = {key: item[key] for key in ("source", "id", "range") if key in item}
    origin = place | {"crc32": zlib.crc32(text.encode())} if place else {"text": text}
    return origin | {"people": found, "relations": facts}


def _parts(field: str) -> list[str]:
    return [part.strip() for part in field.split(";") if part.strip()]


def _marked(text: str, people: Sequence[Sequence[str]]) -> list[list[Span]]:
    """Each person's mentions. Where names overlap, the longest wins."""
    person_at = {span: number for number, forms in enumerate(people) for form in forms for span in _places(text, form)}
    kept = without_overlaps(person_at)
    return [[span for span in kept if person_at[span] == number] for number in range(len(people))]


def _places(text: str, form: str) -> Iterator[Span]:
    before, name, after = re.split("[{}]", form) if "{" in form else ("", form, "")
    return (match.span(1) for match in re.finditer(f"{re.escape(before)}({re.escape(name)}){re.escape(after)}", text))


@click.command(help=__doc__)
@click.argument("lines", type=click.Path(exists=True, path_type=Path))
@click.argument("texts", type=click.Path(exists=True, path_type=Path), required=False)
def main(lines: Path, texts: Path | None) -> None:
    items, slips = read_json_lines(texts) if texts else [], []
    for line in filter(str.strip, lines.read_text(encoding="utf-8").split("\n")):
        first, *fields = map(str.strip, line.split("|"))
        if fields != ["SKIP"]:
            try:
                people, relations = fields
                record = record_of(items[int(first) - 1] if texts else {"text": first}, people, relations)
                print(json.dumps(record, ensure_ascii=False, separators=(",", ":")))
            except ValueError as error:
                slips.append(f"{first}: {error}")
    if slips:
        raise click.ClickException("\n".join(slips))


if __name__ == "__main__":
    main()
