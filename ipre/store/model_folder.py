"""A stored model, which is an ensemble or a lone member, in the one shape that both have."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ipre.config.keywords import KeywordRules
from ipre.config.recipe import Method
from ipre.corpus.records import Schema, Split
from ipre.errors import IpreError, Option, OptionError, first_few
from ipre.store.ensemble_folder import ENSEMBLE_MANIFEST, EnsembleManifest, member_copies
from ipre.store.external_folder import AnyFolder, ExternalFolder, open_member, trained_in
from ipre.store.manifest import damaged, read_manifest
from ipre.store.member_folder import MANIFEST, NAME_FINDER, SHIPPED_MODELS, UNFINISHED, WEIGHTS, MemberFolder
from ipre.store.seen import Hashes, merged

PEOPLE = SHIPPED_MODELS / "people"


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    schema: Schema
    copies: Mapping[str, Sequence[AnyFolder]]  # by each member's name, the folders that hold it; the first is read
    weights: Sequence[float] = (1.0,)
    method: Method = Method()
    rules: KeywordRules | None = None  # None where it has none of its own, and the shipped ones apply
    extract_threshold: float | None = None
    ensemble: EnsembleManifest | None = None

    @property
    def members(self) -> list[AnyFolder]:
        """The folder to read for each member."""
        return [copies[0] for copies in self.copies.values()]

    @property
    def trained(self) -> dict[str, MemberFolder]:
        """By name, the members that have a network."""
        return {name: copies[0] for name, copies in self.copies.items() if isinstance(copies[0], MemberFolder)}

    @property
    def seen(self) -> Hashes:
        """The hashes of what any member was trained on."""
        return merged(folder.seen for folder in self.trained.values())

    def seen_in(self, split: Split) -> Hashes:
        """As `seen`, but for a dev split without what the members' folds held out."""
        return merged(one.seen_in(split) for one in self.trained.values()) if split.name == "dev" else self.seen

    def is_read_from(self, path: Path) -> bool:
        """Whether this is its own folder, or that of one of its members."""
        members = (copy.path for copies in self.copies.values() for copy in copies)
        return any(path.resolve() == folder.resolve() for folder in (self.path, *members))

    @property
    def files(self) -> list[Path]:
        """Every file that the model is read from."""
        own = [copy.path / name for copies in self.copies.values() for copy in copies for name in copy.files]
        return own if self.ensemble is None else [self.path / ENSEMBLE_MANIFEST, *own]

    @property
    def dev_f1(self) -> float:
        """As it was measured when the model was made, before the keyword rules."""
        return (self.ensemble or self.networks()[0].manifest).dev["f1"]

    @property
    def layers(self) -> int:
        """Of all its networks together."""
        return sum(folder.shape[0] for folder in self.trained.values())

    @property
    def name_finder(self) -> MemberFolder | None:
        """The member that carries a name finder, if one does."""
        return next((one for one in self.trained.values() if NAME_FINDER in one.manifest.checksums), None)

    def networks(self) -> list[MemberFolder]:
        """Every member, to read new text with. Refuses a model that has an external one."""
        if external := [name for name in self.copies if name not in self.trained]:
            raise IpreError(
                f"{self.path} cannot read new text, because {first_few(external)} has tables but no network. "
                "Make an ensemble that names only the other members."
            )
        return list(self.trained.values())

    @classmethod
    def of_external(cls, folder: ExternalFolder, schema: Schema) -> "ModelFolder":
        """Another toolkit's member alone. It has no schema of its own, and takes the data's."""
        return cls(folder.path, schema, {folder.path.name: [folder]})

    @classmethod
    def open(cls, path: Path) -> "ModelFolder":
        """The ensemble or the trained member at `path`. Where there is none, `people` names the shipped model."""
        if path == Path(PEOPLE.name) and not any(
            (path / name).exists() for name in (ENSEMBLE_MANIFEST, MANIFEST, UNFINISHED)
        ):
            path = PEOPLE
        if (path / ENSEMBLE_MANIFEST).is_file():
            ensemble = read_manifest(EnsembleManifest, path / ENSEMBLE_MANIFEST)
            copies = dict(zip(ensemble.members, member_copies(path, ensemble), strict=True))
            settings = ensemble.weights, ensemble.method, ensemble.rules, ensemble.extract_threshold
            return cls(path, ensemble.relations, copies, *settings, ensemble)
        member = open_member(path)
        if isinstance(member, ExternalFolder):
            raise OptionError(
                f"{path} has tables but no network, so it cannot read new text.", "Name another {}.", Option("model")
            )
        if not member.finished:
            raise _no_model(path)
        manifest, teacher = member.manifest, member.manifest.taught
        return cls(
            path,
            manifest.relations,
            {path.name: [member]},
            method=Method(threshold=manifest.threshold or "auto", bag_rules=teacher is None or teacher.bag_rules),
            rules=manifest.rules if teacher is None else teacher.rules,
            extract_threshold=manifest.extract_threshold,
        )


def _no_model(path: Path) -> IpreError:
    if (path / UNFINISHED).exists():
        return IpreError(f"{path} has not finished training. Repeat the command that began it, and it resumes.")
    if (path / WEIGHTS).exists():
        return damaged(path, f"{MANIFEST} is missing")
    if trained := [str(member.path) for member in trained_in(path) + trained_in(path.parent)]:
        return OptionError(
            f"There is no model at {path}, but there are trained members: {first_few(trained)}.",
            "Combine them with `ipre ensemble`, or name one with {}. The shipped model is {}.",
            Option("model"),
            Option("model", PEOPLE.name),
        )
    return OptionError(
        f"There is no model at {path}.",
        "Pass {} for the shipped one, or make your own with `ipre train-member --data YOUR_DATA` and then "
        "`ipre ensemble --data YOUR_DATA`.",
        Option("model", PEOPLE.name),
    )
