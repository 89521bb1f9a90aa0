"""The Explore page: composition sliders with live predictions and a property map."""

import streamlit as st

from hea_core.datasets.examples import EXAMPLES
from hea_core.ui import state
from hea_core.ui.example_notes import render_example_notes
from hea_core.ui.explore import element_selection, url_state
from hea_core.ui.explore.component import get_view_settings, process_events, render_explorer
from hea_core.ui.explore.detail_views import render_detail_views
from hea_core.ui.explore.top_candidates import render_top_candidates
from hea_core.ui.heading import format_study_caption, render_heading, render_skill_warning
from hea_core.ui.state import get_trained_model
from hea_core.ui.text import escape_markdown

# One container for all conditional elements, so that the component below is never remounted.
with st.container(gap="xsmall"):
    process_events()
    url_state.follow_link()
    study = state.get_current_study()
    point = state.get_current_alloy()
    example = EXAMPLES.get(study.source.example or "")
    credit = f" · Data: {escape_markdown(example.credit)}" if example else ""
    render_heading("Explore", format_study_caption(study) + credit)
    element_selection.render_film_offer(study, point)
    element_selection.render_element_selector(study.dataset, point)
    render_skill_warning(get_trained_model(study))

with st.container(horizontal=True, key="explore-main", gap="medium"):
    with st.container(width="stretch", key="explore-live"):
        render_explorer(study, point, example.credit if example else study.source.name)
    candidates_container = st.container(width=205, gap="xsmall", key="explore-best")
url_state.write_link(study, point)

view = get_view_settings(study, tuple(point.composition))
with st.container(key="explore-views"):
    render_detail_views(study, point, view.axes, view.colour)

if example:
    render_example_notes(example)

with candidates_container:
    render_top_candidates(study, point)
