import numpy as np
import pytest

from hea_core.chemistry.descriptors import DESCRIPTORS, RADIUS_TABLES


def test_describe_outputs_one_row_per_formula_in_order(run_cli):
    result = run_cli("describe", "MoNbTaW", "Mo0,5W", "monbtaw", "NbC")
    assert list(result.table.columns) == ["formula", *DESCRIPTORS, "at_percent", "status"]
    assert list(result.table.formula) == ["MoNbTaW", "Mo0,5W", "monbtaw", "NbC"]
    assert list(result.table.dH_mix) == [-6.5, 0, -6.5, 0]
    assert result.table.at_percent[1] == "Mo33.33W66.67"
    assert result.table.Omega[1] == np.inf
    assert "leave out C" in result.err


def test_describe_applies_form_radii_and_basis(run_cli):
    assert run_cli("describe", "MoNbTaW", "--form", "printed").table.dH_mix[0] == -3.25
    misfits = {run_cli("describe", "MoNb", "--radii", r).table.delta_r[0] for r in RADIUS_TABLES}
    assert len(misfits) == len(RADIUS_TABLES)
    weight_table = run_cli("describe", "Nb-10Hf-1Ti", "--basis", "wt").table
    assert weight_table.VEC[0] == pytest.approx(4.92568, abs=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["MoNbTaW", "MoNbX"], "unknown element X"),
        (["Nb-10Hf-1Ti"], "at% or wt%"),
        ([], "Give either"),
        (["MoW", "--file", "strength"], "Give either"),
        (["--file", "missing.csv"], "missing.csv"),
    ],
)
def test_describe_exits_2_without_output_on_invalid_input(run_cli, arguments, message):
    result = run_cli("describe", *arguments)
    assert (result.code, result.out) == (2, "")
    assert message in result.err


def test_describe_retains_invalid_file_rows(run_cli, tmp_path):
    path = tmp_path / "alloys.csv"
    path.write_text("Alloy\nMoNbTaW\nAlxCoCrFeNi\nHfNbTaTiZr\nMoW\n")
    result = run_cli("describe", "--file", path)
    np.testing.assert_allclose(result.table.VEC, [5.5, np.nan, 4.4, 6])
    assert "the amount x" in result.table.status[1]
    assert "1 of 4 rows" in result.err


def test_describe_accepts_example_name(run_cli):
    table = run_cli("describe", "--file", "strength").table
    assert len(table) == 450
    assert table.density.between(4, 16).all()
