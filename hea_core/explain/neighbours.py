"""Fast k-nearest-neighbour predictions for SHAP's masked rows on a large training set.

Masked rows lie far from the data, where search trees cannot prune. However, consecutive rows
differ in about one feature, so all distances can be updated from one column of the training set.
"""

from typing import Any

import numpy as np
from scipy.linalg.blas import saxpy

from hea_core.arrays import FloatArray, IntArray

MIN_ROW_COUNT = 15_000
BLOCK_COUNT = 32
# Distances are updated in float32, so this many extra neighbours are rechecked in float64.
EXTRA_NEIGHBOUR_COUNT = 10
# Distances are recomputed after this many updates, which bounds the accumulated rounding error.
MAX_INCREMENTAL_UPDATES = 64
TIE_TOLERANCE = 1e-9


def supports_incremental_search(estimator: Any) -> bool:
    """Return whether a fitted `KNeighborsRegressor` is Euclidean and has enough training rows."""
    candidate_count = estimator.n_neighbors + EXTRA_NEIGHBOUR_COUNT
    is_large = estimator.n_samples_fit_ >= max(MIN_ROW_COUNT, BLOCK_COUNT * (candidate_count + 1))
    return bool(estimator.effective_metric_ == "euclidean" and is_large)


class IncrementalNeighbourPredictor:
    def __init__(self, estimator: Any, inputs: FloatArray, target: FloatArray) -> None:
        self._estimator, self._inputs, self._target = estimator, inputs, target
        squared_norms, padding = (inputs**2).sum(axis=1), (0, -len(inputs) % BLOCK_COUNT)
        self._max_norm = np.sqrt(squared_norms.max())
        padded_norms = np.pad(squared_norms, padding, constant_values=np.inf)
        self._squared_norms = padded_norms.astype(np.float32)
        self._columns = np.pad(-2 * inputs.T, ((0, 0), padding)).astype(np.float32, order="C")

    def predict(self, queries: FloatArray) -> FloatArray:
        """Return the estimator's predictions, delegating to it where rounding or ties matter."""
        k = self._estimator.n_neighbors
        rows = self._find_candidate_neighbours(queries, k + EXTRA_NEIGHBOUR_COUNT)
        squared_distances = np.array(
            [np.square(self._inputs[indices] - queries).sum(axis=1) for indices in rows.T]
        ).T
        order = squared_distances.argsort(axis=1)
        squared_distances = np.take_along_axis(squared_distances, order, axis=1)
        rows = np.take_along_axis(rows, order, axis=1)
        magnitude = (np.linalg.norm(queries, axis=1).max() + self._max_norm) ** 2
        operation_count = queries.shape[1] + MAX_INCREMENTAL_UPDATES
        max_error = operation_count * np.finfo(np.float32).eps * magnitude
        next_nearest = np.minimum(squared_distances[:, k], squared_distances[:, -1] - max_error)
        is_unambiguous = squared_distances[:, 0] > TIE_TOLERANCE
        is_unambiguous &= squared_distances[:, k - 1] + TIE_TOLERANCE < next_nearest
        exponent = -0.5 if self._estimator.weights == "distance" else 0
        weights = squared_distances[is_unambiguous, :k] ** exponent
        targets = self._target[rows[is_unambiguous, :k]]
        values = np.empty(len(queries))
        values[is_unambiguous] = (weights * targets).sum(axis=1) / weights.sum(axis=1)
        if not is_unambiguous.all():
            values[~is_unambiguous] = self._estimator.predict(queries[~is_unambiguous])
        return values

    def _find_candidate_neighbours(self, queries: FloatArray, count: int) -> IntArray:
        """Return the `count` nearest rows t to each query q, ranked by |t|² − 2 q·t."""
        candidates = np.empty((len(queries), count), np.intp)
        previous_point, update_count = queries[0], MAX_INCREMENTAL_UPDATES + 1
        for nearest, point in zip(candidates, queries, strict=True):
            changed_columns = np.flatnonzero(point != previous_point)
            update_count += len(changed_columns)
            if update_count > MAX_INCREMENTAL_UPDATES:
                distances = self._squared_norms + point.astype(np.float32) @ self._columns
                update_count = 0
            else:
                for column in changed_columns:
                    delta = point[column] - previous_point[column]
                    distances = saxpy(self._columns[column], distances, a=delta)
            # The `count` smallest values are at the `count` offsets with the smallest minima.
            blocks, previous_point = distances.reshape(BLOCK_COUNT, -1), point
            offsets = blocks.min(axis=0).argpartition(count)[:count]
            flat_indices = blocks[:, offsets].ravel().argpartition(count)[:count]
            block_indices, offset_indices = np.divmod(flat_indices, count)
            nearest[:] = block_indices * blocks.shape[1] + offsets[offset_indices]
        return candidates
