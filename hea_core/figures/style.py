"""Colours and layout shared by every figure, legible on light and dark backgrounds."""

import html

lazy import plotly.graph_objects as go

from hea_core.arrays import FloatArray
from hea_core.datasets.target_traits import is_log_distributed

# The Okabe-Ito palette, which is distinguishable with colour blindness.
BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
VERMILION = "#D55E00"
SKY = "#56B4E9"
PURPLE = "#CC79A7"
GREY = "#8A919B"
SERIES_COLOURS = (BLUE, ORANGE, GREEN, VERMILION, SKY, PURPLE, GREY)
BAND_COLOUR = "rgba(86, 180, 233, 0.25)"

SEQUENTIAL_SCALE = "Viridis"
# The colour stops of `SEQUENTIAL_SCALE`, for the map that is rendered without plotly.
VIRIDIS = (
    "#440154",
    "#482878",
    "#3e4989",
    "#31688e",
    "#26828e",
    "#1f9e89",
    "#35b779",
    "#6ece58",
    "#b5de2b",
    "#fde725",
)
DIVERGING_SCALE = ((0.0, BLUE), (0.5, "#E8E8E8"), (1.0, VERMILION))
SUPPORT_COLOURS = frozendict(inside=GREEN, near=SKY, outside=ORANGE)


def escape_label(text: object) -> str:
    """Escape the HTML tags, `%{}` templates and `$...$` formulas that plotly would interpret."""
    return html.escape(str(text), quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


def apply_style(
    figure: go.Figure, *, x_title: str = "", y_title: str = "", height: int = 380
) -> go.Figure:
    """Set the escaped axis titles, height, margins and legend of `figure`, and return it."""
    figure.update_layout(
        height=height,
        margin={"l": 10, "r": 10, "t": 30, "b": 10},
        legend={"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        xaxis_title=escape_label(x_title) or None,
        yaxis_title=escape_label(y_title) or None,
    )
    return figure


def get_axis_type(values: FloatArray) -> str:
    """Return the plotly axis type for a dataset's target `values`."""
    return "log" if is_log_distributed(values) else "linear"
