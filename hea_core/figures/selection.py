"""Feature selection figures: correlations, error curves, genetic progress and stability."""

import textwrap
from collections.abc import Mapping

import numpy as np
import plotly.graph_objects as go

from hea_core.figures import style
from hea_core.figures.style import apply_style, escape_label
from hea_core.quantities import Quantity, truncate_text
from hea_core.selection.correlation_summary import CorrelationSummary
from hea_core.selection.results import MethodResult, ScoredSubset, SelectionResult, format_symbols
from hea_core.selection.trust import SelectionStability

# Methods differ in both colour and marker, because their curves often coincide.
METHOD_STYLES = frozendict(
    rfe=(style.ORANGE, "square-open"),
    forward=(style.GREEN, "triangle-up-open"),
    backward=(style.VERMILION, "triangle-down-open"),
    genetic=(style.PURPLE, "diamond-open"),
    embedded=(style.GREY, "x-thin-open"),
    exhaustive=(style.BLUE, "circle"),
)
MAX_ANNOTATED_SIZE = 24
MAX_LABEL_LENGTH = 22


def plot_correlation_matrix(correlations: CorrelationSummary) -> go.Figure:
    """Return a heat map of Pearson r, with the target first and pruned features in parentheses.

    Args:
        correlations: The result of `summarize_correlations`.
    """
    order = np.roll(np.arange(len(correlations.matrix)), 1)
    r = correlations.matrix[np.ix_(order, order)]
    target, *features = (correlations.quantities[index] for index in order)
    pruned_keys = {entry.feature for entry in correlations.pruned_features}
    ticks = [f"<b>{_format_tick_label(target.name)}</b>"]
    for feature in features:
        name = _format_tick_label(feature.symbol or feature.name)
        ticks.append(f"({name})" if feature.key in pruned_keys else name)
    full_names = [escape_label(quantity.name) for quantity in (target, *features)]
    figure = go.Figure(
        go.Heatmap(
            z=r,
            zmin=-1,
            zmax=1,
            colorscale=style.DIVERGING_SCALE,
            colorbar={"title": "Pearson r", "thickness": 12},
            text=[[_format_correlation(value) for value in row] for row in r.tolist()],
            texttemplate="%{text}" if len(r) <= MAX_ANNOTATED_SIZE else "",
            textfont={"size": 10},
            hovertext=[[f"{row}<br>{column}" for column in full_names] for row in full_names],
            hovertemplate="%{hovertext}<br>r = %{z:.3f}<extra></extra>",
            hoverongaps=False,
            xgap=1,
            ygap=1,
        )
    )
    apply_style(figure, height=min(900, max(320, 110 + 21 * len(r))))
    axis = {
        "tickvals": list(range(len(r))),
        "ticktext": ticks,
        "showgrid": False,
        "zeroline": False,
    }
    return figure.update_xaxes(**axis, tickangle=-45).update_yaxes(**axis, autorange="reversed")


