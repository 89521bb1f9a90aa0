"""Results from the lab, typed or uploaded, that join the data."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd
import streamlit as st

from hea_core.cache import compute_content_hash
from hea_core.chemistry.formula import parse_formula
from hea_core.datasets import lab_results
from hea_core.datasets.added_measurements import Measurement
from hea_core.datasets.conditions import adapt_conditions, format_conditions, list_categories
from hea_core.datasets.dataset import Dataset
from hea_core.datasets.design_points import DesignPoint, find_nominal_points, merge_points
from hea_core.design.search import Search
from hea_core.errors import AmbiguousBasisError, HeaError
from hea_core.quantities import TEMPERATURE, ZERO_CELSIUS_K
from hea_core.study import Study
from hea_core.tables.input_file import InputFile
from hea_core.tables.limits import MAX_BYTES
from hea_core.ui.exports import render_table_downloads
from hea_core.ui.inputs import render_basis_input
from hea_core.ui.state import change_study, get_current_study
from hea_core.ui.text import escape_markdown
from hea_core.ui.undo import remove_items

MAX_NOTES = 6
_SUBMISSION_COUNT_KEY = (
    "candidates:results-added"  # Part of each input's key, so that adding clears them.
)


def render_result_inputs(
    study: Study,
    search: Search,
    points: Sequence[DesignPoint],
    proposed_points: Sequence[DesignPoint] = (),
) -> None:
    """Ask for results of `points`. The first result starts a batch of any `proposed_points`."""
    dataset = study.dataset
    points = merge_points(
        (),
        (
            DesignPoint(point.composition, adapt_conditions(dataset, point.conditions))
            for point in points
        ),
    )
    st.subheader("Add your results", anchor=False)
    st.caption("They join the data and the model is trained again. Your file is not changed.")
    measurements = _render_result_form(dataset, search, points)
    upload_column, template_column = st.columns([3, 2], vertical_alignment="bottom")
    file = upload_column.file_uploader(
        "Or upload a table of results",
        key=_get_widget_key("file", dataset),
        max_upload_size=MAX_BYTES // 10**6,
    )
    with template_column:
        render_table_downloads(
            lambda: lab_results.build_results_template(dataset, points),
            "results",
            label="Blank form",
        )
    if file is not None:
        try:
            source = InputFile(file.name, file.getvalue())
            measurements += _render_upload_preview(source, dataset, search, points)
        except HeaError as error:
            st.error(escape_markdown(error))
    if measurements:
        _add_measurements(measurements, proposed_points)
    _render_added_results(study)


def _get_widget_key(name: str, dataset: Dataset) -> str:
    # With the target, so that a value typed for one is never stored for another.
    target_hash = compute_content_hash(dataset.quantity.key, dataset.quantity.unit)[:8]
    return (
        f"candidates:result:{name}:{target_hash}:{st.session_state.get(_SUBMISSION_COUNT_KEY, 0)}"
    )


def _render_result_form(
    dataset: Dataset, search: Search, points: Sequence[DesignPoint]
) -> list[Measurement]:
    """Draw the form, and return its result in the run in which it is submitted."""
    points_by_label = {
        " · ".join(
            filter(None, [point.formula, format_conditions(dataset, point.conditions)])
        ): point
        for point in points
    }
    row = st.container(horizontal=True, vertical_alignment="bottom")
    # Outside the form, so that choosing an alloy fills in its own conditions.
    formula = row.selectbox(
        "Alloy made (at%)",
        list(points_by_label),
        index=None,
        accept_new_options=True,
        placeholder="Choose one, or type its analysed formula",
        key=_get_widget_key("formula", dataset),
    )
    defaults = search.conditions
    if formula and (point := points_by_label.get(formula)):
        formula, defaults = point.formula, point.conditions
    elif formula:
        with contextlib.suppress(HeaError):  # Reported on submission.
            defaults = _get_planned_conditions(points, parse_formula(formula)) or defaults
    with (
        row.form(_get_widget_key("form", dataset), border=False, width="content"),
        st.container(horizontal=True, vertical_alignment="bottom", width="content"),
    ):
        conditions = {
            key: _render_condition_input(dataset, key, value) for key, value in defaults.items()
        }
        label = escape_markdown(dataset.quantity.append_unit("Measured"))
        value = st.number_input(
            label, value=None, format="%g", width=140, key=_get_widget_key("value", dataset)
        )
        is_submitted = st.form_submit_button("Add result")
    if not is_submitted:
        return []
    if not formula or value is None:
        st.error("Give both the alloy and its measured value.")
        return []
    try:
        return [lab_results.parse_result(formula, value, dataset, conditions)]
    except HeaError as error:
        st.error(escape_markdown(error))
        return []


def _get_planned_conditions(
    points: Sequence[DesignPoint], *compositions: Mapping[str, float]
) -> Mapping[str, float | str]:
    """Return the conditions under which the alloy is listed; empty unless it is listed once."""
    matches = find_nominal_points(points, *compositions)
    return matches[0].conditions if len(matches) == 1 else {}


def _render_condition_input(dataset: Dataset, key: str, default: float | str) -> float | str:
    label = escape_markdown(dataset.condition_quantities[key].label)
    if isinstance(default, str):
        categories = list_categories(dataset, key)
        return st.selectbox(
            label, categories, categories.index(default), accept_new_options=True, width=150
        )
    minimum = -ZERO_CELSIUS_K if key == TEMPERATURE.key else None
    return st.number_input(label, minimum, value=float(default), step=1.0, format="%g", width=150)


def _render_upload_preview(
    source: InputFile, dataset: Dataset, search: Search, points: Sequence[DesignPoint]
) -> list[Measurement]:
    """Preview the file's results, and return them in the run in which they are confirmed."""
    headers, header = lab_results.find_result_columns(source, dataset)
    question = escape_markdown(f"Which column holds {dataset.quantity.name}?")
    header = header or st.selectbox(
        question, headers, index=None, key=_get_widget_key("header", dataset)
    )
    if header is None:
        return []
    study = get_current_study()
    added, unreviewed_datasets = study.added, study.unreviewed_datasets
    try:
        results = lab_results.read_results(
            source, header, dataset, {}, added=added, unreviewed_datasets=unreviewed_datasets
        )
    except AmbiguousBasisError:
        basis = render_basis_input(source)
        if basis is None:
            return []
        results = lab_results.read_results(
            source, header, dataset, {}, basis, added=added, unreviewed_datasets=unreviewed_datasets
        )
    measurements = [
        replace(
            measurement,
            conditions={
                **search.conditions,
                **_get_planned_conditions(
                    points, measurement.get_composition("nominal"), measurement.composition
                ),
                **measurement.conditions,
            },
        )
        for measurement in results.measurements
    ]
    notes = [
        f"Where {dataset.condition_quantities[key].label} is not given, a listed alloy keeps its "
        f"own, and any other takes {value}."
        for key, value in search.conditions.items()
        if any(key not in measurement.conditions for measurement in results.measurements)
    ]
    notes += results.notes
    st.dataframe(_build_table(dataset, measurements), hide_index=True)
    for note in notes[:MAX_NOTES]:
        st.caption(escape_markdown(note))
    if len(notes) > MAX_NOTES:
        st.caption(f"And {len(notes) - MAX_NOTES:,} more notes.")
    is_confirmed = st.button(f"Add these {len(measurements):,} to the data", type="primary")
    return measurements if is_confirmed else []


