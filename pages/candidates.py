"""From the model to alloys worth making."""

import streamlit as st

from hea_core.datasets.wafers import find_wafers
from hea_core.design.resolution import list_ignored_choices, resolve_search
from hea_core.ui.binding import render_persistent_tabs
from hea_core.ui.candidates import constraints, controls
from hea_core.ui.candidates.batch import render_proposed_batch, render_started_batch
from hea_core.ui.candidates.batch_results import render_batch_results
from hea_core.ui.candidates.limits import render_limits
from hea_core.ui.candidates.pareto import render_pareto_search
from hea_core.ui.candidates.ranking import render_ranking
from hea_core.ui.candidates.region import render_proposed_region
from hea_core.ui.candidates.results import render_result_inputs
from hea_core.ui.candidates.shortlist import render_shortlist
from hea_core.ui.heading import format_study_caption, render_heading
from hea_core.ui.state import get_current_study, get_trained_model
from hea_core.ui.text import escape_markdown

study = get_current_study()
dataset = study.dataset
search = resolve_search(study.search, dataset)
catalog = study.build_catalog()
render_heading("Candidates", format_study_caption(study))

input_column, result_column = st.columns([1, 3.1], gap="medium")
with input_column:
    controls.render_element_input(dataset, search)
    controls.render_goal_input(dataset, search)
    controls.render_condition_inputs(dataset, search)
    render_limits(study, search, catalog)
    constraints.render_constraints(search, study.search)
    with st.expander("Grid and variety"):
        controls.render_grid_inputs(search)

with result_column:
    with st.container():  # Always present, so that the tabs keep their position.
        if notes := list_ignored_choices(study.search, catalog):
            st.info(escape_markdown(" ".join(notes)))
        get_trained_model(study)
    # Only the open tab is computed.
    ranking, pareto, experiments, shortlist = render_persistent_tabs(
        "candidates:tab", ["Ranking", "Trade-offs", "Next experiments", "Shortlist"]
    )
    if ranking.open:
        with ranking:
            render_ranking(study, search)
    elif pareto.open:
        with pareto:
            render_pareto_search(study, search, catalog)
    elif experiments.open:
        with experiments:
            proposed = []
            with st.container():  # One block, so that the form below keeps what is typed in it.
                if study.batch:
                    render_started_batch(study, search)
                elif find_wafers(dataset):
                    render_proposed_region(study, search)
                else:
                    proposed = render_proposed_batch(study, search)
                render_batch_results(study)
            render_result_inputs(
                study, search, [*study.batch, *proposed, *study.shortlist], proposed
            )
    else:
        with shortlist:
            render_shortlist(study, search)
            with st.container():
                render_batch_results(study)
            render_result_inputs(study, search, study.shortlist)
