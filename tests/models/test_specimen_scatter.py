from dataclasses import replace

import numpy as np
import pytest

from hea_core.figures.model_diagnostics import plot_parity
from hea_core.models.catalog import ALGORITHMS
from hea_core.models.default.regressor import GaussianProcess
from hea_core.models.model import fit_model, train_model
from hea_core.models.recipe import Recipe
from hea_core.models.regressor import TrainingData
from hea_core.models.specimen_scatter import SpecimenScatter
from hea_core.models.suspects import list_suspect_rows
from hea_core.models.validation import cross_validate
from tests.models.synthetic import (
    compute_rmse,
    compute_true_strength,
    make_dataset,
    make_random_alloys,
)


def make_specimens(counts, between_std=5.0, within_std=40.0, seed=0, sources=None):
    rng, alloys = np.random.default_rng(seed), make_random_alloys(len(counts), seed=seed)
    means = rng.normal(compute_true_strength(alloys), between_std)
    readings = [rng.normal(m, within_std, n) for m, n in zip(means, counts, strict=True)]
    return replace(
        make_dataset(alloys, [values.mean() for values in readings], sources),
        reading_counts=np.array(counts, dtype=float),
        reading_stds=np.array([v.std(ddof=1) if len(v) > 1 else np.nan for v in readings]),
    )


def set_stds(dataset, rows, stds):
    reading_stds = dataset.reading_stds.copy()
    reading_stds[rows] = stds
    return replace(dataset, reading_stds=reading_stds)


def test_variances_are_shrunk_toward_the_pooled_variance():
    dataset = set_stds(make_specimens([5, 5, 1]), [0, 1], [2.0, 4.0])
    scatter = SpecimenScatter.from_dataset(dataset)
    variances = scatter.compute_mean_variances(np.ones(3), np.zeros(3, bool))
    assert variances == pytest.approx([(16 + 80) / 12 / 5, (64 + 80) / 12 / 5, 10])


@pytest.mark.parametrize("algorithm", ["default", "ridge"])
def test_weights_reduce_the_error(algorithm):
    test_set, rmses = make_specimens([1] * 200, 0, 0, seed=99), np.zeros(2)
    for seed in range(4):
        dataset = make_specimens([1, 20] * 25, seed=seed)
        for index, variant in enumerate([dataset, replace(dataset, reading_stds=None)]):
            predicted = fit_model(variant, Recipe(algorithm)).predict_mean(test_set.samples)
            rmses[index] += compute_rmse(predicted, test_set.target)
    assert rmses[0] < 0.95 * rmses[1]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_algorithm_reports_its_weights(algorithm):
    weights = fit_model(make_specimens([1, 20] * 15), Recipe(algorithm)).row_weights
    if algorithm == "knn":
        assert weights.tolist() == [1] * 30
    else:
        assert weights[::2].max() < weights[1::2].min()


@pytest.mark.parametrize("sources", [None, list("abcde") * 12])
def test_sparse_posterior_weights_rows_as_the_exact_one_does(sources):
    dataset = make_specimens([1, 20] * 30, sources=sources)
    model = fit_model(dataset, Recipe())
    data = TrainingData(dataset, model.encoder, model.encode(dataset.samples), model.scale)
    exact, sparse, rows = model.regressor, GaussianProcess.fit(data, 10), np.arange(45)
    assert sparse.predict(data.matrix) == pytest.approx(exact.predict(data.matrix), abs=0.01)
    exact, sparse = exact.condition_on_rows(data, rows), sparse.condition_on_rows(data, rows)
    assert sparse.predict(data.matrix) == pytest.approx(exact.predict(data.matrix), abs=0.01)


def test_intervals_cover_new_specimens():
    coverages = []
    for seed in range(20):
        model = train_model(make_specimens([8] * 40, 18, 4, seed), Recipe())
        test_set = make_specimens([8] * 300, 18, 4, seed + 100)
        _, lower, upper = model.predict_interval(test_set.samples)
        coverages.append(np.mean((lower <= test_set.target) & (test_set.target <= upper)))
    assert 0.85 < np.mean(coverages) < 0.95


@pytest.mark.parametrize("specimen_count", [6, 20, 200])
def test_inhomogeneous_specimens_are_suspect(specimen_count):
    dataset = set_stds(make_specimens([5] * specimen_count, within_std=11), [1, 4], [93, 64])
    rows = list_suspect_rows(dataset)
    assert [(row.index, row.kind) for row in rows] == [(1, "inhomogeneous"), (4, "inhomogeneous")]
    assert rows[0].reason.startswith("its readings scatter by 93.0 MPa")


@pytest.mark.parametrize("reading_count", [2, 3, 10])
def test_sampling_variation_of_the_scatter_is_not_suspect(reading_count):
    assert list_suspect_rows(make_specimens([reading_count] * 300)) == ()


def test_widespread_scatter_is_not_suspect():
    dataset = set_stds(make_specimens([5] * 30, within_std=10), slice(10), 70)
    assert list_suspect_rows(dataset) == ()


def test_confirmed_specimen_counts_in_full():
    dataset = set_stds(make_specimens([5] * 21, within_std=10), 1, 93)
    model = fit_model(replace(dataset, is_confirmed=np.arange(21) == 1), Recipe())
    assert model.row_weights[1] == pytest.approx(1, abs=0.02)


def test_parity_plot_shows_standard_errors():
    dataset = make_specimens([4] * 20)
    points = plot_parity(dataset, cross_validate(dataset, Recipe("ridge"), workers=1)).data[1]
    assert points.error_x.array == pytest.approx(dataset.reading_stds / 2)
