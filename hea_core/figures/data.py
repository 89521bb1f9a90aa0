"""The figures of the Data page."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from hea_core.arrays import BoolArray, FloatArray
from hea_core.datasets.dataset import Dataset
from hea_core.figures.style import BAND_COLOUR, BLUE, GREY, VERMILION, apply_style, escape_label
from hea_core.quantities import Quantity, truncate_text

HEIGHT = 300
MAX_POINTS = 3000
MAX_BARS = 15
MAX_LABEL_LENGTH = 28
MAX_NAMED_SPECIMENS = 60
MAX_TICK_LENGTH = 14


def compute_histogram(values: np.ndarray) -> pd.DataFrame:
    """Return counts by category or by numeric bin, so that a chart need not embed every row."""
    if values.dtype == object:
        counts = pd.Series(values).replace("", "(blank)").value_counts()
        return pd.DataFrame({"Category": counts.index, "Rows": counts.to_numpy()})
    # Round to single precision, because a range of a few ulps cannot be divided into bins.
    numbers = values[~np.isnan(values)].astype(np.float32).astype(float)
    span = (numbers.min(), numbers.max()) if len(numbers) else (0, 1)
    if span[0] == span[1]:
        span = (span[0] - 0.01 * (abs(span[0]) or 1), span[1] + 0.01 * (abs(span[0]) or 1))
    row_counts, edges = np.histogram(numbers, int(np.clip(np.sqrt(len(numbers)), 6, 40)), span)
    return pd.DataFrame({"From": edges[:-1], "To": edges[1:], "Rows": row_counts})


def plot_distribution(counts: pd.DataFrame, *, label: str, row_noun: str = "rows") -> go.Figure:
    if "Category" in counts:
        return _plot_horizontal_bars(
            counts["Category"], counts["Rows"], x_title=row_noun.capitalize()
        )
    bars = go.Bar(
        x=(counts["From"] + counts["To"]) / 2,
        y=counts["Rows"],
        customdata=counts[["From", "To"]],
        marker_color=BLUE,
        hovertemplate="%{customdata[0]:.4~g} to %{customdata[1]:.4~g}: %{y} "
        f"{row_noun}<extra></extra>",
    )
    figure = go.Figure(bars, {"bargap": 0.05})
    return apply_style(figure, x_title=label, y_title=row_noun.capitalize(), height=HEIGHT)


def plot_missingness(summary: pd.DataFrame) -> go.Figure:
    bars = _plot_horizontal_bars(summary["Column"], summary["Empty (%)"], x_title="Empty cells (%)")
    return bars.update_xaxes(range=[0, 100])


def plot_element_coverage(coverage: pd.DataFrame, *, row_noun: str = "rows") -> go.Figure:
    ticks = [f"{e}<br>{n:.0f}" for e, n in zip(coverage["Element"], coverage["Rows"], strict=True)]
    low, high = coverage["Lowest (at%)"], coverage["Highest (at%)"]
    ranges = go.Bar(
        x=ticks,
        y=high - low,
        base=low,
        customdata=np.column_stack([low, high]),
        name="Range",
        marker={"color": BAND_COLOUR, "line": {"color": BLUE, "width": 1}},
        hovertemplate="%{customdata[0]:.3~g} to %{customdata[1]:.3~g} at%<extra></extra>",
    )
    medians = go.Scatter(
        x=ticks,
        y=coverage["Median (at%)"],
        name="Median",
        mode="markers",
        marker_color=BLUE,
        hovertemplate="Median %{y:.3~g} at%<extra></extra>",
    )
    figure = go.Figure([ranges, medians]).update_xaxes(tickangle=0)
    figure.update_yaxes(rangemode="tozero")
    x_title = f"Element, and the {row_noun} that have it"
    return apply_style(figure, x_title=x_title, y_title="Amount (at%)", height=HEIGHT)


def plot_replicates(replicates: pd.DataFrame, *, quantity: Quantity) -> go.Figure:
    sample = replicates.iloc[_subsample_indices(len(replicates))]
    span = [sample["Measured"].min(), sample["Measured"].max()]
    identity_line = go.Scatter(x=span, y=span, mode="lines", line_color=GREY, hoverinfo="skip")
    points = go.Scatter(
        x=sample["Mean of repeats"],
        y=sample["Measured"],
        error_y=_build_error_bars(sample.get(quantity.append_unit("SD"))),
        text=_format_row_names(sample),
        mode="markers",
        marker={"color": BLUE, "opacity": 0.7},
        hovertemplate="%{text}: %{y:.4~g}<extra></extra>",
    )
    figure = go.Figure([identity_line, points], {"showlegend": False})
    x_title = quantity.append_unit("Mean of the repeats")
    return apply_style(figure, x_title=x_title, y_title=quantity.label, height=HEIGHT)


def plot_specimens(specimens: pd.DataFrame, *, quantity: Quantity) -> go.Figure:
    """Plot the mean and SD of each row of `specimens`, from `build_specimens_table`."""
    ranks = _subsample_indices(len(specimens))
    sample = specimens.iloc[ranks]
    stds = sample[quantity.append_unit("SD")]
    means = sample[quantity.append_unit("Mean")]
    counts = sample.get("Number of readings", [None] * len(sample))
    texts = [
        f"{name}: {escape_label(quantity.format_value(mean))}"
        + ("" if pd.isna(std) else f", SD {escape_label(quantity.format_value(std))}")
        + ("" if pd.isna(count) else f", n = {count}")
        for name, mean, std, count in zip(
            _format_row_names(sample), means, stds, counts, strict=True
        )
    ]
    points = go.Scatter(
        x=ranks + 1,
        y=means,
        error_y=_build_error_bars(stds),
        text=texts,
        mode="markers",
        marker={"color": BLUE, "size": 8 if len(sample) <= MAX_NAMED_SPECIMENS else 4},
        hovertemplate="%{text}<extra></extra>",
    )
    figure = go.Figure(points)
    if "Specimen" in sample and len(sample) <= MAX_NAMED_SPECIMENS:
        names = [escape_label(truncate_text(n, MAX_TICK_LENGTH)) for n in sample["Specimen"]]
        figure.update_xaxes(tickvals=ranks + 1, ticktext=names, showgrid=False)
    x_title = "Specimens, in order of their mean"
    return apply_style(figure, x_title=x_title, y_title=quantity.label, height=HEIGHT)


def plot_k_distances(
    distances: FloatArray, *, radius: float, elbow: float, min_points: int
) -> go.Figure:
    sorted_distances = np.sort(distances)
    ranks = _subsample_indices(len(sorted_distances))
    curve = go.Scatter(x=ranks + 1, y=sorted_distances[ranks], name="k-distance", line_color=BLUE)
    elbow_marker = go.Scatter(
        x=[int(np.searchsorted(sorted_distances, elbow)) + 1],
        y=[elbow],
        name=f"Elbow, {elbow:.3g}",
        mode="markers",
        marker={"color": VERMILION, "size": 10, "symbol": "diamond"},
    )
    radius_line = go.Scatter(
        x=[1, len(sorted_distances)],
        y=[radius, radius],
        name=f"ε = {radius:.3g}",
        mode="lines",
        line={"color": GREY, "dash": "dash"},
    )
    y_title = f"Radius that holds {min_points} rows (scaled)"
    figure = go.Figure([curve, elbow_marker, radius_line])
    return apply_style(figure, x_title="Rows, sorted", y_title=y_title, height=HEIGHT)


def plot_outliers(dataset: Dataset, is_outlier: BoolArray) -> go.Figure:
    deviations = dataset.alloys.fractions - dataset.alloys.fractions.mean(axis=0)
    component_scores = 100 * deviations @ np.linalg.eigh(deviations.T @ deviations)[1][:, -1]
    figure, stds = go.Figure(), dataset.reading_stds
    for name, mask, marker in (
        ("Other rows", ~is_outlier, {"color": BLUE, "opacity": 0.5}),
        ("Outliers", is_outlier, {"color": VERMILION, "symbol": "x", "size": 9}),
    ):
        rows = np.flatnonzero(mask)[_subsample_indices(int(mask.sum()))]
        figure.add_scatter(
            x=component_scores[rows],
            y=dataset.target[rows],
            error_y=_build_error_bars(None if stds is None else stds[rows], marker["color"]),
            text=dataset.alloys.take(rows).formulas(),
            name=name,
            mode="markers",
            marker=marker,
            hovertemplate="%{text}: %{y:.4~g}<extra></extra>",
        )
    x_title = "First principal component of composition (at%)"
    return apply_style(figure, x_title=x_title, y_title=dataset.quantity.label, height=HEIGHT)


def _build_error_bars(stds: ArrayLike | None, colour: object = BLUE) -> dict[str, object] | None:
    if stds is None:
        return None
    return {"array": np.asarray(stds), "color": colour, "thickness": 1, "width": 0}


def _format_row_names(table: pd.DataFrame) -> list[str]:
    """Return the specimen, formula and line of each row of `table`, as chart text."""
    names = table.get("Specimen", [""] * len(table))
    return [
        escape_label(", ".join(filter(None, [name, formula, f"line {line}"])))
        for name, formula, line in zip(names, table["Formula"], table["Line"], strict=True)
    ]


def _plot_horizontal_bars(names: pd.Series, values: pd.Series, *, x_title: str) -> go.Figure:
    names, values = names.iloc[:MAX_BARS], values.iloc[:MAX_BARS]
    positions = list(range(len(names)))
    bars = go.Bar(
        x=values,
        y=positions,
        customdata=[escape_label(name) for name in names],
        orientation="h",
        marker_color=BLUE,
        hovertemplate="%{customdata}: %{x:.4~g}<extra></extra>",
    )
    labels = [escape_label(truncate_text(name, MAX_LABEL_LENGTH)) for name in names]
    figure = go.Figure(bars).update_yaxes(tickvals=positions, ticktext=labels, autorange="reversed")
    return apply_style(figure, x_title=x_title, height=HEIGHT)


def _subsample_indices(count: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, MAX_POINTS)).round().astype(int)
