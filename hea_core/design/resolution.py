"""From a stored search to a design problem: defaults filled in, and names turned to properties."""

import re
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from hea_core.cache import cached
from hea_core.chemistry.alloys import Alloys
from hea_core.chemistry.elements import SYMBOLS
from hea_core.chemistry.phase_rules import PHASE_RULES
from hea_core.datasets.conditions import adapt_conditions, resolve_conditions
from hea_core.datasets.dataset import Dataset, Samples
from hea_core.datasets.systems import (
    find_measured_alloys,
    get_default_elements,
    get_element_fractions,
)
from hea_core.datasets.target_traits import is_lower_better
from hea_core.design.search import Limit, Search, SupportLevel
from hea_core.errors import HeaError, PropertyError
from hea_core.models.prediction import Support
from hea_core.properties.calculated import PropertyContext, get_phase_rule_name
from hea_core.properties.catalog import PREDICTION, PropertyCatalog, PropertyReference
from hea_core.specifications.constraints import Constraint, Requirement
from hea_core.specifications.goals import Goal
from hea_core.specifications.specification import ObjectiveFunction, Specification
lazy from hea_core.models.model import Model

# The usual lower limit of a principal element in a high-entropy alloy, in at%.
PRINCIPAL_AMOUNT = 5.0

type ModelMapping = Mapping[str, Model]  # By the header of the measured column.


@dataclass(frozen=True, eq=False)
class DesignProblem:
    search: Search  # As `resolve_search` returns it.
    catalog: PropertyCatalog
    specification: Specification
    ignored_choices: tuple[str, ...]  # A sentence for each choice that the data cannot follow.

    @property
    def model(self) -> Model:
        return self.specification.target.model

    @property
    def goal(self) -> Goal:
        return get_goal(self.search, self.model.dataset)

    def build_samples(self, alloys: Alloys) -> Samples:
        return Samples.broadcast_conditions(alloys, self.search.conditions)

    def build_constraints(self, support: SupportLevel) -> tuple[Constraint, ...]:
        return self.specification.build_constraints(Support[support.upper()])


def resolve_problem(
    model: Model,
    search: Search | None,
    models: ModelMapping = frozendict(),
    elements: tuple[str, ...] | None = None,
) -> DesignProblem:
    """Return the problem of optimising the target of `model` under `search`.

    Args:
        models: The models of other measured columns, which limits can name.
        elements: Those of the alloys to evaluate, if they do not come from the search's grid.
    """
    dataset, requested = model.dataset, search or Search()
    resolved = resolve_search(requested, dataset)
    all_models = ChainMap({dataset.quantity.key: model}, cast(Any, models))
    context = PropertyContext(elements or resolved.elements, resolved.prices)
    catalog = PropertyCatalog(dataset, all_models, context)
    target = catalog.build_prediction(dataset.quantity.key)
    goal = get_goal(resolved, dataset)
    objective = ObjectiveFunction(target, dataset.quantity, goal, resolved.cautious)
    specification = Specification(target, (objective,), _build_requirements(resolved, catalog))
    return DesignProblem(resolved, catalog, specification, list_ignored_choices(requested, catalog))


def get_goal(search: Search, dataset: Dataset) -> Goal:
    """Return the goal that `search` has for the target of `dataset`, or else the default."""
    goals = (goal for name, goal in search.goals.items() if is_target_name(name, dataset))
    return search.goals.get(dataset.quantity.key) or next(goals, _get_default_goal(dataset))


def is_target_name(name: str, dataset: Dataset) -> bool:
    """Return whether `name` is 'prediction' or the target's header, name or label."""
    target = dataset.quantity
    names = (PREDICTION, target.key, target.name, target.label)
    return name.casefold() in map(str.casefold, names)


@cached(32)
def resolve_search(search: Search, dataset: Dataset) -> Search:
    """Return `search` with defaults from `dataset`, without elements and conditions it lacks."""
    measured_elements = dataset.alloys.get_present_elements()
    elements = tuple(element for element in search.elements if element in measured_elements)
    if len(elements) < 2:
        elements = get_default_elements(dataset)
    search = replace(
        search,
        elements=elements,
        conditions=adapt_conditions(dataset, search.conditions),
        goals={**search.goals, dataset.quantity.key: get_goal(search, dataset)},
        bounds={element: bound for element, bound in search.bounds.items() if element in elements},
        required=tuple(element for element in search.required if element in elements),
        limits={name: limit for name, limit in search.limits.items() if limit != Limit()},
        rules=tuple(key for key in search.rules if key in PHASE_RULES),
    )
    max_measured = int(np.count_nonzero(dataset.alloys.fractions, axis=1).max())
    default_max_elements = max(max_measured, search.min_elements, len(_list_required(search)))
    if search.least_amount is None:
        search = replace(search, least_amount=_compute_least_amounts(search, dataset))
    return replace(search, max_elements=search.max_elements or default_max_elements)


