"""Charts of ranked alloys and of trade-offs."""

import numpy as np
import plotly.graph_objects as go

from hea_core.design.candidates import Candidates
from hea_core.design.pareto import ParetoFront, subsample_indices
from hea_core.figures.style import (
    GREY,
    SEQUENTIAL_SCALE,
    SUPPORT_COLOURS,
    apply_style,
    escape_label,
    get_axis_type,
)
from hea_core.specifications.goals import Incumbent

MAX_POINTS = 1500
MAX_RANKS = 100
# The levels of support differ in shape as well as in colour.
MARKERS = {
    "inside": {"symbol": "circle", "color": SUPPORT_COLOURS["inside"]},
    "near": {"symbol": "diamond", "color": SUPPORT_COLOURS["near"]},
    "outside": {"symbol": "x", "color": SUPPORT_COLOURS["outside"]},
}


def plot_ranking(candidates: Candidates, incumbent: Incumbent | None) -> go.Figure:
    """Plot the predictions against rank, with intervals that show which differences matter."""
    target, prediction = candidates.dataset.quantity, candidates.prediction.take(slice(MAX_RANKS))
    formulas = np.array(candidates.samples.alloys.take(slice(MAX_RANKS)).formulas())
    figure, unit = go.Figure(), escape_label(target.unit)
    for level, marker in MARKERS.items():
        rows = np.flatnonzero(prediction.get_support_names() == level)
        level_prediction = prediction.take(rows)
        interval = {
            "array": level_prediction.upper - level_prediction.value,
            "arrayminus": level_prediction.value - level_prediction.lower,
        }
        figure.add_scatter(
            x=rows + 1,
            y=level_prediction.value,
            error_y={**interval, "width": 0, "thickness": 1, "color": marker["color"]},
            text=formulas[rows],
            hovertemplate=f"%{{text}}<br>%{{y:.4~g}} {unit}<extra>{level}</extra>",
            mode="markers",
            marker={**marker, "size": 7},
            name=f"{level}, with 90% interval",
            showlegend=True,
        )
    if incumbent:
        figure.add_scatter(
            x=[0.5, len(prediction) + 0.5],
            y=[incumbent.value] * 2,
            mode="lines",
            line={"color": GREY, "dash": "dash"},
            name="best measured",
            hoverinfo="skip",
        )
    figure.update_yaxes(type=get_axis_type(candidates.dataset.target), exponentformat="power")
    return apply_style(figure, x_title="Rank", y_title=target.label, height=300)


def plot_pareto_front(front: ParetoFront) -> go.Figure:
    """Plot `front`, with a third objective as colour. `customdata[0]` is each point's row."""
    labels = [objective.quantity.label for objective in front.objectives]
    titles = [
        f"{label}, {'higher' if is_maximised else 'lower'} is better"
        for label, is_maximised in zip(labels, front.is_maximised, strict=True)
    ]
    figure = go.Figure()
    figure.add_scatter(
        x=front.dominated_values[:, 1],
        y=front.dominated_values[:, 0],
        mode="markers",
        marker={"color": GREY, "size": 3, "opacity": 0.45},
        name="sample of the others",
        hoverinfo="skip",
    )
    drawn_rows = subsample_indices(len(front.values), MAX_POINTS)
    formulas = front.candidates.samples.alloys.take(drawn_rows).formulas()
    hover_lines = [
        f"{escape_label(label)}: %{{customdata[{index}]:.4~r}}"
        for index, label in enumerate(labels, 2)
    ]
    for level, marker in MARKERS.items():
        indices = np.flatnonzero(front.support_names[drawn_rows] == level)
        values = front.values[drawn_rows[indices]]
        colour_options = (
            {"color": values[:, 2], "coloraxis": "coloraxis"} if len(labels) > 2 else {}
        )
        figure.add_scatter(
            x=values[:, 1],
            y=values[:, 0],
            customdata=[
                [int(drawn_rows[index]), formulas[index], *row]
                for index, row in zip(indices, values.tolist(), strict=True)
            ],
            hovertemplate="<br>".join(["<b>%{customdata[1]}</b>", *hover_lines])
            + f"<extra>{level}</extra>",
            mode="markers",
            marker={**marker, **colour_options, "size": 8},
            name=f"front, {level}",
        )
    if len(labels) > 2:
        title = {"text": escape_label(labels[2]), "side": "right"}
        figure.update_coloraxes(
            colorscale=SEQUENTIAL_SCALE, colorbar={"title": title, "thickness": 12}
        )
    figure.update_layout(dragmode="select", hovermode="closest")
    return apply_style(figure, x_title=titles[1], y_title=labels[0], height=370)
