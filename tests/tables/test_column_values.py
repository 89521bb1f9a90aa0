"""Parsing of target and condition columns: numbers, units, long layouts and corrections."""

import pytest

from hea_core.errors import TableError
from hea_core.tables.cells.headers import split_unit
from hea_core.tables.choices import CellCorrection
from hea_core.tables.questions import AmbiguousDecimalMarkError, AmbiguousTemperatureUnitError
from tests.tables.helpers import build_workbook, read_content


def read_target_cells(*cells, header="YS (MPa)", separator="\t", **choices):
    rows = "".join(f"MoNbTaW{separator}{cell}\n" for cell in cells)
    return read_content(f"Alloy{separator}{header}\n{rows}", **choices)


@pytest.mark.parametrize(
    "cell",
    [
        *("594", "594 ± 3", "594±3.5", r"594 $\pm$ 3", "594 +/- 3", "594(3)", "594 [57]", "594*"),
        *(
            "594¹",
            "594ᵃ",
            "~594",
            "ca. 594",
            "594 MPa",
            "0.594 GPa",
            "5.94e2",
            "5.94×10²",
            "５９４",
        ),
    ],
)
def test_number_notations_give_same_value(cell):
    assert read_target_cells(500, cell, 700).dataset.target[1] == pytest.approx(594)


@pytest.mark.parametrize(
    ("cell", "expected_message"),
    [
        *[(cell, "range") for cell in ("500-600", "500–600", "119 [60]/121 [59]", "500 to 600")],
        *[
            (cell, "not a number")
            for cell in ("cracked", "inf", "1e999", "1_000", "500 (at 800 C)")
        ],
        *[(cell, "no value") for cell in ("", "-", "n/a", "NaN", "#DIV/0!")],
        ("450 HV", "is in HV"),
        ("RT", "is in °C"),
    ],
)
def test_invalid_value_excludes_row_with_reason(cell, expected_message):
    reading = read_target_cells(500, cell, 700)
    assert reading.dataset.target.tolist() == [500, 700]
    assert expected_message in reading.problems[1]


@pytest.mark.parametrize(
    ("cell", "value", "censoring"),
    [(">50", 50, 1), ("≤ 160", 160, -1), ("over 900", 900, 1), ("> 1.2 GPa", 1200, 1)],
)
def test_bound_is_read_as_censored_value(cell, value, censoring):
    dataset = read_target_cells(500, cell, 700).dataset
    assert dataset.target.tolist() == [500, value, 700]
    assert dataset.censoring.tolist() == [0, censoring, 0]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (("850", "1,250"), [850, 1250]),
        (("850", "1.250"), [850, 1250]),
        (("2", "1,250"), [2, 1.25]),
        (("85,5", "1,250"), [85.5, 1.25]),
        (("85.5", "1,250"), [85.5, 1250]),
        (("1 250,5", "1'300"), [1250.5, 1300]),
        (("0,250", "1,250"), [0.25, 1.25]),
    ],
)
def test_decimal_mark_is_inferred_from_other_cells(cells, values):
    assert (
        read_target_cells(*cells, header="Result", separator=";").dataset.target.tolist() == values
    )


def test_ambiguous_decimal_mark_requires_option():
    with pytest.raises(AmbiguousDecimalMarkError, match=r"Line 2.*'1,250'.*1\.25 or 1250"):
        read_target_cells("1,250", "1,300")
    assert read_target_cells("1,250", "1,300", decimal=".").dataset.target.tolist() == [1250, 1300]
    assert read_target_cells("1,250", "1,300", decimal=",").dataset.target.tolist() == [1.25, 1.3]
    assert "read as 1250" in read_target_cells("850", "1,250").notes[0]


def test_point_is_decimal_mark_in_workbook_and_comma_separated_file():
    assert read_target_cells("1.250", "1.375", separator=",").dataset.target.tolist() == [
        1.25,
        1.375,
    ]
    workbook = build_workbook({"S": [["Alloy", "H (GPa)"], ["MoNb", 5.125]]})
    assert read_content(workbook, decimal=",").dataset.target.tolist() == [5.125]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [((850.5, "1.250"), 1250), ((1.5, "1,250"), 1.25), (("1.125", "1.250"), 1.25)],
)
def test_workbook_text_cells_are_parsed_as_numbers(cells, expected):
    workbook = build_workbook({"S": [["Alloy", "Result"], *[["MoNb", cell] for cell in cells]]})
    assert read_content(workbook).dataset.target[-1] == expected


