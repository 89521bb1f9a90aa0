from dataclasses import replace

import numpy as np
import pytest

from hea_core.chemistry.alloys import Alloys
from hea_core.datasets.dataset import Samples
from hea_core.errors import SizeLimitError
from hea_core.explain import coalitions, explainers, neighbours, values
from hea_core.explain.coefficients import coefficients
from hea_core.explain.explanation import PHYSICAL_BOUND
from hea_core.explain.interactions import find_interacting_feature
from hea_core.explain.values import explain, explain_samples
from hea_core.models.catalog import ALGORITHMS
from hea_core.models.model import fit_model
from hea_core.models.recipe import Recipe
from hea_core.progress import ignore_progress
from tests.explain.synthetic_data import make_linear_dataset

FEATURE_KEYS = ("VEC", "delta_r", "x_W", "temperature", "processing")


def assert_additive(explanation, model):
    # XGBoost and LightGBM compute in float32.
    np.testing.assert_allclose(
        explanation.base + explanation.values.sum(axis=1),
        model.predict_mean(explanation.samples),
        atol=1e-5 * np.abs(model.dataset.target).max(),
    )


def compute_exact_values(model, samples):
    design = coalitions.enumerate_coalitions(model.encode(model.dataset.samples))
    return coalitions.compute_shapley_values(model.predict_encoded, model.encode(samples), design)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_values_sum_to_prediction(strength, algorithm):
    model = fit_model(strength.dataset.take(slice(None, None, 8)), Recipe(algorithm))
    dataset_explanation = explain(model)
    assert len(dataset_explanation) == len(model.dataset)
    assert_additive(dataset_explanation, model)
    assert dataset_explanation.base == pytest.approx(
        dataset_explanation.prediction.mean(), rel=0.02
    )
    if algorithm != "mean":
        assert dataset_explanation.importance.max() > 50

    # At this temperature, several models' predictions are clipped at zero.
    alloys = Alloys.from_amounts([{"Ti": 1}, {"Nb": 3, "Zr": 1}, {"Mo": 1, "W": 1}])
    sample_explanation = explain_samples(
        model, Samples.broadcast_conditions(alloys, {"temperature": 3000.0})
    )
    assert_additive(sample_explanation, model)
    assert sample_explanation.base == pytest.approx(dataset_explanation.base)


@pytest.mark.parametrize("algorithm", ["default", "ridge", "forest", "xgboost", "svr"])
def test_signed_target_is_additive_without_physical_bound(algorithm):
    dataset = make_linear_dataset(row_count=30)
    model = fit_model(
        replace(dataset, target=dataset.target - 1700), Recipe(algorithm, features=FEATURE_KEYS)
    )
    explanation = explain(model)
    assert explanation.prediction.min() < 0
    assert PHYSICAL_BOUND not in explanation.features
    assert_additive(explanation, model)


@pytest.mark.parametrize("algorithm", ["tree", "forest", "gradient_boosting", "default", "knn"])
def test_exact_methods_match_coalition_enumeration(algorithm):
    model = fit_model(make_linear_dataset(row_count=30), Recipe(algorithm, features=FEATURE_KEYS))
    explanation = explain(model)
    assert explanation.method.startswith("Exact")
    assert explanation.error == 0
    np.testing.assert_allclose(
        explanation.values, compute_exact_values(model, model.dataset.samples), atol=1e-2
    )


@pytest.mark.parametrize("algorithm", ["default", "forest"])
def test_reduced_background_error_matches_reported_error(strength, algorithm, monkeypatch):
    monkeypatch.setattr(values, "TARGET_COST", 0)
    keys = ("VEC", "delta_r", "delta_chi", "dS_mix", "x_Al", "temperature")
    model = fit_model(strength.dataset.take(slice(None, None, 3)), Recipe(algorithm, features=keys))
    explanation = values.compute_explanation(model)
    assert explanation.method.startswith("Estimated")
    assert explanation.base == pytest.approx(explanation.prediction.mean())
    assert_additive(explanation, model)

    subsample = explanation.take(slice(1, None, 5))
    actual_error = np.std(subsample.values - compute_exact_values(model, subsample.samples))
    assert 0.5 < explanation.error / actual_error < 2
    assert actual_error < 0.03 * explanation.prediction.std()


def test_oversized_tree_falls_back_to_coalitions(monkeypatch):
    monkeypatch.setattr(explainers, "MAX_NODE_COUNT", 3)
    model = fit_model(make_linear_dataset(row_count=30), Recipe("tree", features=FEATURE_KEYS))
    explanation = values.compute_explanation(model)
    assert "coalition" in explanation.method
    assert_additive(explanation, model)


def test_explain_recovers_linear_effects(linear_model):
    explanation = explain(linear_model)
    for key, slope in {"x_W": 1000, "x_Nb": -400, "x_Ta": 0, "temperature": -1}.items():
        inputs = explanation.inputs[:, explanation.get_column_index(key)]
        actual = explanation.values[:, explanation.get_column_index(key)]
        np.testing.assert_allclose(actual, slope * (inputs - inputs.mean()), atol=1e-6)
    processing_column = explanation.get_column_index("processing")
    is_wrought = explanation.decode_inputs(processing_column) == "wrought"
    np.testing.assert_allclose(
        explanation.values[:, processing_column], 150 * (is_wrought - is_wrought.mean())
    )


