from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hea_core.datasets.added_measurements import Measurement
from hea_core.datasets.choices import ReadingChoices, RowExclusion, SheetState, ValueConfirmation
from hea_core.datasets.point_matching import is_rounded_equal
from hea_core.datasets.reading import read_measurements
from hea_core.datasets.table_diff import list_changes
from hea_core.datasets.table_update import UnrelatedTableError, update_sheet
from hea_core.tables.choices import CellCorrection
from hea_core.tables.input_file import InputFile

TARGET = "Hardness (HV)"
HEADER = f"Formula,{TARGET},Notes"
ROWS = [f"Mo{10 + 5 * i}Nb{60 - 5 * i}Ta30,{400 + 11 * i}," for i in range(10)]
ANNOTATED_CHOICES = ReadingChoices(
    corrections=(CellCorrection(3, TARGET, "415"),),
    exclusions=(RowExclusion(5, "cracked"),),
    confirmations=(ValueConfirmation(7, TARGET),),
)


def build_source(rows, header=HEADER):
    return InputFile("table.csv", "\n".join([header, *rows]).encode())


def update_rows(rows, choices=ANNOTATED_CHOICES, added=(), old_rows=ROWS, header=HEADER):
    state = SheetState(choices, (), added)
    return update_sheet(build_source(old_rows, header), build_source(rows, header), state)


def list_annotated_lines(update):
    choices = update.state.choices
    groups = (choices.corrections, choices.exclusions, choices.confirmations)
    return [[item.line for item in group] for group in groups]


@given(st.permutations([*ROWS, "MoW,600,", "NbW,411,"]), st.integers(0, 3), st.booleans())
def test_annotations_follow_their_rows(rows, removed_count, is_numbered):
    rows = rows[removed_count:]
    expected = [[rows.index(ROWS[i]) + 2] if ROWS[i] in rows else [] for i in (1, 3, 5)]
    if is_numbered:
        old_rows, rows = ([f"{n},{row}" for n, row in enumerate(r, 1)] for r in (ROWS, rows))
        update = update_rows(rows, old_rows=old_rows, header=f"No.,{HEADER}")
    else:
        update = update_rows(rows)
    assert list_annotated_lines(update) == expected
    assert len(update.notes) == expected.count([])
    assert update.diff.changed_headers == {}


def test_changed_values_drop_annotations_with_notes():
    rows = [row.replace(",4", ",5") if i in (1, 3, 5) else row for i, row in enumerate(ROWS)]
    update = update_rows(rows)
    assert list_annotated_lines(update) == [[], [], []]
    assert update.notes[1] == (
        "The exclusion (cracked) on line 5 of the previous version is dropped: "
        "'Hardness (HV)' has changed in the file."
    )
    assert update.diff.summary == "0 rows added, 3 changed and 0 removed."
    assert list_changes(update.diff, 1)[0]["Edits"] == "Hardness (HV): 411 → 511"


def test_edited_notes_and_number_formats_keep_annotations():
    update = update_rows([f"{row[:-1]}.0,checked" for row in reversed(ROWS)])
    assert list_annotated_lines(update) == [[10], [8], [6]]
    assert set(update.diff.changed_headers.values()) == {("Notes",)}


def test_other_alloy_with_same_value_inherits_nothing():
    update = update_rows([ROWS[0], "MoW,411,", *ROWS[2:]])
    assert update.state.choices.corrections == ()
    assert update.diff.summary == "1 row added, 0 changed and 1 removed."


@pytest.mark.parametrize("value", ["433", "470"])
def test_remelt_with_another_name_inherits_nothing(value):
    old_rows = [f"S-{i},{row}" for i, row in enumerate(ROWS)]
    rows = [row.replace("S-3", "S-3R").replace("433", value) for row in old_rows]
    choices = ReadingChoices(corrections=(CellCorrection(5, "Formula", "MoNbTa"),))
    choices = replace(choices, exclusions=(RowExclusion(5, "unmelted W"),))
    update = update_rows(rows, choices, old_rows=old_rows, header=f"Sample,{HEADER}")
    assert list_annotated_lines(update) == [[], [], []]


def test_deleting_an_excluded_duplicate_keeps_the_other_row():
    choices = ReadingChoices(exclusions=(RowExclusion(2, "entered twice"),))
    assert update_rows(ROWS, choices, old_rows=[ROWS[0], *ROWS]).state.choices.exclusions == ()


def test_readings_in_blocks_follow_their_specimen():
    header = f"Sample,Formula,Indent,{TARGET}"
    blocks = [
        [f"S{i},Mo{i}0Nb{10 - i}0,1,{400 + i}", ",,2,450", f",,3,{410 + i}"] for i in range(1, 6)
    ]
    old_rows, rows = ([row for block in order for row in block] for order in (blocks, blocks[::-1]))
    choices = ReadingChoices(corrections=(CellCorrection(3, TARGET, "405"),))
    update = update_rows(rows, choices, old_rows=old_rows, header=header)
    assert list_annotated_lines(update)[0] == [15]


