"""The application shell around every page: styles, study menu, notices and error display."""

from collections.abc import Callable

import streamlit as st

from hea_core.errors import HeaError
from hea_core.ui import state
from hea_core.ui.input_barrier import render_input_barrier
from hea_core.ui.sessions import TabSession
from hea_core.ui.static_files import read_static_files
from hea_core.ui.study_menu import render_study_menu
from hea_core.ui.text import escape_markdown
from hea_core.ui.undo import render_undo_bar


def render_page(render_content: Callable[[], None]) -> None:
    session = state.get_session()
    session.mark_active()
    rendered_inputs = _get_shell_inputs(session)
    st.html(f"<style>{read_static_files('shell.css')}</style>")
    with st.container(key="overlays"):
        render_input_barrier()
        render_undo_bar("undo-bar")
    render_study_menu()
    _render_notices(session)
    try:
        render_content()
    except HeaError as error:
        _render_error(error)
    session.check_predictions()
    # A page can change the study, or fail to save it, after the menu and notices are rendered.
    if _get_shell_inputs(session) != rendered_inputs:
        st.rerun()


def _get_shell_inputs(session: TabSession) -> tuple[object, ...]:
    return session.study, session.study_id, session.list_warnings(), session.store.save_error


def _render_notices(session: TabSession) -> None:
    with st.container(key="notices"):
        if warnings := session.list_warnings():
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                st.warning("\n\n".join(map(escape_markdown, warnings)))
                st.button("Dismiss", on_click=session.dismiss_warnings)
        if error := session.store.save_error:
            st.warning(
                f"Your work is not being kept on disk ({escape_markdown(error)}), so a "
                "restart would lose it. Save it from the study menu."
            )


def _render_error(error: HeaError) -> None:
    st.error(escape_markdown(error))
    if state.get_dataset_error():
        st.page_link("pages/data.py", label="Settle it on the Data page", icon=":material/table:")
