"""The Explain page: SHAP values and the effects of composition changes."""

import streamlit as st

from hea_core.explain.groups import DEFAULT_CORRELATION_THRESHOLD, correlated_groups
from hea_core.ui.binding import bind_setting, render_persistent_tabs
from hea_core.ui.explain.alloy_input import render_alloy_input
from hea_core.ui.explain.effects import render_element_paths, render_swaps
from hea_core.ui.explain.overview import render_overview
from hea_core.ui.explain.prediction import render_prediction, render_waterfall
from hea_core.ui.explain.view import ONE_ALLOY_TAB, TAB_KEY, ExplanationView
from hea_core.ui.feature_names import render_symbol_table
from hea_core.ui.heading import format_study_caption, render_heading, render_skill_warning
from hea_core.ui.state import get_current_study, get_trained_model

CORRELATION_THRESHOLDS = (0.7, 0.8, 0.9, 0.95, 0.99)

study = get_current_study()
heading = render_heading("Explain", format_study_caption(study))
model = get_trained_model(study)
render_skill_warning(model)
with heading:
    is_grouped = st.toggle(
        "Group correlated features",
        help="Features that move together share credit almost arbitrarily. "
        "Their sum can be trusted where their separate shares cannot.",
        **bind_setting("explain:group", True),
    )
    threshold = st.selectbox(
        "Correlation within a group",
        CORRELATION_THRESHOLDS,
        format_func=lambda r: f"|r| ≥ {r:g}",
        label_visibility="collapsed",
        width=130,
        **bind_setting(
            "explain:threshold", DEFAULT_CORRELATION_THRESHOLD, choices=CORRELATION_THRESHOLDS
        ),
    )
    shows_all_features = st.toggle("All features", **bind_setting("explain:all", False))
    render_symbol_table(model.features)

view = ExplanationView(model, correlated_groups(model, threshold), is_grouped, shows_all_features)
dataset_tab, alloy_tab = render_persistent_tabs(TAB_KEY, ["Whole dataset", ONE_ALLOY_TAB])
if dataset_tab.open:
    with dataset_tab:
        render_overview(view)
if alloy_tab.open:
    with alloy_tab:
        if alloy := render_alloy_input(study):
            render_prediction(model, alloy)
            waterfall_column, swaps_column = st.columns([5, 6], gap="medium")
            with waterfall_column:
                render_waterfall(view, alloy)
            with swaps_column:
                render_swaps(model, alloy)
            render_element_paths(model, alloy)
