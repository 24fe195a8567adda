"""The one order of precedence for a member's settings. Each of these goes over the one before it:

1. the defaults of the config's class, and of its layout;
2. the defaults that suit the data, or a student's teacher;
3. the config file;
4. keys given in the call or on the command line.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from ipre.config.member import AnyConfig
from ipre.config.settings import find_yaml, read_yaml, shipped_folder, validate
from ipre.errors import IpreError

_CLASSES = {kind.model_fields["kind"].default: kind for kind in get_args(AnyConfig)}


def load_config(
    name: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    beside: Path = Path(),
    defaults: Mapping[str, Any] | None = None,
) -> AnyConfig:
    """The config that a file, by path from `beside` or by shipped name, gives with `overrides` laid over it.

    `defaults` fills in what both leave out, as far as that kind of member takes it.
    """
    stated = {**read_config(name, beside), **(overrides or {})}
    source = f"Config {name}" if name else "Config"
    kind = stated.get("kind", "bag" if name else (defaults or {}).get("kind", "bag"))
    if not isinstance(kind, str) or kind not in _CLASSES:
        raise IpreError(f"{source}: kind should be {' or '.join(map(repr, _CLASSES))}, got {kind!r}.")
    taken = _CLASSES[kind].defaults_taken(defaults or {}, stated, has_file=name is not None)
    config: AnyConfig = validate(_CLASSES[kind], {**taken, **stated, "kind": kind}, source)
    return config


def read_config(name: str | Path | None, beside: Path = Path()) -> dict[str, Any]:
    """The keys that a config file states; none for no name."""
    return {} if name is None else read_yaml(find_yaml(name, shipped_folder("configs"), beside))
