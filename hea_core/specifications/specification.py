"""The objectives and requirements of a search, resolved to properties."""

from dataclasses import dataclass, replace

import numpy as np

from hea_core.arrays import BoolArray, FloatArray
from hea_core.datasets.dataset import Samples
from hea_core.models.prediction import Support
from hea_core.properties.predicted import DerivedProperty, PredictedProperty, RatioProperty
from hea_core.properties.protocol import Property, PropertyValues, evaluate_property
from hea_core.quantities import Quantity
from hea_core.specifications.constraints import Constraint, Requirement, SupportConstraint
from hea_core.specifications.goals import Goal, compute_utility, describe_goal
from hea_core.tables.row_labels import is_missing

FEASIBILITY_HEADER = "feasibility_probability"


@dataclass(frozen=True, eq=False)
class ObjectiveFunction:
    """A goal for a property. If `is_cautious`, the worse end of its interval is judged."""

    alloy_property: Property
    quantity: Quantity  # The property's, under the name that the result shows.
    goal: Goal
    is_cautious: bool = False

    @property
    def uses_interval(self) -> bool:
        return self.is_cautious and self.alloy_property.is_uncertain

    def compute_utilities(self, samples: Samples) -> FloatArray:
        """Return numbers in the property's unit that are higher for better samples."""
        if not self.uses_interval:
            return compute_utility(self.goal, self.alloy_property.compute_values(samples))
        bounds = self.alloy_property.compute_intervals(samples)[1:]
        return np.asarray(compute_utility(self.goal, bounds).min(axis=0))

    def compute_sort_keys(self, samples: Samples) -> FloatArray:
        """Return numbers in the order of `compute_utilities`, with ties broken where possible."""
        if self.uses_interval or self.goal.direction == "value":
            return self.compute_utilities(samples)
        return compute_utility(self.goal, self.alloy_property.compute_sort_keys(samples))

    def evaluate_samples(self, samples: Samples) -> PropertyValues:
        """Return the values that a goal to maximise or minimise judges, under their own name."""
        result = replace(evaluate_property(self.alloy_property, samples), quantity=self.quantity)
        if not self.is_cautious or result.prediction is None:
            return result
        end = "lower" if self.goal.direction == "maximise" else "upper"
        quantity = replace(result.quantity, name=f"{result.quantity.name}, {end} bound")
        return PropertyValues(quantity, getattr(result.prediction, end), result.prediction)

    def describe_goal(self) -> str:
        text = describe_goal(self.goal, self.quantity)
        return text + ", by the worse end of the 90% interval" * self.uses_interval


@dataclass(frozen=True, eq=False)
class Specification:
    target: PredictedProperty  # Every list shows its prediction, so it always needs support.
    objectives: tuple[ObjectiveFunction, ...] = ()
    requirements: tuple[Requirement, ...] = ()

    def list_predictions(self) -> tuple[PredictedProperty, ...]:
        """List the distinct predictions that the specification rests on, the target's first."""
        items: tuple[ObjectiveFunction | Requirement, ...] = (*self.objectives, *self.requirements)
        predictions = {self.target.quantity.key: self.target}
        for alloy_property in (item.alloy_property for item in items):
            if isinstance(alloy_property, DerivedProperty):
                alloy_property = alloy_property.base
            if isinstance(alloy_property, PredictedProperty):
                predictions.setdefault(alloy_property.quantity.key, alloy_property)
        return tuple(predictions.values())

    def list_limited_properties(self) -> list[Property]:
        """List the limited properties whose values a list must show besides the target's."""
        properties = (requirement.alloy_property for requirement in self.requirements)
        return [
            item
            for item in properties
            if not item.is_boolean and item.quantity.key != self.target.quantity.key
        ]

    def build_constraints(self, weakest: Support) -> tuple[Constraint, ...]:
        """Return the requirements, followed by the constraint on support if there is one."""
        if weakest == Support.OUTSIDE:
            return self.requirements
        return (*self.requirements, SupportConstraint(weakest, self.list_predictions()))

    def compute_feasibility_probabilities(self, samples: Samples) -> FloatArray:
        """Return the probability that new measurements of a sample meet every requirement.

        The errors of different predictions are taken as independent. The result is NaN where
        it would rest on an extrapolation, or on a model that is no better than the mean.
        """
        probabilities = np.ones(len(samples))
        is_reliable = np.ones(len(samples), dtype=bool)
        is_excluded = np.zeros(len(samples), dtype=bool)
        for alloy_property, low, high in self._merge_ranges(samples):
            factors = alloy_property.compute_probabilities(samples, low, high)
            probabilities *= factors
            if alloy_property.is_uncertain:
                is_reliable &= alloy_property.has_support(samples, Support.NEAR)
                is_reliable &= alloy_property.describe_warning() is None
            else:
                is_excluded |= factors == 0
        return np.where(is_reliable | is_excluded, probabilities, np.nan)

    def _merge_ranges(self, samples: Samples) -> list[tuple[Property, FloatArray, FloatArray]]:
        """Return each limited property with its range for each sample.

        Limits on one measurement, such as strength and specific strength, are not independent.
        The first takes their intersection, and the others are left open.
        """
        ranges: list[tuple[Property, FloatArray, FloatArray]] = []
        for requirement in self.requirements:
            limited = requirement.alloy_property
            low, high = np.outer((requirement.low, requirement.high), np.ones(len(samples)))
            if isinstance(limited, RatioProperty):
                divisors = limited.divisor.compute_values(samples)
                limited, low, high = limited.base, low * divisors, high * divisors
            for earlier, earlier_low, earlier_high in ranges:
                rows = _is_same_measurement(limited, earlier, samples)
                earlier_low[rows] = np.maximum(earlier_low, low)[rows]
                earlier_high[rows] = np.minimum(earlier_high, high)[rows]
                low[rows], high[rows] = -np.inf, np.inf
            ranges.append((limited, low, high))
        return ranges


def _is_same_measurement(first: Property, second: Property, samples: Samples) -> BoolArray:
    """Return where both properties are one model's prediction under equal conditions."""
    if not isinstance(first, PredictedProperty) or not isinstance(second, PredictedProperty):
        return np.zeros(len(samples), dtype=bool)
    mask = np.full(len(samples), first.model.dataset.quantity == second.model.dataset.quantity)
    if mask.any():
        second_columns = second.apply_conditions(samples).conditions
        for key, column in first.apply_conditions(samples).conditions.items():
            mask &= (column == second_columns[key]) | is_missing(column)
    return mask
