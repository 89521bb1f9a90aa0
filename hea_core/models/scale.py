"""The scale on which a target is modelled and scored, and its physical bounds."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from hea_core.arrays import FloatArray, RowSelector
from hea_core.datasets.dataset import Dataset
from hea_core.datasets.target_traits import get_upper_bound, is_log_distributed
from hea_core.models.suspects import screen_rows
from hea_core.quantities import Quantity

# Keeps 10**latent finite, however far a linear model extrapolates.
MAX_EXPONENT = 300.0


@dataclass(frozen=True)
class TargetScale:
    """A transform between the target and the latent values that a regressor fits.

    The square root stabilises a variance that grows with the value, as that of strength does. The
    logarithm does so for a target that spans orders of magnitude, such as a rate constant.
    """

    transform: Literal["identity", "root", "log"]
    low: float = -np.inf
    high: float = np.inf
    zero_substitute: float = 1.0  # Replaces a measured zero under the logarithm.

    @classmethod
    def fit(cls, dataset: Dataset, *, allow_square_root: bool = False) -> TargetScale:
        """Choose the scale for `dataset`. Only a non-negative target is transformed."""
        target = _get_trusted_values(dataset)
        high = get_upper_bound(dataset.quantity, target)
        if target.min() < 0:
            return cls("identity", high=high)
        if is_log_distributed(target):
            return cls("log", 0.0, high, float(target[target > 0].min()) / 2)
        return cls("root" if allow_square_root else "identity", 0.0, high)

    @property
    def is_logarithmic(self) -> bool:
        return self.transform == "log"

    def to_latent(self, values: FloatArray) -> FloatArray:
        if self.is_logarithmic:
            return np.log10(np.where(values <= 0, self.zero_substitute, values))
        return np.sqrt(np.maximum(values, 0)) if self.transform == "root" else values

    def from_latent(self, latent: FloatArray) -> FloatArray:
        if self.is_logarithmic:
            return self.clip(10 ** np.minimum(latent, MAX_EXPONENT))
        return self.clip(np.square(np.maximum(latent, 0)) if self.transform == "root" else latent)

    def compute_slopes(self, values: FloatArray, stds: FloatArray) -> FloatArray:
        """Return the derivative of `to_latent` at `values`, kept finite within `stds` of zero."""
        if self.transform == "identity":
            return np.ones(len(values))
        values = np.fmax(values, stds)
        values = np.where(values > 0, values, values[values > 0].min(initial=self.zero_substitute))
        return 1 / (np.log(10) * values) if self.is_logarithmic else 0.5 / np.sqrt(values)

    def clip(self, values: FloatArray) -> FloatArray:
        return np.clip(values, self.low, self.high)

    def clip_latent(self, latent: FloatArray) -> FloatArray:
        low, high = self.to_latent(np.array([self.low, self.high]))
        return np.clip(latent, -np.inf if self.is_logarithmic else low, high)

    def to_error_scale(self, values: FloatArray) -> FloatArray:
        """Return `values` on the scale on which errors are reported."""
        return self.to_latent(values) if self.is_logarithmic else values

    def compute_residuals(
        self, predicted: FloatArray, dataset: Dataset, rows: RowSelector
    ) -> FloatArray:
        """Return predicted minus measured, for `rows` of `dataset`, on the error scale.

        A prediction that satisfies a censored measurement, such as 60 for >50, has no error.
        """
        residuals = self.to_error_scale(predicted) - self.to_error_scale(dataset.target[rows])
        if dataset.censoring is None:
            return residuals
        return np.where(dataset.censoring[rows] * residuals > 0, 0.0, residuals)


def _get_trusted_values(dataset: Dataset) -> FloatArray:
    """Return the target without suspect rows, so that an error cannot change the scale."""
    return dataset.target[~screen_rows(dataset).is_suspect]


def _is_logarithmic(dataset: Dataset) -> bool:
    return is_log_distributed(_get_trusted_values(dataset))


def get_error_quantity(dataset: Dataset) -> Quantity:
    """Return the target's quantity, in the unit of its RMSE and residuals."""
    quantity = dataset.quantity
    return replace(quantity, unit="decades") if _is_logarithmic(dataset) else quantity


def get_displayed_quantity(dataset: Dataset) -> Quantity:
    """Return the quantity of `TargetScale.to_error_scale`, for maps and SHAP values."""
    quantity = dataset.quantity
    unit = f"log₁₀ {quantity.unit}".strip() if _is_logarithmic(dataset) else quantity.unit
    return replace(quantity, unit=unit)
