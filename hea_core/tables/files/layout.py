"""Detection of the table in a sheet that may also contain titles, notes and totals."""

import itertools
import re
from collections import Counter
from dataclasses import replace

import numpy as np

from hea_core.arrays import BoolArray
from hea_core.errors import TableError
from hea_core.tables.cells.formulas import is_formula_like, parse_alloy_elements
from hea_core.tables.cells.headers import ALLOY_PATTERN, TREATMENT_PATTERN, is_unit
from hea_core.tables.cells.known_properties import find_property_by_name
from hea_core.tables.cells.text import is_blank, normalize_words
from hea_core.tables.cells.units import get_dimension
from hea_core.tables.cells.values import parse_value
from hea_core.tables.files.grid import CellGrid
from hea_core.tables.files.invalid_rows import (
    find_overlong_rows,
    find_repeated_headers,
    find_summary_rows,
)
from hea_core.tables.files.table import Column, Table
from hea_core.tables.limits import MAX_ROWS, build_limit_error

MAX_HEADER_SEARCH_ROWS = 100
LOOKAHEAD_ROW_COUNT = 30
MAX_HEADER_LINES = 4
MAX_EXAMPLE_ROWS = 2

_TIME_OR_TEMPERATURE = re.compile(r"(t|temp|temperature|time|duration)\b")
_GENERIC_HEADER = re.compile(r"mean|av(g|erage)|s(t)?d(ev)?|err(or)?|value|min|max|exp|calc|rt")


def extract_table(grid: CellGrid) -> Table:
    if not len(grid.cells):
        raise TableError("The file is empty.")
    row_count = MAX_HEADER_SEARCH_ROWS + LOOKAHEAD_ROW_COUNT
    top_rows = [[cell.strip() for cell in row] for row in grid.cells[:row_count]]
    first, end = _find_header_rows(top_rows)
    body, lines = grid.cells[end:], grid.line_numbers[end:]
    if not len(body):
        raise TableError("The file has no rows of data under its header.")
    headers = _build_headers(top_rows[first:end], body.shape[1])
    columns = [Column.from_cells(*h, cells) for h, cells in zip(headers, body.T, strict=True)]
    columns = [column for column in columns if column.header_parts or column.is_filled.any()]
    named_columns = [column for column in columns if column.header_parts] or columns
    cell_counts = sum((c.is_filled for c in named_columns), np.zeros(len(body), dtype=int))
    row_errors = find_overlong_rows(grid, end) | find_summary_rows(columns)
    row_errors |= find_repeated_headers(named_columns, lines)
    captions = {f"line {grid.line_numbers[i]}": " ".join(top_rows[i]).strip() for i in range(first)}
    captions |= _find_annotations(columns, cell_counts, lines)
    if np.count_nonzero(cell_counts) > MAX_ROWS:
        raise build_limit_error("rows")
    table = Table(tuple(columns), lines, row_errors, captions, grid.separator)
    table = _drop_empty_rows(table, cell_counts > 0)
    return replace(table, encoding=grid.encoding, hidden_lines=grid.hidden_lines)


