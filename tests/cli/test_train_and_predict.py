"""`train` and `predict`, and the behaviour that all commands share."""

from dataclasses import replace

import numpy as np
import pytest

from hea_core.models.recipe import Recipe
from hea_core.persistence.study_file import load_study, save_study
from hea_core.study import Study
from tests.samples import make_synthetic_study, make_synthetic_table

COLUMNS = ["formula", "prediction", "lower", "upper", "support"]


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_saved_study_predicts_and_ranks_without_its_source_file(run_cli, tmp_path, suffix):
    data, study_path = tmp_path / f"mine.{suffix}", tmp_path / "mine.hea"
    getattr(make_synthetic_table(), "to_csv" if suffix == "csv" else "to_excel")(data, index=False)
    assert run_cli("train", data, "--out", study_path).code == 0
    data.unlink()

    table = run_cli("predict", study_path, "Mo30Nb20Ta20W30", "MoNbTaW").table
    assert list(table.columns[:5]) == COLUMNS
    assert table["formula"].tolist() == ["Mo30Nb20Ta20W30", "MoNbTaW"]
    np.testing.assert_allclose(table["prediction"], [530, 500], atol=12)
    expected = make_synthetic_study().predict(table["formula"])
    np.testing.assert_allclose(table[COLUMNS[1:4]], expected[COLUMNS[1:4]], rtol=1e-5)

    ranking = run_cli("rank", study_path, "--step", 5, "--top", 3).table
    assert list(ranking.columns[:10]) == ["rank", "Mo", "Nb", "Ta", "W", *COLUMNS]
    assert ranking["prediction"].is_monotonic_decreasing


def test_train_saves_requested_algorithm(run_cli, tmp_path):
    result = run_cli("train", "hardness", "--model", "ridge", "--out", tmp_path / "ridge.hea")
    assert "Target: Hardness (HV). Conditions: Processing." in result.err
    assert "Merge copied rows: 11 of 485 rows." in result.err
    assert load_study(tmp_path / "ridge.hea").recipe.algorithm == "ridge"


def test_predict_file_preserves_order_conditions_and_invalid_rows(run_cli, tmp_path, strength):
    list_path = tmp_path / "list.csv"
    list_path.write_text(
        "Alloy,Temperature (C)\nMoNbTaW,1000\nMadeupstuff,25\nHfNbTaTiZr,\nMoNbTaW,1000\n"
    )
    table = run_cli("predict", "strength", "--file", list_path, "--temperature", 600).table
    expected_at_1000 = strength.predict("MoNbTaW", {"temperature": 1000})["prediction"][0]
    expected_at_600 = strength.predict("HfNbTaTiZr", {"temperature": 600})["prediction"][0]
    np.testing.assert_allclose(
        table["prediction"],
        [expected_at_1000, np.nan, expected_at_600, expected_at_1000],
        rtol=1e-5,
    )
    assert table["formula"][1] == "Madeupstuff"
    assert "not a formula" in table["status"][1]


@pytest.fixture(scope="module")
def custom_conditions_study_path(tmp_path_factory):
    table = make_synthetic_table()
    table["Grain size (μm)"] = np.resize([10, 50, 50, 100], len(table))
    table["Annealing T (K)"] = np.resize([1273.15, 1473.15, 1473.15], len(table))
    table["Hardness (HV)"] -= table["Grain size (μm)"]
    study = Study.open(table, roles={"Grain size (μm)": "condition", "Batch": "condition"})
    study_path = tmp_path_factory.mktemp("own") / "own.hea"
    save_study(replace(study, recipe=Recipe("ridge")), study_path)
    return study_path


@pytest.fixture
def predict_list(run_cli, tmp_path, custom_conditions_study_path):
    def run_predict(text, *options):
        (tmp_path / "list.csv").write_text(text, encoding="utf-8")
        return run_cli(
            "predict", custom_conditions_study_path, "--file", tmp_path / "list.csv", *options
        )

    return run_predict


def test_predict_file_reads_custom_conditions(predict_list):
    table = predict_list(
        "Alloy,grain_size,Batch,Annealing T (°C)\n"
        "MoNbTaW,10,b 2,1000\nMoNbTaW,100,B2,1000\nMoNbTaW,coarse,B1,\nMoNbTaW,,,\n"
    ).table
    assert table["formula"].tolist() == ["MoNbTaW"] * 4
    assert table["prediction"][0] - table["prediction"][1] == pytest.approx(90, abs=15)
    # No B0 row was annealed at the most common temperature, so B0 is not the default.
    assert table["Batch"][[0, 1, 3]].tolist() == ["B2", "B2", "B1"]
    np.testing.assert_allclose(table["Annealing T (K)"], [1273.15, 1273.15, np.nan, 1473.15])
    assert "'coarse' is not a number" in table["status"][2]


def test_predict_file_reports_assumed_and_unused_conditions(predict_list):
    result = predict_list("Alloy,T (K)\nMoNbTaW,1000\n", "--condition", "batch=B1")
    assert "does not give Grain size (μm): 50 is used" in result.err
    assert "trained without 'T (K)'" in result.err
    assert "Batch" not in result.err


def test_predict_file_reports_unmeasured_category_as_outside(predict_list):
    result = predict_list("Alloy,Batch\nMoNbTaW,B7\n")
    assert "No measured row has Batch 'B7'. Measured: B0, B1, B2." in result.err
    assert result.table["support"][0] == "outside"


