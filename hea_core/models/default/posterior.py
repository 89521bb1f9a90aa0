"""The Gaussian process posterior for fixed hyperparameters, exact or sparse."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import cholesky, lapack
from scipy.special import erfcx

from hea_core.arrays import FloatArray, IntArray
from hea_core.models.default.kernel import Kernel
from hea_core.models.default.prior import NoiseVariances

MAX_INDUCING_POINTS = 750
# Selection of inducing points stops at this ratio of residual variance to noise variance.
PIVOT_TOLERANCE = 0.003
# The number of rows whose cross-covariance is computed at a time, sized for the CPU cache.
PREDICTION_CHUNK_ROWS, ACCUMULATION_CHUNK_ROWS = 128, 512
SOURCE_BATCH_SIZE = 128
BAND_ROWS = 48
# Keeps a matrix positive definite in directions that the rows do not constrain.
JITTER = 1e-8
IMPUTATION_ITERATIONS = 30


@dataclass(frozen=True, eq=False)
class Posterior:
    """A predictive mean and variance, in terms of k = kernel(x, inducing_points).

    The mean is k @ weights, and the variance is kernel(x, x) - |whitening_matrix @ k|².
    """

    kernel: Kernel
    inducing_points: FloatArray
    weights: FloatArray
    whitening_matrix: FloatArray  # Lower triangular.

    @classmethod
    def fit_exact(
        cls,
        kernel: Kernel,
        noise: NoiseVariances,
        points: FloatArray,
        target: FloatArray,
        pairs: IntArray | None,
        censoring: np.ndarray | None = None,
        mean_variances: FloatArray | float = 0,
    ) -> Self:
        covariance = kernel.compute_covariance(points, points)
        noise.add_to_covariance(covariance, pairs, mean_variances)
        whitening_matrix = _invert_triangular(cholesky(covariance.T, lower=True))
        if censoring is not None and censoring.any():
            target = _impute_censored(target, censoring, whitening_matrix.T @ whitening_matrix)
        weights = whitening_matrix.T @ (whitening_matrix @ target)
        return cls(kernel, points, weights, whitening_matrix)

    def predict_mean(self, points: FloatArray) -> FloatArray:
        return self.kernel.multiply_covariance(points, self.inducing_points, self.weights)

    def predict_mean_and_variance(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        mean, variance = np.empty(len(points)), self.kernel.compute_variance(points)
        for rows, cross_covariance in self.kernel.iterate_covariance_chunks(
            points, self.inducing_points, PREDICTION_CHUNK_ROWS
        ):
            mean[rows] = cross_covariance @ self.weights
            whitened = _whiten(self.whitening_matrix, cross_covariance)
            variance[rows] -= np.einsum("ij,ij->j", whitened, whitened)
        return mean, np.maximum(variance, 0)


@dataclass(frozen=True, eq=False)
class SparsePosterior:
    """Sufficient statistics of the deterministic training conditional (DTC) approximation.

    They are sums over sources and ungrouped rows, so subtracting some needs no pass over the rest.
    """

    kernel: Kernel
    noise: NoiseVariances
    inducing_points: FloatArray
    basis: FloatArray  # The inverse Cholesky factor of the inducing points' covariance.
    # B' N⁻¹ [B, target], where B is the rows' coordinates in `basis` and N their noise covariance.
    statistics: FloatArray

    @classmethod
    def create_empty(cls, kernel: Kernel, noise: NoiseVariances, candidates: FloatArray) -> Self:
        """Return zero statistics, with inducing points from `candidates` by pivoted Cholesky."""
        covariance = kernel.compute_covariance(candidates, candidates).T
        tolerance = PIVOT_TOLERANCE * noise.total
        factor, order, rank, _ = lapack.dpstrf(covariance, tolerance, lower=True, overwrite_a=True)
        point_count = min(rank, MAX_INDUCING_POINTS)
        inducing_points = candidates[order[:point_count] - 1]
        basis = _invert_triangular(np.tril(factor[:point_count, :point_count]))
        return cls(kernel, noise, inducing_points, basis, np.zeros((point_count, point_count + 1)))

    def add_rows(
        self,
        points: FloatArray,
        target: FloatArray,
        labels: IntArray,
        sign: int = 1,
        mean_variances: FloatArray | float = 0,
    ) -> Self:
        """Add (`sign` 1) or subtract (-1) whole sources, labelled by `compute_source_labels`."""
        statistics = self.statistics.copy()
        variances = np.full(len(points), self.noise.total) + mean_variances
        batches, batch_offsets = np.divmod(labels, SOURCE_BATCH_SIZE)
        for batch in np.unique(batches):
            rows = batches == batch
            membership = (
                np.eye(SOURCE_BATCH_SIZE, dtype=bool)[batch_offsets[rows]] if batch >= 0 else None
            )
            statistics += sign * self._compute_statistics(
                points[rows], target[rows], variances[rows], membership
            )
        return replace(self, statistics=statistics)

    def _compute_statistics(
        self,
        points: FloatArray,
        target: FloatArray,
        variances: FloatArray,
        membership: np.ndarray | None,
    ) -> FloatArray:
        """Return the rows' statistics. `membership` is their one-hot source, or None."""
        statistics = np.zeros_like(self.statistics)
        # Dividing each row by its independent noise leaves a noise covariance of I + source * s s'.
        scales = (variances - (0 if membership is None else self.noise.source)) ** -0.5
        target = target * scales
        membership = None if membership is None else membership * scales[:, None]
        sums = np.zeros((len(self.inducing_points), SOURCE_BATCH_SIZE))
        for rows, cross_covariance in self.kernel.iterate_covariance_chunks(
            points, self.inducing_points, ACCUMULATION_CHUNK_ROWS
        ):
            whitened = _whiten(self.basis, cross_covariance)
            whitened *= scales[rows]
            statistics[:, :-1] += whitened @ whitened.T
            statistics[:, -1] += whitened @ target[rows]
            if membership is not None:
                sums += whitened @ membership[rows]
        if membership is None:
            return statistics
        # Invert each source's noise covariance with the Sherman-Morrison formula.
        source_variances = 1 + self.noise.source * np.square(membership).sum(axis=0)
        weighted_sums = sums * (self.noise.source / source_variances)
        correction = weighted_sums @ np.vstack([sums, target @ membership]).T
        return statistics - correction

    def to_posterior(self) -> Posterior:
        identity = np.eye(len(self.inducing_points))
        precision = identity + self.statistics[:, :-1]
        inverse_factor = _invert_triangular(cholesky(precision, lower=True))
        posterior_covariance = inverse_factor.T @ inverse_factor
        weights = self.basis.T @ (posterior_covariance @ self.statistics[:, -1])
        # Factorising in reverse order makes the whitening matrix lower triangular.
        variance_reduction = (1 + JITTER) * identity - posterior_covariance
        reduction_factor = cholesky(variance_reduction[::-1, ::-1])[::-1, ::-1]
        return Posterior(self.kernel, self.inducing_points, weights, reduction_factor @ self.basis)


