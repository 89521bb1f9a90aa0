"""The alloys that cannot be improved in one objective without losing in another."""

import contextlib
from dataclasses import dataclass, replace

import moocore
import numpy as np
lazy import pandas as pd

from hea_core.arrays import BoolArray, FloatArray, IntArray
from hea_core.datasets.dataset import Samples
from hea_core.design.candidates import Candidates, get_weakest_support_names
from hea_core.design.grid import CompositionGrid
from hea_core.design.relaxation import add_relaxation
from hea_core.design.resolution import DesignProblem, ModelMapping, get_goal, resolve_problem
from hea_core.design.screening import ScoredPoints, screen_grid
from hea_core.design.search import Objective, Search
from hea_core.design.statistics import SearchStatistics
from hea_core.errors import PropertyError, SearchError
from hea_core.models.model import Model
from hea_core.progress import Progress, ignore_progress
from hea_core.properties.calculated import COST, DENSITY
from hea_core.properties.catalog import PREDICTION, PropertyCatalog, PropertyReference
from hea_core.properties.protocol import PropertyValues
from hea_core.quantities import TEMPERATURE
from hea_core.specifications.goals import Goal, describe_goal
from hea_core.specifications.specification import ObjectiveFunction

DOMINATED_SAMPLE_SIZE = 800
MAX_PARENTS = 100


@dataclass(frozen=True, eq=False)
class ParetoFront:
    """Sorted by the first objective, best first."""

    candidates: Candidates
    statistics: SearchStatistics
    objectives: tuple[PropertyValues, ...]
    is_maximised: tuple[bool, ...]
    dominated_values: FloatArray  # The objectives of a random sample of the other feasible alloys.

    @property
    def values(self) -> FloatArray:
        """One row for each alloy, and one column for each objective."""
        return np.column_stack([objective.values for objective in self.objectives])

    @property
    def support_names(self) -> np.ndarray:
        """The weakest support among each alloy's predictions."""
        properties = (*self.objectives, *self.candidates.properties)
        return get_weakest_support_names(self.candidates.prediction, properties)

    def table(self) -> pd.DataFrame:
        """Return the alloys as they are exported."""
        return self.candidates.build_table()


class ParetoSelection:
    def select_survivors(self, grid: CompositionGrid, scored: ScoredPoints) -> ScoredPoints:
        is_selected = _is_nondominated(scored.scores)
        # The points with the lowest hashes are a uniform sample, in any order of evaluation.
        pivot = min(DOMINATED_SAMPLE_SIZE, len(scored) - 1)
        order = np.argpartition(grid.hash_points(scored.points), pivot)
        is_selected[order[:DOMINATED_SAMPLE_SIZE]] = True
        return scored.take(np.flatnonzero(is_selected))

    def select_parents(self, grid: CompositionGrid, survivors: ScoredPoints) -> IntArray:
        front = _sort_front(survivors)
        return front.points[subsample_indices(len(front), MAX_PARENTS)]


def pareto_front(
    model: Model,
    search: Search | None = None,
    progress: Progress = ignore_progress,
    *,
    models: ModelMapping = frozendict(),
) -> ParetoFront:
    """Return the Pareto front of `search.objectives`: by default, the target against density.

    Args:
        model: The model of the target.
        search: The elements, conditions, objectives and constraints.
        progress: Called as the search advances.
        models: The models of other measured columns, by header, which `search` can name.
    """
    problem = _resolve_objectives(resolve_problem(model, search, models), search or Search())
    search, functions = problem.search, problem.specification.objectives

    def score_samples(samples: Samples) -> FloatArray:
        return np.column_stack([function.compute_utilities(samples) for function in functions])

    constraints = problem.build_constraints(search.support)
    grid, survivors, statistics = screen_grid(
        search, constraints, score_samples, ParetoSelection(), model.dataset.alloys, progress
    )
    samples = problem.build_samples(grid.build_alloys(_sort_front(survivors).points))
    objectives = tuple(function.evaluate_samples(samples) for function in functions)
    candidates = replace(
        Candidates.evaluate_samples(problem, samples),
        extra_columns=frozendict(item for each in objectives for item in each.to_columns().items()),
        goal="; ".join(
            describe_goal(function.goal, values.quantity)
            for function, values in zip(functions, objectives, strict=True)
        ),
        constraints=statistics.describe_constraints(),
        ignored_choices=problem.ignored_choices,
    )
    is_maximised = tuple(function.goal.direction == "maximise" for function in functions)
    return ParetoFront(
        candidates,
        add_relaxation(statistics, problem, search.support, progress),
        objectives,
        is_maximised,
        survivors.scores[~_is_nondominated(survivors.scores)] * np.where(is_maximised, 1, -1),
    )


