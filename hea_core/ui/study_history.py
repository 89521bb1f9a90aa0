"""The section of the study menu that reopens or deletes an earlier study."""

import streamlit as st

from hea_core.ui import state
from hea_core.ui.study_store import StudySummary
from hea_core.ui.text import escape_markdown
from hea_core.ui.undo import render_undo_bar

MAX_MENU_STUDIES = 3


def render_study_history() -> None:
    session = state.get_session()
    studies = session.list_earlier_studies()
    for study in studies[:MAX_MENU_STUDIES]:
        st.button(
            f"Back to {escape_markdown(study.title)}",
            key=f"back-{study.study_id}",
            help=_describe_study(study),
            on_click=session.reopen_study,
            args=(study.study_id,),
            icon=":material/undo:",
            width="stretch",
        )
    label = f"All earlier studies ({len(studies)})"
    if studies and st.button(label, icon=":material/history:", width="stretch"):
        _render_history_dialog()


@st.dialog("Earlier studies", width="medium", on_dismiss="rerun")
def _render_history_dialog() -> None:
    session = state.get_session()
    st.caption("A study that you leave for other data is kept here until you delete it.")
    for study in session.list_earlier_studies():
        study_id, title = study.study_id, escape_markdown(study.title)
        row_key = f"row-earlier-{study_id}"
        row = st.container(horizontal=True, vertical_alignment="center", key=row_key)
        row.markdown(f"**{title}**  \n:small[{_describe_study(study)}]", width="stretch")
        if row.button("Open", key=f"open-{study_id}"):
            session.reopen_study(study_id)
            st.rerun()
        row.popover("Delete", key=f"ask-{study_id}").button(
            "Delete this study",
            key=f"delete-{study_id}",
            type="primary",
            on_click=session.delete_study,
            args=(study_id,),
        )
    render_undo_bar("dialog-undo")


def _describe_study(study: StudySummary) -> str:
    counts = {
        "pinned": study.pinned_count,
        "shortlisted": study.shortlist_count,
        "of your results added": study.added_count,
    }
    details = [f"{count:,} {label}" for label, count in counts.items() if count]
    return " · ".join([f"Saved on {study.modified_at:%d %b %Y at %H:%M}", *details])
