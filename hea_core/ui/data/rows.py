"""The Rows tab: the parsed values of each row, with an editor for cell corrections."""

import re

import numpy as np
import pandas as pd
import streamlit as st

from hea_core.arrays import IntArray
from hea_core.cache import compute_content_hash
from hea_core.datasets.review_edits import describe_lines
from hea_core.datasets.row_table import build_row_table, describe_censoring
from hea_core.study import Study
from hea_core.tables.choices import CellCorrection
from hea_core.tables.files.table import Column
from hea_core.ui.binding import bind_setting
from hea_core.ui.data import editing
from hea_core.ui.data.pagination import render_pagination
from hea_core.ui.exports import render_table_downloads

ROWS_PER_PAGE = 1000


def render_rows(study: Study) -> None:
    reading = study.reading
    groups = {
        "Set aside": np.flatnonzero(~reading.is_usable & reading.target.has_value),
        "All": np.arange(len(reading.table)),
        "Usable": np.flatnonzero(reading.is_usable),
        "Bounds": np.flatnonzero(reading.is_usable & (reading.target.censoring != 0)),
        "No value": np.flatnonzero(~reading.target.has_value),
        "Corrected": np.array(sorted(reading.table.correction_notes), dtype=np.intp),
    }
    names = [name for name, rows in groups.items() if len(rows)]
    with st.container(horizontal=True, vertical_alignment="center"):
        group_name = st.segmented_control(
            "Rows to show",
            names,
            required=True,
            format_func=lambda name: f"{name} ({len(groups[name]):,})",
            label_visibility="collapsed",
            **bind_setting("data:rows", names[0], choices=names, parameter="default"),
        )
        if study.choices.corrections:
            st.button("Undo the last correction", icon=":material/undo:", on_click=_undo_correction)
        st.space("stretch")
        render_table_downloads(lambda: pd.DataFrame(build_row_table(reading)), "rows as read")
    rows = groups[group_name]
    rows = rows[render_pagination(len(rows), ROWS_PER_PAGE, "rows")]
    render_editor(study, rows, "rows")
    st.caption(
        "Double-click a cell under a pencil to correct it. Your file itself is never changed."
    )
    usable_rows = rows[reading.is_usable[rows]]
    _render_exclusion_form(
        study, usable_rows if len(usable_rows) else groups["Usable"][:ROWS_PER_PAGE]
    )


def _render_exclusion_form(study: Study, rows: IntArray) -> None:
    reading = study.reading
    rows = np.sort(rows[np.unique(reading.specimens.labels[rows], return_index=True)[1]])
    labels = describe_lines(reading, reading.table.line_numbers[rows].tolist())
    key = f"exclude:{compute_content_hash(study.source, study.choices, rows)}"

    def exclude_selection() -> None:
        lines, reason = st.session_state[f"{key}:lines"], st.session_state[f"{key}:reason"]
        if lines:
            editing.apply_review(study, lambda latest: latest.exclude_rows(lines, reason))

    with st.form(key, border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        st.multiselect(
            "Rows to exclude",
            list(labels),
            format_func=labels.__getitem__,
            placeholder="Type a line, a specimen or a formula",
            help="A specimen is excluded with all of its readings, for every measured property.",
            key=f"{key}:lines",
        )
        st.text_input("Reason", placeholder="Such as: unmelted W", key=f"{key}:reason")
        st.form_submit_button("Exclude rows", on_click=exclude_selection)


def render_editor(study: Study, rows: IntArray, name: str) -> None:
    """Draw `rows` of the table, with editable cells. `name` identifies the editor on its page."""
    reading = study.reading
    roles, names = reading.roles, reading.specimens.names
    value_columns = dict.fromkeys([reading.target.column, *reading.target.columns])
    columns = [*value_columns, *roles.composition, *roles.conditions]
    columns += filter(None, [roles.source])
    parsed_columns = {
        "Line": reading.table.line_numbers[rows],
        **({} if names is None else {"Specimen": names[rows]}),
        "Status": [_format_status(problem) for problem in reading.problems[rows]],
        "Read as (at%)": reading.compositions.alloys.take(rows).formulas(),
        "Value": reading.target.values[rows],
    }
    if reading.target.censoring[rows].any():
        parsed_columns["Bound"] = describe_censoring(reading.target.censoring[rows])
    cells = {
        f"cell {i}": [c.unique_texts[code] for code in c.codes[rows]] for i, c in enumerate(columns)
    }
    remarks = {"Remark": reading.remarks[rows]} if (reading.remarks[rows] != "").any() else {}
    config = {
        name: st.column_config.TextColumn(column.header)
        for name, column in zip(cells, columns, strict=True)
    }
    unit = reading.target.quantity.unit
    config["Value"] = st.column_config.NumberColumn(f"Value ({unit})" if unit else "Value")
    config["Line"] = st.column_config.NumberColumn(format="%d", pinned=True)
    if not reading.is_usable[rows].all():
        config["Status"] = st.column_config.TextColumn(width=560)
    key = f"{name}-{compute_content_hash(study.source, study.choices, rows)}"
    st.data_editor(
        pd.DataFrame(parsed_columns | cells | remarks),
        key=key,
        column_config=config,
        disabled=[*parsed_columns, *remarks],
        hide_index=True,
        placeholder="",
        on_change=_apply_corrections,
        args=(key, parsed_columns["Line"], dict(zip(cells, columns, strict=True))),
    )


def _format_status(problem: str) -> str:
    """Return `problem` without its quoted cell text, which the same table row already shows."""
    return re.sub(r"^'[^']*' ", "… ", problem) or "ok"


def _apply_corrections(key: str, lines: IntArray, columns: dict[str, Column]) -> None:
    corrections = tuple(
        CellCorrection(int(lines[int(row)]), columns[name].header, text or "")
        for row, edits in st.session_state[key]["edited_rows"].items()
        for name, text in edits.items()
    )
    editing.update_choices(corrections=editing.get_edited_study().choices.corrections + corrections)


def _undo_correction() -> None:
    editing.update_choices(corrections=editing.get_edited_study().choices.corrections[:-1])
