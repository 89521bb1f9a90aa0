import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_info, threadpool_limits

from hea_core.chemistry.alloys import Alloys
from hea_core.chemistry.formula import parse_formulas
from hea_core.datasets.dataset import Samples
from hea_core.errors import ModelError
from hea_core.models.blas import limit_blas_threads
from hea_core.models.model import CHUNK_ROWS, fit_model, train_model
from hea_core.models.prediction import Support
from hea_core.models.recipe import Recipe
from tests.models.synthetic import (
    ELEMENTS,
    compute_true_strength,
    make_dataset,
    make_noisy_dataset,
    make_random_alloys,
    make_samples,
)

parametrize_regressors = pytest.mark.parametrize("algorithm", ["default", "ridge"])


def assert_finite_and_ordered(prediction):
    assert np.isfinite([prediction.lower, prediction.value, prediction.upper]).all()
    assert (prediction.lower <= prediction.value).all()
    assert (prediction.value <= prediction.upper).all()


def test_prediction_methods_are_consistent(strength):
    model, samples = strength.model, strength.dataset.samples
    prediction = model.predict(samples)
    np.testing.assert_array_equal(
        model.predict_mean(samples), model.predict_encoded(model.encode(samples))
    )
    np.testing.assert_allclose(prediction.value, model.predict_mean(samples), rtol=1e-9)
    np.testing.assert_array_equal(prediction.support, model.classify_support(samples))
    assert model.encode(samples).shape == (len(samples), len(model.features))


def test_prediction_is_independent_of_batch(strength):
    samples = Samples(make_random_alloys(CHUNK_ROWS + 5))
    batch_prediction = strength.model.predict(samples)
    for row in (0, 1500, CHUNK_ROWS + 4):
        single_prediction = strength.model.predict(samples.take(np.array([row])))
        assert single_prediction.value[0] == pytest.approx(batch_prediction.value[row], rel=1e-9)
        assert single_prediction.upper[0] == pytest.approx(batch_prediction.upper[row], rel=1e-6)


def test_predict_accepts_empty_samples(strength):
    empty_samples = strength.dataset.samples.take(slice(0))
    assert (
        len(strength.model.predict(empty_samples))
        == len(strength.model.predict_mean(empty_samples))
        == 0
    )


def test_model_is_picklable_and_thread_safe(strength):
    samples = Samples(make_random_alloys(1500))
    expected = strength.model.predict(samples).upper
    copy = pickle.loads(pickle.dumps(strength.model))
    with ThreadPoolExecutor(4) as pool:
        for prediction in pool.map(copy.predict, [samples] * 8):
            np.testing.assert_array_equal(prediction.upper, expected)


def test_thread_limit_is_restored_when_last_context_exits():
    def get_thread_counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, user_api="blas"):
        initial_counts = get_thread_counts()
        first, second = limit_blas_threads(), limit_blas_threads()
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert get_thread_counts() <= {1}
        second.__exit__(None, None, None)
        assert get_thread_counts() == initial_counts


def test_thread_limit_is_restored_when_another_thread_exits_last():
    def get_thread_counts():
        return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]

    with threadpool_limits(2, user_api="blas"), ThreadPoolExecutor(1) as other_thread:
        first, second = limit_blas_threads(), limit_blas_threads()
        first.__enter__()
        other_thread.submit(second.__enter__).result()
        first.__exit__(None, None, None)
        assert set(get_thread_counts()) == {1}
        other_thread.submit(second.__exit__, None, None, None).result()
        assert set(get_thread_counts()) == {2}


@parametrize_regressors
def test_train_model_is_deterministic(algorithm):
    first, second = (
        train_model(make_noisy_dataset(30), Recipe(algorithm)).predict(make_samples("MoW"))
        for _ in range(2)
    )
    assert (first.value, first.upper) == (second.value, second.upper)


def test_default_model_does_not_import_scikit_learn():
    code = (
        "import sys; from hea_core.models.model import *; from tests.models.synthetic import *;"
        "train_model(make_noisy_dataset(20), Recipe()).predict(make_samples('MoW'));"
        "sys.exit('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@given(
    st.lists(st.sampled_from([0, 1e-9, 0.01, 0.3, 1]), min_size=4, max_size=4).filter(any),
    st.floats(-273.15, 5000),
)
def test_prediction_is_finite_for_any_alloy_and_temperature(strength, amounts, celsius):
    alloys = Alloys(ELEMENTS, np.array([amounts]) / sum(amounts))
    prediction = strength.model.predict(
        Samples.broadcast_conditions(alloys, {"temperature": celsius})
    )
    assert_finite_and_ordered(prediction)
    assert prediction.lower[0] >= 0


