"""The display of a background job: its progress bar, partial result and Cancel button."""

from collections.abc import Callable
from typing import Any, cast

import streamlit as st

from hea_core.cache import compute_content_hash
from hea_core.progress import Progress
from hea_core.ui import job_queue
from hea_core.ui.state import get_session
from hea_core.ui.text import escape_markdown

# A job that finishes within this timeout shows no progress bar, which would only flicker.
INITIAL_WAIT_TIMEOUT_S = 0.4
POLL_INTERVAL_S = 0.3


def run_job[R](
    slot: str,
    inputs: object,
    task: Callable[[Progress], R],
    *,
    label: str,
    should_start: bool = True,
    render_partial: Callable[[Any], None] | None = None,
) -> R | None:
    """Return the result of `task`. If it has none yet, render the job's status and return None.

    Args:
        slot: The kind of job. A new job cancels the same tab's active job in its slot.
        inputs: Everything that the result depends on. With `slot`, it identifies the job.
        task: Runs on another thread, so it must not call Streamlit.
        label: The text of the progress bar.
        should_start: Whether to start the job if it does not exist, such as a button's value.
        render_partial: Renders the latest partial result.
    """
    job_id, tab_id = _get_job_id(slot, inputs), get_session().tab_id
    job = job_queue.find_job(*job_id)
    if job is None:
        if not should_start:
            return None
        job = job_queue.submit_job(*job_id, task, tab_id)
        job.done_event.wait(INITIAL_WAIT_TIMEOUT_S)
    job.tab_id = tab_id  # After a reload, the job belongs to the new tab session.
    if not job.done_event.is_set():
        _render_progress(job, slot, label, render_partial)
        return None
    if job.has_succeeded:
        return cast(R, job.result)
    if job.error:
        st.error(escape_markdown(job.error))
    else:
        st.info(f"{escape_markdown(label)}: cancelled.")
    if st.button("Run again", key=f"again:{slot}"):
        job_queue.submit_job(*job_id, task, tab_id)
        st.rerun()
    if render_partial and job.partial_result is not None:
        render_partial(job.partial_result)
    return None


def has_job(slot: str, inputs: object) -> bool:
    return job_queue.find_job(*_get_job_id(slot, inputs)) is not None


def _get_job_id(slot: str, inputs: object) -> job_queue.JobId:
    return get_session().store.token, slot, compute_content_hash(inputs)


@st.fragment(run_every=POLL_INTERVAL_S)
def _render_progress(
    job: job_queue.Job, slot: str, label: str, render_partial: Callable[[Any], None] | None
) -> None:
    if job.done_event.is_set():
        st.rerun()
    is_cancelling = job.cancel_event.is_set()
    detail = "stopping" if is_cancelling else job.message
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.progress(job.fraction, escape_markdown(f"{label}: {detail}" if detail else label))
        st.button(
            "Cancel", key=f"cancel:{slot}", on_click=job.cancel_event.set, disabled=is_cancelling
        )
    if render_partial and job.partial_result is not None:
        render_partial(job.partial_result)
