"""Detection of rows that are not measurements. Each result maps a row index to the reason."""

import re

import numpy as np

from hea_core.arrays import IntArray
from hea_core.tables.cells.headers import parse_element_header
from hea_core.tables.cells.text import quote_text
from hea_core.tables.cells.values import parse_value
from hea_core.tables.files.grid import CellGrid
from hea_core.tables.files.table import Column

_SUMMARY = re.compile(
    r"(?:grand |sub)?(?:totals?|sum|mean|average|avg|median|min(?:imum)?|max(?:imum)?|count"
    r"|std?\.? ?(?:dev)?|standard deviation)(?: values?)?[.: ]*",
    re.IGNORECASE,
)


def find_summary_rows(columns: list[Column]) -> dict[int, str]:
    """Find totals and averages by their label, because a mean composition also sums to 100."""
    row_errors = {}
    is_row_start = np.ones(len(columns[0].codes) if columns else 0, dtype=bool)
    for column in columns:
        if not is_row_start.any():
            break
        is_summary = is_row_start & column.map_cells(_SUMMARY.fullmatch, bool)
        if is_summary.mean() < 0.5:  # Otherwise these words are the column's data.
            for row in np.flatnonzero(is_summary).tolist():
                label = column.unique_texts[column.codes[row]]
                row_errors[row] = f"a summary row ({quote_text(label)})"
        is_row_start &= ~column.is_filled
    return row_errors


def find_repeated_headers(columns: list[Column], lines: IntArray) -> dict[int, str]:
    """Find repeated header rows. After a different header, the data rows are invalid too."""
    headers = {part.casefold() for column in columns for part in column.header_parts}
    same_counts, other_counts, number_counts = np.zeros((3, len(lines)), dtype=int)
    for column in columns:
        own_headers = {part.casefold() for part in column.header_parts}
        kinds = np.zeros(len(column.unique_texts), dtype=int)  # 1: own header; 2: other; 3: number.
        for code, text in enumerate(column.unique_texts):
            if text[:1].isdigit():
                kinds[code] = 3
            elif text.casefold() in own_headers:
                kinds[code] = 1
            elif text.casefold() in headers or (column.is_numeric and _is_label(text)):
                kinds[code] = 2
        same_counts += kinds[column.codes] == 1
        other_counts += kinds[column.codes] == 2
        number_counts += kinds[column.codes] == 3
    row_errors = {}
    start = None
    is_header = (same_counts + other_counts >= min(2, len(columns))) & (number_counts == 0)
    for row in np.flatnonzero(is_header).tolist():
        if start is not None:
            row_errors |= _mark_second_table(start, row, lines)
        start = row if other_counts[row] else None
        row_errors[row] = "a repeat of the header"
    return row_errors | ({} if start is None else _mark_second_table(start, len(lines), lines))


def find_overlong_rows(grid: CellGrid, start_row: int) -> dict[int, str]:
    """Find rows with more cells than the header, caused by an unquoted 1,250 or 'a, b'."""
    if not start_row or not grid.separator:
        return {}
    width = grid.field_counts[:start_row].max()
    body, is_overlong = grid.cells[start_row:], grid.field_counts[start_row:] > width
    if not is_overlong.any():
        return {}
    regular_rows = body[~is_overlong] if is_overlong.mean() < 0.5 else body
    is_last_numeric = Column.from_cells("", (), "", regular_rows[:, width - 1]).is_numeric
    row_errors = {}
    for row in np.flatnonzero(is_overlong).tolist():
        last, *extra = (parse_value(cell.strip()).kind for cell in body[row, width - 1 :])
        is_shifted = last != "blank" and (last != "text") != is_last_numeric
        if is_shifted or "number" in extra:
            row_errors[row] = (
                f"{grid.field_counts[start_row + row]} cells under {width} headers: "
                f"probably {grid.separator!r} inside a value that has no quotation marks"
            )
    return row_errors


def _is_label(text: str) -> bool:
    """Return whether `text` in a numeric column is a header, and not a note such as 'cracked'."""
    return bool(parse_element_header(text) or re.search(r"\w ?[(\[][^\d]+[)\]]$", text))


def _mark_second_table(start: int, end: int, lines: IntArray) -> dict[int, str]:
    reason = f"part of a second table, with other headers on line {lines[start]}"
    return dict.fromkeys(range(start, end), reason)
