"""Measured properties, as their models predict them, and the properties derived from those."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hea_core.arrays import BoolArray, FloatArray
from hea_core.datasets.dataset import Samples
from hea_core.models.prediction import Support
from hea_core.models.scale import get_displayed_quantity
from hea_core.properties.protocol import Property
from hea_core.quantities import Quantity
lazy from hea_core.models.model import Model


@dataclass(frozen=True, eq=False)
class PredictedProperty(Property):
    """A model's prediction under `conditions`, and otherwise under those of each sample."""

    quantity: Quantity
    model: Model
    conditions: Mapping[str, float | str] = frozendict()
    is_uncertain = True

    def apply_conditions(self, samples: Samples) -> Samples:
        """Return `samples` with exactly the conditions that the model takes."""
        dataset = self.model.dataset
        if not self.conditions and samples.conditions.keys() == dataset.samples.conditions.keys():
            return samples
        # Samples are made for one target, and the rows of another can have other conditions.
        own_columns = {
            key: column
            for key, column in samples.conditions.items()
            if key in dataset.samples.conditions and key not in self.conditions
        }
        values = self.conditions
        if len(own_columns) + len(values) < len(dataset.samples.conditions):
            values = dataset.get_default_conditions(values)
        columns = Samples.broadcast_conditions(samples.alloys, values).conditions
        return Samples(samples.alloys, {**columns, **own_columns})

    def compute_values(self, samples: Samples) -> FloatArray:
        return self.model.predict_mean(self.apply_conditions(samples))

    def compute_sort_keys(self, samples: Samples) -> FloatArray:
        return self.model.predict_latent_mean(self.apply_conditions(samples))

    def compute_intervals(self, samples: Samples) -> FloatArray:
        return self.model.predict_interval(self.apply_conditions(samples))

    def compute_probabilities(
        self, samples: Samples, low: float | FloatArray, high: float | FloatArray
    ) -> FloatArray:
        return self.model.compute_probability_within(self.apply_conditions(samples), low, high)

    def classify_support(self, samples: Samples) -> NDArray[np.int8]:
        return self.model.classify_support(self.apply_conditions(samples))

    def has_support(self, samples: Samples, weakest: Support) -> BoolArray:
        if weakest == Support.NEAR:  # Much faster than telling inside from near as well.
            return ~self.model.domain.is_outside(self.apply_conditions(samples))
        return self.classify_support(samples) <= weakest

    def describe_warning(self) -> str | None:
        return self.model.describe_lack_of_skill()

    def get_map_property(self) -> Property:
        unit = get_displayed_quantity(self.model.dataset).unit
        return ErrorScaleProperty(replace(self.quantity, unit=unit), self)


@dataclass(frozen=True, eq=False)
class DerivedProperty(Property):
    """A function of a prediction. It has the support and the warning of that prediction."""

    quantity: Quantity
    base: PredictedProperty
    is_uncertain = True

    def compute_values(self, samples: Samples) -> FloatArray:
        return self.compute_intervals(samples)[0]

    def classify_support(self, samples: Samples) -> NDArray[np.int8]:
        return self.base.classify_support(samples)

    def has_support(self, samples: Samples, weakest: Support) -> BoolArray:
        return self.base.has_support(samples, weakest)

    def describe_warning(self) -> str | None:
        return self.base.describe_warning()


@dataclass(frozen=True, eq=False)
class ErrorScaleProperty(DerivedProperty):
    """The prediction, or its logarithm where the measurements span decades."""

    def compute_intervals(self, samples: Samples) -> FloatArray:
        return self.base.model.scale.to_error_scale(self.base.compute_intervals(samples))


@dataclass(frozen=True, eq=False)
class UncertaintyProperty(DerivedProperty):
    """Half the width of the prediction's 90% interval, which is itself known exactly."""

    is_uncertain = False
    is_lower_better = True

    def compute_intervals(self, samples: Samples) -> FloatArray:
        _, lower, upper = self.base.get_map_property().compute_intervals(samples)
        return np.tile((upper - lower) / 2, (3, 1))


@dataclass(frozen=True, eq=False)
class RatioProperty(DerivedProperty):
    """The prediction divided by a positive, exactly known property, as specific strength is."""

    divisor: Property

    def compute_values(self, samples: Samples) -> FloatArray:
        return self.base.compute_values(samples) / self.divisor.compute_values(samples)

    def compute_intervals(self, samples: Samples) -> FloatArray:
        return self.base.compute_intervals(samples) / self.divisor.compute_values(samples)

    def compute_probabilities(
        self, samples: Samples, low: float | FloatArray, high: float | FloatArray
    ) -> FloatArray:
        divisors = self.divisor.compute_values(samples)
        return self.base.compute_probabilities(samples, low * divisors, high * divisors)
