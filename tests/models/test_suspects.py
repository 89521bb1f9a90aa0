from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hea_core.chemistry.alloys import Alloys
from hea_core.design.experiments import next_batch
from hea_core.design.reliability import summarize_accuracy
from hea_core.figures.model_diagnostics import plot_parity
from hea_core.models.comparison import Plan, compare
from hea_core.models.leaderboard import leaderboard
from hea_core.models.model import fit_model, train_model
from hea_core.models.prediction import Support
from hea_core.models.recipe import Recipe
from hea_core.models.scale import TargetScale, get_error_quantity
from hea_core.models.splits import make_folds
from hea_core.models.suspects import describe_suspect_rows, list_suspect_rows
from hea_core.models.validation import cross_validate
from hea_core.papers.pipelines import build_film_study, strength_study
from hea_core.specifications.goals import Goal, find_incumbent
from hea_core.study import Study
from tests.models.synthetic import (
    ELEMENTS,
    compute_true_strength,
    make_dataset,
    make_linear_dataset,
    make_noisy_dataset,
    make_random_alloys,
)
from tests.tables.helpers import FIXTURE_DIRECTORY

DATASET = make_noisy_dataset(40)


def multiply_rows(dataset, rows, factor):
    target = dataset.target.copy()
    target[rows] *= factor
    return replace(dataset, target=target)


def get_suspect_indices(dataset):
    return [row.index for row in list_suspect_rows(dataset)]


def append_alloys(dataset, fractions, values):
    alloys = Alloys(ELEMENTS, np.vstack([dataset.alloys.fractions, fractions]))
    return make_dataset(alloys, [*dataset.target, *values])


@pytest.mark.parametrize("factor", [6, 10, 1000, 0.1, 0.001, 0, -1])
@pytest.mark.parametrize("row_count", [6, 12, 40, 400])
def test_gross_error_is_the_only_suspect(row_count, factor):
    dataset = make_noisy_dataset(row_count)
    assert get_suspect_indices(dataset) == []
    assert get_suspect_indices(multiply_rows(dataset, 3, factor)) == [3]


@pytest.mark.parametrize("factor", [3, 0.1])
def test_errors_at_the_edge_of_the_data_are_found(factor):
    for row in DATASET.alloys.fractions.argmax(axis=0).tolist():
        assert get_suspect_indices(multiply_rows(DATASET, row, factor)) == [row]


def test_several_errors_do_not_mask_each_other():
    dataset = multiply_rows(DATASET, [1, 7, 20, 33], np.array([10, 0.1, 100, 6]))
    assert get_suspect_indices(dataset) == [1, 7, 20, 33]


def test_error_is_found_within_the_range_of_the_other_values():
    dataset = make_linear_dataset(15, temperature_count=4, noise=10.0)
    dataset = replace(dataset, target=dataset.target**4 / 1e9)
    row = int(np.argsort(dataset.target)[-5])
    altered_dataset = multiply_rows(dataset, row, 0.1)
    assert altered_dataset.target[row] > dataset.target.min()
    assert get_suspect_indices(altered_dataset) == [row]


@pytest.mark.parametrize("factor", [1e4, 1e-4, -1])
def test_error_does_not_change_the_scale(factor):
    dataset = multiply_rows(make_noisy_dataset(7), 2, factor)
    assert TargetScale.fit(dataset, allow_square_root=True) == TargetScale("root", 0.0, 10_000.0)
    assert get_error_quantity(dataset).unit == "MPa"


def test_target_that_spans_decades_is_tested_by_its_logarithm():
    dataset = replace(DATASET, target=10 ** (DATASET.target / 100 - 15))
    assert get_suspect_indices(dataset) == []
    assert get_suspect_indices(multiply_rows(dataset, 5, 1e9)) == [5]


@pytest.mark.parametrize(
    ("fractions", "values"),
    [
        pytest.param([[0, 1, 0, 0]], [80], id="soft pure element"),
        pytest.param([[0.25] * 4] * 2, [2500, 2560], id="replicate"),
        pytest.param([[0.9, 0.04, 0.03, 0.03], [0.86, 0.06, 0.04, 0.04]], [1900, 1800], id="phase"),
    ],
)
def test_real_extremes_are_not_suspect(fractions, values):
    assert get_suspect_indices(append_alloys(DATASET, fractions, values)) == []


def test_only_test_at_a_high_temperature_is_not_suspect():
    target = multiply_rows(DATASET, 0, 0.1).target
    assert (
        get_suspect_indices(make_dataset(DATASET.alloys, target, temperature=[1600] + [25] * 39))
        == []
    )


@pytest.mark.parametrize("example", ["strength", "hardness", "films"])
def test_examples_have_no_suspect_rows(example, request):
    if example == "films":
        request.getfixturevalue("external_data_directory")
    dataset = Study.open(example).dataset
    for rows in (slice(None), *(train_rows for train_rows, _ in make_folds(dataset))):
        assert get_suspect_indices(dataset.take(rows)) == []


