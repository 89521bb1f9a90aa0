"""Which alloys to make next: those expected to improve most on the best so far."""

from dataclasses import replace

import numpy as np

from hea_core.arrays import BoolArray, FloatArray, IntArray
from hea_core.chemistry.alloys import Alloys
from hea_core.chemistry.distance import AT_PERCENT_SCALE, DISTANCE_TOLERANCE
from hea_core.datasets.conditions import match_conditions
from hea_core.datasets.dataset import Samples
from hea_core.datasets.systems import get_element_fractions
from hea_core.design.candidates import Candidates
from hea_core.design.diversity import BATCH_SPACING, DiversityRule, list_diversity_rules
from hea_core.design.ranking import Ranking
from hea_core.design.relaxation import add_relaxation
from hea_core.design.reliability import compose_warning, describe_coarse_step
from hea_core.design.resolution import DesignProblem, ModelMapping, get_goal, resolve_problem
from hea_core.design.screening import find_best_alloys
from hea_core.design.search import Search
from hea_core.design.statistics import check_constraints
from hea_core.models.model import Model
from hea_core.models.neighbours import NeighbourIndex
from hea_core.progress import Progress, ignore_progress
from hea_core.specifications import goals
from hea_core.specifications.constraints import Constraint

# Closer than this to a measured alloy, in at%, an experiment would only repeat it.
MIN_NOVELTY_DISTANCE = 2.0


class NoveltyConstraint(Constraint):
    label = "Not already measured"

    def __init__(self, measured_fractions: FloatArray) -> None:
        self._index = NeighbourIndex(AT_PERCENT_SCALE * measured_fractions)

    def compute_violations(self, samples: Samples) -> FloatArray:
        points = AT_PERCENT_SCALE * samples.alloys.fractions
        distances = self._index.find_distances(points, MIN_NOVELTY_DISTANCE)
        return np.where(distances < MIN_NOVELTY_DISTANCE - DISTANCE_TOLERANCE, 1.0, 0.0)


def next_batch(
    model: Model,
    search: Search | None = None,
    progress: Progress = ignore_progress,
    *,
    models: ModelMapping = frozendict(),
) -> Ranking:
    """Return the `search.batch_size` spaced alloys of greatest expected improvement.

    The incumbent is the best measured alloy that the search allows, or else the best of all.

    Args:
        model: The model of the property to optimise.
        search: The elements, conditions, goal and constraints.
        progress: Called as the search advances.
        models: The models of other measured columns, by header, which `search.limits` can name.
    """
    problem = resolve_problem(model, search, models)
    search, dataset, goal = problem.search, model.training_set, problem.goal
    has_same_conditions = match_conditions(dataset, search.conditions)
    fractions = get_element_fractions(dataset.alloys, search.elements)
    is_in_system = np.isclose(fractions.sum(axis=1), 1)
    constraints = list(problem.build_constraints(search.batch_support))
    novelty = NoveltyConstraint(fractions[has_same_conditions & is_in_system])
    constraints.insert(len(problem.specification.requirements), novelty)

    is_feasible = is_in_system.copy()
    is_feasible[is_in_system] = check_feasibility(
        problem, Alloys(search.elements, fractions[is_in_system])
    )
    is_comparable = is_feasible & has_same_conditions
    incumbent_mask = is_comparable if is_comparable.any() else has_same_conditions
    baseline_rows = next((mask for mask in (is_comparable, is_feasible) if mask.any()), slice(None))
    baseline = problem.build_samples(dataset.alloys.take(baseline_rows))
    best_value = predict_best_value(model, baseline, goal)

    def score_samples(samples: Samples) -> FloatArray:
        return goals.compute_expected_improvement(model, samples, goal, best_value)[:, None]

    batch_search = replace(search, top=search.batch_size)
    rules = list_diversity_rules(batch_search, dataset, search.batch_spacing, BATCH_SPACING)
    alloys, statistics = find_best_alloys(
        batch_search, tuple(constraints), score_samples, dataset.alloys, progress, rules
    )
    samples = problem.build_samples(alloys)
    candidates = Candidates.evaluate_samples(problem, samples)
    improvement_header = dataset.quantity.append_unit("Expected improvement")
    candidates = replace(
        candidates,
        warning=compose_warning(problem, describe_coarse_step(problem)),
        extra_columns={improvement_header: score_samples(samples)[:, 0]},
        goal=f"{goals.describe_goal(goal, dataset.quantity)}, by expected improvement",
        constraints=statistics.describe_constraints(),
        ignored_choices=problem.ignored_choices,
    )
    return Ranking(
        candidates,
        add_relaxation(statistics, problem, search.batch_support, progress),
        goals.find_incumbent(dataset, incumbent_mask, goal),
    )


def select_batch_rows(model: Model, samples: Samples, search: Search) -> IntArray:
    """Return the rows of `samples` to make next, at any support, against all measurements."""
    goal = get_goal(search, model.dataset)
    best_value = predict_best_value(model, model.training_set.samples, goal)
    improvements = goals.compute_expected_improvement(model, samples, goal, best_value)
    order = np.argsort(-improvements, kind="stable")
    rule = DiversityRule(BATCH_SPACING if search.batch_spacing is None else search.batch_spacing)
    return order[rule.select_rows(samples.alloys.fractions[order], search.batch_size)]


def check_feasibility(problem: DesignProblem, alloys: Alloys) -> BoolArray:
    """Check measured `alloys`, which lie off the grid, against the user's unrounded bounds."""
    search = problem.search
    mask, _ = check_constraints(problem.build_samples(alloys), problem.specification.requirements)
    amounts = (100 * alloys.fractions).round(6)
    by_element = dict(zip(alloys.elements, amounts.T, strict=True))
    for element, bound in search.bounds.items():
        high = 100 if bound.high is None else bound.high
        mask &= (by_element[element] >= (bound.low or 0)) & (by_element[element] <= high)
    for element in search.required:
        mask &= by_element[element] > 0
    # A default least amount is rounded to the grid.
    least_amounts = np.array(list(map(search.get_least_amount, alloys.elements))) - search.step / 2
    mask &= ((amounts == 0) | (amounts >= least_amounts)).all(axis=1)
    element_counts = np.count_nonzero(alloys.fractions, axis=1)
    max_elements = search.max_elements or len(search.elements)
    return mask & (element_counts >= search.min_elements) & (element_counts <= max_elements)


def predict_best_value(model: Model, samples: Samples, goal: goals.Goal) -> float:
    """Return the value to improve on. It is a prediction, since the best reading has noise."""
    values = model.predict_mean(samples)
    # Nothing improves on a physical bound, so the alloys likeliest to reach it are sought instead.
    values = values[(values > model.scale.low) & (values < model.scale.high)]
    if not len(values):
        return float(model.training_set.target.mean())
    return float(values[goals.compute_utility(goal, values).argmax()])
