"""Outlier detection by z-score and by DBSCAN."""

from typing import Literal

import numpy as np
lazy from scipy.spatial import KDTree

from hea_core.arrays import BoolArray, FloatArray
from hea_core.datasets.dataset import Dataset
from hea_core.errors import SizeLimitError

type Scaling = Literal["standard", "minmax"]

# In ten dimensions or more, the neighbour search is almost quadratic in the row count.
MAX_DBSCAN_ROWS = 20_000


def find_sigma_outliers(values: FloatArray, sigmas: float) -> BoolArray:
    return np.abs(values - values.mean()) > sigmas * values.std()


def compute_dbscan_points(dataset: Dataset, scaling: Scaling) -> FloatArray:
    """Return the scaled compositions and targets, which the film paper passes to DBSCAN."""
    if len(dataset) > MAX_DBSCAN_ROWS:
        raise SizeLimitError(
            f"DBSCAN takes at most {MAX_DBSCAN_ROWS:,} rows, and this table has {len(dataset):,}."
        )
    points = np.column_stack([dataset.alloys.fractions, dataset.target])
    scales = points.std(axis=0) if scaling == "standard" else np.ptp(points, axis=0)
    is_variable = scales > 1e-12 * np.abs(points).max(axis=0)
    return (points - points.mean(axis=0)) / np.where(is_variable, scales, np.inf)


def compute_k_distances(points: FloatArray, min_points: int) -> FloatArray:
    """Return the radius at which each point has `min_points` neighbours, itself included."""
    return KDTree(points).query(points, k=[min(min_points, len(points))])[0][:, 0]


def find_elbow(distances: FloatArray) -> float:
    """Return the distance farthest below the chord of the curve of sorted `distances`."""
    curve = np.sort(distances)
    return float(curve[np.argmax(np.linspace(curve[0], curve[-1], len(curve)) - curve)])


def find_dbscan_noise(points: FloatArray, radius: float, min_points: int) -> BoolArray:
    """Return DBSCAN's noise mask, without the quadratic memory of listing neighbourhoods."""
    is_core = (compute_k_distances(points, min_points) <= radius) & (len(points) >= min_points)
    is_noise = ~is_core
    if is_core.any():
        is_noise[~is_core] = KDTree(points[is_core]).query(points[~is_core])[0] > radius
    return is_noise
