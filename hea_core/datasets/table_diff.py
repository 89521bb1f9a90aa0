"""The differences between two versions of a table, whose rows may be in any order."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hea_core.tables.files.table import Column, Table

type Cells = dict[str, list[str]]  # The normalised text of each row, by header.

MIN_ROW_NUMBER_COUNT = 3


@dataclass(frozen=True)
class RowIdentity:
    """The headers by which an edited row is recognised."""

    names: tuple[str, ...]  # The specimen's name.
    inputs: tuple[str, ...]  # The composition and the conditions.
    values: tuple[str, ...]  # The measurement.


@dataclass(frozen=True, eq=False)
class TableDiff:
    """Rows are given as indices into `old` and `new`."""

    old: Table
    new: Table
    new_rows: Mapping[int, int]  # By old row, for each row that both tables have.
    changed_headers: Mapping[int, tuple[str, ...]]  # By old row, for each row that was edited.

    @property
    def added_rows(self) -> list[int]:
        return sorted(set(range(len(self.new))) - set(self.new_rows.values()))

    @property
    def removed_rows(self) -> list[int]:
        return [row for row in range(len(self.old)) if row not in self.new_rows]

    @property
    def summary(self) -> str:
        """The row counts, such as '5 rows added, 1 changed and 0 removed.'"""
        added_count = len(self.added_rows)
        return (
            f"{added_count:,} {'row' if added_count == 1 else 'rows'} added, "
            f"{len(self.changed_headers):,} changed and {len(self.removed_rows):,} removed."
        )

    def find_old_row(self, line: int) -> int | None:
        row = int(np.searchsorted(self.old.line_numbers, line))
        return row if line in self.old.line_numbers[row : row + 1] else None

    def list_overwritten_headers(self, row: int) -> list[str]:
        """Return the changed headers of the old `row`, except those whose cell was blank."""
        headers = self.changed_headers.get(row, ())
        return [
            column.header
            for column in self.old.columns
            if column.header in headers and _get_text(column, row).strip()
        ]

    def find_matching_rows(self, row: int, headers: Collection[str]) -> list[int]:
        """Return the new rows that equal the old `row` in its non-blank cells of `headers`."""
        new_columns = {column.header: column for column in self.new.columns}
        is_match = np.ones(len(self.new), dtype=bool)
        for column in self.old.columns:
            if column.header in headers and (text := _normalize_text(_get_text(column, row))):
                if column.header not in new_columns:
                    return []
                is_match &= new_columns[column.header].map_cells(_normalize_text) == text
        return [int(index) for index in np.flatnonzero(is_match)]


def compare_tables(
    old: Table,
    corrected: Table,
    new: Table,
    identity: RowIdentity,
    annotated_lines: Collection[int] = (),
) -> TableDiff:
    """Pair the rows of `old` with those of `new`, by their content and never by their position.

    Args:
        corrected: `old` with the user's corrections, which `new` may have adopted.
        annotated_lines: Lines of `old` with a correction, an exclusion or a confirmation. If one
            of several identical rows was deleted, it is taken to be one of these.
    """
    old_cells, corrected_cells, new_cells = map(_normalize_cells, (old, corrected, new))
    headers = [
        header
        for header in old_cells
        if header in new_cells
        and (
            header in (*identity.inputs, *identity.values)
            or not (_is_row_number(old_cells[header]) and _is_row_number(new_cells[header]))
        )
    ]
    names, inputs, values = (
        [header for header in group if header in headers]
        for group in (identity.names, identity.inputs, identity.values)
    )
    is_annotated = np.isin(old.line_numbers, list(annotated_lines))
    old_rows, new_rows = np.argsort(is_annotated, kind="stable").tolist(), list(range(len(new)))
    pairs: dict[int, int] = {}
    # From the strongest evidence to the weakest. Rows with other names are other specimens.
    for cells, key_headers in (
        (old_cells, headers),
        (corrected_cells, headers),
        (old_cells, names + inputs + values),
        (old_cells, inputs + values),
        (old_cells, names + inputs),
        (corrected_cells, names + inputs),
        (old_cells, names),
    ):
        new_groups = _group_rows(new_cells, key_headers, new_rows)
        for key, old_group in _group_rows(cells, key_headers, old_rows).items():
            new_group = new_groups.get(key, [])
            if key_headers is headers or (len(old_group) == len(new_group) == 1 and any(key)):
                paired_rows = sorted(old_group[: len(new_group)])
                pairs.update(zip(paired_rows, new_group, strict=False))
        old_rows = [row for row in old_rows if row not in pairs]
        new_rows = sorted(set(new_rows) - set(pairs.values()))
    # A row without a name is still recognised after its blank input cells are filled.
    rows_by_headers = defaultdict(list)
    for row in old_rows:
        rows_by_headers[tuple(header for header in headers if old_cells[header][row])].append(row)
    for filled_headers, rows in rows_by_headers.items():
        if set(inputs) - set(filled_headers) and set(filled_headers) - set(values):
            key_headers = [*names, *filled_headers]
            new_groups = _group_rows(new_cells, key_headers, new_rows)
            for key, old_group in _group_rows(old_cells, key_headers, rows).items():
                if len(old_group) == len(new_groups.get(key, [])) == 1:
                    pairs[old_group[0]] = new_groups[key][0]
            new_rows = sorted(set(new_rows) - set(pairs.values()))
    old_indices, new_indices = list(pairs), list(pairs.values())
    changed_headers: dict[int, tuple[str, ...]] = {}
    for header in headers:
        old_texts, new_texts = (np.array(c[header], object) for c in (old_cells, new_cells))
        for index in np.flatnonzero(old_texts[old_indices] != new_texts[new_indices]).tolist():
            row = old_indices[index]
            changed_headers[row] = (*changed_headers.get(row, ()), header)
    return TableDiff(old, new, pairs, dict(sorted(changed_headers.items())))


def list_changes(diff: TableDiff, max_count: int) -> list[dict[str, object]]:
    """Return a record for up to `max_count` rows of each kind: changed, removed and added."""
    old_columns = {column.header: column for column in diff.old.columns}
    new_columns = {column.header: column for column in diff.new.columns}
    records: list[dict[str, object]] = []
    for row, headers in list(diff.changed_headers.items())[:max_count]:
        new_row = diff.new_rows[row]
        edits = "; ".join(
            f"{header}: {_get_text(old_columns[header], row) or 'blank'} → "
            f"{_get_text(new_columns[header], new_row) or 'blank'}"
            for header in headers
        )
        records.append(_build_record("Changed", diff.new, new_row, {"Edits": edits}))
    records += [_build_record("Removed", diff.old, row) for row in diff.removed_rows[:max_count]]
    return records + [_build_record("Added", diff.new, row) for row in diff.added_rows[:max_count]]


def _build_record(
    change: str, table: Table, row: int, details: Mapping[str, str] = frozendict()
) -> dict[str, object]:
    record: dict[str, object] = {"Change": change, "Line": table.line_numbers.item(row), **details}
    for column in table.columns:
        is_reserved = column.header in ("Change", "Line", "Edits")
        record[column.header + " (file)" * is_reserved] = _get_text(column, row)
    return record


def _get_text(column: Column, row: int) -> str:
    return column.unique_texts[column.codes.item(row)]


def _group_rows(
    cells: Cells, headers: Sequence[str], rows: Sequence[int]
) -> dict[tuple[str, ...], list[int]]:
    groups = defaultdict(list)
    columns = [cells[header] for header in headers]
    for row in rows:
        groups[tuple(column[row] for column in columns)].append(row)
    return groups


def _normalize_cells(table: Table) -> Cells:
    return {column.header: column.map_cells(_normalize_text).tolist() for column in table.columns}


def _normalize_text(text: str) -> str:
    """Return `text` in a form that does not depend on the program that saved the file."""
    try:
        return f"{float(text.replace(',', '.')):.12g}"
    except ValueError:
        return " ".join(text.split())


def _is_row_number(texts: Sequence[str]) -> bool:
    """Return whether `texts` count the rows, so that they change when a row is inserted."""
    return len(texts) >= MIN_ROW_NUMBER_COUNT and any(
        all(text == str(number) for number, text in enumerate(texts, start)) for start in (0, 1)
    )
