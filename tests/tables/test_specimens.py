"""Readings of one specimen in several rows, and the folds and tables that follow from them."""

from dataclasses import replace

import numpy as np
import pytest

from hea_core.datasets.added_measurements import Measurement, append_measurements
from hea_core.datasets.choices import ReadingChoices
from hea_core.datasets.cleaning_steps import EngineeringStress, MergeDuplicates
from hea_core.datasets.examples import EXAMPLES, load_example
from hea_core.datasets.reading import read_measurements
from hea_core.datasets.replicates import label_replicates
from hea_core.datasets.report_tables import build_dataset_table, build_log_table
from hea_core.datasets.row_table import build_row_table
from hea_core.datasets.specimens import describe_size
from hea_core.datasets.summaries import build_specimens_table
from hea_core.errors import TableError
from hea_core.export import serialize_csv
from hea_core.figures.data import plot_specimens
from hea_core.models.splits import get_group_labels, list_usable_splits, make_folds
from hea_core.tables.choices import CellCorrection
from tests.tables.helpers import build_input_file, read_content, read_fixture


def get_means_and_counts(text, **choices):
    dataset = read_content(text, **choices).dataset
    return list(zip(dataset.target.tolist(), dataset.reading_counts.tolist(), strict=True))


def simulate_repeats(specimen_std, repeat_std, *, is_shuffled=False):
    """Return a table of 20 alloys with 4 rows each, and no column that names a specimen."""
    rng = np.random.default_rng(0)
    rows = [
        f"Mo{amount}W{100 - amount},{mean + rng.normal(0, repeat_std):.1f}\n"
        for amount in range(10, 90, 4)
        for mean in [300 + 4 * amount + rng.normal(0, specimen_std)] * 4
    ]
    return "Alloy,HV\n" + "".join(rng.permutation(rows) if is_shuffled else rows)


def test_indent_rows_become_specimen_means():
    reading = read_fixture("indent_rows.csv")
    dataset = MergeDuplicates().apply(reading.dataset).dataset
    assert describe_size(dataset) == "19 specimens, 95 readings"
    best = dataset.target.argmax()
    assert (dataset.specimen_names[best], dataset.target[best]) == ("RH-07R", pytest.approx(545.2))
    assert dataset.reading_stds[best] == pytest.approx(16.8, abs=0.05)
    assert (reading.targets, reading.roles.exclusion_reasons) == (("Hardness (HV)",), {})
    assert reading.get_specimen_lines(4) == [2, 3, 4, 5, 6]
    labels = label_replicates(dataset)
    assert dataset.specimen_names[np.bincount(labels)[labels] > 1].tolist() == ["RH-15", "RH-15R"]


def test_unnamed_indents_become_specimen_means():
    reading = read_fixture("replicate_indents.csv")
    assert describe_size(reading.dataset) == "40 specimens, 320 readings"
    assert "averaged as readings of one specimen" in reading.notes[-1]


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_unnamed_repeats_are_averaged_only_if_scatter_is_small(is_shuffled):
    assert len(read_content(simulate_repeats(15, 4, is_shuffled=is_shuffled)).dataset) == 20
    reading = read_content(simulate_repeats(0, 15, is_shuffled=is_shuffled))
    assert (len(reading.dataset), reading.dataset.reading_counts) == (80, None)
    assert "taken as separate specimens" in reading.notes[-1]


@pytest.mark.parametrize("order", ["ascending", "descending", "interleaved"])
def test_reordered_unnamed_readings_keep_their_specimens(order):
    header, *rows = simulate_repeats(15, 4).splitlines()
    if order == "interleaved":
        rows = [row for index, row in enumerate(rows) if index % 4] + rows[::4]
    else:
        rows.sort(key=lambda row: float(row.split(",")[1]), reverse=order == "descending")
    assert [count for _, count in get_means_and_counts("\n".join([header, *rows]))] == [4] * 20


def test_second_batch_of_all_alloys_has_separate_specimens():
    text = simulate_repeats(15, 4) + simulate_repeats(16, 4).removeprefix("Alloy,HV\n")
    assert len(read_content(text).dataset) == 40


def test_later_run_of_one_alloy_is_another_specimen():
    text = simulate_repeats(15, 4) + "Mo10W90,361\nMo10W90,363\n"
    assert get_means_and_counts(text)[20:] == [(362, 2)]


@pytest.mark.parametrize("name", ["strength", "hardness"])
def test_literature_has_no_specimens(name):
    dataset = read_measurements(load_example(name), EXAMPLES[name].choices).dataset
    assert (dataset.specimen_names, dataset.reading_counts, dataset.reading_stds) == (None,) * 3


