"""Access to the session, study and alloy of the browser tab whose script is running."""

import contextlib
import weakref
from collections.abc import Callable, Iterator
from dataclasses import replace

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from hea_core.datasets.design_points import DesignPoint
from hea_core.design.slider_state import get_starting_point
from hea_core.errors import HeaError
from hea_core.models.model import Model
from hea_core.study import Study
from hea_core.ui import cookie, sessions

_ALLOY_KEY, _DEFAULT_ALLOY_KEY = "sliders:alloy", "sliders:default_alloy"

# Avoids `st.session_state`: reading it aborts a superseded run, even in the middle of a change.
_sessions_by_id: weakref.WeakValueDictionary[str, sessions.TabSession] = (
    weakref.WeakValueDictionary()
)


def get_session() -> sessions.TabSession:
    """Return this tab's session. A cookie identifies the browser, because URLs are shared."""
    context = get_script_run_ctx()
    session_id = context.session_id if context else ""
    if (session := _sessions_by_id.get(session_id)) is None:
        token = st.context.cookies.get(cookie.COOKIE_NAME)
        browser = sessions.get_browser(token if cookie.is_token(token) else cookie.create_token())
        session = st.session_state.setdefault("session", sessions.TabSession(browser))
        _sessions_by_id[session_id] = session
    return session


def get_current_study() -> Study:
    return get_session().study


def get_dataset_error() -> HeaError | None:
    """Return the error from building the dataset, which a study from another release may raise."""
    try:
        get_current_study().dataset  # noqa: B018
    except HeaError as error:
        return error
    return None


@contextlib.contextmanager
def lock_with_spinner(message: str) -> Iterator[None]:
    """Hold the store's lock and show a spinner, around slow work that then changes the study.

    Do not call Streamlit inside the block: after a click, such a call aborts the run.
    The run that the click starts waits for the lock.
    """
    with st.spinner(message, show_time=True), get_session().store.lock:
        yield


def change_study(change: sessions.StudyChange) -> Study:
    """Apply `change` to the latest version of this tab's study, then save and return it.

    Other tabs and servers wait meanwhile, so `change` should be quick and must not call Streamlit
    or change the study itself. If it raises, nothing is changed.
    """
    session = get_session()
    search = session.study.search
    study = session.change_study(change)
    if study.search != search:
        session.settings.pop(_DEFAULT_ALLOY_KEY, None)
    return study


def start_study(study: Study) -> None:
    """Switch to `study`. The current study stays available in the study menu."""
    get_session().start_study(study)


def reopen_study(predicate: Callable[[Study], bool]) -> bool:
    """Switch to the latest earlier study that satisfies `predicate`; return whether one does."""
    session = get_session()
    for summary in session.list_earlier_studies():
        study = session.store.load(summary.study_id)
        if study and predicate(study):
            session.reopen_study(summary.study_id)
            return True
    return False


def get_current_alloy() -> DesignPoint:
    """Return the alloy on this tab's sliders, with conditions that are valid for the dataset."""
    study, settings = get_current_study(), get_session().settings
    previous_alloy = settings.get(_ALLOY_KEY) or settings.get(_DEFAULT_ALLOY_KEY)
    alloy = get_starting_point(study.dataset, study.search, previous_alloy)
    # Used until the sliders move. `change_study` clears it when this tab changes the search.
    settings[_DEFAULT_ALLOY_KEY] = alloy
    return alloy


def set_current_alloy(alloy: DesignPoint) -> None:
    get_session().settings[_ALLOY_KEY] = alloy


def select_alloy(alloy: DesignPoint) -> None:
    """Set the current alloy, and copy any change of its elements or conditions to the search."""
    previous_alloy = get_current_alloy()

    def update_search(study: Study) -> Study:
        search = study.search
        if set(alloy.composition) != set(previous_alloy.composition):
            search = replace(search, elements=tuple(alloy.composition))
        if alloy.conditions != previous_alloy.conditions:
            search = replace(search, conditions=alloy.conditions)
        return replace(study, search=search)

    change_study(update_search)
    set_current_alloy(alloy)


def get_trained_model(study: Study) -> Model:
    with st.spinner(f"Training the model on {len(study.dataset):,} rows", show_time=True):
        return study.model


def describe_unmeasured_elements(study: Study, alloy: DesignPoint) -> str | None:
    """Return a message if `alloy` has elements that the dataset lacks, as after a target change."""
    elements = study.dataset.alloys.get_present_elements()
    symbols = [e for e, amount in alloy.composition.items() if amount > 0 and e not in elements]
    return f"No measured alloy contains {', '.join(symbols)}." if symbols else None
