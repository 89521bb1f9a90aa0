"""The entry point of feature selection, `select_features`, and the selector that it runs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hea_core.arrays import FloatArray
from hea_core.cache import cached
from hea_core.datasets.dataset import Dataset
from hea_core.errors import ModelError
from hea_core.models.blas import limit_blas_threads
from hea_core.models.parameters import TUNED_BY
from hea_core.models.recipe import Recipe, Split
from hea_core.models.splits import Fold, choose_split, make_folds
from hea_core.progress import Progress, ignore_progress
from hea_core.selection import greedy
from hea_core.selection.exhaustive import estimate_exhaustive_evaluations, run_exhaustive_search
from hea_core.selection.genetic import run_genetic_search
from hea_core.selection.options import METHOD_NAMES, Options
from hea_core.selection.pool import ColumnIndices, FeaturePool
from hea_core.selection.refit_scorer import RefitScorer
from hea_core.selection.results import (
    EquivalentSubsets,
    MethodResult,
    ScoredSubset,
    SelectionResult,
    find_best_subset,
    suggest_subset,
)
from hea_core.selection.ridge_scorer import RidgeScorer, get_ridge_penalty
from hea_core.selection.scorer import SubsetScorer

RIDGE_RECIPE = Recipe("ridge")
DEFAULT_OPTIONS = Options()
MAX_EQUIVALENT_EXAMPLES = 8
GREEDY_METHODS = frozendict(
    embedded=greedy.run_embedded_selection,
    rfe=greedy.run_recursive_elimination,
    forward=greedy.run_forward_selection,
    backward=greedy.run_backward_elimination,
)


def selection_recipe(recipe: Recipe, algorithm: str = "ridge") -> Recipe:
    """Return a copy of `recipe` that uses `algorithm` and has no feature list.

    Tuned parameters become fixed. A recipe still marked as tuned would be retuned whenever it is
    scored, and would differ from the one that selected the subset.

    Args:
        recipe: The study's recipe. Its parameters are kept only if it already uses `algorithm`.
        algorithm: The catalog key of the algorithm to select features for.
    """
    inherited_parameters = recipe.parameters if algorithm == recipe.algorithm else {}
    parameters = {name: value for name, value in inherited_parameters.items() if name != TUNED_BY}
    return replace(recipe, algorithm=algorithm, parameters=parameters, features=None)


def resolve_methods(
    recipe: Recipe, row_count: int, options: Options = DEFAULT_OPTIONS
) -> tuple[str, ...]:
    is_ridge = get_ridge_penalty(recipe, row_count) is not None
    if options.methods is None:
        return tuple(method for method in METHOD_NAMES if is_ridge or method != "exhaustive")
    if "exhaustive" in options.methods and not is_ridge:
        raise ModelError(
            "Only plain ridge regression, with a penalty above zero, can be scored on every "
            "subset. Choose ridge, or another method."
        )
    return tuple(method for method in METHOD_NAMES if method in options.methods)


def estimate_evaluations(method: str, candidate_count: int, options: Options) -> int:
    """Return the number of subsets that `method` requests, counting duplicates."""
    match method:
        case "forward" | "backward":
            return candidate_count * (candidate_count + 1) // 2
        case "genetic":
            return options.population * (options.generations + 1)
        case "exhaustive":
            return estimate_exhaustive_evaluations(candidate_count)
    return candidate_count


def resolve_folds(dataset: Dataset, recipe: Recipe, options: Options) -> tuple[Split, list[Fold]]:
    split = recipe.split or choose_split(dataset).split
    return split, make_folds(dataset, split, recipe.seed, options.folds)


def create_scorer(pool: FeaturePool, recipe: Recipe, folds: Sequence[Fold]) -> SubsetScorer:
    alpha = get_ridge_penalty(recipe, len(pool.dataset))
    if alpha is None:
        return RefitScorer(pool, recipe, folds)
    return RidgeScorer(pool, recipe, folds, alpha)


@cached(16, on_disk=True)
def select_features(
    dataset: Dataset,
    recipe: Recipe = RIDGE_RECIPE,
    options: Options = DEFAULT_OPTIONS,
    progress: Progress = ignore_progress,
) -> SelectionResult:
    """Run the selection methods and return their subsets and cross-validated errors.

    Args:
        dataset: The measurements.
        recipe: The algorithm, split and seed to select with. Its `features` are ignored.
        options: The candidates and methods.
        progress: Callback that receives the completed fraction and, between methods, a partial
            `SelectionResult`. It may raise to cancel.
    """
    pool = FeaturePool.from_dataset(dataset, recipe, options)
    split, folds = resolve_folds(pool.dataset, recipe, options)
    return FeatureSelector(pool, recipe, options, split, folds).run(progress)


class FeatureSelector:
    """Runs one selection on fixed folds. The methods share a scorer and its cached errors."""

    def __init__(
        self,
        pool: FeaturePool,
        recipe: Recipe,
        options: Options,
        split: Split,
        folds: Sequence[Fold],
    ) -> None:
        self._pool, self._options, self._split = pool, options, split
        self._recipe = selection_recipe(recipe, recipe.algorithm)
        self._methods = resolve_methods(recipe, len(pool.dataset), options)
        self._scorer = create_scorer(pool, self._recipe, folds)
        self._reference_subsets = [(), tuple(range(self._scorer.candidate_count))]
        self._results: dict[str, MethodResult] = {}
        self._errors_by_size: list[FloatArray] | None = None

    def run(self, progress: Progress = ignore_progress) -> SelectionResult:
        evaluation_counts = {
            method: estimate_evaluations(method, self._scorer.candidate_count, self._options)
            for method in self._methods
        }
        total_count = sum(evaluation_counts.values()) + len(self._reference_subsets)
        completed_count, label = 0.0, "Starting"

        def report_progress(evaluation_count: float) -> None:
            nonlocal completed_count
            completed_count += evaluation_count
            progress(min(completed_count / total_count, 1), label)

        self._scorer.on_progress = report_progress
        with limit_blas_threads():
            self._scorer.compute_rmse(self._reference_subsets)
            # Cheapest method first, so that a slow algorithm reports a partial result early.
            for method in sorted(evaluation_counts, key=evaluation_counts.__getitem__):
                label = METHOD_NAMES[method]
                self._results[method] = self._run_method(method)
                if progress is not ignore_progress and len(self._results) < len(evaluation_counts):
                    progress(min(completed_count / total_count, 1), label, self._build_result())
            return self._build_result()

    def _run_method(self, method: str) -> MethodResult:
        scorer, options = self._scorer, self._options
        if method == "genetic":
            path, history = run_genetic_search(
                scorer, options.population, options.generations, self._recipe.seed
            )
            return MethodResult(method, self._build_scored_subsets(path), tuple(history))
        if method == "exhaustive":
            assert isinstance(scorer, RidgeScorer)
            result = run_exhaustive_search(scorer)
            self._errors_by_size = result.errors_by_size
            is_beam_search = result.errors_by_size is None
            curve = self._build_scored_subsets(result.path)
            return MethodResult(method, curve, (), result.warning, is_beam_search)
        return MethodResult(method, self._build_scored_subsets(GREEDY_METHODS[method](scorer)))

    def _build_scored_subsets(self, path: Sequence[ColumnIndices]) -> tuple[ScoredSubset, ...]:
        return tuple(
            ScoredSubset(
                self._pool.get_feature_keys(subset),
                self._scorer.rmse_by_subset[subset],
                self._scorer.compute_standard_error(subset),
            )
            for subset in path
        )

    def _build_result(self) -> SelectionResult:
        pool, scorer = self._pool, self._scorer
        baseline, full_subset = self._build_scored_subsets(self._reference_subsets)
        results = tuple(self._results[method] for method in METHOD_NAMES if method in self._results)
        return SelectionResult(
            recipe=self._recipe,
            split=self._split,
            fold_count=len(scorer.fold_sizes),
            condition_keys=pool.condition_keys,
            constant_features=pool.constant_features,
            pruned_features=pool.pruned_features,
            baseline=baseline,
            full_subset=full_subset,
            results=results,
            equivalent_subsets=self._find_equivalent_subsets(results),
        )

    def _find_equivalent_subsets(self, results: tuple[MethodResult, ...]) -> EquivalentSubsets:
        rmse_by_subset, suggested = self._scorer.rmse_by_subset, suggest_subset(results)
        best_subset = find_best_subset([result.best_subset for result in results])
        threshold = best_subset.equivalence_threshold
        size = len(suggested) - len(self._pool.condition_keys)
        equivalents = [s for s, rmse in rmse_by_subset.items() if s and rmse <= threshold]
        same_size_subsets = sorted(
            (s for s in equivalents if len(s) == size), key=rmse_by_subset.__getitem__
        )
        alternative_subsets = [
            s for s in same_size_subsets if self._pool.get_feature_keys(s) != suggested.features
        ]
        examples = self._build_scored_subsets(alternative_subsets[:MAX_EQUIVALENT_EXAMPLES])
        subset_count = 2**self._scorer.candidate_count - 1
        if self._errors_by_size is None:
            scored_count = len(rmse_by_subset) - 1  # Excludes the empty baseline.
            is_exhaustive = scored_count == subset_count
            return EquivalentSubsets(
                len(equivalents), scored_count, len(same_size_subsets), is_exhaustive, examples
            )
        counts = [int(np.count_nonzero(errors <= threshold)) for errors in self._errors_by_size]
        # The enumeration does not clip negative predictions, so its errors can be too high.
        counts[size - 1] = max(counts[size - 1], len(same_size_subsets))
        is_exhaustive = not self._results["exhaustive"].warning
        return EquivalentSubsets(
            sum(counts), subset_count, counts[size - 1], is_exhaustive, examples
        )
