from dataclasses import replace

import numpy as np
import pytest

from hea_core.chemistry.alloys import Alloys
from hea_core.chemistry.formula import parse_formulas
from hea_core.datasets.dataset import Samples
from hea_core.models.default import marginal_likelihood, posterior, regressor
from hea_core.models.default.marginal_likelihood import MarginalLikelihood
from hea_core.models.default.posterior import Posterior, SparsePosterior
from hea_core.models.default.prior import (
    HyperparameterPrior,
    NoiseVariances,
    compute_source_labels,
    find_source_pairs,
)
from hea_core.models.model import fit_model, train_model
from hea_core.models.recipe import Recipe
from hea_core.models.regressor import TrainingData
from hea_core.models.splits import make_folds
from tests.models.synthetic import (
    ELEMENTS,
    compute_rmse,
    compute_true_strength,
    make_dataset,
    make_noisy_dataset,
    make_random_alloys,
    make_samples,
)

KINDS = ["descriptor", "descriptor", "fraction", "fraction", "condition", "category", "physics"]


def predict_out_of_fold(dataset, split=None, recipe=None):
    predicted = np.empty(len(dataset))
    for train_rows, test_rows in make_folds(dataset, split, fold_count=5):
        model = fit_model(dataset.take(train_rows), recipe or Recipe())
        predicted[test_rows] = model.predict_mean(dataset.samples.take(test_rows))
    return predicted


def test_likelihood_gradient_matches_finite_differences(monkeypatch):
    monkeypatch.setattr(marginal_likelihood, "BAND_ROWS", 13)
    rng = np.random.default_rng(0)
    pairs = find_source_pairs(rng.integers(4, size=30).astype(str))
    likelihood = MarginalLikelihood(rng.normal(size=(30, len(KINDS))), rng.normal(size=30), pairs)
    prior = HyperparameterPrior(KINDS, has_sources=True)
    initial_variables = rng.normal(0, 0.3, len(prior.standard_deviations))

    def compute_loss(variables):
        return likelihood.compute_loss_and_gradient(*prior.to_hyperparameters(variables))

    numerical_gradient = [
        (compute_loss(initial_variables + h)[0] - compute_loss(initial_variables - h)[0]) / 2e-5
        for h in 1e-5 * np.eye(len(initial_variables))
    ]
    np.testing.assert_allclose(
        prior.backpropagate_gradient(initial_variables, compute_loss(initial_variables)[1]),
        numerical_gradient,
        atol=1e-6,
    )


@pytest.mark.parametrize("constant_columns", [[], [1, 4], list(range(7))])
def test_kernel_matches_closed_form(constant_columns):
    rng = np.random.default_rng(0)
    prior = HyperparameterPrior(KINDS, has_sources=False)
    kernel, _ = prior.to_hyperparameters(rng.normal(0, 0.3, len(prior.standard_deviations)))
    a, b, weights = rng.normal(size=(700, 7)), rng.normal(size=(300, 7)), rng.normal(size=300)
    a[:, constant_columns] = a[0, constant_columns]
    expected = 1 + (a * kernel.slope_variances) @ b.T
    for inverse_length_scales, amplitude in zip(
        kernel.inverse_length_scales, kernel.amplitudes, strict=True
    ):
        expected += amplitude / (
            1 + np.square((a[:, None] - b) * inverse_length_scales).sum(axis=2)
        )
    np.testing.assert_allclose(kernel.compute_covariance(a, b), expected, atol=1e-11)
    np.testing.assert_allclose(
        kernel.multiply_covariance(a, b, weights), expected @ weights, atol=1e-9
    )
    np.testing.assert_allclose(
        kernel.compute_variance(b), kernel.compute_covariance(b, b).diagonal()
    )


def test_sparse_posterior_matches_exact_before_and_after_row_removal(monkeypatch):
    monkeypatch.setattr(posterior, "SOURCE_BATCH_SIZE", 16)
    rng = np.random.default_rng(0)
    prior = HyperparameterPrior(KINDS, has_sources=False)
    kernel, noise = (
        prior.to_hyperparameters(np.zeros(len(prior.standard_deviations)))[0],
        NoiseVariances(0.05, 0.2),
    )
    points, query_points, target = (
        rng.normal(size=(600, 7)),
        rng.normal(size=(700, 7)),
        rng.normal(size=600),
    )
    sources = (rng.integers(60, size=600) + 60 * (np.arange(600) >= 200)).astype(str)
    sources[::7] = ""
    labels = compute_source_labels(sources)
    full_posterior = SparsePosterior.create_empty(kernel, noise, points).add_rows(
        points, target, labels
    )
    reduced_posterior = full_posterior.add_rows(points[200:], target[200:], labels[200:], -1)
    for sparse_posterior, row_count in [(full_posterior, 600), (reduced_posterior, 200)]:
        cross_covariance = kernel.compute_covariance(query_points, points[:row_count])
        covariance = kernel.compute_covariance(
            points[:row_count], points[:row_count]
        ) + noise.total * np.eye(row_count)
        is_same_source = (sources[:, None] == sources) & (sources != "") & ~np.eye(600, dtype=bool)
        covariance += noise.source * is_same_source[:row_count, :row_count]
        gain = np.linalg.solve(covariance, cross_covariance.T).T
        expected = (
            gain @ target[:row_count],
            kernel.compute_variance(query_points) - (gain * cross_covariance).sum(axis=1),
        )
        pairs = find_source_pairs(sources[:row_count])
        exact_result = Posterior.fit_exact(
            kernel, noise, points[:row_count], target[:row_count], pairs
        )
        np.testing.assert_allclose(
            exact_result.predict_mean_and_variance(query_points), expected, atol=1e-9
        )
        np.testing.assert_allclose(
            sparse_posterior.to_posterior().predict_mean_and_variance(query_points),
            expected,
            atol=1e-6,
        )


