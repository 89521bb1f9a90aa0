"""Suspect values with their actions, and the list of excluded and confirmed rows."""

import numpy as np
import streamlit as st

from hea_core.datasets.review_edits import describe_confirmations, list_exclusions
from hea_core.study import Study
from hea_core.ui.binding import get_setting, set_setting
from hea_core.ui.data import editing
from hea_core.ui.data.pagination import render_pagination
from hea_core.ui.data.rows import render_editor
from hea_core.ui.text import escape_markdown
from hea_core.ui.undo import remove_items
lazy from hea_core.models.suspects import SuspectRow, list_suspect_rows

SUSPECTS_PER_PAGE = 5
REVIEWS_PER_PAGE = 20
_CORRECTED_ROW_KEY = "data:corrected-row"


def render_suspects(study: Study) -> None:
    """List the values that the model gives no weight. It screens the rows, but trains nothing."""
    suspects = list_suspect_rows(study.dataset)
    if not suspects:
        return
    count = len(suspects)
    with st.container(border=True, gap="xsmall"):
        st.markdown(
            f"**{count:,} suspect value{'s' * (count > 1)}.** "
            ":gray[The model gives a suspect value no weight until you confirm or correct it.]"
        )
        for suspect in suspects[render_pagination(count, SUSPECTS_PER_PAGE, "suspect values")]:
            _render_suspect(study, suspect)


def _render_suspect(study: Study, suspect: SuspectRow) -> None:
    line = suspect.line
    origin = f"Line {line}" if line >= 0 else "Added result"
    name = ", ".join(filter(None, [suspect.specimen_name, suspect.formula]))
    is_open = get_setting(_CORRECTED_ROW_KEY) == (line, suspect.formula)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(escape_markdown(f"{origin} ({name}): {suspect.reason}."), width="stretch")
        st.button(
            "Confirm",
            key=f"suspect:confirm:{line}",
            on_click=editing.apply_review,
            args=(study, lambda latest: latest.confirm_rows(line)),
        )
        if line < 0:
            measurement = study.added[-line - 1]
            st.button(
                "Remove",
                key=f"suspect:remove:{line}",
                on_click=remove_items,
                args=("added", [measurement], f"Removed your result for {suspect.formula}."),
            )
            return
        st.button(
            "Close" if is_open else "Correct",
            key=f"suspect:correct:{line}",
            on_click=set_setting,
            args=(_CORRECTED_ROW_KEY, None if is_open else (line, suspect.formula)),
        )
        st.button(
            "Exclude",
            key=f"suspect:exclude:{line}",
            on_click=editing.apply_review,
            args=(study, lambda latest: latest.exclude_rows(line, suspect.reason)),
        )
    if is_open:
        reading = study.reading
        is_selected = np.isin(reading.table.line_numbers, reading.get_specimen_lines(line))
        render_editor(study, np.flatnonzero(is_selected), "suspect")
        st.caption("Double-click a cell under a pencil to correct it. The Rows tab can undo that.")


def render_reviewed_rows(study: Study) -> None:
    """List the exclusions and confirmations, each with a button that reverts it."""
    exclusions = list_exclusions(study.reading)
    confirmations = describe_confirmations(study.reading, study.added)
    items = [
        (item.line, True, ": ".join(filter(None, [f"{text} is excluded", item.reason])))
        for item, text in exclusions
    ]
    items += [(line, False, f"{text} is confirmed") for line, text in confirmations.items()]
    if not items:
        return
    counts = {"excluded": len(exclusions), "confirmed": len(confirmations)}
    label = ", ".join(f"{count:,} {word}" for word, count in counts.items() if count)
    with st.expander(f"Rows that you reviewed: {label}", key="data:reviewed-rows"):
        for item in items[render_pagination(len(items), REVIEWS_PER_PAGE, "reviewed rows")]:
            _render_reviewed_row(study, *item)


def _render_reviewed_row(study: Study, line: int, is_excluded: bool, text: str) -> None:
    def revert_review(latest: Study) -> Study:
        if not is_excluded:
            return latest.confirm_rows(line, is_confirmed=False)
        return latest.restore_rows(line)

    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(escape_markdown(text), width="stretch")
        st.button(
            "Restore" if is_excluded else "Undo",
            key=f"review:{is_excluded}:{line}",
            on_click=editing.apply_review,
            args=(study, revert_review),
        )
