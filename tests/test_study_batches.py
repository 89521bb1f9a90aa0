from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from hea_core import load_study, save_study
from hea_core.datasets.added_measurements import Measurement
from hea_core.datasets.choices import RowExclusion
from hea_core.datasets.design_points import DesignPoint
from hea_core.design.search import Search
from hea_core.study import Study
from hea_core.study_batches import build_batch_results
from hea_core.tables.choices import CellCorrection
from tests.laboratory import BUTTONS_PATH, SECOND_BATCH_PATH, build_button_row, edit_buttons

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

PLANNED = pd.DataFrame({"formula": ["Nb20Ta18W32V30", "Mo7Nb19Ta21W24V29", "Mo30Nb10W30V30"]})


@pytest.fixture(scope="module")
def buttons():
    study = Study.open(BUTTONS_PATH, composition_kind="measured")
    return replace(study, search=Search(step=10))


@pytest.fixture(scope="module")
def started(buttons):
    return buttons.start_batch(PLANNED)


def update_buttons(study, directory, edit_rows):
    (path := directory / "week 2.xlsx").write_bytes(edit_buttons(edit_rows))
    return study.update_table(path)


def test_uploaded_results_are_compared_with_recorded_predictions(buttons, started, tmp_path):
    expected = buttons.predict(PLANNED["formula"][:2].tolist())
    updated = started.add_measurements(SECOND_BATCH_PATH)
    table = updated.compare_batch_results()
    assert table["specimen"].tolist() == ["RH-19", "RH-20"]
    assert table["prediction"].tolist() == pytest.approx(expected["prediction"].tolist())
    residuals = expected["prediction"] - [576.4, 558.2]
    assert table["residual"].tolist() == pytest.approx(residuals.tolist())
    assert [point.formula for point in updated.batch] == ["Mo30Nb10W30V30"]
    assert updated.batch_history == started.batch_history

    (summary,) = build_batch_results(updated).build_summary().to_dict("records")
    assert (summary["best_before"], summary["best"]) == pytest.approx((545.2, 576.4))
    assert summary["rmse"] == pytest.approx(np.sqrt(np.mean(residuals**2)))
    save_study(updated, tmp_path / "study.hea")
    assert load_study(tmp_path / "study.hea") == updated


def test_updated_workbook_keeps_choices_and_counts_results_once(started, tmp_path):
    choices = replace(
        started.choices,
        roles={"Flips": "ignored"},
        corrections=(CellCorrection(3, "Indent 2", "448"),),
        exclusions=(RowExclusion(5, "unmelted W"),),
    )
    typed_result = Measurement(
        {"Nb": 20, "Ta": 18, "W": 32, "V": 30}, started.dataset.quantity.key, 576
    )
    study = replace(started, choices=choices, shortlist=started.batch).add_measurements(
        [typed_result]
    )
    new_rows = [
        build_button_row("RH-19", {"Nb": 20, "Ta": 18, "W": 32, "V": 30}, 576.4),
        build_button_row("RH-21", {"Mo": 30, "Nb": 10, "W": 30, "V": 30}, 900),
    ]
    with pytest.warns(UserWarning, match="now in the file count once: 1"):
        updated = update_buttons(study, tmp_path, lambda rows: [*new_rows, *reversed(rows)])
    assert (updated.added, updated.shortlist) == ((), study.shortlist)
    assert updated.choices == replace(
        choices,
        corrections=(CellCorrection(25, "Indent 2", "448"),),
        exclusions=(RowExclusion(23, "unmelted W"),),
    )
    assert [point.formula for point in updated.batch] == ["Mo7Nb19Ta21W24V29"]
    assert updated.batch_history == started.batch_history
    table = updated.compare_batch_results()
    assert table["measured"].tolist() == pytest.approx([576.4, 900])
    assert table["within_interval"][1] is False


def test_update_starts_the_proposed_batch(buttons, tmp_path):
    proposals = buttons.run_batch_search(buttons.search).candidates
    amounts = {e: 100 * x for e, x in proposals.get_point(1).composition.items()}
    row = build_button_row("RH-19", amounts, 560)
    updated = update_buttons(buttons, tmp_path, lambda rows: [*rows, row])
    table = updated.compare_batch_results()
    assert (table["batch"].tolist(), len(updated.batch)) == (["1"], 4)
    assert table["prediction"][0] == pytest.approx(proposals.prediction.value[1])


def test_edited_old_row_tests_no_prediction(buttons, tmp_path):
    def edit_first_indent(rows):
        rows[0][13], rows[0][18] = 453, 459
        return rows

    study = buttons.start_batch([DesignPoint(dict.fromkeys(("Mo", "Nb", "Ta", "W"), 0.25))])
    updated = update_buttons(study, tmp_path, edit_first_indent)
    assert (updated.batch, updated.batch_history) == (study.batch, study.batch_history)
    assert updated.compare_batch_results().empty


def test_unplanned_results_get_the_previous_prediction(buttons):
    table = buttons.add_measurements(SECOND_BATCH_PATH).compare_batch_results()
    expected = buttons.validate_predictions(SECOND_BATCH_PATH)
    assert table["batch"].tolist() == ["Other", "Other"]
    assert table["residual"].tolist() == pytest.approx(expected["residual"].tolist())


def test_results_match_by_conditions_and_bounds_have_no_residual(strength):
    tests = pd.DataFrame({"formula": "Mo30Nb30Ta20W20", "temperature": [25, 1000]})
    study = strength.start_batch(tests)
    hot_point = study.batch[1]
    result = Measurement(
        hot_point.composition, study.dataset.quantity.key, 100, hot_point.conditions, censoring=1
    )
    updated = study.add_measurements([result])
    (row,) = updated.compare_batch_results().to_dict("records")
    assert updated.batch == study.batch[:1]
    assert row["prediction"] == study.batch_history[0].predictions[1].value
    assert (np.isnan(row["residual"]), row["within_interval"], row["bound"]) == (True, None, ">")


def test_each_batch_keeps_its_own_results(started):
    def add_result(study, at_percent, value):
        return study.add_measurements([Measurement(at_percent, study.dataset.quantity.key, value)])

    planned = {"Nb": 20, "Ta": 18, "W": 32, "V": 30}
    study = add_result(started, planned | {"W": 34, "V": 28}, 570)  # An analysis.
    study = add_result(study, planned | {"Nb": 22, "Ta": 16}, 540)  # Another alloy, 2 at% away.
    study = replace(study, batch=()).start_batch(PLANNED[:1])
    assert len(study.compare_batch_results()) == 2
    study = add_result(study, planned, 590)
    table = study.compare_batch_results()
    assert table[["batch", "measured"]].to_numpy().tolist() == [
        ["1", 570],
        ["Other", 540],
        ["2", 590],
    ]
    assert table["prediction"][0] == started.batch_history[0].predictions[0].value
    summary = build_batch_results(study).build_summary()
    assert summary["best_before"][:2].tolist() == pytest.approx([545.2, 570])
    assert study.batch == ()


def test_restored_row_is_no_new_result(buttons):
    alloy = pd.DataFrame({"formula": ["MoNbTaTi"]})
    study = buttons.exclude_rows("RH-04").start_batch(alloy).restore_rows("RH-04")
    assert study.compare_batch_results().empty
