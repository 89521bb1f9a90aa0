import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from hea_core.chemistry.descriptors import DESCRIPTORS
from hea_core.chemistry.transformer import DescriptorTransformer
from hea_core.errors import AmbiguousBasisError, HeaError

FORMULAS = ["MoNbTaW", "MoW", "Nb", "Mo10Nb90"]
COLUMNS = pd.DataFrame(
    {"Mo": [25, 1, None, 0.1], "Nb": [25, 0, 100, 0.9], "Ta": [25, 0, 0, 0], "W": [25, 1, 0, 0]}
)


@pytest.mark.parametrize(
    "compositions",
    [FORMULAS, np.array(FORMULAS), pd.Series(FORMULAS), pd.DataFrame({"alloy": FORMULAS}), COLUMNS],
)
def test_transformer_gives_equal_values_for_each_input_type(compositions):
    values = DescriptorTransformer(["VEC", "dH_mix"], basis="at").fit_transform(compositions)
    np.testing.assert_allclose(values, [[5.5, -6.5], [6, 0], [5, 0], [5.1, -2.16]])


def test_transformer_requires_basis_and_converts_weights():
    grams = pd.DataFrame({"Nb": [89], "Hf": [10], "Ti": [1]})
    with pytest.raises(AmbiguousBasisError):
        DescriptorTransformer().fit(grams)
    vec = DescriptorTransformer(["VEC"], basis="wt").fit_transform(grams)
    assert vec[0, 0] == pytest.approx(4.92568, abs=1e-5)


def test_pandas_output_preserves_index_and_is_finite():
    formulas = pd.Series(FORMULAS, index=[7, 3, 9, 1])
    table = DescriptorTransformer().set_output(transform="pandas").fit_transform(formulas)
    assert list(table.columns) == list(DESCRIPTORS)
    assert list(table.index) == [7, 3, 9, 1]
    assert np.isfinite(table.to_numpy()).all()


def test_clone_resets_fitted_state_and_pickle_preserves_it():
    transformer = DescriptorTransformer(["dH_mix"], form="printed").fit(FORMULAS)
    assert pickle.loads(pickle.dumps(transformer)).transform(["MoNbTaW"])[0, 0] == pytest.approx(
        -3.25
    )
    assert clone(transformer).get_params() == transformer.get_params()
    with pytest.raises(NotFittedError):
        clone(transformer).transform(FORMULAS)


def test_grid_search_selects_generating_descriptor():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.dirichlet([2, 2, 2], 30), columns=["Mo", "Nb", "Ti"])
    table["temperature"] = rng.uniform(20, 1000, 30)
    target = 100 * (6 * table.Mo + 5 * table.Nb + 4 * table.Ti) - 0.1 * table.temperature
    inputs = ColumnTransformer(
        [("alloy", DescriptorTransformer(basis="at"), ["Mo", "Nb", "Ti"])], remainder="passthrough"
    )
    grid = {"columntransformer__alloy__keys": [["dS_mix"], ["VEC"], ["delta_r"]]}
    search = GridSearchCV(make_pipeline(inputs, LinearRegression()), grid, cv=3).fit(table, target)
    assert search.best_score_ == pytest.approx(1)
    names = search.best_estimator_[0].get_feature_names_out()
    assert list(names) == ["alloy__VEC", "remainder__temperature"]


def test_undefined_descriptor_is_omitted_by_fit_and_rejected_by_transform():
    assert "w" not in DescriptorTransformer().fit(["DyGd"]).get_feature_names_out()
    with pytest.raises(HeaError, match="cannot give w for Dy50Gd50"):
        DescriptorTransformer().fit(FORMULAS).transform(["DyGd"])


@pytest.mark.parametrize(
    ("compositions", "message"),
    [
        (["MoW", None], "Row 1 contains None"),
        ("MoW", "one column of formulas"),
        (np.ones((2, 3)), "one column of formulas"),
        (COLUMNS.assign(hardness=5), "not element symbols: hardness"),
        (COLUMNS.drop(columns="W"), "Row 0 .* sum to 75"),
        (COLUMNS.assign(Ta=-1), "none negative"),
    ],
)
def test_transformer_rejects_invalid_input(compositions, message):
    with pytest.raises(HeaError, match=message):
        DescriptorTransformer(basis="at").fit(compositions)
