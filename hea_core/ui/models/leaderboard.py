"""The comparison tab: run a model comparison, render its leaderboard and adopt a model."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from hea_core.cache import compute_content_hash
from hea_core.figures.leaderboard import plot_leaderboard
from hea_core.models.comparison import ComparisonEntry, ModelComparison
from hea_core.models.leaderboard import HOLDOUT_SPLIT_NAME, TRUSTED_COLUMNS
from hea_core.models.noise import estimate_noise_floor
from hea_core.models.scale import get_error_quantity
from hea_core.models.splits import SPLIT_NAMES
from hea_core.study import Study
from hea_core.ui.exports import render_chart, render_table_downloads
from hea_core.ui.jobs import run_job
from hea_core.ui.models.columns import build_leaderboard_columns
from hea_core.ui.models.controls import render_plan_controls
from hea_core.ui.state import change_study, get_session

ROW_HEIGHT = 30


def render_comparison(study: Study) -> None:
    plan, is_submitted = render_plan_controls(study)
    dataset, base_recipe = study.dataset, study.comparison_recipe
    # The submitted plan is stored, so that editing a control does not hide the comparison.
    submission_key = f"models:submission:{compute_content_hash(dataset, base_recipe)}"
    settings = get_session().settings
    submitted_plan, submission_count = settings.get(submission_key, (None, 0))
    if is_submitted:
        # The count is a job input, so that Compare restarts a cancelled job.
        submitted_plan, submission_count = settings[submission_key] = (plan, submission_count + 1)
    if submitted_plan is None:
        st.info(
            "Press **Compare** to score fourteen algorithms and both papers' own models against "
            "the default model, all on the same held-out rows."
        )
        return
    if submitted_plan != plan:
        st.caption("Below is the last comparison. Press **Compare** to apply the changes.")
    result = run_job(
        "models:comparison",
        (dataset, base_recipe, submitted_plan, submission_count),
        lambda progress: study.run_comparison(submitted_plan, progress),
        label="Comparing",
        render_partial=lambda comparison: _render_table(study, comparison, is_complete=False),
    )
    if result is not None:
        _render_result(study, result)


def _render_result(study: Study, comparison: ModelComparison) -> None:
    table = study.build_leaderboard(comparison)
    has_suspects = TRUSTED_COLUMNS[0] in table
    _render_table(study, comparison, is_complete=True)
    st.caption(
        f"Scores are on {SPLIT_NAMES[comparison.split]} unless marked; ± is the standard "
        "deviation over the folds. **Tied**: this data cannot tell the model from the best. "
        "**Use** makes a model the study's own, on every page."
        + " The ranks and the chart leave out the suspect rows."
        * has_suspects
    )
    with st.container(horizontal=True):
        _render_adoption_menu(study, comparison)
        render_table_downloads(table, "leaderboard")
    if table["rmse"].notna().any():
        noise = estimate_noise_floor(study.dataset)
        figure = plot_leaderboard(
            # One gross error would give every model the same bar.
            table.assign(rmse=table["rmse_without_suspects"], rmse_sd=0.0)
            if has_suspects
            else table,
            get_error_quantity(study.dataset),
            noise_floor=noise.standard_deviation if noise else None,
        )
        render_chart(figure, "Model comparison", table)


def _render_table(study: Study, comparison: ModelComparison, *, is_complete: bool) -> None:
    table = study.build_leaderboard(comparison)
    table = _pivot_by_split(table, comparison)
    columns = build_leaderboard_columns(
        get_error_quantity(study.dataset), table.get("rmse_without_suspects", table["rmse"]).min()
    )
    if is_complete:
        recipes = [entry.card and entry.card.recipe for entry in comparison.entries]
        key = f"models:use:{compute_content_hash(recipes)}"
        table.insert(0, "use", [_get_button_label(study, entry) for entry in comparison.entries])
        columns["use"] = st.column_config.ButtonColumn(
            "",
            width=70,
            pinned=True,
            key=key,
            on_click=lambda: _adopt_model(study, comparison.entries[st.session_state[key].row]),
        )
    st.dataframe(
        table,
        column_config=columns,
        hide_index=True,
        height="content",
        row_height=ROW_HEIGHT,
        placeholder="",
        key="leaderboard" if is_complete else None,
    )


def _pivot_by_split(table: pd.DataFrame, comparison: ModelComparison) -> pd.DataFrame:
    """Return one row per model, with the scores of the secondary splits as extra columns."""
    tables_by_split = {split: rows.set_index("model") for split, rows in table.groupby("split")}
    primary_table = tables_by_split[comparison.split]
    rank_labels = [
        "Failed" if not entry.card else "Tied" if entry.is_tied else ""
        for entry in comparison.entries
    ]
    wide_table = primary_table[["name", "r2", "r2_sd", "rmse", "rmse_sd", "mae", "mae_sd"]].copy()
    if rank_labels[0] == "Tied":
        rank_labels[0] = "Best"
    wide_table.insert(1, "rank", rank_labels)
    for position, column in enumerate(TRUSTED_COLUMNS, start=2):
        if column in primary_table:
            wide_table.insert(position, column, primary_table[column])
    for split, prefix in (("rows", "random"), (HOLDOUT_SPLIT_NAME, "final")):
        if split in tables_by_split and split != comparison.split:
            wide_table[f"{prefix}_r2"] = tables_by_split[split]["r2"]
            wide_table[f"{prefix}_rmse"] = tables_by_split[split]["rmse"]
    other_columns = ["training_r2", "seconds", "note", "parameters"]
    wide_table[other_columns] = primary_table[other_columns]
    return wide_table if wide_table["note"].any() else wide_table.drop(columns="note")


def _get_button_label(study: Study, entry: ComparisonEntry) -> str | None:
    if not entry.card:
        return None
    return "In use" if entry.card.recipe == study.validation_recipe else "Use"


def _render_adoption_menu(study: Study, comparison: ModelComparison) -> None:
    """Render a menu equivalent to the table's buttons, which screen readers cannot access."""
    entries = {entry.name: entry for entry in comparison.entries if entry.card}
    if entries:
        key = "models:use"
        st.menu_button(
            "Use a model",
            list(entries),
            key=key,
            on_click=lambda: _adopt_model(study, entries[st.session_state[key]]),
        )


def _adopt_model(displayed_study: Study, entry: ComparisonEntry) -> None:
    if entry.card is None:
        return
    recipe = entry.card.recipe

    def adopt_recipe(study: Study) -> Study:
        # The data may have been changed in another tab since the table was rendered.
        is_same_data = study.dataset.content_hash == displayed_study.dataset.content_hash
        return replace(study, recipe=recipe) if is_same_data else study

    if change_study(adopt_recipe).recipe == recipe:
        st.toast(f"Every page now uses: {entry.name}", icon=":material/check:")
