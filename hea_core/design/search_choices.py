"""Search choices as a user types them, in Python or on the command line."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from hea_core.datasets.conditions import resolve_conditions
from hea_core.datasets.dataset import Dataset
from hea_core.datasets.loss_allowance import require_allowance
from hea_core.design.pareto import build_default_objective
from hea_core.design.resolution import get_goal, is_target_name
from hea_core.design.search import Objective, Search
from hea_core.errors import SearchError
from hea_core.properties.catalog import PropertyCatalog
from hea_core.specifications.goals import Goal


def apply_choices(
    search: Search, dataset: Dataset, choices: Mapping[str, Any], unused_fields: Collection[str]
) -> Search:
    """Return `search` with `choices`, which are `goal` or fields other than `unused_fields`."""
    names = ["goal", *(field.name for field in fields(Search) if field.name not in unused_fields)]
    for name in choices:
        if name not in names:
            raise SearchError(
                f"This search has no choice {name!r}; expected one of {', '.join(names)}."
            )
    for name in choices.get("goals", ()):
        if not is_target_name(name, dataset):
            raise SearchError(
                f"Unknown target {name!r} in goals; expected {dataset.quantity.key!r}."
            )
    if choices.get("allow_for_losses"):
        require_allowance(dataset)
    changes = dict(choices)
    if (goal := changes.pop("goal", None)) is not None:
        changes["goals"] = parse_goals(goal, dataset)
    if "conditions" in changes:
        changes["conditions"] = resolve_conditions(dataset, changes["conditions"])
    return replace(search, **changes)


def parse_goals(goal: str | float, dataset: Dataset) -> dict[str, Goal]:
    """Return `Search.goals` for `goal`: "maximise", "minimise" or a value of the target."""
    if goal in ("max", "maximise", "maximize"):
        return {dataset.quantity.key: Goal("maximise")}
    if goal in ("min", "minimise", "minimize"):
        return {dataset.quantity.key: Goal("minimise")}
    try:
        value = float(goal)
    except TypeError, ValueError:
        raise SearchError(
            f"The goal must be maximise, minimise or a number, not {goal!r}.", options=("--goal",)
        ) from None
    return {dataset.quantity.key: Goal("value", value)}


def apply_objectives(
    search: Search,
    objectives: Sequence[str | Objective],
    catalog: PropertyCatalog,
    *,
    has_goal: bool,
) -> Search:
    """Return `search` with `objectives`, such as "max:prediction@1000", "min:cost" or "density".

    If `has_goal`, the user also gave a goal, and it is an error for the objectives to ignore it.
    """
    if isinstance(objectives, str) or len(objectives) < 2:
        raise SearchError("A Pareto front needs two or three objectives.", options=("--objective",))
    parsed_objectives = tuple(_parse_objective(item, search, catalog) for item in objectives)
    search = replace(search, objectives=parsed_objectives)
    if has_goal:
        _validate_goal_is_used(search, catalog)
    return search


def _validate_goal_is_used(search: Search, catalog: PropertyCatalog) -> None:
    """Raise unless the objectives on the target have the direction of the goal of `search`."""
    maximise = get_goal(search, catalog.dataset).direction != "minimise"
    directions = {
        objective.maximise
        for objective in search.objectives
        if catalog.parse_reference(objective.property_name).header == catalog.dataset.quantity.key
    }
    if directions != {maximise}:
        raise SearchError(
            "The goal has no effect on these objectives: start each with max: or min: instead.",
            options=("--goal",),
        )


def _parse_objective(
    objective: str | Objective, search: Search, catalog: PropertyCatalog
) -> Objective:
    if isinstance(objective, Objective):
        return Objective(catalog.parse_reference(objective.property_name).key, objective.maximise)
    direction, _, name = objective.partition(":")
    if direction in ("max", "min"):
        return Objective(catalog.parse_reference(name).key, direction == "max")
    return build_default_objective(catalog.parse_reference(objective), search, catalog)