def list_ignored_choices(search: Search, catalog: PropertyCatalog) -> tuple[str, ...]:
    """Return a sentence for each choice of `search` that cannot be followed."""
    dataset = catalog.dataset
    resolved = resolve_search(search, dataset)
    system = "-".join(resolved.elements)
    measured_elements = dataset.alloys.get_present_elements()
    notes = []
    if absent := [element for element in search.elements if element not in measured_elements]:
        notes.append(f"No measured alloy contains {', '.join(absent)}.")
    if len(search.elements) == 1:
        notes.append(f"A search needs at least two elements, so this one is of {system}.")
    if absent := [name for name in _list_required(search) if name not in resolved.elements]:
        notes.append(f"{', '.join(absent)} cannot be required: the search is of {system}.")
    for name, value in search.conditions.items():
        try:
            resolve_conditions(dataset, {name: value})
        except HeaError as error:
            notes.append(f"The {name} {value} is not used. {error}")
    symbols = [*search.bounds, *search.prices]
    symbols += search.least_amount if isinstance(search.least_amount, Mapping) else ()
    notes += [
        f"{name!r} is not an element." for name in dict.fromkeys(symbols) if name not in SYMBOLS
    ]
    for name in resolved.limits:
        try:
            catalog.parse_reference(name)
        except PropertyError as error:
            notes.append(f"A limit cannot be applied. {error}")
    notes += [f"There is no phase rule {key}." for key in search.rules if key not in PHASE_RULES]
    return tuple(notes)


def _build_requirements(search: Search, catalog: PropertyCatalog) -> tuple[Requirement, ...]:
    """Return one requirement for each limited property, with the exactly known ones first."""
    rule_limits = [(get_phase_rule_name(key), Limit(low=1)) for key in search.rules]
    limits: dict[PropertyReference, Limit] = {}
    for name, limit in (*search.limits.items(), *rule_limits):
        # `list_ignored_choices` reports the names that are skipped.
        for reference in catalog.parse_known_references([name]):
            limits[reference] = limit.intersect_with(limits.get(reference, Limit()))
    requirements = [
        Requirement(
            catalog.build_property(reference),
            -np.inf if limit.low is None else limit.low,
            np.inf if limit.high is None else limit.high,
        )
        for reference, limit in limits.items()
    ]
    return tuple(sorted(requirements, key=lambda item: item.alloy_property.is_uncertain))


def _list_required(search: Search) -> list[str]:
    bounded_below = (element for element, bound in search.bounds.items() if bound.low)
    return list(dict.fromkeys((*search.required, *bounded_below)))


def _get_default_goal(dataset: Dataset) -> Goal:
    if not is_lower_better(dataset.quantity):
        return Goal("maximise")
    # A mass change of either sign is damage: a loss means spallation or evaporation.
    is_mass = re.search(r"mass|weight|mg", dataset.quantity.label, re.IGNORECASE)
    is_signed_change = is_mass and dataset.target.min() < 0
    return Goal("value", 0.0) if is_signed_change else Goal("minimise")


def _compute_least_amounts(search: Search, dataset: Dataset) -> dict[str, float]:
    """Return, in at%, the smallest amount of each element that the measurements support.

    That is its smallest measured amount. An optional addition also needs 5 at%, unless a quarter
    of its alloys have less, as with carbon or silicon: a few traces do not show its effect.
    """
    alloys = find_measured_alloys(dataset, dataset.alloys.elements).alloys
    columns = 100 * get_element_fractions(alloys, search.elements).T
    amounts = {}
    for element, column in zip(search.elements, columns, strict=True):
        nonzero_amounts = column[column > 0]
        amount = nonzero_amounts.min()
        if len(nonzero_amounts) < len(column):
            amount = max(amount, min(PRINCIPAL_AMOUNT, np.quantile(nonzero_amounts, 0.25)))
        amount = search.step * round(amount / search.step)
        # The user's bounds take precedence over this default.
        if bound := search.bounds.get(element):
            if bound.low:
                amount = min(amount, bound.low)
            elif element in search.required and bound.high is not None and bound.high < amount:
                amount = 0
        amounts[element] = round(float(amount), 6)
    return amounts
