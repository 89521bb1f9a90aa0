from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.linear_model import BayesianRidge

from hea_core.errors import ModelError
from hea_core.explain.values import explain
from hea_core.models.catalog import ALGORITHMS, Algorithm
from hea_core.models.model import MAX_FULL_REFIT_ROWS, train_model
from hea_core.models.parameters import AllowedValues
from hea_core.models.prediction import Support
from hea_core.models.recipe import Recipe
from hea_core.models.regressor import Regressor
from hea_core.models.validation import score_recipe
from tests.models.synthetic import make_linear_dataset, make_samples

FEATURES = ("x_Mo", "x_Nb")


@dataclass
class LeastSquaresRegressor(Regressor):
    coefficients: np.ndarray

    @classmethod
    def fit(cls, data, options):
        inputs = np.column_stack([data.matrix, np.ones(len(data.matrix))])
        return cls(np.linalg.lstsq(inputs, data.latent_target, options.parameters["rcond"])[0])

    def predict(self, matrix):
        return matrix @ self.coefficients[:-1] + self.coefficients[-1]

    def predict_with_dispersion(self, matrix):
        return self.predict(matrix), np.ones(len(matrix))


NEW_ALGORITHMS = {
    "least_squares": Algorithm(
        "Least squares",
        LeastSquaresRegressor.fit,
        allowed_parameters={"rcond": AllowedValues(0, 1)},
        get_default_parameters=lambda row_count: {"rcond": 1e-12},
    ),
    "bayesian_ridge": Algorithm.from_estimator(
        "Bayesian ridge", lambda parameters, row_count, seed: BayesianRidge(**parameters)
    ),
}


@pytest.fixture(autouse=True)
def register_new_algorithms(monkeypatch):
    for key, algorithm in NEW_ALGORITHMS.items():
        monkeypatch.setitem(ALGORITHMS, key, algorithm)


@pytest.mark.parametrize("key", NEW_ALGORITHMS)
@pytest.mark.parametrize("row_count", [100, MAX_FULL_REFIT_ROWS + 1])
def test_new_algorithm_trains_and_predicts_with_calibrated_intervals(key, row_count):
    model = train_model(make_linear_dataset(row_count), Recipe(key, features=FEATURES))
    test_set = make_linear_dataset(1000, seed=1)
    prediction = model.predict(test_set.samples)
    is_covered = (prediction.lower <= test_set.target) & (test_set.target <= prediction.upper)
    assert is_covered.mean() == pytest.approx(0.9, abs=0.06)
    equiatomic = model.predict(make_samples("MoNbTaW"))
    assert equiatomic.value[0] == pytest.approx(1242.5, abs=10)
    assert equiatomic.support[0] != Support.OUTSIDE


@pytest.mark.parametrize("key", NEW_ALGORITHMS)
def test_new_algorithm_is_scored_and_explained(key):
    dataset, recipe = make_linear_dataset(60), Recipe(key, features=FEATURES)
    # Worker processes would not see the patched catalog.
    assert score_recipe(dataset, recipe, workers=1).primary.r2 > 0.97
    assert explain(train_model(dataset, recipe)).values.shape == (60, 2)


def test_new_algorithm_receives_validated_parameters():
    with pytest.raises(ModelError, match="Invalid rcond=2 for least_squares"):
        Recipe("least_squares", {"rcond": 2})
    truncated = Recipe("least_squares", {"rcond": 0.9}, FEATURES)
    assert score_recipe(make_linear_dataset(60), truncated, workers=1).primary.r2 < 0.5
