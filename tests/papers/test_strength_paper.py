from dataclasses import replace

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from xgboost import XGBRegressor

from hea_core.chemistry.formula import parse_formulas
from hea_core.datasets.added_measurements import Measurement
from hea_core.models.recipe import Recipe
from hea_core.models.splits import make_folds
from hea_core.papers import strength_alloys
from hea_core.papers.figures import plot_parity_panels
from hea_core.papers.pipelines import strength_study
from hea_core.papers.published_results import STRENGTH_PAPER
from hea_core.persistence import study_file
from hea_core.progress import ignore_progress


def test_xgboost_matches_published_score_only_with_random_split(strength_paper):
    random_row, merged_row, alloy_row, system_row = strength_paper["headline"].rows
    assert random_row["r2"].published.number == 0.87
    assert random_row["r2"].reproduced.number == pytest.approx(0.87, abs=0.02)
    assert merged_row.name == "XGBoost, 55 copies merged"
    for grouped_row in (alloy_row, system_row):
        assert grouped_row["rmse"].reproduced.number > 1.3 * random_row["rmse"].reproduced.number
        assert grouped_row.verdict == ""


def test_rmse_matches_direct_xgboost_pipeline(strength_paper):
    study = strength_study()
    dataset = study.dataset
    inputs = study.model.encode(dataset.samples)
    assert inputs.shape == (450, 17)
    settings = {"learning_rate": 0.093, "subsample": 0.693, "colsample_bytree": 0.509}
    errors = []
    for seed in range(10):
        predicted = np.empty(len(dataset))
        for train, test in make_folds(dataset, "rows", seed):
            booster = XGBRegressor(
                n_estimators=200, max_depth=3, n_jobs=1, random_state=seed, **settings
            )
            model = make_pipeline(MinMaxScaler(), booster).fit(inputs[train], dataset.target[train])
            predicted[test] = model.predict(inputs[test]).clip(0)
        errors.append(np.sqrt(np.mean((predicted - dataset.target) ** 2)))
    row = strength_paper["headline"].rows[0]
    assert row["rmse"].reproduced.number == pytest.approx(np.mean(errors), rel=1e-3)
    assert f"from {min(errors):.0f} to {max(errors):.0f} MPa" in strength_paper["headline"].method


def test_algorithms_are_sorted_by_rmse_with_published_scores(strength_paper):
    section = strength_paper["algorithms"]
    errors = [row["rmse"].reproduced.number for row in section.rows]
    assert len(set(errors)) == 9
    assert errors == sorted(errors)
    published = {r.name: r["rmse"].published.number for r in section.rows if r["rmse"].published}
    assert published == {"XGBoost": 195.53, "Linear regression": 341.78}


def test_default_model_uses_same_rows_and_folds(strength_paper):
    section = strength_paper["algorithms"]
    _, reproduced, default = (model.validation for model in section.validated_models)
    assert {recipe.algorithm for recipe in default.recipes} == {"default"}
    np.testing.assert_array_equal(reproduced.measured, default.measured)
    np.testing.assert_array_equal(reproduced.fold_indices, default.fold_indices)
    assert section["XGBoost"]["grouped_rmse"].default.number == default.rmse
    chart = plot_parity_panels(section.validated_models)
    np.testing.assert_array_equal(chart.data[-1].y, default.predicted)


def test_melting_point_correlates_with_density_and_temperature_ranks_first(strength_paper):
    assert strength_paper["correlation"].rows[0]["r"].reproduced.number == pytest.approx(
        0.96, abs=0.01
    )
    temperature = strength_paper["shap"].rows[0]
    assert temperature["rank"].reproduced.number == temperature["rank"].default.number == 1
    assert temperature["shap"].reproduced.number == pytest.approx(405, rel=0.05)


def test_listed_alloys_are_predicted_only_with_matching_measurement(strength_paper):
    section = strength_paper["listed"]
    matched_rows = [row for row in section.rows if row["error"].reproduced]
    names = [row.name for row in matched_rows]
    assert names == ["TiZrHfVNb", "TiZrHfTaMo", "NbTaMoW", "Mean of these 3"]
    errors = [row["error"].reproduced.number for row in matched_rows]
    assert errors[-1] == pytest.approx(np.mean(errors[:-1]))
    assert matched_rows[-1]["error"].published.number == pytest.approx((0.75 + 6.66 + 8.13) / 3)
    assert "all 12 of its rows are held out" in section["NbTaMoW"].reason
    assert (
        section["NbTaMoW"]["seen_error"].reproduced.number
        < section["NbTaMoW"]["error"].reproduced.number / 2
    )
    assert "Most of the gap closes" in section["NbTaMoW"].reason
    assert [row.reason.startswith("Not matched") for row in section.rows].count(True) == 5


@pytest.mark.parametrize(
    ("key", "formula", "expected_reason"),
    [
        ("listed", "NbTaMoW", "all 13 of its rows are held out"),
        ("cast", "Ti27.5Zr26.5Nb25.5Ta8.5Al12", "held out"),
    ],
)
def test_prediction_ignores_measurements_of_same_alloy(
    strength_paper, key, formula, expected_reason
):
    study, alloy = strength_study(), parse_formulas([formula])
    outlier = Measurement(
        composition=dict(zip(alloy.elements, alloy.fractions[0].tolist(), strict=True)),
        conditions={"temperature": 25.0, "processing": "CAST"},
        target=study.dataset.quantity.key,
        value=3000.0,
    )
    build_section = (
        strength_alloys.reproduce_listed_alloys
        if key == "listed"
        else strength_alloys.reproduce_cast_alloy
    )
    before, after = (
        strength_paper[key][formula],
        build_section(replace(study, added=(outlier,)), ignore_progress)[formula],
    )
    assert after["predicted"].reproduced == before["predicted"].reproduced
    assert after["predicted"].default.number == pytest.approx(before["predicted"].default.number)
    assert expected_reason in after.reason
    assert expected_reason not in before.reason


def test_cast_alloy_is_unseen_and_matches_study_prediction(strength_paper):
    (row,) = strength_paper["cast"].rows
    assert row.reason.startswith("Not in the training rows.")
    study = study_file.deserialize_study(study_file.serialize_study(strength_study())).study
    assert study == strength_study()
    predicted = study.predict([row.name])["prediction"][0]
    assert row["predicted"].reproduced.number == pytest.approx(predicted)
    assert row["error"].reproduced.number == pytest.approx(100 * abs(predicted - 1356) / 1356)


def test_every_difference_has_reason(strength_paper):
    rows = [row for section in strength_paper.values() for row in section.rows]
    differing_rows = [row for row in rows if row.verdict == "differs"]
    assert differing_rows
    assert [row.name for row in differing_rows if not row.reason] == []


def test_training_excludes_duplicates_of_listed_measurement(monkeypatch):
    training_datasets = []

    def record_fit(dataset, recipe):
        training_datasets.append(dataset)
        return original_fit(dataset, Recipe("mean"))

    original_fit, study = strength_alloys.fit_model, strength_study()
    monkeypatch.setattr(strength_alloys, "fit_model", record_fit)
    (record,) = (a for a in STRENGTH_PAPER["listed"]["alloys"] if a["formula"] == "TiZrHfTaMo")
    strength_alloys._build_alloy_row(study, record)
    # Three of this alloy's eleven rows are the same test.
    assert {len(study.dataset) - len(dataset) for dataset in training_datasets} == {3, 11}
