"""The Features page: feature selection, its stability and feature correlations."""

import streamlit as st

from hea_core.ui.binding import render_persistent_tabs
from hea_core.ui.feature_names import render_symbol_table
from hea_core.ui.features import jobs
from hea_core.ui.features.adoption import render_active_features
from hea_core.ui.features.correlations import render_correlations
from hea_core.ui.features.request import render_selection_controls
from hea_core.ui.features.stability import render_stability_tab
from hea_core.ui.features.subsets import render_subsets
from hea_core.ui.features.table import render_method_table
from hea_core.ui.heading import format_study_caption, render_heading
from hea_core.ui.state import get_current_study

study = get_current_study()
heading = render_heading("Features", format_study_caption(study))
request = render_selection_controls(study)
with heading:
    render_symbol_table(request.features.values())
with st.container():  # Always rendered, so that adoption does not remount the tabs.
    render_active_features(study, request)

subsets_tab, stability_tab, correlations_tab = render_persistent_tabs(
    "features:tab", ["Choose a set", "How far to trust it", "Correlations"]
)
if correlations_tab.open:
    with correlations_tab:
        render_correlations(request)
else:
    with stability_tab if stability_tab.open else subsets_tab:
        selection = jobs.run_selection_job(
            study, request, lambda partial: render_method_table(request, partial)
        )
        if selection is not None and stability_tab.open:
            render_stability_tab(request, selection)
        elif selection is not None:
            render_subsets(study, request, selection)
