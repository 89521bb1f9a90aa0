"""Charts of single alloys: against temperature, and side by side."""

import altair as alt
import pandas as pd

from hea_core.figures.style import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    SKY,
    SUPPORT_COLOURS,
    VERMILION,
)
from hea_core.quantities import TEMPERATURE, Quantity

_PHYSICS_LABEL = "Maresca-Curtin, for a BCC solid solution"
_LINE_COLOURS = {
    "Prediction and 90% interval": BLUE,
    "Outside the data": GREY,
    _PHYSICS_LABEL: VERMILION,
}
_SUPPORT_SCALE = alt.Scale(domain=list(SUPPORT_COLOURS), range=list(SUPPORT_COLOURS.values()))
_PREDICTION_TOOLTIP = (
    alt.Tooltip("prediction_text:N", title="Prediction"),
    alt.Tooltip("interval_text:N", title="90% interval"),
    alt.Tooltip("support:N", title="Support"),
)


def _add_tooltip_text(table: pd.DataFrame, target: Quantity) -> pd.DataFrame:
    intervals = map(target.format_range, table["lower"], table["upper"], strict=True)
    return table.assign(
        prediction_text=table["prediction"].map(target.format_value), interval_text=list(intervals)
    )


def plot_temperature_curve(
    curve: pd.DataFrame, measured: pd.DataFrame, target: Quantity
) -> alt.TopLevelMixin:
    supported, outside, physics = _LINE_COLOURS
    all_series = {
        outside: curve["prediction"] if (curve["support"] == "outside").any() else None,
        supported: curve["prediction"].where(curve["support"] != "outside"),
        physics: curve.get("physics"),
    }
    series = {name: values for name, values in all_series.items() if values is not None}
    lines = pd.DataFrame(series).assign(temperature=curve["temperature"]).melt("temperature")
    x = alt.X("temperature:Q", title=TEMPERATURE.label, scale=alt.Scale(nice=False, padding=12))
    legend = alt.Legend(title=None, orient="top", labelLimit=400)
    band = alt.Chart(curve).mark_area(color=SKY, opacity=0.25, tooltip=None)
    line = alt.Chart(lines).mark_line(strokeWidth=2.5, tooltip=None)
    # An area has one tooltip for its whole length, so each temperature gets an invisible rule.
    hover_rules = alt.Chart(_add_tooltip_text(curve, target)).mark_rule(strokeWidth=30, opacity=0)
    temperature_tooltip = alt.Tooltip("temperature:Q", title=TEMPERATURE.label, format=",.0f")
    measured = measured.assign(measured_text=measured["measured"].map(target.format_value))
    markers = alt.Chart(measured).mark_point(size=70, filled=True, opacity=0.9)
    marker_legend = alt.Legend(title="Nearest measured alloys", orient="right", labelLimit=300)
    layers = alt.layer(
        band.encode(x, alt.Y("lower:Q", title=target.label), alt.Y2("upper:Q")),
        line.encode(
            x,
            alt.Y("value:Q", title=target.label),
            alt.Color(
                "variable:N",
                scale=alt.Scale(
                    domain=list(series), range=[_LINE_COLOURS[name] for name in series]
                ),
                legend=legend,
            ),
            alt.StrokeDash(
                "variable:N",
                scale=alt.Scale(domain=list(_LINE_COLOURS), range=[[1, 0], [2, 4], [8, 4]]),
                legend=None,
            ),
        ),
        hover_rules.encode(x, tooltip=[temperature_tooltip, *_PREDICTION_TOOLTIP]),
        markers.encode(
            x,
            alt.Y("measured:Q", title=target.label),
            alt.Color(
                "formula:N", scale=alt.Scale(range=[ORANGE, GREEN, PURPLE]), legend=marker_legend
            ),
            alt.Shape("formula:N", legend=marker_legend),
            tooltip=[
                alt.Tooltip("formula:N", title="Alloy"),
                temperature_tooltip,
                alt.Tooltip("measured_text:N", title="Measured"),
                alt.Tooltip("source:N", title="Source"),
            ],
        ),
    )
    return layers.resolve_scale(color="independent", shape="independent").properties(height=400)


def plot_intervals(alloys: pd.DataFrame, target: Quantity) -> alt.TopLevelMixin:
    """Plot `alloys`, which has a `label` column and the columns of a prediction."""
    legend = alt.Legend(title="Support", orient="right")
    base = alt.Chart(_add_tooltip_text(alloys, target)).encode(
        alt.Y("label:N", title=None, sort=None, axis=alt.Axis(labelLimit=420)),
        alt.Color("support:N", scale=_SUPPORT_SCALE, legend=legend),
        tooltip=[alt.Tooltip("label:N", title="Alloy"), *_PREDICTION_TOOLTIP],
    )
    title = f"{target.label}, with 90% interval"
    scale = alt.Scale(zero=False)
    bars = base.mark_rule(strokeWidth=3).encode(
        alt.X("lower:Q", title=title, scale=scale, axis=alt.Axis(tickCount=10)), alt.X2("upper:Q")
    )
    points = base.mark_point(size=130, filled=True, opacity=1).encode(
        alt.X("prediction:Q", title=title),
        alt.Shape("support:N", scale=alt.Scale(domain=_SUPPORT_SCALE.domain), legend=legend),
    )
    return (bars + points).properties(height=max(170, 70 + 34 * len(alloys)))