@pytest.mark.parametrize("build_study", [strength_study, build_film_study])
def test_papers_train_on_every_row_of_every_fold(build_study, external_data_directory):
    dataset = build_study().dataset
    folds = [fold for seed in range(10) for fold in make_folds(dataset, "rows", seed)]
    assert not any(list_suspect_rows(dataset.take(train_rows)) for train_rows, _ in folds)


def test_confirmed_row_counts_in_full():
    dataset = replace(multiply_rows(DATASET, 3, 6), is_confirmed=np.arange(40) == 3)
    model = fit_model(dataset, Recipe("ridge"))
    assert model.suspect_rows == ()
    assert model.row_weights.tolist() == [1] * 40
    assert find_incumbent(dataset, np.ones(40, bool), Goal()).value == dataset.target[3]


@pytest.mark.parametrize("algorithm", ["default", "ridge", "knn"])
def test_model_equals_one_trained_without_the_error(algorithm):
    model = train_model(multiply_rows(DATASET, 3, 6), Recipe(algorithm))
    clean_model = train_model(DATASET.take(np.arange(40) != 3), Recipe(algorithm))
    samples = make_noisy_dataset(50, seed=1).samples
    assert model.predict_interval(samples) == pytest.approx(clean_model.predict_interval(samples))
    assert np.flatnonzero(model.row_weights == 0).tolist() == [3]
    assert model.describe_lack_of_skill() is None
    assert model.find_nearest_rows(DATASET.samples.take(slice(9, 10)), 1).tolist() == [[9]]


def test_suspect_row_gives_no_support():
    row = int(DATASET.alloys.fractions[:, 0].argmax())
    sample = DATASET.samples.take(slice(row, row + 1))
    assert train_model(DATASET, Recipe("ridge")).classify_support(sample) == Support.INSIDE
    model = train_model(multiply_rows(DATASET, row, 10), Recipe("ridge"))
    assert model.classify_support(sample) != Support.INSIDE


def test_scores_include_suspect_rows_and_are_given_without_them():
    dataset = multiply_rows(DATASET, 3, 6)
    result = cross_validate(dataset, Recipe())
    assert result.rows.tolist() == list(range(40))
    assert result.rmse > 400
    assert result.drop_suspect_rows().rmse < 1.1 * cross_validate(DATASET, Recipe()).rmse
    summary = summarize_accuracy(train_model(dataset, Recipe()))
    assert not summary.is_weak
    assert "(39 rows, split by alloys; with the 1 suspect row, R² " in summary.text
    assert plot_parity(dataset, result).data[-1].x.tolist() == [dataset.target[3]]


def test_models_are_ranked_without_suspect_rows():
    plan = Plan(("mean", "ridge", "knn"))
    scores = leaderboard(compare(multiply_rows(DATASET, 3, 1000), plan, workers=1)).head(3)
    assert scores["rmse_without_suspects"].is_monotonic_increasing
    assert scores["tied_with_best"].tolist()[::2] == [True, False]
    assert "rmse_without_suspects" not in leaderboard(compare(DATASET, plan, workers=1))


def test_single_outlier_is_named_and_does_not_rank_first():
    study = Study.open(FIXTURE_DIRECTORY / "single_outlier.csv")
    [row] = study.model.suspect_rows
    assert (row.line, row.formula, row.kind) == (9, "Mo30Nb7Ta27W36", "gross_error")
    assert row.expected_value == pytest.approx(row.value / 6, rel=0.05)
    with pytest.warns(UserWarning, match=r"Mo30Nb7Ta27W36 \(row 9: 3,091 HV"):
        assert study.rank()["prediction (HV)"].max() < 560
    with pytest.warns(UserWarning, match="row 9"):
        study.predict("MoNbTaW")
    batch = next_batch(study.model)
    assert batch.incumbent.value == 536.1
    assert "row 9" in batch.candidates.warning


def test_warning_names_three_rows_and_counts_the_rest():
    rows = list_suspect_rows(multiply_rows(make_noisy_dataset(100), [1, 2, 3, 4, 5], 10))
    warning = describe_suspect_rows(rows, "Strength")
    assert warning.count("(row ") == 3
    assert "5 suspect values" in warning and "and 2 more" in warning


@given(
    st.lists(
        st.sampled_from([0.0, 1.0, 500.0, -3.0, 1e-12, 1e12]) | st.floats(0.01, 1e4),
        min_size=1,
        max_size=30,
    )
)
def test_any_values_leave_most_rows_trusted(values):
    with np.errstate(all="raise", under="ignore"):
        rows = list_suspect_rows(make_dataset(make_random_alloys(len(values)), values))
    assert len(rows) <= len(values) // 2
    assert all(np.isfinite(row.expected_value) for row in rows)


def test_noise_free_values_are_not_suspect():
    alloys = make_random_alloys(200)
    assert get_suspect_indices(make_dataset(alloys, compute_true_strength(alloys))) == []
