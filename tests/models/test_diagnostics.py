from dataclasses import replace

import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from hea_core.figures import model_diagnostics as figures
from hea_core.models import diagnostics
from hea_core.models.model import train_model
from hea_core.models.noise import estimate_noise_floor
from hea_core.models.recipe import Recipe
from hea_core.models.refit_diagnostics import compute_interval_coverage, compute_learning_curve
from hea_core.models.splits import make_folds
from hea_core.models.validation import cross_validate
from hea_core.quantities import Quantity
from tests.models.synthetic import make_dataset_from_fractions, make_linear_dataset

DATASET = make_linear_dataset(100, temperature_count=3)
RIDGE = Recipe("ridge")


def test_compute_moments_matches_scipy():
    residuals = np.random.default_rng(0).gamma(2, size=500)
    moments = diagnostics.compute_moments(residuals)
    assert moments.skewness == pytest.approx(scipy.stats.skew(residuals))
    assert moments.excess_kurtosis == pytest.approx(scipy.stats.kurtosis(residuals))


def test_binned_errors_are_grouped_by_value():
    temperatures = np.repeat([25.0, 800.0, 1200.0, np.nan], 10)
    residuals = np.concatenate([[3, -3] * 5, [-2] * 10, [0] * 10, [99] * 10])
    bins = diagnostics.compute_binned_errors(temperatures, residuals)
    assert bins.to_numpy().tolist() == [["25.0", 10, 3, 0], ["800", 10, 2, -2], ["1,200", 10, 0, 0]]


@given(st.lists(st.tuples(st.integers(0, 9), st.floats(-1e3, 1e3)), min_size=1, max_size=80))
def test_binned_errors_sum_to_total(pairs):
    values, residuals = np.array(pairs, dtype=float).T
    bins = diagnostics.compute_binned_errors(values, residuals)
    assert bins["rows"].sum() == len(values)
    assert (bins["rows"] * bins["rmse"] ** 2).sum() == pytest.approx((residuals**2).sum())


def test_held_out_table_lists_largest_error_first():
    target = DATASET.target.copy()
    target[17] *= 3
    dataset = replace(DATASET, target=target)
    largest_error_row = diagnostics.build_held_out_table(
        dataset, cross_validate(dataset, RIDGE)
    ).iloc[0]
    assert (largest_error_row["row"], largest_error_row["formula"]) == (
        19,
        dataset.alloys.formulas()[17],
    )
    assert largest_error_row["Test temperature (°C)"] == 625
    assert largest_error_row["error"] == pytest.approx(largest_error_row["predicted"] - target[17])


def test_top_decile_bias_of_mean_predictor_is_negative():
    top_decile_mean = np.sort(DATASET.target)[-30:].mean()
    bias = diagnostics.compute_top_decile_bias(cross_validate(DATASET, Recipe("mean")))
    assert bias == pytest.approx(DATASET.target.mean() - top_decile_mean, rel=0.05)


def test_noise_floor_matches_replicate_noise():
    unreplicated_set = make_linear_dataset(40, noise=0)
    replicated_set = unreplicated_set.take(np.repeat(np.arange(40), 6))
    noisy_target = replicated_set.target + np.random.default_rng(0).normal(0, 50, 240)
    assert estimate_noise_floor(
        replace(replicated_set, target=noisy_target)
    ).standard_deviation == pytest.approx(50, rel=0.1)
    assert estimate_noise_floor(unreplicated_set) is None
    assert estimate_noise_floor(DATASET) is None


def test_noise_floor_of_sweep_uses_nearest_neighbours():
    mo = np.linspace(0.05, 0.95, 300)
    target = 500 + 100 * mo + np.random.default_rng(0).normal(0, 8, 300)
    target[::100] += 200
    noise_floor = estimate_noise_floor(
        make_dataset_from_fractions(np.column_stack([mo, 1 - mo]), target)
    )
    assert noise_floor.standard_deviation == pytest.approx(8, rel=0.15)


def test_noise_floor_of_films_is_in_expected_range(films):
    assert 0.2 < estimate_noise_floor(films.dataset).standard_deviation < 0.45


def test_learning_curve_ends_at_cross_validation_rmse():
    recipe = Recipe("knn")
    curve = compute_learning_curve(DATASET, recipe)
    assert curve["training_rows"].tolist() == [36, 72, 120, 180, 240]
    assert curve["rmse"].iloc[-1] == cross_validate(DATASET, recipe).rmse
    assert curve["rmse"].iloc[0] > 1.3 * curve["rmse"].iloc[-1]


def test_interval_coverage_uses_rows_excluded_from_calibration():
    coverage = compute_interval_coverage(DATASET, RIDGE)
    train_rows, test_rows = make_folds(DATASET)[0]
    expected = train_model(DATASET.take(train_rows), RIDGE).predict(DATASET.samples.take(test_rows))
    assert coverage.prediction.upper[: len(test_rows)] == pytest.approx(expected.upper)
    assert sorted(coverage.rows) == list(range(300))
    table = coverage.summarise_by_support().set_index("support")
    assert table.loc["all", "coverage"] == pytest.approx(0.9, abs=0.06)
    assert table["rows"].drop("all").sum() == 300


def test_plot_parity_labels_alloys_and_escapes_user_text():
    validation = cross_validate(DATASET, RIDGE)
    points = figures.plot_parity(
        replace(DATASET, quantity=Quantity("y", "y", "<b>")), validation
    ).data[1]
    assert (list(points.x), list(points.y)) == (list(DATASET.target), list(validation.predicted))
    assert points.text[4].startswith(f"{DATASET.alloys.formulas()[4]}<br>325 °C<br>Measured")
    assert "<b>" not in points.text[4]