@pytest.mark.parametrize(
    ("header", "name", "unit"),
    [
        ("Hardness, HV", "Hardness", "HV"),
        ("HV0.5", "Hardness", "HV"),
        ("YS_MPa", "YS", "MPa"),
        ("Strength / GPa", "Strength", "GPa"),
        ("Value [Pa]", "Value", "Pa"),
        (r"PROPERTY: Test temperature ($^\circ$C)", "Test temperature", "°C"),
        ("Temp（℃）", "Temp", "°C"),
        ("σ0.2/MPa", "σ0.2", "MPa"),
        ("Mean HV", "Mean hardness", "HV"),
        ("E_f", "E f", ""),
        ("T_c", "T c", ""),
        ("temp_c", "temp", "°C"),
        ("T_K", "T", "K"),
        ("YS at 800 C", "YS at 800 C", ""),
        ("Ranking (0-5)", "Ranking (0-5)", ""),
        ("Grain size (µm)", "Grain size", "μm"),
    ],
)
def test_split_unit_extracts_name_and_unit(header, name, unit):
    assert split_unit(header) == (name, unit)


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("T (°C)", "25,800"),
        ("Testing_Temp", "25,800"),
        ("Temperature [K]", "298.15,1073.15"),
        ("Temperature (K)", "room temperature,1073.15"),
        ("Temp (°F)", "77,1472"),
        ("T", "25 °C,1073.15 K"),
        ("Temperature", "298.15,1073.15"),
    ],
)
def test_temperatures_are_converted_to_celsius(header, cells):
    low_temperature, high_temperature = cells.split(",")
    dataset = read_content(
        f"Alloy,{header},YS (MPa)\nMoNb,{low_temperature},900\nMoNb,{high_temperature},500\n"
    ).dataset
    assert dataset.samples.conditions["temperature"] == pytest.approx([25, 800])


def build_temperature_table(cells):
    return "Alloy,T,YS (MPa)\n" + "".join(f"MoNb,{cell},900\n" for cell in cells.split())


@pytest.mark.parametrize(
    ("cells", "unit"),
    [
        ("25 600 800", "°C"),
        ("-196 RT 400", "°C"),
        ("23 873 1000 1200", "°C"),
        ("298 800 1000", "K"),
        ("300 873 1073", "K"),
        ("77 293", "K"),
    ],
)
def test_inferred_temperature_unit_adds_note(cells, unit):
    assert (
        f"no unit. It is read as {unit}," in read_content(build_temperature_table(cells)).notes[0]
    )


@pytest.mark.parametrize(
    "cells",
    [
        "300 800 1000",
        "RT 800",
        "0 300 600",
        "20 77 293",
        "25 298 1000",
        "77 1800 2000",
        "4.2 20 77 200 300",
        "20 77 300",
        "77",
    ],
)
def test_ambiguous_temperature_unit_raises_error(cells):
    with pytest.raises(
        AmbiguousTemperatureUnitError, match="could be °C, K or °F"
    ) as exception_info:
        read_content(build_temperature_table(cells))
    assert exception_info.value.header == "T"


def test_temperature_unit_inference_ignores_summary_row():
    with pytest.raises(AmbiguousTemperatureUnitError):
        read_content(build_temperature_table("600 800 900") + "Count,30,30\n")


def test_unit_option_sets_temperature_unit():
    text = build_temperature_table("600 900")
    reading = read_content(text, units={"T": "K"})
    assert reading.dataset.samples.conditions["temperature"] == pytest.approx([326.85, 626.85])
    assert reading.notes == ()


@pytest.mark.parametrize(
    ("header", "valid_value", "invalid_value", "expected_message"),
    [
        ("Hardness (HV)", 1551, 20200, "probably in MPa (2,060 HV)"),
        ("Hardness (HV)", 500, 5.2, "probably in GPa"),
        ("Hardness (GPa)", 7, 650, "probably in HV"),
        ("Yield strength (GPa)", 1.2, 1200, "probably in MPa"),
        ("YS (MPa)", 900, -999, "placeholder"),
        ("Density (g/cm3)", 13.6, 13600, "kg/m³"),
    ],
)
def test_out_of_range_value_excludes_row_with_probable_cause(
    header, valid_value, invalid_value, expected_message
):
    reading = read_target_cells(valid_value, invalid_value, header=header)
    assert reading.dataset.target.tolist() == [valid_value]
    assert expected_message in reading.problems[1]
    assert (
        len(
            read_target_cells(valid_value, invalid_value, header=header, check_values=False).dataset
        )
        == 2
    )


