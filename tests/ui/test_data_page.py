"""Tests of the Data page's controls, with Streamlit's `AppTest` instead of a browser."""

import gc

import pytest
from streamlit.testing.v1 import AppTest

from hea_core.persistence.study_file import deserialize_study, serialize_study
from tests.datasets.test_cleaning import STRENGTH_CSV
from tests.tables.helpers import FIXTURE_DIRECTORY, build_series, build_workbook


def run_cleaning_script(text):
    import streamlit as st

    from hea_core.datasets.choices import ReadingChoices
    from hea_core.study import Study
    from hea_core.tables.input_file import InputFile
    from hea_core.ui import state
    from hea_core.ui.data import editing
    from hea_core.ui.data.cleaning import render_cleaning
    from hea_core.ui.data.columns import render_columns

    if "study" not in st.session_state:
        state.start_study(
            Study(InputFile("tests.csv", text.encode()), ReadingChoices(roles={"Curve": "ignored"}))
        )
    st.session_state["study"] = state.get_current_study()
    st.session_state["draft"] = editing.get_draft()
    st.session_state["change_error"] = state.get_session().change_error
    render_columns(editing.get_edited_study())
    render_cleaning(state.get_current_study())


@pytest.fixture(autouse=True)
def release_previous_session():
    # Every AppTest has the same session ID, under which `state` weakly references a TabSession.
    gc.collect()


@pytest.fixture
def app(monkeypatch):
    monkeypatch.setattr("hea_core.ui.data.cleaning.MAX_AUTO_SCORED_ROWS", 0)
    return AppTest.from_function(
        run_cleaning_script, args=(STRENGTH_CSV,), default_timeout=120
    ).run()


def find_widget(widgets, label):
    return next(widget for widget in widgets if widget.label == label)


def test_details_button_expands_every_step(app):
    for key in [button.key for button in app.button if button.label == "Details"]:
        app.button(key).click().run()
        assert not app.exception
        assert app.button(key).label == "Hide"


def test_category_filter_applies_and_rejects_too_few_rows(app):
    app.button("details-keep_categories-0").click().run()
    find_widget(app.selectbox, "Column").select("Test type").run()
    find_widget(app.multiselect, "Keep").select("C").run()
    find_widget(app.toggle, "Keep only some categories").set_value(True).run()
    assert 9 not in app.session_state["study"].dataset.lines
    find_widget(app.multiselect, "Keep").set_value(["T"]).run()
    assert "Too few rows" in app.session_state["change_error"]
    assert find_widget(app.multiselect, "Keep").value == ["C"]


def test_move_button_reorders_steps_and_preset_replaces_them(app):
    app.button("move1-keep_categories-0").click().run()
    assert app.session_state["study"].cleaning[1].kind == "keep_categories"
    find_widget(app.button, "As the strength paper").click().run()
    assert len(app.session_state["study"].dataset) == 8
    assert not find_widget(app.toggle, "Merge copied rows").value


def test_select_boxes_change_unit_and_target(app):
    find_widget(app.selectbox, "Unit of T (°C)").select("K").run()
    assert app.session_state["study"].dataset.samples.conditions["temperature"][0] == -248.15
    find_widget(app.selectbox, "Role of Strain (%)").select("target").run()
    assert "constant" in str(app.session_state["draft"].error)
    assert app.session_state["study"].dataset.quantity.key == "YS (MPa)"
    find_widget(app.selectbox, "Target").select("YS (MPa)").run()
    assert app.session_state["draft"] is None


def run_missing_unit_script():
    import streamlit as st

    from hea_core.study import Study
    from hea_core.tables.input_file import InputFile
    from hea_core.ui import state
    from hea_core.ui.data import editing
    from hea_core.ui.data.questions import render_draft

    if "study" not in st.session_state:
        rows = "".join(f"Mo{x}W{100 - x},{10 * x},{1500 - x}\n" for x in range(30, 90, 10))
        source = InputFile("hot.csv", f"Alloy,T,YS (MPa)\n{rows}".encode())
        editing.submit_study(Study(source), is_new=True)
    st.session_state["study"] = state.get_current_study()
    if draft := editing.get_draft():
        render_draft(draft)


