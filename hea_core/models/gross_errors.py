"""Detection of gross errors, such as a misplaced decimal point, from leave-one-out residuals.

This is Rosner's generalised extreme Studentized deviate test, on a Gaussian process with fixed
hyperparameters. It takes milliseconds, and gives the same result for every algorithm.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
lazy from scipy.linalg import lapack
lazy from scipy.spatial import KDTree
lazy from scipy.special import stdtrit

from hea_core.arrays import BoolArray, FloatArray, IntArray
from hea_core.datasets.dataset import Samples
from hea_core.datasets.target_traits import is_log_distributed
from hea_core.quantities import TEMPERATURE

MIN_ROW_COUNT = 5
MAX_ERROR_FRACTION = 0.25
# Rows are tested in blocks of similar rows, so that the time is linear in the row count.
MAX_BLOCK_ROWS = 160
# Measured residuals have heavy tails, so the limit is far beyond that of a normal distribution.
MIN_Z_SCORE = 6.0
# The false-positive rate for each table. It raises the limit where there are few rows.
SIGNIFICANCE_LEVEL = 0.01
# An outlier on one scale must also reach this on the other, so that a skewed target has none.
MIN_SECONDARY_Z_SCORE = 4.0
# A value within this factor of the expected one is plausible, however precise the other rows are.
MIN_FACTOR = 1.5
# In standard deviations of the other rows' values. A smaller error cannot decide a ranking.
MIN_EFFECT_SIZE = 2.0
# One unit of extrapolation: this atomic fraction beyond the other rows' range; an element that
# all or none of them have; or a test that is hotter than theirs by this much.
EXTRAPOLATION_TEMPERATURE_C = 50.0
EXTRAPOLATION_FRACTION = 0.25
MAX_CONDITION_EXTRAPOLATION = 2.0
# Each unit of extrapolation permits a real value to be this factor above or below the expected one.
# Real decreases are larger: a pure element lacks solute strengthening, and a hot alloy softens.
EXTRAPOLATION_INCREASE, EXTRAPOLATION_DECREASE = 3.0, 6.0
# Typical of a misplaced decimal point. Beyond it, one agreeing neighbour may be a second error.
EXTREME_FACTOR = 5.0
# The kernel: a constant, a linear trend, a Cauchy term of variance 1, and noise.
CONSTANT_VARIANCE, SLOPE_VARIANCE, NOISE_VARIANCE = 100.0, 1.0, 0.1
SQUARED_LENGTH_SCALE = 2.0
# Under the logarithm, a zero counts as at most this fraction of the median.
ZERO_FRACTION = 0.1
NORMAL_IQR = 1.349

type Transform = Literal["identity", "root", "log"]


@dataclass(frozen=True, eq=False)
class GrossErrorTest:
    is_error: BoolArray
    expected: FloatArray  # From the other rows that are not errors, in the target's unit.


def find_gross_errors(
    samples: Samples, values: FloatArray, is_exempt: BoolArray, is_known_error: BoolArray
) -> GrossErrorTest:
    """Return which of `values` the other rows contradict.

    Args:
        samples: The alloy and conditions of each row.
        values: The measurements.
        is_exempt: Rows that are never errors.
        is_known_error: Rows that are errors in any case, and are not used to test the others.
    """
    is_error = is_known_error.copy()
    if len(values) < MIN_ROW_COUNT or not np.ptp(values):
        return GrossErrorTest(is_error, values)
    points, transforms = _compute_points(samples), _choose_transforms(values)
    latents = np.array([_to_latent(values, transform) for transform in transforms])
    # Quartiles ignore the errors, which would inflate a standard deviation.
    min_residuals = [MIN_EFFECT_SIZE * _compute_robust_std(row) or np.inf for row in latents]
    probability = SIGNIFICANCE_LEVEL / (2 * len(values))
    residuals = np.empty_like(latents)
    for rows in _iterate_blocks(points, np.arange(len(values))):
        process = _BlockProcess.create(points[rows])
        for latent, min_residual in zip(latents, min_residuals, strict=True):
            is_error[rows] |= process.find_outliers(
                latent[rows], is_exempt[rows], is_known_error[rows], min_residual, probability
            )
        residuals[:, rows] = [process.compute_residuals(y[rows], is_error[rows]) for y in latents]
    expected = _from_latent(latents[0] - residuals[0], transforms[0])
    if np.array_equal(is_error, is_known_error) or is_error.mean() > 0.5:
        return GrossErrorTest(is_known_error, expected)

    is_candidate = is_error.copy()
    extrapolations = _compute_extrapolations(samples, is_candidate)
    target_stds = latents[:, ~is_candidate].std(axis=1)
    tree = KDTree(points)
    for row, extrapolation in zip(np.flatnonzero(is_candidate), extrapolations, strict=True):
        if is_known_error[row]:
            continue
        # The row may be at the edge of its block, so it is predicted again from its neighbours.
        distances, neighbours = tree.query(points[row], min(MAX_BLOCK_ROWS, len(values)))
        distances, neighbours = distances[neighbours != row], neighbours[neighbours != row]
        rows = np.append(row, neighbours)
        process, is_removed = _BlockProcess.create(points[rows]), is_candidate[rows]
        if is_removed.mean() > 0.5:  # So many similar outliers are a real effect.
            is_error[row] = False
            continue
        residuals = np.array([process.compute_residuals(y[rows], is_removed) for y in latents])
        expected[row] = _from_latent(latents[0, row] - residuals[0, 0], transforms[0])
        is_extreme = len(transforms) == 2 and abs(residuals[1, 0]) > np.log(EXTREME_FACTOR)
        differences = (latents[-1, neighbours] - latents[-1, row]) / residuals[-1, 0]
        is_error[row] = _is_implausible(
            residuals[:, 0], residuals[:, ~is_removed], target_stds, extrapolation
        ) and not _is_corroborated(differences, distances, 2 if is_extreme else 1)
    return GrossErrorTest(is_error, expected)


def _is_implausible(
    residuals: FloatArray,
    other_residuals: FloatArray,
    target_stds: FloatArray,
    extrapolation: float,
) -> bool:
    """Return whether a row's `residuals` are too large to be real.

    Each array has one entry, or one row, for each transform of `_choose_transforms`.
    """
    errors, scatters = np.abs(residuals), np.sqrt(np.mean(other_residuals**2, axis=1))
    is_significant = (errors > MIN_Z_SCORE * scatters) & (errors > MIN_EFFECT_SIZE * target_stds)
    if len(errors) == 1:
        return bool(is_significant[0] and errors[0] > MIN_Z_SCORE * extrapolation * target_stds[0])
    root_error, log_error = errors
    factor = EXTRAPOLATION_INCREASE if residuals[1] > 0 else EXTRAPOLATION_DECREASE
    if log_error < np.hypot(np.log(MIN_FACTOR), np.log(factor) * extrapolation):
        return False
    if is_significant[0]:  # Quartiles, because one measured zero dominates the logarithms' scatter.
        return bool(log_error > MIN_SECONDARY_Z_SCORE * _compute_robust_std(other_residuals[1]))
    # Small values have large relative scatter, as strengths near the melting point do.
    is_extreme = log_error > np.log(EXTREME_FACTOR)
    return bool(
        is_significant[1] and is_extreme and root_error > MIN_SECONDARY_Z_SCORE * scatters[0]
    )


def _choose_transforms(values: FloatArray) -> tuple[Transform, ...]:
    """Choose the scales without the extreme values, so that an error cannot change them.

    A value that is too high stands out most as a square root, and one too low as a logarithm.
    """
    trim_count = max(1, len(values) // 10)
    central_values = np.sort(values)[trim_count:-trim_count]
    if central_values[-1] <= 0 or (values.min() < 0 and central_values[0] < np.ptp(central_values)):
        return ("identity",)
    return ("log",) if is_log_distributed(central_values) else ("root", "log")


def _to_latent(values: FloatArray, transform: Transform) -> FloatArray:
    if transform == "log":
        positive_values = values[values > 0]
        floor = min(positive_values.min() / 2, ZERO_FRACTION * np.median(positive_values))
        return np.log(np.maximum(values, floor))
    return np.sign(values) * np.sqrt(np.abs(values)) if transform == "root" else values


def _from_latent(latent: FloatArray, transform: Transform) -> FloatArray:
    if transform == "log":
        return np.exp(latent)
    return np.square(np.maximum(latent, 0)) if transform == "root" else latent


def _compute_robust_std(values: FloatArray) -> float:
    """Return the standard deviation of a normal distribution with the quartiles of `values`."""
    sorted_values, trim_count = np.sort(values), len(values) // 4
    return float(sorted_values[-1 - trim_count] - sorted_values[trim_count]) / NORMAL_IQR


def _compute_points(samples: Samples) -> FloatArray:
    """Return inputs in which the composition, and each numeric condition, has a variance of 1."""
    groups = [np.sqrt(samples.alloys.fractions)]
    one_hot_blocks = []
    for column in samples.conditions.values():
        if column.dtype == object:
            names, codes = np.unique(column.astype(str), return_inverse=True)
            one_hot_blocks.append(0.5 * (codes[:, None] == np.arange(len(names))))
        elif not np.isnan(column).all():
            filled = np.where(np.isnan(column), np.nanmedian(column), column)
            groups.append((np.log(filled) if _spans_decades(filled) else filled)[:, None])
    scaled = [(g - g.mean(axis=0)) / max(np.sqrt(g.var(axis=0).sum()), 1e-9) for g in groups]
    return np.hstack([*scaled, *one_hot_blocks])


def _spans_decades(column: FloatArray) -> bool:
    return bool(0 < 100 * column.min() < column.max())


def _iterate_blocks(points: FloatArray, rows: IntArray) -> Iterator[IntArray]:
    """Bisect `rows` along the input of greatest variance, down to `MAX_BLOCK_ROWS`."""
    if len(rows) <= MAX_BLOCK_ROWS:
        yield rows
        return
    block = points[rows]
    order = np.argsort(block[:, block.var(axis=0).argmax()], kind="stable")
    for half in np.array_split(rows[order], 2):
        yield from _iterate_blocks(points, half)


@dataclass(frozen=True, eq=False)
class _BlockProcess:
    """A Gaussian process on one block of rows."""

    covariance: FloatArray
    precision: FloatArray

    @classmethod
    def create(cls, points: FloatArray) -> Self:
        products = points @ points.T
        squared_distances = products.diagonal() + products.diagonal()[:, None] - 2 * products
        covariance = CONSTANT_VARIANCE + SLOPE_VARIANCE * products
        covariance += 1 / (1 + squared_distances / SQUARED_LENGTH_SCALE)
        covariance.flat[:: len(points) + 1] += NOISE_VARIANCE
        inverse_factor = lapack.dtrtri(lapack.dpotrf(covariance, lower=True)[0], lower=True)[0]
        return cls(covariance, inverse_factor.T @ inverse_factor)

    def compute_residuals(self, latent: FloatArray, is_removed: BoolArray) -> FloatArray:
        """Return each value minus its prediction from the other rows that are not removed."""
        precision = functools.reduce(_remove_row, np.flatnonzero(is_removed), self.precision)
        centred, is_kept = latent - np.median(latent), ~is_removed
        weights = (precision @ centred)[is_kept]
        residuals = centred - self.covariance[:, is_kept] @ weights
        residuals[is_kept] = weights / precision.diagonal()[is_kept]
        return residuals

    def find_outliers(
        self,
        latent: FloatArray,
        is_exempt: BoolArray,
        is_removed: BoolArray,
        min_residual: float,
        probability: float,
    ) -> BoolArray:
        """Return the rows whose residuals exceed `min_residual` and have a lower `probability`.

        Rows are removed one at a time, and all up to the last significant one are outliers, because
        one error inflates the scatter against which another is tested.
        """
        precision = functools.reduce(_remove_row, np.flatnonzero(is_removed), self.precision)
        centred, is_kept, is_outlier = latent - np.median(latent), ~is_removed, is_removed
        weights = precision @ centred
        for _ in range(int(MAX_ERROR_FRACTION * is_kept.sum())):
            diagonal = np.where(is_kept, precision.diagonal(), np.inf)
            is_candidate = ~is_exempt & (np.abs(weights) / diagonal > min_residual)
            if not is_candidate.any():
                break
            squared_z_scores = np.where(is_candidate, weights**2 / diagonal, 0)
            row = squared_z_scores.argmax()
            precision, is_kept[row] = _remove_row(precision, row), False
            weights = precision @ centred
            variance = np.mean(weights[is_kept] ** 2 / precision.diagonal()[is_kept])
            limit = max(MIN_Z_SCORE, -stdtrit(is_kept.sum() - 1, probability))
            if squared_z_scores[row] > limit**2 * variance:
                is_outlier = ~is_kept
        return is_outlier


def _remove_row(precision: FloatArray, row: int | np.intp) -> FloatArray:
    """Return the precision matrix of the other rows, with zeros at `row`."""
    return precision - np.outer(precision[row], precision[row] / precision[row, row])


def _compute_extrapolations(samples: Samples, is_tested: BoolArray) -> FloatArray:
    """Return how far each row in `is_tested` lies beyond the ranges of all the other rows."""
    tested, others = samples.alloys.fractions[is_tested], samples.alloys.fractions[~is_tested]
    highest = others.max(axis=0)
    parts = [
        (tested - highest).max(axis=1).clip(min=0) / EXTRAPOLATION_FRACTION,
        (tested[:, highest == 0] > 0).any(axis=1),
        (tested[:, others.min(axis=0) > 0] == 0).any(axis=1),
    ]
    for key, column in samples.conditions.items():
        values, other_values = column[is_tested], column[~is_tested]
        if column.dtype == object:
            parts.append(~np.isin(values.astype(str), other_values.astype(str)))
        elif not np.isnan(other_values).all():
            low, high = np.nanmin(other_values), np.nanmax(other_values)
            excess = np.nan_to_num(np.maximum(low - values, values - high)).clip(min=0)
            parts.append(np.minimum(excess / (high - low or 1e-300), MAX_CONDITION_EXTRAPOLATION))
            if key == TEMPERATURE.key:  # Strength can collapse within a narrow range.
                parts.append(values >= high + EXTRAPOLATION_TEMPERATURE_C)
    return np.max(parts, axis=0)


def _is_corroborated(differences: FloatArray, distances: FloatArray, required_count: int) -> bool:
    """Return whether a row's replicates, or else its nearest rows, have a value like its own.

    Args:
        differences: The other rows' values minus its own, as multiples of its residual.
        distances: To those rows, in increasing order.
        required_count: How many of the nearest rows must agree, if it has no replicate.
    """
    agrees = np.abs(differences) < 0.5
    if (is_replicate := distances < 1e-9).any():
        return bool(agrees[is_replicate].mean() >= 0.5)
    return bool(agrees[:required_count].all())