def _find_header_rows(top_rows: list[list[str]]) -> tuple[int, int]:
    """Return the start and stop indices of the header rows, which are equal if there are none."""
    kinds = np.array([[_classify_cell(cell) for cell in row] for row in top_rows])
    _mark_reading_numbers(top_rows, kinds)
    is_label, is_data = kinds == "label", kinds == "data"
    used_columns = np.flatnonzero((kinds != "blank").any(axis=0))
    if len(used_columns) == 1 and any(is_formula_like(row[used_columns[0]]) for row in top_rows):
        return _find_list_header([row[used_columns[0]] for row in top_rows])

    def score_row(row: int) -> int:
        """Return the number of labels above data in `row`, minus its number of data cells."""
        below = slice(row + 1, row + 1 + LOOKAHEAD_ROW_COUNT)
        is_above_data = is_data[below].sum(axis=0) > is_label[below].sum(axis=0) // 2
        return int(np.sum(is_label[row] & is_above_data) - np.sum(is_data[row]))

    # At most three dense data rows may precede the header.
    dense_rows = np.flatnonzero(is_data.sum(axis=1) >= max(is_data.sum(axis=1).max() * 0.6, 2))
    last = min(MAX_HEADER_SEARCH_ROWS, len(top_rows), *dense_rows[3:4])
    best = max(range(last), key=lambda row: (score_row(row), is_label[row].sum(), -row))
    if score_row(best) <= 0:
        is_header = (is_label[0] & is_data[1:].any(axis=0)).any()  # As in: Alloy, 25, 800.
        return (0, 0) if is_data[0].any() and not is_header else (0, 1)

    # In a template, instructions and example rows precede the header of the main data.
    has_data = is_data.any(axis=1)
    for row in range(best + 2, last):
        example_count = int(has_data[best:row].sum())
        if (
            0 < example_count <= MAX_EXAMPLE_ROWS
            and not has_data[row]
            and has_data[row:].sum() >= 3 * example_count
            and score_row(row) >= max(score_row(best) - 1, 2)
            and is_label[row].sum() >= is_label[best].sum() - 1
            and not _has_common_labels(top_rows[row], top_rows[best])
        ):
            best = row

    first, end = best, best + 1
    is_above_data = is_label[best] & is_data[end : end + LOOKAHEAD_ROW_COUNT].any(axis=0)
    while end < len(top_rows) and end - first < MAX_HEADER_LINES - 1:
        below = slice(end, end + LOOKAHEAD_ROW_COUNT)
        is_subheader = is_label[end] & (is_data[below].sum(axis=0) > is_label[below].sum(axis=0))
        has_units = any(is_unit(cell) for cell in top_rows[end] if cell != "-")
        has_subheaders = (is_subheader & ~is_above_data).any() or is_subheader.sum() > 1
        if is_data[end].any() or not (has_units or has_subheaders):
            break
        end += 1
    while first and end - first < MAX_HEADER_LINES:
        is_comment = top_rows[first - 1][0].startswith("# ")
        if is_comment or not _is_header_row(kinds[first - 1], kinds[first:end]):
            break
        first -= 1
    return first, end


def _mark_reading_numbers(top_rows: list[list[str]], kinds: np.ndarray) -> None:
    """Change `kinds` to "label" for a row 1, 2, 3 that numbers the columns under one heading."""
    for row in range(1, len(top_rows)):
        columns = np.flatnonzero(kinds[row] == "data")
        numbers = [top_rows[row][column] for column in columns]
        if len(columns) < 2:
            continue
        is_numbering = numbers == [str(number) for number in range(1, len(columns) + 1)]
        heading = kinds[row - 1, columns[0] : columns[-1] + 1]
        if is_numbering and heading[0] == "label" and (heading[1:] == "blank").all():
            kinds[row, columns] = "label"
        return


def _has_common_labels(row: list[str], other: list[str]) -> bool:
    """Return whether two header rows overlap, as those of two consecutive tables do."""
    return 3 * len(set(row) & set(other) - {""}) >= len(set(row) - {""})


def _find_list_header(cells: list[str]) -> tuple[int, int]:
    """Return the header range of a one-column list. Only a known keyword marks a header."""
    leading = itertools.takewhile(lambda cell: not is_formula_like(cell), cells)
    pattern = f"{ALLOY_PATTERN}|name|sample|candidate"
    rows = [row for row, cell in enumerate(leading) if re.search(pattern, normalize_words(cell))]
    return (rows[-1], rows[-1] + 1) if rows else (0, 0)


def _classify_cell(cell: str) -> str:
    if is_blank(cell):
        return "blank"
    value = parse_value(cell)
    if value.kind == "text":
        return "data" if not cell.islower() and parse_alloy_elements(cell) else "label"
    # 'RT' and '800 °C' occur more often as headers than as the only content of a data row.
    return "label" if get_dimension(value.unit) == "temperature" else "data"


