"""Pearson correlations, and pruning of strongly correlated features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hea_core.arrays import FloatArray
from hea_core.models.features import find_varying_columns


@dataclass(frozen=True)
class PrunedFeature:
    feature: str
    retained_feature: str  # The retained feature most correlated with `feature`.
    r: float  # Pearson correlation between the two.


def compute_pearson_matrix(columns: FloatArray) -> FloatArray:
    """Return the Pearson correlation matrix of `columns`, with NaN for a constant column."""
    centred = columns - columns.mean(axis=0)
    products = centred.T @ centred
    norms = np.where(find_varying_columns(columns), np.sqrt(products.diagonal()), np.nan)
    return np.clip(products / np.outer(norms, norms), -1, 1)


def prune_correlated_features(
    keys: Sequence[str], correlations: FloatArray, threshold: float
) -> tuple[PrunedFeature, ...]:
    """Return the features to remove so that no remaining pair has |r| above `threshold`.

    The last row and column of `correlations` belong to the target. From each correlated pair,
    the feature more strongly correlated with the target is retained.
    """
    retained_columns: list[int] = []
    pruned_by_column = {}
    # Rounding makes duplicate columns tie, so that they keep their input order.
    for column in np.argsort(-np.abs(correlations[:-1, -1]).round(10), kind="stable").tolist():
        r = correlations[column]
        nearest = max(retained_columns, key=lambda other: abs(r[other]), default=None)
        if nearest is not None and abs(r[nearest]) > threshold:
            pruned_by_column[column] = PrunedFeature(keys[column], keys[nearest], float(r[nearest]))
        else:
            retained_columns.append(column)
    return tuple(pruned_by_column[column] for column in sorted(pruned_by_column))
