"""Finding, reading and validating YAML settings: member configs, recipes and keyword files."""

import difflib
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from ipre.errors import IpreError
from ipre.utils.files import read_text

PACKAGE = Path(__file__).parents[1]


class Settings(BaseModel):
    """Validated values that cannot be changed. An unknown key is refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


AnySettings = TypeVar("AnySettings", bound=Settings)


def shipped_folder(name: str) -> Path:
    """`configs` and `ensembles` lie inside an installed package, and beside it in a checkout."""
    installed = PACKAGE / name
    return installed if installed.is_dir() else PACKAGE.parent / name


def find_yaml(name: str | Path, shipped: Path, beside: Path = Path()) -> Path:
    """Resolve a path, relative to `beside`, or else the name of a file in the `shipped` folder."""
    for candidate in (beside / name, beside / f"{name}.yaml", shipped / f"{name}.yaml"):
        if candidate.is_file():
            return candidate
    names = sorted(path.relative_to(shipped).with_suffix("").as_posix() for path in shipped.rglob("*.yaml"))
    raise IpreError(f"'{name}' is neither a file nor one of the shipped {shipped.name}: {', '.join(names)}.")


def read_yaml(path: Path) -> dict[str, Any]:
    """The file's keys and values; none for an empty file."""
    values = _parse_yaml(read_text(path), str(path)) or {}
    if not isinstance(values, dict):
        raise IpreError(f"{path} must hold lines of the form 'key: value'.")
    return values


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """Turn `KEY=VALUE` strings into settings, reading each value as YAML."""
    values = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals or not value.strip():
            raise IpreError(f"--set {assignment}: write it as KEY=VALUE, such as epochs=2.")
        values[key.strip()] = _parse_yaml(value, f"--set {assignment}")
    return values


def validate(kind: type[AnySettings], values: Mapping[str, Any], source: object) -> AnySettings:
    """The values as settings of this kind. Every fault is named in one error, which begins with `source`."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        faults: list[str] = []
        last_key = None
        for fault in error.errors():
            key = ".".join(str(part) for part in fault["loc"] if not re.match(r"constrained-|\w+\[", str(part)))
            if fault["type"] == "extra_forbidden" and len(fault["loc"]) > 1:
                faults.append(f"unknown key '{key}'")
            elif fault["type"] == "extra_forbidden":
                close = difflib.get_close_matches(key, kind.model_fields, n=1)
                mend = f"did you mean '{close[0]}'?" if close else f"the keys are {', '.join(kind.model_fields)}"
                faults.append(f"unknown key '{key}' ({mend})")
            elif fault["type"] == "missing":
                faults.append(f"the key '{key}' is missing")
            elif key == last_key and fault["type"] == "literal_error":  # the word that may stand for a number
                faults[-1] += f" (or write {fault['ctx']['expected']})"
            else:
                faults.append(f"{key}: {fault['msg'].removeprefix('Value error, ')}, got {fault['input']!r}")
            last_key = key
        raise IpreError(f"{source}: {'; '.join(faults)}.") from error


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """Refuses a repeated key, of which YAML would keep only the last."""
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise ValueError(f"line {key.start_mark.line + 1} repeats the key '{key.value}'")
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def _parse_yaml(text: str, source: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError) as error:
        raise IpreError(f"{source} is not valid YAML: {' '.join(str(error).split())}") from error
