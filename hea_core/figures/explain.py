"""SHAP figures for a whole dataset: beeswarm, importance, dependence and coefficients."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from hea_core.arrays import FloatArray, IntArray
from hea_core.explain.explanation import Explanation
from hea_core.figures.explain_layout import (
    DEFAULT_MAX_FEATURES,
    MAX_LABEL_LENGTH,
    apply_row_layout,
    build_chart_rows,
    format_signed,
    get_short_name,
    wrap_hover_text,
)
from hea_core.figures.style import BLUE, GREY, SERIES_COLOURS, VERMILION, apply_style, escape_label
from hea_core.quantities import Quantity, format_number, truncate_text

SWARM_BIN_COUNT = 80
SWARM_HALF_HEIGHT = 0.4
# Further points would overlap, and a browser needs about a second to render 5,000 points.
MAX_POINTS_PER_BIN = 12
# The midpoint is grey, so that points are visible on both light and dark backgrounds.
FEATURE_COLOUR_SCALE = ((0.0, BLUE), (0.5, GREY), (1.0, VERMILION))


def beeswarm(
    explanation: Explanation, *, max_features: int | None = DEFAULT_MAX_FEATURES
) -> go.Figure:
    """Return a beeswarm plot of SHAP values. Each point's `customdata` is its row index.

    Args:
        explanation: The result of `explain` or `grouped`.
        max_features: Number of features to plot before summing the rest. None plots all.
    """
    chart_rows, unit = build_chart_rows(explanation, max_features), explanation.target.unit
    names = [wrap_hover_text(name) for name in explanation.format_sample_names()]
    span = np.ptp([chart_row.values for chart_row in chart_rows])
    figure = go.Figure()
    for position, chart_row in enumerate(chart_rows):
        rows, offsets = _compute_swarm_layout(chart_row.values, span)
        values, column = chart_row.values[rows], chart_row.column
        if column is None:
            input_texts = [chart_row.label] * len(rows)
        else:
            input_texts = explanation.take(rows).format_inputs(column)
        figure.add_scatter(
            x=values,
            y=position + offsets,
            mode="markers",
            marker={"size": 5, "opacity": 0.85, **_build_marker_colour(explanation, column, rows)},
            customdata=rows.tolist(),
            hovertext=[
                f"<b>{names[row]}</b><br>{escape_label(input_text)}"
                f"<br>SHAP {escape_label(format_signed(value, unit))}"
                for row, input_text, value in zip(rows, input_texts, values.tolist(), strict=True)
            ],
            hoverinfo="text",
        )
    colour_bar = _build_colour_bar("Feature value", tickvals=[0, 1], ticktext=["low", "high"])
    colour_axis = {"colorscale": FEATURE_COLOUR_SCALE, "cmin": 0, "cmax": 1, "colorbar": colour_bar}
    figure.update_layout(coloraxis=colour_axis)
    figure.update_xaxes(zeroline=True, zerolinecolor=GREY)
    labels = [chart_row.label for chart_row in chart_rows]
    x_title = explanation.target.append_unit("SHAP: change in the prediction")
    return apply_row_layout(figure, labels, x_title=x_title)


def plot_importance(
    explanation: Explanation, *, max_features: int | None = DEFAULT_MAX_FEATURES
) -> go.Figure:
    """Return a bar chart of each feature's mean absolute SHAP value."""
    chart_rows = build_chart_rows(explanation, max_features)
    importances = np.array([np.abs(chart_row.values).mean() for chart_row in chart_rows])
    colours = [GREY if chart_row.column is None else BLUE for chart_row in chart_rows]
    details = [chart_row.detail for chart_row in chart_rows]
    figure = go.Figure(_build_bar_trace(importances, colours, details, explanation.target))
    figure.update_xaxes(range=[0, 1.25 * importances.max() or 1])
    # Full names, so that this chart also serves as the legend of the beeswarm's symbols.
    names = [chart_row.name for chart_row in chart_rows]
    return apply_row_layout(figure, names, x_title=explanation.target.append_unit("Mean |SHAP|"))


def plot_dependence(
    explanation: Explanation, key: str, *, colour_by: str | None = None
) -> go.Figure:
    """Return a scatter plot of the SHAP values of feature `key` against its inputs."""
    column = explanation.get_column_index(key)
    colour_column = None if colour_by is None else explanation.get_column_index(colour_by)
    x, y = explanation.decode_inputs(column), explanation.values[:, column]
    if x.dtype == object:
        x = np.array([escape_label(name) for name in x], dtype=object)
    input_texts = [explanation.format_inputs(i) for i in (column, colour_column) if i is not None]
    shap_texts = [f"SHAP {format_signed(value, explanation.target.unit)}" for value in y.tolist()]
    hover_texts = np.array(
        [
            "<br>".join([f"<b>{wrap_hover_text(name)}</b>", *map(escape_label, texts)])
            for name, *texts in zip(
                explanation.format_sample_names(), *input_texts, shap_texts, strict=True
            )
        ]
    )
    figure = go.Figure()
    for name, rows, marker in _build_trace_styles(explanation, colour_column):
        figure.add_scatter(
            x=x[rows],
            y=y[rows],
            mode="markers",
            marker={"size": 7, "opacity": 0.85, **marker},
            name=escape_label(name),
            showlegend=bool(name),
            customdata=np.flatnonzero(rows).tolist(),
            hovertext=hover_texts[rows],
            hoverinfo="text",
        )
    figure.update_xaxes(type="category" if x.dtype == object else "linear", zeroline=False)
    figure.update_yaxes(zeroline=True, zerolinecolor=GREY)
    feature_name = truncate_text(get_short_name(explanation.features[column]), MAX_LABEL_LENGTH)
    title = explanation.target.append_unit(f"SHAP of {feature_name}")
    return apply_style(figure, x_title=explanation.get_input_quantity(column).label, y_title=title)


