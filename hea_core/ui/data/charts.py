"""The Overview tab: distributions, missing values, element coverage and replicate scatter."""

import numpy as np
import streamlit as st

from hea_core.cache import cached
from hea_core.datasets import summaries
from hea_core.datasets.dataset import Dataset
from hea_core.datasets.replicates import compute_pooled_std
from hea_core.datasets.specimens import get_row_noun
from hea_core.figures import data as figures
from hea_core.study import Study
from hea_core.ui.binding import bind_setting
from hea_core.ui.exports import render_chart
from hea_core.ui.text import escape_markdown

MIN_REPEATS = 6  # The scatter of fewer is too uncertain to bound a model's error.

_compute_coverage = cached(4)(summaries.compute_element_coverage)
_build_replicates_table = cached(4)(summaries.build_replicates_table)
_build_specimens_table = cached(4)(summaries.build_specimens_table)
_compute_pooled_std = cached(4)(compute_pooled_std)


def render_charts(study: Study) -> None:
    dataset = study.dataset
    if summaries.has_reading_stds(dataset):
        _render_specimens(dataset)
    left_column, right_column = st.columns(2, gap="large")
    with left_column:
        _render_distribution(dataset)
    with right_column:
        title_row = st.container(height=38, border=False, vertical_alignment="center")
        title_row.markdown("**Element coverage**")
        coverage = _compute_coverage(dataset)
        figure = figures.plot_element_coverage(coverage, row_noun=get_row_noun(dataset))
        render_chart(figure, "element coverage", coverage)
    left_column, right_column = st.columns(2, gap="large")
    with left_column:
        _render_replicates(dataset)
    with right_column:
        _render_missingness(study)


def _render_specimens(dataset: Dataset) -> None:
    specimens, quantity = _build_specimens_table(dataset), dataset.quantity
    median_std = quantity.format_value(specimens[quantity.append_unit("SD")].median())
    st.markdown("**Scatter within specimens**")
    st.caption(
        "Each point is the mean of a specimen's readings, and its bar is ± 1 standard deviation "
        f"(typically {escape_markdown(median_std)})."
    )
    render_chart(figures.plot_specimens(specimens, quantity=quantity), "specimens", specimens)


def _render_distribution(dataset: Dataset) -> None:
    columns: dict[str, np.ndarray] = {dataset.quantity.label: dataset.target}
    for key, values in dataset.samples.conditions.items():
        columns[dataset.condition_quantities[key].label] = values
    for element, fractions in zip(dataset.alloys.elements, dataset.alloys.fractions.T, strict=True):
        columns[f"{element} (at%)"] = 100 * fractions
    columns |= {h: values for h, values in dataset.other_columns.items() if h not in columns}
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("**Distribution of**", width="content")
        label = st.selectbox(
            "Column to plot",
            list(columns),
            label_visibility="collapsed",
            **bind_setting("data:plotted", dataset.quantity.label, choices=list(columns)),
        )
    counts = figures.compute_histogram(columns[label])
    figure = figures.plot_distribution(counts, label=label, row_noun=get_row_noun(dataset))
    render_chart(figure, "distribution", counts)


def _render_replicates(dataset: Dataset) -> None:
    has_readings = summaries.has_reading_stds(dataset)
    st.markdown(f"**Scatter between {'specimens of one alloy' if has_readings else 'repeats'}**")
    pooled_std = _compute_pooled_std(dataset)
    if pooled_std is None:
        action = "has two specimens tested" if has_readings else "was measured twice"
        st.caption(f"No alloy {action} under the same conditions.")
        return
    replicates = _build_replicates_table(dataset)
    st.caption(
        f"{len(replicates):,} {get_row_noun(dataset)} share their alloy and "
        "conditions with another, and differ by "
        f"{escape_markdown(dataset.quantity.format_value(pooled_std))} (pooled standard "
        "deviation)." + " No model's error can be much lower." * (len(replicates) >= MIN_REPEATS)
    )
    figure = figures.plot_replicates(replicates, quantity=dataset.quantity)
    render_chart(figure, "repeats", replicates)


def _render_missingness(study: Study) -> None:
    st.markdown("**Empty cells in the file**")
    # A blank cell in an element column means zero, so it is not a missing value.
    element_headers = {element.column.header for element in study.reading.roles.elements}
    missingness = summaries.compute_missingness(study.reading.table, element_headers)
    if missingness.empty:
        st.caption("No column has an empty cell.")
        return
    st.caption("A row without a target is never filled in: it is left out.")
    render_chart(figures.plot_missingness(missingness), "empty cells", missingness)