def test_physical_bound_feature_equals_clipping_offset(linear_model):
    alloy = Alloys.from_amounts([{"Mo": 1, "W": 1}])
    samples = Samples.broadcast_conditions(alloy, {"temperature": 3000.0, "processing": "cast"})
    explanation = explain_samples(linear_model, samples)
    assert explanation.prediction[0] == 0
    column = explanation.get_column_index(PHYSICAL_BOUND.key)
    assert explanation.values[0, column] == pytest.approx(500)


@pytest.mark.parametrize("scaling", ["standard", "minmax"])
def test_coefficients_are_independent_of_scaling(linear_model, scaling):
    table = coefficients(
        fit_model(linear_model.dataset, replace(linear_model.recipe, scaling=scaling))
    )
    numeric_rows = table[table["category"] == ""].set_index("feature")
    assert numeric_rows["per_unit"].to_dict() == pytest.approx(
        {"temperature": -1, "x_W": 1000, "x_Nb": -400, "x_Ta": 0}, abs=1e-6
    )
    temperature_sd = linear_model.dataset.samples.conditions["temperature"].std()
    assert table.loc[0, "per_sd"] == pytest.approx(-temperature_sd)
    routes = table.set_index("category")["per_unit"]
    assert routes["wrought"] - routes["cast"] == pytest.approx(150)


def test_coefficients_are_none_for_nonlinear_model():
    assert coefficients(fit_model(make_linear_dataset(), Recipe("tree"))) is None


def test_temperature_has_highest_importance_for_strength(strength):
    explanation = explain(strength.model)
    first, second = explanation.ranking[:2]
    assert len(explanation) == len(strength.dataset)
    assert explanation.features[first].key == "temperature"
    assert explanation.importance[first] > 3 * explanation.importance[second]
    assert np.corrcoef(explanation.inputs[:, first], explanation.values[:, first])[0, 1] < -0.8


def test_explain_subsamples_large_dataset():
    model = fit_model(make_linear_dataset(row_count=20_000), Recipe("ridge", features=FEATURE_KEYS))
    explanation = explain(model)
    assert len(set(explanation.rows)) == values.MAX_EXPLAINED_ROWS
    np.testing.assert_array_equal(explanation.lines, model.dataset.lines[explanation.rows])
    np.testing.assert_allclose(
        explanation.prediction, model.predict_mean(model.dataset.samples)[explanation.rows]
    )
    with pytest.raises(SizeLimitError, match="20,000"):
        explain_samples(model, model.dataset.samples)


@pytest.mark.parametrize("weights", ["distance", "uniform"])
@pytest.mark.parametrize(
    "features", [None, FEATURE_KEYS, FEATURE_KEYS[-2:]], ids=["all", "subset", "tied_distances"]
)
def test_incremental_neighbour_search_matches_estimator(monkeypatch, features, weights):
    model = fit_model(
        make_linear_dataset(row_count=1001), Recipe("knn", {"weights": weights}, features)
    )
    inputs = model.encode(model.dataset.samples)
    generic_explainer = explainers.create_explainer(model)
    monkeypatch.setattr(neighbours, "MIN_ROW_COUNT", 0)
    incremental_explainer = explainers.create_explainer(model)
    assert type(incremental_explainer) is not type(generic_explainer)
    expected, actual = (
        explainer.compute_attributions(inputs[:6], inputs[6:14], ignore_progress)
        for explainer in (generic_explainer, incremental_explainer)
    )
    np.testing.assert_allclose(actual.values, expected.values, atol=1e-4)


def test_explain_caches_by_dataset_and_recipe():
    recipe = Recipe("ridge", features=FEATURE_KEYS)
    explanation = explain(fit_model(make_linear_dataset(), recipe))
    assert explain(fit_model(make_linear_dataset(), recipe)) is explanation
    other_recipe = replace(recipe, parameters={"alpha": 99.0})
    assert explain(fit_model(make_linear_dataset(), other_recipe)) is not explanation


def test_explanation_table_is_additive_and_identifies_rows(linear_model):
    table = explain(linear_model).build_table()
    total = table["base (MPa)"] + table.filter(like="SHAP of").sum(axis=1)
    np.testing.assert_allclose(total, linear_model.dataset.target)
    assert table["row"].tolist() == linear_model.dataset.lines.tolist()
    assert table["formula"].tolist() == linear_model.dataset.alloys.formulas()
    assert (
        table["Processing"].tolist()
        == linear_model.dataset.samples.conditions["processing"].tolist()
    )


def test_find_interacting_feature_detects_product_term():
    dataset = make_linear_dataset(row_count=200)
    celsius, tantalum = dataset.samples.conditions["temperature"], dataset.alloys.fractions[:, 2]
    keys = ("x_Nb", "x_Ta", "x_W", "temperature")
    model = fit_model(
        replace(dataset, target=100 + celsius * tantalum), Recipe("svr", features=keys)
    )
    assert find_interacting_feature(explain(model), "x_Ta") == "temperature"
    assert find_interacting_feature(explain(model), "temperature") == "x_Ta"


@pytest.mark.parametrize("algorithm", ["xgboost", "lightgbm"])
def test_booster_base_value_is_mean_prediction(algorithm):
    explanation = explain(
        fit_model(
            make_linear_dataset(row_count=60), Recipe(algorithm, {"subsample": 0.5}, FEATURE_KEYS)
        )
    )
    assert explanation.base == pytest.approx(explanation.prediction.mean(), rel=1e-5)
