"""A local correction of the dispersion, from the held-out errors of similar rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hea_core.arrays import FloatArray, IntArray
from hea_core.models.features import FeatureEncoder, FeatureScaler

# Held-out rows are aggregated into clusters, which bounds the cost of a prediction.
MAX_CLUSTER_COUNT = 96
# The kernel bandwidth, as a fraction of the RMS distance of the rows from their mean.
RELATIVE_BANDWIDTH = 0.5
# The weight, in rows, of a prior factor of 1, so that a few small errors cannot narrow an interval.
PRIOR_PSEUDOCOUNT = 2.0


@dataclass(frozen=True, eq=False)
class LocalErrorModel:
    """A kernel smoother of the square roots of errors, which limits the influence of outliers."""

    scaler: FeatureScaler
    bandwidth: float  # In scaled inputs.
    centroids: FloatArray
    totals: FloatArray  # (folds x clusters x 2): the sum of the errors' roots, and their count.

    @classmethod
    def fit(
        cls, encoder: FeatureEncoder, matrix: FloatArray, errors: FloatArray, fold_indices: IntArray
    ) -> Self:
        """Fit to the encoded held-out rows in `matrix`, whose `errors` are in dispersions."""
        scaler = FeatureScaler.fit(encoder, matrix)
        scaled_inputs = scaler.transform(matrix)
        bandwidth = RELATIVE_BANDWIDTH * float(np.linalg.norm(scaled_inputs.std(axis=0))) or 1.0
        points = scaled_inputs / bandwidth
        unique_points = np.unique(points, axis=0)
        indices = np.random.default_rng(0).permutation(len(unique_points))[:MAX_CLUSTER_COUNT]
        nearest_indices = _compute_squared_distances(points, unique_points[indices]).argmin(axis=1)
        clusters, labels = np.unique(nearest_indices, return_inverse=True)
        centroids = np.array([points[labels == k].mean(axis=0) for k in range(len(clusters))])
        roots = np.sqrt(errors) if errors.any() else np.ones(len(errors))
        totals = np.zeros((fold_indices.max() + 1, len(centroids), 2))
        increments = np.column_stack([roots / roots.mean(), np.ones(len(labels))])
        np.add.at(totals, (fold_indices, labels), increments)
        return cls(scaler, bandwidth, centroids, totals)

    def compute_held_out_factor(self, matrix: FloatArray, fold_indices: IntArray) -> FloatArray:
        """Return the factor of each fitted row, from the errors of the other folds only."""
        factors = np.empty(len(matrix))
        for index in range(len(self.totals)):
            other_folds = replace(self, totals=np.delete(self.totals, index, axis=0))
            is_in_fold = fold_indices == index
            factors[is_in_fold] = other_folds.compute_factor(matrix[is_in_fold])
        return factors

    def compute_factor(self, matrix: FloatArray) -> FloatArray:
        """Return the dispersion factor of each row of `matrix`. Far from the data it is 1."""
        points = self.scaler.transform(matrix) / self.bandwidth
        weights = _compute_squared_distances(points, self.centroids)
        # (1 + d²/4)⁻⁴ approximates a Gaussian kernel, and is much faster to compute.
        weights += 4
        np.divide(4, weights, out=weights)
        np.square(np.square(weights, out=weights), out=weights)
        root_sums, weight_sums = (weights @ self.totals.sum(axis=0) + PRIOR_PSEUDOCOUNT).T
        return np.square(root_sums / weight_sums)


def _compute_squared_distances(a: FloatArray, b: FloatArray) -> FloatArray:
    left = np.vstack([a.T, np.einsum("ij,ij->i", a, a), np.ones(len(a))])
    return left.T @ np.vstack([-2 * b.T, np.ones(len(b)), np.einsum("ij,ij->i", b, b)])
