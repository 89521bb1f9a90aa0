"""The acquisition step of Bayesian optimisation: expected improvement under a Gaussian process."""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.spatial.distance import cdist
from scipy.special import ndtr

from hea_core.arrays import FloatArray

PROPOSAL_COUNT = 512
# A few dozen trials cannot resolve finer differences, so the surrogate is fitted on this grid.
LENGTH_SCALES = (0.15, 0.4, 1.0)
NOISE_RATIOS = (1e-4, 0.03, 0.3)
# Up to this many trials per dimension, the surrogate is unreliable and proposals are random.
RANDOM_TRIALS_PER_DIMENSION = 2


def propose_next_point(
    trial_points: FloatArray, errors: FloatArray, rng: np.random.Generator
) -> FloatArray:
    """Return the next point in the unit cube, given `trial_points` (one per row) and `errors`."""
    trial_count, dimension_count = trial_points.shape
    proposals = rng.random((PROPOSAL_COUNT, dimension_count))
    if trial_count <= RANDOM_TRIALS_PER_DIMENSION * dimension_count or not np.ptp(errors):
        return proposals[0]
    z_scores = (errors - errors.mean()) / errors.std()
    mean, std = _predict_surrogate(trial_points, z_scores, proposals)
    margin = (z_scores.min() - mean) / std
    improvement = std * (margin * ndtr(margin) + np.exp(-(margin**2) / 2) / np.sqrt(2 * np.pi))
    return proposals[improvement.argmax()]


def _compute_matern_kernel(distance: FloatArray) -> FloatArray:
    scaled_distance = np.sqrt(5) * distance
    return (1 + scaled_distance + scaled_distance**2 / 3) * np.exp(-scaled_distance)


def _predict_surrogate(
    trial_points: FloatArray, values: FloatArray, query_points: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the surrogate's mean and standard deviation, with maximum-likelihood parameters."""
    trial_count = len(values)
    length_scales, noises = (axis.ravel() for axis in np.meshgrid(LENGTH_SCALES, NOISE_RATIOS))
    distances = cdist(trial_points, trial_points)
    kernels = _compute_matern_kernel(distances / length_scales[:, None, None])
    factors = np.linalg.cholesky(kernels + noises[:, None, None] * np.eye(trial_count))
    whitened = np.linalg.solve(factors, values)
    variances = (whitened**2).mean(axis=1)
    log_determinants = 2 * np.log(np.diagonal(factors, axis1=1, axis2=2)).sum(axis=1)
    index = np.argmin(trial_count * np.log(variances) + log_determinants)
    covariance = _compute_matern_kernel(cdist(trial_points, query_points) / length_scales[index])
    projections = solve_triangular(factors[index], covariance, lower=True, check_finite=False)
    relative_variance = np.maximum(1 - (projections**2).sum(axis=0), 1e-12)
    return whitened[index] @ projections, np.sqrt(variances[index] * relative_variance)
