"""Subset scoring for any algorithm, by refitting it on each subset and fold."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import batched

import numpy as np

from hea_core.arrays import FloatArray
from hea_core.cache import cached
from hea_core.datasets.dataset import Dataset
from hea_core.models.fold_execution import run_fits
from hea_core.models.model import FittedModel, fit_model
from hea_core.models.recipe import Recipe
from hea_core.models.splits import Fold
from hea_core.selection.pool import ColumnIndices, FeaturePool
from hea_core.selection.scorer import SubsetScorer

# Faster fits are batched as one task per subset; slower ones per fold, for prompt cancellation.
FAST_FIT_THRESHOLD_S = 0.1
MAX_PERMUTED_ROWS = 1_000
PERMUTATION_COUNT = 3


class RefitScorer(SubsetScorer):
    def __init__(self, pool: FeaturePool, recipe: Recipe, folds: Sequence[Fold]) -> None:
        super().__init__(len(pool.candidates), [len(test) for _, test in folds])
        self._pool, self._recipe, self._folds = pool, recipe, folds
        self._error_cache = _get_error_cache(pool, recipe, folds)
        self._folds_per_task = 1

    def compute_squared_errors(
        self, subsets: list[ColumnIndices]
    ) -> Iterator[tuple[list[ColumnIndices], FloatArray]]:
        fold_batches = list(batched(self._folds, self._folds_per_task, strict=False))
        uncached_subsets = {subset for subset in subsets if subset not in self._error_cache}
        tasks = (
            (self._build_recipe(subset), batch)
            for subset in subsets
            if subset in uncached_subsets
            for batch in fold_batches
        )
        with closing(run_fits(partial(_score_folds, self._pool.dataset), tasks)) as results:
            for subset in subsets:
                if subset in uncached_subsets:
                    errors = [self._receive_errors(results) for _ in fold_batches]
                    self._error_cache[subset] = np.concatenate(errors)
                yield [subset], self._error_cache[subset][None]

    def compute_importances(self, subset: ColumnIndices) -> FloatArray:
        self.on_progress(0)
        # Run in a worker, so that the server process stays responsive to other sessions.
        fit_importances = partial(_fit_importances, self._pool.dataset, len(subset))
        (importances,) = run_fits(fit_importances, [self._build_recipe(subset)])
        return importances

    def _receive_errors(self, results: Iterator[tuple[FloatArray, float]]) -> FloatArray:
        errors, seconds = next(results)
        self._folds_per_task = len(self._folds) if seconds < FAST_FIT_THRESHOLD_S else 1
        self.on_progress(0)
        return errors

    def _build_recipe(self, subset: ColumnIndices) -> Recipe:
        if features := self._pool.get_feature_keys(subset):
            return replace(self._recipe, features=features)
        return Recipe("mean", features=self._pool.candidates[:1])


@cached(64)
def _get_error_cache(
    pool: FeaturePool, recipe: Recipe, folds: Sequence[Fold]
) -> dict[ColumnIndices, FloatArray]:
    """Return the fold errors shared by runs with equal arguments, so that reruns reuse fits."""
    return {}


def _compute_fold_error(dataset: Dataset, recipe: Recipe, fold: Fold) -> float:
    """Return the sum of squared errors over the held-out rows of `fold`."""
    train, test = fold
    model = fit_model(dataset.take(train), recipe)
    predictions = model.predict_mean(dataset.samples.take(test))
    return float(np.square(model.scale.compute_residuals(predictions, dataset, test)).sum())


def _score_folds(dataset: Dataset, task: tuple[Recipe, Sequence[Fold]]) -> tuple[FloatArray, float]:
    """Return the squared error of each fold in `task`, and the mean seconds per fold."""
    recipe, folds = task
    start = time.perf_counter()
    errors = np.array([_compute_fold_error(dataset, recipe, fold) for fold in folds])
    return errors, (time.perf_counter() - start) / len(folds)


def _fit_importances(dataset: Dataset, feature_count: int, recipe: Recipe) -> FloatArray:
    """Return importances of the first `feature_count` features: built-in, else by permutation."""
    model = fit_model(dataset, recipe)
    if (importances := model.regressor.input_importances) is not None:
        return importances[:feature_count]
    return _compute_permutation_importances(model, feature_count)


def _compute_permutation_importances(model: FittedModel, feature_count: int) -> FloatArray:
    """Return the mean squared error after permuting each feature column in turn."""
    rng = np.random.default_rng(model.recipe.seed)
    sample = model.dataset.take(rng.permutation(len(model.dataset))[:MAX_PERMUTED_ROWS])
    matrix = np.tile(model.encode(sample.samples), (PERMUTATION_COUNT, 1))
    rows = np.tile(np.arange(len(sample)), PERMUTATION_COUNT)
    order = rng.permutation(len(matrix))
    errors = np.empty(feature_count)
    for column in range(feature_count):
        permuted_matrix = matrix.copy()
        permuted_matrix[:, column] = matrix[order, column]
        predictions = model.predict_encoded(permuted_matrix)
        errors[column] = np.square(model.scale.compute_residuals(predictions, sample, rows)).mean()
    return errors
