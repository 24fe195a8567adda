"""The one order of precedence for a member's settings. Each of these goes over the one before it:

1. the defaults of the config's class, and of its layout;
2. the defaults that suit the data, or a student's teacher;
3. those that come with the model which it starts from;
4. the config file;
5. keys given in the call or on the command line.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, get_args

from ipre.config.member import AnyConfig
from ipre.config.settings import find_yaml, read_yaml, shipped_folder, validate
from ipre.errors import IpreError

# From the name of the model to start from, and the keys that are stated, to the defaults that it brings.
Inheritance = Callable[[str, Mapping[str, Any]], Mapping[str, Any]]

_CLASSES = {kind.model_fields["kind"].default: kind for kind in get_args(AnyConfig)}


def load_config(
    name: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    beside: Path = Path(),
    defaults: Mapping[str, Any] | None = None,
    inherit: Inheritance | None = None,
) -> AnyConfig:
    """The config that a file, by path from `beside` or by shipped name, gives with `overrides` laid over it.

    `defaults` fills in what both leave out, as far as that kind of member takes it.
    """
    stated = stated_keys(name, overrides, beside)
    start = stated.get("start_from")
    inherited = inherit(str(start), stated) if inherit and start else {}
    source = f"Config {name}" if name else "Config"
    kind = stated.get("kind", inherited.get("kind", "bag" if name else (defaults or {}).get("kind", "bag")))
    if not isinstance(kind, str) or kind not in _CLASSES:
        raise IpreError(f"{source}: kind should be {' or '.join(map(repr, _CLASSES))}, got {kind!r}.")
    taken = _CLASSES[kind].defaults_taken(defaults or {}, stated, has_file=name is not None)
    config: AnyConfig = validate(_CLASSES[kind], {**taken, **inherited, **stated, "kind": kind}, source)
    return config


def stated_keys(name: str | Path | None, overrides: Mapping[str, Any] | None, beside: Path = Path()) -> dict[str, Any]:
    """The keys of a config file, with `overrides` laid over them."""
    return {**_respelled(read_config(name, beside)), **_respelled(overrides or {})}


def read_config(name: str | Path | None, beside: Path = Path()) -> dict[str, Any]:
    """The keys that a config file states; none for no name."""
    return {} if name is None else read_yaml(find_yaml(name, shipped_folder("configs"), beside))


def _respelled(values: Mapping[str, Any]) -> dict[str, Any]:
    """`from`, which Python cannot spell as a keyword, is short for `start_from`."""
    return {"start_from" if key == "from" else key: value for key, value in values.items()}
