"""The interface that readouts, maps, limits, Pareto axes, exports and the report all use."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from hea_core.arrays import BoolArray, FloatArray
from hea_core.datasets.dataset import Samples
from hea_core.models.prediction import COVERAGE, Prediction, Support
from hea_core.quantities import Quantity

# An alloy exactly on a limit, such as VEC 5.5, passes however its sum was rounded.
LIMIT_TOLERANCE = 1e-9


class Visibility(IntEnum):
    """Where a property appears without being asked for. Every property is in the menus."""

    MENUS = 0
    READOUT = 1
    ALL_LISTS = 2  # Also in every list of alloys, its export and the report.


class Property(Protocol):
    """A quantity of samples. The default methods are those of an exactly known one."""

    quantity: Quantity
    visibility: Visibility = Visibility.MENUS
    is_lower_better: bool = False
    is_boolean: bool = False  # Whether the values are 1 for true and 0 for false.
    is_uncertain: bool = False

    def compute_values(self, samples: Samples) -> FloatArray:
        """Return one value for each sample, or NaN where it is undefined."""

    def compute_sort_keys(self, samples: Samples) -> FloatArray:
        """Return numbers in the order of the values, which may also break ties between them."""
        return self.compute_values(samples)

    def compute_intervals(self, samples: Samples) -> FloatArray:
        """Return three rows: the values, and the lower and upper ends of their 90% intervals."""
        return np.tile(self.compute_values(samples), (3, 1))

    def compute_probabilities(
        self, samples: Samples, low: float | FloatArray, high: float | FloatArray
    ) -> FloatArray:
        """Return the probability that a measurement lies from `low` to `high`."""
        values = self.compute_values(samples)
        return ((values >= low - LIMIT_TOLERANCE) & (values <= high + LIMIT_TOLERANCE)).astype(
            float
        )

    def classify_support(self, samples: Samples) -> NDArray[np.int8]:
        return np.full(len(samples), Support.INSIDE, dtype=np.int8)

    def has_support(self, samples: Samples, weakest: Support) -> BoolArray:
        return self.classify_support(samples) <= weakest

    def describe_warning(self) -> str | None:
        """Return what a user must be told before relying on any of the values."""
        return None

    def get_map_property(self) -> Property:
        """Return the form to colour a map by: finite, and on a scale that shows its variation."""
        return self


@dataclass(frozen=True, eq=False)
class PropertyValues:
    """One property of a list of samples."""

    quantity: Quantity
    values: FloatArray
    prediction: Prediction | None  # None for an exactly known property.

    def to_columns(self) -> dict[str, np.ndarray]:
        """Return the values, followed by any interval and support, by export header."""
        columns = {self.quantity.label: self.values}
        if self.prediction is None:
            return columns
        _, *uncertainty = label_prediction_columns(self.prediction, self.quantity.unit).items()
        return columns | {f"{self.quantity.name}: {name}": column for name, column in uncertainty}


def evaluate_property(alloy_property: Property, samples: Samples) -> PropertyValues:
    """Return the values of `alloy_property`, with intervals and support if it is uncertain."""
    if not alloy_property.is_uncertain:
        return PropertyValues(alloy_property.quantity, alloy_property.compute_values(samples), None)
    values, lower, upper = alloy_property.compute_intervals(samples)
    prediction = Prediction(values, lower, upper, alloy_property.classify_support(samples))
    return PropertyValues(alloy_property.quantity, values, prediction)


def label_prediction_columns(prediction: Prediction, unit: str) -> dict[str, np.ndarray]:
    """Return the columns of `prediction` under headers that state the coverage and `unit`."""
    quantity = Quantity("prediction", "prediction", unit)
    return {
        quantity.label: prediction.value,
        replace(quantity, name=f"lower {COVERAGE:.0%}").label: prediction.lower,
        replace(quantity, name=f"upper {COVERAGE:.0%}").label: prediction.upper,
        "support": prediction.get_support_names(),
    }
