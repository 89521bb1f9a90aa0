"""Charts that compare a paper's pipeline with the default model."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from hea_core.figures import style
from hea_core.figures.model_diagnostics import plot_parity
from hea_core.figures.style import apply_style, escape_label
from hea_core.papers.findings import ValidatedModel

HISTOGRAM_BIN_COUNT = 30


def plot_parity_panels(models: Sequence[ValidatedModel]) -> go.Figure:
    """Plot held-out predictions against measurements, one panel per model, on shared axes."""
    format_value = models[0].dataset.quantity.format_value
    titles = [escape_label(f"{m.name}: RMSE {format_value(m.validation.rmse)}") for m in models]
    figure = make_subplots(
        1, len(models), shared_yaxes=True, subplot_titles=titles, horizontal_spacing=0.03
    )
    for column, model in enumerate(models, 1):
        panel = plot_parity(model.dataset, model.validation)
        panel.update_traces(
            marker={"color": _get_colour(model, models), "size": 5, "line": {"width": 0}}
        )
        figure.add_traces(panel.data, rows=1, cols=column)
    apply_style(figure, y_title=_format_label(models, "Predicted"), height=340)
    figure.update_xaxes(title=escape_label(_format_label(models, "Measured")), matches="x")
    return figure.update_annotations(font_size=13)


def plot_residual_histogram(models: Sequence[ValidatedModel]) -> go.Figure:
    """Plot measured minus predicted values (the film paper's convention) in shared bins."""
    errors = [model.validation.measured - model.validation.predicted for model in models]
    edges = np.histogram_bin_edges(np.concatenate(errors), HISTOGRAM_BIN_COUNT)
    bars = [
        go.Bar(
            x=(edges[:-1] + edges[1:]) / 2,
            y=np.histogram(residuals, edges)[0],
            name=escape_label(model.name),
            marker_color=_get_colour(model, models),
            hovertemplate="%{y} near %{x:.2f}",
        )
        for model, residuals in zip(models, errors, strict=True)
    ]
    x_title = _format_label(models, "Measured − predicted")
    return apply_style(go.Figure(bars), x_title=x_title, y_title="Films", height=280)


def build_predictions_table(models: Sequence[ValidatedModel]) -> pd.DataFrame:
    """Return the held-out predictions that both charts display."""
    return pd.concat(
        pd.DataFrame(
            {
                "model": model.name,
                "formula": model.dataset.alloys.take(model.validation.rows).formulas(),
                _format_label(models, "measured"): model.validation.measured,
                _format_label(models, "predicted"): model.validation.predicted,
            }
        )
        for model in models
    )


def _get_colour(model: ValidatedModel, models: Sequence[ValidatedModel]) -> str:
    """Highlight the last of `models`, which is compared with the paper's models before it."""
    return style.BLUE if model is models[-1] else style.ORANGE


def _format_label(models: Sequence[ValidatedModel], name: str) -> str:
    return models[0].dataset.quantity.append_unit(name)
