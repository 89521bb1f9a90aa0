from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hea_core.datasets.target_traits import get_upper_bound, is_log_distributed, is_lower_better
from hea_core.explain.values import explain
from hea_core.models.model import train_model
from hea_core.models.recipe import Recipe
from hea_core.models.scale import TargetScale, get_error_quantity
from hea_core.models.validation import cross_validate
from hea_core.quantities import Quantity
from hea_core.study import Study
from tests.design.test_default_lists import INPUTS
from tests.models.synthetic import (
    compute_rmse,
    compute_true_strength,
    make_dataset,
    make_noisy_dataset,
    make_random_alloys,
    make_samples,
)


@pytest.fixture(scope="module")
def rate_constants():
    return Study.open(INPUTS / "rate_constant_zero.csv").dataset


@pytest.mark.parametrize("algorithm", ["default", "ridge", "xgboost"])
def test_target_spanning_decades_is_modelled_by_its_logarithm(rate_constants, algorithm):
    model = train_model(rate_constants, Recipe(algorithm))
    prediction = model.predict(make_samples("MoNbTaW"))
    assert 2e-13 < prediction.value[0] < 5e-12
    assert prediction.upper / prediction.value == pytest.approx(prediction.value / prediction.lower)
    explanation = explain(model)
    assert explanation.base + explanation.values.sum(axis=1) == pytest.approx(
        np.log10(model.predict_mean(explanation.samples)), abs=1e-4
    )


def test_target_spanning_decades_is_scored_by_its_logarithm(rate_constants):
    validation = cross_validate(rate_constants, Recipe())
    expected = compute_rmse(np.log10(validation.predicted), np.log10(validation.measured))
    assert validation.rmse == pytest.approx(expected)
    assert validation.r2 > 0.7
    assert get_error_quantity(rate_constants).unit == "decades"


def test_spans_decades_is_false_for_examples_and_single_outlier(strength, hardness):
    target_with_outlier = np.append(hardness.dataset.target[:30], 4e5)
    assert not any(
        map(
            is_log_distributed,
            (strength.dataset.target, hardness.dataset.target, target_with_outlier),
        )
    )
    assert is_log_distributed(np.append(np.logspace(-9, -3, 20), 0))


@given(st.sampled_from(["identity", "root", "log"]), st.floats(1e-9, 100), st.floats(-1e6, 1e6))
def test_scale_inverts_and_stays_within_bounds(transform, value, latent):
    scale = TargetScale(transform, 0, 100)
    assert scale.from_latent(scale.to_latent(np.array(value))) == pytest.approx(value)
    assert 0 <= scale.from_latent(np.array(latent)) <= 100


def test_tree_interval_far_from_data_is_physically_possible(films):
    prediction = train_model(films.dataset, Recipe("xgboost")).predict(make_samples("W"))
    assert prediction.upper[0] < 34.4  # 3,500 HV, in GPa.


@pytest.mark.parametrize(
    ("name", "unit", "max_value", "expected"),
    [
        ("Reduction of area", "%", 90, 100),
        ("Elongation", "%", 90, 2000),
        ("BCC fraction", "", 0.9, 1),
        ("Hardness", "HV", 900, 3500),
        ("Hardness", "HV", 4000, 10_000),
        ("Yield strength", "GPa", 2, 10),
        ("Grain size", "µm", 90, np.inf),
    ],
)
def test_get_upper_bound_depends_on_quantity(name, unit, max_value, expected):
    assert get_upper_bound(Quantity("", name, unit), np.array([0, max_value])) == expected


@pytest.mark.parametrize(
    ("name", "unit", "expected"),
    [
        ("Mass gain", "mg/cm2", True),
        ("Massenzunahme", "mg/cm2", True),
        ("Minimum creep rate", "1/s", True),
        ("kp", "g2/cm4/s", True),
        ("DBTT", "°C", True),
        ("Wear rate", "", True),
        ("Strength loss", "%", True),
        ("Oxide depth", "µm", True),
        ("Density", "g/cm³", True),
        ("Relative density", "%", False),
        ("Oxidation onset temperature", "°C", False),
        ("Glass transition temperature", "K", False),
        ("Oxidation resistance", "", False),
        ("Creep life", "h", False),
        ("Work hardening rate", "MPa", False),
        ("Strain rate sensitivity", "", False),
        ("Yield strength", "MPa", False),
        ("Elongation", "%", False),
    ],
)
def test_is_lower_better_depends_on_quantity(name, unit, expected):
    assert is_lower_better(Quantity("", name, unit)) is expected


def test_default_model_treats_censored_rows_as_bounds():
    uncensored_set, bound = make_noisy_dataset(80), 680.0
    is_censored = uncensored_set.target > bound
    clipped_set = make_dataset(uncensored_set.alloys, np.minimum(uncensored_set.target, bound))
    censored_set = replace(clipped_set, censoring=is_censored.astype(np.int8))
    alloys = make_random_alloys(300, seed=1)
    samples = make_dataset(alloys, compute_true_strength(alloys)).samples.take(
        compute_true_strength(alloys) > bound
    )
    censored_predictions, clipped_predictions = (
        train_model(dataset, Recipe()).predict_mean(samples)
        for dataset in (censored_set, clipped_set)
    )
    assert compute_rmse(
        censored_predictions, compute_true_strength(samples.alloys)
    ) < 0.85 * compute_rmse(clipped_predictions, compute_true_strength(samples.alloys))

    assert train_model(censored_set, Recipe()).skill.r2 > 0.8
    validation = cross_validate(censored_set, Recipe())
    is_satisfied = is_censored & (validation.predicted > bound)
    assert is_satisfied.any()
    assert (validation.residuals == 0).tolist() == is_satisfied.tolist()
