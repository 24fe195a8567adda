"""A recipe: which members, and how they are selected, combined and converted."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from ipre.config.defaults import Inheritance, load_config
from ipre.config.member import AnyConfig, Fraction, Rate
from ipre.config.settings import Settings, find_yaml, read_yaml, shipped_folder, validate
from ipre.errors import IpreError, first_few

USUAL_THRESHOLD = 0.5
_PAPER_KEYS = {"min_f1_ratio", "max_similarity", "vote_threshold"}


class Method(Settings):
    selection: Literal["greedy", "paper"] = "greedy"
    weights: dict[str, Annotated[float, Field(ge=0)]] | None = None  # by each member's name, in place of selection
    threshold: Fraction | Literal["auto"] = "auto"
    na_share: Rate | None = None
    sentence_scores: bool = True
    screen: bool = True

    min_f1_ratio: Fraction = 0.9
    max_similarity: float = Field(default=0.8, ge=0)
    vote_threshold: Fraction = 0.5

    keywords: str | None = "auto"
    bag_rules: bool = True

    @model_validator(mode="before")
    @classmethod
    def _paper_defaults(cls, values: Any) -> Any:
        """The paper's rule, named or implied by one of its keys, brings the rest of the paper's method."""
        if not isinstance(values, dict):
            return values
        implied = "paper" if _PAPER_KEYS & values.keys() else "greedy"
        if values.get("selection", implied) == "paper":
            return {"selection": "paper", "threshold": USUAL_THRESHOLD, "sentence_scores": False} | values
        return values

    @property
    def fixed_threshold(self) -> float:
        return USUAL_THRESHOLD if self.threshold == "auto" else self.threshold


class _RecipeFile(Method):
    members: list[str] = []


@dataclass(frozen=True)
class Recipe:
    method: Method
    members: Mapping[str, AnyConfig]  # by the name of each one's folder; empty for "all that are trained"
    states_threshold: bool  # itself or through `na_share`, so that running text gets no threshold of its own


def load_recipe(
    name: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    defaults: Mapping[str, Any] | None = None,
    inherit: Inheritance | None = None,
) -> Recipe:
    """Read a recipe by path or shipped name.

    An override that is no recipe key goes to every member, and `defaults` and `inherit` fill in what their configs
    leave out.
    """
    path = None if name is None else find_yaml(name, shipped_folder("ensembles"))
    values = {} if path is None else read_yaml(path)
    folder = Path() if path is None else path.parent
    if isinstance(values.get("keywords"), str) and (folder / values["keywords"]).is_file():
        values["keywords"] = str(folder / values["keywords"])
    for_members: dict[str, Any] = {}
    for key, value in (overrides or {}).items():
        (values if key in Method.model_fields or not values.get("members") else for_members)[key] = value
    recipe = validate(_RecipeFile, values, f"Recipe {name}" if name else "Recipe")

    if recipe.selection == "paper" and (recipe.threshold == "auto" or recipe.na_share is not None):
        raise IpreError(
            "The paper's selection tunes nothing. Leave out threshold: auto and na_share, or select greedily."
        )
    if recipe.selection == "greedy" and (unused := sorted(_PAPER_KEYS & values.keys())):
        raise IpreError(f"{unused[0]} belongs to the paper's selection. Leave it out, or leave out selection: greedy.")

    if recipe.weights is not None:
        if recipe.selection == "paper":
            raise IpreError("Weights take the place of the paper's selection. Leave out one of the two.")
        if not any(recipe.weights.values()):
            raise IpreError("All weights are 0. Give at least one member more.")
        recipe = recipe.model_copy(update={"weights": {_folder_name(k): v for k, v in recipe.weights.items()}})

    members = {}
    for entry in recipe.members:
        member = _folder_name(entry)
        if member in members:
            raise IpreError(f"Recipe {name}: two members would share the folder '{member}'. Rename or remove one.")
        members[member] = load_config(entry, beside=folder)
    # A key goes to the members that have it. One that none has goes to all, to be refused.
    known = {key for config in members.values() for key in type(config).model_fields}
    for member, entry in zip(list(members), recipe.members, strict=True):
        own = type(members[member]).model_fields
        members[member] = load_config(
            entry, {k: v for k, v in for_members.items() if k in own or k not in known}, folder, defaults, inherit
        )
    stated = values.get("threshold", "auto") != "auto" or recipe.na_share is not None
    return Recipe(Method(**recipe.model_dump(exclude={"members"})), members, stated)


def check_weights(method: Method, members: Collection[str]) -> None:
    """Refuse weights that are not for exactly these members."""
    if method.weights is not None and method.weights.keys() != set(members):
        raise IpreError(
            f"The weights are for {first_few(list(method.weights), 20)}, but the members are "
            f"{first_few(list(members), 20)}. Give each member a weight, which may be 0."
        )


def _folder_name(entry: str) -> str:
    return "-".join(part for part in Path(entry.removesuffix(".yaml")).parts[-2:] if part not in ("..", "/"))
