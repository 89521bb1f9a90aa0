"""What an alloy must satisfy: a range of any property, and support in the data."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from hea_core.arrays import FloatArray
from hea_core.datasets.dataset import Samples
from hea_core.models.prediction import Support
from hea_core.properties.predicted import PredictedProperty
from hea_core.properties.protocol import LIMIT_TOLERANCE, Property

SUPPORT_LABELS = frozendict(
    {Support.INSIDE: "Support: inside only", Support.NEAR: "Support: inside or near"}
)
MIN_SUPPORT_VIOLATION = 0.05


class Constraint(Protocol):
    @property
    def label(self) -> str: ...

    def compute_violations(self, samples: Samples) -> FloatArray:
        """Return zero for each sample that satisfies the constraint, and non-zero otherwise."""

    def compute_relative_violations(self, samples: Samples) -> FloatArray:
        """Return violations that are non-negative and comparable between constraints."""
        return np.abs(self.compute_violations(samples))

    def format_nearest_value(self, violation: float) -> str:
        """Return the limit that would admit a sample with `violation`, if there is such a limit."""
        return ""


@dataclass(frozen=True, eq=False)
class Requirement(Constraint):
    """The value of a property, or its prediction, lies in a closed range."""

    alloy_property: Property
    low: float = -math.inf
    high: float = math.inf

    @property
    def label(self) -> str:
        quantity = self.alloy_property.quantity
        if self.alloy_property.is_boolean and self.low > 0 and self.high == math.inf:
            return quantity.name
        low, high = (end if math.isfinite(end) else None for end in (self.low, self.high))
        return f"{quantity.name} {format_limits(low, high)} {quantity.unit}".strip()

    def compute_violations(self, samples: Samples) -> FloatArray:
        """Return the excess over `high`, or the negative shortfall; infinity for no value."""
        values = self.alloy_property.compute_values(samples)
        is_above = values > self.high + LIMIT_TOLERANCE
        is_below = values < self.low - LIMIT_TOLERANCE
        violations = np.where(np.isnan(values), np.inf, 0.0)
        violations[is_above] = values[is_above] - self.high
        violations[is_below] = values[is_below] - self.low
        return violations

    def compute_relative_violations(self, samples: Samples) -> FloatArray:
        scale = max(abs(end) for end in (self.low, self.high, 0) if math.isfinite(end)) or 1
        return np.abs(self.compute_violations(samples)) / scale

    def format_nearest_value(self, violation: float) -> str:
        if self.alloy_property.is_boolean or not math.isfinite(violation):
            return ""
        value = (self.high if violation > 0 else self.low) + violation
        # Rounded outward, so that the displayed value works as a limit.
        resolution = 10.0 ** min(math.floor(math.log10(abs(value) or 1)) - 2, 0)
        round_outward = math.ceil if violation > 0 else math.floor
        rounded_value = resolution * round_outward(round(value / resolution, 9))
        return self.alloy_property.quantity.format_value(rounded_value)


@dataclass(frozen=True, eq=False)
class SupportConstraint(Constraint):
    """Each of `predictions` has at least the support `weakest`. The first is the target's."""

    weakest: Support
    predictions: tuple[PredictedProperty, ...]

    @property
    def label(self) -> str:
        return SUPPORT_LABELS[self.weakest]

    def compute_violations(self, samples: Samples) -> FloatArray:
        masks = [prediction.has_support(samples, self.weakest) for prediction in self.predictions]
        return np.where(np.logical_and.reduce(masks), 0.0, 1.0)

    def compute_relative_violations(self, samples: Samples) -> FloatArray:
        target = self.predictions[0]
        distances = target.model.domain.compute_distances(target.apply_conditions(samples))
        excess = np.maximum(distances / target.model.domain.near_radius - 1, 0)
        return self.compute_violations(samples) * (excess + MIN_SUPPORT_VIOLATION)


def format_limits(low: float | None, high: float | None) -> str:
    """Return a text such as '≤ 13' or '5 to 5.5'."""
    if low is None:
        return f"≤ {high:g}"
    return f"≥ {low:g}" if high is None else f"{low:g} to {high:g}"
