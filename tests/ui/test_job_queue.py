import threading

import pytest

from hea_core.errors import ModelError, SizeLimitError
from hea_core.ui import job_queue


def run_until_cancelled(progress):
    while True:
        progress(0.5, "working", "partial result")
        threading.Event().wait(0.01)


def wait_for_job(job, timeout_seconds=30):
    assert job.done_event.wait(timeout_seconds)
    return job


def test_find_job_requires_matching_owner_and_key():
    wait_for_job(job_queue.submit_job("one", "sum", "inputs", lambda progress: 42))
    assert job_queue.find_job("one", "sum", "inputs").result == 42
    assert job_queue.find_job("another", "sum", "inputs") is None
    assert job_queue.find_job("one", "sum", "other inputs") is None


def test_submit_job_cancels_only_job_in_same_slot():
    old_job, other_job = (
        job_queue.submit_job("one", slot, "old", run_until_cancelled) for slot in ("a", "b")
    )
    assert wait_for_job(job_queue.submit_job("one", "a", "new", lambda progress: 1)).has_succeeded
    assert not wait_for_job(old_job).has_succeeded
    assert job_queue.find_job("one", "a", "old") is None
    assert not other_job.cancel_event.is_set()
    other_job.cancel_event.set()
    assert (wait_for_job(other_job).has_succeeded, other_job.error) == (False, None)


def test_submit_job_keeps_job_of_another_tab_running():
    first_job = job_queue.submit_job(
        "one", "shared", "first", run_until_cancelled, tab_id="first tab"
    )
    wait_for_job(
        job_queue.submit_job("one", "shared", "second", lambda progress: 1, tab_id="second tab")
    )
    assert not first_job.cancel_event.is_set()
    first_job.cancel_event.set()
    wait_for_job(first_job)


@pytest.mark.parametrize(
    ("error", "message"),
    [(ModelError("Too few rows."), "Too few rows."), (KeyError(), "unexpectedly")],
)
def test_job_stores_exception_as_error_message(error, message):
    def raise_error(progress):
        raise error

    assert message in wait_for_job(job_queue.submit_job("one", "fail", message, raise_error)).error


def test_submit_job_rejects_job_above_active_limit():
    jobs = [
        job_queue.submit_job(str(n), "", "", run_until_cancelled)
        for n in range(job_queue.MAX_ACTIVE_JOBS)
    ]
    try:
        with pytest.raises(SizeLimitError, match="Try again"):
            job_queue.submit_job("one more", "", "", run_until_cancelled)
    finally:
        for job in jobs:
            job.cancel_event.set()
    assert not any(wait_for_job(job).has_succeeded for job in jobs)