def build_default_objective(
    reference: PropertyReference, search: Search, catalog: PropertyCatalog
) -> Objective:
    """Return an objective on `reference`, in the direction of its goal or else the usual one."""
    goal = None
    if reference.header and reference.form != "uncertainty":
        is_target = reference.header == catalog.dataset.quantity.key
        goal = (
            get_goal(search, catalog.dataset) if is_target else search.goals.get(reference.header)
        )
    is_minimised = goal.direction == "minimise" if goal else reference.is_lower_better
    return Objective(reference.key, not is_minimised)


def list_usable_objectives(search: Search, catalog: PropertyCatalog) -> tuple[Objective, ...]:
    """Return the objectives of `search` that exist, made up to two with the target and density."""
    objectives = []
    for objective in search.objectives:
        with contextlib.suppress(PropertyError):
            reference = catalog.parse_reference(objective.property_name)
            objectives.append(Objective(reference.key, objective.maximise))
    for name in (PREDICTION, DENSITY if DENSITY in catalog.calculated else COST):
        default = build_default_objective(catalog.parse_reference(name), search, catalog)
        names = [catalog.parse_reference(item.property_name).name for item in objectives]
        if len(objectives) < 2 and default.property_name not in names:
            objectives.append(default)
    return tuple(objectives)


def subsample_indices(count: int, max_count: int) -> IntArray:
    """Return up to `max_count` evenly spaced indices below `count`, with the first and last."""
    return np.linspace(0, count - 1, min(count, max_count)).round().astype(np.intp)


def _resolve_objectives(problem: DesignProblem, requested: Search) -> DesignProblem:
    """Return `problem` with the objectives of the front in place of the ranking's."""
    search, catalog, target = problem.search, problem.catalog, problem.model.dataset.quantity
    objectives = list_usable_objectives(search, catalog)
    references = [catalog.parse_reference(objective.property_name) for objective in objectives]
    functions = tuple(
        ObjectiveFunction(
            catalog.build_property(reference),
            catalog.build_property(_add_temperature(reference, problem)).quantity,
            Goal("maximise" if objective.maximise else "minimise"),
            search.cautious,
        )
        for objective, reference in zip(objectives, references, strict=True)
    )
    labels = [function.quantity.label for function in functions]
    if len(set(labels)) < len(labels):
        raise SearchError(f"{max(labels, key=labels.count)} is chosen twice: change one of them.")
    # Objectives that the user gave take precedence over a default goal.
    is_overridden = bool(requested.objectives) and problem.goal not in requested.goals.values()
    has_target = any(reference.header == target.key for reference in references)
    if problem.goal.direction == "value" and has_target and not is_overridden:
        raise SearchError(
            f"The goal is “{describe_goal(problem.goal, target)}”, but a trade-off can only "
            "maximise or minimise. Change the goal, or use the ranking with limits."
        )
    notes = list(problem.ignored_choices)
    for objective in requested.objectives:
        try:
            catalog.parse_reference(objective.property_name)
        except PropertyError as error:
            notes.append(f"Not every objective fits this data. Using: {'; '.join(labels)}. {error}")
    specification = replace(problem.specification, objectives=functions)
    return replace(problem, specification=specification, ignored_choices=tuple(notes))


def _add_temperature(reference: PropertyReference, problem: DesignProblem) -> PropertyReference:
    """Return `reference` with the search's temperature, so that the axis title states it."""
    temperature = problem.search.conditions.get(TEMPERATURE.key)
    if reference.header is None or reference.temperature is not None or temperature is None:
        return reference
    conditions = problem.catalog.build_prediction(reference.header).model.dataset.samples.conditions
    if TEMPERATURE.key not in conditions:
        return reference
    return replace(reference, temperature=float(temperature))


def _is_nondominated(scores: FloatArray) -> BoolArray:
    """Return the mask of the front. NaN is the worst score, and of equal rows one is kept."""
    if not len(scores):
        return np.zeros(0, dtype=bool)
    finite_scores = np.nan_to_num(scores, nan=-1e300, posinf=1e300, neginf=-1e300)
    return np.array(moocore.is_nondominated(finite_scores, maximise=True), dtype=bool)


def _sort_front(scored: ScoredPoints) -> ScoredPoints:
    front = scored.take(np.flatnonzero(_is_nondominated(scored.scores)))
    return front.take(np.argsort(-front.scores[:, 0], kind="stable"))
