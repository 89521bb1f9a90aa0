"""The Pareto front over two or three objectives."""

import numpy as np
import streamlit as st

from hea_core.cache import compute_content_hash
from hea_core.design.pareto import ParetoFront, list_usable_objectives
from hea_core.design.reliability import summarize_accuracy
from hea_core.design.search import BATCH_FIELDS, MAX_OBJECTIVES, Search
from hea_core.properties.catalog import PropertyCatalog
from hea_core.study import Study
from hea_core.ui.candidates import alloy_table, controls, messages
from hea_core.ui.candidates.objectives import render_objective_inputs
from hea_core.ui.exports import render_chart
from hea_core.ui.jobs import run_job
from hea_core.ui.text import SUPPORT_LABELS, escape_markdown, format_intervals
lazy from hea_core.figures.candidates import plot_pareto_front

ORDINALS = ("1st", "2nd", "3rd")


def render_pareto_search(study: Study, search: Search, catalog: PropertyCatalog) -> None:
    objectives = list_usable_objectives(search, catalog)
    headers = [catalog.parse_reference(item.property_name).header for item in objectives]
    for index, column in enumerate(st.columns(MAX_OBJECTIVES)):
        with column:
            render_objective_inputs(index, search, catalog)
            if index < len(headers) and (header := headers[index]):
                _render_accuracy(study, header, index)

    job_search = search.reset_fields(*BATCH_FIELDS, "top", "spacing", "ingot_grams")
    inputs = (study.hash_model_inputs(), job_search)
    front = run_job(
        "front",
        inputs,
        lambda progress: study.run_pareto_search(job_search, progress),
        label="Finding the front",
    )
    if front is not None:
        messages.render_advice(front.candidates, search, front.statistics, "support")
        if len(front.candidates):
            _render_front(front, search, compute_content_hash(inputs))
    with st.container(horizontal=True):
        controls.render_caution_input(search)
        controls.render_support_input(search)
    if front is not None:
        messages.render_statistics(front.statistics)


def _render_accuracy(study: Study, header: str, index: int) -> None:
    summary = run_job(
        f"accuracy-{index}",
        (study.hash_model_inputs(), header),
        lambda progress: summarize_accuracy(study.models[header], progress),
        label="Scoring",
    )
    if summary:
        (st.warning if summary.is_weak else st.caption)(escape_markdown(summary.text))


def _render_front(front: ParetoFront, search: Search, inputs_hash: str) -> None:
    candidates, support_names = front.candidates, front.support_names
    messages.render_support_warning(int((support_names == "outside").sum()), len(candidates))
    half_widths = [
        f"±{item.quantity.format_value(np.median(prediction.upper - prediction.lower) / 2)}"
        for item in front.objectives
        if (prediction := item.prediction) is not None
    ]
    caption = f"{len(candidates):,} on the front"
    if half_widths:
        caption += f", with typical 90% intervals of {' and '.join(half_widths)}"
    st.caption(escape_markdown(f"{caption}. Click a point or drag a box to choose."))
    event = render_chart(
        plot_pareto_front(front),
        "trade-off",
        key=f"candidates:front:{inputs_hash}",
        on_select="rerun",
        selection_mode=("points", "box", "lasso"),
    )
    chart_rows = sorted(
        {int(point["customdata"][0]) for point in event.selection.points if "customdata" in point}
    )
    visible_rows = chart_rows or list(range(len(candidates)))
    toolbar = st.container(horizontal=True, vertical_alignment="center")
    columns: dict[str, object] = {}
    for ordinal, objective in zip(ORDINALS, front.objectives, strict=False):
        columns[objective.quantity.label] = objective.values
        if (prediction := objective.prediction) is not None:
            header = f"90% interval, {ordinal}" if len(half_widths) > 1 else "90% interval"
            columns[header] = format_intervals(prediction.lower, prediction.upper)
    columns["Support"] = [SUPPORT_LABELS[name] for name in support_names]
    columns |= alloy_table.build_feasibility_columns(candidates)
    table_rows = alloy_table.render_table(
        "front", candidates, columns, visible_rows, max_visible_rows=8
    )
    messages.render_goal(candidates, front.statistics)
    selected_rows = table_rows or chart_rows
    points = [candidates.get_point(row) for row in selected_rows]
    with toolbar:
        label = f"Add {len(points)} to shortlist" if points else "Add to shortlist"
        alloy_table.render_shortlist_button(points, label)
        first_point = candidates.get_point(visible_rows[0])
        alloy_table.render_navigation_buttons(points if table_rows else [], first_point)
        st.space("stretch")
        alloy_table.render_downloads(
            candidates, "front", search.ingot_grams, selected_rows, "Front as", primary=False
        )
