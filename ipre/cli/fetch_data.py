"""`ipre fetch-data`."""

from pathlib import Path

import click

from ipre.cli import options
from ipre.errors import counted


@click.command(cls=options.Command)
@click.option("--data", type=options.PATH, default="data", help="The folder to fill.")
@click.option("--url", help="A mirror: the address under which the release's data/ folder lies.")
def fetch_data(data: Path, url: str | None) -> None:
    """Download and verify the official IPRE release."""
    from ipre.corpus.download import RELEASE_FILES, fetch_release

    written = fetch_release(data, url, RELEASE_FILES)
    options.close(f"Wrote {counted(len(written), 'file')} to {data}; all {len(RELEASE_FILES)} are verified.", "inspect")
