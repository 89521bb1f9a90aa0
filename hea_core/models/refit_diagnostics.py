"""Diagnostics that retrain the model: the learning curve and the interval coverage.

Both reuse the cross-validation folds, each with the parameters tuned on its own training rows.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hea_core.arrays import FloatArray, IntArray
from hea_core.cache import cached
from hea_core.datasets.dataset import Dataset, Samples
from hea_core.errors import ModelError
from hea_core.models.fold_execution import FoldResult, collect_results, run_folds
from hea_core.models.model import MIN_TRAINING_ROWS, train_model
from hea_core.models.parameters import TUNED_BY
from hea_core.models.prediction import Prediction, Support
from hea_core.models.recipe import Recipe
from hea_core.models.splits import get_group_labels
from hea_core.models.validation import ValidationResult, score_recipe
from hea_core.progress import Progress, ignore_progress, scale_progress

TRAINING_FRACTIONS = (0.15, 0.3, 0.5, 0.75, 1.0)
# Gives the coverage to about 1%. The test stops at the fold that reaches this row count.
MAX_COVERAGE_ROWS = 3_000


@cached(16, on_disk=True)
def compute_learning_curve(
    dataset: Dataset, recipe: Recipe, progress: Progress = ignore_progress
) -> pd.DataFrame:
    """Return the held-out and training RMSE as groups are added to each fold's training rows."""
    validation = score_recipe(dataset, recipe, progress=scale_progress(progress, 0, 0.1)).primary
    groups = get_group_labels(dataset, validation.split, recipe.seed)
    ranks = np.random.default_rng(recipe.seed).permutation(groups.max() + 1)[groups]
    folds = list(zip(validation.recipes, validation.get_folds(), strict=True))
    fold_tasks = [
        (_disable_tuning(fold_recipe), (_select_groups(train_rows, ranks, fraction), test_rows))
        for fraction in TRAINING_FRACTIONS
        for fold_recipe, (train_rows, test_rows) in folds
    ]
    results = run_folds(dataset, fold_tasks, scale_progress(progress, 0.1, 1))
    batches = itertools.batched(results, len(folds), strict=True)
    points = [_summarise_folds(dataset, batch) for batch in batches]
    return pd.DataFrame(points).drop_duplicates("training_rows", ignore_index=True)


def _disable_tuning(recipe: Recipe) -> Recipe:
    parameters = {name: value for name, value in recipe.parameters.items() if name != TUNED_BY}
    return replace(recipe, parameters=parameters)


def _select_groups(rows: IntArray, group_ranks: IntArray, fraction: float) -> IntArray:
    """Return about `fraction` of `rows`, as whole groups in the order of `group_ranks`."""
    row_count = min(len(rows), max(MIN_TRAINING_ROWS, round(fraction * len(rows))))
    return rows[group_ranks[rows] <= np.sort(group_ranks[rows])[row_count - 1]]


def _summarise_folds(dataset: Dataset, results: Sequence[FoldResult]) -> dict[str, float]:
    validation = ValidationResult.from_fold_results(dataset, results).drop_suspect_rows()
    return {
        "training_rows": float(np.mean([len(result.train_rows) for result in results])),
        "rmse": validation.rmse,
        "rmse_sd": validation.compute_metric_deviations()["rmse"],
        "training_rmse": float(np.sqrt(np.mean([result.training_mse for result in results]))),
    }


@dataclass(frozen=True, eq=False)
class IntervalCoverage:
    """Intervals for held-out rows, from models that were calibrated without them."""

    rows: IntArray
    measured: FloatArray
    prediction: Prediction
    censoring: np.ndarray | int = 0

    @property
    def is_covered(self) -> np.ndarray:
        """Whether each interval contains its measurement, or overlaps its censored range."""
        is_above_lower = (self.prediction.lower <= self.measured) | (self.censoring > 0)
        return is_above_lower & ((self.measured <= self.prediction.upper) | (self.censoring < 0))

    @property
    def widths(self) -> FloatArray:
        return self.prediction.upper - self.prediction.lower

    def summarise_by_support(self) -> pd.DataFrame:
        masks = {"all": np.full(len(self.rows), True)}
        masks |= {level.name.lower(): self.prediction.support == level for level in Support}
        return pd.DataFrame(
            [
                (name, mask.sum(), self.is_covered[mask].mean(), np.median(self.widths[mask]))
                for name, mask in masks.items()
                if mask.any()
            ],
            columns=["support", "rows", "coverage", "median_width"],
        )


@cached(16, on_disk=True)
def compute_interval_coverage(
    dataset: Dataset, recipe: Recipe, progress: Progress = ignore_progress
) -> IntervalCoverage:
    validation = score_recipe(dataset, recipe, progress=scale_progress(progress, 0, 0.1)).primary
    folds = validation.get_folds()
    if min(len(train_rows) for train_rows, _ in folds) < MIN_TRAINING_ROWS:
        raise ModelError(
            f"Testing the intervals needs at least {MIN_TRAINING_ROWS} training rows in every fold."
        )
    cumulative_row_counts = np.cumsum([len(test_rows) for _, test_rows in folds])
    folds = folds[: np.searchsorted(cumulative_row_counts, MAX_COVERAGE_ROWS) + 1]
    tasks = (
        (dataset.take(train_rows), fold_recipe, dataset.samples.take(test_rows))
        for fold_recipe, (train_rows, test_rows) in zip(validation.recipes, folds, strict=False)
    )

    def report_progress(completed_count: int) -> None:
        message = f"{completed_count} of {len(folds)} folds calibrated"
        progress(0.1 + 0.9 * completed_count / len(folds), message)

    fold_predictions = collect_results(_train_and_predict, tasks, report_progress)
    fold_columns = [vars(fold_prediction).values() for fold_prediction in fold_predictions]
    rows = np.concatenate([test_rows for _, test_rows in folds])
    prediction = Prediction(*map(np.concatenate, zip(*fold_columns, strict=True)))
    censoring = 0 if dataset.censoring is None else dataset.censoring[rows]
    return IntervalCoverage(rows, dataset.target[rows], prediction, censoring)


def _train_and_predict(task: tuple[Dataset, Recipe, Samples]) -> Prediction:
    training_set, recipe, test_samples = task
    return train_model(training_set, recipe).predict(test_samples)
