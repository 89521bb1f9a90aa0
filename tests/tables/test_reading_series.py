"""Readings in a series of columns, and means with their standard deviation and count."""

import random
import statistics

import numpy as np
import pytest

from hea_core.datasets.choices import ReadingChoices
from hea_core.datasets.reading import read_measurements
from hea_core.datasets.table_overview import build_table_overview
from hea_core.tables.choices import CellCorrection
from tests.tables.helpers import (
    FIXTURE_DIRECTORY,
    build_input_file,
    build_workbook,
    read_content,
    read_fixture,
)

NAN = float("nan")
EDS_ROLES = {"Mo, EDS (at%)": "composition"}


def assert_statistics(reading, expected):
    """Compare the (mean, count, SD) of each row of the dataset with `expected`."""
    dataset = reading.dataset
    actual = np.column_stack([dataset.target, dataset.reading_counts, dataset.reading_stds])
    np.testing.assert_allclose(actual, expected, rtol=1e-3)


def test_series_is_one_property():
    reading = read_fixture("indent_columns.csv")
    dataset = reading.dataset
    assert (reading.targets, dataset.quantity.label) == (("HV1",), "Hardness (HV)")
    assert (dataset.target[0], dataset.reading_counts[0]) == (457, 5)
    assert dataset.reading_stds[0] == pytest.approx(17.85, abs=0.01)
    assert (dataset.specimen_names[0], dict(dataset.samples.conditions)) == ("RH-01", {})
    assert reading.summary == "21 of 21 rows are usable. They hold 21 specimens, 105 readings."
    assert reading.roles.exclusion_reasons == {}


@pytest.mark.parametrize("name", ["HV3", "Hardness (HV)", "hardness"])
def test_any_name_of_series_selects_its_mean(name):
    dataset = read_fixture("indent_columns.csv", target=name).dataset
    assert (dataset.quantity.key, dataset.target[0]) == ("HV1", 457)


def test_series_with_mean_and_std_is_one_property():
    reading = read_fixture("buttons.xlsx", roles=EDS_ROLES)
    dataset = reading.dataset
    assert (dataset.quantity.label, dict(dataset.samples.conditions)) == ("Hardness (HV)", {})
    assert set(reading.targets) == {"Mean, Vickers HV0.5", "Mass loss (%)", "Flips"}
    assert (dataset.specimen_names[2], dataset.target[2]) == ("RH-03", pytest.approx(438.6))
    assert dataset.reading_stds[2] == pytest.approx(93, abs=0.05)
    assert dataset.reading_counts.tolist() == [5] * 21


def test_notes_on_remelts_are_not_possible_conditions():
    (question,) = read_fixture("buttons.xlsx").questions
    assert question.text.startswith("'Flips' may be a condition")


def test_heading_of_series_is_not_unit_of_later_column():
    assert read_fixture("buttons.xlsx", roles=EDS_ROLES, target="Flips").dataset.quantity.unit == ""


@pytest.mark.parametrize(
    ("headers", "label"),
    [
        ("HV1,HV2,HV3", "Hardness (HV)"),
        ("HV_1,HV_2,HV_3", "Hardness (HV)"),
        ("HV0.5 #1,HV0.5 #2,HV0.5 #3", "Hardness (HV)"),
        ("HV10-1,HV10-2,HV10-3", "Hardness (HV)"),
        ("Indent 2 (HV),Indent 3 (HV),Indent 5 (HV)", "Hardness (HV)"),
        ("HV,HV,HV", "Hardness (HV)"),
        ("Hardness 1 (HV),Hardness 2 (HV),Hardness 3 (HV)", "Hardness (HV)"),
        ("Indent 1 (HV),Indent 2 (HV),Indent 3 (HV)", "Hardness (HV)"),
        ("1st indent,2nd indent,3rd indent", "Hardness"),
        ("YS1 (MPa),YS2 (MPa),YS3 (MPa)", "YS (MPa)"),
    ],
)
def test_series_headers(headers, label):
    reading = read_content(f"Alloy,{headers}\nMoW,440,450,460\nMoNb,400,400,400\n")
    assert (reading.dataset.quantity.label, len(reading.targets)) == (label, 1)
    assert_statistics(reading, [(450, 3, 10), (400, 3, 0)])


