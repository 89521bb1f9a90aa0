import pytest

# File name, target, number of rows with a value, their mean, minimum number of usable rows.
REAL_FILES = [
    ("ge_refractory_atpct.csv", "Hardness (GPa)", 86, 7.666, 86),
    ("wang_title_row.csv", "Hardness, HV", 189, 427.41, 189),
    ("dotted_lowercase.csv", "HV", 120, 434.61, 120),
    # 13 formulas like Al0.20(CoCrFeMnNi) are ambiguous: 0.20 may be a fraction or a ratio.
    ("formula_bom.csv", "Hardness (HV)", 290, 462.60, 277),
    ("blank_rows.csv", "YS (MPa)", 45, 523.44, 45),
    # Two formulas start with 'Co.1' and 'Co.3', typos for C0.1 and C0.3.
    ("couzinie_340.csv", "Yield_Strength", 340, 1046.87, 338),
]


@pytest.fixture
def inspect_upload(run_cli, external_data_directory):
    def run_inspect(name, target):
        path = external_data_directory / "uploads" / name
        return run_cli("inspect", path, "--target", target, "--basis", "at").table

    return run_inspect


@pytest.mark.parametrize(
    ("name", "target", "row_count", "expected_mean", "min_usable_count"), REAL_FILES
)
def test_inspect_reads_real_files(
    inspect_upload, name, target, row_count, expected_mean, min_usable_count
):
    table = inspect_upload(name, target)
    assert table["target"].count() == row_count
    assert table["target"].mean() == pytest.approx(expected_mean, abs=0.006)
    assert (table["status"] == "ok").sum() >= min_usable_count


def test_inspect_flags_out_of_range_values(inspect_upload):
    table = inspect_upload("messy_mech.csv", "Hardness (HV)").dropna(subset="target")
    invalid_values = table[table["status"].str.startswith("impossible")]["target"]
    assert (len(table), len(invalid_values), invalid_values.min()) == (609, 14, 3600)
    assert table[table["target"] < 3600]["target"].mean() == pytest.approx(437, abs=0.5)
    # The other 18 have names such as Ti20Zr10Nb, which would be misread as ratios.
    assert (table["status"] == "ok").sum() >= 577


def test_inspect_reads_uncertainties_and_bounds(inspect_upload):
    table = inspect_upload("latex_pm.csv", "PROPERTY: HV")
    assert ((table["status"] == "ok").sum(), table["bound"].count()) == (285, 2)


def test_inspect_reads_text_mined_workbook(inspect_upload):
    table = inspect_upload("bal_pm_superalloy.xlsx", "Property_value")
    assert len(table) == 10_768
    assert (~table["status"].str.startswith("no value")).sum() == 1345 - 104  # Mostly dashes.
    usable_rows = table[table["status"] == "ok"]
    assert (
        usable_rows.loc[:, "Co":"target"].drop(columns="target").sum(axis=1).round(4).eq(100).all()
    )
    assert 0 < usable_rows["remark"].str.contains("wt%").sum() < len(usable_rows)


def test_inspect_lists_rows_before_deduplication(run_cli, tmp_path):
    file = tmp_path / "lab.csv"
    file.write_text("Alloy,H (GPa),Route\nMo3W,5.5,=1+1\nMo3W,5.5,cast\n=1+1,6,cast\nNbW,>7,cast\n")
    result = run_cli("inspect", file)
    table = result.table
    assert table["row"].tolist() == [2, 3, 4, 5]
    assert table.loc[0, ["Mo", "W", "Nb", "target", "status"]].tolist() == [75, 25, 0, 5.5, "ok"]
    assert table.loc[3, ["target", "bound", "status"]].tolist() == [7, "lower", "ok"]
    assert (table.loc[0, "processing"], table.loc[2, "formula"]) == ("'=1+1", "'=1+1")
    assert "Too few rows" in result.err


@pytest.mark.parametrize(
    ("text", "expected_option", "arguments"),
    [
        ("Mo,W,HV\n20,80,400\n", "--basis", ("--basis", "at")),
        ("Alloy;YS (MPa)\nMo20W80;1,250\n", "--decimal", ("--decimal", ".")),
        ("Mo at%,HV\n20,400\n", "--base", ("--base", "W")),
    ],
)
def test_inspect_error_names_required_option(run_cli, tmp_path, text, expected_option, arguments):
    file = tmp_path / "lab.csv"
    file.write_text(text)
    result = run_cli("inspect", file)
    assert (result.code, expected_option in result.err) == (2, True)
    assert run_cli("inspect", file, *arguments).table.loc[0, "W"] == 80


def test_train_and_predict_accept_small_weight_percent_table(run_cli, tmp_path):
    rows = [f"{10 + 4 * i};Bal.;{5 + 7 * i % 20};{3 + i // 10},{i % 10}" for i in range(15)]
    file, study = tmp_path / "lab.csv", tmp_path / "lab.hea"
    file.write_text("Mo wt%;Nb wt%;W wt%;Hardness (GPa)\n" + "\n".join(rows))
    assert run_cli("train", file, "--out", study).code == 0
    prediction_row = run_cli("predict", study, "Nb-38Mo-14W (wt%)").table.loc[0]
    assert prediction_row["prediction"] == pytest.approx(3.7, abs=0.1)
