"""Transferring the choices and added results of one sheet to a newer version of its table."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hea_core.datasets.added_measurements import Measurement
from hea_core.datasets.choices import ReadingChoices, SheetState, ValueConfirmation
from hea_core.datasets.dataset import Dataset
from hea_core.datasets.design_points import DesignPoint
from hea_core.datasets.point_matching import (
    compute_match_distances,
    find_new_rows,
    is_rounded_equal,
)
from hea_core.datasets.reading import Reading, read_measurements
from hea_core.datasets.review_edits import get_groups_by_line
from hea_core.datasets.table_diff import RowIdentity, TableDiff, compare_tables
from hea_core.errors import HeaError, TableError
from hea_core.tables.cells.text import quote_text
from hea_core.tables.columns.blanks import fill_blanks
from hea_core.tables.columns.specimen_columns import fill_reading_blocks
from hea_core.tables.files.sheets import read_tables
from hea_core.tables.files.table import Table
from hea_core.tables.input_file import InputFile

MIN_SHARED_ROW_FRACTION = 0.5  # Of the rows of the earlier version.


class UnrelatedTableError(TableError):
    """A file has no table that is a version of the study's."""


@dataclass(frozen=True, eq=False)
class SheetUpdate:
    state: SheetState
    diff: TableDiff
    notes: tuple[str, ...]  # What was dropped, or needs the user's attention.


def update_sheet(old_source: InputFile, source: InputFile, state: SheetState) -> SheetUpdate:
    """Return `state`, which belongs to `old_source`, as it applies to `source`.

    Raises:
        UnrelatedTableError: `source` lacks a column that is used, or most of the rows.
        TableError: `source` cannot be read with the choices of `state`.
    """
    old_reading = read_measurements(old_source, state.choices)
    identity = _get_row_identity(old_reading)
    diff = _compare_with_source(old_source, source, old_reading, identity)
    choices, notes = _transfer_column_choices(state.choices, diff)
    # A row with another name may be a re-melt that happens to have the same value.
    name_headers = set(identity.names[:1])
    corrections = []
    for correction in state.choices.corrections:
        row = diff.find_old_row(correction.line)
        if reason := _get_drop_reason(diff, row, {correction.column} | name_headers):
            subject = f"correction of {quote_text(correction.column)}"
            notes.append(_describe_drop(subject, correction.line, reason))
        else:
            corrections.append(replace(correction, line=_get_new_line(diff, correction.line)))
    choices = replace(choices, corrections=tuple(corrections), exclusions=(), confirmations=())
    target = old_reading.target.quantity.key
    reading = read_measurements(source, choices)
    if reading.target.quantity.key != target:
        reading = read_measurements(source, choices := replace(choices, target=target))
    if reading.conditions.quantities.keys() != old_reading.conditions.quantities.keys():
        names = ", ".join(quantity.label for quantity in reading.conditions.quantities.values())
        notes.append(f"The conditions are now: {names or 'none'}.")

    file_lines, added_notes = _locate_added_results(old_source, source, state, choices)
    added = tuple(result for index, result in enumerate(state.added) if index not in file_lines)

    def get_review_drop_reason(line: int, header: str) -> str:
        row = diff.find_old_row(line)
        if row is None or row not in diff.new_rows:
            return _get_drop_reason(diff, row, set())
        headers = {*identity.inputs, header}
        if row in diff.changed_headers and header == target:
            # The value may be the mean of several cells, or have been corrected in the file.
            old_value = old_reading.target.values[row]
            value = reading.target.values[diff.new_rows[row]]
            is_same = np.isnan(old_value) or np.isclose(old_value, value, rtol=1e-9, atol=0)
            headers = set(identity.inputs if is_same else diff.changed_headers[row])
        headers = (headers | name_headers).intersection(diff.list_overwritten_headers(row))
        return _get_drop_reason(diff, row, headers)

    exclusions = []
    old_groups, new_groups = get_groups_by_line(old_reading), get_groups_by_line(reading)
    for exclusion in state.choices.exclusions:
        group = old_groups.get(exclusion.line)
        old_lines = [line for line, label in old_groups.items() if label == group]
        lines = [
            _get_new_line(diff, line)
            for line in old_lines
            if not get_review_drop_reason(line, target)
        ] or _find_lines_by_name(diff, old_reading, identity, old_lines)
        # One entry for each specimen of the new table, on its first line.
        first_lines = {new_groups[line]: line for line in sorted(lines, reverse=True)}
        exclusions += [replace(exclusion, line=line) for line in sorted(first_lines.values())]
        if not lines:
            reason = get_review_drop_reason(exclusion.line, target)
            notes.append(_describe_drop(f"exclusion ({exclusion.reason})", exclusion.line, reason))
    confirmations = []
    for item in state.choices.confirmations:
        if reason := get_review_drop_reason(item.line, item.target):
            notes.append(_describe_drop("confirmation", item.line, reason))
        else:
            confirmations.append(replace(item, line=_get_new_line(diff, item.line)))
    confirmations += dict.fromkeys(
        ValueConfirmation(line, state.added[index].target)
        for index, line in file_lines.items()
        if state.added[index].is_confirmed
    )
    choices = replace(choices, exclusions=tuple(exclusions), confirmations=tuple(confirmations))
    return SheetUpdate(replace(state, choices=choices, added=added), diff, (*notes, *added_notes))


