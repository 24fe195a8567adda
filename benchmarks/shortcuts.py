"""Each hand-written shortcut beside torch's own way, in the work that it is meant to speed up.

python benchmarks/shortcuts.py DATA
"""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from measuring import Cost, apart, print_header, print_row, timed
from speed import WARM_UP, Rows, make_member, member_predicts, member_trains, sample_rows
from torch.nn.functional import embedding_bag

from ipre.api import corpus_of
from ipre.config.defaults import load_config
from ipre.encoding.sentences import tokenize_bags
from ipre.nn.losses import bag_losses, initial_bias
from ipre.nn.pretrained import load_pretrained
from ipre.sampling import miner
from ipre.utils.ragged import segment_ids, starts_of


class SparseAdagradModel(miner._LinearModel):
    """The miner's model on `torch.optim.Adagrad`, with sparse gradients."""

    def learn(self, bags: Sequence[Sequence[miner.Features]], targets: Any) -> None:
        if not hasattr(self, "optimizer"):
            self.weight = torch.nn.Parameter(self.table)
            self.optimizer = torch.optim.Adagrad([self.weight], miner._RATE, initial_accumulator_value=1e-3)
        sentences = [torch.from_numpy(sentence).long() for bag in bags for sentence in bag]
        offsets = torch.from_numpy(starts_of([len(sentence) for sentence in sentences]))
        sums = embedding_bag(torch.cat(sentences), self.weight, offsets, mode="sum", sparse=True)
        segments = torch.from_numpy(segment_ids([len(bag) for bag in bags]))
        logits = miner._SCALE * sums + initial_bias(self.schema)
        bag_losses(logits, segments, torch.from_numpy(targets), self.schema).sum().backward()
        self.optimizer.step()
        self.optimizer.zero_grad()


def training(own: bool, rows: Rows) -> Cost:
    from ipre.nn.dropout import Dropout

    with patch.object(Dropout, "forward", Dropout.forward if own else torch.nn.Dropout.forward):
        return member_trains("bert", {}, rows)


def mining(own: bool, data: str) -> Cost:
    corpus = corpus_of(data)
    bags = corpus.split("train").bags
    tokenized = tokenize_bags(bags, load_pretrained(load_config())[1])
    readable = [bag for bag, sentences in zip(bags, tokenized, strict=True) if sentences]
    with patch.object(miner, "_LinearModel", miner._LinearModel if own else SparseAdagradModel):
        return timed(lambda: miner.sentence_weights(readable, list(filter(None, tokenized)), corpus.schema, 1))


def predicting(own: bool, path: Path, rows: Rows) -> Cost:
    from ipre.nn import encoder

    with patch.object(encoder, "_keep_freed_memory", encoder._keep_freed_memory if own else lambda: None):
        return member_predicts(path, False, rows)[0]


def main(data: str) -> None:
    rows = sample_rows(Path(data))
    with tempfile.TemporaryDirectory() as scratch:
        apart(make_member, "bert", "marked", rows[:WARM_UP], Path(scratch))
        works: dict[str, tuple[Any, ...]] = {
            "Dropout, in training": (training, rows[:192]),
            "Adagrad, in the hard-example miner": (mining, data),
            "Keeping freed memory, in prediction": (predicting, Path(scratch) / "marked", rows[:512]),
        }
        print_header("Shortcut", "With, s", "Without, s", "Times as fast")
        for name, (work, *arguments) in works.items():
            own, usual = (apart(work, choice, *arguments).seconds for choice in (True, False))
            print_row(name, f"{own:.1f}", f"{usual:.1f}", f"{usual / own:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
