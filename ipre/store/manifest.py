"""The JSON file that describes a stored member or ensemble."""

import json
from pathlib import Path

from ipre.config.settings import AnySettings, validate
from ipre.errors import IpreError
from ipre.store.migrations import migrate_manifest

FORMAT_VERSION = 3


def read_manifest(kind: type[AnySettings], path: Path) -> AnySettings:
    """The file's description, brought up to the current format. A newer format is refused."""
    try:
        values = json.loads(path.read_bytes())
        newer = values["format_version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError) as error:
        raise damaged(path, "it is not a model's description") from error
    if newer:
        raise IpreError(
            f"{path.parent} was saved by a newer ipre (format {values['format_version']}; this one reads up to "
            f"{FORMAT_VERSION}). Upgrade ipre."
        )
    return validate(kind, migrate_manifest(values), f"{path} is damaged; restore it from a copy")


def damaged(path: Path, cause: str) -> IpreError:
    """The error for a stored file that cannot be used."""
    return IpreError(
        f"{path} is damaged: {cause}. Restore it from a copy, or delete the folder and make the model again."
    )
