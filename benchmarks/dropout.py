"""Training with the project's dropout, and with torch's own.

python benchmarks/dropout.py DATA
"""

import sys
from pathlib import Path
from unittest.mock import patch

import torch
from measuring import Cost, apart
from speed import Rows, member_trains, sample_rows

from ipre.nn.dropout import Dropout


def training(own: bool, rows: Rows) -> Cost:
    with patch.object(Dropout, "forward", Dropout.forward if own else torch.nn.Dropout.forward):
        return member_trains("bert", {}, rows)


if __name__ == "__main__":
    sample = sample_rows(Path(sys.argv[1]))[:192]
    ours, torchs = (apart(training, own, sample).seconds for own in (True, False))
    print(f"{ours:.1f} s against {torchs:.1f} s with torch's: {torchs / ours:.2f} times as fast.")
