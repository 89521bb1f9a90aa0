import pytest
import streamlit as st

from hea_core.datasets.design_points import DesignPoint
from hea_core.ui import state
from hea_core.ui.explore import url_state
from tests.samples import make_synthetic_study


class FakeQueryParameters(dict):
    to_dict = dict.copy
    from_dict = dict.update


@pytest.mark.parametrize(("navigation_id", "expected"), [(None, "Mo40W60"), (1, "Mo50W50")])
def test_follow_link_follows_own_older_url_only_after_back(
    session, monkeypatch, navigation_id, expected
):
    monkeypatch.setattr(st, "session_state", {})
    monkeypatch.setattr(st, "query_params", FakeQueryParameters())
    monkeypatch.setattr(url_state, "get_history_navigation_id", lambda: navigation_id)
    session.start_study(make_synthetic_study())
    for point in (DesignPoint({"Mo": 0.5, "W": 0.5}), DesignPoint({"Mo": 0.4, "W": 0.6})):
        older_link = st.query_params.to_dict()
        state.select_alloy(point)
        url_state.write_link(session.study, point)
    st.query_params.from_dict(older_link)
    url_state.follow_link()
    assert state.get_current_alloy().formula == expected
