"""The Data page: open a table, review how it was parsed, and clean it."""

import streamlit as st

from hea_core.chemistry.descriptors import build_descriptor_notes, find_excluded_elements
from hea_core.datasets.default_conditions import find_constant_conditions
from hea_core.datasets.examples import EXAMPLES
from hea_core.datasets.specimens import describe_size
from hea_core.datasets.wafers import find_wafers
from hea_core.study import Study
from hea_core.ui import state
from hea_core.ui.binding import render_persistent_tabs
from hea_core.ui.data import editing, questions, reviews, sources
from hea_core.ui.data.charts import render_charts
from hea_core.ui.data.cleaning import render_cleaning
from hea_core.ui.data.columns import render_columns
from hea_core.ui.data.losses import render_losses
from hea_core.ui.data.routes import render_routes
from hea_core.ui.data.rows import render_rows
from hea_core.ui.data.wafer import render_wafer
from hea_core.ui.example_notes import render_example_notes
from hea_core.ui.heading import render_heading
from hea_core.ui.text import escape_markdown

PANELS = {
    "Columns": render_columns,
    "Rows": render_rows,
    "Routes": render_routes,
    "Overview": render_charts,
    "Cleaning": render_cleaning,
}


def render_summary(study: Study) -> None:
    reading, dataset = study.reading, study.dataset
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(escape_markdown(study.title), anchor=False, width="stretch")
        st.page_link("pages/explore.py", label="Explore this data", icon=":material/arrow_forward:")
    added_count = study.added_row_count
    added_note = f", {added_count:,} of your added results included" if added_count else ""
    constants = find_constant_conditions(dataset.samples.conditions)
    conditions = "; ".join(
        f"{quantity.label}, always {constants[key]}".removesuffix(".0")
        if key in constants
        else quantity.label
        for key, quantity in dataset.condition_quantities.items()
    )
    size = describe_size(dataset, with_readings=False)
    st.markdown(
        f"{escape_markdown(reading.summary)} After cleaning, the model learns "
        f"**{escape_markdown(dataset.quantity.label)}** from **{size}**"
        f"{added_note}. Conditions: {escape_markdown(conditions or 'none')}."
    )
    if study.cleaning_result.has_removed_outliers:
        st.warning("Outliers are removed, so every score is on fewer, easier rows.")
    input_notes = [
        f"{name} is not a model input ({reason}): see Cleaning."
        for entry in study.cleaning_result.log
        for name, reason in entry.result.dropped_conditions.items()
    ]
    suspended_keys = set(editing.get_adopted_features(study)) - set(study.recipe.features or ())
    if names := ", ".join(sorted(suspended_keys)):
        input_notes.append(f"Adopted features that return when their columns do: {names}.")
    elements = dataset.alloys.get_present_elements()
    element_notes = build_descriptor_notes(elements)
    if find_excluded_elements(elements):
        element_notes = [" ".join([*element_notes, "Every element's amount stays a model input."])]
    if notes := [*reading.notes, *input_notes, *element_notes]:
        st.info("  \n".join(escape_markdown(note) for note in notes))
    questions.render_composition_switch(reading)
    questions.render_basis_question(reading)
    questions.render_pending_questions(reading)
    if study.source.example:
        render_example_notes(EXAMPLES[study.source.example])


def render_panels(study: Study) -> None:
    panels = dict(PANELS)
    if find_wafers(study.dataset):
        panels["Wafer"] = render_wafer
    elif study.dataset.measured_fractions is not None:  # A film is not melted.
        panels["Losses"] = render_losses
    tabs = render_persistent_tabs("data:tab", list(panels))
    for tab, render_panel in zip(tabs, panels.values(), strict=True):
        if tab.open:
            with tab:
                render_panel(study)


render_heading("Data", "Open a table, check how it was read, and clean it.")
sources.render_sources(state.get_current_study())
if draft := editing.get_draft():
    questions.render_draft(draft)
    render_columns(draft.study)
else:
    with st.container():
        render_summary(state.get_current_study())
        suspect_container = st.container()
        reviews.render_reviewed_rows(state.get_current_study())
    render_panels(state.get_current_study())
    with suspect_container:  # Filled last, so that the screening delays no other part.
        reviews.render_suspects(state.get_current_study())
