"""Layout and labels shared by the SHAP charts that have one row per feature."""

import textwrap
from dataclasses import dataclass

import plotly.graph_objects as go

from hea_core.arrays import FloatArray
from hea_core.explain.explanation import Explanation
from hea_core.figures.style import apply_style, escape_label
from hea_core.quantities import Quantity, format_number, truncate_text

DEFAULT_MAX_FEATURES = 12
ROW_HEIGHT_PX = 30
MAX_LABEL_LENGTH = 42


@dataclass(frozen=True, eq=False)
class ChartRow:
    """One row of a chart: a feature, or the sum of the less important features."""

    label: str
    name: str
    detail: str  # Hover text.
    values: FloatArray
    column: int | None = None  # None for the sum.


def build_chart_rows(explanation: Explanation, max_features: int | None) -> list[ChartRow]:
    """Return rows for the `max_features` most important features and the sum of the others."""
    order = explanation.ranking.tolist()
    count = len(order) if max_features is None or len(order) <= max_features + 1 else max_features
    features, values = explanation.features, explanation.values
    chart_rows = []
    for i in order[:count]:
        members = explanation.group_members.get(features[i].key, (features[i],))
        detail = ", ".join(member.name for member in members)
        chart_rows.append(
            ChartRow(get_short_name(features[i]), features[i].name, detail, values[:, i], i)
        )
    if other_columns := order[count:]:
        label = f"{len(other_columns)} others, summed"
        detail = ", ".join(get_short_name(features[i]) for i in other_columns)
        chart_rows.append(ChartRow(label, label, detail, values[:, other_columns].sum(axis=1)))
    return chart_rows


def apply_row_layout(figure: go.Figure, labels: list[str], *, x_title: str) -> go.Figure:
    """Apply `labels` to the y positions 0, 1, 2... from the top; labels may repeat."""
    figure.update_yaxes(
        tickvals=list(range(len(labels))),
        ticktext=[escape_label(truncate_text(label, MAX_LABEL_LENGTH)) for label in labels],
        range=[len(labels) - 0.4, -0.6],
        zeroline=False,
        showgrid=False,
        fixedrange=True,
    )
    figure.update_layout(showlegend=False)
    height = max(220, 100 + ROW_HEIGHT_PX * len(labels))
    return apply_style(figure, x_title=x_title, height=height)


def format_signed(value: float, unit: str = "") -> str:
    return f"{'+' if value > 0 else ''}{format_number(value)} {unit}".strip()


def wrap_hover_text(text: str) -> str:
    """Return `text` escaped and wrapped for a hover label."""
    return "<br>".join(escape_label(line) for line in textwrap.wrap(text, 60))


def get_short_name(feature: Quantity) -> str:
    return feature.symbol or feature.name