def _is_header_row(row: np.ndarray, header: np.ndarray) -> bool:
    """Return whether `row` is part of the `header` below it, and not a title or metadata."""
    labels = np.flatnonzero(row == "label")
    named_columns = np.flatnonzero((header != "blank").any(axis=0))
    if (row == "data").any() or not len(labels):
        return False
    return bool(len(labels) > 1 or labels[0] > named_columns[0])


def _build_headers(rows: list[list[str]], width: int) -> list[tuple[str, tuple[str, ...], str]]:
    """Return each column's unique header, its header cells and its group header."""
    part_lists = [tuple(dict.fromkeys(row[i] for row in rows if row[i])) for i in range(width)]
    groups, group = [], ""
    for index in range(width):
        top_cell = len(rows) > 1 and rows[0][index]
        is_grouped = any(
            row[index] and row[index] != top_cell and not is_unit(row[index]) for row in rows[1:]
        )
        group = (top_cell or group) if is_grouped else ""
        groups.append(group or "")
    names = [_compose_header(*pair, False) for pair in zip(part_lists, groups, strict=True)]
    duplicates = {name for name, count in Counter(names).items() if count > 1}
    headers: list[str] = []
    for index, (parts, group, name) in enumerate(zip(part_lists, groups, names, strict=True)):
        letters = _format_column_letters(index)
        header = _compose_header(parts, group, name in duplicates) or f"Column {letters}"
        while header in headers:
            header = f"{letters}: {header}"
        headers.append(header)
    return list(zip(headers, part_lists, groups, strict=True))


def _compose_header(parts: tuple[str, ...], group: str, is_duplicate: bool) -> str:
    if not parts:
        return ""
    labels = [part for part in parts[1:] if not is_unit(part)]
    units = [part.strip("()[]") for part in parts[1:] if is_unit(part) and not is_blank(part)]
    name = labels[-1] if labels else parts[0]
    is_generic = _GENERIC_HEADER.fullmatch(normalize_words(name)) or name[0].isdigit()
    is_treatment = re.search(TREATMENT_PATTERN, normalize_words(group))
    joined_name, is_continuation = f"{group} {name}", labels and name[0].islower()
    if is_treatment and _TIME_OR_TEMPERATURE.match(normalize_words(name)):
        name = joined_name
    elif group and (is_generic or is_duplicate):
        name = f"{name}, {group}"
    elif is_continuation and find_property_by_name(joined_name) != find_property_by_name(name):
        name = joined_name  # One header, wrapped over two lines.
    needs_unit = units and not name.endswith(f"({units[0]})")
    return " ".join((f"{name} ({units[0]})" if needs_unit else name).split())


def _format_column_letters(index: int) -> str:
    prefix = _format_column_letters(index // 26 - 1) if index >= 26 else ""
    return prefix + chr(ord("A") + index % 26)


def _find_annotations(
    columns: list[Column], cell_counts: np.ndarray, lines: np.ndarray
) -> dict[str, str]:
    """Return footnotes and the notes in columns without a header, which may state the basis."""
    notes = {}
    is_single_cell = cell_counts <= 1
    for column in columns:
        is_margin = not column.header_parts and column.is_filled.mean() < 0.5
        rows = np.flatnonzero(column.is_filled & (is_single_cell | is_margin))
        for row in itertools.chain(rows[:10], rows[-10:]):
            text = column.unique_texts[column.codes[row]]
            if len(text.split()) > 2 and _classify_cell(text) == "label":
                notes[f"line {lines[row]}"] = text
    return notes


def _drop_empty_rows(table: Table, is_nonempty: BoolArray) -> Table:
    if not is_nonempty.any():
        raise TableError("The file has no rows of data under its header.")
    if is_nonempty.all():
        return table
    indices = np.cumsum(is_nonempty) - 1
    columns = tuple(replace(column, codes=column.codes[is_nonempty]) for column in table.columns)
    errors = {int(indices[row]): text for row, text in table.row_errors.items() if is_nonempty[row]}
    return Table(columns, table.line_numbers[is_nonempty], errors, table.captions, table.separator)
