"""The ranked list."""

import streamlit as st

from hea_core.design.ranking import NON_RANKING_FIELDS, Ranking
from hea_core.design.search import MAX_TOP, Search
from hea_core.quantities import Quantity
from hea_core.specifications.goals import Incumbent
from hea_core.study import Study
from hea_core.ui.candidates import alloy_table, constraints, controls, messages
from hea_core.ui.candidates.fields import bind_search_field
from hea_core.ui.exports import render_chart
from hea_core.ui.jobs import run_job
lazy from hea_core.figures.candidates import plot_ranking


def render_ranking(study: Study, search: Search) -> None:
    toolbar = st.container(horizontal=True, vertical_alignment="bottom")
    with toolbar:
        st.number_input("Alloys to list", 1, MAX_TOP, width=100, **bind_search_field(search, "top"))
        controls.render_spacing_input(search, "spacing")
        controls.render_caution_input(search)
        controls.render_support_input(search)
        st.space("stretch")
    job_search = search.reset_fields(*NON_RANKING_FIELDS)
    ranking = run_job(
        "ranking",
        (study.hash_model_inputs(), job_search),
        lambda progress: study.run_ranking(job_search, progress),
        label="Ranking",
    )
    if ranking is None:
        return
    candidates = ranking.candidates
    messages.render_advice(candidates, search, ranking.statistics, "support")
    if len(candidates):
        selected_rows = _render_list(ranking)
        with toolbar:
            alloy_table.render_downloads(
                candidates, "candidates", search.ingot_grams, selected_rows
            )
    messages.render_statistics(ranking.statistics)
    if len(candidates):
        render_chart(plot_ranking(candidates, ranking.incumbent), "ranking")


def _render_list(ranking: Ranking) -> list[int]:
    """Draw the table and its actions, and return the selected rows."""
    candidates = ranking.candidates
    messages.render_support_warning(candidates.unsupported_count, len(candidates))
    messages.render_goal(
        candidates,
        ranking.statistics,
        describe_incumbent(ranking.incumbent, candidates.dataset.quantity),
    )
    columns = {
        **alloy_table.build_prediction_columns(candidates),
        **alloy_table.build_property_columns(candidates),
    }
    selected_rows = alloy_table.render_table("ranking", candidates, columns)
    points = [candidates.get_point(row) for row in selected_rows]
    with st.container(horizontal=True, vertical_alignment="center"):
        alloy_table.render_shortlist_button(points)
        alloy_table.render_navigation_buttons(points, candidates.get_point(0))
        constraints.render_simplify_button(candidates)
        if not points:
            st.caption("Tick rows at the left of the table to choose them.")
    return selected_rows


def describe_incumbent(incumbent: Incumbent | None, target: Quantity) -> str:
    if incumbent is None:
        return "Nothing was measured under these conditions, so there is no best to beat."
    value = target.format_value(incumbent.value) + " (only a bound)" * incumbent.is_censored
    return f"Best measured under these conditions: {incumbent.formula}, {value}."
