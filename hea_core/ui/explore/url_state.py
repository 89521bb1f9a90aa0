"""The current alloy in the URL's query parameters, so that a link restores it."""

import contextlib
import re
from collections import deque
from dataclasses import replace
from functools import partial

import streamlit as st

from hea_core.cache import compute_content_hash
from hea_core.chemistry.formula import parse_formula
from hea_core.datasets.design_points import DesignPoint
from hea_core.datasets.examples import EXAMPLES, is_available
from hea_core.design.slider_state import assign_slider_elements
from hea_core.errors import HeaError
from hea_core.models.recipe import format_model_name
from hea_core.study import Study
from hea_core.ui import state
from hea_core.ui.input_barrier import get_history_navigation_id

ALLOY, DATA, MODEL = "alloy", "data", "model"
HASH_LENGTH = 8
MAX_RECENT_LINKS = 50
_RECENT_LINKS, _NAVIGATION_ID = "explore_recent_links", "explore_navigation_id"
_WRITTEN_LINK, _LINK_FOR_OTHER_DATA = "explore_written_link", "explore_link_for_other_data"


def follow_link() -> None:
    """Move the sliders to the alloy in the URL, unless this page wrote that URL."""
    link = st.query_params.to_dict()
    navigation_id = get_history_navigation_id()
    # A run that the browser requests before it receives a new URL carries an older one.
    is_stale = link in _get_recent_links() and navigation_id == st.session_state.get(_NAVIGATION_ID)
    if ALLOY in link and link != st.session_state.get(_WRITTEN_LINK) and not is_stale:
        state.get_session().notices.clear()
        st.session_state.pop(_LINK_FOR_OTHER_DATA, None)
        if _switch_to_linked_study(link) or not _can_open_example(link):
            _open_link(link)
        elif state.get_current_study().is_unmodified_example:
            _open_link(link, link[DATA])
        else:
            st.session_state[_LINK_FOR_OTHER_DATA] = link
        _get_recent_links().append(link)
    st.session_state[_NAVIGATION_ID] = navigation_id
    if pending_link := st.session_state.get(_LINK_FOR_OTHER_DATA):
        _render_switch_prompt(pending_link)


def write_link(study: Study, point: DesignPoint) -> None:
    link = {
        key: f"{value:g}" if isinstance(value, float) else value
        for key, value in point.conditions.items()
    }
    # Elements at zero are written too: they are still on the sliders.
    link[ALLOY] = "".join(
        f"{element}{100 * fraction:.4f}".rstrip("0").rstrip(".")
        for element, fraction in point.composition.items()
    )
    link |= {DATA: _get_data_id(study), MODEL: _hash_model(study)}
    if link != st.session_state.get(_WRITTEN_LINK):
        _get_recent_links().append(link)
    st.session_state[_WRITTEN_LINK] = link
    if link != st.query_params.to_dict():
        st.query_params.from_dict(link)


def _get_recent_links() -> deque[dict[str, str]]:
    """Return the query parameters that this tab has written or followed."""
    links: deque[dict[str, str]] = st.session_state.setdefault(
        _RECENT_LINKS, deque(maxlen=MAX_RECENT_LINKS)
    )
    return links


def _get_data_id(study: Study) -> str:
    return (
        study.source.example or f"upload-{compute_content_hash(study.source.content)[:HASH_LENGTH]}"
    )


def _hash_model(study: Study) -> str:
    """Hash the inputs of the predictions. The split is excluded: it affects only scores."""
    try:
        return compute_content_hash(study.dataset, replace(study.recipe, split=None))[:HASH_LENGTH]
    except HeaError:
        return ""


def _matches_data(link: dict[str, str], study: Study) -> bool:
    return DATA not in link or link[DATA] == _get_data_id(study)


def _matches_model(link: dict[str, str], study: Study) -> bool:
    if not _matches_data(link, study):
        return False
    if MODEL in link:
        return link[MODEL] == _hash_model(study)
    # A link that names only an example means that example's default model.
    return link.get(DATA) not in EXAMPLES or _hash_model(study) == _hash_model(
        Study.open(link[DATA])
    )


def _switch_to_linked_study(link: dict[str, str]) -> bool:
    """Reopen the user's own study on the link's data, if any; return whether it is now open."""
    for predicate in (_matches_model, _matches_data):
        if predicate(link, state.get_current_study()) or state.reopen_study(
            partial(predicate, link)
        ):
            return True
    return False


def _can_open_example(link: dict[str, str]) -> bool:
    return link[DATA] in EXAMPLES and is_available(link[DATA])


def _describe_mismatch(link: dict[str, str], study: Study) -> str | None:
    if _matches_model(link, study):
        return None
    if _matches_data(link, study):
        cause = "was made with another model, target or set of measurements"
    elif link[DATA] in EXAMPLES:
        cause = f"is for the example “{EXAMPLES[link[DATA]].title}”, which is not on this machine"
    else:
        cause = "was made on an uploaded table, which a link does not carry"
    return (
        f"This link {cause}, so its author saw another prediction. The one here is from "
        f"“{study.title}” ({format_model_name(study.recipe)})."
    )


def _open_link(link: dict[str, str], example: str | None = None) -> None:
    try:
        if example:
            state.start_study(Study.open(example))
        study = state.get_current_study()
        if mismatch := _describe_mismatch(link, study):
            state.get_session().notices.append(mismatch)
        dataset = study.dataset
        amounts = parse_formula(link[ALLOY])
        zero_elements = re.findall(r"([A-Z][a-z]?)0(?![\d.])", link[ALLOY])
        elements = sorted(
            {*amounts, *zero_elements},
            key=lambda element: _find_element_index(element, link[ALLOY]),
        )
        conditions: dict[str, float | str] = {}
        for key, default in dataset.get_default_conditions().items():
            with contextlib.suppress(KeyError, ValueError):
                conditions |= DesignPoint(amounts, {key: type(default)(link[key])}).conditions
        point = DesignPoint(
            {element: amounts.get(element, 0.0) for element in elements}, conditions
        )
        state.select_alloy(assign_slider_elements(dataset, point, []))
    except HeaError as error:
        state.get_session().notices.append(f"The alloy in this link was not opened. {error}")


def _find_element_index(element: str, formula: str) -> int:
    match = re.search(rf"{element}(?![a-z])", formula)
    return match.start() if match else len(formula)


def _render_switch_prompt(link: dict[str, str]) -> None:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(
            f"This link is for the example “{EXAMPLES[link[DATA]].title}”, not for your study. "
            "If you open it, the study menu can bring yours back.",
            width="stretch",
        )
        should_open = st.button("Open the link", type="primary")
        should_stay = st.button("Stay")
    if should_open:
        _open_link(link, link[DATA])
    if should_open or should_stay:
        del st.session_state[_LINK_FOR_OTHER_DATA]
        st.rerun()
