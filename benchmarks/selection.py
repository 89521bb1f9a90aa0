"""Ridge feature selection against scikit-learn's refits, with equal folds and results."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.feature_selection import RFE, SequentialFeatureSelector
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.harness import BenchmarkResult, measure_min_seconds, print_results
from hea_core.arrays import FloatArray
from hea_core.datasets.dataset import Dataset, Samples
from hea_core.datasets.examples import is_available
from hea_core.models.recipe import resolve_parameters
from hea_core.selection.genetic import run_genetic_search
from hea_core.selection.options import METHOD_NAMES, Options
from hea_core.selection.pool import ColumnIndices, FeaturePool
from hea_core.selection.scorer import SubsetScorer
from hea_core.selection.select import RIDGE_RECIPE, FeatureSelector, resolve_folds
from hea_core.study import Study

OPTIONS = Options(folds=10)


class RefittingScorer(SubsetScorer):
    """The scikit-learn baseline. Each `run_` method returns the RMSE at each subset size."""

    def __init__(self, pool: FeaturePool, folds: list) -> None:
        super().__init__(len(pool.candidates), [len(test) for _, test in folds])
        self.inputs, self.target = pool.get_values(pool.candidates), pool.dataset.target
        self.folds = folds
        self.model = make_pipeline(
            StandardScaler(), Ridge(**resolve_parameters(RIDGE_RECIPE, len(self.target)))
        )
        self.fold_errors: list[float] = []

    def score_fold(self, model: Any, inputs: FloatArray, target: FloatArray) -> float:
        self.fold_errors.append(np.square(np.maximum(model.predict(inputs), 0) - target).sum())
        return -self.fold_errors[-1]

    def compute_squared_errors(
        self, subsets: list[ColumnIndices]
    ) -> Iterator[tuple[list[ColumnIndices], FloatArray]]:
        for subset in subsets:
            inputs = self.inputs[:, list(subset)]
            scores = cross_val_score(
                self.model, inputs, self.target, cv=self.folds, scoring=self.score_fold
            )
            yield [subset], -scores[None]

    def compute_importances(self, subset: ColumnIndices) -> FloatArray:
        raise NotImplementedError("scikit-learn's RFE weighs the features itself")

    def run_sequential(self, direction: str) -> FloatArray:
        selected_count = self.candidate_count - 1 if direction == "forward" else 1
        SequentialFeatureSelector(
            self.model,
            n_features_to_select=selected_count,
            direction=direction,
            scoring=self.score_fold,
            cv=self.folds,
        ).fit(self.inputs, self.target)
        # The selector exposes only its final subset, so rebuild the curve from the logged errors.
        errors = np.sqrt(
            np.reshape(self.fold_errors, (-1, len(self.folds))).sum(axis=1) / len(self.target)
        )
        steps = np.split(errors, np.cumsum(range(self.candidate_count, 2, -1)))
        curve = [step.min() for step in steps][:: 1 if direction == "forward" else -1]
        return np.append(curve, self.compute_rmse([tuple(range(self.candidate_count))]))

    def run_rfe(self) -> FloatArray:
        selector = RFE(self.model, n_features_to_select=1, importance_getter=lambda m: m[-1].coef_)
        ranks = selector.fit(self.inputs, self.target).ranking_
        return self.compute_rmse([tuple(np.flatnonzero(ranks <= size)) for size in np.sort(ranks)])

    def run_genetic(self) -> FloatArray:
        """Run the product's genetic search on refits, because scikit-learn has none."""
        return self.compute_rmse(
            run_genetic_search(self, OPTIONS.population, OPTIONS.generations, RIDGE_RECIPE.seed)[0]
        )


BASELINES: dict[str, Callable[[RefittingScorer], FloatArray]] = {
    "forward": lambda scorer: scorer.run_sequential("forward"),
    "backward": lambda scorer: scorer.run_sequential("backward"),
    "rfe": RefittingScorer.run_rfe,
    "genetic": RefittingScorer.run_genetic,
}


def load_dataset() -> tuple[str, Dataset]:
    name = "films" if is_available("films") else "hardness"
    dataset = Study.open(name).dataset
    # scikit-learn's selectors cannot hold columns fixed, so remove the conditions for both.
    return name, replace(dataset, samples=Samples(dataset.alloys), condition_quantities={})


def run_benchmark() -> list[BenchmarkResult]:
    name, dataset = load_dataset()
    pool = FeaturePool.from_dataset(dataset, RIDGE_RECIPE, OPTIONS)
    split, folds = resolve_folds(dataset, RIDGE_RECIPE, OPTIONS)

    def run_selection(*methods: str) -> Any:
        """Run `methods` from the descriptor matrix, with no cached scores."""
        return FeatureSelector(
            pool, RIDGE_RECIPE, replace(OPTIONS, methods=methods), split, folds
        ).run()

    def build_result(
        task: str, label: str, baseline: float, methods: tuple[str, ...], **thresholds: Any
    ) -> BenchmarkResult:
        seconds = measure_min_seconds(partial(run_selection, *methods), 5)
        return BenchmarkResult(
            f"{task} ({name}, {len(folds)} folds)",
            f"{label}: {baseline:.2f} s",
            f"{1000 * seconds:.0f} ms",
            baseline / seconds,
            **thresholds,
        )

    times = {}
    for method, baseline in BASELINES.items():
        expected = [subset.rmse for subset in run_selection(method)[method].curve]

        def run_baseline(baseline: Callable = baseline, expected: list = expected) -> None:
            np.testing.assert_allclose(baseline(RefittingScorer(pool, folds)), expected, rtol=1e-8)

        times[method] = measure_min_seconds(run_baseline, 1)
    label = "scikit-learn refits"
    combined_task = "Forward, backward, RFE and genetic selection with ridge"
    exhaustive_task = f"All {2 ** len(pool.candidates) - 1:,} subsets"
    return [
        build_result(
            combined_task,
            label,
            sum(times.values()),
            tuple(times),
            required_ratio=20,
            goal_ratio=100,
        ),
        *(build_result(f"{METHOD_NAMES[m]} alone", label, times[m], (m,)) for m in times),
        build_result(
            exhaustive_task,
            "its forward selection",
            times["forward"],
            ("exhaustive",),
            required_ratio=2,
            goal_ratio=5,
        ),
    ]


if __name__ == "__main__":
    print_results(run_benchmark)