@pytest.mark.parametrize("numbers", [(1, 2), ("No. 1", "No. 2"), ("HV1", "HV2")])
def test_numbers_under_heading_are_series(numbers):
    rows = [["Alloy", "Hardness (HV)"], [None, *numbers], ["MoW", 440, 460], ["NbW", 400, 410]]
    reading = read_content(build_workbook({"Sheet": rows}, ["B1:C1"]))
    assert reading.dataset.quantity.label == "Hardness (HV)"
    assert reading.dataset.target.tolist() == [450, 405]


@pytest.mark.parametrize(
    "headers",
    ["HV1,HV10,HV30", "HV0.1,HV0.2,HV0.3", "HV1,HV2,HV5", "HV1,a,b", "HV 1 h,HV 2 h,HV 3 h"],
)
def test_loads_and_times_are_not_series(headers):
    reading = read_content(f"Alloy,{headers}\nMoW,440,450,460\nMoNb,400,410,390\n")
    assert (reading.dataset.reading_counts, len(reading.targets)) == (None, 3)


def test_columns_with_systematic_offset_are_not_series():
    rows = "".join(f"Mo{i}W{100 - i},{400 + i},{600 + i + i % 7}\n" for i in range(10, 90, 10))
    assert read_content(f"Alloy,Hardness 1,Hardness 2\n{rows}").dataset.reading_counts is None


def test_blank_invalid_and_censored_readings():
    reading = read_content(
        "Alloy,HV1,HV2,HV3\nMoW,,450,460\nMoNb,400,,\nNbW,400,cracked,420\nTaW,4400,450,470\n"
        "MoTa,>500,470,470\nNbTa,,,\nNbV,>500,<300,400\nVW,5,6,7\n"
    )
    expected = [(455, 2, 7.071), (400, 1, NAN), (410, 2, 14.14), (460, 2, 14.14), (480, 3, NAN)]
    assert_statistics(reading, expected)
    assert reading.dataset.censoring.tolist() == [0, 0, 0, 0, 1]
    assert reading.remarks[2] == "HV2 is left out: 'cracked' is not a number"
    assert [problem[:12] for problem in reading.problems[5:]] == [
        "no value for",
        "its readings",
        "impossible h",
    ]


def test_readings_are_converted_to_one_unit():
    text = "Alloy,HV1,HV2,HV3\nMoW,440,4.511 GPa,45 HRC\n"
    assert_statistics(read_content(text), [(450, 2, 14.14)])
    reading = read_content(text, units={"HV2": "GPa", "HV3": "HRC"})
    assert reading.remarks[0] == "HV3 is left out: the value is in HRC, not HV"


def test_ignored_reading_leaves_series():
    text = "Alloy,HV1,HV2,HV3\nMoW,440,450,470\n"
    assert_statistics(read_content(text, roles={"HV1": "ignored"}), [(460, 2, 14.14)])


def test_readings_outrank_written_mean_unless_it_is_corrected():
    text = "Alloy,HV1,HV2,Mean,SD\nMoW,440,460,450,14\nMoNb,400,410,405,7\nNbW,,,380,9\n"
    reading = read_content(text, corrections=(CellCorrection(2, "HV2", "480"),))
    assert_statistics(reading, [(460, 2, 28.28), (405, 2, 7.071), (380, NAN, 9)])
    assert "the written mean, 450, is not that of the readings" in reading.remarks[0]
    assert (
        read_content(text, corrections=(CellCorrection(2, "Mean", "444"),)).dataset.target[0] == 444
    )


