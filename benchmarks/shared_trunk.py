"""The fifteen members of the recipe `trunk` beside fifteen `marked` ones of the same depth: prediction and disk.

python benchmarks/shared_trunk.py DATA [--sentences N]

The members are barely trained, and every one reads every sentence, each with one pair. `marked` members share no
layers' work, so their time is fifteen times that of one.
"""

import tempfile
from pathlib import Path

import click
from measuring import apart, print_header, print_row, timed
from speed import WARM_UP, Rows, make_member, sample_rows

import ipre
from ipre.config.recipe import load_recipe


def seconds_to_predict(path: Path, rows: Rows) -> float:
    model = ipre.load(path)
    model.predict(rows[-WARM_UP:])
    return timed(lambda: model.predict(rows)).seconds


def megabytes(folder: Path) -> float:
    """Files that are links to one another count once."""
    files = [path.stat() for path in folder.rglob("*") if path.is_file()]
    return sum({file.st_ino: file.st_size for file in files}.values()) / 1e6


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--sentences", default=256)
def main(data: Path, sentences: int) -> None:
    rows, members = sample_rows(data)[:sentences], load_recipe("trunk").members
    few, layers = rows[:WARM_UP], next(iter(members.values())).layers
    with tempfile.TemporaryDirectory() as scratch:
        runs, alone = Path(scratch, "runs"), Path(scratch, "alone")
        for name, config in members.items():
            make_member(name, config.model_dump(exclude_unset=True, exclude={"epochs"}), few, runs)
        together = ipre.ensemble(data=few, runs=runs, weights=dict.fromkeys(members, 1), screen=False).path
        make_member("marked", {"layers": layers}, few, alone)
        marked = len(members) * apart(seconds_to_predict, alone / "marked", rows)
        shared = apart(seconds_to_predict, together, rows)
        print_header(f"{len(rows)} sentences", "Seconds", "Share of the time", "MB on disk")
        print_row("marked", f"{marked:.1f}", "1.00", "")
        print_row("trunk", f"{shared:.1f}", f"{shared / marked:.2f}", f"{megabytes(runs):.0f}")


if __name__ == "__main__":
    main()
