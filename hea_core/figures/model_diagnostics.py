"""Plots of a model's held-out predictions."""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from hea_core.arrays import FloatArray, IntArray
from hea_core.datasets.dataset import Dataset
from hea_core.figures.style import (
    BAND_COLOUR,
    BLUE,
    GREY,
    ORANGE,
    SKY,
    VERMILION,
    apply_style,
    escape_label,
    get_axis_type,
)
from hea_core.models.refit_diagnostics import IntervalCoverage
from hea_core.models.specimen_scatter import compute_standard_errors
from hea_core.models.suspects import drop_suspect_rows
from hea_core.models.validation import ValidationResult
from hea_core.quantities import Quantity

MAX_PLOTTED_POINTS = 3_000
HEIGHT = 340


def _select_plotted_indices(errors: FloatArray) -> IntArray:
    """Return all indices or, for a large table, a strided sample plus the largest `errors`."""
    if len(errors) <= MAX_PLOTTED_POINTS:
        return np.arange(len(errors))
    strided_indices = np.arange(0, len(errors), 1 + len(errors) // MAX_PLOTTED_POINTS)
    return np.union1d(strided_indices, np.argsort(-np.abs(errors))[:30])


def _format_hover_texts(dataset: Dataset, predicted: FloatArray) -> list[str]:
    lines = [dataset.alloys.formulas()]
    for key, quantity in dataset.condition_quantities.items():
        values = dataset.samples.conditions[key].tolist()
        lines.append([v if isinstance(v, str) else quantity.format_value(v) for v in values])
    format_value = dataset.quantity.format_value
    lines.append([f"Measured {format_value(value)}" for value in dataset.target])
    lines.append([f"Predicted {format_value(value)}" for value in predicted])
    lines.append([f"Row {line} of the file" for line in dataset.lines])
    return [
        "<br>".join(escape_label(part) for part in parts if part)
        for parts in zip(*lines, strict=True)
    ]


def _build_identity_line(values: FloatArray) -> go.Scatter:
    limits = [values.min(), values.max()]
    line = {"color": GREY, "width": 1, "dash": "dash"}
    return go.Scatter(
        x=limits, y=limits, mode="lines", line=line, hoverinfo="skip", showlegend=False
    )


def _build_parity_points(
    dataset: Dataset, predicted: FloatArray, marker: dict[str, Any]
) -> go.Scatter:
    points = go.Scatter(
        x=dataset.target,
        y=predicted,
        mode="markers",
        marker=marker,
        text=_format_hover_texts(dataset, predicted),
        hoverinfo="text",
    )
    if (errors := compute_standard_errors(dataset)) is not None:
        points.error_x = {"array": errors, "color": marker["color"], "thickness": 1, "width": 0}
    return points


def plot_parity(dataset: Dataset, validation: ValidationResult) -> go.Figure:
    indices = _select_plotted_indices(validation.residuals)
    held_out_set, predicted = dataset.take(validation.rows[indices]), validation.predicted[indices]
    is_suspect, is_subset = validation.is_suspect[indices], len(indices) < len(validation.rows)
    has_error_bars = compute_standard_errors(held_out_set) is not None
    name = "Mean ± standard error" if has_error_bars else "Rows"
    if is_subset:
        name = f"{len(indices):,} of {len(validation.rows):,} rows, the worst among them"
    marker = {"color": BLUE, "size": 6, "opacity": 0.7, "line": {"color": SKY, "width": 0.5}}
    traces = [_build_parity_points(held_out_set.take(~is_suspect), predicted[~is_suspect], marker)]
    traces[0].update(name=name, showlegend=is_subset or has_error_bars)
    if is_suspect.any():
        marker = {"color": VERMILION, "size": 9, "symbol": "x"}
        points = _build_parity_points(held_out_set.take(is_suspect), predicted[is_suspect], marker)
        traces.append(points.update(name="Suspect: no weight in training", showlegend=True))
    axis = {"type": get_axis_type(drop_suspect_rows(dataset).target), "exponentformat": "power"}
    identity_line = _build_identity_line(np.append(held_out_set.target[~is_suspect], predicted))
    return apply_style(
        go.Figure([identity_line, *traces], {"xaxis": axis, "yaxis": axis}),
        x_title=dataset.quantity.append_unit("Measured"),
        y_title=dataset.quantity.append_unit("Predicted"),
        height=HEIGHT,
    )


def plot_residual_histogram(residuals: FloatArray, quantity: Quantity) -> go.Figure:
    counts, edges = np.histogram(residuals, bins=int(np.clip(2 * len(residuals) ** 0.5, 5, 50)))
    width = edges[1] - edges[0]
    figure = go.Figure(
        go.Bar(x=edges[:-1] + width / 2, y=counts, width=width, marker_color=BLUE, name="Rows")
    )
    if standard_deviation := residuals.std():
        x_values = np.linspace(edges[0], edges[-1], 200)
        z_scores = (x_values - residuals.mean()) / standard_deviation
        density = np.exp(-(z_scores**2) / 2) / np.sqrt(2 * np.pi)
        figure.add_scatter(
            x=x_values,
            y=density * len(residuals) * width / standard_deviation,
            line={"color": ORANGE},
            name="Normal curve of the same spread",
            hoverinfo="skip",
        )
    return apply_style(
        figure, x_title=quantity.append_unit("Predicted − measured"), y_title="Rows", height=HEIGHT
    )


def plot_binned_errors(
    bins: pd.DataFrame, binned_quantity: Quantity, quantity: Quantity
) -> go.Figure:
    """Plot the RMSE and bias of `bins`, a table from `compute_binned_errors`."""
    labels = [
        f"{bin_label.replace(' to ', ' to<br>')}<br>({row_count:,} rows)"
        for bin_label, row_count in zip(bins["band"], bins["rows"], strict=True)
    ]
    figure = go.Figure(
        [
            go.Bar(x=labels, y=bins[key], name=name, marker_color=colour, yhoverformat=".3r")
            for key, name, colour in (("rmse", "RMSE", BLUE), ("bias", "Bias", ORANGE))
        ]
    )
    figure.update_xaxes(type="category", tickangle=0)
    return apply_style(
        figure, x_title=binned_quantity.label, y_title=quantity.append_unit("Error"), height=HEIGHT
    )


def plot_learning_curve(curve: pd.DataFrame, quantity: Quantity, split_name: str) -> go.Figure:
    """Plot `curve`, a table from `compute_learning_curve`."""
    figure = go.Figure()
    figure.add_scatter(
        x=curve["training_rows"],
        y=curve["rmse"],
        error_y={"array": curve["rmse_sd"], "thickness": 1},
        line={"color": BLUE},
        name=f"Held out: {split_name}",
    )
    figure.add_scatter(
        x=curve["training_rows"],
        y=curve["training_rmse"],
        line={"color": ORANGE, "dash": "dash"},
        name="Training rows",
    )
    figure.update_traces(mode="lines+markers", xhoverformat=",.0f", yhoverformat=".3r")
    figure.update_yaxes(rangemode="tozero")
    return apply_style(
        figure, x_title="Rows trained on", y_title=quantity.append_unit("RMSE"), height=HEIGHT
    )


def plot_interval_coverage(dataset: Dataset, coverage: IntervalCoverage) -> go.Figure:
    """Plot each held-out row's interval and measurement, in order of increasing prediction."""
    indices = np.arange(0, len(coverage.rows), 1 + len(coverage.rows) // MAX_PLOTTED_POINTS)
    indices = indices[np.argsort(coverage.prediction.value[indices], kind="stable")]
    prediction = coverage.prediction.take(indices)
    held_out_set = dataset.take(coverage.rows[indices])
    ranks = np.arange(1, len(indices) + 1)
    hover_texts = np.array(_format_hover_texts(held_out_set, prediction.value))
    bound_style = {"mode": "lines", "line": {"width": 0, "shape": "hvh"}, "hoverinfo": "skip"}
    figure = go.Figure()
    figure.add_scatter(x=ranks, y=prediction.lower, showlegend=False, **bound_style)
    band_style = {"fill": "tonexty", "fillcolor": BAND_COLOUR, **bound_style}
    figure.add_scatter(x=ranks, y=prediction.upper, name="90% interval", **band_style)
    is_covered = coverage.is_covered[indices]
    for mask, name, marker in (
        (is_covered, "Covered", {"color": BLUE, "size": 4}),
        (~is_covered, "Missed", {"color": VERMILION, "size": 7, "symbol": "x"}),
    ):
        figure.add_scatter(
            x=ranks[mask],
            y=held_out_set.target[mask],
            mode="markers",
            marker=marker,
            name=name,
            text=hover_texts[mask],
            hoverinfo="text",
        )
    x_title = "Held-out rows, from the lowest prediction to the highest"
    figure.update_yaxes(type=get_axis_type(dataset.target), exponentformat="power")
    return apply_style(figure, x_title=x_title, y_title=dataset.quantity.label, height=HEIGHT)
