"""Parallel tuning and fitting of cross-validation folds."""

import contextlib
import functools
import time
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from hea_core.arrays import FloatArray, IntArray
from hea_core.datasets.dataset import Dataset, Samples
from hea_core.errors import HeaError, ModelError
from hea_core.models.catalog import ALGORITHMS
from hea_core.models.model import fit_model
from hea_core.models.recipe import Recipe, get_tuning_effort
from hea_core.models.splits import Fold
from hea_core.models.tuning.spaces import PARAMETER_SPACES
from hea_core.parallel import run_tasks
from hea_core.progress import Progress, scale_progress
lazy from hea_core.models.tuning.search import HyperparameterSearch

MAX_TRAINING_SCORE_ROWS = 2_000
TUNING_PROGRESS_FRACTION = 0.9  # Of the progress bar.


@dataclass(frozen=True, eq=False)
class FoldResult:
    recipe: Recipe  # With the parameters tuned on `train_rows`.
    train_rows: IntArray
    test_rows: IntArray
    predicted: FloatArray
    training_mse: float
    seconds: float


def collect_results[T, R](
    function: Callable[[T], R],
    tasks: Iterable[T],
    report_progress: Callable[[int], None],
    workers: int = -1,
) -> list[R]:
    """Return the result of `function` for each of `tasks`, in order.

    `report_progress` receives the number of completed tasks, and may raise to cancel the rest.
    """
    results: list[R] = []
    report_progress(0)
    with contextlib.closing(run_fits(function, tasks, workers)) as result_iterator:
        for result in result_iterator:
            results.append(result)
            report_progress(len(results))
    return results


def run_fits[T, R](
    function: Callable[[T], R], tasks: Iterable[T], workers: int = -1
) -> Generator[R]:
    """Yield results as `run_tasks` does, but raise a library's exception as a `ModelError`."""
    guarded_function = functools.partial(_call_capturing_errors, function)
    with contextlib.closing(run_tasks(guarded_function, tasks, workers=workers)) as outcomes:
        for result in outcomes:
            if isinstance(result, HeaError):
                raise result
            yield result


def _call_capturing_errors[T, R](function: Callable[[T], R], task: T) -> R | HeaError:
    """Return any exception, because raising it would make joblib kill the shared workers."""
    try:
        return function(task)
    except HeaError as error:
        return error
    except Exception as error:
        return ModelError(f"{type(error).__name__}: {' '.join(str(error).split())[:300]}")


def run_folds(
    dataset: Dataset,
    fold_tasks: Sequence[tuple[Recipe, Fold]],
    progress: Progress,
    workers: int = -1,
) -> list[FoldResult]:
    """Tune (if requested) and fit on each fold's training rows, then predict its test rows."""
    recipes, tuning_durations = [recipe for recipe, _ in fold_tasks], [0.0] * len(fold_tasks)
    if is_tuned(recipes[0]):
        tuning_progress = scale_progress(progress, 0, TUNING_PROGRESS_FRACTION)
        recipes, tuning_durations = _tune_recipes(dataset, fold_tasks, tuning_progress, workers)
        progress = scale_progress(progress, TUNING_PROGRESS_FRACTION, 1)
    tasks = (
        (recipe, dataset.take(train_rows), dataset.samples.take(test_rows))
        for recipe, (_, (train_rows, test_rows)) in zip(recipes, fold_tasks, strict=True)
    )

    def report_progress(completed_count: int) -> None:
        fold_count = len(fold_tasks)
        progress(completed_count / fold_count, f"{completed_count} of {fold_count} folds fitted")

    if len(dataset) <= ALGORITHMS[recipes[0].algorithm].max_in_process_rows:
        workers = 1
    fits = collect_results(_fit_and_predict, tasks, report_progress, workers)
    return [
        FoldResult(recipe, *fold, predicted, training_mse, tuning_seconds + fit_seconds)
        for recipe, (_, fold), tuning_seconds, (predicted, training_mse, fit_seconds) in zip(
            recipes, fold_tasks, tuning_durations, fits, strict=True
        )
    ]


def is_tuned(recipe: Recipe) -> bool:
    return get_tuning_effort(recipe) != "quick" and recipe.algorithm in PARAMETER_SPACES


def _tune_recipes(
    dataset: Dataset, fold_tasks: Sequence[tuple[Recipe, Fold]], progress: Progress, workers: int
) -> tuple[list[Recipe], list[float]]:
    """Return each fold's tuned recipe, and the CPU seconds that its search took."""
    searches = [
        HyperparameterSearch.create(dataset.take(train_rows), recipe)
        for recipe, (train_rows, _) in fold_tasks
    ]

    def report_progress(completed_count: int) -> None:
        trial_count = sum(len(search.trials) for search in searches)
        fraction = float(np.mean([search.progress_fraction for search in searches]))
        progress(fraction, f"{trial_count:,} settings tried" if trial_count else "tuning")

    while indices := [index for index, search in enumerate(searches) if not search.is_finished]:
        tasks = [searches[index] for index in indices]
        results = collect_results(
            HyperparameterSearch.run_time_slice, tasks, report_progress, workers
        )
        for index, search in zip(indices, results, strict=True):
            searches[index] = search
    recipes = [search.build_best_recipe() for search in searches]
    return recipes, [search.seconds for search in searches]


def _fit_and_predict(task: tuple[Recipe, Dataset, Samples]) -> tuple[FloatArray, float, float]:
    recipe, training_set, test_samples = task
    start_time = time.thread_time()
    model = fit_model(training_set, recipe)
    predicted = model.predict_mean(test_samples)
    seconds = time.thread_time() - start_time
    if not np.isfinite(predicted).all():
        raise ModelError(f"{ALGORITHMS[recipe.algorithm].name} gave no finite prediction.")
    training_set = model.training_set
    subset = training_set.take(slice(None, None, 1 + len(training_set) // MAX_TRAINING_SCORE_ROWS))
    residuals = model.scale.compute_residuals(
        model.predict_mean(subset.samples), subset, slice(None)
    )
    return predicted, float(np.mean(residuals**2)), seconds