@pytest.mark.parametrize("algorithm", ["default", "linear"])
def test_predicted_strength_is_non_negative(algorithm):
    alloys, celsius = make_random_alloys(40), np.linspace(25, 1000, 40)
    model = train_model(
        make_dataset(alloys, 1010 - celsius, temperature=celsius), Recipe(algorithm)
    )
    hot_sample = make_samples("MoNbTaW", temperature=1500.0)
    assert 0 <= model.predict(hot_sample).lower[0] <= model.predict_mean(hot_sample)[0] + 1e-9 < 100


@parametrize_regressors
def test_train_model_accepts_negative_target(algorithm):
    dataset = make_noisy_dataset(60)
    model = train_model(replace(dataset, target=dataset.target - 900), Recipe(algorithm))
    prediction = model.predict(make_samples("MoNbTaW"))
    assert prediction.value[0] == pytest.approx(
        compute_true_strength(parse_formulas(["MoNbTaW"]))[0] - 900, abs=30
    )
    assert prediction.upper[0] < 0


@pytest.mark.parametrize("factor", [1e-9, 1e9])
def test_intervals_are_invariant_to_target_unit(factor):
    dataset, samples = make_noisy_dataset(30), make_samples("MoNbTaW")
    baseline = train_model(dataset, Recipe())
    scaled_model = train_model(replace(dataset, target=dataset.target * factor), Recipe())
    assert scaled_model.predict(samples).upper / factor == pytest.approx(
        baseline.predict(samples).upper, 1e-3
    )
    assert scaled_model.chance_above(samples, 640 * factor) == pytest.approx(
        baseline.chance_above(samples, 640), abs=0.01
    )


@parametrize_regressors
@pytest.mark.parametrize(
    "elements",
    [("Mo", "W"), ("Nb", "Ti", "C", "O"), ("Fe", "Ni", "Po"), ("B", "C", "N")],
    ids="-".join,
)
def test_train_model_fits_binary_and_non_metal_systems(elements, algorithm):
    dataset, test_alloys = (
        make_noisy_dataset(40, elements, noise=5),
        make_random_alloys(50, elements, seed=1),
    )
    prediction = train_model(dataset, Recipe(algorithm)).predict(Samples(test_alloys))
    assert_finite_and_ordered(prediction)
    assert (
        np.median(np.abs(prediction.value - compute_true_strength(test_alloys)))
        < 0.5 * compute_true_strength(test_alloys).std()
    )
    assert (
        np.mean(
            (prediction.lower < compute_true_strength(test_alloys))
            & (compute_true_strength(test_alloys) < prediction.upper)
        )
        >= 0.75
    )


@parametrize_regressors
def test_train_model_accepts_empty_and_constant_conditions(algorithm):
    baseline = make_noisy_dataset(30)
    conditions = {"temperature": [25] * 30, "load": [np.nan] * 30, "processing": [""] * 30}
    prediction = train_model(
        make_dataset(baseline.alloys, baseline.target, **conditions), Recipe(algorithm)
    ).predict(make_samples("MoNbTaW"))
    assert prediction.value[0] == pytest.approx(644, abs=30)
    assert prediction.support[0] == Support.INSIDE


def test_train_model_accepts_single_alloy_at_several_temperatures():
    celsius = np.linspace(25, 1225, 7)
    dataset = make_dataset(
        parse_formulas(["MoNbTaW"] * 7), 1100 - 0.5 * celsius, temperature=celsius
    )
    prediction = train_model(dataset, Recipe()).predict(
        make_samples("MoNbTaW", "Mo4NbTaW", temperature=500.0)
    )
    assert prediction.value[0] == pytest.approx(850, abs=25)
    assert prediction.support.tolist() == [Support.INSIDE, Support.OUTSIDE]


@parametrize_regressors
def test_train_model_accepts_constant_target(algorithm):
    model = train_model(make_dataset(make_random_alloys(10), [7.0] * 10), Recipe(algorithm))
    assert model.predict_mean(make_samples("MoW")) == pytest.approx(7)
    assert_finite_and_ordered(model.predict(make_samples("MoW")))


def test_train_model_rejects_too_few_rows():
    with pytest.raises(ModelError, match="at least 5 measurements; there are 4"):
        train_model(make_noisy_dataset(4), Recipe())


def test_lightgbm_ignores_rounding_error_in_fractions(strength):
    dataset = strength.dataset
    signs = np.random.default_rng(0).choice([-1, 1], dataset.alloys.fractions.shape)
    fractions = dataset.alloys.fractions * (1 + 2e-16 * signs)
    alloys = replace(dataset.alloys, fractions=fractions)
    perturbed_dataset = replace(dataset, samples=replace(dataset.samples, alloys=alloys))
    first, second = (
        fit_model(variant, Recipe("lightgbm")).predict_mean(variant.samples)
        for variant in (dataset, perturbed_dataset)
    )
    assert first == pytest.approx(second, abs=0.01)