@pytest.mark.parametrize(
    "text",
    [
        "Sample,Alloy,HV\nA,MoW,440\nB,MoW,400\nA,MoW,460\nB,MoW,400\n",
        "Sample,Alloy,HV\nA,MoW,440\n,MoW,460\nB,MoW,400\n,MoW,400\n",
        "Sample,Alloy,HV\n1,MoW,440\n1,MoW,460\n1,NbW,400\n1,NbW,400\n",
        "Ingot,Alloy,HV\nA,MoW,440\nA,MoW,460\nB,MoW,400\nB,MoW,400\n",
        "ID,Alloy,HV\nA,MoW,440\nA,MoW,460\nB,MoW,400\nB,MoW,400\n",
        "Alloy,Indent,HV\nMoW,1,440\nMoW,2,460\nMoW,1,400\nMoW,2,400\n",
        "Sample,Alloy,Indent,HV\nA1,MoW,1,440\nA2,MoW,2,460\nB1,MoW,1,400\nB2,MoW,2,400\n",
        "Sample,Alloy,Indent,HV\nA,MoW,1,440\n,,2,460\nB,NbW,1,400\n,,2,400\n",
        "Sample,Alloy,Indent,HV\nA,MoW,1,440\nA,MoW,2,460\nA,MoW,Mean,450\nB,NbW,1,400\n"
        "B,NbW,2,400\nB,NbW,3,\nB,NbW,2,400\n",
    ],
)
def test_row_layouts(text):
    assert get_means_and_counts(text) == [(450, 2), (400, 2)]


@pytest.mark.parametrize("has_index", [False, True])
def test_composition_analysed_at_each_indent_is_averaged(has_index):
    rows = "".join(
        f"{name},{amount + shift},{100 - amount - shift},{f'{index},' * has_index}"
        f"{400 + amount + shift}\n"
        for name, amount in (("A", 20), ("B", 40), ("C", 60))
        for index, shift in ((1, -1), (2, 1))
    )
    dataset = read_content(f"Sample,Mo (at%),W (at%),{'Indent,' * has_index}HV\n{rows}").dataset
    assert dataset.alloys.fractions[:, 0] == pytest.approx([0.2, 0.4, 0.6])


@pytest.mark.parametrize(
    ("analyses", "expected"), [(["22,78", ",", ","], 0.22), (["17,83", "23,77", "23,77"], 0.21)]
)
def test_analyses_are_grouped_by_nominal_composition(analyses, expected):
    rows = "".join(f"A,20,80,{cells},{400 + index}\n" for index, cells in enumerate(analyses))
    text = f"Sample,Mo,W,Mo EDS,W EDS,HV\n{rows}B,20,80,,,420\nC,40,60,41,59,450\n"
    reading = read_content(text, basis="at", composition_kind="measured")
    assert reading.dataset.reading_counts.tolist() == [3, 1, 1]
    assert reading.dataset.alloys.fractions[:, 0] == pytest.approx([expected, 0.2, 0.41])
    assert "The nominal composition is used in 1 row without a measured one." in reading.notes


@pytest.mark.parametrize(
    ("header", "set_points", "noise_std"),
    [
        ("Load (mN)", [10], 0.02),
        ("Load (mN)", [10, 50], 0.02),
        ("Load (mN)", [1000, 1005], 0),
        ("Test temperature (°C)", [1000, 1010], 0),
        ("Test temperature (°C)", [1000, 1010], 0.3),
    ],
)
def test_logged_condition_is_grouped_by_set_point(header, set_points, noise_std):
    rng = np.random.default_rng(0)
    rows = "".join(
        f"S{amount},Mo{amount}W{100 - amount},{index},{rng.normal(set_point, noise_std):.3f},"
        f"{400 + amount + index}\n"
        for amount in range(10, 90, 10)
        for set_point in set_points
        for index in (1, 2, 3, 4)
    )
    roles = {header: "condition"} if header.startswith("Load") else {}
    dataset = read_content(f"Sample,Alloy,Indent,{header},HV\n{rows}", roles=roles).dataset
    (condition,) = dataset.samples.conditions.values()
    assert condition == pytest.approx(set_points * 8, abs=2 * noise_std)
    assert dataset.reading_counts.tolist() == [4] * 8 * len(set_points)


def test_role_overrides_specimen_detection():
    text = "Sample,Tag,Alloy,HV\nA,x,MoW,440\nA,x,MoW,460\nA,y,MoW,480\n"
    assert get_means_and_counts(text, roles={"Tag": "ignored"}) == [(460, 3)]
    assert get_means_and_counts(text, roles={"Tag": "specimen"}) == [(450, 2), (480, 1)]
    assert len(read_content(text, roles={"Sample": "ignored", "Tag": "ignored"}).dataset) == 3
    with pytest.raises(TableError, match="Only one column"):
        read_content(text, roles={"Sample": "specimen", "Tag": "specimen"})


def test_copied_row_is_duplicate_but_equal_remelt_is_not():
    dataset = read_content("Sample,Alloy,HV\nA,MoW,440\nA,MoW,440\nB,MoW,440\n").dataset
    assert MergeDuplicates().apply(dataset).affected_rows == {3: "a copy of line 2"}