def plot_coefficients(
    coefficients: pd.DataFrame,
    explanation: Explanation,
    *,
    max_features: int | None = DEFAULT_MAX_FEATURES,
) -> go.Figure:
    """Return bar charts of `coefficients` and of the same features' mean absolute SHAP values."""
    table, target = coefficients.iloc[:max_features], explanation.target
    columns = [explanation.get_column_index(key) for key in table["feature"]]
    labels = [
        ": ".join(filter(None, [get_short_name(explanation.features[column]), category]))
        for column, category in zip(columns, table["category"], strict=True)
    ]
    slopes, importances = table["per_sd"].to_numpy(), explanation.importance[columns]
    names = table["name"].tolist()
    colours = [VERMILION if slope > 0 else BLUE for slope in slopes]
    figure = make_subplots(cols=2, shared_yaxes=True, column_widths=[3, 2], horizontal_spacing=0.05)
    figure.add_trace(_build_bar_trace(slopes, colours, names, target), row=1, col=1)
    figure.add_trace(
        _build_bar_trace(importances, [GREY] * len(names), names, target), row=1, col=2
    )
    axis_limit = 1.3 * np.abs(slopes).max() or 1
    figure.update_xaxes(range=[-axis_limit, axis_limit], zeroline=True, zerolinecolor=GREY, col=1)
    figure.update_xaxes(
        range=[0, 1.3 * importances.max() or 1],
        title_text=escape_label(target.append_unit("Mean |SHAP|")),
        col=2,
    )
    x_title = target.append_unit("Coefficient per standard deviation")
    return apply_row_layout(figure, labels, x_title=x_title)


def _build_bar_trace(
    values: FloatArray, colours: list[str], names: list[str], target: Quantity
) -> go.Bar:
    return go.Bar(
        x=values,
        y=np.arange(len(values)),
        orientation="h",
        marker_color=colours,
        text=[format_number(value) for value in values],
        textposition="outside",
        cliponaxis=False,
        hovertext=[
            f"{wrap_hover_text(name)}<br>{escape_label(target.format_value(value))}"
            for name, value in zip(names, values, strict=True)
        ],
        hoverinfo="text",
    )


def _compute_swarm_layout(values: FloatArray, span: float) -> tuple[IntArray, FloatArray]:
    """Return the rows to plot and their vertical offsets, which form a symmetric histogram.

    A bin with more than `MAX_POINTS_PER_BIN` rows is subsampled but keeps its full height.
    """
    # The extremes come first; the rest are shuffled so that file order creates no colour pattern.
    permutation = np.random.default_rng(0).permutation(len(values))
    order = pd.unique(np.concatenate([[values.argmin(), values.argmax()], permutation]))
    bins = pd.Series(order).groupby(np.round(values[order] / (span or 1) * SWARM_BIN_COUNT))
    ranks, bin_sizes = bins.cumcount().to_numpy(), bins.transform("size").to_numpy()
    offsets = np.ceil(ranks / 2) * np.where(ranks % 2, 1, -1)
    offsets *= np.maximum(bin_sizes / MAX_POINTS_PER_BIN, 1)
    is_visible = ranks < MAX_POINTS_PER_BIN
    return order[is_visible], SWARM_HALF_HEIGHT * offsets[is_visible] / max(bin_sizes.max() / 2, 4)


def _build_marker_colour(
    explanation: Explanation, column: int | None, rows: IntArray
) -> dict[str, object]:
    if column is None or explanation.features[column].key in explanation.categories:
        return {"color": GREY}
    inputs = explanation.inputs[:, column]
    # Use the 5th to 95th percentile, or the full range if those percentiles are equal.
    low, high = np.percentile(inputs, [5, 95])
    if low == high:
        low, high = inputs.min(), inputs.max()
    if low == high:
        return {"color": GREY}
    return {"color": np.clip((inputs[rows] - low) / (high - low), 0, 1), "coloraxis": "coloraxis"}


def _build_trace_styles(
    explanation: Explanation, column: int | None
) -> list[tuple[str, np.ndarray, dict[str, object]]]:
    """Return the legend name, row mask and marker of each trace of a dependence plot."""
    all_rows = np.full(len(explanation), True)
    if column is None:
        return [("", all_rows, {"color": BLUE})]
    inputs = explanation.decode_inputs(column)
    if inputs.dtype == object:
        styles = []
        for index, name in enumerate(sorted(set(inputs))):
            symbol, colour_index = divmod(index, len(SERIES_COLOURS))
            marker = {"color": SERIES_COLOURS[colour_index], "symbol": symbol}
            styles.append((name, inputs == name, marker))
        return styles
    colour_bar = _build_colour_bar(explanation.get_input_quantity(column).short_label)
    marker = {"color": inputs, "colorscale": FEATURE_COLOUR_SCALE, "colorbar": colour_bar}
    return [("", all_rows, marker)]


def _build_colour_bar(title: str, **options: object) -> dict[str, object]:
    title_style = {"text": escape_label(title), "side": "right"}
    return {"title": title_style, "thickness": 10, "outlinewidth": 0, **options}