def test_predict_file_accepts_base_element_and_unmeasured_element(predict_list):
    table = predict_list("Hf,Ti\n10,1\n", "--base", "Nb", "--basis", "at").table
    assert table.loc[0, ["at_percent", "support"]].tolist() == ["Hf10Ti1Nb89", "outside"]


def test_predict_file_excludes_target_column_from_composition(predict_list):
    table = predict_list("Mo,Nb,Y\n50,49,1\n", "--target", "Y", "--basis", "at").table
    assert table["at_percent"][0] == "Mo50.51Nb49.49"
    assert predict_list("Alloy\nMoNb\n", "--target", "Hardness (HV)").code == 0


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("Alloy\nMoNbX\nfoo\n", (), "No row can be read. Line 2"),
        ("Alloy,Grain size (nm)\nMoNb,10\n", (), "is in nm"),
        ("Alloy\nMoNb\n", ("--target", "Toughness"), "no column 'Toughness'"),
        ("Alloy\nMoNb\n", ("--sheet", "Two"), "no sheet 'Two'"),
        ("Mo,Nb\n20,80\n", (), "--basis"),
    ],
)
def test_predict_file_rejects_invalid_table(predict_list, text, options, cause):
    result = predict_list(text, *options)
    assert (result.code, result.out) == (2, "")
    assert cause in result.err


def test_predict_classifies_support_of_films(run_cli, films):
    table = run_cli("predict", "films", "Mo30Nb44Ta13W13", "W", "Mo20Nb36Ta24W20").table
    assert table["support"].tolist() == ["outside", "outside", "inside"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("predict", "strength"), "either formulas"),
        (("predict", "strength", "MoNbX"), "X"),
        (("predict", "hardness", "MoNb", "--temperature", 800), "condition 'temperature'"),
        (("predict", "strength", "MoNb", "--temperature", -300), "absolute zero"),
        (("predict", "strength", "MoNb", "--temperature", "nan"), "must be a number"),
        (("predict", "strength", "MoNb", "--condition", "processing=baked"), "CAST"),
        (("predict", "strength", "MoNb", "--target", "Toughness"), "no column 'Toughness'"),
        (("predict", "absent.hea", "MoNb"), "absent.hea"),
        (("train", "absent.csv", "--out", "x.hea"), "absent.csv"),
        (("train", "strength", "--out", "measurements.csv"), ".hea"),
        (("train", "strength", "--out", "absent/x.hea"), "Cannot write"),
        (("train", "strength", "--model", "magic", "--out", "x.hea"), "ridge"),
    ],
)
def test_user_error_exits_2_and_names_cause(run_cli, arguments, cause):
    result = run_cli(*arguments)
    assert (result.code, result.out) == (2, "")
    assert cause in result.err


@pytest.mark.parametrize(
    "command",
    [
        ("inspect",),
        ("compare", "--models", "ridge"),
        ("select", "--method", "forward"),
        ("rank", "--step", 10),
        ("predict", "Nb90Hf5Ti5"),
    ],
)
def test_every_command_accepts_reading_options(run_cli, tmp_path, command):
    rows = [f"{i},{i * 7 % 11},{600 + i % 3 * 200},{400 + 9 * i}" for i in range(1, 21)]
    data = tmp_path / "additions.csv"
    data.write_text("\n".join(["Hf,Ti,T,YS (MPa)", *rows]))
    arguments = (command[0], data, *command[1:], "--base", "Nb", "--basis", "wt")
    assert "--unit" in run_cli(*arguments).err
    assert "the columns are 'Hf'" in run_cli(*arguments, "--unit", "Temp=K").err
    assert run_cli(*arguments, "--unit", "T=K").code == 0


def test_predict_does_not_apply_formula_basis_to_training_table(run_cli, tmp_path):
    data = tmp_path / "bare.csv"
    data.write_text("\n".join(["W,Ti,HV", *(f"{w},{100 - w},{5 * w}" for w in range(10, 99, 5))]))
    result = run_cli("predict", data, "W-20Ti", "--basis", "wt")
    assert (result.code, result.out) == (2, "")
    assert "give them to `train` first" in result.err
    table = run_cli("predict", data, "W60Ti40", "--basis", "at").table
    assert table["prediction"][0] == pytest.approx(300, abs=3)


def test_predict_file_requires_temperature_unit_for_kelvin_study(run_cli, tmp_path):
    rows = [f"Mo{w}W{100 - w},{t},{2000 - t}" for w in range(20, 90, 10) for t in (600, 900, 1200)]
    data, study_path = tmp_path / "hot.csv", tmp_path / "hot.hea"
    data.write_text("\n".join(["Alloy,T,YS (MPa)", *rows]))
    run_cli("train", data, "--unit", "T=K", "--out", study_path)
    assert "could be °C, K or °F" in run_cli("predict", study_path, "--file", data).err
    table = run_cli("predict", study_path, "--file", data, "--unit", "T=K").table
    np.testing.assert_allclose(table["prediction"][:3], [1400, 1100, 800], atol=10)


def test_predict_file_uses_target_option(run_cli):
    strain = "Compressive strain (%)"
    table = run_cli("predict", "strength", "--file", "strength", "--target", strain).table
    assert set(table["target"]) == {strain}


def test_train_with_other_algorithm_preserves_other_recipe_fields(run_cli, tmp_path):
    study_path = tmp_path / "mine.hea"
    save_study(replace(make_synthetic_study(), recipe=Recipe(form="printed", seed=3)), study_path)
    run_cli("train", study_path, "--model", "ridge", "--out", study_path)
    assert load_study(study_path).recipe == Recipe("ridge", form="printed", seed=3)
