"""Subset scoring for ridge regression without refitting: one small linear solve per subset."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import batched, groupby

import numpy as np

from hea_core.arrays import FloatArray, IntArray
from hea_core.models.features import FeatureEncoder, FeatureScaler
from hea_core.models.recipe import Recipe, resolve_parameters
from hea_core.models.scale import TargetScale
from hea_core.models.splits import Fold
from hea_core.selection.pool import ColumnIndices, FeaturePool
from hea_core.selection.ridge import MAX_BLOCK_VALUES, RidgeFold, RidgeFolds, solve_coefficients
from hea_core.selection.scorer import SubsetScorer

# Below this, rounding errors in the Gram matrix are comparable to the penalty.
MIN_PENALTY_PER_ROW = 1e-11


def get_ridge_penalty(recipe: Recipe, row_count: int) -> float | None:
    """Return the `alpha` of `recipe` if `RidgeScorer` supports the recipe, otherwise None."""
    parameters = resolve_parameters(recipe, row_count)
    if recipe.algorithm != "ridge" or parameters.keys() != {"alpha"}:
        return None
    alpha = parameters["alpha"]
    if isinstance(alpha, int | float) and alpha > MIN_PENALTY_PER_ROW * row_count:
        return float(alpha)
    return None


class RidgeScorer(SubsetScorer):
    def __init__(
        self, pool: FeaturePool, recipe: Recipe, folds: Sequence[Fold], alpha: float
    ) -> None:
        super().__init__(len(pool.candidates), [len(test) for _, test in folds])
        self._pool, self._recipe, self._folds, self._alpha = pool, recipe, folds, alpha
        self._values = pool.get_values(pool.candidates)

    @cached_property
    def ridge_folds(self) -> RidgeFolds:
        return RidgeFolds([self._build_fold(train, test) for train, test in self._folds])

    def compute_squared_errors(
        self, subsets: list[ColumnIndices]
    ) -> Iterator[tuple[list[ColumnIndices], FloatArray]]:
        for size, group in groupby(sorted(subsets, key=len), key=len):
            batch_size = 1 + 8 * MAX_BLOCK_VALUES // (len(self._folds) * (size + 1) ** 2)
            for batch in map(list, batched(group, batch_size, strict=False)):
                yield batch, self.ridge_folds.compute_squared_errors(np.array(batch, dtype=np.intp))

    def compute_importances(self, subset: ColumnIndices) -> FloatArray:
        grams = self._full_data_fold.train_gram[None]
        return np.abs(solve_coefficients(grams, np.array([subset]))[0, 0])

    @cached_property
    def _full_data_fold(self) -> RidgeFold:
        return self._build_fold(np.arange(len(self._values)), np.arange(0))

    def _build_fold(self, train: IntArray, test: IntArray) -> RidgeFold:
        """Build a fold, fitting medians, categories and scales on `train` as `fit_model` does."""
        self.on_progress(0)
        pool, dataset = self._pool, self._pool.dataset
        encoder = FeatureEncoder.fit(dataset.take(train), (*pool.candidates, *pool.condition_keys))
        conditions = [encoder.encode_condition(dataset.samples, key) for key in pool.condition_keys]
        matrix = np.column_stack([self._values, *conditions])
        inputs = FeatureScaler.fit(encoder, matrix[train], self._recipe.scaling).transform(matrix)
        scale = TargetScale.fit(dataset.take(train))
        rows = np.column_stack([inputs, scale.to_latent(dataset.target)])
        is_clipped = scale.low == 0 and not scale.is_logarithmic
        fixed_column_count = inputs.shape[1] - self.candidate_count
        return RidgeFold.from_rows(
            rows[train], rows[test], fixed_column_count, self._alpha, is_clipped
        )
