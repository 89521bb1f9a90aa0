"""The tuned comparison, against GridSearchCV followed by Bayesian optimisation in scikit-learn.

Both sides tune the same estimators inside the same five folds of `strength`, with the same inner
folds, grids, ranges and stopping rule, on two cores. The baseline computes its descriptors once
and runs one complete search per task, which saturates both cores.
"""

import time
import warnings

import joblib
import numpy as np
from scipy.stats import norm
from sklearn.compose import make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.harness import BenchmarkResult, print_results
from hea_core.datasets.dataset import Dataset
from hea_core.models.catalog import ALGORITHMS
from hea_core.models.features import FeatureEncoder, get_feature_set
from hea_core.models.parameters import TUNED_BY
from hea_core.models.recipe import Recipe, build_estimator
from hea_core.models.splits import make_folds
from hea_core.models.tuning.acquisition import PROPOSAL_COUNT, RANDOM_TRIALS_PER_DIMENSION
from hea_core.models.tuning.inner_folds import INNER_FOLD_COUNT
from hea_core.models.tuning.search import (
    MAX_BAYESIAN_STEPS,
    MAX_STEPS_WITHOUT_IMPROVEMENT,
    MIN_RELATIVE_IMPROVEMENT,
)
from hea_core.models.tuning.spaces import PARAMETER_SPACES
from hea_core.models.validation import cross_validate
from hea_core.study import Study

CORE_COUNT = 2
ALGORITHM_KEYS = [key for key in ALGORITHMS if key not in ("default", "mean")]
SCORING = "neg_mean_squared_error"


def propose_position(positions, errors, rng):
    proposals = rng.random((PROPOSAL_COUNT, positions.shape[1]))
    if len(positions) <= RANDOM_TRIALS_PER_DIMENSION * positions.shape[1]:
        return proposals[0]
    kernel = ConstantKernel() * Matern(nu=2.5) + WhiteKernel(0.01)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        process = GaussianProcessRegressor(kernel, normalize_y=True).fit(positions, errors)
    mean, std = process.predict(proposals, return_std=True)
    z_scores = (errors.min() - mean) / std
    return proposals[np.argmax(std * (z_scores * norm.cdf(z_scores) + norm.pdf(z_scores)))]


def refine_trials(trials, ranges, compute_rmse):
    rng, steps_without_improvement = np.random.default_rng(0), 0
    for _ in range(MAX_BAYESIAN_STEPS):
        best_parameters, error = min(trials, key=lambda trial: trial[1])
        fixed_parameters = {
            name: value for name, value in best_parameters.items() if name not in ranges
        }
        matching_trials = [
            trial for trial in trials if fixed_parameters.items() <= trial[0].items()
        ]
        positions = np.array(
            [
                [ranges[name].to_unit_interval(p[name]) for name in ranges]
                for p, _ in matching_trials
            ]
        )
        position = propose_position(positions, np.log([error for _, error in matching_trials]), rng)
        proposal = best_parameters | {
            name: ranges[name].from_unit_interval(x)
            for name, x in zip(ranges, position, strict=True)
        }
        trials.append((proposal, compute_rmse(proposal)))
        steps_without_improvement = (
            0
            if trials[-1][1] < (1 - MIN_RELATIVE_IMPROVEMENT) * error
            else steps_without_improvement + 1
        )
        if steps_without_improvement == MAX_STEPS_WITHOUT_IMPROVEMENT:
            return


def predict_baseline_fold(algorithm, inputs, target, inner_folds, test_inputs, categorical):
    def build_pipeline(parameters):
        transformer = make_column_transformer(
            (OneHotEncoder(handle_unknown="ignore", sparse_output=False), categorical),
            remainder=StandardScaler(),
        )
        model = build_estimator(Recipe(algorithm, parameters), len(target))
        return Pipeline([("encode", transformer), ("model", model)])

    def compute_rmse(parameters):
        scores = cross_val_score(
            build_pipeline(parameters), inputs, target, cv=inner_folds, scoring=SCORING
        )
        return np.sqrt(-scores.mean())

    best_parameters = ALGORITHMS[algorithm].get_default_parameters(len(target))
    if space := PARAMETER_SPACES.get(algorithm):
        grid = [best_parameters | candidate for candidate in space.list_grid_candidates()]
        models = {"model": [build_pipeline(parameters)["model"] for parameters in grid]}
        search = GridSearchCV(
            build_pipeline(best_parameters), models, cv=inner_folds, scoring=SCORING, refit=False
        )
        errors = np.sqrt(-search.fit(inputs, target).cv_results_["mean_test_score"])
        trials = list(zip(grid, errors, strict=True))
        if space.ranges:
            refine_trials(trials, space.ranges, compute_rmse)
        best_parameters = min(trials, key=lambda trial: trial[1])[0]
    return np.maximum(build_pipeline(best_parameters).fit(inputs, target).predict(test_inputs), 0)


def score_baseline(dataset: Dataset, algorithms: list[str], core_count: int) -> list[float]:
    encoder = FeatureEncoder.fit(dataset, get_feature_set("all", dataset))
    inputs, target = encoder.encode(dataset.samples), dataset.target
    categorical = [index for index, key in enumerate(encoder.keys) if key in encoder.categories]
    folds = make_folds(dataset, "alloys")
    inner_folds = [
        make_folds(dataset.take(train), "alloys", fold_count=INNER_FOLD_COUNT) for train, _ in folds
    ]
    predicted = joblib.Parallel(core_count, batch_size=1)(
        joblib.delayed(predict_baseline_fold)(
            algorithm, inputs[train], target[train], fold_splits, inputs[test], categorical
        )
        for algorithm in algorithms
        for (train, test), fold_splits in zip(folds, inner_folds, strict=True)
    )
    measured = target[np.concatenate([test for _, test in folds])]
    errors = np.concatenate(predicted).reshape(len(algorithms), -1) - measured
    return np.sqrt(np.mean(errors**2, axis=1)).tolist()


def score_product(dataset: Dataset, algorithms: list[str], core_count: int) -> list[float]:
    recipes = [Recipe(key, {TUNED_BY: "bayesian"}, split="alloys") for key in algorithms]
    return [cross_validate(dataset, recipe, workers=core_count).rmse for recipe in recipes]


def run_benchmark() -> list[BenchmarkResult]:
    """Time the baseline and the product once each, with newly started worker processes."""
    dataset = Study.open("strength").dataset
    seconds, errors = [], []
    for score_algorithms in (score_baseline, score_product):
        start = time.perf_counter()
        errors.append(float(np.mean(score_algorithms(dataset, ALGORITHM_KEYS, CORE_COUNT))))
        seconds.append(time.perf_counter() - start)
    name = "GridSearchCV and a Gaussian process"
    return [
        BenchmarkResult(
            "Tuned comparison of fourteen algorithms, nested in five folds",
            f"{name}: {seconds[0]:.0f} s",
            f"{seconds[1]:.0f} s",
            seconds[0] / seconds[1],
            required_ratio=2,
            goal_ratio=4,
        ),
        BenchmarkResult(
            "Mean held-out RMSE of those tuned models",
            f"{name}: {errors[0]:.0f} MPa",
            f"{errors[1]:.0f} MPa",
            errors[1] / errors[0],
            is_lower_better=True,
        ),
    ]


if __name__ == "__main__":
    print_results(run_benchmark)
