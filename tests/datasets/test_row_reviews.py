"""Excluding, restoring and confirming rows."""

import pytest

from hea_core.datasets.added_measurements import Measurement
from hea_core.datasets.report_tables import build_log_table
from hea_core.errors import TableError
from hea_core.models.suspects import list_suspect_rows
from hea_core.persistence.study_file import deserialize_study, serialize_study
from hea_core.study import Study
from tests.tables.helpers import FIXTURE_DIRECTORY, build_input_file


@pytest.fixture
def buttons():
    return Study.open(FIXTURE_DIRECTORY / "buttons.xlsx", composition_kind="measured")


def list_suspect_lines(study):
    return [row.line for row in list_suspect_rows(study.dataset)]


def test_exclusion_is_logged_stored_and_reversible(buttons):
    study = buttons.exclude_rows(["RH-03", 9], "unmelted W")
    assert set(buttons.dataset.lines) - set(study.dataset.lines) == {5, 9}
    log = build_log_table(study.reading, []).query("Step == 'Excluded'")
    assert log[["Line", "What"]].to_numpy().tolist() == [
        [5, "excluded by you: unmelted W"],
        [9, "excluded by you: unmelted W"],
    ]
    assert deserialize_study(serialize_study(study)).study == study
    assert study.restore_rows([5, "RH-07"]) == buttons


def test_exclusion_covers_all_readings_of_specimen():
    original = Study.open(FIXTURE_DIRECTORY / "replicate_indents.csv")
    study = original.exclude_rows(12).exclude_rows(13, "pore")
    excluded_lines = study.reading.table.line_numbers[~study.reading.is_usable]
    assert excluded_lines.tolist() == list(range(10, 18))
    assert len(study.choices.exclusions) == 1
    expected = original.dataset.target[original.dataset.lines != 10]
    assert study.dataset.target == pytest.approx(expected)
    assert study.restore_rows(17) == original


def test_exclusion_applies_to_target_that_excluded_line_lacks():
    rows = "".join(
        f"S{i},Mo{10 + i}W{90 - i},{400 + i},\nS{i},Mo{10 + i}W{90 - i},{405 + i},{900 + i}\n"
        for i in range(12)
    )
    study = Study(build_input_file(f"Sample,Formula,Hardness (HV),YS (MPa)\n{rows}"))
    study = study.with_target("Hardness (HV)").exclude_rows(2).with_target("YS (MPa)")
    assert study.dataset.target.tolist() == list(range(901, 912))


@pytest.mark.parametrize("row", [1, 99, -1, 5.5, "RH-99", ""])
def test_unknown_row_raises(buttons, row):
    with pytest.raises(TableError, match="Unknown row"):
        buttons.exclude_rows(row)


def test_confirmation_applies_to_one_target_and_is_reversible(buttons):
    study = buttons.confirm_rows("RH-03")
    assert (list_suspect_lines(buttons), list_suspect_lines(study)) == ([5, 9], [9])
    assert study.with_target("Mass loss (%)").dataset.is_confirmed is None
    assert study.confirm_rows(5, is_confirmed=False) == buttons


def test_added_result_can_be_confirmed(buttons):
    composition = {"Mo": 0.25, "Nb": 0.26, "Ta": 0.25, "W": 0.24}
    study = buttons.add_measurements([Measurement(composition, buttons.dataset.quantity.key, 4570)])
    confirmed = study.confirm_rows(-1)
    assert (-1 in list_suspect_lines(study), -1 in list_suspect_lines(confirmed)) == (True, False)
    assert deserialize_study(serialize_study(confirmed)).study == confirmed