def test_target_without_unit_adds_note():
    assert "no unit" in read_target_cells(900, header="Yield_Strength").notes[0]
    assert (
        read_target_cells(900, header="Yield_Strength", units={"Yield_Strength": "MPa"}).notes == ()
    )


def test_explicit_target_may_be_mostly_text():
    assert read_target_cells(
        "cracked", "melted", 900, target="YS (MPa)"
    ).dataset.target.tolist() == [900]


def test_range_check_skips_standard_deviations_and_nitrides():
    assert len(read_target_cells(3, 9, header="Hardness SD (HV)").dataset) == 2
    assert len(read_content("Alloy,H (GPa)\nTi25Zr25N50,41\nMoNb,41\n").dataset) == 1


LONG_LAYOUT_CSV = """Name:,A. Lab

id,Composition,Processing,Name,Source,Temperature [K],Value [SI],Unit [SI],DOI
1,MoNb,AC,hardness,EXP,298,4.1e9,Pa,10.1/a
2,MoNb,AC,yield stress,EXP,298,9e8,Pa,10.1/a
3,MoNb,AC,yield stress,EXP,1073,500,MPa,10.1/a
4,MoTa,A,Yield stress,EXP,298,1.1e9,Pa,10.1/b
5,MoTa,A,density,EXP,298,13400,kg/m^3,10.1/b
"""


@pytest.mark.parametrize("target", [None, "yield stress", "Value [SI]"])
def test_long_layout_selects_one_property(target):
    reading = read_content(LONG_LAYOUT_CSV, target=target)
    assert reading.dataset.target.tolist() == [9e8, 5e8, 1.1e9]
    assert reading.dataset.quantity.label == "Yield stress (Pa)"
    assert reading.dataset.sources.tolist() == ["10.1/a", "10.1/a", "10.1/b"]
    assert reading.problems[0] == "measures 'hardness', not yield stress"
    assert reading.targets[:3] == ("yield stress", "hardness", "density")


def test_long_layout_accepts_any_property_as_target():
    dataset = read_content(LONG_LAYOUT_CSV, target="density").dataset
    assert (dataset.target.tolist(), dataset.quantity.unit) == ([13400], "kg/m³")


WIDE_LAYOUT_CSV = """\
No.,Alloy,Route,Test type,T (°C),Grain size (µm),VEC,Phase,YS (MPa),UTS (MPa),Ref
1,MoNb,CR + A,C,25,40,5.5,BCC,900,1100,[1]
2,MoTa,cr+a,T,800,80,5.5,BCC,500,650,[2]
3,MoW,CR + A,C,25,,6,BCC,700,,[2]
"""


def test_other_measurements_are_not_inputs_by_default():
    dataset = read_content(WIDE_LAYOUT_CSV).dataset
    assert list(dataset.samples.conditions) == ["processing", "Test type", "temperature"]
    assert dataset.samples.conditions["processing"].tolist() == ["CR + A"] * 3
    assert dataset.quantity.key == "YS (MPa)"
    assert dataset.sources.tolist() == ["[1]", "[2]", "[2]"]
    assert list(dataset.other_columns) == ["No.", "Grain size (µm)", "VEC", "Phase", "UTS (MPa)"]


def test_roles_and_target_can_be_overridden():
    roles = {"Route": "ignored", "Test type": "ignored", "Phase": "condition", "VEC": "condition"}
    dataset = read_content(WIDE_LAYOUT_CSV, target="uts (mpa)", roles=roles).dataset
    # The column's key must not collide with that of the VEC descriptor.
    assert list(dataset.samples.conditions) == ["temperature", "VEC (column)", "Phase"]
    assert dataset.target.tolist() == [1100, 650]
    assert (
        "temperature"
        not in read_content(WIDE_LAYOUT_CSV, target="T (°C)").dataset.samples.conditions
    )


@pytest.mark.parametrize(
    ("target", "expected_message"), [("HV", "no column 'HV'"), ("Phase", "not hold num")]
)
def test_invalid_target_error_lists_candidates(target, expected_message):
    with pytest.raises(TableError, match=f"{expected_message}.*'YS \\(MPa\\)'"):
        read_content(WIDE_LAYOUT_CSV, target=target)


def test_correction_restores_row_without_changing_input():
    text = "Alloy,HV\nMoNb,400\nMoXx,4500\n"
    corrections = (CellCorrection(3, "Alloy", "MoTa"), CellCorrection(3, "HV", "450"))
    reading = read_content(text, corrections=corrections)
    assert reading.dataset.target.tolist() == [400, 450]
    assert reading.remarks[1].startswith("corrected")
    assert len(read_content(text).dataset) == 1
