"""A context manager that limits BLAS to one thread.

On matrices of a few hundred rows, more threads only contend for the cores, and their summation
order would make results depend on the machine's load.
"""

import contextlib
import functools
import threading
from collections.abc import Iterator

import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the controller finds it)
from threadpoolctl import OpenBLASController, ThreadpoolController

_lock = threading.Lock()
_restore_callbacks = contextlib.ExitStack()
_active_context_count = 0


@functools.cache
def _get_controller() -> ThreadpoolController:
    return ThreadpoolController()


@contextlib.contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS process-wide: the first context sets the limit and the last restores it."""
    global _active_context_count
    with _lock:
        if not _active_context_count:
            limit = _get_controller().limit(limits=1, user_api="blas")
            # threadpoolctl obeys only the thread that set a limit, until that thread releases it,
            # and the last to exit can be another thread. Callbacks run in reverse order.
            OpenBLASController.clear_controlling_thread()
            _restore_callbacks.callback(OpenBLASController.clear_controlling_thread)
            _restore_callbacks.callback(limit.restore_original_limits)
        _active_context_count += 1
    try:
        yield
    finally:
        with _lock:
            _active_context_count -= 1
            if not _active_context_count:
                _restore_callbacks.close()
