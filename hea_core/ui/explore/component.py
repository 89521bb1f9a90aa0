"""The sliders, map and readout. They are one component, so that all update during a drag."""

import math
import time
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import streamlit as st

from hea_core.cache import compute_content_hash
from hea_core.chemistry.alloys import Basis
from hea_core.chemistry.elements import get_element_property
from hea_core.chemistry.formula import parse_formula
from hea_core.datasets.conditions import list_categories
from hea_core.datasets.dataset import Dataset
from hea_core.datasets.design_points import DesignPoint, merge_points
from hea_core.datasets.systems import find_measured_alloys
from hea_core.design.slider_state import assign_slider_elements
from hea_core.errors import HeaError
from hea_core.figures.style import VIRIDIS
from hea_core.properties.catalog import PREDICTION, UNCERTAINTY, expand_target_alias
from hea_core.study import Study
from hea_core.tables.presence_flags import add_presence_flags
from hea_core.ui import state
from hea_core.ui.explore.detail_views import PINNED, open_view
from hea_core.ui.explore.live import MAX_ADDED_COLUMNS
from hea_core.ui.explore.live_study import register_study
from hea_core.ui.server import LIVE_PATH
from hea_core.ui.static_files import read_static_files

# With fewer measured alloys, the map does not start zoomed to them.
MIN_ZOOM_ALLOYS = 20
MAX_CONDITION_STEPS = 400

_COMPONENT_KEY, _VIEW, _SLIDER_HASH, _REVISION, _ACKNOWLEDGED, _ERROR = (
    f"explorer_{name}"
    for name in ("component", "view", "slider_hash", "revision", "acknowledged", "error")
)
_SCRIPTS = (
    "connection.js",
    "dom.js",
    "save_image.js",
    "sliders.js",
    "colour_scale.js",
    "ternary_map.js",
    "binary_line.js",
    "map_panel.js",
    "readout.js",
    "detail_views.js",
    "explore.js",
)
_component = st.components.v2.component(
    "explorer",
    html=read_static_files("explore.html"),
    css=read_static_files("chart_export.css", "explore.css"),
    js=read_static_files(*_SCRIPTS),
)


@dataclass(frozen=True)
class ViewSettings:
    axes: list[str]
    locked_elements: list[str]
    added_columns: list[str]  # The headers that the user added to the readout.
    is_zoomed: bool = False
    colour: str = PREDICTION  # The name of the map's property.
    basis: Basis = "at"


def get_view_settings(study: Study, elements: tuple[str, ...]) -> ViewSettings:
    """Return the tab's settings. Other `elements` reset the axes, the locks and the zoom."""
    basis: Basis = "wt" if study.reading.compositions.basis_label == "wt%" else "at"
    default = ((), ViewSettings([], [], [], basis=basis))
    view: ViewSettings
    previous_elements, view = state.get_session().settings.get(_VIEW, default)
    if previous_elements != elements:
        is_zoomed = len(find_measured_alloys(study.dataset, elements).alloys) >= MIN_ZOOM_ALLOYS
        view = replace(view, axes=list(elements[:3]), locked_elements=[], is_zoomed=is_zoomed)
    is_offered = any(item["key"] == view.colour for item in _list_colour_options(study, elements))
    return view if is_offered else replace(view, colour=PREDICTION)


def render_explorer(study: Study, point: DesignPoint, source_name: str) -> None:
    dataset, elements = study.dataset, tuple(point.composition)
    study_key = register_study(study)
    if st.session_state.get(_SLIDER_HASH) != compute_content_hash(study_key, point):
        st.session_state[_SLIDER_HASH] = compute_content_hash(study_key, point)
        st.session_state[_REVISION] = time.time()
    base_path = st.get_option("server.baseUrlPath").strip("/")
    data = {
        "revision": st.session_state[_REVISION],
        "url": f"/{base_path}/{LIVE_PATH}" if base_path else f"/{LIVE_PATH}",
        "tab_id": state.get_session().tab_id,
        "study_id": state.get_session().study_id,
        "acknowledged": st.session_state[_ACKNOWLEDGED],
        "study_key": study_key,
        "target": dataset.quantity.name,
        "source": source_name,
        "elements": elements,
        "fractions": list(point.composition.values()),
        "masses": get_element_property("mass", elements).tolist(),
        "conditions": dict(point.conditions),
        "controls": [_build_condition_control(dataset, key) for key in point.conditions],
        "view": asdict(get_view_settings(study, elements)),
        "colour_options": _list_colour_options(study, elements),
        "other_columns": list(study.models)[1:],
        "max_added_columns": MAX_ADDED_COLUMNS,
        "palette": VIRIDIS,
        "error": st.session_state.get(_ERROR, ""),
    }
    _component(key=_COMPONENT_KEY, data=data, on_events_change=lambda: None)


