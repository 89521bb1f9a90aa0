"""The whole-dataset tab: SHAP summary, coefficients, dependence and correlated groups."""

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from hea_core.cache import compute_content_hash
from hea_core.explain.coefficients import coefficients
from hea_core.explain.explanation import PHYSICAL_BOUND, Explanation
from hea_core.explain.groups import build_group_table
from hea_core.explain.interactions import find_interacting_feature
from hea_core.explain.values import explain
from hea_core.figures import explain as figures
from hea_core.quantities import format_number
from hea_core.ui.binding import bind_setting
from hea_core.ui.explain.alloy_input import select_measured_alloy
from hea_core.ui.explain.view import ExplanationView, describe_method, format_feature_name
from hea_core.ui.exports import render_chart, render_table_downloads
from hea_core.ui.jobs import run_job
from hea_core.ui.text import escape_markdown

AUTOMATIC_COLOUR_KEY = ""


def render_overview(view: ExplanationView) -> None:
    model = view.model
    result = run_job(
        "shap",
        (model.dataset, model.recipe),
        lambda progress: (explain(model, progress), coefficients(model)),
        label="SHAP",
    )
    if result is None:
        return
    explanation, coefficient_table = result
    if not explanation.values.any():
        base_value = escape_markdown(explanation.target.format_value(explanation.base))
        st.info(
            f"This model predicts {base_value} for every alloy, so every SHAP value is zero. "
            "Choose another on the Models page."
        )
        return
    display_explanation = view.apply_grouping(explanation)
    _render_summary(view, explanation, display_explanation)
    if coefficient_table is not None:
        _render_coefficients(view, explanation, coefficient_table)
    left, right = st.columns(2, gap="medium")
    with left:
        _render_dependence(view, display_explanation)
    with right:
        _render_groups(view, explanation)


def _render_summary(
    view: ExplanationView, ungrouped: Explanation, explanation: Explanation
) -> None:
    """Plot `explanation`, which may be grouped, and offer `ungrouped` as the download."""
    target, top_column = explanation.target, explanation.ranking[0]
    is_group = explanation.features[top_column].key in explanation.group_members
    importance = escape_markdown(target.format_value(explanation.importance[top_column]))
    base_value = escape_markdown(target.format_value(explanation.base))
    st.markdown(
        f"{format_feature_name(explanation, top_column)} "
        f"{'together count' if is_group else 'counts'} most, typically moving a prediction "
        f"{importance} from the average of {base_value}. Click a point to explain that alloy."
    )
    beeswarm_column, importance_column = st.columns([3, 2], gap="medium")
    with beeswarm_column:
        figure = figures.beeswarm(explanation, max_features=view.max_features)
        _render_selectable_chart(view, explanation, figure, "beeswarm")
    with importance_column:
        figure = figures.plot_importance(explanation, max_features=view.max_features)
        render_chart(figure, "importance", explanation.importance_table)
    row_count = len(view.model.dataset)
    notes = [
        f"All {row_count:,} measurements."
        if len(explanation) == row_count
        else f"A random sample of {len(explanation):,} of the {row_count:,} measurements.",
        "Crowded points are thinned.",
        describe_method(explanation),
        "SHAP describes the model, not a mechanism.",
    ]
    if any(feature.key in explanation.categories for feature in explanation.features):
        notes.append("Categories are grey.")
    if PHYSICAL_BOUND in explanation.features:
        notes.append(f"“{PHYSICAL_BOUND.name}” is what keeps a prediction physically possible.")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(escape_markdown(" ".join(notes)))
        render_table_downloads(ungrouped.build_table, "shap values", label="SHAP values")


def _render_selectable_chart(
    view: ExplanationView, explanation: Explanation, figure: go.Figure, name: str
) -> None:
    """Render `figure` so that clicking a point opens its measurement on the single-alloy tab."""
    key = f"explain-{name}"

    def open_selected_measurement() -> None:
        points = st.session_state[key]["selection"]["points"]
        if points and explanation.rows is not None:
            row = int(explanation.rows[points[0]["customdata"]])
            select_measured_alloy(view.model.dataset, row)

    render_chart(
        figure,
        name,
        explanation.build_table,
        key=key,
        on_select=open_selected_measurement,
        selection_mode="points",
    )


def _render_coefficients(
    view: ExplanationView, explanation: Explanation, table: pd.DataFrame
) -> None:
    st.subheader("Coefficients", anchor=False)
    render_chart(
        figures.plot_coefficients(table, explanation, max_features=view.max_features),
        "coefficients",
        table.assign(unit=explanation.target.unit),
    )
    st.caption(
        "Each holds the other features fixed, which no real alloy does: among correlated features, "
        "large coefficients of opposite sign mostly cancel. A category shows its change from the "
        "average. The CSV also has each coefficient per unit of its feature."
    )


def _render_dependence(view: ExplanationView, explanation: Explanation) -> None:
    st.subheader("Dependence", anchor=False)
    names = {explanation.features[i].key: explanation.features[i].name for i in explanation.ranking}
    keys, options_hash = list(names), compute_content_hash(list(names.items()))
    with st.container(horizontal=True):
        key = st.selectbox(
            "Feature",
            names,
            format_func=names.__getitem__,
            **bind_setting(f"explain:feature:{options_hash}", keys[0], choices=keys),
        )
        colour_keys = [AUTOMATIC_COLOUR_KEY, *keys]
        colour_key = st.selectbox(
            "Coloured by",
            colour_keys,
            format_func=lambda key: names.get(key, "Best match"),
            help="The best match is the feature that most nearly follows the vertical scatter.",
            **bind_setting(f"explain:colour:{options_hash}", colour_keys[0], choices=colour_keys),
        )
    colour_key = colour_key or find_interacting_feature(explanation, key)
    figure = figures.plot_dependence(explanation, key, colour_by=colour_key)
    _render_selectable_chart(view, explanation, figure, "dependence")


def _render_groups(view: ExplanationView, explanation: Explanation) -> None:
    st.subheader("Correlated features", anchor=False)
    if not view.groups:
        st.caption("No two features of this model are that strongly correlated.")
        return
    st.caption(
        "The data cannot tell the members of a group apart, so read their credit together. "
        "Where “apart” is much the larger, their separate shares cancel. "
        "Charts take a group's colour and axis from its first member; − marks one that falls "
        "as the first rises."
    )
    table, target = build_group_table(explanation, view.groups), explanation.target
    joint_label, separate_label = (target.append_unit(name) for name in ("Together", "Apart"))
    display_table = table.set_axis(["Group", "Least |r|", joint_label, separate_label], axis=1)
    st.dataframe(
        display_table.style.format(
            {"Least |r|": "{:.2f}", joint_label: format_number, separate_label: format_number}
        ),
        hide_index=True,
        column_config={
            joint_label: st.column_config.Column(
                help="Mean absolute value of the summed SHAP values"
            ),
            separate_label: st.column_config.Column(
                help="Sum of the members' mean absolute SHAP values"
            ),
        },
    )
    render_table_downloads(table.assign(unit=target.unit), "correlated groups", label="")