@pytest.mark.parametrize(
    ("headers", "cells", "count", "std"),
    [
        ("Hardness (HV);SD;n", "457;18;5", 5, 18),
        ("Hardness (HV);n;St. dev.", "457;5;18,5", 5, 18.5),
        ("Hardness (HV);SD (HV);N", "457;18;5", 5, 18),
        ("HV_mean;HV_std;HV_n", "457;18;5", 5, 18),
        ("No. of indents;Mean hardness (HV);Hardness SD (HV)", "5;457;18", 5, 18),
        ("Hardness (HV);±", "457;18", NAN, 18),
        ("Hardness (HV);SD (GPa)", "457;0,1765", NAN, 18),
        ("Hardness (HV);SD (%)", "457;10", NAN, 45.7),
        ("Hardness (HV);SE;n", "457;9;4", 4, 18),
        ("Hardness (HV);Std. error", "457;9", NAN, NAN),
        ("Hardness (HV)", "457 ± 18", NAN, 18),
        ("Hardness (HV)", "457,0 +/- 18,5", NAN, 18.5),
        ("Hardness (HV)", "457±18 (n=5)", 5, 18),
        ("Hardness (HV)", "4,4816 ± 0,1765 GPa", NAN, 18),
        ("Hardness (HV);Indents", "457 ± 18;5", 5, 18),
        ("Hardness (HV), mean ± SD (n = 5)", "457 ± 18", 5, 18),
        ("Hardness ± SEM (HV);n", "457 ± 9;4", 4, 18),
    ],
)
def test_mean_with_stated_scatter(headers, cells, count, std):
    reading = read_content(f"Alloy;{headers}\nMoW;{cells}\nNbW;{cells}\n")
    assert_statistics(reading, [(457, count, std)] * 2)
    assert (reading.dataset.quantity.label, len(reading.targets)) == ("Hardness (HV)", 1)


def test_each_property_has_its_own_std():
    text = "Alloy,HV,YS (MPa),HV SD,YS SD,Density,SD\nMoW,450,1200,10,50,14.2,0.1\n"
    assert read_content(text).targets == ("HV", "YS (MPa)", "Density")
    stds = [
        read_content(text, target=name).dataset.reading_stds[0]
        for name in ("HV", "YS (MPa)", "Density")
    ]
    assert stds == [10, 50, 0.1]


def test_role_overrides_std_detection():
    text = "Alloy,Scatter,HV,SD\nMoW,12,450,3\n"
    roles = {"Scatter": "standard_deviation", "SD": "ignored"}
    assert read_content(text, roles=roles).dataset.reading_stds.tolist() == [12]
    assert read_content(text, roles={"SD": "ignored"}).dataset.reading_stds is None


def test_plus_minus_in_compilation_is_not_std():
    dataset = read_content("Alloy,HV,Reference\nMoW,450 ± 9,[1]\nNbW,400 ± 2,[2]\n").dataset
    assert (dataset.target.tolist(), dataset.reading_stds) == ([450, 400], None)


def test_condition_with_tolerance_remains_condition():
    text = "Alloy,HV,Test temperature (°C)\nMoW,450,25 ± 2\nNbW,400,800 ± 5\n"
    assert read_content(text).dataset.samples.conditions["temperature"].tolist() == [25, 800]


def test_added_table_uses_whole_series():
    dataset = read_fixture("indent_columns.csv").dataset
    source = build_input_file("Sample,Alloy,HV1,HV2,HV3\nA,MoW,440,450,460\n")
    reading = read_measurements(source, ReadingChoices(target="HV1"), reference_dataset=dataset)
    assert_statistics(reading, [(450, 3, 10)])


def test_overview_shows_roles_of_series():
    source = build_input_file((FIXTURE_DIRECTORY / "buttons.xlsx").read_bytes())
    overview = build_table_overview(source, ReadingChoices(roles=EDS_ROLES))
    roles = {column.header: column.role for column in overview.columns}
    headers = ("Sample", "Indent 3", "Mean, Vickers HV0.5", "SD, Vickers HV0.5")
    assert [roles[h] for h in headers] == ["specimen", "target", "target", "standard_deviation"]
    assert overview.target_labels == {"Mean, Vickers HV0.5": "Hardness (HV)"}


@pytest.mark.parametrize("seed", range(5))
def test_rows_and_columns_give_equal_statistics(seed):
    generator = random.Random(seed)
    specimens = [
        [generator.randint(center, center + 30) for _ in range(generator.randint(2, 6))]
        for center in generator.sample(range(300, 600), 8)
    ]
    wide, long = "Sample,Alloy,HV1,HV2,HV3,HV4,HV5,HV6\n", "Sample,Alloy,HV\n"
    for index, values in enumerate(specimens):
        prefix = f"S{index},Mo{20 + index // 2}W{80 - index // 2},"
        wide += prefix + ",".join([*map(str, values), *[""] * (6 - len(values))]) + "\n"
        long += "".join(f"{prefix}{value}\n" for value in values)
    expected = [(statistics.mean(v), len(v), statistics.stdev(v)) for v in specimens]
    assert_statistics(read_content(wide), expected)
    assert_statistics(read_content(long), expected)
