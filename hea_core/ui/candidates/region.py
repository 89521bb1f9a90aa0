"""Next experiments for a film library: the region to deposit, on a map of the measured films."""

import pandas as pd
import streamlit as st

from hea_core.datasets.wafers import find_wafers, get_position_labels
from hea_core.design.search import MAX_BATCH_SIZE, Search
from hea_core.design.wafer_proposal import RATE_HEADER, WaferProposal
from hea_core.figures.wafer import plot_region
from hea_core.study import Study
from hea_core.ui.candidates import alloy_table, controls, messages
from hea_core.ui.candidates.fields import bind_search_field
from hea_core.ui.exports import render_chart, render_table_downloads
from hea_core.ui.jobs import run_job
from hea_core.ui.text import escape_markdown


def render_proposed_region(study: Study, search: Search) -> None:
    toolbar = st.container(horizontal=True, vertical_alignment="bottom")
    with toolbar:
        size_options = bind_search_field(search, "batch_size")
        st.number_input("Films to list", 1, MAX_BATCH_SIZE, width=125, **size_options)
        controls.render_spacing_input(search, "batch_spacing")
        controls.render_support_input(search, "batch_support")
        st.space("stretch")
    job_search = search.reset_fields(
        "top", "spacing", "cautious", "support", "objectives", "ingot_grams"
    )
    proposal = run_job(
        "batch",
        (study.hash_model_inputs(), job_search),
        lambda progress: study.run_batch_search(job_search, progress),
        label="Choosing the next wafer",
    )
    if proposal is None:
        return
    candidates = proposal.candidates
    if isinstance(proposal, WaferProposal):
        _render_region(proposal)
    else:
        messages.render_advice(candidates, search, proposal.statistics, "batch_support")
    if not len(candidates):
        return
    position_labels = get_position_labels(study.dataset)
    columns = {
        **alloy_table.build_prediction_columns(candidates),
        **alloy_table.build_feasibility_columns(candidates),
        **{h: v for h, v in candidates.extra_columns.items() if h in position_labels},
    }
    points = [candidates.get_point(row) for row in range(len(candidates))]
    selected_points = [
        points[row] for row in alloy_table.render_table("films", candidates, columns)
    ]
    with st.container(horizontal=True):
        alloy_table.render_shortlist_button(
            selected_points or points, f"Add {len(selected_points) or 'all'} to shortlist"
        )
        alloy_table.render_navigation_buttons(selected_points, points[0])
    with toolbar:
        render_table_downloads(proposal.table, "next-wafer", primary=True)


def _render_region(proposal: WaferProposal) -> None:
    candidates, table = proposal.candidates, proposal.build_region_table()
    if candidates.warning:
        st.warning(escape_markdown(candidates.warning))
    st.markdown(
        f"**Deposit a wafer centred on {proposal.centre_formula}.** "
        + escape_markdown(" ".join(proposal.describe_coverage()))
    )
    basis = "the last wafer"
    if len(find_wafers(candidates.dataset)) > 1:
        basis += f" ({proposal.region.pattern.wafer_name})"
    st.caption(
        escape_markdown(
            f"{candidates.goal}. The sources stay where they were for {basis}; only their "
            "deposition rates change."
        )
    )
    rows = {
        element: {
            "Centre (at%)": f"{centre:g}",
            "Range (at%)": f"{low:.1f} to {high:.1f}",
            "Last wafer (at%)": f"{last_low:.1f} to {last_high:.1f}",
            RATE_HEADER: f"{rate:.2f}",
        }
        for element, centre, low, high, last_low, last_high, rate in table.itertuples(index=False)
    }
    st.table(pd.DataFrame(rows).T, border="horizontal")
    render_chart(plot_region(candidates.dataset, proposal.region), "next wafer map", table)
    st.markdown(
        "**Its most promising films**",
        help="Those of greatest expected improvement. Their positions are estimates, so measure "
        "the composition of the new wafer.",
    )
