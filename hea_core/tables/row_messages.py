"""Arrays with one message for each row, where an empty string means no message."""

import numpy as np

from hea_core.tables.files.table import Table


def build_row_messages(messages_by_row: dict[int, str], table: Table) -> np.ndarray:
    """Return `messages_by_row` as an array with one entry for each row of `table`."""
    column = np.full(len(table), "", dtype=object)
    column[list(messages_by_row)] = list(messages_by_row.values())
    return column


def coalesce_texts(*columns: np.ndarray) -> np.ndarray:
    """Return the first non-empty text of each row in `columns`."""
    result = columns[0]
    for column in columns[1:]:
        result = np.where(result == "", column, result)
    return result


def join_remarks(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Concatenate `first` and `second` row by row, with a semicolon if both are non-empty."""
    has_both = (first != "") & (second != "")
    result = np.where(first == "", second, first)
    result[has_both] = first[has_both] + "; " + second[has_both]
    return result
