"""A summary of each column of a table, available even if the table cannot be read completely."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from hea_core.datasets.choices import ReadingChoices
from hea_core.datasets.reading import Reading, read_measurements
from hea_core.errors import HeaError
from hea_core.quantities import Quantity
from hea_core.tables.cells.headers import parse_header_basis
from hea_core.tables.columns.numbers import get_name_and_unit
from hea_core.tables.columns.roles import ColumnRoles
from hea_core.tables.files.sheets import read_tables
from hea_core.tables.files.table import Column
from hea_core.tables.input_file import InputFile
from hea_core.tables.table_selection import select_table

MAX_PREVIEW_LENGTH = 48


@dataclass(frozen=True)
class ColumnSummary:
    index: int
    header: str
    role: str
    unit: str
    filled_fraction: float
    preview: str
    is_numeric: bool
    is_element: bool
    exclusion_reason: str


class TableOverview(NamedTuple):
    sheet: str | None
    columns: list[ColumnSummary]
    target: str | None
    targets: list[str]
    encoding: str = ""  # Empty for a workbook.
    target_labels: Mapping[str, str] = frozendict()  # For the targets that are a series.


def build_table_overview(source: InputFile, choices: ReadingChoices) -> TableOverview:
    """Summarize the columns of `source`, using the last reading stage that succeeds."""
    table, roles, reading, targets = None, None, None, []
    with contextlib.suppress(HeaError):
        table = next(read_tables(source, choices))
        selection = select_table(source, choices, requires_target=False)
        table, roles, targets = selection.table, selection.roles, list(selection.targets)
        selection = select_table(source, choices)
        table, roles, targets = selection.table, selection.roles, list(selection.targets)
        reading = read_measurements(source, choices, raise_on_question=False)
        roles, targets = reading.roles, list(reading.targets)
    if table is None:
        return TableOverview(choices.sheet, [], None, [])
    target = reading.target.quantity.key if reading else choices.target or next(iter(targets), None)
    target_column = reading.target.column if reading else table.find_column(target or "")
    columns = [
        _summarize_column(index, column, choices, roles, reading, target_column)
        for index, column in enumerate(table.columns)
    ]
    targets = list(dict.fromkeys([*targets, *filter(None, [target])]))
    target_labels = {
        group.primary.header: Quantity("", group.name, group.unit).label
        for group in (roles.measured if roles else ())
        if group.readings
    }
    return TableOverview(table.sheet, columns, target, targets, table.encoding, target_labels)


def _summarize_column(
    index: int,
    column: Column,
    choices: ReadingChoices,
    roles: ColumnRoles | None,
    reading: Reading | None,
    target: Column | None,
) -> ColumnSummary:
    header = column.header
    roles_by_header: Mapping[str, str] = choices.roles
    if roles:
        assigned_columns = [*roles.composition, *roles.conditions, *filter(None, [roles.source])]
        assigned_columns += filter(None, [roles.specimen, *(g.spread for g in roles.measured)])
        roles_by_header = {c.header: roles.get_role(c) for c in assigned_columns}
    group = roles.get_measured_columns(target) if roles else None
    target_columns = group.value_columns if group else filter(None, [target])
    is_target = any(header == other.header for other in target_columns)
    role = "target" if is_target else roles_by_header.get(header, "ignored")
    if role == "condition" and roles and roles.temperature and header == roles.temperature.header:
        role = "test temperature"
    exclusion_reason = roles.exclusion_reasons.get(header, "") if roles else ""
    if roles and role == "ignored" and group and column is group.count:
        exclusion_reason = "the number of readings"
    elif roles and role == "ignored" and column is roles.reading_index:
        exclusion_reason = "numbers the readings"
    if reading and role == "ignored" and not exclusion_reason and column.sample_texts:
        exclusion_reason = "describes the values"
    is_element = bool(roles and any(e.column.header == header for e in roles.elements))
    unit = get_name_and_unit(column, choices)[1]
    if role == "composition" and reading:
        unit = reading.compositions.basis_label
    elif role == "composition":
        basis = parse_header_basis(choices.units.get(header, header))
        unit = f"{basis}%" if basis else ""
    elif reading:
        unit = reading.conditions.units.get(header, unit)
        unit = reading.target.quantity.unit if role == "target" else unit
    preview = ",  ".join(list(dict.fromkeys(column.sample_texts))[:6])
    preview = preview if len(preview) <= MAX_PREVIEW_LENGTH else f"{preview[:MAX_PREVIEW_LENGTH]}…"
    return ColumnSummary(
        index,
        header,
        role,
        unit,
        float(column.is_filled.mean()),
        preview,
        column.is_numeric,
        is_element,
        exclusion_reason,
    )
