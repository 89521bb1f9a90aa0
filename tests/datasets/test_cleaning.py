from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import DBSCAN

from hea_core.datasets import cleaning_steps, outliers, report_tables, summaries
from hea_core.datasets.cleaning import (
    DEFAULT_CLEANING,
    FILM_PAPER_CLEANING,
    clean_dataset,
    preview_cleaning,
)
from hea_core.datasets.replicates import compute_pooled_std
from hea_core.errors import SizeLimitError, TableError
from hea_core.export import serialize_csv
from tests.tables.helpers import read_content

STRENGTH_CSV = """\
Alloy,T (°C),Route,Test type,Anneal time (h),Curve,Strain (%),Elongation (%),YS (MPa)
MoNb,25,cast,C,1,true,1,20,990
MoNb,20,cast,C,1,true,1,20,990
MoNb,25,cast,C,1,eng,1,20,890
MoNb,800,cast,C,1,eng,1,20,990
MoTa,,cast,C,2,eng,1,20,1100
MoW,25,cast,C,4,eng,1,20,700
NbW,25,cast,C,,eng,1,20,1200
TaW,25,cast,T,9,eng,1,20,1300
"""


@pytest.fixture
def dataset():
    return read_content(STRENGTH_CSV, roles={"Curve": "ignored"}).dataset


def test_clean_dataset_merges_duplicates_and_keeps_replicates(dataset):
    original_target = dataset.target.copy()
    result = clean_dataset(dataset, DEFAULT_CLEANING)
    assert result.dataset.lines.tolist() == [2, 4, 5, 6, 7, 8, 9]
    assert result.log[-1].result.affected_rows == {3: "a copy of line 2"}
    assert compute_pooled_std(result.dataset) == pytest.approx(np.std([990, 890], ddof=1))
    assert not result.has_removed_outliers
    assert (dataset.target == original_target).all()


def test_assume_room_temperature_imputes_only_when_enabled(dataset):
    assert (
        clean_dataset(dataset, DEFAULT_CLEANING).dataset.samples.conditions["temperature"][3] == 25
    )
    assert np.isnan(clean_dataset(dataset, ()).dataset.samples.conditions["temperature"][4])


def test_keep_categories_leaves_constant_condition(dataset):
    step = cleaning_steps.KeepCategories(enabled=True, column="Test type", keep=("C",))
    result = clean_dataset(dataset, (step, cleaning_steps.DropColumns()))
    assert result.log[0].result.affected_rows == {9: "Test type is T"}
    assert set(result.dataset.samples.conditions["Test type"]) == {"C"}


def test_drop_columns_removes_sparse_and_high_cardinality_conditions(dataset):
    result = cleaning_steps.DropColumns(most_missing=0.1, most_categories=1).apply(dataset)
    assert result.dropped_conditions["Test temperature"] == "12% empty"
    assert result.dropped_conditions["Test type"] == "2 categories"
    assert "Anneal time (h)" in result.dataset.samples.conditions


def test_imputation_table_and_drop_incomplete_rows_find_missing_condition(dataset):
    (row,) = summaries.build_imputation_table(dataset).to_dict("records")
    assert (row["Cells filled"], row["Median"]) == (1, 25)
    assert row["KS distance"] == pytest.approx(1 / 7 - 1 / 8)
    assert cleaning_steps.DropIncompleteRows().apply(dataset).affected_rows.keys() == {6}


def test_sigma_rule_title_states_its_threshold():
    assert cleaning_steps.RemoveSigmaOutliers(sigmas=2).title == "Remove outliers by the 2σ rule"


@pytest.mark.parametrize(
    ("header", "first_cells", "second_cells", "row_count"),
    [
        ("Route,DOI", "cast,10.1/a", "annealed,10.1/b", 1),
        ("Route,DOI", "cast,10.1/a", "annealed,10.1/a", 2),
        ("Route,Sample", "cast,S1", "cast,S2", 2),
        ("Route,Sample", "cast,S1", "cast,S1", 1),
        ("Gas,DOI", "air,10.1/a", "argon,10.1/b", 2),
    ],
)
def test_merge_duplicates_keeps_distinct_tests(header, first_cells, second_cells, row_count):
    reading = read_content(f"Alloy,HV,{header}\nMoW,400,{first_cells}\nMoW,400,{second_cells}\n")
    assert len(cleaning_steps.MergeDuplicates().apply(reading.dataset).dataset) == row_count


