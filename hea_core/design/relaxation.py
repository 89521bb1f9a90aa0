"""Why lack of support leaves no alloy, and a change that has been verified to list some."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hea_core.arrays import FloatArray
from hea_core.datasets.conditions import format_condition
from hea_core.datasets.dataset import Samples
from hea_core.datasets.systems import get_element_fractions
from hea_core.design.resolution import DesignProblem
from hea_core.design.screening import Scorer, find_best_alloys
from hea_core.design.search import Limit, Search, SupportLevel
from hea_core.design.statistics import SearchStatistics
from hea_core.progress import Progress, scale_progress
from hea_core.specifications.constraints import format_limits
from hea_core.specifications.specification import Specification

MAX_ALTERNATIVE_VALUES = 4


def add_relaxation(
    statistics: SearchStatistics, problem: DesignProblem, support: SupportLevel, progress: Progress
) -> SearchStatistics:
    """Return `statistics` with a cause and a remedy, if lack of `support` left no alloy."""
    effect = statistics.find_blocking_constraint()
    if effect is None or not effect.is_support:
        return statistics
    progress = scale_progress(progress, 1, 1, "looking for the cause")
    relaxation = next(_RelaxationFinder(problem, support, progress).list_relaxations(), None)
    fallback = (
        f"Each is more than {problem.model.domain.near_radius:.3g} at% from the alloys measured "
        "under similar conditions, or has elements never measured together. Search other elements."
    )
    return replace(statistics, relaxation=relaxation or fallback)


@dataclass(frozen=True)
class _RelaxationFinder:
    """Verifies each remedy by running the relaxed search."""

    problem: DesignProblem
    support: SupportLevel
    progress: Progress

    def list_relaxations(self) -> Iterator[str]:
        yield from self._relax_bounds()
        yield from self._relax_other_predictions()
        yield from self._relax_conditions()
        yield from self._relax_element_counts()

    def _relax_bounds(self) -> Iterator[str]:
        search = self.problem.search
        for element, bound in search.bounds.items():
            bounds = {name: other for name, other in search.bounds.items() if name != element}
            column = search.elements.index(element)
            scorer = partial(_score_bound_distance, column, bound)
            if len(best := self._find_best(replace(search, bounds=bounds), scorer)):
                amount = round(100 * best.alloys.fractions[0, column], 6)
                yield (
                    f"The cause is “{element} {format_limits(bound.low, bound.high)} at%”. A bound "
                    f"that includes {amount:g} at%, the closest supported amount, works."
                )

    def _relax_other_predictions(self) -> Iterator[str]:
        """Name the further predictions that have no support where the target has some."""
        target, *others = self.problem.specification.list_predictions()
        if not others:
            return
        finder = replace(self, problem=replace(self.problem, specification=Specification(target)))
        if not len(finder._find_best(self.problem.search, _score_equally)):
            return
        names = " and ".join(prediction.quantity.name for prediction in others)
        yield (
            f"The cause is {names}: too few similar alloys were measured under these conditions. "
            "Give it a temperature at which it was measured, relax its limit, or search other "
            "elements."
        )

    def _relax_conditions(self) -> Iterator[str]:
        search, dataset = self.problem.search, self.problem.model.dataset
        is_relevant = get_element_fractions(dataset.alloys, search.elements).sum(axis=1) > 0.5
        for key, value in search.conditions.items():
            quantity = dataset.condition_quantities[key]
            column = dataset.samples.conditions[key][is_relevant]
            for alternative in _list_alternatives(column, value):
                relaxed = replace(search, conditions={**search.conditions, key: alternative})
                if len(self._find_best(relaxed, _score_equally)):
                    yield (
                        f"The cause is “{format_condition(quantity, value)}”: no similar alloy was "
                        f"measured near it. “{format_condition(quantity, alternative)}” works."
                    )

    def _relax_element_counts(self) -> Iterator[str]:
        search = self.problem.search
        options: list[tuple[str, Search, Scorer]] = [
            (
                "maximum number of elements",
                replace(search, max_elements=None),
                lambda samples: -_count_elements(samples),
            ),
            ("minimum number of elements", replace(search, min_elements=1), _count_elements),
            ("least amount of an element (at%)", replace(search, least_amount=0), _get_min_amounts),
        ]
        for name, relaxed, scorer in options:
            if len(best := self._find_best(relaxed, scorer)):
                yield f"The cause is the {name}. Set it to {abs(scorer(best).item()):g}."

    def _find_best(self, search: Search, scorer: Scorer) -> Samples:
        """Return the best feasible alloy of `search`, or no alloy."""
        constraints = self.problem.build_constraints(self.support)
        measured_alloys = self.problem.model.dataset.alloys
        alloys, _ = find_best_alloys(
            replace(search, top=1), constraints, scorer, measured_alloys, self.progress
        )
        return Samples(alloys)


def _score_equally(samples: Samples) -> FloatArray:
    return np.zeros((len(samples), 1))


def _score_bound_distance(column: int, bound: Limit, samples: Samples) -> FloatArray:
    amounts = 100 * samples.alloys.fractions[:, [column]]
    return -np.abs(amounts - amounts.clip(bound.low or 0, bound.high))


def _count_elements(samples: Samples) -> FloatArray:
    return np.count_nonzero(samples.alloys.fractions, axis=1, keepdims=True).astype(float)


def _get_min_amounts(samples: Samples) -> FloatArray:
    fractions = samples.alloys.fractions
    return 100 * fractions.min(axis=1, keepdims=True, where=fractions > 0, initial=1)


def _list_alternatives(column: np.ndarray, value: float | str) -> list[float | str]:
    """List measured values to try: the nearest numbers first, then the most frequent values."""
    known_values = column[column != ""] if isinstance(value, str) else column[~np.isnan(column)]
    values, counts = np.unique(known_values[known_values != value], return_counts=True)
    most_frequent = values[np.argsort(-counts, kind="stable")][:MAX_ALTERNATIVE_VALUES].tolist()
    if isinstance(value, str):
        return list(most_frequent)
    nearest = values[np.argsort(np.abs(values - value))][:MAX_ALTERNATIVE_VALUES].tolist()
    return list(dict.fromkeys(nearest + most_frequent[:1]))
