"""Nested cross-validation and stability: selection and pruning repeated on subsets of rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from operator import methodcaller

import numpy as np
import pandas as pd

from hea_core.arrays import IntArray
from hea_core.cache import cached
from hea_core.datasets.dataset import Dataset
from hea_core.errors import ModelError
from hea_core.models.fold_execution import collect_results
from hea_core.models.recipe import Recipe
from hea_core.models.splits import SPLIT_NAMES, get_group_labels
from hea_core.progress import Progress, ignore_progress, scale_progress
from hea_core.selection.options import Options
from hea_core.selection.pool import FeaturePool
from hea_core.selection.results import SelectionResult
from hea_core.selection.ridge_scorer import get_ridge_penalty
from hea_core.selection.select import (
    DEFAULT_OPTIONS,
    RIDGE_RECIPE,
    FeatureSelector,
    create_scorer,
    resolve_folds,
)

DEFAULT_RESAMPLE_COUNT = 20
MIN_FOLD_COUNT = 3


@dataclass(frozen=True)
class SelectionStability:
    """The result of `stability`."""

    features: tuple[str, ...]  # All pool keys, excluding conditions.
    # By method key or `SUGGESTED`, the candidates selected in each resample.
    selected_features: frozendict[str, tuple[frozenset[str], ...]]

    @property
    def resample_count(self) -> int:
        return len(next(iter(self.selected_features.values())))

    def table(self) -> pd.DataFrame:
        """Return the fraction of resamples in which each method selected each feature."""
        frequencies = {
            method: [
                np.mean([feature in subset for subset in subsets]) for feature in self.features
            ]
            for method, subsets in self.selected_features.items()
        }
        return pd.DataFrame({"feature": self.features, **frequencies})

    def compute_jaccard_index(self, method: str) -> float:
        """Return the mean Jaccard index of the subsets of `method` over all pairs of resamples."""
        pairs = combinations(self.selected_features[method], 2)
        jaccard_indices = [len(first & second) / len(first | second) for first, second in pairs]
        return float(np.mean(jaccard_indices))


@cached(16, on_disk=True)
def nested_errors(
    dataset: Dataset,
    recipe: Recipe = RIDGE_RECIPE,
    options: Options = DEFAULT_OPTIONS,
    progress: Progress = ignore_progress,
) -> dict[str, float]:
    """Return the nested cross-validation RMSE by method key, and for `"suggested"`.

    The selection is repeated on each fold's training rows and scored on its held-out rows.

    Args:
        dataset: The measurements.
        recipe: The algorithm, split and seed to select with.
        options: The candidates and methods.
        progress: Callback that receives the completed fraction, and may raise to cancel.
    """
    repetition = _RepeatedSelection(dataset, recipe, options)
    training_rows = [train for train, _ in repetition.folds]
    selections = repetition.select_on_rows(training_rows, "Fold", progress)
    unpruned_pool = replace(repetition.pool, prune_above=None)
    totals: dict[str, float] = {}
    for fold, selection in zip(repetition.folds, selections, strict=True):
        subsets_by_method = selection.get_subsets_by_method()
        subsets = [
            unpruned_pool.get_column_indices(subset.features)
            for subset in subsets_by_method.values()
        ]
        errors = create_scorer(unpruned_pool, selection.recipe, [fold]).compute_rmse(subsets)
        for method, rmse in zip(subsets_by_method, errors.tolist(), strict=True):
            totals[method] = totals.get(method, 0) + len(fold[1]) * rmse**2
    return {
        method: (total / len(repetition.pool.dataset)) ** 0.5 for method, total in totals.items()
    }


@cached(16, on_disk=True)
def stability(
    dataset: Dataset,
    recipe: Recipe = RIDGE_RECIPE,
    options: Options = DEFAULT_OPTIONS,
    resample_count: int = DEFAULT_RESAMPLE_COUNT,
    progress: Progress = ignore_progress,
) -> SelectionStability:
    """Return the features selected on random halves of the split's groups.

    Larger samples overlap so much that they agree even on noise, and the duplicate rows of a
    bootstrap sample would leak across folds.

    Args:
        dataset: The measurements.
        recipe: The algorithm, split and seed to select with.
        options: The candidates and methods.
        resample_count: Number of random halves; at least 2.
        progress: Callback that receives the completed fraction, and may raise to cancel.
    """
    if resample_count < 2:
        raise ModelError(f"resample_count must be at least 2, not {resample_count}.")
    repetition = _RepeatedSelection(dataset, recipe, options)
    rng = np.random.default_rng(recipe.seed)
    row_subsets = [repetition.sample_half_of_groups(rng) for _ in range(resample_count)]
    selected_features: dict[str, tuple[frozenset[str], ...]] = {}
    for selection in repetition.select_on_rows(row_subsets, "Resample", progress):
        for method, subset in selection.get_subsets_by_method().items():
            candidates = frozenset(subset.features) - set(selection.condition_keys)
            selected_features[method] = (*selected_features.get(method, ()), candidates)
    return SelectionStability(repetition.pool.keys, frozendict(selected_features))


class _RepeatedSelection:
    """Runs selections on row subsets, with the full dataset's folds so that no group is split."""

    def __init__(self, dataset: Dataset, recipe: Recipe, options: Options) -> None:
        self.pool = FeaturePool.from_dataset(dataset, recipe, options)
        self._recipe, self._options = recipe, options
        self._split, self.folds = resolve_folds(self.pool.dataset, recipe, options)
        if len(self.folds) < MIN_FOLD_COUNT:
            raise ModelError(
                f"Repeating the selection requires at least {MIN_FOLD_COUNT} folds; holding out "
                f"{SPLIT_NAMES[self._split]} gives {len(self.folds)} here."
            )
        self._groups = get_group_labels(self.pool.dataset, self._split, recipe.seed)
        self._fold_indices = np.empty(len(self.pool.dataset), np.intp)
        for index, (_, test) in enumerate(self.folds):
            self._fold_indices[test] = index

    def sample_half_of_groups(self, rng: np.random.Generator) -> IntArray:
        group_count = self._groups.max() + 1
        while True:
            is_sampled = rng.permutation(group_count) < (group_count + 1) // 2
            rows = np.flatnonzero(is_sampled[self._groups])
            if np.ptp(self._fold_indices[rows]):  # Cross-validation needs at least two folds.
                return rows

    def select_on_rows(
        self, row_subsets: Sequence[IntArray], label_prefix: str, progress: Progress
    ) -> list[SelectionResult]:
        count = len(row_subsets)

        def create_progress(index: int) -> Progress:
            label = f"{label_prefix} {index + 1} of {count}"
            return scale_progress(progress, index / count, (index + 1) / count, label)

        selectors = map(self._create_selector, row_subsets)
        if get_ridge_penalty(self._recipe, len(self.pool.dataset)) is None:
            # Run sequentially, because `RefitScorer` already parallelises its fits.
            return [selector.run(create_progress(i)) for i, selector in enumerate(selectors)]
        return collect_results(
            methodcaller("run"),
            selectors,
            lambda index: create_progress(min(index, count - 1))(0, ""),
        )

    def _create_selector(self, rows: IntArray) -> FeatureSelector:
        fold = self._fold_indices[rows]
        folds = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]
        pool = self.pool.take(rows)
        return FeatureSelector(pool, self._recipe, self._options, self._split, folds)
