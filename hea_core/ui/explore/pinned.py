"""Pinned alloys, side by side."""

from dataclasses import replace

import streamlit as st
lazy import pandas as pd

from hea_core.cache import compute_content_hash
from hea_core.datasets.conditions import format_conditions
from hea_core.datasets.design_points import DesignPoint, merge_points
from hea_core.design.candidates import Candidates
from hea_core.design.readout import compute_readout
from hea_core.design.slider_state import assign_slider_elements
from hea_core.study import Study
from hea_core.ui import state
from hea_core.ui.exports import render_chart
from hea_core.ui.state import describe_unmeasured_elements
from hea_core.ui.text import escape_markdown
from hea_core.ui.undo import remove_items
lazy from hea_core.figures.alloy_charts import plot_intervals

CARD_WIDTH_PX = 315


def render_pinned_alloys(study: Study) -> None:
    if not study.pinned:
        st.info("Nothing is pinned yet. Press **Pin** above the sliders to keep an alloy here.")
        return
    candidates = study.evaluate_points(study.pinned)
    formulas = candidates.samples.alloys.formulas()
    conditions = [
        format_conditions(study.dataset, candidates.get_point(row).conditions)
        for row in range(len(candidates))
    ]
    cards = st.container(horizontal=True)
    for row, formula in enumerate(formulas):
        with cards.container(border=True, gap="xsmall", width=CARD_WIDTH_PX):
            st.markdown(f"**{row + 1}. {formula}**")
            st.caption(escape_markdown(conditions[row]))
            _render_properties(study, candidates, row)
            _render_actions(study, study.pinned[row])
    labels = [f"{row}. {formula}" for row, formula in enumerate(formulas, start=1)]
    table = pd.DataFrame({"label": labels, **candidates.prediction.to_columns()})
    render_chart(plot_intervals(table, study.dataset.quantity), "pinned", candidates.build_table)


def _render_properties(study: Study, candidates: Candidates, row: int) -> None:
    target, prediction = study.dataset.quantity, candidates.prediction
    catalog = study.build_catalog(
        candidates.samples.alloys.take(slice(row, row + 1)).get_present_elements()
    )
    texts = {
        "Prediction": target.format_value(prediction.value[row]),
        "90% interval": target.format_range(prediction.lower[row], prediction.upper[row]),
        "Support": prediction.get_support_names()[row],
    }
    for entry in compute_readout(catalog, study.pinned[row], headers=()).values():
        quantity = entry.alloy_property.quantity
        texts[quantity.symbol or quantity.name] = entry.format_value()
    st.table(
        pd.Series({escape_markdown(name): escape_markdown(text) for name, text in texts.items()}),
        border="horizontal",
        hide_header=True,
    )


def _render_actions(study: Study, point: DesignPoint) -> None:
    point_hash = compute_content_hash(point)[:16]
    is_listed = len(merge_points(study.shortlist, [point])) == len(study.shortlist)
    with st.container(horizontal=True, gap="xsmall"):
        st.button(
            "On the shortlist" if is_listed else "Add to shortlist",
            key=f"shortlist-pin-{point_hash}",
            on_click=_add_to_shortlist,
            args=(point,),
            disabled=is_listed,
            size="small",
        )
        disabled_reason = describe_unmeasured_elements(study, point)
        st.button(
            "Show",
            key=f"show-pin-{point_hash}",
            on_click=_move_sliders,
            args=(study, point),
            disabled=bool(disabled_reason),
            help=disabled_reason,
            size="small",
        )
        st.button(
            "Unpin",
            key=f"unpin-{point_hash}",
            on_click=remove_items,
            args=("pinned", [point], f"Unpinned {point.formula}."),
            size="small",
        )


def _add_to_shortlist(point: DesignPoint) -> None:
    state.change_study(
        lambda study: replace(study, shortlist=merge_points(study.shortlist, [point]))
    )


def _move_sliders(study: Study, point: DesignPoint) -> None:
    state.select_alloy(assign_slider_elements(study.dataset, point, []))
