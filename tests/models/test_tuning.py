import pickle

import numpy as np
import pytest

from hea_core.models.catalog import ALGORITHMS
from hea_core.models.parameters import TUNED_BY
from hea_core.models.recipe import Recipe, build_estimator
from hea_core.models.tuning import search as search_module
from hea_core.models.tuning.acquisition import propose_next_point
from hea_core.models.tuning.inner_folds import make_inner_folds
from hea_core.models.tuning.search import MAX_BAYESIAN_STEPS, HyperparameterSearch
from hea_core.models.tuning.shared_fits import group_candidates
from hea_core.models.tuning.spaces import PARAMETER_SPACES
from tests.models.synthetic import make_linear_dataset

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

DATASET = make_linear_dataset(40, temperature_count=3)
FEATURES = ("x_Mo", "x_Nb", "x_Ta", "temperature")
# Tree models draw different random numbers, and iterative solvers stop at a tolerance.
TOLERANCE = dict.fromkeys(("tree", "forest", "gradient_boosting"), 0.2)
TOLERANCE |= dict.fromkeys(("lasso", "elastic_net", "svr"), 0.01)


def run_search(recipe, dataset=DATASET):
    search = HyperparameterSearch.create(dataset, recipe)
    while not search.is_finished:
        search = pickle.loads(pickle.dumps(search)).run_time_slice()
    return search


@pytest.mark.parametrize("algorithm", PARAMETER_SPACES)
def test_shared_fit_matches_separate_fits(algorithm):
    fold = make_inner_folds(make_linear_dataset(120, noise=60), Recipe(features=FEATURES[:3]))[0]
    grid = [
        ALGORITHMS[algorithm].get_default_parameters(120) | candidate
        for candidate in PARAMETER_SPACES[algorithm].list_grid_candidates()
    ]
    batches = group_candidates(algorithm, grid, seed=0)
    assert sum(len(batch.candidates) for batch in batches) == len(grid)
    batch = batches[-1]
    separate_predictions = [
        build_estimator(Recipe(algorithm, candidate), len(fold.target))
        .fit(fold.inputs, fold.target)
        .predict(fold.test_inputs)
        for candidate in batch.candidates
    ]
    assert batch.compute_squared_errors(fold) == pytest.approx(
        [fold.compute_squared_error(predicted) for predicted in separate_predictions],
        rel=TOLERANCE.get(algorithm, 1e-6),
    )


def test_truncated_tree_matches_depth_limited_tree():
    # With one feature, no split depends on random tie-breaking between features.
    fold = make_inner_folds(make_linear_dataset(120, noise=60), Recipe(features=("x_Mo",)))[0]
    grid = [{"min_samples_leaf": 4, "max_depth": depth} for depth in (1, 2, 5, 40, None)]
    trees = [
        build_estimator(Recipe("tree", candidate)).fit(fold.inputs, fold.target)
        for candidate in grid
    ]
    expected = [fold.compute_squared_error(tree.predict(fold.test_inputs)) for tree in trees]
    assert group_candidates("tree", grid, 0)[0].compute_squared_errors(fold) == pytest.approx(
        expected
    )


def test_inner_folds_group_alloys_and_scale_on_training_rows():
    for fold in make_inner_folds(DATASET, Recipe("ridge", features=FEATURES)):
        assert set(fold.inputs[:, 0]).isdisjoint(fold.test_inputs[:, 0])
        assert fold.inputs.mean(axis=0) == pytest.approx(0, abs=1e-9)


def test_tuned_penalty_increases_with_noise():
    def tune_alpha(noise):
        dataset = make_linear_dataset(60, noise=noise)
        return run_search(Recipe("ridge", {TUNED_BY: "grid"}), dataset).best_trial.parameters[
            "alpha"
        ]

    assert tune_alpha(1) <= 0.1 < 10 <= tune_alpha(400)


def test_bayesian_stage_improves_on_grid_search():
    grid, bayesian = (
        run_search(Recipe("svr", {TUNED_BY: effort}, FEATURES)) for effort in ("grid", "bayesian")
    )
    assert (grid.step_count, len(grid.trials)) == (0, 25)
    assert 0 < bayesian.step_count <= MAX_BAYESIAN_STEPS
    assert bayesian.best_trial.error < grid.best_trial.error


@pytest.mark.parametrize("is_pruned", [True, False])
def test_pruning_skips_remaining_folds_of_worse_candidate(is_pruned):
    search = HyperparameterSearch.create(
        DATASET, Recipe("xgboost", {TUNED_BY: "bayesian"}, FEATURES)
    )
    batch = group_candidates(
        "xgboost", [ALGORITHMS["xgboost"].get_default_parameters(len(DATASET))], seed=0
    )[0]
    full_errors = np.array([batch.compute_squared_errors(fold)[0] for fold in search.folds])
    best_errors = full_errors * ([0.5, 3, 3] if is_pruned else [1.5, 1.2, 1.1])

    search._evaluate_with_pruning(batch, search_module.Trial({}, best_errors))

    # A pruned candidate's error ratio in the first fold is extrapolated to the other folds.
    expected = 2 * best_errors if is_pruned else full_errors
    assert search.trials[-1].squared_errors == pytest.approx(expected)


def test_shared_forest_fit_applies_depth_and_tree_count():
    # With one feature, no split depends on random tie-breaking between features.
    fold = make_inner_folds(make_linear_dataset(120, noise=60), Recipe(features=("x_Mo",)))[0]
    grid = [
        {"max_features": 1.0, "min_samples_leaf": 4, "max_depth": depth, "n_estimators": count}
        for depth in (1, 3, None)
        for count in (3, 20)
    ]
    forests = [build_estimator(Recipe("forest", c)).fit(fold.inputs, fold.target) for c in grid]
    expected = [fold.compute_squared_error(forest.predict(fold.test_inputs)) for forest in forests]
    assert len(set(expected)) == len(grid)
    assert group_candidates("forest", grid, 0)[0].compute_squared_errors(fold) == pytest.approx(
        expected
    )


def test_search_result_is_independent_of_time_slice(monkeypatch):
    recipe = Recipe("kernel_ridge", {TUNED_BY: "bayesian"}, FEATURES)
    baseline_search = run_search(recipe)
    monkeypatch.setattr(search_module, "TIME_SLICE_S", 0)
    assert [t.parameters for t in run_search(recipe).trials] == [
        t.parameters for t in baseline_search.trials
    ]


def test_expected_improvement_outperforms_random_search():
    def compute_error(points):
        return ((points - [0.3, 0.8, 0.6]) ** 2).sum(axis=-1)

    bayesian_errors, random_search_errors = [], []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        trial_points = rng.random((1, 3))
        for _ in range(24):
            trial_points = np.vstack(
                [trial_points, propose_next_point(trial_points, compute_error(trial_points), rng)]
            )
        bayesian_errors.append(compute_error(trial_points).min())
        random_search_errors.append(compute_error(rng.random((25, 3))).min())
    assert np.mean(bayesian_errors) < np.mean(random_search_errors) / 4
