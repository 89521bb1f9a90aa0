import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import logistic

from hea_core.chemistry.alloys import Alloys
from hea_core.models.features import FeatureEncoder
from hea_core.models.intervals import (
    LOGISTIC_QUANTILE,
    PredictiveDistribution,
    compute_conformal_quantile,
)
from hea_core.models.local_errors import LocalErrorModel
from hea_core.models.model import train_model
from hea_core.models.recipe import Recipe
from hea_core.models.scale import TargetScale
from hea_core.models.splits import make_folds
from tests.models.synthetic import (
    ELEMENTS,
    compute_true_strength,
    make_dataset,
    make_noisy_dataset,
    make_random_alloys,
    make_samples,
)


def compute_coverage_mask(model, test_set):
    prediction = model.predict(test_set.samples)
    return (prediction.lower <= test_set.target) & (test_set.target <= prediction.upper)


@pytest.mark.parametrize("count", [5, 9, 50])
def test_conformal_quantile_has_nominal_coverage_for_any_score_count(count):
    scores = np.abs(np.random.default_rng(0).logistic(size=(8000, count + 1)))
    coverage = np.mean([row[0] <= compute_conformal_quantile(row[1:]) for row in scores])
    assert coverage == pytest.approx(0.9, abs=0.025)


@pytest.mark.parametrize("algorithm", ["default", "ridge", "knn"])
def test_intervals_have_nominal_coverage_on_small_datasets(algorithm):
    test_set = make_noisy_dataset(300, seed=99)
    models = (
        train_model(make_noisy_dataset(20, seed=seed), Recipe(algorithm)) for seed in range(20)
    )
    assert 0.86 <= np.mean([compute_coverage_mask(model, test_set) for model in models]) <= 0.97


@pytest.mark.parametrize("algorithm", ["default", "ridge"])
def test_intervals_have_nominal_coverage_on_held_out_alloys(strength, algorithm):
    dataset = strength.dataset
    coverage_masks = [
        compute_coverage_mask(
            train_model(dataset.take(train_rows), Recipe(algorithm)), dataset.take(test_rows)
        )
        for train_rows, test_rows in make_folds(dataset, "alloys")
    ]
    assert 0.85 <= np.concatenate(coverage_masks).mean() <= 0.95


@pytest.mark.parametrize("algorithm", ["default", "mean", "ridge", "tree"])
def test_interval_width_increases_with_distance(algorithm):
    alloys = Alloys(ELEMENTS, 0.2 + 0.2 * make_random_alloys(60).fractions)
    noise = np.random.default_rng(0).normal(0, 10, 60)
    model = train_model(
        make_dataset(alloys, compute_true_strength(alloys) + noise), Recipe(algorithm)
    )
    prediction = model.predict(make_samples("MoNbTaW", "MoNbTaW3", "W"))
    near_width, middle_width, far_width = prediction.upper - prediction.lower
    assert 1.1 * near_width < middle_width < far_width / 1.1


@pytest.mark.parametrize("algorithm", ["default", "xgboost"])
def test_intervals_adapt_to_heteroscedastic_noise(algorithm):
    def make_heteroscedastic_dataset(count, seed):
        alloys = make_random_alloys(count, seed=seed)
        is_high_noise = alloys.fractions[:, 0] > 0.25
        noise = np.random.default_rng(seed).normal(0, np.where(is_high_noise, 90, 15))
        return make_dataset(alloys, compute_true_strength(alloys) + noise)

    model, test_set = (
        train_model(make_heteroscedastic_dataset(300, 1), Recipe(algorithm)),
        make_heteroscedastic_dataset(3000, 2),
    )
    prediction, molybdenum = model.predict(test_set.samples), test_set.alloys.fractions[:, 0]
    widths, is_high_noise, is_low_noise = (
        prediction.upper - prediction.lower,
        molybdenum > 0.35,
        molybdenum < 0.15,
    )
    assert widths[is_high_noise].mean() > 2 * widths[is_low_noise].mean()
    assert compute_coverage_mask(model, test_set)[is_high_noise].mean() > 0.8
    assert compute_coverage_mask(model, test_set)[is_low_noise].mean() > 0.88


def test_held_out_factor_excludes_errors_of_same_fold():
    dataset, fold_indices = make_noisy_dataset(60), np.arange(60) % 3
    encoder = FeatureEncoder.fit(dataset, ["x_Mo", "x_W"])
    matrix, errors = encoder.encode(dataset.samples), np.ones(60)
    errors[0] = 50
    factors = LocalErrorModel.fit(encoder, matrix, errors, fold_indices).compute_held_out_factor(
        matrix, fold_indices
    )
    assert factors[fold_indices == 0].max() < 1 < factors[fold_indices != 0].max()


def test_linear_model_interval_covers_descriptor_extrapolation():
    # γ is almost constant along a binary, except near a pure element.
    dilute_alloy = make_samples("Mo0.5W99.5")
    prediction = train_model(make_noisy_dataset(40, ("Mo", "W"), noise=5), Recipe("ridge")).predict(
        dilute_alloy
    )
    assert prediction.lower < compute_true_strength(dilute_alloy.alloys) < prediction.upper


def test_unmeasured_element_widens_interval(strength):
    prediction = strength.model.predict(make_samples("MoNbTaW", "MoNbTaWC0.2"))
    width_without_carbon, width_with_carbon = prediction.upper - prediction.lower
    assert width_with_carbon > 1.5 * width_without_carbon


@pytest.mark.parametrize("algorithm", ["default", "ridge"])
def test_chance_above_is_consistent_with_interval(algorithm):
    model, sample = train_model(make_noisy_dataset(40), Recipe(algorithm)), make_samples("Mo2NbTaW")
    prediction = model.predict(sample)
    probabilities = [
        model.chance_above(sample, t[0])[0]
        for t in (prediction.lower, prediction.value, prediction.upper)
    ]
    assert probabilities == pytest.approx([0.95, 0.5, 0.05])
    assert model.chance_above(sample, -1.0) == 1
    assert model.expected_improvement(sample, 0.0, True) == pytest.approx(
        prediction.value, rel=0.01
    )
    assert model.expected_improvement(sample, 0.0, False) == 0


@given(st.floats(0, 10), st.floats(0.2, 4), st.floats(0, 100), st.booleans(), st.booleans())
def test_expected_improvement_matches_numerical_integration(
    location, half_width, best, maximise, is_square_root
):
    scale = TargetScale("root", 0) if is_square_root else TargetScale("identity")
    quantile_levels = (np.arange(100_000) + 0.5) / 100_000
    outcomes = scale.from_latent(
        logistic.ppf(quantile_levels, location, half_width / LOGISTIC_QUANTILE)
    )
    expected = np.maximum((outcomes - best) * (1 if maximise else -1), 0).mean()
    distribution = PredictiveDistribution(scale, np.array([location]), np.array([half_width]))
    assert distribution.compute_expected_improvement(best, maximise)[0] == pytest.approx(
        expected, 0.01, 0.005
    )
