from dataclasses import replace

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from hea_core.models.catalog import ALGORITHMS
from hea_core.models.model import fit_model
from hea_core.models.parameters import TUNED_BY
from hea_core.models.published_recipes import build_film_paper_recipes, build_strength_paper_recipes
from hea_core.models.recipe import Recipe, build_estimator
from tests.models.synthetic import make_linear_dataset

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

LIBRARY_ALGORITHMS = [key for key in ALGORITHMS if key not in ("default", "mean")]
FRACTIONS = ("x_Mo", "x_Nb", "x_Ta", "x_W")
TEST_SET = make_linear_dataset(300, seed=1)


def compute_test_r2(model):
    return (
        1
        - np.mean((model.predict_mean(TEST_SET.samples) - TEST_SET.target) ** 2)
        / TEST_SET.target.var()
    )


def test_catalog_has_fourteen_library_algorithms():
    assert len(LIBRARY_ALGORITHMS) == 14


@pytest.mark.parametrize("algorithm", LIBRARY_ALGORITHMS)
def test_default_parameters_fit_fifteen_rows(algorithm):
    assert (
        compute_test_r2(fit_model(make_linear_dataset(15), Recipe(algorithm, features=FRACTIONS)))
        > 0.4
    )


@pytest.mark.parametrize(
    "algorithm", [key for key in LIBRARY_ALGORITHMS if ALGORITHMS[key].approximation_note]
)
def test_approximate_algorithm_fits_large_dataset(algorithm):
    assert ALGORITHMS[algorithm].describe_approximation(5_500) != ALGORITHMS[
        algorithm
    ].describe_approximation(500)
    recipe = Recipe(algorithm, features=FRACTIONS[:2])
    assert compute_test_r2(fit_model(make_linear_dataset(5_500), recipe)) > 0.97


@pytest.mark.parametrize("algorithm", ["lasso", "elastic_net", "kernel_ridge", "svr", "ridge"])
def test_predictions_are_invariant_to_target_unit(algorithm):
    dataset_mpa = make_linear_dataset(40)
    dataset_gpa = replace(dataset_mpa, target=dataset_mpa.target / 1000)
    predicted = [
        fit_model(data, Recipe(algorithm)).predict_mean(TEST_SET.samples)
        for data in (dataset_mpa, dataset_gpa)
    ]
    assert predicted[0] == pytest.approx(1000 * predicted[1], rel=1e-3)


def test_recipe_parameters_override_defaults():
    estimator = build_estimator(
        Recipe("xgboost", {"max_depth": 7, TUNED_BY: "grid"}), row_count=100
    )
    assert (estimator.max_depth, estimator.n_estimators, estimator.n_jobs) == (7, 200, 1)
    assert TUNED_BY not in estimator.get_params()


def test_published_recipes_fit_strength_example(strength):
    dataset = strength.dataset
    recipes = build_strength_paper_recipes(dataset)
    assert (len(recipes), len(build_film_paper_recipes(dataset))) == (9, 10)
    assert len(recipes["xgboost"].features) == 17
    for recipe in recipes.values():
        predicted = fit_model(dataset, recipe).predict_mean(dataset.samples)
        assert np.corrcoef(predicted, dataset.target)[0, 1] > 0.75


def test_knn_tie_breaking_is_independent_of_thread_count():
    rng = np.random.default_rng(0)
    inputs = rng.integers(0, 2, (3000, 20)).astype(float)
    estimator = build_estimator(Recipe("knn")).fit(inputs, rng.random(len(inputs)))
    predictions = []
    for thread_count in (1, 2):
        with threadpool_limits(thread_count, "openmp"):
            predictions.append(estimator.predict(1 - inputs[:50]))
    np.testing.assert_array_equal(*predictions)
