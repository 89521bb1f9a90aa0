"""The Models page: cross-validation scores, diagnostics and the model comparison."""

import streamlit as st

from hea_core.ui.binding import render_persistent_tabs
from hea_core.ui.heading import format_study_caption, render_heading
from hea_core.ui.models import diagnostics, scores
from hea_core.ui.models.leaderboard import render_comparison
from hea_core.ui.state import get_current_study

COMPARISON_TAB = "Compare models"
DIAGNOSTIC_TABS = {
    "Predicted against measured": diagnostics.render_fit,
    "Where it errs": diagnostics.render_errors,
    "Learning curve": diagnostics.render_learning_curve,
    "Interval coverage": diagnostics.render_coverage,
}

study = get_current_study()
render_heading("Models", format_study_caption(study))
with st.container():  # One container, so that content changes do not remount the tabs.
    scores.render_split_input(study)
    scorecard = scores.run_scorecard_job(study)
    if scorecard:
        scores.render_scores(study, scorecard)

first_name, *other_names = DIAGNOSTIC_TABS
tab_names = [first_name, COMPARISON_TAB, *other_names]
for name, tab in zip(tab_names, render_persistent_tabs("models:tab", tab_names), strict=True):
    with tab:
        if tab.open and name == COMPARISON_TAB:
            render_comparison(study)
        elif tab.open and scorecard:
            DIAGNOSTIC_TABS[name](study, scorecard.primary)
