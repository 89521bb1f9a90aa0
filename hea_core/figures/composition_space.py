"""A quaternary as a tetrahedron, and as a row of ternary slices."""

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from hea_core.arrays import FloatArray
from hea_core.chemistry.alloys import Alloys
from hea_core.design.maps import (
    SLICE_DIVISIONS,
    SLICE_HALF_WIDTH,
    CompositionSlice,
    MeasuredMarkers,
    PropertyMap,
)
from hea_core.figures.style import GREY, SEQUENTIAL_SCALE, VERMILION, apply_style, escape_label
from hea_core.models.prediction import Support
from hea_core.quantities import Quantity

_TRIANGLE_HEIGHT = np.sqrt(3) / 2
_TRIANGLE = np.array([[0.5, _TRIANGLE_HEIGHT], [0, 0], [1, 0]])
_TETRAHEDRON = np.array(
    [[0, 0, 0], [1, 0, 0], [0.5, _TRIANGLE_HEIGHT, 0], [0.5, _TRIANGLE_HEIGHT / 3, np.sqrt(2 / 3)]]
)
_EDGES = [0, 1, 2, 0, 3, 1, 3, 2]
MAX_MARKERS = 3000


def plot_tetrahedron(
    property_map: PropertyMap, quaternary: CompositionSlice, markers: MeasuredMarkers
) -> go.Figure:
    """Plot alloys outside the data as small, faint points, and measured alloys as diamonds."""

    def compute_positions(fractions: FloatArray) -> dict[str, FloatArray]:
        return dict(
            zip("xyz", (quaternary.compute_shares(fractions) @ _TETRAHEDRON).T, strict=True)
        )

    def build_trace(
        alloys: Alloys, values: FloatArray, quantity: Quantity, name: str, **marker: object
    ) -> go.Scatter3d:
        texts = (escape_label(quantity.format_value(value)) for value in values)
        return go.Scatter3d(
            **compute_positions(alloys.fractions),
            mode="markers",
            name=name,
            marker={"color": values, "coloraxis": "coloraxis"} | marker,
            text=list(map("{}<br>{}".format, alloys.formulas(), texts, strict=True)),
            hoverinfo="text+name",
        )

    def build_map_trace(rows: np.ndarray, name: str, **marker: object) -> go.Scatter3d:
        alloys, values = property_map.alloys.take(rows), property_map.value[rows]
        return build_trace(alloys, values, property_map.quantity, name, **marker)

    def build_marker_trace(rows: np.ndarray, name: str, values: FloatArray | None) -> go.Scatter3d:
        marker = {"size": 4.5, "symbol": "diamond", "line": {"color": "#111", "width": 1}}
        marker |= {"color": GREY, "coloraxis": None} if values is None else {"color": values[rows]}
        alloys, means = markers.alloys.take(rows), markers.means[rows]
        return build_trace(alloys, means, markers.quantity, name, **marker)

    is_outside = property_map.support == Support.OUTSIDE
    marker_rows = np.flatnonzero(
        quaternary.compute_distances(markers.alloys.fractions) <= SLICE_HALF_WIDTH
    )
    marker_rows = marker_rows[:: 1 + len(marker_rows) // MAX_MARKERS]
    has_mean = np.isfinite(markers.means[marker_rows])
    corners = dict(zip("xyz", _TETRAHEDRON.T, strict=True))
    figure = go.Figure(
        [
            go.Scatter3d(
                **{axis: values[_EDGES] for axis, values in corners.items()},
                mode="lines",
                line={"color": GREY},
                hoverinfo="skip",
                showlegend=False,
            ),
            go.Scatter3d(
                **{axis: 1.16 * values - 0.16 * values.mean() for axis, values in corners.items()},
                mode="text",
                text=[f"<b>{quaternary.elements[axis]}</b>" for axis in quaternary.axes],
                textposition="middle center",
                textfont={"size": 16},
                hoverinfo="skip",
                showlegend=False,
            ),
            build_map_trace(is_outside, "Outside the data", size=3, opacity=0.3),
            build_map_trace(~is_outside, "Inside or near the data", size=4.5, opacity=0.6),
            build_marker_trace(marker_rows[has_mean], "Measured", markers.map_values),
            build_marker_trace(marker_rows[~has_mean], "Measured under other conditions", None),
            go.Scatter3d(
                **compute_positions(quaternary.anchor[None]),
                mode="markers",
                name="On the sliders",
                marker={"size": 9, "color": VERMILION},
                hoverinfo="name",
            ),
        ]
    )
    _add_legend_entries(figure)
    hidden_axis = {"visible": False}
    # Nearly perpendicular to an edge, so that the points do not occlude a vertex.
    camera = {"eye": {"x": 0.3, "y": 1.45, "z": 0.7}, "center": {"z": -0.15}}
    return apply_style(figure, height=560).update_layout(
        scene={
            "xaxis": hidden_axis,
            "yaxis": hidden_axis,
            "zaxis": hidden_axis,
            "aspectmode": "data",
            "camera": camera,
        },
        coloraxis=_build_colour_axis(property_map.quantity),
        legend_itemsizing="constant",
        uirevision="constant",
    )


def _add_legend_entries(figure: go.Figure) -> None:
    """Add grey legend entries: Plotly draws those of a colour axis black, even on a dark page."""
    for trace in list(figure.select_traces(lambda trace: trace.marker.coloraxis and len(trace.x))):
        trace.update(showlegend=False, legendgroup=trace.name)
        marker = {"color": GREY, "symbol": trace.marker.symbol, "opacity": trace.marker.opacity}
        empty_position = {axis: [None] for axis in "xyz"}
        figure.add_scatter3d(
            **empty_position, mode="markers", marker=marker, name=trace.name, legendgroup=trace.name
        )


def plot_slice_stack(
    stack: dict[float, PropertyMap], quaternary: CompositionSlice, measured: FloatArray
) -> go.Figure:
    names = [quaternary.elements[axis] for axis in quaternary.axes]
    titles = [f"{names[3]} = {100 * level:g} at%" for level in stack]
    figure = make_subplots(1, len(stack), subplot_titles=titles, horizontal_spacing=0.01)
    for column, (level, property_map) in enumerate(stack.items(), start=1):
        anchor = dict(zip(quaternary.elements, property_map.alloys.fractions[0], strict=True))
        ternary = CompositionSlice.from_composition(anchor, names[:3])
        positions = (
            ternary.compute_shares(
                measured[ternary.compute_distances(measured) <= SLICE_HALF_WIDTH]
            )
            @ _TRIANGLE
        )
        outline = _TRIANGLE[[0, 1, 2, 0]]
        traces = [
            *_build_heatmaps(property_map, ternary),
            go.Scatter(
                x=outline[:, 0],
                y=outline[:, 1],
                mode="lines",
                line={"color": GREY, "width": 1},
                hoverinfo="skip",
            ),
            go.Scatter(
                x=[0.5, 0, 1], y=[0.93, -0.07, -0.07], mode="text", text=names[:3], hoverinfo="skip"
            ),
            go.Scatter(
                x=positions[:, 0],
                y=positions[:, 1],
                mode="markers",
                marker={"size": 4, "color": "white", "line": {"color": "#111", "width": 0.8}},
                hoverinfo="skip",
                name=f"Measured near {100 * level:g} at%",
            ),
        ]
        figure.add_traces(traces, rows=1, cols=column)
        figure.update_yaxes(scaleanchor=f"x{column if column > 1 else ''}", col=column)
    figure.update_xaxes(visible=False, range=[-0.08, 1.08], constrain="domain")
    figure.update_yaxes(visible=False, range=[-0.12, 1.0], constrain="domain")
    quantity = next(iter(stack.values())).quantity
    return apply_style(figure, height=320).update_layout(
        showlegend=False, coloraxis=_build_colour_axis(quantity)
    )


def _build_heatmaps(property_map: PropertyMap, ternary: CompositionSlice) -> list[go.Heatmap]:
    """Rasterise at half steps, two cells per grid point, so that alternate rows are offset."""
    steps = np.rint(ternary.compute_shares(property_map.alloys.fractions) * SLICE_DIVISIONS).astype(
        int
    )
    rows, left_columns = steps[:, 0], 2 * steps[:, 2] + steps[:, 0]
    shape = (SLICE_DIVISIONS + 1, 2 * SLICE_DIVISIONS + 2)
    text = np.full(shape, "", dtype=object)
    text[rows, left_columns] = text[rows, left_columns + 1] = property_map.alloys.formulas()
    is_outside = property_map.support == Support.OUTSIDE
    layers = []
    for mask, opacity, name in ((is_outside, 0.5, "outside the data"), (~is_outside, 1, "")):
        values = np.full(shape, np.nan, dtype=np.float32)
        for column in (left_columns, left_columns + 1):
            values[rows[mask], column[mask]] = property_map.value[mask]
        layers.append(
            go.Heatmap(
                z=values,
                x0=-0.25 / SLICE_DIVISIONS,
                dx=0.5 / SLICE_DIVISIONS,
                y0=0,
                dy=_TRIANGLE_HEIGHT / SLICE_DIVISIONS,
                text=np.where(np.isnan(values), "", text),
                opacity=opacity,
                coloraxis="coloraxis",
                hoverongaps=False,
                hovertemplate=f"%{{text}}<br>%{{z:.4~r}} {escape_label(property_map.quantity.unit)}"
                f"<extra>{name}</extra>",
            )
        )
    return layers


def _build_colour_axis(quantity: Quantity) -> dict[str, object]:
    title = {"text": escape_label(quantity.label), "side": "right"}
    return {"colorscale": SEQUENTIAL_SCALE, "colorbar": {"title": title, "thickness": 12}}
