import pytest

from hea_core.ui import cookie, sessions, state


@pytest.fixture
def session(tmp_path, monkeypatch):
    """Return the first tab session of a new browser, and make `state.get_session` return it."""
    monkeypatch.setenv("HEA_WORK_DIR", str(tmp_path))
    tab_session = sessions.TabSession(sessions.get_browser(cookie.create_token()))
    monkeypatch.setattr(state, "get_session", lambda: tab_session)
    return tab_session
