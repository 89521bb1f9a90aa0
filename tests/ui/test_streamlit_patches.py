import time
from concurrent.futures import ThreadPoolExecutor, wait
from unittest.mock import Mock

from streamlit import runtime
from streamlit.proto.ClientState_pb2 import ClientState
from streamlit.runtime import app_session
from streamlit.runtime.app_session import AppSession
from streamlit.runtime.pages_manager import PagesManager
from streamlit.runtime.scriptrunner import RerunData
from streamlit.runtime.state import SafeSessionState, SessionState

from hea_core.ui import streamlit_patches

AUTO_RERUN_STATE = ClientState(fragment_id="progress", is_auto_rerun=True)
CLICK_STATE = ClientState(fragment_id="progress")


def test_auto_rerun_is_skipped_while_script_runner_exists(monkeypatch):
    monkeypatch.setattr(AppSession, "request_rerun", AppSession.request_rerun)
    streamlit_patches.skip_concurrent_auto_reruns()
    session = Mock()
    session._scriptrunner.request_rerun.return_value = False  # The script has just finished.

    def count_started_runs(state):
        session._create_scriptrunner.reset_mock()
        AppSession.request_rerun(session, state)
        return session._create_scriptrunner.call_count

    assert (count_started_runs(AUTO_RERUN_STATE), count_started_runs(CLICK_STATE)) == (0, 1)
    session._scriptrunner = None
    assert count_started_runs(AUTO_RERUN_STATE) == 1


def test_superseded_run_cannot_overwrite_page_of_new_run(monkeypatch):
    monkeypatch.setattr(AppSession, "_create_scriptrunner", AppSession._create_scriptrunner)
    monkeypatch.setattr(app_session, "ScriptRunner", runner := Mock())
    streamlit_patches.isolate_pages_manager()
    session = Mock(_pages_manager=PagesManager("app.py", disable_pages_directory=True))
    pages = {name: {"page_script_hash": name} for name in ("explore", "candidates")}
    for name in pages:
        AppSession._create_scriptrunner(session, RerunData(page_script_hash=name))
    old_run, new_run = (call.kwargs["pages_manager"] for call in runner.call_args_list)

    new_run.set_script_intent("candidates", "")
    old_run.set_script_intent("explore", "")

    assert new_run.set_pages_and_resolve(pages) == pages["candidates"]
    assert session._pages_manager.get_pages() == pages


def test_media_cleanup_runs_once_for_concurrent_calls(monkeypatch):
    cleanup_calls = []
    file_manager = Mock(remove_orphaned_files=lambda: cleanup_calls.append(time.sleep(0.05)))
    monkeypatch.setattr(runtime, "get_instance", lambda: Mock(media_file_mgr=file_manager))
    streamlit_patches.throttle_media_cleanup()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: file_manager.remove_orphaned_files(), range(16)))
    assert len(cleanup_calls) == 1


def test_state_lock_blocks_only_runs_of_same_session(monkeypatch):
    monkeypatch.setattr(SafeSessionState, "__init__", SafeSessionState.__init__)
    streamlit_patches.share_session_state_lock()
    state = SessionState()
    old_run, new_run, other_session_run = (
        SafeSessionState(s, Mock()) for s in (state, state, SessionState())
    )
    with ThreadPoolExecutor(2) as pool, old_run.query_params():
        blocked_write, independent_write = (
            pool.submit(run.__setitem__, "top", 10) for run in (new_run, other_session_run)
        )
        independent_write.result(timeout=60)
        assert wait([blocked_write], timeout=0.1).not_done
    assert old_run["top"] == 10