def _get_row_identity(reading: Reading) -> RowIdentity:
    roles, target = reading.roles, reading.target
    inputs = [*roles.composition, *roles.conditions, *filter(None, [target.name_column])]
    names = list(filter(None, [roles.specimen, roles.specimen and roles.reading_index]))
    return RowIdentity(
        tuple(column.header for column in names),
        tuple(column.header for column in inputs),
        tuple(dict.fromkeys(column.header for column in (target.column, *target.columns))),
    )


def _compare_with_source(
    old_source: InputFile, source: InputFile, reading: Reading, identity: RowIdentity
) -> TableDiff:
    choices = reading.choices
    old_table = next(read_tables(old_source, replace(choices, sheet=reading.table.sheet)))
    required_headers = _get_headers(old_table) & {*identity.inputs, identity.values[0]}
    lines = [item.line for item in choices.corrections] + [item.line for item in choices.exclusions]
    lines += [item.line for item in choices.confirmations]
    problem = f"it lacks one of the columns {', '.join(map(quote_text, sorted(required_headers)))}"
    for table in _iterate_tables(source, choices, old_table.sheet):
        if required_headers <= _get_headers(table):
            old, new = _fill_blocks(old_table, reading), _fill_blocks(table, reading)
            diff = compare_tables(old, reading.table, new, identity, lines)
            if len(diff.new_rows) >= MIN_SHARED_ROW_FRACTION * len(old):
                return diff
            problem = f"it has only {len(diff.new_rows):,} of the {len(old):,} rows"
    raise UnrelatedTableError(
        f"{source.name} is not a version of {old_source.name}: {problem}. "
        "Add its rows as results, or start a new study."
    )


def _fill_blocks(table: Table, reading: Reading) -> Table:
    """Fill the blank cells that repeat the row above, so that each row identifies its specimen."""
    table, index_column = fill_blanks(table, reading.choices), reading.roles.reading_index
    columns = {column.header: column for column in table.columns}
    if index_column is None or index_column.header not in columns:
        return table
    block_columns = [columns[c.header] for c in reading.roles.block_columns if c.header in columns]
    return fill_reading_blocks(table, columns[index_column.header], block_columns)


def _iterate_tables(
    source: InputFile, choices: ReadingChoices, sheet: str | None
) -> Iterator[Table]:
    """Yield the table of `sheet`, then every table, since a sheet may have been renamed."""
    for name in dict.fromkeys((sheet, None)):
        with contextlib.suppress(TableError):
            yield from read_tables(source, replace(choices, sheet=name))


def _get_headers(table: Table) -> set[str]:
    return {column.header for column in table.columns}


def _transfer_column_choices(
    choices: ReadingChoices, diff: TableDiff
) -> tuple[ReadingChoices, list[str]]:
    """Return `choices` without those of columns that the new table lacks, and notes on them."""
    old_headers, new_headers = _get_headers(diff.old), _get_headers(diff.new)
    removed_headers = old_headers - new_headers

    def remove_headers[T](by_header: Mapping[str, T]) -> dict[str, T]:
        return {header: item for header, item in by_header.items() if header not in removed_headers}

    notes = [
        f"Columns {change}: {', '.join(map(quote_text, sorted(headers)))}."
        for change, headers in (("added", new_headers - old_headers), ("removed", removed_headers))
        if headers
    ]
    is_sheet_needed = choices.sheet is not None or diff.new.sheet not in diff.new.sheets[:1]
    return replace(
        choices,
        sheet=diff.new.sheet if is_sheet_needed else None,
        roles=remove_headers(choices.roles),
        units=remove_headers(choices.units),
        blanks=remove_headers(choices.blanks),
    ), notes


