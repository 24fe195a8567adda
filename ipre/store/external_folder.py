"""A member from another toolkit: probability tables, and no network."""

from dataclasses import dataclass
from pathlib import Path

from ipre.store.folder_files import TABLE_FILES, TABLES, checksum, table_name
from ipre.store.member_folder import MANIFEST, UNFINISHED, WEIGHTS, MemberFolder


@dataclass(frozen=True)
class ExternalFolder:
    path: Path

    @property
    def weights_fingerprint(self) -> str:
        """It is known by its dev table."""
        return checksum(self.table_path("dev")) if self.table_path("dev").is_file() else ""

    @property
    def files(self) -> list[str]:
        """Its files' names, the one that identifies it first."""
        names = dict.fromkeys([table_name("dev"), *TABLE_FILES])
        return [name for name in names if (self.path / name).is_file()]

    def table_path(self, split: str, by_sentence: bool = False) -> Path:
        """Where its table of a split's bags, or of their sentences, lies."""
        return self.path / table_name(split, by_sentence)

    def scores_sentences(self) -> bool:
        """Whether it has tables of sentences too."""
        return self.table_path("dev", by_sentence=True).is_file()


AnyFolder = MemberFolder | ExternalFolder


def open_member(path: Path) -> AnyFolder:
    """The folder as the kind of member that it holds. Unless that is an external one, it may hold none."""
    trained_here = any((path / name).exists() for name in (MANIFEST, WEIGHTS, UNFINISHED))
    return ExternalFolder(path) if not trained_here and any((path / TABLES).glob("*.npz")) else MemberFolder(path)


def members_in(runs: Path) -> list[AnyFolder]:
    """Every member under `runs`, finished or not."""
    folders = (open_member(path) for path in sorted(runs.glob("*")) if path.is_dir())
    return [f for f in folders if isinstance(f, ExternalFolder) or f.finished or (f.path / UNFINISHED).exists()]


def trained_in(runs: Path) -> list[MemberFolder]:
    """The members under `runs` that ipre has trained to the end."""
    return [folder for folder in members_in(runs) if isinstance(folder, MemberFolder) and folder.finished]