def test_engineering_stress_converts_true_stress(dataset):
    step = cleaning_steps.EngineeringStress(
        column="Curve", true_marks=("true",), strain_column="Strain (%)"
    )
    assert step.apply(dataset).dataset.target[:3] == pytest.approx([1000, 1000, 890])
    assert replace(step, test="tension").apply(dataset).dataset.target[0] == 990 / 1.01
    # MoNb has a modulus of about 215 GPa, so the strain at yield is about 0.66%.
    estimated_stress = replace(step, strain_column="").apply(dataset).dataset.target[0]
    assert estimated_stress == pytest.approx(990 / (1 - 0.0066), abs=0.3)
    with pytest.raises(TableError, match="not the strain at yield"):
        replace(step, strain_column="Elongation (%)").apply(dataset)


def test_clean_dataset_rejects_step_that_leaves_too_few_rows(dataset):
    step = cleaning_steps.KeepCategories(enabled=True, column="Test type", keep=("T",))
    with pytest.raises(TableError, match=r"Too few rows: 1.*Keep only"):
        clean_dataset(dataset, (step,))


def test_outliers_are_only_flagged_unless_step_is_enabled():
    rows = "".join(f"Mo{x}W{100 - x},{400 + x}\n" for x in range(10, 40))
    reading = read_content(f"Alloy,HV\n{rows}Mo50W50,900\n")
    assert len(clean_dataset(reading.dataset, DEFAULT_CLEANING).dataset) == 31
    log = report_tables.build_log_table(
        reading, preview_cleaning(reading.dataset, DEFAULT_CLEANING)
    )
    assert log.query("Line == 32")["Step"].str.contains("flagged and kept").tolist() == [True] * 2
    result = clean_dataset(reading.dataset, (cleaning_steps.RemoveSigmaOutliers(enabled=True),))
    assert (len(result.dataset), result.has_removed_outliers) == (30, True)


@given(st.integers(0, 1000), st.floats(0.1, 2), st.integers(2, 9))
def test_find_dbscan_noise_matches_scikit_learn(seed, radius, min_points):
    points = np.random.default_rng(seed).normal(size=(5 + seed % 60, 3))
    expected = DBSCAN(radius, min_samples=min_points).fit_predict(points) == -1
    assert (outliers.find_dbscan_noise(points, radius, min_points) == expected).all()


def test_find_elbow_returns_distance_farthest_below_chord():
    assert outliers.find_elbow(np.array([9, 1.0, 1.1, 1.2, 1.3, 1.4, 5])) == 1.4


def test_dbscan_rejects_dataset_above_row_limit(dataset):
    with pytest.raises(SizeLimitError, match="20,000"):
        cleaning_steps.RemoveDbscanOutliers().apply(dataset.take(np.zeros(20_001, dtype=int)))


def test_film_paper_cleaning_removes_three_hardest_films(films):
    assert len(films.dataset) == 311
    result = clean_dataset(films.dataset, FILM_PAPER_CLEANING)
    assert (len(result.dataset), result.has_removed_outliers) == (300, True)
    assert result.dataset.target.max() == np.sort(films.dataset.target)[-4]
    min_max_step = replace(FILM_PAPER_CLEANING[0], scaling="minmax")
    assert len(clean_dataset(films.dataset, (min_max_step,)).dataset) == 311


def test_build_dataset_table_round_trips_through_csv(strength):
    reloaded_dataset = read_content(
        serialize_csv(report_tables.build_dataset_table(strength.dataset))
    ).dataset
    assert reloaded_dataset.quantity == strength.dataset.quantity
    assert (reloaded_dataset.target == strength.dataset.target).all()
    assert np.allclose(reloaded_dataset.alloys.fractions, strength.dataset.alloys.fractions)
    for key, values in strength.dataset.samples.conditions.items():
        assert (reloaded_dataset.samples.conditions[key] == values).all()


def test_compute_element_coverage_counts_rows_per_element(dataset):
    coverage = summaries.compute_element_coverage(dataset).set_index("Element")
    assert coverage["Rows"].to_dict() == {"Mo": 6, "Nb": 5, "W": 3, "Ta": 2}
    assert (coverage["Lowest (at%)"] == 50).all()
