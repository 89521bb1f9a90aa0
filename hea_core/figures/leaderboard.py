"""The chart of a model comparison."""

import pandas as pd
import plotly.graph_objects as go

from hea_core.figures.style import BLUE, GREEN, GREY, ORANGE, apply_style
from hea_core.models.leaderboard import HOLDOUT_SPLIT_NAME
from hea_core.models.splits import SPLIT_NAMES
from hea_core.quantities import Quantity

# Limits the axis, so that one diverged model does not compress all the others.
MAX_AXIS_TO_MEDIAN_RATIO = 4


def plot_leaderboard(
    table: pd.DataFrame, quantity: Quantity, *, noise_floor: float | None
) -> go.Figure:
    """Plot each model's RMSE on each split, best at the top, from a `leaderboard` table."""
    table = table.dropna(subset="rmse")
    primary_split = table["split"].iloc[0]
    marker_styles = {"rows": (ORANGE, "circle-open"), HOLDOUT_SPLIT_NAME: (GREEN, "diamond-open")}
    figure = go.Figure()
    for split, rows in table.groupby("split", sort=False):
        colour, symbol = (BLUE, "circle") if split == primary_split else marker_styles[split]
        figure.add_scatter(
            x=rows["rmse"],
            y=rows["name"],
            error_x={"array": rows["rmse_sd"], "thickness": 1, "visible": split == primary_split},
            mode="markers",
            marker={"color": colour, "symbol": symbol, "size": 9},
            name=SPLIT_NAMES.get(split, split).capitalize(),
            xhoverformat=".3r",
        )
    if noise_floor:
        line = {"color": GREY, "dash": "dot"}
        figure.add_vline(
            noise_floor, line=line, annotation_text="Noise floor", annotation_position="top"
        )
    max_rmse = (table["rmse"] + table["rmse_sd"].fillna(0)).max()
    median_rmse = table.loc[table["split"] == primary_split, "rmse"].median()
    figure.update_xaxes(range=[0, 1.03 * min(max_rmse, MAX_AXIS_TO_MEDIAN_RATIO * median_rmse)])
    figure.update_yaxes(autorange="reversed")
    height = 110 + 24 * table["name"].nunique()
    return apply_style(figure, x_title=quantity.append_unit("RMSE"), height=height)
