import pandas as pd
import pytest

from hea_core.study import Study
from tests.laboratory import BUTTONS_PATH, SECOND_BATCH_PATH

COLUMNS = ["formula", "prediction", "lower", "upper", "support", "measured", "residual"]


def test_validate_compares_new_specimens_without_training(run_cli):
    result = run_cli("validate", BUTTONS_PATH, "--file", SECOND_BATCH_PATH)
    table = result.table
    expected = Study.open(BUTTONS_PATH).predict(table["formula"].tolist())["prediction"]
    assert table.columns[:7].tolist() == COLUMNS
    assert table["prediction"].tolist() == pytest.approx(expected.tolist())
    assert table["residual"].tolist() == pytest.approx((expected - [576.4, 558.2]).tolist())
    rmse = (table["residual"] ** 2).mean() ** 0.5
    assert f"New measurements: 2. RMSE: {rmse:.1f} HV." in result.err


def test_validate_flags_training_rows_and_converts_units(run_cli, tmp_path):
    rows = {"Alloy": ["MoNbTaW", "MoNbTa", "Qq"], "Hardness (GPa)": [4.4816, 9.80665, 5]}
    pd.DataFrame(rows).to_csv(path := tmp_path / "new.csv", index=False)
    result = run_cli("validate", BUTTONS_PATH, "--file", path)
    assert result.table["measured"].tolist() == pytest.approx([457, 1000], abs=0.2)
    assert result.table["in_training"].tolist() == [True, False]
    assert "Within the 90% interval: 0 of 1." in result.err
    assert "Line 4 is left out" in result.err


@pytest.mark.parametrize("text", ["Alloy\nMoNbTaW", "Alloy,Density (g/cm3)\nMoNbTaW,13.6"])
def test_validate_requires_measurements_of_the_target(run_cli, tmp_path, text):
    (path := tmp_path / "new.csv").write_text(text)
    assert run_cli("validate", BUTTONS_PATH, "--file", path).code == 2


@pytest.mark.parametrize(
    ("header", "is_kept"),
    [("Hardness (HV)", True), ("HV", True), ("Measured", True), ("Predicted hardness (HV)", False)],
)
def test_predict_keeps_the_measured_column(run_cli, tmp_path, header, is_kept):
    (path := tmp_path / "list.csv").write_text(f"Alloy,{header}\nMoNbW,500\nNbTaV,\nQq,400")
    table = run_cli("predict", BUTTONS_PATH, "--file", path).table
    assert table["prediction"].notna().tolist() == [True, True, False]
    assert ("measured" in table) == is_kept
    if is_kept:
        assert table["measured"][:2].fillna(0).tolist() == [500, 0]
        assert table["residual"][0] == pytest.approx(table["prediction"][0] - 500)
