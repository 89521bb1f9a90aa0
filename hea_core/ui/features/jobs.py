"""Background jobs of the Features page. Fast jobs start automatically, slow ones by a button."""

import time
from collections.abc import Callable
from typing import Any

import streamlit as st

from hea_core.models.recipe import Recipe
from hea_core.models.validation import score_recipe
from hea_core.progress import Progress
from hea_core.selection.results import SelectionResult
from hea_core.selection.trust import SelectionStability, stability
from hea_core.study import Study
from hea_core.ui.features.request import SelectionRequest
from hea_core.ui.jobs import has_job, run_job

MAX_AUTOSTART_ROWS = 5_000
TIME_ESTIMATE_DELAY_S = 10


def run_selection_job(
    study: Study, request: SelectionRequest, render_partial: Callable[[SelectionResult], None]
) -> SelectionResult | None:
    return _run_job(
        "selection",
        request,
        lambda progress: study.run_feature_selection(
            request.recipe.algorithm, request.options, progress
        ),
        label=f"Selecting for {request.algorithm_name}",
        button_label=None if request.is_fast else f"Select features for {request.algorithm_name}",
        note="Each subset is refitted in every fold, which can take from a minute to hours. It "
        "runs in the background, quickest method first; under Methods you can leave some out.",
        render_partial=render_partial,
    )


def run_nested_errors_job(
    study: Study, request: SelectionRequest, fold_count: int
) -> dict[str, float] | None:
    return _run_job(
        "nested",
        request,
        lambda progress: study.run_nested_selection(
            request.recipe.algorithm, request.options, progress
        ),
        label="Fair errors",
        button_label=None if _can_autostart_repetitions(request) else "Work out fair errors",
        note=f"Repeats the whole selection {fold_count} times, once inside each fold.",
    )


def run_stability_job(request: SelectionRequest, resample_count: int) -> SelectionStability | None:
    return _run_job(
        "stability",
        (request, resample_count),
        lambda progress: stability(
            request.dataset, request.recipe, request.options, resample_count, progress
        ),
        label="Selecting again",
        button_label=None if _can_autostart_repetitions(request) else "Check stability",
        note=f"Repeats the whole selection {resample_count} times.",
    )


def run_scoring_job(request: SelectionRequest, recipe: Recipe, job_name: str) -> float | None:
    return _run_job(
        job_name,
        (request.dataset, recipe),
        lambda progress: (
            score_recipe(request.dataset, recipe, progress=progress)
            .primary.drop_suspect_rows()
            .rmse
        ),
        label="Scoring your model",
        button_label=None if len(request.dataset) <= MAX_AUTOSTART_ROWS else "Score my model",
    )


def _can_autostart_repetitions(request: SelectionRequest) -> bool:
    return request.is_fast and len(request.dataset) <= MAX_AUTOSTART_ROWS


def _run_job[R](
    name: str,
    inputs: object,
    task: Callable[[Progress], R],
    *,
    label: str,
    button_label: str | None,
    note: str = "",
    render_partial: Callable[[Any], None] | None = None,
) -> R | None:
    """Return the result of `task`, or None while pending; a `button_label` defers its start."""
    job_key = f"features-{name}"
    should_start = button_label is None or bool(st.session_state.get(f"start:{job_key}"))
    result = run_job(
        job_key,
        inputs,
        _add_time_estimate(task),
        label=label,
        should_start=should_start,
        render_partial=render_partial,
    )
    if button_label and not should_start and not has_job(job_key, inputs):
        st.button(
            button_label, key=f"start:{job_key}", type="primary" if render_partial else "secondary"
        )
        if note:
            st.caption(note)
    return result


def _add_time_estimate[R](task: Callable[[Progress], R]) -> Callable[[Progress], R]:
    """Wrap `task` so that its progress messages include the estimated remaining time."""

    def run_task(progress: Progress) -> R:
        start = time.monotonic()

        def report_progress(fraction: float, message: str, partial: object = None) -> None:
            elapsed_seconds = time.monotonic() - start
            if elapsed_seconds > TIME_ESTIMATE_DELAY_S and fraction > 0:
                remaining_minutes = elapsed_seconds * (1 - fraction) / fraction / 60
                if remaining_minutes >= 1:
                    message += f", about {remaining_minutes:,.0f} min left"
            progress(fraction, message, partial)

        return task(report_progress)

    return run_task
