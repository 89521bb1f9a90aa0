"""The views under the sliders. Only the selected one is computed."""

from functools import partial

import streamlit as st

from hea_core.datasets.design_points import DesignPoint
from hea_core.quantities import TEMPERATURE
from hea_core.study import Study
from hea_core.ui.binding import bind_setting, set_setting
from hea_core.ui.explore import alloy_list, chart_views, pinned

TEMPERATURE_CURVE = ":material/thermostat: Against temperature"
QUATERNARY = ":material/deployed_code: Whole quaternary"
SLICES = ":material/change_history: Row of slices"
PINNED = ":material/push_pin: Pinned alloys"
ALLOY_LIST = ":material/list: Predict a list"

_SELECTED_VIEW = "explore_open_view"


def open_view(name: str | None) -> None:
    set_setting(_SELECTED_VIEW, name)


def render_detail_views(study: Study, point: DesignPoint, axes: list[str], colour: str) -> None:
    map_arguments = (study.build_catalog(tuple(point.composition)), point, axes, colour)
    views = {
        TEMPERATURE_CURVE: partial(chart_views.render_temperature_curve, study.model, point),
        QUATERNARY: partial(chart_views.render_tetrahedron, *map_arguments),
        SLICES: partial(chart_views.render_slices, *map_arguments),
        PINNED: partial(pinned.render_pinned_alloys, study),
        ALLOY_LIST: partial(alloy_list.render_alloy_list, study, point),
    }
    if TEMPERATURE.key not in point.conditions:
        del views[TEMPERATURE_CURVE]
    if len(point.composition) < 4:
        del views[QUATERNARY], views[SLICES]
    selection = st.segmented_control(
        "Further views",
        views,
        format_func=lambda name: f"{name} ({len(study.pinned)})" if name == PINNED else name,
        label_visibility="collapsed",
        **bind_setting(_SELECTED_VIEW, None, choices=list(views), parameter="default"),
    )
    if selection in views:
        views[selection]()
