import pytest
import streamlit as st

from hea_core.ui.binding import bind_widget


@pytest.mark.parametrize(("inputs", "expected"), [("BA", "BA"), ("A", ""), ("BCB", "BCB")])
def test_bind_widget_stores_every_change_between_renders(monkeypatch, inputs, expected):
    monkeypatch.setattr(st, "session_state", {})
    stored_values = []
    options = bind_widget("letter", "A", stored_values.append)
    for value in inputs:
        st.session_state[options["key"]] = value
        options["on_change"]()
    assert "".join(stored_values) == expected
