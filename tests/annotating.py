"""One small corpus, written the way each annotation tool and toolkit writes it."""

import json
from pathlib import Path

from helpers import write

from ipre.api import corpus_of
from ipre.corpus.mentions import closest_pair, locate


def examples(data, split="test"):
    """Each row as its text with the pair marked in it, and its relations."""
    found = []
    for bag in corpus_of(data, alone_as="test", joint=False).split(split).bags:
        for sentence in bag.sentences:
            head, tail = closest_pair(*locate(bag, sentence)[:2])
            text = sentence.text
            for (start, end), marks in sorted([(head, "[]"), (tail, "{}")], reverse=True):
                text = text[:start] + marks[0] + text[start:end] + marks[1] + text[end:]
            found.append((bag.head, bag.tail, text.replace("\r", ""), sorted(sentence.relations)))
    return sorted(found)


def utf16(text):
    return len(text.encode("utf-16-le")) // 2


def span(text, name, count=len):
    start = text.index(name)
    return count(text[:start]), count(text[: start + len(name)])


def as_lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def doccano(text, names, triples, count=utf16):
    ids = {name: 70 - number for number, name in enumerate(names)}
    return {
        "id": 1,
        "text": text,
        "entities": [
            {"id": ids[name], "label": "人物", "start_offset": start, "end_offset": end}
            for name in names
            for start, end in [span(text, name, count)]
        ],
        "relations": [{"id": 1, "from_id": ids[h], "to_id": ids[t], "type": relation} for h, relation, t in triples],
        "Comments": [],
    }


def label_studio(text, names, triples, count=len):
    regions = [
        {"id": name, "type": "labels", "from_name": "label", "to_name": "text"}
        | {"value": {"start": start, "end": end, "text": name, "labels": ["人物"]}}
        for name in names
        for start, end in [span(text, name, count)]
    ]
    arrows = [
        {"from_id": head, "to_id": tail, "type": "relation", "direction": "right", "labels": [relation]}
        for head, relation, tail in triples
    ]
    return {"id": 1, "data": {"title": "一个很长很长很长很长很长很长很长很长的标题", "text": text}} | {
        "annotations": [{"result": regions + arrows, "was_cancelled": False}]
    }


def write_brat(path, text, names, triples, encoding="utf-8", line_end="\n"):
    marked = ("\ufeff" if encoding == "utf-8-sig" else "") + text
    lines = ["T{}\t人物 {} {}\t{}".format(n, *span(marked, name), name) for n, name in enumerate(names, 1)]
    lines += [
        f"R{n}\t{relation} Arg1:T{names.index(head) + 1} Arg2:T{names.index(tail) + 1}\t"
        for n, (head, relation, tail) in enumerate(triples, 1)
    ]
    write(Path(f"{path}.ann"), "".join(line + line_end for line in lines), encoding)
    write(Path(f"{path}.txt"), text + line_end, encoding)
