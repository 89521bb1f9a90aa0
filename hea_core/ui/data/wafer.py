"""The Wafer tab: the measurement, held-out residual and composition at each position."""

from dataclasses import replace
from itertools import batched

import numpy as np
import pandas as pd
import streamlit as st

from hea_core.arrays import FloatArray
from hea_core.datasets.dataset import Dataset
from hea_core.datasets.wafers import Wafer, find_wafers, get_position_labels, list_wafer_layers
from hea_core.figures.wafer import plot_wafer_map
from hea_core.models.scale import TargetScale, get_displayed_quantity, get_error_quantity
from hea_core.quantities import Quantity
from hea_core.study import Study
from hea_core.ui.binding import bind_setting
from hea_core.ui.exports import render_chart
from hea_core.ui.jobs import run_job
from hea_core.ui.text import escape_markdown

ELEMENT_MAPS_PER_ROW = 4


def render_wafer(study: Study) -> None:
    dataset = study.dataset
    wafer = _render_wafer_input(dataset)
    measurement_column, residual_column = st.columns(2, gap="large")
    with measurement_column:
        st.markdown(f"**{escape_markdown(dataset.quantity.name)}, as measured**")
        values = TargetScale.fit(dataset).to_error_scale(dataset.target)
        _render_map("measurement", dataset, wafer, values, get_displayed_quantity(dataset))
    elements = dataset.alloys.take(wafer.rows).get_present_elements()
    for row_elements in batched(elements, ELEMENT_MAPS_PER_ROW, strict=False):
        columns = st.columns(min(len(elements), ELEMENT_MAPS_PER_ROW))
        for column, element in zip(columns, row_elements, strict=False):
            with column:
                st.markdown(f"**{element}**")
                amounts = 100 * dataset.alloys.fractions[:, dataset.alloys.elements.index(element)]
                quantity = Quantity(element, element, "at%")
                _render_map(element, dataset, wafer, amounts, quantity, height=240)
    with residual_column:
        _render_residuals(study, wafer)


def _render_wafer_input(dataset: Dataset) -> Wafer:
    """Draw the choice of a wafer, if there are several, and the notes on the chosen one."""
    layers = {layer.name: layer for layer in list_wafer_layers(dataset)}
    names = list(layers)
    name = names[0]
    if len(names) > 1:
        name = st.selectbox(
            f"Wafer (one of {len(names):,} maps)",
            names,
            width=320,
            **bind_setting("data:wafer", name, choices=names),
        )
    wafer, wafers = layers[name], find_wafers(dataset)
    notes = [
        "On a single wafer, position is confounded with composition: the model attributes any "
        "change in thickness, stress or texture across the wafer to the composition."
    ]
    if len(wafer.rows) > len(wafer.positions):
        notes += [
            f"{len(wafer.rows):,} rows share {len(wafer.positions):,} positions, so the maps show "
            "the mean at each."
        ]
    if missing_count := len(dataset) - sum(len(item.rows) for item in wafers):
        notes += [f"Rows without a position are not drawn: {missing_count:,}."]
    st.caption(" ".join(notes))
    return wafer


def _render_residuals(study: Study, wafer: Wafer) -> None:
    dataset = study.dataset
    st.markdown(
        "**Held-out residual: predicted minus measured**",
        help="Each film is predicted by a model that was trained without it. Stripes or a ring "
        "point to the deposition or the measurement, rather than to the composition.",
    )
    scorecard = run_job(
        "data:wafer",
        (dataset, study.validation_recipe),
        study.run_validation,
        label="Predicting held-out films",
    )
    if scorecard is None:
        return
    validation = scorecard.primary
    residuals = np.full(len(dataset), np.nan)
    residuals[validation.rows] = validation.residuals
    quantity = replace(get_error_quantity(dataset), name="Residual")
    _render_map("residual", dataset, wafer, residuals, quantity, is_signed=True)


def _render_map(
    name: str,
    dataset: Dataset,
    wafer: Wafer,
    values: FloatArray,
    quantity: Quantity,
    *,
    is_signed: bool = False,
    height: int = 340,
) -> None:
    def build_table() -> pd.DataFrame:
        columns = dict(zip(get_position_labels(dataset), wafer.positions.T, strict=True))
        return pd.DataFrame(columns | {quantity.label: wafer.compute_means(values)})

    figure = plot_wafer_map(dataset, wafer, values, quantity, is_signed=is_signed, height=height)
    render_chart(figure, f"wafer {name}", build_table)