def _get_drop_reason(diff: TableDiff, row: int | None, headers: set[str]) -> str:
    """Return why a choice about the cells `headers` of the old `row` no longer applies, or ""."""
    if row is None or row not in diff.new_rows:
        return "that row is no longer in the file"
    changed_headers = [header for header in diff.changed_headers.get(row, ()) if header in headers]
    return f"{quote_text(changed_headers[0])} has changed in the file" if changed_headers else ""


def _find_lines_by_name(
    diff: TableDiff, old_reading: Reading, identity: RowIdentity, old_lines: Sequence[int]
) -> list[int]:
    """Return the new lines with the name, alloy and conditions of the specimen on `old_lines`."""
    names = old_reading.all_specimens.names
    if names is None or not identity.names:
        return []
    old_rows = np.flatnonzero(np.isin(diff.old.line_numbers, old_lines)).tolist()
    headers = {identity.names[0], *identity.inputs}
    rows = {new for row in old_rows if names[row] for new in diff.find_matching_rows(row, headers)}
    rows -= {new for row, new in diff.new_rows.items() if row not in old_rows}
    return [diff.new.line_numbers.item(row) for row in sorted(rows)]


def _describe_drop(subject: str, line: int, reason: str) -> str:
    return f"The {subject} on line {line} of the previous version is dropped: {reason}."


def _get_new_line(diff: TableDiff, line: int) -> int:
    row = int(np.searchsorted(diff.old.line_numbers, line))
    return diff.new.line_numbers.item(diff.new_rows[row])


def _locate_added_results(
    old_source: InputFile, source: InputFile, state: SheetState, choices: ReadingChoices
) -> tuple[dict[int, int], list[str]]:
    """Return, by index, the line of each added result that is now in `source`, and notes."""
    file_lines: dict[int, int] = {}
    notes = []
    for target in dict.fromkeys(result.target for result in state.added):
        try:
            dataset = read_measurements(source, replace(choices, target=target)).dataset
        except HeaError:
            continue
        with contextlib.suppress(HeaError):  # The column may have had no values before.
            old_choices = replace(state.choices, target=target, exclusions=())
            previous = read_measurements(old_source, old_choices).dataset
            dataset = dataset.take(find_new_rows(previous, dataset))
        results = {i: r for i, r in enumerate(state.added) if r.target == target}
        rows, conflicts = _match_added_results(results, dataset)
        file_lines |= {index: dataset.lines.item(row) for index, row in rows.items()}
        notes += [
            f"Your added result for {DesignPoint(results[index].composition).formula}, "
            f"{dataset.quantity.format_value(results[index].value)}, is kept beside line "
            f"{dataset.lines[row]}, which has {dataset.quantity.format_value(dataset.target[row])}."
            " If they are one specimen, remove the added result on Candidates."
            for index, row in conflicts.items()
        ]
    if file_lines:
        notes.insert(0, f"Added results that are now in the file count once: {len(file_lines):,}.")
    return file_lines, notes


def _match_added_results(
    results: Mapping[int, Measurement], dataset: Dataset
) -> tuple[dict[int, int], dict[int, int]]:
    """Return, by index, the row that each result equals, or else one that differs in value."""
    pairs = []
    for index, result in results.items():
        point = DesignPoint(result.get_composition("nominal"), result.conditions)
        distances = compute_match_distances(dataset, point, accept_analysis=True)
        pairs += [
            (abs(dataset.target[row] - result.value), distances[row], index, row)
            for row in np.flatnonzero(np.isfinite(distances)).tolist()
        ]
    rows: dict[int, int] = {}
    used_rows = set()
    for *_, index, row in sorted(pairs):
        name = "" if dataset.specimen_names is None else dataset.specimen_names[row]
        is_same = is_rounded_equal(results[index].value, dataset.target.item(row))
        # The readings of one named specimen may have been added in several uploads.
        has_same_name = bool(name) and name == results[index].specimen
        if index not in rows and (has_same_name or (is_same and row not in used_rows)):
            rows[index] = row
            used_rows.add(row)
    return rows, {index: row for *_, index, row in pairs if index not in rows}
