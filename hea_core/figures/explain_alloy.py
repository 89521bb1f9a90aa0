"""Figures for one alloy: the SHAP waterfall and the element effects."""

import math
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from hea_core.explain.explanation import Explanation
from hea_core.figures.explain_layout import (
    DEFAULT_MAX_FEATURES,
    apply_row_layout,
    build_chart_rows,
    format_signed,
    wrap_hover_text,
)
from hea_core.figures.style import (
    BAND_COLOUR,
    BLUE,
    GREY,
    ORANGE,
    VERMILION,
    apply_style,
    escape_label,
)
from hea_core.quantities import Quantity

MAX_PANEL_COLUMNS = 4
PANEL_HEIGHT_PX = 250
# In the order of `Support`.
SUPPORT_LINE_STYLES = frozendict(
    inside=("Inside the data", {"color": BLUE, "width": 3}),
    near=("Near the data", {"color": BLUE, "width": 2, "dash": "dash"}),
    outside=("Outside the data: unsupported", {"color": GREY, "width": 2, "dash": "dot"}),
)


def waterfall(
    explanation: Explanation, row: int = 0, *, max_features: int | None = DEFAULT_MAX_FEATURES
) -> go.Figure:
    """Return a waterfall chart from the base value to the prediction of one sample.

    Args:
        explanation: The result of `explain`, `explain_samples` or `grouped`.
        row: The index of the sample in `explanation`.
        max_features: Number of features to plot before summing the rest. None plots all.
    """
    sample, target = explanation.take(slice(row, row + 1)), explanation.target
    chart_rows = build_chart_rows(sample, max_features)
    contributions = np.array([chart_row.values[0] for chart_row in chart_rows])
    cumulative_values = sample.base + np.concatenate([[0], contributions.cumsum()])
    labels = [
        chart_row.label
        if chart_row.column is None or sample.features[chart_row.column].key in sample.group_members
        else sample.format_inputs(chart_row.column)[0]
        for chart_row in chart_rows
    ]
    texts = [escape_label(format_signed(value, target.unit)) for value in contributions]
    figure = go.Figure()
    figure.add_scatter(
        x=np.repeat(cumulative_values, 3),
        y=(np.arange(len(cumulative_values))[:, None] + [0, 1, np.nan]).ravel(),
        mode="lines",
        line={"color": GREY, "width": 1},
        hoverinfo="skip",
    )
    figure.add_bar(
        x=contributions,
        y=1 + np.arange(len(contributions)),
        base=cumulative_values[:-1].tolist(),
        orientation="h",
        marker_color=[VERMILION if contribution > 0 else BLUE for contribution in contributions],
        text=texts,
        textposition="outside",
        cliponaxis=False,
        hovertext=[
            f"{wrap_hover_text(chart_row.detail)}<br>{text}"
            for chart_row, text in zip(chart_rows, texts, strict=True)
        ],
        hoverinfo="text",
    )
    endpoints = [sample.base, float(sample.prediction[0])]
    figure.add_scatter(
        x=endpoints,
        y=[0, len(cumulative_values)],
        mode="markers+text",
        marker={"size": 11, "symbol": "diamond", "color": [GREY, ORANGE]},
        text=[f"<b>{escape_label(target.format_value(endpoint))}</b>" for endpoint in endpoints],
        textposition="middle right",
        cliponaxis=False,
        hoverinfo="skip",
    )
    margin = 0.28 * np.ptp(cumulative_values) or 1
    figure.update_xaxes(
        range=[cumulative_values.min() - margin, cumulative_values.max() + margin], zeroline=False
    )
    labels = ["Average prediction", *labels, "This alloy"]
    return apply_row_layout(figure, labels, x_title=target.label)


def element_effects(paths: pd.DataFrame, target: Quantity) -> go.Figure:
    """Return one subplot per element of the prediction along its path, with a shared y-axis.

    Args:
        paths: The result of `element_paths`.
        target: The predicted quantity, such as `model.dataset.quantity`.
    """
    elements = list(dict.fromkeys(paths["element"]))
    row_count = math.ceil(len(elements) / MAX_PANEL_COLUMNS) or 1
    column_count = math.ceil(len(elements) / row_count) or 1
    figure = make_subplots(
        row_count,
        column_count,
        shared_yaxes="all",
        horizontal_spacing=0.03,
        vertical_spacing=0.3 / row_count,
    )
    apply_style(figure, height=70 + PANEL_HEIGHT_PX * row_count)
    for panel, element in enumerate(elements):
        subplot = {"row": 1 + panel // column_count, "col": 1 + panel % column_count}
        for trace in _build_path_traces(paths[paths["element"] == element], target):
            trace.showlegend = bool(trace.name) and all(t.name != trace.name for t in figure.data)
            figure.add_trace(trace.update(legendgroup=trace.name), **subplot)
        figure.update_xaxes(
            title_text=f"{element} (at%)", title_standoff=15, automargin=True, **subplot
        )
    return figure.update_yaxes(title_text=escape_label(target.label), col=1)


def _build_path_traces(path: pd.DataFrame, target: Quantity) -> list[go.Scatter]:
    x, y = path["at_percent"].to_numpy(), path["prediction"].to_numpy()
    traces = [
        go.Scatter(
            x=np.concatenate([x, x[::-1]]),
            y=np.concatenate([path["upper"], path["lower"][::-1]]),
            mode="none",
            fill="toself",
            fillcolor=BAND_COLOUR,
            name="90% interval",
            hoverinfo="skip",
        )
    ]
    # A segment has the lower support of its two endpoints.
    levels = np.array([list(SUPPORT_LINE_STYLES).index(name) for name in path["support"]])
    segment_levels = np.maximum(levels[:-1], levels[1:])
    for level, (name, line) in enumerate(SUPPORT_LINE_STYLES.values()):
        if (segment_levels == level).any():
            points = _get_run_point_indices(segment_levels == level)
            xs, ys = np.append(x, np.nan)[points], np.append(y, np.nan)[points]
            traces.append(
                go.Scatter(
                    x=xs,
                    y=ys,
                    mode="lines",
                    line=line,
                    name=name,
                    legendrank=level,
                    hoverinfo="skip",
                )
            )
    hover_texts = [_format_hover_text(point, target) for point in path.itertuples()]
    is_current = path["current"].to_numpy()
    return [
        *traces,
        go.Scatter(x=x, y=y, mode="markers", opacity=0, hovertext=hover_texts, hoverinfo="text"),
        go.Scatter(
            x=x[is_current],
            y=y[is_current],
            mode="markers",
            marker={"size": 11, "symbol": "diamond", "color": ORANGE},
            name="This alloy",
            hoverinfo="skip",
        ),
    ]


def _format_hover_text(point: Any, target: Quantity) -> str:
    value, lower, upper = map(target.format_value, (point.prediction, point.lower, point.upper))
    text = f"{value} ({format_signed(point.change)}), {point.support}; 90%: {lower} to {upper}"
    return f"<b>{point.formula}</b><br>{escape_label(text)}"


def _get_run_point_indices(segment_mask: np.ndarray) -> list[int]:
    """Return the point indices of each run of True in `segment_mask`, with -1 after each run."""
    edges = np.flatnonzero(np.diff(segment_mask, prepend=False, append=False))
    return [i for first, last in edges.reshape(-1, 2) for i in (*range(first, last + 1), -1)]
