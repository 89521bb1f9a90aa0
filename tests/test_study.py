"""The methods of `Study`, on a synthetic table whose generating function is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from hea_core import HeaError, Limit, Objective, Recipe, Study
from hea_core.datasets.design_points import DesignPoint

STRENGTH, STRAIN = "Yield strength (MPa)", "Compressive strain (%)"


@pytest.fixture(scope="module")
def table():
    """W adds strength, Nb adds strain, and each kelvin removes 0.5 MPa."""
    rng = np.random.default_rng(3)
    fractions = rng.dirichlet([1.5] * 4, 60)
    temperatures = np.tile([25.0, 800.0], 30)
    _, nb, _, w = fractions.T
    frame = pd.DataFrame(100 * fractions, columns=["Mo (at%)", "Nb (at%)", "Ta (at%)", "W (at%)"])
    frame["Test temperature (°C)"] = temperatures
    frame[STRENGTH] = 1000 + 900 * w - 0.5 * temperatures + rng.normal(0, 20, 60)
    frame[STRAIN] = 5 + 40 * nb + rng.normal(0, 1, 60)
    return frame


@pytest.fixture(scope="module")
def study(table):
    return Study.open(table, target=STRENGTH)


@pytest.fixture
def run_command(run_cli, table, tmp_path):
    path = tmp_path / "table.csv"
    table.to_csv(path, index=False)
    return lambda name, *options: run_cli(name, path, "--target", STRENGTH, *options).table


def test_repr_summarises_study_without_training(study):
    untrained = replace(study, recipe=Recipe("lasso"))
    assert repr(untrained) == "<Study of table.csv: Yield strength (MPa), 60 rows, lasso model>"
    assert not untrained.has_trained_model


def test_repr_accepts_unreadable_table():
    assert "not readable" in repr(Study.open(pd.DataFrame({"Colour": ["red"]})))


def test_score_model_matches_parity_plot(study):
    scores = study.score_model(split="rows")
    assert scores["split"].tolist() == ["rows"]
    assert scores["rmse"][0] == pytest.approx(20, abs=8)
    points = max(study.plot_parity(split="rows").data, key=lambda trace: len(trace.x))
    rmse = np.sqrt(np.mean((np.array(points.x) - points.y) ** 2))
    assert rmse == pytest.approx(scores["rmse"][0], rel=1e-3)


def test_score_model_adds_holdout_row(study):
    scores = study.score_model(split="rows", holdout=0.2).set_index("split")
    assert scores["rows"].to_dict() == {"rows": 48, "final hold-out": 12}


def test_compare_models_matches_command(study, run_command):
    scores = study.compare_models(["ridge", "lasso"], features="fractions", seed=2)
    expected = run_command(
        "compare", "--models", "ridge,lasso", "--features", "fractions", "--seed", 2
    )
    assert scores["model"].tolist() == expected["model"].tolist()
    np.testing.assert_allclose(scores["rmse"], expected["rmse"], rtol=1e-5)
    assert scores["r2"].min() > 0.95


def test_select_features_finds_generating_element(study, run_command):
    selection = study.select_features("forward", pool="fractions", nested=True)
    assert "x_W" in selection["features"][0]
    expected = run_command("select", "--method", "forward", "--pool", "fractions", "--nested")
    np.testing.assert_allclose(selection["nested_rmse"], expected["nested_rmse"], rtol=1e-5)


def test_shap_values_sum_to_prediction(study):
    conditions = {"temperature": 800}
    explanation = study.explain_predictions("MoNbTaW", conditions)
    total = explanation["base (MPa)"] + explanation.filter(like="SHAP of").sum(axis=1)
    np.testing.assert_allclose(total, study.predict("MoNbTaW", conditions)["prediction"])


def test_explanation_and_beeswarm_cover_measurements(study):
    ridge = replace(study, recipe=Recipe("ridge", features=("x_W", "temperature")))
    assert len(ridge.explain_predictions()) == 60
    assert max(len(trace.x) for trace in ridge.plot_shap_values().data) == 60


def test_predict_frame_preserves_index_conditions_and_invalid_rows(study):
    frame = pd.DataFrame(
        {"formula": ["MoNbTaW", "Madeupstuff", "MoNbTaW"], "temperature": [25, 25, None]},
        index=[7, 3, 5],
    )
    with pytest.warns(UserWarning) as caught_warnings:
        predictions = study.predict(frame, {"temperature": 800})
    assert {warning.filename for warning in caught_warnings} == {__file__}
    assert predictions.index.tolist() == [7, 3, 5]
    np.testing.assert_allclose(predictions["prediction"], [1212, np.nan, 825], atol=30)
    assert "not a formula" in predictions["status"][3]


@pytest.mark.parametrize("index", [["a", "b", "c"], pd.Index(["a", "b", "c"], name="formula")])
@pytest.mark.filterwarnings("ignore:Columns left out")
def test_predict_frame_aligns_rows_after_blank_and_multiline_rows(study, index):
    frame = pd.DataFrame(
        {"formula": ["MoW", None, "NbTa"], "Remark": ["x\ny\nz", None, "x"]}, index
    )
    predictions = study.predict(frame)
    assert predictions["formula"].fillna("").to_dict() == {"a": "MoW", "b": "", "c": "NbTa"}


def test_predict_limits_give_feasibility_probability(study):
    formula = study.dataset.alloys.formulas()[1]  # Measured at 800 °C.
    lower = study.predict(formula, {"temperature": 800})["lower"][0]
    limits = {"prediction@800": Limit(low=lower), f"{STRAIN}@800": Limit(low=1)}
    predictions = study.predict(formula, {"temperature": 25}, limits=limits)
    assert predictions["feasibility_probability"][0] == pytest.approx(0.95, abs=0.005)


def test_rank_goal_matches_ranking_plot(study):
    choices = {"goal": "minimise", "step": 10, "top": 4}
    with pytest.warns(UserWarning, match="cannot tell these 4 alloys apart"):
        ranking, figure = study.rank(**choices), study.plot_ranking(**choices)
    assert ranking["W (at%)"][0] == 0
    plotted_values = np.concatenate([trace.y for trace in figure.data])
    assert np.isclose(plotted_values, ranking["prediction (MPa)"][0], rtol=1e-4).any()


def test_pareto_front_matches_command_and_plot(study, run_command):
    front = study.compute_pareto_front(["max:prediction@800", STRAIN], step=10)
    options = ("--objective", "max:prediction@800", "--objective", STRAIN, "--step", 10)
    assert front["formula"].tolist() == run_command("rank", *options)["formula"].tolist()
    assert front["Nb (at%)"].iloc[-1] > front["Nb (at%)"].iloc[0]
    figure = study.plot_pareto_front([Objective("prediction@800"), STRAIN], step=10)
    assert figure.layout.yaxis.title.text.startswith("Yield strength at 800 °C")


def test_suggest_experiments_matches_command(study, run_command):
    batch = study.suggest_experiments(3, spacing=20, step=10, ingot_grams=50)
    expected = run_command("rank", "--next", 3, "--spacing", 20, "--step", 10)
    assert batch["formula"].tolist() == expected["formula"].tolist()
    np.testing.assert_allclose(batch.filter(regex=r"^[A-Z].? \(g\)").sum(axis=1), [50] * 3, 1e-4)


def test_add_measurements_from_frame_updates_dataset_and_batch(study):
    planned = replace(study, batch=(DesignPoint({"Mo": 0.5, "W": 0.5}, {"temperature": 800.0}),))
    results = pd.DataFrame({"formula": ["MoW"], "temperature": [800], STRENGTH: [1040]})
    updated = planned.add_measurements(results)
    assert (len(study.dataset), len(updated.dataset), updated.batch) == (60, 61, ())
    assert updated.dataset.target[-1] == 1040
    assert updated.dataset.samples.conditions["temperature"][-1] == 800
    with pytest.raises(HeaError, match="already in the data"):
        updated.add_measurements(results)


def test_add_measurements_from_file_converts_unit_and_reports_assumption(study, tmp_path):
    path = tmp_path / "results.csv"
    path.write_text("Alloy,YS (GPa)\nMoW,1.04\n")
    with pytest.warns(UserWarning, match="Converted from GPa|is taken as 800"):
        updated = study.add_measurements(path, {"temperature": 800}, column="YS (GPa)")
    assert updated.dataset.target[-1] == pytest.approx(1040)
    assert updated.dataset.samples.conditions["temperature"][-1] == 800


def test_write_report_writes_html(study, tmp_path):
    ridge = replace(study, recipe=Recipe("ridge"), search=replace(study.search, step=10))
    html = ridge.write_report(str(tmp_path / "report.html")).read_text("utf-8")
    assert "learned from 60 values of Yield strength (MPa)" in html


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda study: study.score_model(split="publications"), "whole publications"),
        (lambda study: study.compare_models("magic"), "no model called 'magic'"),
        (lambda study: study.explain_predictions(conditions={"temperature": 25}), "`formulas`"),
        (lambda study: study.predict("MoW", limits={"weight": Limit(1)}), "no property 'weight'"),
        (lambda study: study.rank(goal="best"), "maximise, minimise or a number"),
        (lambda study: study.compute_pareto_front("density"), "two or three"),
        (lambda study: study.compute_pareto_front(top=3), "search option 'top'"),
        (lambda study: study.suggest_experiments(limits={"density": Limit(high=3)}), "Relax"),
        (
            lambda study: study.add_measurements(pd.DataFrame({"formula": ["MoW"], "y": [1.5]})),
            "Set `column`",
        ),
        (lambda study: study.write_report("measurements.csv"), "must end in .html"),
    ],
)
def test_invalid_argument_raises_with_cause(study, call, message):
    with pytest.raises(HeaError, match=message):
        call(study)