def test_censored_reading_makes_mean_a_bound():
    dataset = read_content("Sample,Alloy,HV\nA,MoW,>500\nA,MoW,480\nB,NbW,400\n").dataset
    assert (dataset.target.tolist(), dataset.censoring.tolist()) == ([490, 400], [1, 0])
    assert np.isnan(dataset.reading_stds).all()


def test_rows_with_their_own_readings_are_pooled():
    dataset = read_content("Sample,Alloy,HV1,HV2,HV3\nA,MoW,440,450,470\nA,MoW,400,420,\n").dataset
    values = [440, 450, 470, 400, 420]
    actual = (dataset.target[0], dataset.reading_counts[0], dataset.reading_stds[0])
    assert actual == pytest.approx((np.mean(values), 5, np.std(values, ddof=1)))


def test_correction_of_one_indent_changes_mean():
    corrections = (CellCorrection(3, "Hardness (HV)", "448"),)
    assert read_fixture("indent_rows.csv", corrections=corrections).dataset.target[0] == 449


def test_no_split_divides_specimen():
    rows = "".join(
        f"S{index},Mo{10 + 7 * index}{element}{90 - 7 * index},"
        f"{celsius},{value - celsius / 4},[{index % 4}]\n"
        for index, element in enumerate(["W", "Nb", "Ta"] * 4)
        for celsius in (25, 400, 800)
        for value in (500 + index, 510 + index)
    )
    dataset = read_content(f"Sample,Alloy,Test temperature (°C),HV,Ref\n{rows}").dataset
    assert describe_size(dataset) == "36 tests of 12 specimens, 72 readings"
    assert len(list_usable_splits(dataset)) == 5
    for split in list_usable_splits(dataset):
        for training_rows, test_rows in make_folds(dataset, split):
            names = dataset.specimen_names
            assert not set(names[training_rows]) & set(names[test_rows])


def test_remelts_with_different_analyses_share_a_fold():
    nominal = read_fixture("buttons.xlsx", roles={"Mo, Nominal (at%)": "composition"}).dataset
    measured = read_fixture("buttons.xlsx", roles={"Mo, EDS (at%)": "composition"}).dataset
    dataset = replace(measured, nominal_fractions=nominal.alloys.fractions)
    for labels in (get_group_labels(dataset, "alloys"), label_replicates(dataset)):
        assert (labels.max() + 1, labels[2], labels[6]) == (18, labels[18], labels[19])


def test_tables_account_for_every_reading():
    reading = read_fixture("indent_rows.csv")
    log = build_log_table(reading, []).dropna().set_index("Line")["What"]
    assert log.index.tolist() == list(range(2, 97))
    assert log[2] == "RH-01: mean 457 HV, SD 17.8 HV, n = 5"
    assert log[3] == "RH-01: averaged with line 2"
    rows = build_row_table(reading)
    keys = ("target", "specimen", "specimen_mean", "reading_count")
    assert [rows[key][1] for key in keys] == [488, "RH-01", 457, 5]


def test_cleaned_table_reads_back():
    dataset = read_fixture("indent_rows.csv").dataset
    source = build_input_file(serialize_csv(build_dataset_table(dataset)))
    copy = read_measurements(source, ReadingChoices()).dataset
    assert copy.specimen_names.tolist() == dataset.specimen_names.tolist()
    for name in ("target", "reading_counts", "reading_stds"):
        assert getattr(copy, name) == pytest.approx(getattr(dataset, name), rel=1e-4)


def test_stress_conversion_scales_std():
    dataset = read_content("Alloy,YS (MPa)\nMoW,1000 ± 50\n").dataset
    converted = EngineeringStress().apply(dataset).dataset
    assert converted.reading_stds[0] == pytest.approx(0.05 * converted.target[0])


def test_added_measurement_keeps_its_readings():
    dataset = read_content("Alloy,HV\nMoW,440\n").dataset
    measurement = Measurement(
        {"Nb": 1.0}, "HV", 200, reading_count=4, reading_std=6.0, specimen="B"
    )
    combined = append_measurements(dataset, [measurement])
    np.testing.assert_equal(
        (combined.reading_counts, combined.reading_stds), ([np.nan, 4], [np.nan, 6])
    )
    assert describe_size(combined) == "2 specimens, at least 5 readings"


def test_specimen_chart_has_error_bars():
    dataset = read_content("Sample,Alloy,HV\n<b>,MoW,450 ± 9\nB,NbW,400 ± 2\n").dataset
    trace = plot_specimens(build_specimens_table(dataset), quantity=dataset.quantity).data[0]
    assert (list(trace.y), list(trace.error_y.array)) == ([400, 450], [2, 9])
    assert "<b>" not in trace.text[1]
