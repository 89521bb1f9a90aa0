"""The alloys to make next: a proposed batch, or the one that is being made."""

from collections.abc import Sequence

import streamlit as st

from hea_core.datasets.design_points import DesignPoint
from hea_core.design.ranking import Ranking
from hea_core.design.search import MAX_BATCH_SIZE, Search
from hea_core.study import Study
from hea_core.ui.candidates import alloy_table, constraints, controls, messages
from hea_core.ui.candidates.fields import bind_search_field
from hea_core.ui.jobs import run_job
from hea_core.ui.state import change_study
from hea_core.ui.undo import remove_items


def render_started_batch(study: Study, search: Search) -> None:
    batch = study.batch
    candidates = study.evaluate_points(batch)
    st.info(
        f"**Batch in progress: {len(batch)} left to measure.** Changes to the search do not "
        "affect it. The next batch is proposed once each alloy is measured or dropped."
    )
    points = [
        batch[row] for row in alloy_table.render_stored_table("batch-in-progress", candidates)
    ]
    removed_points = points or batch
    with st.container(horizontal=True):
        st.button(
            "Drop ticked" if points else "Drop the batch",
            icon=":material/delete:",
            on_click=remove_items,
            args=(
                "batch",
                removed_points,
                f"Dropped {alloy_table.format_points(removed_points)} from the batch.",
            ),
        )
        alloy_table.render_shortlist_button(
            points or batch, f"Add {len(points) or 'all'} to shortlist"
        )
        alloy_table.render_navigation_buttons(points, batch[0])
    alloy_table.render_masses(candidates, search.ingot_grams)


def render_proposed_batch(study: Study, search: Search) -> list[DesignPoint]:
    """Draw the batch, and return its alloys once there is one."""
    toolbar = st.container(horizontal=True, vertical_alignment="bottom")
    with toolbar:
        st.number_input(
            "Alloys to make",
            1,
            MAX_BATCH_SIZE,
            width=125,
            **bind_search_field(search, "batch_size"),
        )
        controls.render_spacing_input(search, "batch_spacing")
        controls.render_ingot_input(search)
        controls.render_support_input(search, "batch_support")
        st.space("stretch")
    job_search = search.reset_fields(
        "top", "spacing", "cautious", "support", "objectives", "ingot_grams"
    )
    batch = run_job(
        "batch",
        (study.hash_model_inputs(), job_search),
        lambda progress: study.run_batch_search(job_search, progress),
        label="Choosing experiments",
    )
    if batch is None:
        return []
    messages.render_advice(batch.candidates, search, batch.statistics, "batch_support")
    candidates = batch.candidates
    points = [candidates.get_point(row) for row in range(len(candidates))]
    if points:
        selected_rows = _render_list(batch, search, points)
        with toolbar:
            alloy_table.render_downloads(
                candidates, "next-batch", search.ingot_grams, selected_rows
            )
    messages.render_statistics(batch.statistics)
    return points


def _render_list(batch: Ranking, search: Search, points: list[DesignPoint]) -> list[int]:
    """Draw the table and its actions, and return the selected rows."""
    candidates, incumbent = batch.candidates, batch.incumbent
    detail = ""
    if incumbent:
        value = candidates.dataset.quantity.format_value(incumbent.value)
        detail = f"Best comparable measurement: {incumbent.formula}, {value}."
    messages.render_goal(candidates, batch.statistics, detail)
    if unsupported_count := candidates.unsupported_count:
        st.info(
            f"Outside the data's support: {unsupported_count} of these {len(candidates)}. They "
            "are chosen for what they might reveal: their predictions are extrapolations."
        )
    columns = {
        **alloy_table.build_prediction_columns(candidates),
        **candidates.extra_columns,
        **alloy_table.build_feasibility_columns(candidates),
    }
    selected_rows = alloy_table.render_table("batch", candidates, columns)
    selected_points = [points[row] for row in selected_rows]
    with st.container(horizontal=True):
        st.button(
            f"Start a batch of {len(selected_points)}" if selected_points else "Start this batch",
            icon=":material/science:",
            help="Records these predictions, and keeps the alloys here until each is measured or "
            "dropped.",
            on_click=_start_batch,
            args=(selected_points or points,),
        )
        alloy_table.render_shortlist_button(
            selected_points or points, f"Add {len(selected_points) or 'all'} to shortlist"
        )
        alloy_table.render_navigation_buttons(selected_points, points[0])
        constraints.render_simplify_button(candidates)
    alloy_table.render_masses(candidates, search.ingot_grams)
    return selected_rows


def _start_batch(points: Sequence[DesignPoint]) -> None:
    change_study(lambda study: study.start_batch(points))
