"""The scatter of the readings within each specimen, and the uncertainty of its mean."""

from dataclasses import dataclass
from typing import Self

import numpy as np
lazy from scipy.special import fdtrc

from hea_core.arrays import BoolArray, FloatArray
from hea_core.datasets.dataset import Dataset

# For a table that gives standard deviations without counts.
ASSUMED_READING_COUNT = 5
# The weight of the pooled variance in each specimen's estimate, in degrees of freedom.
PRIOR_DEGREES_OF_FREEDOM = 8
MIN_SPECIMEN_COUNT = 4
# An inhomogeneous specimen's standard deviation is over this multiple of the upper quartile. If
# more than a quarter of the specimens scatter widely, that is a property of the material.
INHOMOGENEITY_FACTOR = 3.0
SIGNIFICANCE_LEVEL = 0.01  # For each table.


@dataclass(frozen=True, eq=False)
class SpecimenScatter:
    stds: FloatArray  # Of each row's readings; NaN if unknown.
    counts: FloatArray
    is_known: BoolArray  # Whether the row has a standard deviation of two or more readings.

    @classmethod
    def from_dataset(cls, dataset: Dataset) -> Self | None:
        """Return the scatter of `dataset`, or None if no row has a positive standard deviation."""
        stds, counts = dataset.reading_stds, dataset.reading_counts
        if stds is None:
            return None
        if counts is None or not (counts >= 1).any():
            counts = np.full(len(dataset), float(ASSUMED_READING_COUNT))
        counts = np.where(counts >= 1, counts, np.median(counts[counts >= 1]))
        is_known = np.isfinite(stds) & (stds >= 0) & (counts > 1)
        return cls(stds, counts, is_known) if stds[is_known].any() else None

    def find_inhomogeneous_rows(self, means: FloatArray) -> BoolArray:
        """Return the rows whose scatter is exceptional, both absolutely and relative to `means`."""
        is_inhomogeneous = self._find_large_values(self.stds)
        if (means > 0).all():
            is_inhomogeneous &= self._find_large_values(self.stds / means)
        return is_inhomogeneous

    def compute_mean_variances(self, slopes: FloatArray, is_confirmed: BoolArray) -> FloatArray:
        """Return the squared standard error of each row's mean, on a transformed scale.

        Args:
            slopes: The derivative of the transform at each row's value.
            is_confirmed: Rows that count in full, so their variance is at most the median.
        """
        variances = np.where(self.is_known, np.square(self.stds * slopes), 0)
        degrees = np.where(self.is_known, self.counts - 1, 0)
        is_pooled = self.is_known & ~is_confirmed
        is_pooled = is_pooled if is_pooled.any() else self.is_known
        pooled_variance = np.average(variances[is_pooled], weights=degrees[is_pooled])
        sums = degrees * variances + PRIOR_DEGREES_OF_FREEDOM * pooled_variance
        mean_variances = sums / (degrees + PRIOR_DEGREES_OF_FREEDOM) / self.counts
        return np.minimum(mean_variances, np.where(is_confirmed, np.median(mean_variances), np.inf))

    def _find_large_values(self, stds: FloatArray) -> BoolArray:
        is_large = np.zeros(len(stds), dtype=bool)
        if np.count_nonzero(self.is_known) < MIN_SPECIMEN_COUNT:
            return is_large
        limit = INHOMOGENEITY_FACTOR * np.quantile(stds[self.is_known], 0.75, method="lower")
        is_large = self.is_known & (stds > limit) & (limit > 0)
        if is_large.any():
            # An F test, because the standard deviation of two or three readings varies widely.
            is_pooled, degrees = self.is_known & ~is_large, self.counts - 1
            pooled_variance = np.average(stds[is_pooled] ** 2, weights=degrees[is_pooled])
            ratios = stds[is_large] ** 2 / pooled_variance
            probabilities = fdtrc(degrees[is_large], degrees[is_pooled].sum(), ratios)
            is_large[is_large.copy()] = probabilities < SIGNIFICANCE_LEVEL / self.is_known.sum()
        return is_large


def get_confirmed_mask(dataset: Dataset) -> BoolArray:
    return np.zeros(len(dataset), bool) if dataset.is_confirmed is None else dataset.is_confirmed


def compute_standard_errors(dataset: Dataset) -> FloatArray | None:
    """Return each row's own standard error, NaN where unknown, or None if no row has one."""
    if (scatter := SpecimenScatter.from_dataset(dataset)) is None:
        return None
    return np.where(scatter.is_known, scatter.stds / np.sqrt(scatter.counts), np.nan)
