"""Nearest-neighbour queries under the Manhattan distance."""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from hea_core.arrays import FloatArray, IntArray

MIN_TREE_POINTS = 3000
MAX_BLOCK_ELEMENTS = 2**18
# Above this dimension count, an exact tree search is slower than brute force. The approximate
# search can only overestimate a distance, by at most the fraction `TREE_EPSILON`.
MAX_EXACT_TREE_DIMENSIONS = 6
TREE_EPSILON = 1.0


class NeighbourIndex:
    def __init__(self, points: FloatArray) -> None:
        self._points = points
        self._tree = KDTree(points, leafsize=32) if len(points) >= MIN_TREE_POINTS else None
        dimension_count = np.count_nonzero(np.ptp(points, axis=0)) if len(points) else 0
        self._epsilon = TREE_EPSILON if dimension_count > MAX_EXACT_TREE_DIMENSIONS else 0

    def find_distances(self, queries: FloatArray, max_distance: float = np.inf) -> FloatArray:
        """Return each query's distance to its nearest point; possibly inf above `max_distance`."""
        if self._tree is not None:
            result = self._tree.query(
                queries, p=1, eps=self._epsilon, distance_upper_bound=max_distance
            )
            return np.asarray(result[0])
        distances = np.full(len(queries), np.inf)
        if not len(queries):
            return distances
        # A search varies few columns. The constant ones add one offset for each point, and the
        # distance to the queries' bounding box excludes most points.
        low, high = queries.min(axis=0), queries.max(axis=0)
        is_varying = low < high
        box_distances = np.abs(self._points - self._points.clip(low, high))
        is_candidate = box_distances.sum(axis=1) <= max_distance
        if not is_candidate.any():
            return distances
        points = self._points[is_candidate][:, is_varying]
        offsets = box_distances[is_candidate][:, ~is_varying].sum(axis=1, keepdims=True)
        queries, step = queries[:, is_varying], 1 + MAX_BLOCK_ELEMENTS // len(points)
        for start in range(0, len(queries), step):
            block = cdist(points, queries[start : start + step], "cityblock")
            distances[start : start + step] = np.add(block, offsets, out=block).min(axis=0)
        return distances

    def find_neighbours(
        self, queries: FloatArray, count: int, max_distance: float
    ) -> tuple[IntArray, np.ndarray]:
        """Return the indices of each query's `count` nearest points, in no order, and a mask of
        those within `max_distance`."""
        count = min(count, len(self._points))
        if self._tree is not None:
            distances, indices = self._tree.query(
                queries, count, p=1, eps=self._epsilon, distance_upper_bound=max_distance
            )
            return np.minimum(indices, len(self._points) - 1), np.isfinite(distances)
        distances = cdist(queries, self._points, "cityblock")
        indices = np.argpartition(distances, count - 1, axis=1)[:, :count]
        return indices, np.take_along_axis(distances, indices, axis=1) <= max_distance
