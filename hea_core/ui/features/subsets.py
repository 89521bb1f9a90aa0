"""The subsets tab: error curves, the suggested subset and the other adoptable subsets."""

from dataclasses import replace

import streamlit as st

from hea_core.figures.selection import plot_error_curves, plot_genetic_progress
from hea_core.models.catalog import ALGORITHMS
from hea_core.models.scale import get_error_quantity
from hea_core.models.splits import SPLIT_NAMES
from hea_core.selection.results import SUGGESTED, SelectionResult
from hea_core.study import Study
from hea_core.ui.exports import render_chart, render_table_downloads
from hea_core.ui.features import jobs
from hea_core.ui.features.adoption import get_recipe_before_adoption, render_adopt_button
from hea_core.ui.features.request import SelectionRequest
from hea_core.ui.features.table import (
    NESTED_RMSE_HELP,
    SELECTION_RMSE_HELP,
    SubsetRow,
    render_method_table,
    render_subset_table,
)
from hea_core.ui.text import escape_markdown


def render_subsets(study: Study, request: SelectionRequest, selection: SelectionResult) -> None:
    chart_column, suggestion_column = st.columns([5, 3], gap="medium")
    with chart_column:
        figure = plot_error_curves(selection, get_error_quantity(request.dataset), request.features)
        render_chart(figure, "Error against number of features", selection.build_curve_table)
    with suggestion_column.container(border=True, key="suggestion"):
        nested_rmse = _render_suggestion(study, request, selection)
    st.subheader("Each method's best set")
    _render_scoring_notes(study, request, selection)
    render_method_table(request, selection, nested_rmse)
    render_table_downloads(lambda: selection.table(nested_rmse), "Selected features")
    _render_other_subsets(request, selection)
    if any(result.generations for result in selection.results):
        st.subheader("Genetic search")
        st.caption(f"{request.options.population} individuals; fitness is 1/RMSE.")
        figure = plot_genetic_progress(selection, get_error_quantity(request.dataset))
        render_chart(figure, "Genetic progress", selection.build_generation_table)


def _render_suggestion(
    study: Study, request: SelectionRequest, selection: SelectionResult
) -> dict[str, float] | None:
    """Render the suggested subset, and return the nested RMSE by method once it is computed."""
    suggested, study_recipe = selection.suggested, get_recipe_before_adoption(study)
    st.caption(
        f"Suggested for {request.algorithm_name}: the smallest set within one standard error"
    )
    st.subheader(request.format_symbols(suggested.features), anchor=False)
    quantities = (
        request.features[key] for key in suggested.features if key not in selection.condition_keys
    )
    st.caption(escape_markdown(" · ".join(quantity.name for quantity in quantities)))
    selection_column, nested_column = st.columns(2)
    selection_column.metric(
        "Flattering RMSE", request.format_error(suggested.rmse), help=SELECTION_RMSE_HELP
    )
    nested_rmse = jobs.run_nested_errors_job(study, request, selection.fold_count)
    nested_column.metric(
        "Fair RMSE",
        request.format_error(nested_rmse[SUGGESTED]) if nested_rmse else "–",
        help=NESTED_RMSE_HELP,
    )
    expected_rmse = nested_rmse[SUGGESTED] if nested_rmse else suggested.rmse
    if not selection.is_better_than_baseline or expected_rmse >= selection.baseline.rmse:
        st.warning(
            "This may be noise: it does not clearly beat using none of the candidates "
            f"({request.format_error(selection.baseline.rmse)})."
        )
    study_algorithm = ALGORITHMS[study_recipe.algorithm].name
    study_rmse = jobs.run_scoring_job(request, replace(study_recipe, features=None), "study")
    if study_rmse is not None:
        st.markdown(
            f"On all features, {study_algorithm} scores **{request.format_error(study_rmse)}**"
            + (": this set is simpler, but less accurate." if study_rmse < expected_rmse else ".")
        )
    with st.container(horizontal=True):
        render_adopt_button(
            f"Adopt with {request.algorithm_name}", SUGGESTED, request, suggested, is_primary=True
        )
        if study_recipe.algorithm != request.recipe.algorithm:
            render_adopt_button(
                f"Adopt, keeping {study_algorithm}", "keep", request, suggested, keep_model=True
            )
    return nested_rmse


def _render_scoring_notes(
    study: Study, request: SelectionRequest, selection: SelectionResult
) -> None:
    text = (
        f"Holding out {SPLIT_NAMES[selection.split]} in {selection.fold_count} folds. "
        f"Adopting a set makes {request.algorithm_name} the study's model."
    )
    if selection.condition_keys:
        symbols = request.format_symbols(selection.condition_keys)
        text += f" Every set keeps the conditions: {symbols}."
    if study.cleaning_result.has_removed_outliers:
        text += " Outliers were removed, so every error is on fewer, easier rows."
    st.caption(text)
    for result in selection.results:
        if result.warning:
            st.info(result.warning)


def _render_other_subsets(request: SelectionRequest, selection: SelectionResult) -> None:
    st.subheader("Other sets")
    subsets_by_size, full_subset = selection.find_best_subset_per_size(), selection.full_subset
    size = len(selection.suggested)
    if len(subsets_by_size) > 1:
        size = st.select_slider("Number of features", list(subsets_by_size), size, width=420)
    if selection.pruned_features:
        full_row = SubsetRow("All left after pruning", "everything", full_subset)
    else:  # No feature was selected, so the RMSE has no selection bias.
        full_row = SubsetRow("All candidates", "everything", full_subset, full_subset.rmse)
    size_row = SubsetRow("Best of this size", "size", subsets_by_size[size])
    render_subset_table(request, [size_row, full_row])
