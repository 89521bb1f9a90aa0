import numpy as np
import pytest

from hea_core.chemistry.formula import parse_formulas
from hea_core.errors import ModelError
from hea_core.models.features import (
    UNSEEN_CATEGORY,
    FeatureEncoder,
    FeatureScaler,
    get_feature_set,
    list_candidate_features,
)
from tests.models.synthetic import make_dataset, make_samples


@pytest.fixture
def small_dataset():
    return make_dataset(
        parse_formulas(["MoNbTaW", "MoNb", "Mo3W", "NbTa", "MoW"]),
        [1, 2, 3, 4, 5],
        temperature=[25, 25, np.nan, 600, 1000],
        processing=["cast", "cast", "rolled", "cast", "rolled"],
    )


def test_get_feature_set_returns_published_sets(strength):
    dataset = strength.dataset
    assert len(get_feature_set("film paper", dataset)) == 20 + 2
    assert len(set(get_feature_set("strength paper", dataset)) - {"processing"}) == 17
    assert get_feature_set("all", dataset) == tuple(list_candidate_features(dataset))
    with pytest.raises(ModelError, match="film paper"):
        get_feature_set("best", dataset)


def test_candidate_features_of_films_depend_only_on_composition(films):
    other_keys = set(list_candidate_features(films.dataset)) - set(
        get_feature_set("film paper", films.dataset)
    )
    assert other_keys == {"density", "x_Mo", "x_Nb", "x_Ta", "x_W"}


def test_encoder_orders_columns_by_keys(small_dataset):
    encoder = FeatureEncoder.fit(small_dataset, ["temperature", "x_W", "VEC", "processing"])
    expected = [[25, 0.25, 5.5, 0], [25, 0, 5.5, 0], [312.5, 0.25, 6, 1]]
    np.testing.assert_allclose(encoder.encode(small_dataset.samples)[:3], expected)


def test_encoder_uses_defaults_for_missing_conditions(small_dataset):
    encoder = FeatureEncoder.fit(small_dataset, ["temperature", "processing"])
    assert encoder.encode(make_samples("W")).tolist() == [[25, 0]]
    assert encoder.encode(make_samples("W", processing="")).tolist() == [[25, 0]]
    assert encoder.encode(make_samples("W", processing="printed")).tolist() == [
        [25, UNSEEN_CATEGORY]
    ]


@pytest.mark.parametrize("conditions", [{"temperature": "hot"}, {"temperature": np.inf}])
def test_encoder_rejects_non_numeric_condition(small_dataset, conditions):
    with pytest.raises(ModelError, match="temperature"):
        FeatureEncoder.fit(small_dataset, ["temperature"]).encode(make_samples("W", **conditions))


def test_encoder_applies_descriptor_form(small_dataset):
    standard, printed = (
        FeatureEncoder.fit(small_dataset, ["dH_mix"], form).encode(make_samples("MoNbTaW"))[0, 0]
        for form in ("standard", "printed")
    )
    assert (standard, printed) == pytest.approx((-6.5, -3.25), abs=0.01)


@pytest.mark.parametrize(("keys", "message"), [(["x_Fe"], "x_Fe"), ([], "at least one")])
def test_encoder_rejects_unknown_or_empty_features(small_dataset, keys, message):
    with pytest.raises(ModelError, match=message):
        FeatureEncoder.fit(small_dataset, keys)


def test_scaler_scales_numbers_and_one_hot_encodes_categories(small_dataset):
    encoder = FeatureEncoder.fit(small_dataset, ["x_Mo", "processing"])
    matrix = encoder.encode(small_dataset.samples)
    scaler = FeatureScaler.fit(encoder, matrix, "minmax")
    assert scaler.feature_indices.tolist() == [0, 1, 1]
    np.testing.assert_allclose(scaler.transform(matrix)[1:3], [[2 / 3, 1, 0], [1, 0, 1]])
    assert scaler.transform(encoder.encode(make_samples("W", processing="new"))).tolist() == [
        [0, 0, 0]
    ]
    standard = FeatureScaler.fit(encoder, matrix).transform(matrix)[:, 0]
    assert (standard.mean(), standard.std()) == pytest.approx((0, 1))


def test_scaler_does_not_amplify_rounding_error():
    percentages = np.linspace(1, 99, 23)
    dataset = make_dataset(parse_formulas([f"Mo{x}W{100 - x}" for x in percentages]), percentages)
    encoder = FeatureEncoder.fit(dataset, ["VEC"])
    matrix = encoder.encode(dataset.samples)
    assert np.abs(FeatureScaler.fit(encoder, matrix).transform(matrix)).max() < 1e-12
