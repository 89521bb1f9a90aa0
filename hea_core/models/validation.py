"""Nested cross-validation: scores on rows that neither fitting nor tuning has used."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hea_core.arrays import BoolArray, FloatArray, IntArray
from hea_core.cache import cached
from hea_core.datasets.dataset import Dataset
from hea_core.errors import ModelError
from hea_core.models.fold_execution import FoldResult, is_tuned, run_folds
from hea_core.models.model import MIN_TRAINING_ROWS
from hea_core.models.parameters import TUNED_BY
from hea_core.models.recipe import Recipe, Split, get_tuning_effort
from hea_core.models.scale import TargetScale
from hea_core.models.splits import (
    MIN_GROUP_COUNT,
    SPLIT_NAMES,
    Fold,
    choose_split,
    get_group_labels,
    list_usable_splits,
    make_folds,
)
from hea_core.models.suspects import screen_rows
from hea_core.progress import Progress, ignore_progress

MAX_HOLDOUT_FRACTION = 0.5


@dataclass(frozen=True, eq=False)
class ValidationResult:
    """Held-out predictions, pooled over the folds and in the dataset's order."""

    split: Split
    rows: IntArray  # Indices into the dataset.
    measured: FloatArray
    predicted: FloatArray
    fold_indices: IntArray  # The fold in which each row was held out.
    recipes: tuple[Recipe, ...]  # One for each fold, with its tuned parameters.
    training_r2: float
    seconds: float  # The median CPU time to tune and fit one fold.
    residuals: FloatArray  # Predicted minus measured, in the unit of `scale.get_error_quantity`.
    scale: TargetScale
    is_suspect: BoolArray  # In the whole dataset. Suspect rows are scored like any other.

    @classmethod
    def from_fold_results(cls, dataset: Dataset, results: Sequence[FoldResult]) -> Self:
        rows = np.concatenate([result.test_rows for result in results])
        order = np.argsort(rows)
        scale = TargetScale.fit(dataset)
        scaled_target = scale.to_error_scale(dataset.target)
        is_suspect = screen_rows(dataset).is_suspect
        training_r2 = [
            _compute_r2(r.training_mse, scaled_target[r.train_rows[~is_suspect[r.train_rows]]])
            for r in results
        ]
        fold_sizes = [len(result.test_rows) for result in results]
        predicted = np.concatenate([result.predicted for result in results])[order]
        return cls(
            results[0].recipe.split or "rows",
            rows[order],
            dataset.target[rows[order]],
            predicted,
            np.repeat(np.arange(len(results)), fold_sizes)[order],
            tuple(result.recipe for result in results),
            float(np.mean(training_r2)),
            float(np.median([result.seconds for result in results])),
            scale.compute_residuals(predicted, dataset, rows[order]),
            scale,
            is_suspect[rows[order]],
        )

    def drop_suspect_rows(self) -> Self:
        """Return the result for the rows that are not suspect, unless that leaves none."""
        if self.is_suspect.all() or not self.is_suspect.any():
            return self
        names = ("rows", "measured", "predicted", "fold_indices", "residuals", "is_suspect")
        return replace(self, **{name: getattr(self, name)[~self.is_suspect] for name in names})

    @property
    def rmse(self) -> float:
        return float(np.sqrt(np.mean(self.residuals**2)))

    @property
    def mae(self) -> float:
        return float(np.mean(np.abs(self.residuals)))

    @property
    def r2(self) -> float:
        return _compute_r2(self.rmse**2, self.scale.to_error_scale(self.measured))

    def get_folds(self) -> list[Fold]:
        test_masks = [self.fold_indices == index for index in range(len(self.recipes))]
        return [(self.rows[~mask], self.rows[mask]) for mask in test_masks]

    def compute_metric_deviations(self) -> dict[str, float]:
        """Return the standard deviation of each metric over the folds.

        A fold's R² uses the variance of all rows, because a single region has almost none.
        """
        if len(self.recipes) < 2:
            return dict.fromkeys(("r2", "rmse", "mae"), np.nan)
        errors = [
            self.residuals[self.fold_indices == index] for index in np.unique(self.fold_indices)
        ]
        measured = self.scale.to_error_scale(self.measured)
        scores: dict[str, list[float]] = {
            "r2": [_compute_r2(np.mean(error**2), measured) for error in errors],
            "rmse": [np.sqrt(np.mean(error**2)) for error in errors],
            "mae": [np.mean(np.abs(error)) for error in errors],
        }
        return {name: float(np.std(values, ddof=1)) for name, values in scores.items()}


@dataclass(frozen=True, eq=False)
class Scorecard:
    recipe: Recipe  # With any parameters tuned on all rows outside the hold-out.
    primary: ValidationResult
    random_rows: ValidationResult
    holdout: ValidationResult | None  # On rows that the other two results exclude.


def cross_validate(
    dataset: Dataset, recipe: Recipe, progress: Progress = ignore_progress, *, workers: int = -1
) -> ValidationResult:
    """Return the held-out predictions of `recipe`. A tuned recipe is retuned inside each fold."""
    return _cross_validate(dataset, _normalise_recipe(dataset, recipe), workers, progress)


