"""Panels for composition changes to one alloy: element swaps and element paths."""

from typing import Literal

import pandas as pd
import streamlit as st

from hea_core.cache import compute_content_hash
from hea_core.explain import effects
from hea_core.figures.explain_alloy import element_effects
from hea_core.figures.explain_layout import format_signed
from hea_core.models.model import Model
from hea_core.quantities import Quantity, format_number
from hea_core.ui.binding import bind_setting
from hea_core.ui.explain.alloy_input import ExplainedAlloy
from hea_core.ui.exports import render_chart, render_table_downloads
from hea_core.ui.jobs import run_job
from hea_core.ui.text import SUPPORT_LABELS, format_intervals

SWAP_AT_PERCENT_OPTIONS = (1.0, 2.0, effects.DEFAULT_SWAP_AT_PERCENT, 10.0, 20.0)
PROPORTIONAL_BALANCE = "The others, in proportion"


def render_swaps(model: Model, alloy: ExplainedAlloy) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("What a swap would do", anchor=False)
        amount = st.selectbox(
            "Size of a swap",
            SWAP_AT_PERCENT_OPTIONS,
            format_func=lambda size: f"{size:g} at%",
            label_visibility="collapsed",
            width=120,
            **bind_setting(
                "explain:swap", effects.DEFAULT_SWAP_AT_PERCENT, choices=SWAP_AT_PERCENT_OPTIONS
            ),
        )
    table = run_job(
        "swaps",
        (model.dataset, model.recipe, alloy, amount),
        lambda _: effects.swaps(model, alloy.composition, alloy.conditions, at_percent=amount),
        label="Swaps",
    )
    if table is None:
        return
    target = model.dataset.quantity
    height: Literal["content"] | int = "content" if len(table) <= 12 else 440
    st.dataframe(_format_swap_table(table, target), hide_index=True, height=height)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(
            "Largest rise first, swaps outside last. The interval is for one new measurement. "
            "“New system”: no measured alloy has just these elements."
        )
        render_table_downloads(table.assign(unit=target.unit), "swaps", label="")


def _format_swap_table(table: pd.DataFrame, target: Quantity) -> pd.io.formats.style.Styler:
    change, prediction, interval = (
        target.append_unit(name) for name in ("Change", "Predicted", "90% interval")
    )
    system_notes = table["system_measured"].map({True: "", False: ", new system"})
    display_table = pd.DataFrame(
        {
            "Swap": table["swap"],
            change: table["change"],
            prediction: table["prediction"],
            interval: format_intervals(table["lower"], table["upper"]),
            "Support": table["support"].map(SUPPORT_LABELS) + system_notes,
        }
    )
    return display_table.style.format({change: format_signed, prediction: format_number})


def render_element_paths(model: Model, alloy: ExplainedAlloy) -> None:
    st.subheader("Each element's effect", anchor=False)
    measured_elements = model.dataset.alloys.get_present_elements()
    default_elements = [element for element in alloy.composition if element in measured_elements]
    options_hash = compute_content_hash(measured_elements, list(alloy.composition))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        elements = st.pills(
            "Vary",
            measured_elements,
            selection_mode="multi",
            size="large",
            **bind_setting(f"explain:vary:{options_hash}", default_elements, parameter="default"),
        )
        balance_options = [PROPORTIONAL_BALANCE, *alloy.composition]
        balance_option = st.selectbox(
            "At the expense of",
            balance_options,
            width=240,
            **bind_setting("explain:balance", PROPORTIONAL_BALANCE, choices=balance_options),
        )
    balance = None if balance_option == PROPORTIONAL_BALANCE else balance_option
    paths = run_job(
        "element paths",
        (model.dataset, model.recipe, alloy, elements, balance),
        lambda _: effects.element_paths(
            model, alloy.composition, alloy.conditions, elements=elements, balance=balance
        ),
        label="Element effects",
    )
    if paths is None:
        return
    if paths.empty:
        st.info("Choose an element to vary, other than the one that makes up the balance.")
        return
    target = model.dataset.quantity
    render_chart(element_effects(paths, target), "element effects", paths.assign(unit=target.unit))
