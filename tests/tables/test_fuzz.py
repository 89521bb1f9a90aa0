"""Fuzz tests: any input gives either a valid dataset or a `HeaError`."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hea_core.datasets.choices import ReadingChoices
from hea_core.datasets.cleaning import DEFAULT_CLEANING, preview_cleaning
from hea_core.datasets.reading import read_measurements
from hea_core.datasets.report_tables import build_log_table
from hea_core.datasets.row_table import build_row_table
from hea_core.datasets.sample_list import read_samples
from hea_core.datasets.table_overview import build_table_overview
from hea_core.errors import HeaError
from tests.tables.helpers import build_input_file, build_workbook, read_content

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

HEADERS = (
    "Alloy|Mo|Nb (wt%)|W|B|y|HV|YS (MPa)|T (K)|T|Property|Value|Unit|Route|Base|Others|Ref|row|"
)
CELLS = (
    "MoNb|Nb-10Hf|W|Nb|0|1|50|100|0.5|-3|1,250|1.250|12,5|1e308|1e29|nan|Bal.|RT|>5|5±1|3-4|5 GPa|"
    'wt%|MPa|K|hardness|Mean|"|²|٣|\n|'
)
cells = (
    st.sampled_from(CELLS.split("|")) | st.sampled_from(HEADERS.split("|")) | st.text(max_size=5)
)
numbers = st.sampled_from(["50", "25", "1", "0", "400", "MoNb", ""])
tables = st.tuples(
    st.lists(st.sampled_from(HEADERS.split("|")), min_size=1, max_size=7),
    st.lists(st.lists(numbers | cells, max_size=8), max_size=8),
).map(lambda table: [table[0], *table[1]])
choices = st.builds(
    ReadingChoices,
    basis=st.sampled_from([None, "at", "wt"]),
    target=st.none() | st.sampled_from(HEADERS.split("|")),
    roles=st.dictionaries(
        st.sampled_from(HEADERS.split("|")),
        st.sampled_from(["composition", "condition", "source", "ignored"]),
        max_size=2,
    ),
    base_element=st.sampled_from([None, "Nb"]),
    amounts=st.sampled_from([None, "ratio", "fraction"]),
    check_totals=st.booleans(),
)


def assert_valid_or_rejected(content, choices):
    file = build_input_file(content)
    build_table_overview(file, choices)
    with contextlib.suppress(HeaError):
        sample_result = read_samples(file, choices)
        assert len(sample_result.samples) == sample_result.is_usable.sum()
    with contextlib.suppress(HeaError):
        result = read_measurements(file, choices)
        assert {len(cells) for cells in build_row_table(result).values()} == {len(result.table)}
        dataset = result.dataset
        assert np.isfinite(dataset.target).all()
        assert (dataset.alloys.fractions >= 0).all()
        assert np.allclose(dataset.alloys.fractions.sum(axis=1), 1)
        build_log_table(result, preview_cleaning(dataset, DEFAULT_CLEANING))


@settings(max_examples=200)
@given(tables, st.sampled_from(",;\t "), choices)
def test_reader_handles_arbitrary_table(rows, separator, choices):
    assert_valid_or_rejected("\n".join(separator.join(row) for row in rows), choices)


VALID_TABLES = [
    "Alloy,T (K),Route,YS (MPa)\nMoNb,298,a,900\nMoW,1073,b,500\nNbW,298,a,950\nW,298,b,600",
    "Title (wt%)\nRef,Amounts,,,HV\n,Mo,Nb,W,\nx,20,Bal.,50,400\ny,40,40,20,450\nz,10,,90,500",
    "Base,Mo,W,B,Property,Value,Unit\nNb,10,5,0.1,hardness,5,GPa\nNb,20,1,,hardness,400,HV",
]
edits = st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9), cells), max_size=5)


@settings(max_examples=200)
@given(st.sampled_from(VALID_TABLES), edits, choices | st.just(ReadingChoices(basis="at")))
def test_reader_handles_arbitrary_cell_edits(text, edits, choices):
    rows = [line.split(",") for line in text.split("\n")]
    for row, column, cell in edits:
        row_cells = rows[row % len(rows)]
        row_cells[column % len(row_cells)] = cell
    assert_valid_or_rejected("\n".join(map("\t".join, rows)), choices)


@given(st.binary(max_size=300))
def test_reader_handles_arbitrary_bytes(content):
    assert_valid_or_rejected(content, ReadingChoices())


WORKBOOK = build_workbook({"S": [["Alloy", "HV"], ["MoNb", 400], ["MoTa", 450]]})


@given(st.integers(0, len(WORKBOOK) - 1), st.binary(max_size=4))
def test_reader_handles_corrupted_workbook(position, patch):
    assert_valid_or_rejected(
        WORKBOOK[:position] + patch + WORKBOOK[position + 2 :], ReadingChoices()
    )


@given(
    st.lists(st.tuples(st.integers(1, 98), st.integers(2000, 300_000)), min_size=2, max_size=12),
    st.sampled_from([(",", "."), (";", ","), ("\t", ","), ("\t", ".")]),
)
def test_numeric_table_round_trips(rows, style):
    separator, decimal_mark = style
    lines = [["Mo (at%)", "W (at%)", "HV"], *[[x, 100 - x, f"{y / 100:.2f}"] for x, y in rows]]
    text = "\n".join(separator.join(map(str, line)) for line in lines).replace(".", decimal_mark)
    dataset = read_content(text).dataset
    assert dataset.target.tolist() == [y / 100 for _, y in rows]
    assert dataset.alloys.fractions[:, 0] == pytest.approx([x / 100 for x, _ in rows])