def score_recipe(
    dataset: Dataset,
    recipe: Recipe,
    holdout: float = 0.0,
    progress: Progress = ignore_progress,
    *,
    workers: int = -1,
) -> Scorecard:
    """Score `recipe` on its split, on random rows, and on a `holdout` fraction of the rows."""
    canonical_recipe = _normalise_recipe(dataset, recipe)
    scorecard = _compute_scorecard(dataset, canonical_recipe, float(holdout), workers, progress)
    parameters = scorecard.recipe.parameters if is_tuned(recipe) else recipe.parameters
    return replace(scorecard, recipe=replace(recipe, parameters=parameters))


def resolve_scoring_split(dataset: Dataset, split: Split | None) -> Split:
    """Return `split`, or the automatic one for None. Raise `ModelError` if it cannot be scored."""
    if len(dataset) < MIN_TRAINING_ROWS:
        raise ModelError(
            f"A score needs at least {MIN_TRAINING_ROWS} rows; there are {len(dataset)}."
        )
    if not np.ptp(dataset.target):
        raise ModelError("Every row has the same measured value, so there is nothing to predict.")
    if split and split not in (usable_splits := list_usable_splits(dataset)):
        raise ModelError(
            f"Holding out {SPLIT_NAMES[split]} takes at least {MIN_GROUP_COUNT} of them. "
            f"This data allows {', '.join(SPLIT_NAMES[other] for other in usable_splits)}."
        )
    return split or choose_split(dataset).split


def split_holdout(dataset: Dataset, split: Split, fraction: float, seed: int) -> Fold:
    """Return (development rows, hold-out rows), with about `fraction` held out in whole groups."""
    if not 0 <= fraction <= MAX_HOLDOUT_FRACTION:
        raise ModelError(
            f"Invalid holdout {fraction:g}; expected a fraction from 0 to {MAX_HOLDOUT_FRACTION}."
        )
    if not fraction:
        return np.arange(len(dataset)), np.arange(0)
    fold_count = round(1 / max(fraction, 1 / len(dataset)))
    folds = make_folds(dataset, split, seed, fold_count)
    development_rows, holdout_rows = min(
        folds, key=lambda fold: abs(len(fold[1]) - fraction * len(dataset))
    )
    development_set = dataset.take(development_rows)
    if len(development_set) < MIN_TRAINING_ROWS or split not in list_usable_splits(development_set):
        raise ModelError(f"There are too few {SPLIT_NAMES[split]} to reserve a final hold-out.")
    return development_rows, holdout_rows


def _normalise_recipe(dataset: Dataset, recipe: Recipe) -> Recipe:
    """Return a canonical form of `recipe`, so that equivalent recipes share a cache entry."""
    if is_tuned(recipe):
        recipe = replace(recipe, parameters={TUNED_BY: get_tuning_effort(recipe)})
    return replace(recipe, split=resolve_scoring_split(dataset, recipe.split))


@cached(32)
def _cross_validate(
    dataset: Dataset, recipe: Recipe, workers: int, progress: Progress
) -> ValidationResult:
    fold_tasks = [(recipe, fold) for fold in make_folds(dataset, recipe.split, recipe.seed)]
    results = run_folds(dataset, fold_tasks, progress, workers)
    return ValidationResult.from_fold_results(dataset, results)


@cached(48, on_disk=True)
def _compute_scorecard(
    dataset: Dataset, recipe: Recipe, holdout: float, workers: int, progress: Progress
) -> Scorecard:
    split = recipe.split or "rows"
    development_rows, holdout_rows = split_holdout(dataset, split, holdout, recipe.seed)
    development_set = dataset.take(development_rows) if len(holdout_rows) else dataset

    def make_fold_tasks(fold_recipe: Recipe) -> list[tuple[Recipe, Fold]]:
        folds = make_folds(development_set, fold_recipe.split, fold_recipe.seed)
        return [
            (fold_recipe, (development_rows[train], development_rows[test]))
            for train, test in folds
        ]

    primary_tasks = make_fold_tasks(recipe)
    # If every group is a single row, the primary split already is the random-row split.
    groups = get_group_labels(development_set, split, recipe.seed)
    is_random = np.array_equal(groups, np.arange(len(groups)))
    random_tasks = [] if is_random else make_fold_tasks(replace(recipe, split="rows"))
    has_final_fit = len(holdout_rows) > 0 or is_tuned(recipe)
    final_tasks = [(recipe, (development_rows, holdout_rows))] if has_final_fit else []
    results = run_folds(dataset, primary_tasks + random_tasks + final_tasks, progress, workers)
    primary_results = results[: len(primary_tasks)]
    random_results = results[len(primary_tasks) :][: len(random_tasks)] or primary_results
    return Scorecard(
        results[-1].recipe if has_final_fit else recipe,
        ValidationResult.from_fold_results(dataset, primary_results),
        replace(ValidationResult.from_fold_results(dataset, random_results), split="rows"),
        ValidationResult.from_fold_results(dataset, results[-1:]) if len(holdout_rows) else None,
    )


def _compute_r2(mean_squared_error: float, measured: FloatArray) -> float:
    variance = float(measured.var())
    return 1 - float(mean_squared_error) / variance if variance else np.nan
