"""Jobs on background threads, which continue through clicks, page changes and reloads."""

import logging
import threading
from collections.abc import Callable
from typing import Any

import cachetools

from hea_core.errors import HeaError, SizeLimitError
from hea_core.progress import CancelledError, Progress

MAX_RUNNING_JOBS = 8
MAX_ACTIVE_JOBS = 64
MAX_FINISHED_JOBS = 128

type JobId = tuple[str, str, str]  # The owner's token, the job's slot and the hash of its inputs.

_semaphore = threading.Semaphore(MAX_RUNNING_JOBS)
_lock = threading.Lock()
_active_jobs: dict[JobId, Job] = {}
_finished_jobs: cachetools.LRUCache[JobId, Job] = cachetools.LRUCache(MAX_FINISHED_JOBS)


class Job:
    def __init__(self, tab_id: str) -> None:
        self.tab_id = tab_id
        self.fraction = 0.0
        self.message = "Waiting for other work to finish"
        self.partial_result: Any = None
        self.result: Any = None
        self.error: str | None = None
        self.cancel_event = threading.Event()
        self.done_event = threading.Event()
        self.has_succeeded = False

    def report_progress(self, fraction: float, message: str, partial: object = None) -> None:
        if partial is not None:
            self.partial_result = partial
        if self.cancel_event.is_set():
            raise CancelledError
        self.fraction, self.message = min(max(fraction, 0.0), 1.0), message

    def run(self, task: Callable[[Progress], object]) -> None:
        try:
            with _semaphore:
                self.report_progress(0, "")
                self.result = task(self.report_progress)
            self.has_succeeded, self.partial_result = True, None
        except CancelledError:
            pass
        except HeaError as error:
            self.error = str(error)
        except Exception:
            logging.getLogger(__name__).exception("A background job failed")
            self.error = "This failed unexpectedly. The server's log has the details."


def find_job(owner: str, slot: str, key: str) -> Job | None:
    with _lock:
        return _active_jobs.get((owner, slot, key)) or _finished_jobs.get((owner, slot, key))


def submit_job(
    owner: str, slot: str, key: str, task: Callable[[Progress], object], tab_id: str = ""
) -> Job:
    """Start `task`, and cancel the active job with the same `owner`, `slot` and `tab_id`."""
    job_id = (owner, slot, key)
    job = Job(tab_id)

    def run_job() -> None:
        job.run(task)
        with _lock:
            if _active_jobs.get(job_id) is job:
                _finished_jobs[job_id] = _active_jobs.pop(job_id)
        job.done_event.set()

    with _lock:
        for other_id, other_job in list(_active_jobs.items()):
            if other_id == job_id or (other_id[:2] == job_id[:2] and other_job.tab_id == tab_id):
                _active_jobs.pop(other_id).cancel_event.set()
        if len(_active_jobs) >= MAX_ACTIVE_JOBS:
            raise SizeLimitError(f"The server has {MAX_ACTIVE_JOBS} active jobs. Try again later.")
        _finished_jobs.pop(job_id, None)
        _active_jobs[job_id] = job
    # A daemon thread, so that Ctrl+C stops the server immediately.
    threading.Thread(target=run_job, name=f"job: {slot}", daemon=True).start()
    return job
