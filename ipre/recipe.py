"""A recipe: which members, and how they are selected, combined and converted."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field

from ipre.config import AnyConfig, Fraction, load_config
from ipre.errors import IpreError
from ipre.settings import Settings, find_yaml, read_yaml, shipped_folder, validate


class Method(Settings):
    """The defaults are those of the winning CCKS 2019 system."""

    min_f1_ratio: Fraction = 0.9
    max_similarity: float = Field(default=0.8, ge=0)
    threshold: Fraction = 0.5
    vote_threshold: Fraction = 0.5
    keywords: str | None = "auto"
    bag_rules: bool = True


class _RecipeFile(Method):
    members: list[str] = []


@dataclass(frozen=True)
class Recipe:
    method: Method
    members: Mapping[str, AnyConfig]  # by the name of each one's folder; empty for "all that are trained"


def load_recipe(name: str | Path | None = None, overrides: Mapping[str, Any] | None = None) -> Recipe:
    """Read a recipe by path or shipped name. An override that is no recipe key goes to every member."""
    path = None if name is None else find_yaml(name, shipped_folder("ensembles"))
    values = {} if path is None else read_yaml(path)
    folder = Path() if path is None else path.parent
    if isinstance(values.get("keywords"), str) and (folder / values["keywords"]).is_file():
        values["keywords"] = str(folder / values["keywords"])
    for_members: dict[str, Any] = {}
    for key, value in (overrides or {}).items():
        (values if key in Method.model_fields or not values.get("members") else for_members)[key] = value
    recipe = validate(_RecipeFile, values, f"Recipe {name}" if name else "Recipe")

    members = {}
    for entry in recipe.members:
        member = "-".join(part for part in Path(entry.removesuffix(".yaml")).parts[-2:] if part not in ("..", "/"))
        if member in members:
            raise IpreError(f"Recipe {name}: two members would share the folder '{member}'. Rename or remove one.")
        members[member] = load_config(entry, beside=folder)
    # A key goes to the members that have it. One that none has goes to all, to be refused.
    known = {key for config in members.values() for key in type(config).model_fields}
    for member, entry in zip(list(members), recipe.members, strict=True):
        own = type(members[member]).model_fields
        members[member] = load_config(
            entry, {k: v for k, v in for_members.items() if k in own or k not in known}, folder
        )
    return Recipe(Method(**recipe.model_dump(exclude={"members"})), members)
