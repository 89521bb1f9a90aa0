"""The stored recipe and search."""

from typing import Literal

from hea_core.persistence.schema.base import JsonObject, StoredConditions, StoredModel, add_fields

type StoredLevel = Literal["inside", "near", "outside"]


class StoredRecipe(StoredModel):
    algorithm: str
    parameters: dict[str, bool | int | float | str | None]
    features: list[str] | None
    form: Literal["standard", "printed"]
    scaling: Literal["standard", "minmax"]
    split: Literal["rows", "alloys", "systems", "regions", "publications"] | None
    seed: int


class StoredGoal(StoredModel):
    direction: Literal["maximise", "minimise", "value"]
    value: float


class StoredLimit(StoredModel):
    low: float | None
    high: float | None


class StoredObjective(StoredModel):
    property_name: str
    maximise: bool


class StoredSearch(StoredModel):
    elements: list[str]
    conditions: StoredConditions
    goals: dict[str, StoredGoal]
    cautious: bool
    support: StoredLevel
    step: float
    top: int
    spacing: float | None
    bounds: dict[str, StoredLimit]
    required: list[str]
    least_amount: float | dict[str, float] | None
    min_elements: int
    max_elements: int | None
    limits: dict[str, StoredLimit]
    rules: list[str]
    prices: dict[str, float]
    objectives: list[StoredObjective]
    batch_size: int
    batch_spacing: float | None
    batch_support: StoredLevel
    ingot_grams: float
    exhaustive_limit: int
    seed: int
    distinct_systems: bool | None
    allow_for_losses: bool


def migrate_search_from_format_1(search: JsonObject) -> None:
    """Upgrade `search` in place."""
    add_fields(search, distinct_systems=None, allow_for_losses=False)
    for objective in search["objectives"]:
        add_fields(objective, property_name=_pop_property_name(objective))
    # Format 1 stored these defaults as if they were choices. Each becomes the present default.
    for name, old_default, new_default in (
        ("spacing", 5.0, None),
        ("batch_spacing", 10.0, None),
        ("least_amount", 0.0, None),
        ("batch_support", "outside", "near"),
    ):
        if search[name] == old_default:
            search[name] = new_default


def migrate_recipe_from_format_1(recipe: JsonObject) -> None:
    """Upgrade `recipe` in place. The default model ignored parameters, and now refuses them."""
    if recipe["algorithm"] == "default":
        recipe["parameters"] = {}


def _pop_property_name(objective: JsonObject) -> str:
    """Remove the fields that named a property in format 1, and return its present name."""
    name, header = objective.pop("quantity"), objective.pop("target")
    temperature, is_per_density = objective.pop("temperature"), objective.pop("per_density")
    if name != "prediction":
        return str(name)
    name = name if header is None else f"predicted {header}"
    suffix = "" if temperature is None else f"@{temperature:.10g}"
    return f"{name}{'/density' if is_per_density else ''}{suffix}"
