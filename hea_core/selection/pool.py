"""The pool of candidate features for a selection."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from hea_core.arrays import FloatArray, IntArray
from hea_core.cache import ContentHashed
from hea_core.datasets.dataset import Dataset
from hea_core.errors import ModelError
from hea_core.models.features import FeatureEncoder, find_varying_columns, get_feature_set
from hea_core.models.recipe import Recipe
from hea_core.models.suspects import drop_suspect_rows
from hea_core.selection.correlation import (
    PrunedFeature,
    compute_pearson_matrix,
    prune_correlated_features,
)
from hea_core.selection.options import Options

MIN_ROW_COUNT = 10

type ColumnIndices = tuple[int, ...]  # Ascending indices into `FeaturePool.candidates`.


@dataclass(frozen=True, eq=False)
class FeaturePool(ContentHashed):
    """Encoded candidate features. Conditions are not candidates: every subset includes them.

    Candidates depend only on the composition, so `matrix` is valid for every fold.
    """

    dataset: Dataset
    keys: tuple[str, ...]
    matrix: FloatArray
    prune_above: float | None

    @classmethod
    def from_dataset(cls, dataset: Dataset, recipe: Recipe, options: Options) -> FeaturePool:
        dataset = drop_suspect_rows(dataset)
        if len(dataset) < MIN_ROW_COUNT:
            raise ModelError(
                f"Feature selection requires at least {MIN_ROW_COUNT} measurements; "
                f"there are {len(dataset)}."
            )
        if not find_varying_columns(dataset.target[:, None])[0]:
            raise ModelError(f"{dataset.quantity.name} is the same in every row: nothing to fit.")
        pool = options.pool
        pool_keys = get_feature_set(pool, dataset) if isinstance(pool, str) else dict.fromkeys(pool)
        keys = tuple(key for key in pool_keys if key not in dataset.condition_quantities)
        if not keys:
            raise ModelError(f"This data has no candidates in {pool!r}. Try the element fractions.")
        matrix = FeatureEncoder.fit(dataset, keys, recipe.form).encode(dataset.samples)
        if not find_varying_columns(matrix).any():
            raise ModelError("Every candidate is the same in every row: measure more alloys first.")
        return cls(dataset, keys, matrix, options.prune_above)

    def take(self, rows: IntArray) -> FeaturePool:
        """Return the pool restricted to `rows`; pruning is recomputed on those rows."""
        return replace(self, dataset=self.dataset.take(rows), matrix=self.matrix[rows])

    @property
    def condition_keys(self) -> tuple[str, ...]:
        return tuple(self.dataset.condition_quantities)

    @cached_property
    def constant_features(self) -> tuple[str, ...]:
        is_constant = ~find_varying_columns(self.matrix)
        # A resample can contain a single alloy, and the selection still needs candidates.
        return () if is_constant.all() else tuple(compress(self.keys, is_constant))

    @cached_property
    def pruned_features(self) -> tuple[PrunedFeature, ...]:
        if self.prune_above is None:
            return ()
        keys = tuple(key for key in self.keys if key not in self.constant_features)
        columns = np.column_stack([self.get_values(keys), self.dataset.target])
        return prune_correlated_features(keys, compute_pearson_matrix(columns), self.prune_above)

    @cached_property
    def candidates(self) -> tuple[str, ...]:
        excluded_keys = {entry.feature for entry in self.pruned_features}
        excluded_keys.update(self.constant_features)
        return tuple(key for key in self.keys if key not in excluded_keys)

    def get_values(self, keys: tuple[str, ...]) -> FloatArray:
        return self.matrix[:, [self.keys.index(key) for key in keys]]

    def get_column_indices(self, features: tuple[str, ...]) -> ColumnIndices:
        return tuple(column for column, key in enumerate(self.candidates) if key in features)

    def get_feature_keys(self, columns: ColumnIndices) -> tuple[str, ...]:
        """Return the keys of `columns` followed by the condition keys, for `Recipe.features`."""
        return (*(self.candidates[column] for column in columns), *self.condition_keys)