def plot_error_curves(
    selection: SelectionResult, target: Quantity, features: Mapping[str, Quantity]
) -> go.Figure:
    """Return a plot of RMSE against subset size, with the exhaustive curve drawn first.

    Args:
        selection: The result of `select_features`.
        target: The quantity whose unit the errors are in.
        features: Feature quantities by key, from `list_candidate_features`.
    """
    results = sorted(selection.results, key=lambda result: result.method != "exhaustive")
    figure = go.Figure([_build_curve_trace(result, target, features) for result in results])
    best, suggested = selection.best_subset, selection.suggested
    figure.add_hrect(
        best.rmse,
        best.equivalence_threshold,
        fillcolor=style.BAND_COLOUR,
        opacity=0.6,
        line_width=0,
        layer="below",
        showlegend=True,
        name="Within one standard error",
    )
    figure.add_scatter(
        x=[len(suggested)],
        y=[suggested.rmse],
        name="Suggested",
        mode="markers",
        marker={"symbol": "circle-open", "size": 22, "color": style.SKY, "line_width": 3},
        hoverinfo="skip",
    )
    x_title = "Number of features"
    if selection.condition_keys:
        x_title += f", counting {format_symbols(selection.condition_keys, features)}"
    apply_style(figure, x_title=x_title, y_title=_format_rmse_label(target), height=420)
    figure.update_yaxes(range=_compute_error_range(selection))
    return figure.update_xaxes(dtick=1 + len(selection.full_subset) // 25)


def _compute_error_range(selection: SelectionResult) -> tuple[float, float]:
    """Return a y-axis range that excludes outlying errors, which would compress the curves."""
    errors = [subset.rmse for result in selection.results for subset in result.curve]
    low = selection.best_subset.rmse
    required_maximum = max(
        float(np.quantile(errors, 0.9)),
        selection.best_subset.equivalence_threshold,
        *(subset.rmse for subset in selection.find_best_subset_per_size().values()),
    )
    min_span = required_maximum - low
    span = max(min_span, min(max(errors) - low, 2.5 * min_span)) or 1.0
    return low - 0.08 * span, low + 1.05 * span


def _build_curve_trace(
    result: MethodResult, target: Quantity, features: Mapping[str, Quantity]
) -> go.Scatter:
    colour, symbol = METHOD_STYLES[result.method]
    is_exhaustive = result.method == "exhaustive"
    return go.Scatter(
        x=[len(subset) for subset in result.curve],
        y=[subset.rmse for subset in result.curve],
        name=result.name,
        mode="lines+markers",
        line={"color": colour, "width": 4 if is_exhaustive else 1.3},
        marker={"symbol": symbol, "size": 7},
        hovertext=[_format_hover_text(subset, target, features) for subset in result.curve],
        hovertemplate=f"<b>{result.name}</b><br>%{{hovertext}}<extra></extra>",
    )


def plot_genetic_progress(selection: SelectionResult, target: Quantity) -> go.Figure:
    """Return a plot of the best and the median RMSE in each generation.

    Args:
        selection: A result of `select_features` that includes the genetic method.
        target: The quantity whose unit the errors are in.
    """
    table = selection.build_generation_table()
    figure = go.Figure()
    figure.add_scatter(
        x=table["generation"],
        y=table["median_rmse"],
        name="Median individual",
        line={"color": style.GREY, "dash": "dot"},
        mode="lines",
        hovertemplate="Generation %{x}<br>RMSE %{y:.4g}<extra></extra>",
    )
    figure.add_scatter(
        x=table["generation"],
        y=table["best_rmse"],
        name="Fittest individual",
        line={"color": style.PURPLE},
        mode="lines+markers",
        customdata=table[["best_fitness", "n_features"]],
        hovertemplate="Generation %{x}<br>RMSE %{y:.4g}, fitness %{customdata[0]:.4g}"
        "<br>%{customdata[1]} features<extra></extra>",
    )
    return apply_style(figure, x_title="Generation", y_title=_format_rmse_label(target), height=300)


def plot_stability(
    stability: SelectionStability, method_names: Mapping[str, str], features: Mapping[str, Quantity]
) -> go.Figure:
    """Return a heat map of selection frequencies, with the most frequent features first.

    Args:
        stability: The result of `hea_core.selection.trust.stability`.
        method_names: The result of `SelectionResult.get_method_names`.
        features: Feature quantities by key, from `list_candidate_features`.
    """
    frequencies = stability.table().set_index("feature")
    frequencies = frequencies.iloc[np.argsort(-frequencies.mean(axis=1).to_numpy(), kind="stable")]
    quantities = [features[key] for key in frequencies.index]
    figure = go.Figure(
        go.Heatmap(
            z=100 * frequencies.to_numpy().T,
            y=[method_names[method] for method in frequencies],
            zmin=0,
            zmax=100,
            colorscale=style.SEQUENTIAL_SCALE,
            colorbar={"title": "Chosen (%)", "thickness": 12},
            texttemplate="%{z:.0f}",
            hovertext=[[escape_label(quantity.name) for quantity in quantities]]
            * frequencies.shape[1],
            hovertemplate="%{hovertext}<br>%{y}: %{z:.0f}% of resamples<extra></extra>",
            xgap=1,
            ygap=1,
        )
    )
    apply_style(figure, height=110 + 30 * frequencies.shape[1])
    ticks = [_format_tick_label(quantity.symbol or quantity.name) for quantity in quantities]
    figure.update_xaxes(tickvals=list(range(len(ticks))), ticktext=ticks, zeroline=False)
    return figure.update_yaxes(autorange="reversed", showgrid=False)


def _format_hover_text(
    subset: ScoredSubset, target: Quantity, features: Mapping[str, Quantity]
) -> str:
    symbols = format_symbols(subset.features, features)
    lines = [f"RMSE {target.format_value(subset.rmse)}", *textwrap.wrap(symbols)]
    return "<br>".join(map(escape_label, lines))


def _format_rmse_label(target: Quantity) -> str:
    return Quantity("rmse", "Cross-validated RMSE", target.unit).label


def _format_tick_label(name: str) -> str:
    return escape_label(truncate_text(name, MAX_LABEL_LENGTH))


def _format_correlation(r: float) -> str:
    """Return `r` with two decimals and no leading zero, or an empty string for NaN."""
    return "" if r != r else f"{r:.2f}".replace("0.", ".").replace("1.00", "1").replace("-", "−")
