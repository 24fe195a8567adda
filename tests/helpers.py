import csv
import json
import random
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import ThreadingHTTPServer
from pathlib import Path

import numpy as np
from click.testing import CliRunner

from ipre.cli.main import main
from ipre.corpus.records import Bag, Sentence

# Enough for a tiny encoder with random weights to learn something.
QUICK = {"epochs": 4, "learning_rate": 5e-3, "head_learning_rate": 5e-3, "oversample_to": 0, "na_drop": 0.3}
HEADER = ["head", "tail", "sentence", "relation"]
IPRE = [sys.executable, "-m", "ipre"]
CASES = Path(__file__).parent / "cases"


def cli(*arguments, ok=True):
    """Run a command in this process. A refusal must be a message, never an exception."""
    result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
    assert (result.exit_code == 0) == ok, result.output
    return result


def refusal(*arguments):
    return cli(*arguments, ok=False).stderr


def in_subprocess(*command, timeout=240, **options):
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True, timeout=timeout, **options)
    assert result.returncode == 0, result.stderr + result.stdout
    return result


def sets(settings):
    return [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def write(path, text, encoding="utf-8"):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def write_csv(path, rows, header=HEADER, encoding="utf-8", delimiter=","):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([header, *rows] if header else rows)
    return path


def read_csv(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def family_rows(count, seed=0):
    rng = random.Random(seed)
    patterns = {"父亲": "{}的父亲是{}。", "老师": "{}的老师是{}。", "无关系": "{}和{}出席了开幕式。"}
    rows = []
    for _ in range(count):
        head, tail = (
            surname + "".join(rng.sample("明华立诚怀远若兰", rng.randint(1, 2)))
            for surname in rng.sample("王李陈周", 2)
        )
        relation = rng.choice(list(patterns))
        text = patterns[relation].format(head, tail)
        rows.append([tail, head, text, "无关系"] if rng.random() < 0.3 else [head, tail, text, relation])
    return list({(row[0], row[1]): row for row in rows}.values())


def spert(count, seed):
    """The name of a unit holds that of a person, so entities overlap."""
    rng = random.Random(seed)
    records = []
    for _ in range(count):
        lead, person, weapon = (
            rng.choice(["", "那年，"]),
            rng.choice("王李陈周") + rng.choice("明华立诚"),
            rng.choice(["坦克", "战机"]),
        )
        verb, at = rng.choice(["配备", "采访"]), len(lead)
        entities = [("部队", at, at + 4), ("人", at, at + 2), ("武器", at + 6, at + 8)]
        records.append(
            {
                "tokens": f"{lead}{person}部队{verb}{weapon}。",
                "entities": [{"type": kind, "start": start, "end": end} for kind, start, end in entities],
                "relations": [{"type": "配备", "head": 0, "tail": 2}] * (verb == "配备"),
            }
        )
    return json.dumps(records)


def bag(head, tail, *texts, relations=(), segmented=False):
    sentences = tuple(Sentence(str(n), text, segmented=segmented) for n, text in enumerate(texts, 1))
    return Bag(f"{head}-{tail}", head, tail, sentences, frozenset(relations))


def write_official(folder, split, bags, relations=("NA", "父", "子", "友")):
    """Each bag is (head, tail, [(text, labels), ...]); its own labels are the union."""
    write(folder / "relation2id.txt", "".join(f"{name}\t{number}\r\n" for number, name in enumerate(relations)))
    lines = {"bag_relation": "", "sent": "", "sent_relation": ""}
    count = 0
    for number, (head, tail, sentences) in enumerate(bags, 1):
        ids = [f"{split}-s{count + n}" for n in range(1, len(sentences) + 1)]
        count += len(ids)
        labels = " ".join(sorted({label for _, labels in sentences for label in labels.split()}))
        lines["bag_relation"] += f"{split}-b{number}\t{head}\t{tail}\t{' '.join(ids)}\t{labels}\r\n"
        for sentence_id, (text, labels) in zip(ids, sentences, strict=True):
            lines["sent"] += f"{sentence_id}\t{head}\t{tail}\t{text}\r\n"
            lines["sent_relation"] += f"{sentence_id}\t{labels}\r\n"
    for kind, text in lines.items():
        write(folder / f"{kind}_{split}.txt", text)
    return folder


@contextmanager
def serving(handler):
    """A server on the loopback address, whose URL is yielded."""
    handler.log_message = lambda *_: None
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def external_table(member, split, ids, relations, probabilities):
    Path("runs", member, "tables").mkdir(parents=True, exist_ok=True)
    np.savez(f"runs/{member}/tables/{split}.npz", ids=ids, relations=relations, probabilities=probabilities)
