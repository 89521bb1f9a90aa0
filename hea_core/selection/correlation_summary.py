"""Correlations among the candidates, the numeric conditions and the target, before selection."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hea_core.arrays import FloatArray
from hea_core.cache import cached
from hea_core.datasets.dataset import Dataset
from hea_core.models.features import FeatureEncoder, get_feature_quantities
from hea_core.models.recipe import Recipe
from hea_core.quantities import Quantity
from hea_core.selection.correlation import PrunedFeature, compute_pearson_matrix
from hea_core.selection.options import Options
from hea_core.selection.pool import FeaturePool


@dataclass(frozen=True, eq=False)
class CorrelationSummary:
    quantities: tuple[Quantity, ...]  # The target is last.
    matrix: FloatArray  # Pearson r between `quantities`; NaN for a constant column.
    candidates: tuple[str, ...]  # Keys that are neither constant nor pruned.
    constant_features: tuple[str, ...]
    pruned_features: tuple[PrunedFeature, ...]

    def build_table(self) -> pd.DataFrame:
        keys = [quantity.key for quantity in self.quantities]
        table = pd.DataFrame(self.matrix, columns=keys)
        table.insert(0, "feature", keys, allow_duplicates=True)
        return table


@cached(16)
def summarize_correlations(
    dataset: Dataset, recipe: Recipe, options: Options
) -> CorrelationSummary:
    """Return the correlations of the encoded features; a missing condition takes its median."""
    pool = FeaturePool.from_dataset(dataset, recipe, options)
    dataset = pool.dataset  # Without suspect rows.
    encoder = FeatureEncoder.fit(dataset, pool.keys)
    conditions = [encoder.encode_condition(dataset.samples, key) for key in encoder.medians]
    return CorrelationSummary(
        (*get_feature_quantities(dataset, (*pool.keys, *encoder.medians)), dataset.quantity),
        compute_pearson_matrix(np.column_stack([pool.matrix, *conditions, dataset.target])),
        pool.candidates,
        pool.constant_features,
        pool.pruned_features,
    )