def _impute_censored(
    bounds: FloatArray, censoring: np.ndarray, precision: FloatArray
) -> FloatArray:
    """Replace each censored value with its mean given its bound and all the other rows.

    This is a mean-field approximation to the Tobit likelihood, solved by coordinate updates.
    """
    values = bounds.copy()
    for _ in range(IMPUTATION_ITERATIONS):
        for row in np.flatnonzero(censoring):
            variance, sign = 1 / precision[row, row], censoring[row]
            mean = values[row] - variance * (precision[row] @ values)
            z_score = sign * (bounds[row] - mean) / np.sqrt(variance)
            inverse_mills_ratio = np.sqrt(2 / np.pi) / erfcx(z_score / np.sqrt(2))
            values[row] = mean + sign * np.sqrt(variance) * inverse_mills_ratio
    return values


def _invert_triangular(lower: FloatArray) -> FloatArray:
    return np.ascontiguousarray(lapack.dtrtri(lower, lower=True)[0])


def _whiten(lower: FloatArray, cross_covariance: FloatArray) -> FloatArray:
    """Return `lower @ cross_covariance.T` in bands: SciPy's triangular product holds the GIL."""
    whitened = np.empty(cross_covariance.shape[::-1])
    for start in range(0, len(lower), BAND_ROWS):
        stop = start + BAND_ROWS
        np.matmul(lower[start:stop, :stop], cross_covariance[:, :stop].T, out=whitened[start:stop])
    return whitened
