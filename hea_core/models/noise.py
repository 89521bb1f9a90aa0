"""The measurement noise of a dataset, which is a lower bound on any model's error."""

from dataclasses import dataclass, replace

import numpy as np
lazy from scipy.spatial import KDTree

from hea_core.cache import cached
from hea_core.datasets.dataset import Dataset
from hea_core.datasets.replicates import compute_pooled_std, label_replicates
from hea_core.models.scale import TargetScale
from hea_core.models.splits import is_composition_sweep
from hea_core.models.suspects import drop_suspect_rows

MIN_REPLICATE_COUNT = 3
MAX_QUERY_ROWS = 2_000
NORMAL_QUARTILE = 0.6745


@dataclass(frozen=True)
class NoiseFloor:
    standard_deviation: float  # In the unit of `scale.get_error_quantity`.
    description: str


@cached(16)
def estimate_noise_floor(dataset: Dataset) -> NoiseFloor | None:
    """Estimate the noise from replicates, or from a sweep's near-duplicates; otherwise None."""
    scale, dataset = TargetScale.fit(dataset), drop_suspect_rows(dataset)
    dataset = replace(dataset, target=scale.to_error_scale(dataset.target))
    replicate_count = len(dataset) - int(label_replicates(dataset).max()) - 1
    if replicate_count >= MIN_REPLICATE_COUNT and (pooled_std := compute_pooled_std(dataset)):
        return NoiseFloor(
            pooled_std,
            f"The scatter of {replicate_count:,} repeats of an alloy under the same conditions.",
        )
    # If there are conditions, they would also contribute to the difference between neighbours.
    if is_composition_sweep(dataset) and not dataset.samples.conditions:
        return NoiseFloor(
            _estimate_neighbour_noise(dataset),
            "The typical scatter between nearest compositions, which stand in for repeats.",
        )
    return None


def _estimate_neighbour_noise(dataset: Dataset) -> float:
    points = dataset.alloys.fractions
    rows = np.arange(0, len(points), 1 + len(points) // MAX_QUERY_ROWS)
    first, second = KDTree(points).query(points[rows], k=2)[1].T
    differences = dataset.target[rows] - dataset.target[np.where(first == rows, second, first)]
    # The median is robust to neighbours on either side of a change of phase or texture. The √2 is
    # because a difference contains the noise of two measurements.
    return float(np.median(np.abs(differences)) / (NORMAL_QUARTILE * np.sqrt(2)))
