"""The best alloys that a model predicts, within the user's constraints."""

from dataclasses import dataclass, replace

import numpy as np
lazy import pandas as pd

from hea_core.arrays import FloatArray
from hea_core.datasets.conditions import match_conditions
from hea_core.datasets.dataset import Samples
from hea_core.design import reliability
from hea_core.design.candidates import Candidates
from hea_core.design.diversity import RANKING_SPACING, list_diversity_rules
from hea_core.design.relaxation import add_relaxation
from hea_core.design.resolution import ModelMapping, resolve_problem
from hea_core.design.screening import find_best_alloys
from hea_core.design.search import BATCH_FIELDS, Search
from hea_core.design.statistics import SearchStatistics
from hea_core.models.model import Model
from hea_core.progress import Progress, ignore_progress
from hea_core.specifications.goals import Incumbent, find_incumbent

TIED_HEADER = "tied with first"
# The fields of `Search` that a ranking does not depend on.
NON_RANKING_FIELDS = (*BATCH_FIELDS, "objectives", "ingot_grams")


@dataclass(frozen=True, eq=False)
class Ranking:
    candidates: Candidates
    statistics: SearchStatistics
    incumbent: Incumbent | None

    def table(self) -> pd.DataFrame:
        """Return the alloys as they are exported, best first."""
        return self.candidates.build_table()


def rank(
    model: Model,
    search: Search | None = None,
    progress: Progress = ignore_progress,
    *,
    models: ModelMapping = frozendict(),
) -> Ranking:
    """Return the best alloys. If there are none, `statistics.describe_infeasibility` says why.

    Args:
        model: The model of the property to optimise.
        search: The elements, conditions, goal and constraints. Defaults follow the data.
        progress: Called as the search advances.
        models: The models of other measured columns, by header, which `search.limits` can name.
    """
    problem = resolve_problem(model, search, models)
    search, dataset, goal = problem.search, model.dataset, problem.goal
    (objective,) = problem.specification.objectives

    def score_samples(samples: Samples) -> FloatArray:
        return objective.compute_sort_keys(samples)[:, None]

    constraints = problem.build_constraints(search.support)
    rules = list_diversity_rules(search, dataset, search.spacing, RANKING_SPACING)
    alloys, statistics = find_best_alloys(
        search, constraints, score_samples, dataset.alloys, progress, rules
    )
    # The last digits of a prediction can depend on which other rows are in its batch.
    samples = problem.build_samples(alloys)
    samples = samples.take(np.argsort(-score_samples(samples)[:, 0], kind="stable"))

    candidates = Candidates.evaluate_samples(problem, samples)
    candidates = replace(
        candidates,
        extra_columns={TIED_HEADER: reliability.find_ties(model, candidates.prediction, goal)},
        goal=objective.describe_goal(),
        constraints=statistics.describe_constraints(),
        warning=reliability.compose_warning(
            problem,
            reliability.describe_coarse_step(problem)
            or reliability.describe_ties(model, samples.alloys, candidates.prediction, goal),
        ),
        ignored_choices=problem.ignored_choices,
    )
    return Ranking(
        candidates,
        add_relaxation(statistics, problem, search.support, progress),
        find_incumbent(dataset, match_conditions(dataset, search.conditions), goal),
    )
