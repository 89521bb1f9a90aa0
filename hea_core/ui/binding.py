"""Two-way binding of widgets to values in the study or in the session's settings.

Each `bind_` function returns keyword arguments: `st.toggle("Log", **bind_setting("log", False))`.
The value is passed as the widget's default. A value set in `st.session_state` is sent only once,
so a browser that missed that run would display a stale value and report it as user input.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal

import streamlit as st

from hea_core.cache import compute_content_hash
from hea_core.errors import HeaError
from hea_core.ui.state import get_session
from hea_core.ui.text import escape_markdown

type ValueSetter = Callable[[Any], None]
type DefaultParameter = Literal["value", "default", "index"]  # The keyword of a widget's default.

_VERSIONS_KEY = "binding:versions"


def bind_widget(
    name: str,
    value: object,
    setter: ValueSetter,
    *,
    choices: Sequence[Any] = (),
    parameter: DefaultParameter | None = None,
) -> dict[str, Any]:
    """Display `value` and pass user input to `setter`, which may reject it with a `HeaError`.

    `parameter` defaults to "index", for a select box, if there are `choices`, and else to "value".
    """
    parameter = parameter or ("index" if choices else "value")
    name = f"{name}:{compute_content_hash(list(choices))[:8]}" if choices else name
    options = _build_callback_options(_get_widget_key(name, value), value, setter)
    if parameter == "index":
        value = choices.index(value) if value in choices else None
    return {**options, parameter: value}


def bind_clearable_widget(
    name: str, value: object, setter: ValueSetter, *, parameter: DefaultParameter = "value"
) -> dict[str, Any]:
    """Bind a widget that can be cleared. Its default must be None, so each run sends `value`."""
    if value is not None or st.session_state.get(name) is not None:
        st.session_state[name] = value
    return {**_build_callback_options(name, value, setter), parameter: None}


def bind_setting(
    name: str,
    default: object,
    *,
    choices: Sequence[Any] = (),
    parameter: DefaultParameter | None = None,
) -> dict[str, Any]:
    """Bind a widget to the session setting `name`, which persists across pages and reloads."""
    value, setter = get_setting(name, default, choices), partial(set_setting, name)
    return bind_widget(name, value, setter, choices=choices, parameter=parameter)


def render_persistent_tabs(name: str, labels: Sequence[str]) -> Sequence[Any]:
    """Render tabs that persist their selection. The caller fills only the one that is `open`."""
    label = get_setting(name, labels[0], labels)
    key = _get_widget_key(name, label)
    # Unlike other widgets, tabs are rebuilt when their default changes, and lose the focus.
    if key not in st.session_state:
        st.session_state[f"{name}:initial"] = label
    options = _build_callback_options(key, label, partial(set_setting, name))
    return st.tabs(labels, default=st.session_state[f"{name}:initial"], **options)


def set_setting(name: str, value: object) -> None:
    get_session().settings[name] = value


def get_setting(name: str, default: Any = None, choices: Sequence[Any] = ()) -> Any:
    value = get_session().settings.get(name, default)
    return default if choices and value not in choices else value


def _get_widget_key(name: str, value: object) -> str:
    """Return a key that changes, and so resets the widget, only if the widget differs from `value`.

    That happens after a change elsewhere or a rejected input. A stable key preserves the focus.
    """
    versions = st.session_state.setdefault(_VERSIONS_KEY, {})
    if st.session_state.get(f"{name}:{versions.setdefault(name, 0)}", value) != value:
        versions[name] += 1
    return f"{name}:{versions[name]}"


def _build_callback_options(key: str, last_value: object, setter: ValueSetter) -> dict[str, Any]:
    def handle_change() -> None:
        nonlocal last_value
        new_value = st.session_state[key]
        # While a job is polled, the browser can report the stale value of a replaced widget.
        # That is not user input, and storing it would revert the change that replaced the widget.
        if new_value == last_value:
            return
        try:
            setter(new_value)
            last_value = new_value  # Another change may arrive before the widget is rendered again.
        except HeaError as error:
            message = f"Not changed. {escape_markdown(error)}"
            st.toast(message, icon=":material/block:", duration="long")

    return {"key": key, "on_change": handle_change}
