"""Undoable removals, and the bar that undoes the latest one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import streamlit as st

from hea_core.study import Study
from hea_core.ui import state
from hea_core.ui.sessions import StudyChange, UndoableRemoval
from hea_core.ui.text import escape_markdown

type ListField = Literal["pinned", "shortlist", "batch", "added"]


def record_removal(description: str, restore: StudyChange) -> None:
    """Record a removal. Undoing it applies `restore` to the latest version of this tab's study."""
    removal = UndoableRemoval(description, lambda: state.change_study(restore))
    state.get_session().activity.removals.append(removal)


def remove_items(field: ListField, items: Sequence[object], description: str) -> None:
    """Remove `items` from the study's `field`, by value because a page's indices may be stale."""
    removed_items: list[tuple[int, object]] = []

    def apply_removal(study: Study) -> Study:
        pending_items, retained_items = list(items), []
        for index, item in enumerate(getattr(study, field)):
            if item in pending_items:
                pending_items.remove(item)
                removed_items.append((index, item))
            else:
                retained_items.append(item)
        return _replace_list(study, field, retained_items)

    def restore_items(study: Study) -> Study:
        restored_items = list(getattr(study, field))
        for index, item in removed_items:
            # Equal measurements are replicates, whereas the lists of alloys have no duplicates.
            if field == "added" or item not in restored_items:
                restored_items.insert(index, item)
        return _replace_list(study, field, restored_items)

    state.change_study(apply_removal)
    if removed_items:
        record_removal(description, restore_items)


def render_undo_bar(key: str) -> None:
    removals = state.get_session().activity.removals
    if not removals:
        return
    latest_removal = removals[-1]
    with st.container(key=key, horizontal=True, vertical_alignment="center", border=True):
        st.markdown(escape_markdown(latest_removal.description), width="stretch")
        st.button(
            "Undo",
            key=f"{key}-undo",
            type="primary",
            icon=":material/undo:",
            on_click=_undo_removal,
            args=(latest_removal,),
        )
        st.button("Hide", key=f"{key}-hide", type="tertiary", on_click=removals.clear)


def _undo_removal(removal: UndoableRemoval) -> None:
    session = state.get_session()
    with session.store.lock:
        # Another tab on this study may have undone it already.
        if removal in session.activity.removals:
            session.activity.removals.remove(removal)
            removal.restore()


def _replace_list(study: Study, field: ListField, items: Sequence[object]) -> Study:
    return replace(study, **{field: tuple(items)})  # type: ignore[arg-type]
