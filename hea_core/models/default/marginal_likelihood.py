"""Maximum a posteriori estimation of the kernel and noise hyperparameters."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import blas, cholesky, lapack
lazy from scipy.optimize import minimize

from hea_core.arrays import FloatArray, IntArray
from hea_core.models.default.inputs import InputKind
from hea_core.models.default.kernel import Kernel
from hea_core.models.default.prior import KERNEL_BLOCKS, HyperparameterPrior, NoiseVariances

MAX_ITERATIONS = 40
TOLERANCE = 1e-4
# In prior standard deviations. An unbounded line-search step can make the covariance singular.
MAX_PRIOR_DEVIATIONS = 4.0
BAND_ROWS = 96


def fit_hyperparameters(
    points: FloatArray,
    target: FloatArray,
    kinds: Sequence[InputKind],
    pairs: IntArray | None,
    mean_variances: FloatArray | float = 0,
) -> tuple[Kernel, NoiseVariances]:
    prior = HyperparameterPrior(kinds, has_sources=pairs is not None)
    likelihood = MarginalLikelihood(points, target, pairs, mean_variances)
    stds = prior.standard_deviations

    def to_variables(coordinates: FloatArray) -> FloatArray:
        return stds * MAX_PRIOR_DEVIATIONS * np.tanh(coordinates / MAX_PRIOR_DEVIATIONS)

    def compute_loss(coordinates: FloatArray) -> tuple[float, FloatArray]:
        variables = to_variables(coordinates)
        value, gradient = likelihood.compute_loss_and_gradient(*prior.to_hyperparameters(variables))
        jacobian = stds * (1 - np.tanh(coordinates / MAX_PRIOR_DEVIATIONS) ** 2)
        gradient = jacobian * prior.backpropagate_gradient(variables, gradient)
        return value + 0.5 * float(coordinates @ coordinates), gradient + coordinates

    options = {"maxfun": MAX_ITERATIONS, "maxiter": MAX_ITERATIONS, "ftol": TOLERANCE}
    origin = np.zeros(len(stds))
    result = minimize(compute_loss, origin, jac=True, method="L-BFGS-B", options=options)
    return prior.to_hyperparameters(to_variables(result.x))


class MarginalLikelihood:
    """The negative log marginal likelihood of a set of measurements.

    Every matrix is symmetric, so only bands of rows up to the diagonal are computed.
    """

    def __init__(
        self,
        points: FloatArray,
        target: FloatArray,
        pairs: IntArray | None,
        mean_variances: FloatArray | float = 0,
    ) -> None:
        self._mean_variances = mean_variances
        self._points, self._target, self._pairs = np.asfortranarray(points), target, pairs
        row_count = len(points)
        # Buffers are reused, because page faults would cost as much time as the arithmetic.
        self._covariance = np.zeros((row_count, row_count))
        starts = range(0, row_count, BAND_ROWS)
        self._bands = [slice(start, min(start + BAND_ROWS, row_count)) for start in starts]
        self._block_buffers = [
            np.empty((len(KERNEL_BLOCKS), b.stop - b.start, b.stop)) for b in self._bands
        ]

    def compute_loss_and_gradient(
        self, kernel: Kernel, noise: NoiseVariances
    ) -> tuple[float, FloatArray]:
        """Return the loss and its gradient in the log hyperparameters, in the prior's order."""
        # Transposed, the lower triangle is LAPACK's upper one, which it overwrites in place.
        upper = self._fill_covariance(kernel, noise).T
        factor = cholesky(upper, overwrite_a=True, check_finite=False)
        log_determinant = 2 * np.log(factor.diagonal()).sum()
        inverse = lapack.dpotri(factor, overwrite_c=True)[0]
        weights = blas.dsymv(1.0, inverse, self._target)
        # The derivative of the loss with respect to each entry of the lower triangle.
        covariance_gradient = blas.dsyr(-1.0, weights, a=inverse, overwrite_a=True).T
        covariance_gradient.flat[:: len(covariance_gradient) + 1] /= 2
        value = 0.5 * (self._target @ weights + log_determinant)
        return value, self._compute_gradient(kernel, noise, covariance_gradient)

    def _fill_covariance(self, kernel: Kernel, noise: NoiseVariances) -> FloatArray:
        (left, right), blocks = kernel.compute_factors(self._points, self._points)
        for band, buffers in zip(self._bands, self._block_buffers, strict=True):
            total = left[band] @ right[:, : band.stop]
            for (block_left, block_right), values in zip(blocks, buffers, strict=False):
                np.matmul(block_left[band], block_right[:, : band.stop], out=values)
                total += np.divide(1.0, values, out=values)
            self._covariance[band, : band.stop] = total
        noise.add_to_covariance(self._covariance, self._pairs, self._mean_variances)
        return self._covariance

    def _compute_gradient(
        self, kernel: Kernel, noise: NoiseVariances, covariance_gradient: FloatArray
    ) -> FloatArray:
        """Apply the chain rule to `covariance_gradient`, as weighted sums over pairs of rows."""
        points, is_active = self._points, kernel.inverse_length_scales > 0
        inputs = [points[:, mask] for mask in is_active]
        amplitude_gradient, slope_gradient = np.zeros(len(is_active)), np.zeros(points.shape[1])
        marginal_sums, products = np.zeros((len(is_active), len(points))), np.zeros(is_active.shape)
        for band, buffers in zip(self._bands, self._block_buffers, strict=True):
            band_gradient = np.ascontiguousarray(covariance_gradient[band, : band.stop])
            slope_gradient += _sum_weighted_products(band_gradient, points, band)
            for block, values in enumerate(buffers[: len(is_active)]):
                amplitude_gradient[block] += np.vdot(band_gradient, values)
                pair_weights = np.multiply(np.square(values, out=values), band_gradient, out=values)
                marginal_sums[block, band] += pair_weights.sum(axis=1)
                marginal_sums[block, : band.stop] += pair_weights.sum(axis=0)
                products[block, is_active[block]] += _sum_weighted_products(
                    pair_weights, inputs[block], band
                )
        squared_differences = marginal_sums @ np.square(points) - 2 * products
        length_scale_gradient = (
            -2 * kernel.inverse_length_scales**2 / kernel.amplitudes[:, None] * squared_differences
        )
        pair_sum = 0 if self._pairs is None else covariance_gradient.take(self._pairs).sum()
        trace = covariance_gradient.trace()
        noise_gradient = [noise.row * trace, noise.source * (trace + pair_sum)]
        slope_gradient *= kernel.slope_variances
        return np.concatenate(
            [length_scale_gradient.ravel(), amplitude_gradient, slope_gradient, noise_gradient]
        )


def _sum_weighted_products(weights: FloatArray, points: FloatArray, band: slice) -> FloatArray:
    """Return, for each input, the weighted sum of its products over the row pairs of `band`."""
    return np.einsum("ij,ij->j", weights @ points[: band.stop], points[band])
