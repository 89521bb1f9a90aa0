"""Parallel execution on threads, processes or a Dask cluster."""

import contextlib
import itertools
import os
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Literal

lazy import joblib

from hea_core.errors import HeaError

# Workers run at a lower priority than the server, so that sliders respond during a long job.
WORKER_NICENESS = 10
CONNECT_TIMEOUT_S = 10

_thread_state = threading.local()


def run_tasks[T, R](
    function: Callable[[T], R],
    tasks: Iterable[T],
    *,
    workers: int = -1,
    prefer: Literal["processes", "threads"] = "processes",
) -> Generator[R]:
    """Yield `function(task)` for each of `tasks`, in order, consuming `tasks` lazily.

    Closing the generator waits for the running tasks to finish, so keep each task short.
    """
    stop_event = threading.Event()
    calls = (
        joblib.delayed(function)(task)
        for task in itertools.takewhile(lambda _: not stop_event.is_set(), tasks)
    )
    if getattr(_thread_state, "uses_cluster", False):
        with joblib.parallel_config("dask"):
            results = joblib.Parallel(-1, return_as="generator")(calls)
    elif prefer == "threads":
        results = joblib.Parallel(workers, backend="threading", return_as="generator")(calls)
    else:
        with joblib.parallel_config("loky", inner_max_num_threads=1, initializer=_lower_priority):
            results = joblib.Parallel(workers, batch_size=1, return_as="generator")(calls)
    try:
        # Not `yield from`, which would close joblib's generator: that kills the worker
        # processes, and the jobs of other sessions share them.
        for result in results:  # noqa: UP028
            yield result
    finally:
        stop_event.set()
        for _ in results:
            pass


def _lower_priority() -> None:
    if hasattr(os, "nice"):
        os.nice(WORKER_NICENESS)


@contextlib.contextmanager
def connect_cluster(address: str | None) -> Iterator[None]:
    """Route this thread's `run_tasks` calls to the Dask scheduler at `address`, unless None."""
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise HeaError("--scheduler needs Dask: pip install 'dask[distributed]'") from None
    try:
        client = Client(address, timeout=CONNECT_TIMEOUT_S)
    except (OSError, ValueError) as error:
        raise HeaError(f"Cannot connect to the Dask scheduler at {address}: {error}") from None
    _thread_state.uses_cluster = True
    try:
        with client:
            yield
    finally:
        _thread_state.uses_cluster = False
