"""The shortlist of alloys to make."""

import streamlit as st

from hea_core.design.search import Search
from hea_core.study import Study
from hea_core.ui.candidates import alloy_table
from hea_core.ui.undo import remove_items


def render_shortlist(study: Study, search: Search) -> None:
    shortlist = study.shortlist
    if not shortlist:
        st.info(
            "The shortlist is empty. Add alloys from the ranking, the trade-off chart or the next "
            "experiments, or pin them in Explore and send them here."
        )
        return
    candidates = study.evaluate_points(shortlist)
    selected_points = [
        shortlist[row] for row in alloy_table.render_stored_table("shortlist", candidates)
    ]
    with st.container(horizontal=True):
        st.button(
            "Remove ticked",
            icon=":material/bookmark_remove:",
            disabled=not selected_points,
            on_click=remove_items,
            args=(
                "shortlist",
                selected_points,
                f"Removed {alloy_table.format_points(selected_points)} from the shortlist.",
            ),
        )
        alloy_table.render_navigation_buttons(selected_points, shortlist[0])
    alloy_table.render_masses(candidates, search.ingot_grams)
