"""The Cleaning tab: each step's toggle, its affected rows and its effect on the score."""

from dataclasses import replace
from functools import partial

import streamlit as st

from hea_core.datasets import cleaning
from hea_core.datasets.report_tables import build_dataset_table, build_log_table
from hea_core.models.catalog import ALGORITHMS
from hea_core.models.scale import get_error_quantity
from hea_core.models.splits import SPLIT_NAMES
from hea_core.quantities import Quantity
from hea_core.study import Study
from hea_core.ui import state
from hea_core.ui.binding import bind_widget, get_setting, set_setting
from hea_core.ui.data import editing
from hea_core.ui.data.step_details import render_step_details
from hea_core.ui.data.toggle_effects import ToggleEffect, ToggleEffects, compute_toggle_effects
from hea_core.ui.data.toggles import CleaningToggle, list_toggles, move_step, preview_all_steps
from hea_core.ui.exports import render_table_downloads
from hea_core.ui.jobs import run_job
from hea_core.ui.text import escape_markdown

# Up to this row count, scoring every step takes seconds, so it starts automatically.
MAX_AUTO_SCORED_ROWS = 1000
COLUMN_WIDTHS = (5, 2.2, 4, 2.6)
_EXPANDED_STEP_KEY = "data.open-step"
_PRESETS = {
    "The default": cleaning.DEFAULT_CLEANING,
    "As the film paper": cleaning.FILM_PAPER_CLEANING,
    "As the strength paper": cleaning.STRENGTH_PAPER_CLEANING,
}


def render_cleaning(study: Study) -> None:
    with st.spinner("Trying each step"):
        toggles = list_toggles(study)
    _render_toolbar(study)
    with st.container(key="step-scores"):
        effects = _render_scores(study, toggles)
    with st.container(gap="xsmall"):
        titles = ("Step, in order", "Touches", "RMSE with it off → on", "")
        for column, title in zip(st.columns(COLUMN_WIDTHS), titles, strict=True):
            column.markdown(f"**{title}**" if title else "")
        last_position = max(toggle.position or 0 for toggle in toggles)
        for toggle in toggles:
            effect = effects.by_toggle.get(toggle.name) if effects else None
            _render_step_row(toggle, effect, get_error_quantity(study.dataset), last_position)
            if get_setting(_EXPANDED_STEP_KEY) == toggle.name:
                with st.container(border=True):
                    render_step_details(study, toggle, effect)


def _render_toolbar(study: Study) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.popover("Presets"):
            for label, steps in _PRESETS.items():
                st.button(label, on_click=_apply_preset, args=(steps,), width="stretch")
        st.space("stretch")
        build_table = partial(build_dataset_table, study.dataset)
        render_table_downloads(build_table, "cleaned table", label="Cleaned table,")
        build_log = partial(build_log_table, study.reading, preview_all_steps(study))
        render_table_downloads(build_log, "cleaning log", label="Log,")


def _render_scores(study: Study, toggles: list[CleaningToggle]) -> ToggleEffects | None:
    variants = {toggle.name: toggle.invert(study) for toggle in toggles if toggle.impact}
    is_requested = st.session_state.get("score-steps", False)
    should_start = is_requested or len(study.dataset) <= MAX_AUTO_SCORED_ROWS
    effects = run_job(
        "cleaning-effects",
        (study.source, study.choices, study.added, study.cleaning, study.recipe),
        partial(compute_toggle_effects, study, variants),
        label="Scoring each step",
        should_start=should_start,
    )
    if effects:
        note = " This score is on fewer, easier rows." * study.cleaning_result.has_removed_outliers
        score = effects.current_score
        rmse = get_error_quantity(study.dataset).format_value(score.rmse)
        st.caption(
            f"As cleaned now: RMSE {escape_markdown(rmse)} and "
            f"R² {score.r2:.2f} on {score.row_count:,} rows "
            f"({ALGORITHMS[study.recipe.algorithm].name}, {SPLIT_NAMES[effects.split]} held out)."
            f"{note}"
        )
    elif not should_start:
        st.button("Score each step", key="score-steps")
    return effects


def _render_step_row(
    toggle: CleaningToggle,
    effect: ToggleEffect | str | None,
    quantity: Quantity,
    last_position: int,
) -> None:
    columns = st.columns(COLUMN_WIDTHS, vertical_alignment="center")
    title_column, impact_column, score_column, button_column = columns

    def invert_toggle(_: bool) -> None:
        editing.change_cleaning(toggle.invert(state.get_current_study()))

    binding = bind_widget(f"data:switch:{toggle.name}", toggle.is_on, invert_toggle)
    title_column.toggle(toggle.title, wrap=True, **binding)
    placeholder = "Does not apply" if toggle.entry and toggle.entry.error_message else "Nothing"
    impact_column.markdown(toggle.impact or f":gray[{placeholder}]")
    score_column.markdown(_format_effect(toggle, effect, quantity))
    is_expanded = get_setting(_EXPANDED_STEP_KEY) == toggle.name
    with button_column, st.container(horizontal=True, gap="xsmall", vertical_alignment="center"):
        st.button(
            "Hide" if is_expanded else "Details",
            key=f"details-{toggle.name}",
            on_click=set_setting,
            args=(_EXPANDED_STEP_KEY, None if is_expanded else toggle.name),
            width=72,
        )
        if toggle.position is not None:
            for offset, arrow, end_position in ((-1, "↑", 0), (1, "↓", last_position)):
                st.button(
                    arrow,
                    key=f"move{offset}-{toggle.name}",
                    type="tertiary",
                    disabled=toggle.position == end_position,
                    on_click=_move_step,
                    args=(toggle.position, offset),
                    width=20,
                )


def _format_effect(
    toggle: CleaningToggle, effect: ToggleEffect | str | None, quantity: Quantity
) -> str:
    if not toggle.impact:
        return ":gray[No effect]"
    if not isinstance(effect, ToggleEffect):
        return f":gray[{escape_markdown(effect or '…')}]"
    off_score, on_score = effect.get_off_and_on_scores(toggle.is_on)
    off_rmse = replace(quantity, unit="").format_value(off_score.rmse)
    text = escape_markdown(f"{off_rmse} → {quantity.format_value(on_score.rmse)}")
    if toggle.is_outlier_step:
        return f"{text} :gray[on fewer, easier rows]"
    if off_score.row_count == on_score.row_count:
        return text
    return f"{text} :gray[on {off_score.row_count:,} → {on_score.row_count:,} rows]"


def _move_step(position: int, offset: int) -> None:
    editing.change_cleaning(move_step(state.get_current_study(), position, offset))


def _apply_preset(steps: tuple[cleaning.CleaningStep, ...]) -> None:
    editing.change_cleaning(replace(state.get_current_study(), cleaning=steps))