def test_default_model_recovers_true_function_from_noisy_data():
    alloys = make_random_alloys(300, seed=1)
    assert (
        compute_rmse(
            fit_model(make_noisy_dataset(120, noise=20), Recipe()).predict_mean(Samples(alloys)),
            compute_true_strength(alloys),
        )
        < 14
    )


def test_default_model_outperforms_mean_on_fifteen_rows():
    alloys = make_random_alloys(300, seed=1)
    assert (
        compute_rmse(
            fit_model(make_noisy_dataset(15), Recipe()).predict_mean(Samples(alloys)),
            compute_true_strength(alloys),
        )
        < 0.5 * compute_true_strength(alloys).std()
    )


def test_default_model_fits_noise_free_target():
    alloys = make_random_alloys(300, seed=1)
    assert (
        compute_rmse(
            fit_model(make_noisy_dataset(200, noise=0), Recipe()).predict_mean(Samples(alloys)),
            compute_true_strength(alloys),
        )
        < 1.5
    )


def test_sparse_posterior_uses_all_training_rows(monkeypatch):
    monkeypatch.setattr(posterior, "MAX_INDUCING_POINTS", 100)
    monkeypatch.setattr(regressor, "MAX_HYPERPARAMETER_ROWS", 100)
    training_set, test_data = (
        make_noisy_dataset(6000, noise=40),
        make_noisy_dataset(2000, noise=40, seed=1),
    )
    model = train_model(training_set, Recipe())
    prediction = model.predict(test_data.samples)
    small_model_predictions = fit_model(training_set.take(slice(100)), Recipe()).predict_mean(
        test_data.samples
    )
    assert len(model.regressor.posterior.inducing_points) <= 100
    assert compute_rmse(
        prediction.value, compute_true_strength(test_data.alloys)
    ) < 0.5 * compute_rmse(small_model_predictions, compute_true_strength(test_data.alloys))
    assert (
        0.86
        < np.mean((prediction.lower < test_data.target) & (test_data.target < prediction.upper))
        < 0.94
    )


def test_sparse_posterior_fits_rare_category(monkeypatch):
    monkeypatch.setattr(regressor, "MAX_INDUCING_CANDIDATES", 100)
    monkeypatch.setattr(regressor, "MAX_HYPERPARAMETER_ROWS", 100)
    alloys, is_rare = make_random_alloys(3000), np.arange(3000) < 3
    target = (
        compute_true_strength(alloys) + 300 * is_rare + np.random.default_rng(0).normal(0, 10, 3000)
    )
    dataset = make_dataset(alloys, target, route=np.where(is_rare, "HPT", "cast").astype(object))
    predicted = fit_model(dataset, Recipe()).predict_mean(dataset.samples.take(is_rare))
    np.testing.assert_allclose(predicted, target[is_rare], atol=60)


def test_exact_posterior_separates_source_offset_from_composition():
    rng = np.random.default_rng(0)
    alloys, laboratory = make_random_alloys(150), rng.integers(10, size=150)
    offsets = rng.normal(0, 80, 10)
    target = compute_true_strength(alloys) + offsets[laboratory] + rng.normal(0, 5, 150)
    test_data = make_random_alloys(300, seed=1)
    error_with_sources, error_without_sources = (
        np.std(
            fit_model(make_dataset(alloys, target, sources), Recipe()).predict_mean(
                Samples(test_data)
            )
            - compute_true_strength(test_data)
        )
        for sources in (laboratory.astype(str).tolist(), None)
    )
    assert error_with_sources < 0.6 * error_without_sources


