"""Patches for race conditions in Streamlit under load. No other module uses its internals."""

import copy
import gc
import threading
import weakref
from collections.abc import Callable

import cachetools
from streamlit import runtime
from streamlit.proto.ClientState_pb2 import ClientState
from streamlit.runtime.app_session import AppSession
from streamlit.runtime.scriptrunner import RerunData
from streamlit.runtime.state import SafeSessionState, SessionState

CLEANUP_INTERVAL_S = 60


def apply_patches() -> None:
    throttle_media_cleanup()
    skip_concurrent_auto_reruns()
    isolate_pages_manager()
    share_session_state_lock()


def throttle_media_cleanup() -> None:
    """Remove orphaned media files at most once in `CLEANUP_INTERVAL_S`.

    Streamlit runs its cleanup after every script run of every session, and two cleanups after
    its creation a generated download is deleted, possibly before the browser has fetched it.
    """
    file_manager = runtime.get_instance().media_file_mgr
    remove_orphaned_files = file_manager.remove_orphaned_files

    @cachetools.cached(cachetools.TTLCache(1, CLEANUP_INTERVAL_S), condition=threading.Condition())
    def run_cleanup() -> None:
        remove_orphaned_files()
        gc.collect()  # Replaces Streamlit's collection after every run, which the config disables.

    file_manager.remove_orphaned_files = run_cleanup  # type: ignore[method-assign]


def skip_concurrent_auto_reruns() -> None:
    """Ignore a fragment's automatic rerun while a script run is active.

    If one arrives as a run ends, Streamlit discards that run's unsent messages, and the page shows
    the progress bar permanently instead of the result.
    """
    request_rerun = AppSession.request_rerun

    def request_rerun_if_idle(self: AppSession, client_state: ClientState | None) -> None:
        is_auto_rerun = client_state and client_state.is_auto_rerun
        if not (is_auto_rerun and getattr(self, "_scriptrunner", None)):
            request_rerun(self, client_state)

    AppSession.request_rerun = request_rerun_if_idle  # type: ignore[method-assign]


def isolate_pages_manager() -> None:
    """Give each script run its own copy of the pages manager.

    Otherwise a superseded run can overwrite its successor's page, which loses a navigation click.
    """
    create_scriptrunner = AppSession._create_scriptrunner

    def create_isolated_scriptrunner(self: AppSession, initial_rerun_data: RerunData) -> None:
        self._pages_manager = copy.copy(self._pages_manager)
        create_scriptrunner(self, initial_rerun_data)

    AppSession._create_scriptrunner = create_isolated_scriptrunner  # type: ignore[method-assign]


def share_session_state_lock() -> None:
    """Make all script runs of a session use one lock for its state.

    With a lock each, one run can modify the state while another iterates over it, which raises.
    """
    original_init = SafeSessionState.__init__
    # Keyed by `id`, because `SessionState` has no weak references. The entry expires first.
    locks: weakref.WeakValueDictionary[int, threading.RLock] = weakref.WeakValueDictionary()

    def initialise_with_shared_lock(
        self: SafeSessionState, state: SessionState, yield_callback: Callable[[], None]
    ) -> None:
        original_init(self, state, yield_callback)
        object.__setattr__(self, "_lock", locks.setdefault(id(state), self._lock))

    SafeSessionState.__init__ = initialise_with_shared_lock  # type: ignore[method-assign]
