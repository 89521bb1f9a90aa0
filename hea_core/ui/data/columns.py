"""The Columns tab: the inferred role and unit of each column, with controls to override them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Literal, get_args

import streamlit as st

from hea_core.cache import cached
from hea_core.chemistry.elements import METALS
from hea_core.datasets.choices import ReadingChoices
from hea_core.datasets.table_overview import ColumnSummary, TableOverview, build_table_overview
from hea_core.errors import HeaError
from hea_core.study import Study
from hea_core.tables.cells.units import UNITS
from hea_core.tables.choices import Role
from hea_core.tables.columns.role_inference import REASON_ALTERNATIVE_COMPOSITION
from hea_core.tables.files.grid import CODE_PAGES
from hea_core.tables.files.sheets import read_sheet_names
from hea_core.ui.binding import bind_widget
from hea_core.ui.data import editing
from hea_core.ui.data.pagination import render_pagination
from hea_core.ui.text import escape_markdown

COLUMNS_PER_PAGE = 25
COLUMN_WIDTHS = (3, 2.2, 1.6, 0.8, 2.6, 3.4)
TEST_TEMPERATURE = "test temperature"
UNITLESS_ROLES = ("source", "specimen")
AUTO_DETECT_LABEL = "As the file says"
AMOUNT_LABELS = frozendict(percent="Percentages", fraction="Fractions", ratio="Ratios")

_get_overview = cached(8)(build_table_overview)


def render_columns(study: Study) -> None:
    """Render the tab. `study` may be a draft whose input file cannot be parsed."""
    try:
        sheets = read_sheet_names(study.source)
    except HeaError:
        return
    overview = _get_overview(study.source, study.choices)
    summaries = overview.columns
    with st.container(horizontal=True):
        if len(sheets) > 1:
            open_sheet = partial(editing.open_sheet, overview.sheet)
            _render_select_box("Sheet", list(sheets), overview.sheet, open_sheet)
        if encoding := overview.encoding:
            encodings = list(dict.fromkeys([encoding, "utf-8", "utf-16", *CODE_PAGES]))
            _render_select_box(
                "Encoding", encodings, encoding, _set_encoding, accept_new_options=True, width=130
            )
        if summaries:
            _render_table_choices(study.choices, overview)
    if not summaries:
        return
    st.caption(
        "Models learn from the composition and the conditions only. A condition is something "
        "that you set, and will know for a new alloy: never another measurement."
    )
    page_summaries = summaries[render_pagination(len(summaries), COLUMNS_PER_PAGE, "columns")]
    with st.container(gap="xsmall"):
        titles = ("Column", "Role", "Unit", "Filled", "Why it is not an input", "Holds")
        for column, title in zip(st.columns(COLUMN_WIDTHS), titles, strict=True):
            column.markdown(f"**{title}**")
        for summary in page_summaries:
            _render_column_row(summary)


def _render_table_choices(choices: ReadingChoices, overview: TableOverview) -> None:
    _render_select_box(
        "Target",
        overview.targets,
        overview.target,
        _set_target,
        width=280,
        format_func=lambda header: overview.target_labels.get(header, header),
    )
    for label, field, names in (
        ("Basis, where not stated", "basis", {"at": "at%", "wt": "wt%"}),
        ("Decimal mark", "decimal", {".": "Point: 1,250.5", ",": "Comma: 1.250,5"}),
        ("Amounts are", "amounts", AMOUNT_LABELS),
        ("Base element", "base_element", {symbol: symbol for symbol in sorted(METALS)}),
    ):
        if field == "base_element" and not any(s.is_element for s in overview.columns):
            continue
        labels = {"": AUTO_DETECT_LABEL, **names}
        value, on_change = getattr(choices, field) or "", partial(_set_choice, field)
        _render_select_box(label, list(labels), value, on_change, format_func=labels.get)


def _render_column_row(summary: ColumnSummary) -> None:
    columns = st.columns(COLUMN_WIDTHS, vertical_alignment="center")
    name_column, role_column, unit_column, filled_column, reason_column, preview_column = columns
    name = escape_markdown(summary.header)
    name_column.markdown(f":gray[{name}]" if summary.role == "ignored" else name)
    is_numeric = summary.is_numeric or summary.role == "target"
    roles = [role for role in get_args(Role) if is_numeric or role != "standard_deviation"]
    roles += [TEST_TEMPERATURE, "target"] * is_numeric
    set_role = partial(_set_role, summary.header)
    role_column.selectbox(
        f"Role of {name}",
        roles,
        format_func=lambda role: role.replace("_", " ").capitalize(),
        label_visibility="collapsed",
        **bind_widget(f"data:role:{summary.index}", summary.role, set_role, choices=roles),
    )
    if summary.role == "composition" or (summary.is_numeric and summary.role not in UNITLESS_ROLES):
        standard_units = ["at%", "wt%"] if summary.role == "composition" else list(UNITS)
        units = list(dict.fromkeys([*filter(None, [summary.unit]), *standard_units]))
        key, set_unit = f"data:unit:{summary.index}", partial(_set_unit, summary)
        unit_column.selectbox(
            f"Unit of {name}",
            units,
            placeholder="Not stated",
            accept_new_options=summary.role != "composition",
            label_visibility="collapsed",
            **bind_widget(key, summary.unit or None, set_unit, choices=units),
        )
    filled_column.caption(f"{summary.filled_fraction:.0%}")
    reason_column.caption(summary.exclusion_reason.capitalize())
    preview_column.caption(escape_markdown(summary.preview))


def _render_select_box(
    label: str, options: list[Any], value: object, on_change: Callable[[Any], None], **style: Any
) -> None:
    style.setdefault("width", 170)
    binding = bind_widget(f"data:{label}", value, on_change, choices=options, parameter="index")
    st.selectbox(label, options, **style, **binding)


def _set_encoding(encoding: str | None) -> None:
    """Set the encoding, and discard the choices for non-ASCII headers, whose text changes."""
    choices = editing.get_edited_study().choices
    ascii_choices = {
        name: {h: value for h, value in getattr(choices, name).items() if h.isascii()}
        for name in ("roles", "units", "blanks")
    }
    headers = {name: getattr(choices, name) or "" for name in ("target", "test_temperature")}
    cleared_choices = {name: None for name, header in headers.items() if not header.isascii()}
    editing.update_choices(encoding=encoding or None, **ascii_choices, **cleared_choices)


def _set_choice(field: str, value: str) -> None:
    editing.update_choices(**{field: value or None})


def _set_target(header: str | None) -> None:
    if header:
        study = editing.get_edited_study().with_target(header)
        roles = {name: role for name, role in study.choices.roles.items() if name != header}
        editing.submit_study(replace(study, choices=replace(study.choices, roles=roles)))


def _set_role(header: str, role: Role | Literal["target", "test temperature"]) -> None:
    if role == "target":
        _set_target(header)
        return
    study = editing.get_edited_study()
    overview = _get_overview(study.source, study.choices)
    summaries = [summary for summary in overview.columns if summary.header == header]
    target, temperature = overview.target, study.choices.test_temperature
    roles = study.choices.roles
    if role == "test temperature":
        role, temperature = "condition", header
    elif role == "condition" and any(summary.role == TEST_TEMPERATURE for summary in summaries):
        temperature = ""
    reasons = {summary.exclusion_reason for summary in summaries}
    if role == "composition" and REASON_ALTERNATIVE_COMPOSITION in reasons:
        roles = {name: old_role for name, old_role in roles.items() if old_role != "composition"}
        study = replace(study, choices=replace(study.choices, composition_kind=None))
    if role == "specimen":  # Only one column can name the specimens.
        roles = {name: old_role for name, old_role in roles.items() if old_role != role}
    roles = {**roles, header: role}
    # Set the target explicitly, so that a role change cannot make another column the inferred one.
    choices = replace(study.choices, target=target, test_temperature=temperature, roles=roles)
    study = replace(study, choices=choices)
    if header == target:  # The next most likely column becomes the target.
        candidates = _get_overview(study.source, replace(choices, target=None)).targets
        study = study.with_target(next((name for name in candidates if name != header), header))
    editing.submit_study(study)


def _set_unit(summary: ColumnSummary, unit: str | None) -> None:
    """Set the unit of one column, or of every element column, because those share one basis."""
    study = editing.get_edited_study()
    headers = [summary.header]
    if summary.is_element:
        columns = _get_overview(study.source, study.choices).columns
        headers = [column.header for column in columns if column.is_element]
    units = {h: u for h, u in study.choices.units.items() if h not in headers}
    editing.update_choices(units=units | (dict.fromkeys(headers, unit) if unit else {}))
