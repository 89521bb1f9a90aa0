import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score

from hea_core.chemistry.basis import compute_weight_fractions
from hea_core.errors import ModelError, TableError
from hea_core.models.estimator import AlloyRegressor
from hea_core.models.model import train_model
from hea_core.models.recipe import Recipe
from tests.models.synthetic import ELEMENTS, make_noisy_dataset

DATASET = make_noisy_dataset(40)
FORMULAS = DATASET.alloys.formulas()


@pytest.mark.parametrize(
    ("X", "basis"),
    [
        (FORMULAS, None),
        (pd.DataFrame({"Formula": FORMULAS}), None),
        (pd.DataFrame(100 * DATASET.alloys.fractions, columns=ELEMENTS), "at"),
        (pd.DataFrame(compute_weight_fractions(DATASET.alloys), columns=ELEMENTS), "wt"),
    ],
)
def test_alloy_regressor_matches_default_model_for_each_input_format(X, basis):
    expected = train_model(DATASET, Recipe()).predict(DATASET.samples)
    regressor = AlloyRegressor(basis=basis).fit(X, DATASET.target)
    np.testing.assert_allclose(regressor.predict(X), expected.value, rtol=2e-3)
    np.testing.assert_allclose(
        regressor.predict_interval(X).T, [expected.lower, expected.upper], rtol=0.02
    )


def test_alloy_regressor_supports_scikit_learn_api():
    regressor = AlloyRegressor(features=["x_W"])
    assert is_regressor(regressor)
    assert clone(regressor).get_params() == regressor.get_params()
    assert cross_val_score(AlloyRegressor(), FORMULAS, DATASET.target, cv=3).mean() > 0.7
    search = GridSearchCV(regressor, {"features": [["x_Ta"], None]}, cv=2)
    assert search.fit(FORMULAS, DATASET.target).best_params_ == {"features": None}
    copy = pickle.loads(pickle.dumps(search.best_estimator_))
    np.testing.assert_array_equal(copy.predict(["MoW"]), search.predict(["MoW"]))


def test_alloy_regressor_treats_other_columns_as_conditions():
    celsius, route = np.tile([25, 800], 20), np.repeat(["cast", None], 20)
    X = pd.DataFrame({"formula": FORMULAS, "Temperature": celsius, "route": route})
    regressor = AlloyRegressor().fit(
        X, DATASET.target - 0.3 * celsius, sources=["a", "b", None, "a"] * 10
    )
    queries = pd.DataFrame({"formula": "MoNbTaW", "temperature": [25, 800, 1500]}, index=[7, 8, 9])
    predictions = regressor.predict_table(queries)
    assert predictions.prediction[7] - predictions.prediction[8] == pytest.approx(232, abs=40)
    assert predictions.support[9] == "outside"
    with pytest.raises(TableError, match="fitted without load"):
        regressor.predict(queries.assign(load=1))


@pytest.mark.parametrize(
    ("X", "y", "basis", "message"),
    [
        (pd.DataFrame({"Mo": [1] * 5, "W": 2}), range(5), None, "basis"),
        (pd.DataFrame({"Mo": [1] * 5, "W": -2}), range(5), "at", "negative"),
        (pd.DataFrame({"alloy": ["MoW"] * 5}), range(5), None, "formula"),
        (pd.DataFrame({"formula": ["MoW"] * 5, "temperature": "RT"}), range(5), None, "°C"),
        (pd.DataFrame({"Hf": [10] * 5, "Ti": 1}), range(5), "at", "add up to between 11 and 11"),
        (["MoW"] * 5, [1, 2, 3, 4, np.nan], None, "missing"),
    ],
)
def test_alloy_regressor_rejects_invalid_input(X, y, basis, message):
    with pytest.raises(TableError, match=message):
        AlloyRegressor(basis=basis).fit(X, list(y))


def test_alloy_regressor_reads_formulas_from_index():
    X = pd.DataFrame({"temperature": 25}, index=FORMULAS)
    alloys = AlloyRegressor().fit(X, DATASET.target).model_.dataset.alloys
    np.testing.assert_allclose(
        alloys.reindex_elements(DATASET.alloys.elements).fractions,
        DATASET.alloys.fractions,
        atol=1e-4,
    )


def test_alloy_regressor_rejects_temperature_below_absolute_zero():
    with pytest.raises(ModelError, match="below absolute zero"):
        AlloyRegressor().fit(
            pd.DataFrame({"formula": FORMULAS, "temperature": -500}), DATASET.target
        )


def test_alloy_regressor_requires_fit_before_predict():
    with pytest.raises(NotFittedError):
        AlloyRegressor().predict(["MoW"])
