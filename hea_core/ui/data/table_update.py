"""The offer to update the study when an upload is a newer version of its table."""

import pandas as pd
import streamlit as st

from hea_core.cache import cached
from hea_core.datasets.table_diff import list_changes
from hea_core.datasets.table_update import UnrelatedTableError
from hea_core.errors import HeaError
from hea_core.study import Study
from hea_core.tables.input_file import InputFile
from hea_core.ui import state
from hea_core.ui.data import editing
from hea_core.ui.sessions import UndoableRemoval
from hea_core.ui.text import escape_markdown
lazy from hea_core import study_batches

MAX_LISTED_ROWS = 200  # Of each kind of change.
MAX_VISIBLE_ROWS = 8
MAX_NOTES = 20
_SOURCE_KEY = "data.newer_table"


def open_table(source: InputFile) -> None:
    """Start a study of `source`, unless it is a version of the current study's table."""
    _discard_offer()
    with state.lock_with_spinner("Reading the table"):
        study = state.get_current_study()
        is_offered = (
            not (study.is_unmodified_example or study == Study(source))
            and state.get_dataset_error() is None
            and not isinstance(_prepare_update(study, source), UnrelatedTableError)
        )
        if is_offered:
            editing.discard_draft()
            state.get_session().settings[_SOURCE_KEY] = source
            return
    _start_new_study(source)


def render_offer(study: Study) -> None:
    """Show the differences of a pending upload, and ask what to do with it."""
    source: InputFile | None = state.get_session().settings.get(_SOURCE_KEY)
    container = st.container()  # Always present, so that later elements keep their position.
    if source is None:
        return
    update = _prepare_update(study, source)
    with container, st.container(border=True, key="table-update"):
        st.markdown(f"**{escape_markdown(source.name)} is a version of this study's table.**")
        if isinstance(update, HeaError):
            st.error(f"The study cannot be updated with it. {escape_markdown(update)}")
        else:
            _render_changes(update)
        with st.container(horizontal=True):
            if not isinstance(update, HeaError):
                st.button("Update this study", type="primary", on_click=_update, args=(source,))
            st.button("Start a new study", on_click=_start_new_study, args=(source,))
            st.button("Cancel", type="tertiary", on_click=_discard_offer)


def _render_changes(update: study_batches.TableUpdate[Study]) -> None:
    st.markdown(
        f"{update.diff.summary} Updating keeps your choices, models, shortlist and batch. "
        "The previous version stays in the Study menu."
    )
    if records := list_changes(update.diff, MAX_LISTED_ROWS):
        st.dataframe(
            pd.DataFrame(records).fillna(""),
            hide_index=True,
            row_height=30,
            height=30 * min(len(records), MAX_VISIBLE_ROWS) + 38,
        )
    if notes := list(update.notes[:MAX_NOTES]):
        if omitted_count := len(update.notes) - len(notes):
            notes.append(f"And {omitted_count:,} more notes.")
        st.info("  \n".join(map(escape_markdown, notes)))


@cached(2)
def _prepare_update(study: Study, source: InputFile) -> study_batches.TableUpdate[Study] | HeaError:
    try:
        return study_batches.prepare_table_update(study, source)
    except HeaError as error:
        return error.with_traceback(None)


def _update(source: InputFile) -> None:
    session = state.get_session()
    with state.lock_with_spinner("Updating the study"):
        # From the latest version, which another tab may have changed since the offer was drawn.
        previous_id, previous = session.study_id, session.study
        update = _prepare_update(previous, source)
        if isinstance(update, HeaError):
            return
        _discard_offer()
        session.start_study(study_batches.complete_table_update(previous, update.study))
        description = f"Updated from {source.name}: {update.diff.summary}"
        session.activity.removals.append(
            UndoableRemoval(description, lambda: state.get_session().reopen_study(previous_id))
        )
    editing.submit_study(session.study)  # Suspends any adopted features that the table now lacks.


def _start_new_study(source: InputFile) -> None:
    _discard_offer()
    editing.submit_study(Study(source), is_new=True)


def _discard_offer() -> None:
    state.get_session().settings.pop(_SOURCE_KEY, None)
