"""What "better" means for a target, and the best measurement so far."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from hea_core.arrays import BoolArray, FloatArray
from hea_core.datasets.dataset import Dataset, Samples
from hea_core.errors import SearchError
from hea_core.quantities import Quantity
lazy from hea_core.models.model import Model
lazy from hea_core.models.suspects import screen_rows

Direction = Literal["maximise", "minimise", "value"]


@dataclass(frozen=True)
class Goal:
    """What to do with a target.

    Args:
        direction: "maximise", "minimise", or "value" to come as close to `value` as possible.
        value: In the target's unit. Only the direction "value" uses it.
    """

    direction: Direction = "maximise"
    value: float = 0.0

    def __post_init__(self) -> None:
        if self.direction not in get_args(Direction):
            choices = ", ".join(get_args(Direction))
            raise SearchError(f"The goal must be one of {choices}, not {self.direction!r}.")
        if not math.isfinite(self.value):
            raise SearchError(f"The value to hit must be a finite number, not {self.value}.")


@dataclass(frozen=True)
class Incumbent:
    """The best measured alloy."""

    formula: str
    value: float
    is_censored: bool = False  # Whether `value` is only a bound.


def compute_utility(goal: Goal, values: FloatArray) -> FloatArray:
    """Return a number for each of `values` that is higher the better it meets `goal`."""
    if goal.direction == "value":
        return -np.abs(values - goal.value)
    return values if goal.direction == "maximise" else -values


def describe_goal(goal: Goal, target: Quantity) -> str:
    """Return a phrase such as 'Minimise Mass gain (mg/cm²)'."""
    if goal.direction == "value":
        return f"{target.name} closest to {goal.value:g} {target.unit}".strip()
    return f"{goal.direction.capitalize()} {target.label}"


def compute_improvement_probability(
    model: Model, samples: Samples, goal: Goal, best_value: float
) -> FloatArray:
    """Return the probability that one new measurement is better than `best_value`."""
    if goal.direction == "value":
        distance = abs(best_value - goal.value)
        return model.compute_probability_within(
            samples, goal.value - distance, goal.value + distance
        )
    probability_above = model.chance_above(samples, best_value)
    return probability_above if goal.direction == "maximise" else 1 - probability_above


def compute_expected_improvement(
    model: Model, samples: Samples, goal: Goal, best_value: float
) -> FloatArray:
    """Return the expected improvement of each sample's true value over `best_value`.

    Measurement noise is excluded: it would reward alloys that are only likely to read high.
    """
    distribution = model.predict_noise_free(samples)
    if goal.direction != "value":
        return distribution.compute_expected_improvement(best_value, goal.direction == "maximise")
    # The improvement is a triangular function about `goal.value`: a sum of three ramps.
    distance = abs(best_value - goal.value)
    low, middle, high = (
        distribution.compute_expected_improvement(goal.value + sign * distance, True)
        for sign in (-1, 0, 1)
    )
    return np.maximum(low - 2 * middle + high, 0)


def find_incumbent(dataset: Dataset, mask: BoolArray, goal: Goal) -> Incumbent | None:
    """Return the best measurement among the rows in `mask` that are not suspect, if any is."""
    mask = mask & ~screen_rows(dataset).is_suspect
    if not mask.any():
        return None
    best_row = np.flatnonzero(mask)[compute_utility(goal, dataset.target[mask]).argmax()]
    # Among equal values, a bound such as >50 may stand for a better one.
    is_best = mask & (dataset.target == dataset.target[best_row])
    is_censored = dataset.censoring is not None and bool(dataset.censoring[is_best].any())
    formula = dataset.alloys.take(slice(best_row, best_row + 1)).formulas()[0]
    return Incumbent(formula, dataset.target[best_row], is_censored)