def _list_colour_options(study: Study, elements: tuple[str, ...]) -> list[dict[str, str]]:
    # An alias keeps the map on the target when another column becomes the target.
    target = study.dataset.quantity.key
    aliases = {expand_target_alias(alias, target): alias for alias in (PREDICTION, UNCERTAINTY)}
    return [
        {
            "key": aliases.get(reference.name, reference.name),
            "label": reference.label,
            "group": "Predicted" if reference.header else "Calculated",
        }
        for reference in study.build_catalog(elements).list_references()
    ]


def _build_condition_control(dataset: Dataset, key: str) -> dict[str, Any]:
    control = {"key": key, "label": dataset.condition_quantities[key].label}
    column = dataset.samples.conditions[key]
    if column.dtype == object:
        return control | {"options": list_categories(dataset, key)}
    low, high = float(np.nanmin(column)), float(np.nanmax(column))
    step = 10.0 ** math.ceil(math.log10((high - low or 1) / MAX_CONDITION_STEPS))
    step /= 2 if (high - low) / step <= MAX_CONDITION_STEPS / 2 else 1
    limits = {"min": math.floor(low / step) * step, "max": math.ceil(high / step) * step}
    # Setting an annealing temperature implies that the alloy is annealed.
    presence_flags = add_presence_flags(dataset.samples.conditions, {key: low}, is_partial=True)
    del presence_flags[key]
    return control | {"range": {**limits, "step": step}, "presence_flags": presence_flags}


def process_events() -> None:
    """Apply the component's events. Call this before rendering anything from the current alloy.

    Events stay in the component's state until they are acknowledged. A trigger or a callback
    would be lost whenever the next event interrupted its run.
    """
    session = state.get_session()
    st.session_state.setdefault(_ACKNOWLEDGED, 0)
    for event in (st.session_state.get(_COMPONENT_KEY) or {}).get("events") or []:
        # A restarted server receives the previous session's events, some of which were applied.
        # The browser sends the unacknowledged ones again, with the new `tab_id`.
        if event["tab_id"] != session.tab_id or event["number"] <= st.session_state[_ACKNOWLEDGED]:
            continue
        if event["study_id"] == session.study_id:
            st.session_state.pop(_ERROR, None)
            try:
                _apply_event(event)
            except HeaError as error:
                st.session_state[_ERROR] = str(error)
        st.session_state[_ACKNOWLEDGED] = event["number"]


def _apply_event(event: dict[str, Any]) -> None:
    """Store the state of the sliders, which every event carries, then apply its action."""
    view, elements = ViewSettings(**event["view"]), tuple(event["composition"])
    state.get_session().settings[_VIEW] = (elements, view)
    dataset = state.get_current_study().dataset
    if event["has_stale_sliders"]:
        # The sliders had not yet moved to the formula or neighbour of the previous event.
        point = state.get_current_alloy()
    else:
        point = assign_slider_elements(
            dataset, DesignPoint(event["composition"], event["conditions"]), elements
        )
        state.select_alloy(point)
        st.session_state[_SLIDER_HASH] = compute_content_hash(
            event["study_key"], state.get_current_alloy()
        )
    if "pin" in event:
        state.change_study(lambda study: replace(study, pinned=merge_points(study.pinned, [point])))
        open_view(PINNED)
        st.toast("Pinned, under the map.", icon=":material/push_pin:")
    elif "formula" in event:
        # at% is only the switch's default, so it cannot disambiguate a name such as Nb-10Hf-1Ti.
        composition = parse_formula(event["formula"], "wt" if view.basis == "wt" else None)
        _move_sliders(dataset, DesignPoint(composition, point.conditions), elements)
    elif "neighbour" in event:
        _move_sliders(dataset, DesignPoint(**event["neighbour"]), elements)


def _move_sliders(dataset: Dataset, point: DesignPoint, elements: tuple[str, ...]) -> None:
    state.select_alloy(assign_slider_elements(dataset, point, elements))
    st.session_state.pop(_SLIDER_HASH, None)
