"""Defers a download or a page change until the server has processed all earlier input.

A typed value is sent when its field loses the focus, which happens on the same click that starts
a download. `static/input_barrier.js` therefore intercepts that click, sends a numbered request,
and replays the click once the run that acknowledges the request, and its job, have finished.
"""

from typing import Any

import streamlit as st

from hea_core.ui import state
from hea_core.ui.static_files import read_static_files

_COMPONENT_KEY, _CONSUMED_KEY = "input-barrier", "input_barrier:consumed"

_component = st.components.v2.component(
    "input_barrier",
    html='<div class="status" role="status" hidden></div>',
    css=read_static_files("input_barrier.css"),
    js=read_static_files("connection.js", "input_barrier.js"),
)


def render_input_barrier() -> None:
    data = {"acknowledged": _get_request().get("number"), "study": state.get_session().study_id}
    _component(
        key=_COMPONENT_KEY,
        data=data,
        on_request_change=lambda: None,
        on_history_change=lambda: None,
    )


def consume_click(key: str) -> bool:
    """Return True, once, if the browser has deferred a click on the button with this `key`."""
    request = _get_request()
    if request.get("key") != key or st.session_state.get(_CONSUMED_KEY) == request["number"]:
        return False
    st.session_state[_CONSUMED_KEY] = request["number"]
    return True


def get_history_navigation_id() -> int | None:
    """Return a value that changes with each use of the browser's Back or Forward button."""
    return (st.session_state.get(_COMPONENT_KEY) or {}).get("history")


def _get_request() -> dict[str, Any]:
    return (st.session_state.get(_COMPONENT_KEY) or {}).get("request") or {}
