"""A table of candidates, and the actions on its rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from hea_core.cache import compute_content_hash
from hea_core.datasets.conditions import format_conditions
from hea_core.datasets.design_points import DesignPoint, merge_points
from hea_core.design.candidates import Candidates
from hea_core.properties.calculated import COST, DENSITY, MELTING_POINT
from hea_core.quantities import format_number
from hea_core.ui.candidates.controls import render_ingot_input
from hea_core.ui.explain.view import select_slider_alloy
from hea_core.ui.exports import render_table_downloads
from hea_core.ui.state import (
    change_study,
    describe_unmeasured_elements,
    get_current_study,
    set_current_alloy,
)
from hea_core.ui.text import SUPPORT_LABELS, escape_markdown, format_intervals

ROW_HEIGHT_PX = 30
SHORT_NAMES = {DENSITY: "Density", MELTING_POINT: "Melting", COST: "Cost"}
COLUMN_HELP = {
    "Support": "Inside: among measured alloys and conditions. Near: a short step beyond them. "
    "Outside: an extrapolation. With limits on other predictions, it is the weakest of them.",
    "Beats best": "The chance that one measurement of this alloy beats the best that was measured "
    "under the same conditions, whatever its elements. It is given only inside the data.",
    "Meets limits": "The chance that measurements of this alloy meet every limit. The predicted "
    "values do, but a measurement can fall anywhere in its interval. Where several predictions "
    "are limited, their errors are taken as independent.",
}


def build_prediction_columns(candidates: Candidates) -> dict[str, Any]:
    prediction, target = candidates.prediction, candidates.dataset.quantity
    columns = {
        target.append_unit("Predicted"): prediction.value,
        "90% interval": format_intervals(prediction.lower, prediction.upper),
        "Support": [SUPPORT_LABELS[name] for name in candidates.support_names],
    }
    if not np.isnan(candidates.improvement_probability).all():
        columns["Beats best"] = [
            _format_probability(probability) for probability in candidates.improvement_probability
        ]
    return columns


def build_feasibility_columns(candidates: Candidates) -> dict[str, Any]:
    """Return the probability of meeting the limits, unless it is certain for every alloy."""
    probabilities = candidates.feasibility_probability
    if probabilities is None or np.isin(probabilities, (0, 1)).all():
        return {}
    return {"Meets limits": list(map(_format_probability, probabilities))}


def build_property_columns(candidates: Candidates) -> dict[str, Any]:
    """Return the other properties, predictions first, under headers that fit a laptop's screen."""
    columns = build_feasibility_columns(candidates)
    for item in sorted(candidates.properties, key=lambda item: item.prediction is None):
        symbol = SHORT_NAMES.get(item.quantity.key, item.quantity.symbol)
        header = replace(item.quantity, symbol=symbol).short_label
        columns[header] = item.values
        if item.prediction is not None:
            intervals = format_intervals(item.prediction.lower, item.prediction.upper)
            columns[header] = [
                f"{format_number(value)} ({interval})"
                for value, interval in zip(item.values, intervals, strict=True)
            ]
    return columns


def render_stored_table(name: str, candidates: Candidates) -> list[int]:
    """Draw alloys that each have their own conditions, with downloads; return the selected rows."""
    conditions = [
        format_conditions(candidates.dataset, candidates.get_point(row).conditions)
        for row in range(len(candidates))
    ]
    columns = {
        **build_prediction_columns(candidates),
        **({"Conditions": conditions} if any(conditions) else {}),
        **build_property_columns(candidates),
    }
    if candidates.warning:
        st.warning(escape_markdown(candidates.warning))
    toolbar = st.container(horizontal=True, vertical_alignment="bottom")
    selected_rows = render_table(name, candidates, columns)
    with toolbar:
        render_ingot_input(candidates.search)
        st.space("stretch")
        render_downloads(candidates, name, candidates.search.ingot_grams, selected_rows)
    return selected_rows


def format_points(points: Sequence[DesignPoint]) -> str:
    return points[0].formula if len(points) == 1 else f"{len(points):,} alloys"


def _format_probability(probability: float) -> str:
    """Never show 0% or 100%: the tails of the predictive distribution are not calibrated."""
    if np.isnan(probability):
        return ""
    return "<1%" if probability < 0.01 else ">99%" if probability > 0.99 else f"{probability:.0%}"


