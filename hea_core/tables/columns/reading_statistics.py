"""The mean, standard deviation and count of the readings that each row has for the target."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hea_core.arrays import BoolArray, FloatArray
from hea_core.chemistry.alloys import Alloys
from hea_core.quantities import Quantity
from hea_core.tables.cells.headers import split_unit
from hea_core.tables.cells.known_properties import HARDNESS, find_property_by_quantity
from hea_core.tables.cells.statistics import extract_spread, parse_count, parse_statistic
from hea_core.tables.cells.text import quote_text
from hea_core.tables.cells.units import UNITS, convert_units
from hea_core.tables.choices import TableChoices
from hea_core.tables.columns.measured_columns import MEAN_TOLERANCE, MeasuredColumns
from hea_core.tables.columns.numbers import get_name_and_unit, read_numbers
from hea_core.tables.columns.roles import ColumnRoles
from hea_core.tables.columns.target import (
    LongLayout,
    ParsedTarget,
    find_range_violations,
    read_target,
)
from hea_core.tables.files.table import Column, Table
from hea_core.tables.questions import AmbiguousDecimalMarkError
from hea_core.tables.row_messages import build_row_messages, coalesce_texts, join_remarks

MIXED_BOUNDS_PROBLEM = "its readings include both a lower and an upper bound, so they have no mean"


def read_primary_column(
    table: Table, name: str, roles: ColumnRoles, layout: LongLayout | None, choices: TableChoices
) -> ParsedTarget:
    """Read the target `name`. One reading of a series stands for the whole property."""
    column, quantity = table.find_column(name), None
    if group := roles.get_measured_columns(column):
        name, is_renamed = group.primary.header, group.name != split_unit(group.primary.header)[0]
        unit = get_name_and_unit(group.primary, choices)[1] if name in choices.units else group.unit
        quantity = Quantity(name, group.name, unit) if unit or is_renamed else None
    elif column and column.group_header in {
        c.group_header for g in roles.measured for c in g.readings
    }:
        # The heading above a series is not the unit of unrelated columns to its right.
        quantity = Quantity(name, *get_name_and_unit(column, choices))
    return read_target(table, name, layout, choices, quantity)


def add_reading_statistics(
    target: ParsedTarget,
    table: Table,
    roles: ColumnRoles,
    layout: LongLayout | None,
    alloys: Alloys,
    choices: TableChoices,
) -> ParsedTarget:
    """Return `target` with the count and SD of its readings, and with their mean as its value."""
    group = roles.get_measured_columns(target.column)
    if group is None:
        return target
    # Publications differ in what they mean by ±, so a compilation needs a column for the SD.
    if not (group.readings or group.spread or group.count) and roles.has_several_sources:
        return target
    target = _add_stated_statistics(target, group, table, choices)
    if group.readings:
        readings = [_read_member(c, target, table, layout, choices) for c in group.readings]
        target = _average_series(target, readings, table, alloys, choices)
    assert target.reading_counts is not None and target.reading_stds is not None
    has_no_std = (target.censoring != 0) | (target.reading_counts == 1) | np.isnan(target.values)
    stds = np.where(has_no_std, np.nan, target.reading_stds)
    return replace(target, reading_stds=stds, columns=tuple(group.columns))


def combine_censoring(has_lower_bound: BoolArray, has_upper_bound: BoolArray) -> NDArray[np.int8]:
    """Return the censoring of means. One reading that is a bound makes its mean a bound."""
    return has_lower_bound.astype(np.int8) - has_upper_bound.astype(np.int8)


def _add_stated_statistics(
    target: ParsedTarget, group: MeasuredColumns, table: Table, choices: TableChoices
) -> ParsedTarget:
    """Return `target` with the SD and count that are written in its cells or beside them."""
    column = target.column
    counts = column.map_cells(parse_count, float)
    counts[np.isnan(counts)] = parse_count(f"{column.header} {column.group_header}")
    if group.count:
        stated_counts = read_numbers(group.count, table, ".").values
        counts = np.where(np.isnan(stated_counts), counts, stated_counts)
    counts[(counts < 1) | (counts % 1 != 0)] = np.nan

    inline_column = column.replace_cells(column.map_cells(extract_spread))
    stds = _read_spreads(inline_column, "", target, table, choices)
    statistic, notes = parse_statistic(column.header), []
    if statistic == "standard_error":
        stds *= np.sqrt(counts)
    elif statistic == "other":  # Such as a confidence interval or a range.
        stds[:] = np.nan
    elif not (np.isnan(stds).all() or group.spread or group.readings):
        notes.append("The number after ± is read as the standard deviation of the readings.")
    if group.spread:
        unit = get_name_and_unit(group.spread, choices)[1]
        spreads = _read_spreads(group.spread, unit, target, table, choices)
        spreads *= np.sqrt(counts) if group.is_standard_error else 1
        stds = np.where(np.isnan(spreads), stds, spreads)
    if (group.is_standard_error or statistic == "standard_error") and not group.readings:
        header = quote_text((group.spread or column).header)
        notes.append(
            f"{header} gives a standard error, which is not used without the number of readings."
            if np.isnan(counts).all()
            else f"{header} gives a standard error; the standard deviation is that times √n."
        )
    return replace(target, reading_counts=counts, reading_stds=stds, notes=target.notes + notes)


def _read_spreads(
    column: Column, header_unit: str, target: ParsedTarget, table: Table, choices: TableChoices
) -> FloatArray:
    """Return `column` in the unit of `target`. A spread without a unit has that of its value."""
    if any("±" in text or "+" in text for text in column.sample_texts):
        column = column.replace_cells(column.map_cells(lambda text: extract_spread(text) or text))
    try:
        numbers = read_numbers(column, table, choices.decimal)
    except AmbiguousDecimalMarkError:
        return np.full(len(table), np.nan)
    target_unit = target.quantity.unit
    is_hardness = find_property_by_quantity(target.quantity) is HARDNESS
    units = coalesce_texts(numbers.units, np.full(len(table), header_unit, object), target.units)
    spreads = np.where(numbers.values >= 0, numbers.values, np.nan)
    for unit in set(units.tolist()) - {"", target_unit}:
        rows = units == unit
        if unit == "%":
            spreads[rows] *= np.abs(target.values[rows]) / 100
        elif "HV" in (unit, target_unit) and not is_hardness:
            spreads[rows] = np.nan
        elif target_unit:
            # A difference converts without the offset of a temperature scale.
            spreads[rows] *= np.ptp(convert_units(np.array([0.0, 1.0]), unit, target_unit))
    return spreads


def _read_member(
    column: Column,
    target: ParsedTarget,
    table: Table,
    layout: LongLayout | None,
    choices: TableChoices,
) -> ParsedTarget:
    """Read the series member `column` in the unit of `target`."""
    if layout is not None and target.name_column is not None:
        member_layout = replace(layout, value_column=column)
        key = column.header if target.quantity.key == target.column.header else target.quantity.key
        return read_target(table, key, member_layout, choices)
    unit = get_name_and_unit(column, choices)[1]
    # A unit that the user gives for the primary column applies to the whole series.
    has_override = target.column.header in choices.units and column.header not in choices.units
    if has_override or unit not in UNITS:
        unit = target.quantity.unit
    quantity = Quantity(column.header, target.quantity.name, unit)
    member = read_target(table, column.header, None, choices, quantity)
    unit = member.quantity.unit
    values = convert_units(member.values, unit, target.quantity.unit or unit)
    mismatch = f"the value is in {unit}, not {target.quantity.unit}"
    problems = np.where(np.isnan(values) & (member.problems == ""), mismatch, member.problems)
    return replace(member, values=values, problems=problems, quantity=target.quantity)


def _average_series(
    target: ParsedTarget,
    readings: list[ParsedTarget],
    table: Table,
    alloys: Alloys,
    choices: TableChoices,
) -> ParsedTarget:
    """Return `target` with the statistics of `readings`, in each row that has one."""
    assert target.reading_counts is not None and target.reading_stds is not None
    values = np.column_stack([reading.values for reading in readings])
    problems = np.column_stack([np.where(r.has_value, r.problems, "") for r in readings])
    if choices.check_values:
        violations = np.column_stack(
            [build_row_messages(find_range_violations(r, alloys), table) for r in readings]
        )
        # If no reading is possible, the range check of the mean reports the row.
        has_possible = ((violations == "") & ~np.isnan(values)).any(axis=1, keepdims=True)
        problems = np.where(has_possible & (violations != ""), violations, problems)
    is_used = ~np.isnan(values) & (problems == "")
    counts = is_used.sum(axis=1)
    means = np.where(is_used, values, 0).sum(axis=1) / np.maximum(counts, 1)
    squares = np.where(is_used, values - means[:, None], 0) ** 2
    stds = np.sqrt(squares.sum(axis=1) / np.maximum(counts - 1, 1))
    bounds = np.column_stack([reading.censoring for reading in readings]) * is_used
    has_lower_bound, has_upper_bound = (bounds > 0).any(axis=1), (bounds < 0).any(axis=1)

    has_mean_column = all(reading.column is not target.column for reading in readings)
    rows, remarks = counts > 0, np.full(len(table), "", dtype=object)
    first, last = (quote_text(readings[index].column.header) for index in (0, -1))
    notes = [f"Each value is the mean of the readings in {first} to {last}."]
    if has_mean_column:
        corrected_lines = [c.line for c in choices.corrections if c.column == target.column.header]
        rows &= ~(np.isin(table.line_numbers, corrected_lines) & target.has_value)
        # A written mean may be rounded to a whole number.
        tolerances = np.maximum(MEAN_TOLERANCE * np.abs(means), 0.5 * (target.values % 1 == 0))
        differing_rows = np.flatnonzero(rows & (np.abs(target.values - means) > tolerances))
        for row in differing_rows:
            remarks[row] = f"the written mean, {target.values[row]:g}, is not that of the readings"
        if len(differing_rows):
            notes.append(
                f"{quote_text(target.column.header)} differs from the mean of the readings on "
                f"{_format_lines(table, differing_rows)}. The readings are used."
            )
    for reading, messages in zip(readings, problems.T, strict=True):
        prefix = f"{reading.column.header} is left out: "
        remarks = join_remarks(remarks, np.where(rows & (messages != ""), prefix + messages, ""))
        remarks = join_remarks(remarks, np.where(remarks == reading.remarks, "", reading.remarks))
    if len(incomplete_rows := np.flatnonzero(rows & (problems != "").any(axis=1))):
        notes.append(
            f"Readings that are impossible or not numbers are left out on "
            f"{_format_lines(table, incomplete_rows)}."
        )
    row_problems = np.where(
        target.problems == "", "", coalesce_texts(*problems.T, target.problems)
    ).astype(object)
    row_problems[rows] = ""
    row_problems[rows & has_lower_bound & has_upper_bound] = MIXED_BOUNDS_PROBLEM
    censoring = combine_censoring(has_lower_bound, has_upper_bound)
    return replace(
        target,
        values=np.where(rows, means, target.values),
        has_value=np.any([target.has_value, *(r.has_value for r in readings)], axis=0),
        problems=row_problems,
        remarks=np.where(rows, remarks, target.remarks),
        notes=target.notes + notes,
        censoring=np.where(rows, censoring, target.censoring),
        reading_counts=np.where(rows, counts, target.reading_counts),
        reading_stds=np.where(rows, stds, target.reading_stds),
    )


def _format_lines(table: Table, rows: np.ndarray) -> str:
    lines = ", ".join(map(str, table.line_numbers[rows[:10]])) + ", …" * (len(rows) > 10)
    return f"line{'s' * (len(rows) > 1)} {lines}"