def _add_measurements(
    measurements: Sequence[Measurement], proposed_points: Sequence[DesignPoint]
) -> None:
    def add_to_study(study: Study) -> Study:
        # The retrained model would propose other alloys than those that are being made.
        return study.start_batch(proposed_points).add_measurements(measurements)

    st.session_state[_SUBMISSION_COUNT_KEY] = st.session_state.get(_SUBMISSION_COUNT_KEY, 0) + 1
    change_study(add_to_study)
    st.toast(f"{len(measurements):,} added to the data.", icon=":material/science:")
    st.rerun()


def _render_added_results(study: Study) -> None:
    dataset = study.dataset
    added = [
        measurement for measurement in study.added if measurement.target == dataset.quantity.key
    ]
    if not added:
        return
    st.markdown(f"**Added so far: {len(added):,}**")
    # The key depends on the results, so that a selection never moves to a different one.
    key = _get_widget_key(f"added:{compute_content_hash(added)}", dataset)
    event = st.dataframe(_build_table(dataset, added), hide_index=True, on_select="rerun", key=key)
    selected = [added[row] for row in event.selection.rows]
    st.button(
        "Remove ticked results",
        disabled=not selected,
        on_click=remove_items,
        args=("added", selected, f"Removed {len(selected):,} of your added results."),
    )


def _build_table(dataset: Dataset, measurements: Sequence[Measurement]) -> pd.DataFrame:
    table = lab_results.build_results_template(
        dataset,
        [
            DesignPoint(
                measurement.get_composition(dataset.composition_kind), measurement.conditions
            )
            for measurement in measurements
        ],
    )
    table[dataset.quantity.label] = [measurement.value for measurement in measurements]
    return table
