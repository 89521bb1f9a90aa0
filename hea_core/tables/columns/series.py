"""Detection of numbered columns, such as HV1 to HV5, that are repeated readings of one property."""

import re
from dataclasses import dataclass

import numpy as np

from hea_core.arrays import FloatArray, IntArray
from hea_core.quantities import Quantity
from hea_core.tables.cells.headers import split_unit
from hea_core.tables.cells.known_properties import find_property_by_quantity
from hea_core.tables.cells.statistics import is_reading_word, parse_statistic
from hea_core.tables.cells.text import normalize_text, normalize_words
from hea_core.tables.cells.values import parse_value
from hea_core.tables.columns.header_rules import is_controllable
from hea_core.tables.files.table import SAMPLE_CELL_COUNT, Column

# Columns whose typical values differ by more than this fraction measure different things.
MAX_COLUMN_OFFSET = 0.1
# Under an unfamiliar header, the scatter in a row must be this far below that between rows.
MAX_SCATTER_RATIO = 1 / 3
MIN_COMPARED_ROWS = 5

# An integer that is not part of a decimal (HV0.5) or followed by a unit (2 h).
_INDEX = re.compile(r"(?<!\d)(?<!\d[.,])(\d{1,3})(?:st|nd|rd|th)?(?![.,]?\d|[^\W_]| ?[%°]| h\b)")
_INDENT = re.compile(r"(indent(ation)?|impression|reading)( no| nr)?")
_STAGE = re.compile(r"\b(after|pass(es)?|cycles?|days?|step|stage|phase|layer|zone|level)\b")


@dataclass(frozen=True, eq=False)
class Series:
    stem: str  # The common header without the index.
    columns: list[Column]


def find_series(columns: list[Column]) -> list[Series]:
    """Return the series among the numeric or empty `columns`.

    Except after a word such as 'Indent', the indices must count up without a gap, so that HV1,
    HV10 and HV30 remain loads.
    """
    members: dict[tuple[str, str, str], dict[int, Column]] = {}
    repeated_headers: dict[tuple[str, ...], list[Column]] = {}
    for column in columns:
        if not column.header_parts or parse_statistic(column.header):
            continue
        repeated_headers.setdefault((column.group_header, column.header_parts[-1]), []).append(
            column
        )
        header = _get_indexed_header(column)
        for match in _INDEX.finditer(header):
            prefix, suffix = header[: match.start()].rstrip(" _-#."), header[match.end() :]
            key = (prefix.casefold(), suffix.casefold(), column.group_header)
            members.setdefault(key, {})[int(match[1])] = column
    candidates = [
        Series(_remove_index(by_index), [by_index[index] for index in sorted(by_index)])
        for (prefix, _, _), by_index in members.items()
        if len(by_index) > 1 and (_INDENT.fullmatch(prefix) or _is_consecutive(sorted(by_index)))
    ]
    candidates += [
        Series(group[0].header, group)
        for group in repeated_headers.values()
        if len(group) > 1
        and len({column.header_parts for column in group}) == 1
        and columns.index(group[-1]) - columns.index(group[0]) == len(group) - 1
    ]
    series: list[Series] = []
    for candidate in candidates:
        is_taken = any(set(candidate.columns) & set(other.columns) for other in series)
        if not is_taken and _holds_readings(candidate):
            series.append(candidate)
    return series


def sample_numbers(columns: list[Column], rows: IntArray) -> FloatArray:
    """Return a (rows x columns) array of the numbers in `columns`, with NaN for other cells."""
    numbers = [[parse_value(c.unique_texts[i]).number for i in c.codes[rows]] for c in columns]
    return np.array(numbers, dtype=float).T


def sample_filled_rows(columns: list[Column]) -> IntArray:
    """Return evenly spaced indices of the rows in which at least two of `columns` are filled."""
    rows = np.flatnonzero(np.sum([column.is_filled for column in columns], axis=0) > 1)
    return rows[:: 1 + len(rows) // SAMPLE_CELL_COUNT]


def _get_indexed_header(column: Column) -> str:
    """Return the header. Under a heading, 'HV1' has been appended to it as if it were a unit."""
    last_part = normalize_text(column.header_parts[-1])
    is_vickers = re.fullmatch(r"(?i)hv[ _]?\d+", last_part)
    return last_part if is_vickers else normalize_text(column.header)[:200]


def _is_consecutive(indices: list[int]) -> bool:
    """Return whether the sorted `indices` have no gap and start at 1, or at 2 if 1 was removed."""
    has_start = indices[0] <= 1 or indices[:3] == [2, 3, 4]
    return has_start and indices[-1] - indices[0] == len(indices) - 1


def _remove_index(columns_by_index: dict[int, Column]) -> str:
    """Return the header of the series without the index at which its members differ."""
    first, second = (_get_indexed_header(columns_by_index[i]) for i in sorted(columns_by_index)[:2])
    pairs = zip(_INDEX.finditer(first), _INDEX.finditer(second), strict=False)
    match = next(a for a, b in pairs if int(a[1]) != int(b[1]))
    stem = f"{first[: match.start()].rstrip(' _-#.')} {first[match.end() :].lstrip(' _.')}"
    return re.sub(r" ?(\( \)|\[ \])| (?=[,)])", "", stem).strip(" ,")


def _holds_readings(series: Series) -> bool:
    """Return whether the header and the values of `series` fit repeated readings."""
    name, unit = split_unit(series.stem)
    first_column = series.columns[0]
    is_property = find_property_by_quantity(Quantity("", name, unit)) is not None
    if _STAGE.search(normalize_words(name)) or (is_controllable(first_column) and not is_property):
        return False
    if not any(column.sample_texts for column in series.columns):
        return False
    is_named = is_property or (is_reading_word(name) and bool(name or first_column.group_header))
    numbers = sample_numbers(series.columns, sample_filled_rows(series.columns))
    numbers = numbers[np.sum(~np.isnan(numbers), axis=1) > 1]
    if len(numbers) < MIN_COMPARED_ROWS:
        return is_named
    centers = np.nanmedian(numbers, axis=1)
    deviations = numbers - centers[:, None]
    # Only columns with enough values can show an offset.
    deviations = deviations[:, np.sum(~np.isnan(deviations), axis=0) >= MIN_COMPARED_ROWS]
    if deviations.shape[1] > 1:
        offsets = np.nanmedian(deviations, axis=0)
        scatter = np.nanmedian(np.abs(deviations - offsets))
        if np.ptp(offsets) > max(MAX_COLUMN_OFFSET * np.median(np.abs(centers)), 6 * scatter):
            return False
    row_std = np.median(np.nanstd(numbers, axis=1, ddof=1))
    return is_named or bool(0 < row_std < MAX_SCATTER_RATIO * centers.std())