def test_sparse_posterior_separates_source_offset_from_composition(monkeypatch):
    monkeypatch.setattr(regressor, "MAX_HYPERPARAMETER_ROWS", 300)
    rng = np.random.default_rng(0)
    laboratory = np.repeat(np.arange(40), 50)
    # Each laboratory samples a small region, which confounds its offset with composition.
    concentrations = 60 * make_random_alloys(40).fractions[laboratory] + 0.3
    alloys = Alloys(
        ELEMENTS, np.array([rng.dirichlet(concentration) for concentration in concentrations])
    )
    target = (
        compute_true_strength(alloys) + rng.normal(0, 60, 40)[laboratory] + rng.normal(0, 20, 2000)
    )
    model = fit_model(make_dataset(alloys, target, laboratory.astype(str).tolist()), Recipe())
    assert np.std(model.predict_mean(Samples(alloys)) - compute_true_strength(alloys)) < 10


@pytest.mark.parametrize("source_count", [1, 12])
def test_condition_on_rows_excludes_other_rows(source_count):
    alloys, rows = make_random_alloys(120), np.arange(80)
    sources = (np.arange(120) % source_count).astype(str).tolist()
    dataset = make_dataset(
        alloys, compute_true_strength(alloys) + np.random.default_rng(0).normal(0, 30, 120), sources
    )
    model = fit_model(dataset, Recipe())
    matrix = model.encode(dataset.samples)
    data = TrainingData(dataset, model.encoder, matrix, model.scale)
    process = regressor.GaussianProcess.fit(data, max_exact_rows=50)
    assert process.sparse_posterior is not None
    sparse_result, exact_result = (
        model.scale.from_latent(variant.condition_on_rows(data, rows).predict(matrix))
        for variant in (process, replace(process, sparse_posterior=None))
    )
    np.testing.assert_allclose(sparse_result, exact_result, atol=0.5)
    assert np.abs(model.scale.from_latent(process.predict(matrix)) - exact_result).max() > 5


def test_condition_spanning_decades_is_log_transformed():
    alloys = make_random_alloys(80)
    rate = 10 ** np.random.default_rng(1).uniform(-5, 3, 80)
    model = fit_model(
        make_dataset(alloys, compute_true_strength(alloys) + 30 * np.log10(rate), rate=rate),
        Recipe(),
    )
    at_low_rate, at_high_rate = (
        model.predict_mean(make_samples("MoNbTaW", rate=value))[0] for value in (1e-4, 1e-2)
    )
    assert at_high_rate - at_low_rate == pytest.approx(60, abs=5)


def test_default_model_has_no_skill_on_shuffled_target(strength):
    dataset = strength.dataset.take(slice(None, None, 2))
    target = np.random.default_rng(0).permutation(dataset.target)
    shuffled_dataset = make_dataset(
        dataset.alloys, target, dataset.sources, **dataset.samples.conditions
    )
    assert compute_rmse(predict_out_of_fold(shuffled_dataset), target) > 0.99 * target.std()


def test_default_model_meets_rmse_threshold_on_held_out_alloys(strength):
    assert (
        compute_rmse(predict_out_of_fold(strength.dataset, "alloys"), strength.dataset.target) < 265
    )


def test_predicted_strength_decreases_with_temperature(strength):
    values = [
        strength.model.predict_mean(make_samples("HfNbTaTiZr", temperature=t))[0]
        for t in (25, 800, 1200)
    ]
    assert values[0] > values[1] > 2 * values[2] > 0


def test_default_model_uses_only_recipe_features():
    model = fit_model(make_noisy_dataset(40), Recipe(features=("x_W",)))
    first, same_tungsten, more_tungsten = model.predict_mean(make_samples("Mo3W", "Nb3W", "MoW"))
    assert [feature.key for feature in model.features] == ["x_W"]
    assert first == pytest.approx(same_tungsten)
    assert more_tungsten > first + 50


def test_predicted_film_hardness_increases_with_tungsten(films):
    formulas = [f"Mo20Nb{56 - w}Ta24W{w}" for w in (14, 20, 26, 32)]
    assert (np.diff(films.model.predict_mean(make_samples(*formulas))) > 0).all()


def test_film_predictions_are_bounded_under_extrapolation(films):
    values = films.model.predict_mean(make_samples("W", "Mo", "Nb", "Ta", "MoW", "NbTa"))
    assert values.min() > 0.5 * films.dataset.target.min()
    assert values.max() < 2 * films.dataset.target.max()


def test_prediction_is_stable_near_composition_series():
    # Nb and Ti have nearly equal radii, so δr barely varies along this series.
    pairs = [(nb, oxygen) for nb in (20, 25, 30) for oxygen in (0, 0.5, 1, 1.5, 2)]
    formulas = [
        f"Ti{75 - nb - oxygen}Zr25Nb{nb}O{oxygen}".removesuffix("O0") for nb, oxygen in pairs
    ]
    noise = np.random.default_rng(0).normal(0, 10, len(pairs))
    strengths = [730 + 2 * nb + 190 * oxygen for nb, oxygen in pairs] + noise
    model = train_model(make_dataset(parse_formulas(formulas), strengths), Recipe())
    assert model.predict_mean(make_samples("Ti44Zr26Nb30", "Ti46Zr24Nb30")) == pytest.approx(
        [790, 790], abs=80
    )
