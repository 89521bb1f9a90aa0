"""Charts of the whole quaternary, of its slices, and of the alloy against temperature."""

import streamlit as st
lazy import pandas as pd

from hea_core.datasets.design_points import DesignPoint
from hea_core.design import maps
from hea_core.design.grid import build_simplex_grid
from hea_core.design.readout import compute_temperature_curve, find_nearest_series
from hea_core.errors import PropertyError
from hea_core.models.model import Model
from hea_core.properties.catalog import PropertyCatalog
from hea_core.quantities import TEMPERATURE
from hea_core.ui.exports import render_chart
from hea_core.ui.text import escape_markdown
lazy from hea_core.figures.alloy_charts import plot_temperature_curve
lazy from hea_core.figures.composition_space import plot_slice_stack, plot_tetrahedron

MIN_FREE_FRACTION = 0.05


def render_tetrahedron(
    catalog: PropertyCatalog, point: DesignPoint, axes: list[str], name: str
) -> None:
    quaternary = _render_quaternary_input(point, axes)
    if quaternary is None or not _prepare_property(catalog, name):
        return
    alloys = quaternary.build_alloys(build_simplex_grid(4, maps.TETRAHEDRON_DIVISIONS))
    property_map = maps.evaluate_map(catalog, name, alloys, point.conditions)
    figure = plot_tetrahedron(property_map, quaternary, maps.find_markers(catalog, name, point))
    st.caption("Drag to rotate. Click an entry of the legend to hide it.")
    render_chart(figure, "quaternary", property_map.build_table)


def render_slices(catalog: PropertyCatalog, point: DesignPoint, axes: list[str], name: str) -> None:
    quaternary = _render_quaternary_input(point, axes)
    if quaternary is None or not _prepare_property(catalog, name):
        return
    measured = maps.find_markers(catalog, name, point).alloys
    stack = {
        level: maps.evaluate_map(catalog, name, alloys, point.conditions)
        for level, alloys in maps.build_slice_stack(quaternary, measured).items()
    }
    figure = plot_slice_stack(stack, quaternary, measured.fractions)
    st.caption("Pale regions are outside the data; dots are measured alloys.")
    render_chart(figure, "slices", lambda: pd.concat(item.build_table() for item in stack.values()))


def render_temperature_curve(model: Model, point: DesignPoint) -> None:
    target = model.dataset.quantity
    curve = compute_temperature_curve(model, point)
    chart = plot_temperature_curve(curve, find_nearest_series(model.dataset, point), target)
    table = curve.rename(columns={"temperature": TEMPERATURE.label}).assign(unit=target.unit)
    render_chart(chart, "temperature", table)
    if "physics" in curve:
        st.caption("The physics curve is a reference: it ignores diffusion and second phases.")


def _render_quaternary_input(point: DesignPoint, axes: list[str]) -> maps.CompositionSlice | None:
    other_elements = [element for element in point.composition if element not in axes]
    element = other_elements[0]
    if len(other_elements) > 1:
        label = f"Fourth element, beside {', '.join(axes)}; the rest are held as on the sliders"
        element = st.segmented_control(label, other_elements, default=element, required=True)
    quaternary = maps.CompositionSlice.from_composition(point.composition, [*axes, element])
    if quaternary.free_fraction < MIN_FREE_FRACTION:
        st.info("These four elements make under 5 at% of the alloy. Raise one of them.")
        return None
    return quaternary


def _prepare_property(catalog: PropertyCatalog, name: str) -> bool:
    """Train the property `name` if necessary, render any warning, and return whether it exists."""
    try:
        with st.spinner("Training the model", show_time=True):
            warning = catalog.build_property(name).describe_warning()
    except PropertyError as error:
        st.info(escape_markdown(str(error)))
        return False
    if warning:
        st.caption(escape_markdown(warning))
    return True
