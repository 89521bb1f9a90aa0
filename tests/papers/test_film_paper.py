import re

import numpy as np
import pytest
from scipy import stats

from hea_core.chemistry.formula import parse_formulas
from hea_core.datasets.design_points import DesignPoint
from hea_core.design.maps import evaluate_map
from hea_core.design.readout import compute_readout
from hea_core.models import published_recipes
from hea_core.models.comparison import Plan, compare
from hea_core.papers import film_scores, film_sensitivity
from hea_core.papers.figures import plot_residual_histogram
from hea_core.papers.pipelines import build_film_study, cross_validate_study
from hea_core.persistence import study_file
from hea_core.progress import ignore_progress


def test_twenty_descriptor_ridge_matches_published_rmse(film_paper):
    assert len(build_film_study().dataset) == 300
    random_row = film_paper["headline"]["Ridge on all 20, random rows"]
    assert random_row["rmse"].reproduced.number == pytest.approx(0.41, abs=0.015)
    assert (random_row.verdict, random_row.reason) == ("agrees", "")
    grouped_row = film_paper["headline"]["Ridge on all 20, regions held out"]
    assert grouped_row["rmse"].reproduced.number > 1.2 * random_row["rmse"].reproduced.number


def test_deserialized_pipeline_matches_reported_rmse(film_paper):
    study = study_file.deserialize_study(study_file.serialize_study(build_film_study())).study
    assert study.recipe.features == ("delta_G", "Lambda", "Omega")
    assert (
        cross_validate_study(study).rmse
        == film_paper["ridge"]["10 folds"]["rmse"].reproduced.number
    )


def test_algorithm_scores_use_nested_tuning(film_paper, monkeypatch):
    monkeypatch.setattr(published_recipes, "FILM_PAPER_ALGORITHMS", ("tree", "ridge", "knn"))
    section = film_scores.reproduce_algorithm_scores(build_film_study(), ignore_progress)
    errors = [row["rmse"].reproduced.number for row in section.rows]
    assert errors == sorted(errors)
    assert f"Best here: {section.rows[0].name};" in section.method
    assert section["Decision tree"]["rmse"].published.number == 0.4411
    random_row, _, grouped_row, _ = film_paper["headline"].rows
    assert section["Ridge"]["rmse"] == random_row["rmse"]
    assert section["Ridge"]["grouped_rmse"].reproduced == grouped_row["rmse"].reproduced


def test_variants_include_baseline_and_vary_rmse_and_signs(film_paper):
    cells = [finding.reproduced for row in film_paper["tables"].rows for finding in row.findings]
    errors = [cell.number for cell in cells]
    assert len(set(errors)) == 16
    assert errors[0] == pytest.approx(film_paper["ridge"]["10 folds"]["rmse"].reproduced.number)
    assert (min(errors), max(errors)) == pytest.approx((0.41, 0.54), abs=0.01)
    assert len({cell.text for cell in cells}) > 1
    assert f"{min(errors):.3f} to {max(errors):.3f} GPa" in film_paper["ridge"].rows[0].reason


def test_shap_signs_match_coefficients_and_reasons_count_variants(film_paper):
    study = build_film_study()
    variants = film_sensitivity.evaluate_variants(study.dataset, study.recipe).values()
    rows = zip(film_paper["shap"].rows, study.model.regressor.estimator.coef_, strict=True)
    for (row, slope), (key, sign) in zip(
        rows, film_sensitivity.PUBLISHED_SIGNS.items(), strict=True
    ):
        assert np.sign(row["shap"].reproduced.number) == np.sign(slope)
        assert (row.verdict == "agrees") == (np.sign(slope) == sign)
        match_count = sum(variant.signs[key] == sign for variant in variants)
        assert row.verdict == "agrees" or f"{match_count or 'None'} of 16" in row.reason


def test_tantalum_hardens_only_when_replacing_niobium(film_paper):
    section = film_paper["elements"]
    verdicts = {row.name: row.verdict for row in section.rows}
    assert verdicts == {"W": "agrees", "Ta": "differs", "Nb": "agrees", "Mo": ""}
    assert section["Ta"]["r"].reproduced.number < 0
    signs = re.findall(r"([+−])[\d.]+ GPa in place of (\w+)", section["Ta"].reason)
    assert sorted(signs) == [("+", "Nb"), ("−", "Mo"), ("−", "W")]


def test_dbscan_improves_rmse_by_excluding_hard_films_from_scoring(film_paper):
    baseline_row, minmax_row, standardized_row, inlier_row = film_paper["dbscan"].rows
    counts = [
        row["films"].reproduced.number
        for row in (baseline_row, minmax_row, standardized_row, inlier_row)
    ]
    assert counts == [311, 311, 300, 300]
    assert (minmax_row.verdict, standardized_row.verdict) == ("differs", "agrees")
    assert "11 films, among them 6 of the 10 hardest" in standardized_row.reason
    assert inlier_row["rmse"].reproduced.number == pytest.approx(
        standardized_row["rmse"].reproduced.number, abs=0.02
    )


def test_residual_moments_match_scipy(film_paper):
    section = film_paper["residuals"]
    validation = section.validated_models[0].validation
    errors = validation.measured - validation.predicted
    expected = [errors.mean(), stats.skew(errors), stats.kurtosis(errors, fisher=False)]
    assert [row["moment"].reproduced.number for row in section.rows] == pytest.approx(expected)
    chart = plot_residual_histogram(section.validated_models)
    assert [sum(bars.y) for bars in chart.data] == [300, 300]


def test_selection_methods_match_published_rmse(film_paper):
    rows = film_paper["selection"].rows
    assert [row["rmse"].is_reproduced for row in rows] == [True] * 5
    assert film_paper["selection"]["Backward"]["features"].published.text == "G, δG, Ω, Λ"
    assert sum(row["nested"].reproduced.number - row["rmse"].reproduced.number for row in rows) > 0


def test_every_difference_has_reason(film_paper):
    rows = [row for section in film_paper.values() for row in section.rows]
    differing_rows = [row for row in rows if row.verdict == "differs"]
    assert differing_rows
    assert [row.name for row in differing_rows if not row.reason] == []


def test_model_comparison_matches_reproduced_ridge_rmse(films, film_paper):
    (entry,) = compare(films.dataset, Plan(("film_paper",))).entries
    expected_rmse = film_paper["headline"]["Ridge on δG, Λ, Ω, regions held out"][
        "rmse"
    ].reproduced.number
    assert entry.card.primary.rmse == pytest.approx(expected_rmse)


def test_displayed_descriptors_are_standard_with_printed_recipe(external_data_directory):
    catalog, alloy = build_film_study().build_catalog(), parse_formulas(["MoNbTaW"])
    readout = compute_readout(catalog, DesignPoint(alloy.get_composition(0)), headers=())
    assert readout["dH_mix"].value == pytest.approx(-6.5)
    assert evaluate_map(catalog, "dH_mix", alloy, {}).value == pytest.approx([-6.5])