def test_temperature_unit_question_is_answered_in_one_click():
    app = AppTest.from_function(run_missing_unit_script, default_timeout=120).run()
    assert "--unit" not in app.info[0].value.replace("\\", "")
    find_widget(app.button, "K").click().run()
    assert app.session_state["study"].dataset.samples.conditions["temperature"][0] == 26.85


def run_columns_script(content, features=None):
    from dataclasses import replace

    import streamlit as st

    from hea_core.study import Study
    from hea_core.tables.input_file import InputFile
    from hea_core.ui import state
    from hea_core.ui.data import editing
    from hea_core.ui.data.columns import render_columns
    from hea_core.ui.data.questions import render_draft

    if "study" not in st.session_state:
        study = Study(InputFile("lab", content))
        editing.submit_study(
            replace(study, recipe=replace(study.recipe, features=features)), is_new=True
        )
    st.session_state["study"] = state.get_current_study()
    if draft := editing.get_draft():
        render_draft(draft)
    render_columns(editing.get_edited_study())


def open_data_page(content, features=None):
    return AppTest.from_function(
        run_columns_script, args=(content, features), default_timeout=120
    ).run()


def test_role_question_is_answered_in_one_click():
    app = open_data_page(build_series("Gas (type)", ("air", "argon")).encode())
    assert "--role" not in app.info[0].value.replace("\\", "")
    find_widget(app.button, "Use 'Gas (type)'").click().run()
    assert list(app.session_state["study"].dataset.samples.conditions) == ["Gas (type)"]


def test_encoding_select_box_changes_encoding():
    app = open_data_page((FIXTURE_DIRECTORY / "gb18030.csv").read_bytes())
    find_widget(app.selectbox, "Encoding").select("gb18030").run()
    assert app.session_state["study"].dataset.quantity.key == "硬度(HV)"


@pytest.mark.parametrize("features", [("x_Mo", "temperature"), ("temperature",)])
def test_restoring_an_ignored_condition_restores_adopted_features(features):
    app = open_data_page(build_series("T (°C)", (25, 800)).encode(), features)
    find_widget(app.selectbox, "Role of T (°C)").select("ignored").run()
    assert app.session_state["study"].recipe.features == (features[:-1] or None)
    find_widget(app.selectbox, "Role of T (°C)").select("condition").run()
    assert app.session_state["study"].recipe.features == features
    assert app.session_state["study"].choices.suspended_features is None


def test_target_change_discards_suspended_features():
    rows = "".join(
        f"Mo{x}W{100 - x},{25 + 775 * (x % 2)},{400 + x},{900 + x}\n" for x in range(10, 16)
    )
    app = open_data_page(f"Alloy,T (°C),HV,YS (MPa)\n{rows}".encode(), ("x_Mo", "temperature"))
    find_widget(app.selectbox, "Role of T (°C)").select("ignored").run()
    find_widget(app.selectbox, "Target").select("YS (MPa)").run()
    assert app.session_state["study"].recipe.features is None


def test_sheet_round_trip_restores_roles_and_features():
    def build_sheet(element):
        rows = ([f"{element}{x}W{100 - x}", "AB"[x % 2], 400 + x] for x in range(10, 16))
        return [["Alloy", "Furnace", "HV"], *rows]

    app = open_data_page(
        build_workbook({"Mo": build_sheet("Mo"), "Nb": build_sheet("Nb")}), ("x_Mo",)
    )
    find_widget(app.selectbox, "Role of Furnace").select("condition").run()
    find_widget(app.selectbox, "Sheet").select("Nb").run()
    other_sheet_study = app.session_state["study"]
    assert (other_sheet_study.choices.roles, other_sheet_study.recipe.features) == ({}, None)
    assert (
        deserialize_study(serialize_study(other_sheet_study, with_predictions=False)).study
        == other_sheet_study
    )
    find_widget(app.selectbox, "Sheet").select("Mo").run()
    study = app.session_state["study"]
    assert (study.choices.roles, study.recipe.features) == ({"Furnace": "condition"}, ("x_Mo",))