def test_added_results_count_once_and_keep_their_confirmation():
    added = (
        Measurement({"Mo": 0.5, "W": 0.5}, TARGET, 576, is_confirmed=True),
        Measurement({"Mo": 0.5, "W": 0.5}, TARGET, 620),  # A second melt.
        Measurement({"Mo": 0.1, "Nb": 0.6, "Ta": 0.3}, TARGET, 400),  # Repeats an old row.
    )
    choices = ReadingChoices()
    update = update_rows([*ROWS, "Mo51W49,576.4,"], choices, added)
    assert update.state.added == added[1:]
    assert list_annotated_lines(update) == [[], [], [12]]
    assert "620 HV, is kept beside line 12" in update.notes[1]


def test_choices_of_a_removed_column_are_dropped():
    state = SheetState(replace(ANNOTATED_CHOICES, roles={"Notes": "ignored"}), ())
    source = build_source([row[:-1] for row in ROWS], f"Formula,{TARGET}")
    update = update_sheet(build_source([f"{row}x" for row in ROWS]), source, state)
    assert (update.state.choices.roles, update.notes) == ({}, ("Columns removed: 'Notes'.",))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (build_source(ROWS[:3]), "only 3 of the 10 rows"),
        (build_source(ROWS, "Formula,Density,Notes"), "lacks one of the columns"),
        (InputFile("empty.csv", b""), "lacks one of the columns"),
    ],
)
def test_unrelated_table_is_rejected(source, message):
    with pytest.raises(UnrelatedTableError, match=message):
        update_sheet(build_source(ROWS), source, SheetState(ReadingChoices(), ()))


@given(st.floats(1e-6, 1e6), st.integers(2, 6))
def test_rounded_values_are_equal_and_distant_ones_are_not(value, digit_count):
    assert is_rounded_equal(float(f"{value:.{digit_count}g}"), value)
    assert not is_rounded_equal(np.float64(1.06 * value), value)


def test_close_values_of_equal_precision_differ():
    assert not any(is_rounded_equal(*pair) for pair in ((576, 577), (8.31, 8.32), (576, 579.2)))


INDENT_HEADER = f"Sample,Formula,Indent,{TARGET}"
INDENT_ROWS = [
    f"S{i},Mo{i}0Nb{10 - i}0,{indent},{400 + 20 * i + indent}"
    for i in range(1, 7)
    for indent in (1, 2, 3)
]


@pytest.mark.parametrize(
    "specimen_rows",
    [
        INDENT_ROWS[1:3],
        ["S1,Mo10Nb90,1,426", *INDENT_ROWS[1:3]],
        ["S1,Mo10Nb90,4,431", "S1,Mo10Nb90,5,433"],
    ],
    ids=["first deleted", "first edited", "all replaced"],
)
def test_exclusion_follows_its_specimen(specimen_rows):
    rows = [*INDENT_ROWS[3:], *specimen_rows]
    choices = ReadingChoices(exclusions=(RowExclusion(2, "cracked"),))
    update = update_rows(rows, choices, old_rows=INDENT_ROWS, header=INDENT_HEADER)
    assert [item.reason for item in update.state.choices.exclusions] == ["cracked"]
    assert update.notes == ()
    dataset = read_measurements(build_source(rows, INDENT_HEADER), update.state.choices).dataset
    assert dataset.specimen_names.tolist() == ["S2", "S3", "S4", "S5", "S6"]


@pytest.mark.parametrize("has_names", [False, True])
def test_filling_blank_analyses_keeps_exclusions_and_confirmations(has_names):
    header = "Sample," * has_names + f"Mo (at%),Nb (at%),{TARGET},Mo EDS (at%),Nb EDS (at%)"
    prefixes = [f"S{i}," * has_names + f"{i}0,{10 - i}0,{400 + 11 * i}" for i in range(1, 9)]
    rows = [f"{prefix},{10 * i + 1},{99 - 10 * i}" for i, prefix in enumerate(prefixes, 1)]
    old_rows = [f"{prefixes[0]},,", f"{prefixes[1]},,", *rows[2:]]
    choices = ReadingChoices(
        composition_kind="measured",
        exclusions=(RowExclusion(2, "cracked"),),
        confirmations=(ValueConfirmation(3, TARGET),),
    )
    update = update_rows(rows[::-1], choices, old_rows=old_rows, header=header)
    assert (list_annotated_lines(update), update.notes) == ([[], [9], [8]], ())


def test_added_readings_of_one_specimen_match_one_row():
    result = Measurement({"Mo": 0.5, "W": 0.5}, TARGET, 570, specimen="N1", is_confirmed=True)
    added = (result, replace(result, value=590), replace(result, value=640, specimen="N2"))
    rows = [*INDENT_ROWS, "N1,MoW,1,570", "N1,MoW,2,591"]
    update = update_rows(rows, ReadingChoices(), added[:2], INDENT_ROWS, INDENT_HEADER)
    assert (update.state.added, list_annotated_lines(update)) == ((), [[], [], [20]])
    update = update_rows(rows, ReadingChoices(), added, INDENT_ROWS, INDENT_HEADER)
    assert update.state.added == added[2:]