def render_table(
    name: str,
    candidates: Candidates,
    columns: Mapping[str, Any],
    rows: Sequence[int] | None = None,
    max_visible_rows: int = 12,
) -> list[int]:
    """Draw `columns` after each alloy's formula, and return the selected rows."""
    formulas = candidates.samples.alloys.formulas()
    table = pd.DataFrame({"#": range(1, len(candidates) + 1), "Alloy (at%)": formulas, **columns})
    table = table if rows is None else table.iloc[list(rows)]
    alloys_hash = compute_content_hash(candidates.samples, table.index.tolist())
    event = st.dataframe(
        table,
        hide_index=True,
        row_height=ROW_HEIGHT_PX,
        height=ROW_HEIGHT_PX * min(len(table), max_visible_rows) + 36,
        placeholder="n/a",
        column_config={header: _build_column_config(header, table[header]) for header in table},
        on_select="rerun",
        # The key depends on the alloys, so that a selection never moves to a different one.
        key=f"candidates:rows:{name}:{alloys_hash}",
    )
    return [int(table.index[row]) for row in event.selection.rows]


def _build_column_config(header: str, values: pd.Series) -> Any:
    if values.dtype.kind != "f":
        return st.column_config.Column(help=COLUMN_HELP.get(header))
    magnitudes = np.abs(values[np.isfinite(values)]).to_numpy()
    max_magnitude = magnitudes.max(initial=0)
    if magnitudes.any() and magnitudes[magnitudes > 0].min() < 1e-3 and max_magnitude < 0.1:
        return st.column_config.NumberColumn(format="%.2e")
    decimals = (
        0 if max_magnitude >= 100 or not (magnitudes % 1).any() else 2 if max_magnitude >= 1 else 3
    )
    return st.column_config.NumberColumn(format=f"%,.{decimals}f")


def render_downloads(
    candidates: Candidates,
    name: str,
    ingot_grams: float,
    selected_rows: Sequence[int],
    label: str = "Download",
    *,
    primary: bool = True,
) -> None:
    """Offer `selected_rows` of the table for download, or the whole table if there are none."""
    rows = sorted(selected_rows) or list(range(len(candidates)))
    render_table_downloads(
        lambda: candidates.build_table(ingot_grams).iloc[rows],
        name,
        label=f"Chosen {len(rows)} as" if selected_rows else label,
        primary=primary,
    )


def render_shortlist_button(
    points: Sequence[DesignPoint], label: str = "Add to shortlist", **style: Any
) -> None:
    def add_points() -> None:
        study = change_study(
            lambda latest_study: replace(
                latest_study, shortlist=merge_points(latest_study.shortlist, points)
            )
        )
        st.toast(f"{len(study.shortlist)} on the shortlist.", icon=":material/bookmark_added:")

    st.button(
        label, icon=":material/bookmark_add:", disabled=not points, on_click=add_points, **style
    )


def render_navigation_buttons(points: Sequence[DesignPoint], first_point: DesignPoint) -> None:
    """Draw buttons that open the first of `points`, or else `first_point`, on another page."""
    subject = "the first ticked alloy" if points else "the first alloy of the table"
    point = points[0] if points else first_point
    disabled_reason = describe_unmeasured_elements(get_current_study(), point)
    for page, label, icon in (
        ("explore", "Open in Explore", "tune"),
        ("explain", "Explain", "insights"),
    ):
        if st.button(
            label,
            icon=f":material/{icon}:",
            help=disabled_reason or f"For {subject}.",
            disabled=bool(disabled_reason),
        ):
            set_current_alloy(point)
            if page == "explain":
                select_slider_alloy()
            st.switch_page(f"pages/{page}.py")


def render_masses(candidates: Candidates, ingot_grams: float) -> None:
    masses = {
        header: column
        for header, column in candidates.compute_masses(ingot_grams).items()
        if column.any()
    }
    heading, allowance = f"**Weigh-out for {ingot_grams:g} g**", candidates.describe_allowance()
    st.markdown(
        f"{heading}. The allowance for losses is {allowance}."
        if allowance
        else f"{heading}, with no allowance for evaporation"
    )
    table = pd.DataFrame(masses).map(lambda grams: f"{grams:.3f}" if grams else "")
    table.insert(0, "Alloy (at%)", candidates.samples.alloys.formulas())
    if (charges := candidates.compute_charges()) is not None:
        table.insert(1, "Weigh as (at%)", charges.formulas())
        st.caption("In your records, the nominal composition is the one that you weigh.")
    st.table(
        table, hide_index=True, border="horizontal", height=400 if len(table) > 12 else "content"
    )
