"""Maps over a wafer, and the composition map of a proposed wafer."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
lazy import plotly.graph_objects as go
lazy from plotly.subplots import make_subplots
lazy from scipy.spatial import ConvexHull

from hea_core.arrays import FloatArray
from hea_core.chemistry.alloys import Alloys
from hea_core.datasets.dataset import Dataset
from hea_core.datasets.wafers import Wafer, get_position_labels
from hea_core.figures.style import (
    DIVERGING_SCALE,
    SEQUENTIAL_SCALE,
    VERMILION,
    apply_style,
    escape_label,
)
from hea_core.models.scale import TargetScale, get_displayed_quantity
from hea_core.quantities import Quantity
lazy from hea_core.design.deposition import Region

MAX_CELL_COUNT = 250_000
MIN_FILLED_FRACTION = 0.3  # Of the cells of a grid. Sparser positions are drawn as markers.
MAX_MARKER_COUNT = 3000
MAX_PANEL_COUNT = 3


def plot_wafer_map(
    dataset: Dataset,
    wafer: Wafer,
    values: FloatArray,
    quantity: Quantity,
    *,
    is_signed: bool = False,
    height: int = 380,
) -> go.Figure:
    """Plot `values`, one for each row of `dataset`, at the positions of `wafer`.

    Args:
        is_signed: Whether to use a diverging scale that is symmetric about zero.
    """
    means = wafer.compute_means(values)
    formulas = Alloys(dataset.alloys.elements, wafer.compute_fractions(dataset)).formulas()
    texts = [
        escape_label(f"{quantity.name}: {quantity.format_value(value)}") + f"<br>{formula}"
        for value, formula in zip(means.tolist(), formulas, strict=True)
    ]
    unit = f" {dataset.position_unit}".rstrip()
    options = {"hovertemplate": f"%{{text}}<br>x = %{{x}}{unit}, y = %{{y}}{unit}<extra></extra>"}
    x, y = wafer.positions.T
    (x_levels, columns), (y_levels, rows) = (np.unique(v, return_inverse=True) for v in (x, y))
    shape = len(y_levels), len(x_levels)
    if min(shape) > 1 and shape[0] * shape[1] <= min(MAX_CELL_COUNT, len(x) / MIN_FILLED_FRACTION):
        cells, cell_texts = np.full(shape, np.nan), np.full(shape, "", dtype=object)
        cells[rows, columns], cell_texts[rows, columns] = means, texts
        options |= {"coloraxis": "coloraxis"}
        trace = go.Heatmap(
            x=x_levels, y=y_levels, z=cells, text=cell_texts, hoverongaps=False, **options
        )
    else:
        size = float(np.clip(0.5 * height / np.sqrt(len(x)), 2, 16))
        marker = {"color": means, "coloraxis": "coloraxis", "size": size}
        trace = go.Scatter(x=x, y=y, mode="markers", marker=marker, text=texts, **options)
    x_label, y_label = get_position_labels(dataset)
    figure = apply_style(go.Figure(trace), x_title=x_label, y_title=y_label, height=height)
    figure.update_xaxes(constrain="domain", showgrid=False, zeroline=False)
    figure.update_yaxes(scaleanchor="x", constrain="domain", showgrid=False, zeroline=False)
    figure.update_layout(
        margin_t=10,
        coloraxis={
            "colorscale": DIVERGING_SCALE if is_signed else SEQUENTIAL_SCALE,
            "cmid": 0 if is_signed else None,
            "colorbar": _build_colour_bar(quantity),
        },
    )
    return figure


def plot_region(dataset: Dataset, region: Region) -> go.Figure:
    """Plot the outline of `region` over the measured films, for pairs of its main elements."""
    elements = region.films.elements
    main_columns = np.argsort(-region.centre, kind="stable")[: 2 * MAX_PANEL_COUNT]
    columns = sorted(index for index in main_columns.tolist() if region.centre[index] > 0)
    pairs = list(zip(columns[::2], [*columns[1::2], columns[0]], strict=False))
    rows = np.arange(0, len(dataset), 1 + len(dataset) // MAX_MARKER_COUNT)
    measured, quantity = dataset.alloys.take(rows), dataset.quantity
    colours = TargetScale.fit(dataset).to_error_scale(dataset.target[rows])
    texts = [
        f"{formula}<br>{escape_label(quantity.format_value(value))}"
        for formula, value in zip(measured.formulas(), dataset.target[rows].tolist(), strict=True)
    ]
    figure = make_subplots(cols=len(pairs), horizontal_spacing=0.11)
    for panel, pair in enumerate(pairs, 1):
        x, y = (100 * measured.fractions[:, measured.elements.index(elements[i])] for i in pair)
        films = go.Scatter(
            x=x,
            y=y,
            showlegend=False,
            mode="markers",
            marker={"color": colours, "coloraxis": "coloraxis", "size": 6},
            text=texts,
            hovertemplate="%{text}<extra></extra>",
        )
        figure.add_trace(films, row=1, col=panel)
        for trace in _build_region_traces(region, pair):
            trace.update(legendgroup=trace.name, showlegend=panel == 1)
            figure.add_trace(trace, row=1, col=panel)
    apply_style(figure, height=340)
    for panel, (x_index, y_index) in enumerate(pairs, 1):
        figure.update_xaxes(title=f"{elements[x_index]} (at%)", col=panel)
        figure.update_yaxes(title=f"{elements[y_index]} (at%)", col=panel)
    colour_bar = _build_colour_bar(
        replace(get_displayed_quantity(dataset), name=f"{quantity.name}, as measured")
    )
    return figure.update_layout(coloraxis={"colorscale": SEQUENTIAL_SCALE, "colorbar": colour_bar})


def _build_region_traces(region: Region, pair: Sequence[int]) -> tuple[go.Scatter, go.Scatter]:
    points = 100 * region.films.fractions[:, list(pair)]
    # QJ accepts the collinear points of a binary.
    vertices = ConvexHull(points, qhull_options="QJ").vertices
    x, y = points[[*vertices, vertices[0]]].T
    outline = go.Scatter(
        x=x,
        y=y,
        name="Proposed wafer",
        mode="lines+markers",  # Plotly pads the axis range only for markers.
        marker={"size": 1},
        line={"color": VERMILION, "width": 2},
        fill="toself",
        fillcolor="rgba(213, 94, 0, 0.1)",
        hoverinfo="skip",
    )
    centre = go.Scatter(
        x=[100 * region.centre[pair[0]]],
        y=[100 * region.centre[pair[1]]],
        name="Its centre",
        mode="markers",
        marker={"color": VERMILION, "symbol": "x", "size": 12},
        text=Alloys(region.films.elements, region.centre[None]).formulas(),
        hovertemplate="%{text}<extra></extra>",
    )
    return outline, centre


def _build_colour_bar(quantity: Quantity) -> dict[str, object]:
    return {"title": {"text": escape_label(quantity.label), "side": "right"}, "thickness": 12}
