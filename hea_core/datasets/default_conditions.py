"""Default values for the conditions that the user does not specify."""

from collections.abc import Mapping

import numpy as np

from hea_core.arrays import BoolArray, FloatArray
from hea_core.quantities import ROOM_TEMPERATURE_RANGE_C, TEMPERATURE
from hea_core.tables.presence_flags import add_presence_flags, get_presence_key
from hea_core.tables.row_labels import is_missing, label_rows

type ConditionColumns = Mapping[str, np.ndarray]
type ConditionValues = dict[str, float | str]


def is_room_temperature(celsius: FloatArray | float) -> BoolArray | np.bool:
    minimum, maximum = ROOM_TEMPERATURE_RANGE_C
    return np.logical_and(celsius >= minimum, celsius <= maximum)


def complete_conditions(
    columns: ConditionColumns, fixed_values: Mapping[str, float | str]
) -> ConditionValues:
    """Extend `fixed_values` to the measured combination that is closest to the overall default.

    The overall default is each condition's mode if some row has all of those together, and
    otherwise the most frequent combination.
    """
    modes = {
        key: _compute_mode(known_values)
        for key, column in columns.items()
        if len(known_values := column[~is_missing(column)])
    }
    if not modes:
        return dict(fixed_values)
    rows = np.ones(len(next(iter(columns.values()))), dtype=bool)
    defaults = modes
    if not (_count_matches(columns, modes) == len(modes)).any():
        defaults = _select_combination(columns, rows, modes)
    fixed_values = add_presence_flags(columns, fixed_values, is_partial=True)
    for key in (key for key in modes if key in fixed_values):
        column, value = columns[key], fixed_values[key]
        matches = rows & (column == value)
        if key == TEMPERATURE.key and is_room_temperature(float(value)):
            matches = rows & is_room_temperature(column)
        # Use the nearest value: an unmeasured annealing temperature still needs an annealing time.
        if not matches.any() and column.dtype != object and key != TEMPERATURE.key:
            distances = np.where(rows, np.abs(column - float(value)), np.nan)
            matches = distances == np.fmin.reduce(distances)
        rows = matches if matches.any() else rows
    if not rows.all():
        free_defaults = {key: value for key, value in defaults.items() if key not in fixed_values}
        match_counts = _count_matches(columns, free_defaults)
        rows &= _find_complete_rows(columns, rows)
        rows &= match_counts == match_counts[rows].max()
        defaults = _select_combination(columns, rows, defaults)
    return defaults | dict(fixed_values)


def find_constant_conditions(columns: ConditionColumns) -> ConditionValues:
    """Return the conditions that have one value in every row."""
    return {
        key: column.item(0)
        for key, column in columns.items()
        if len(column) and (column == column[0]).all() and not is_missing(column[:1])[0]
    }


def _compute_mode(values: np.ndarray) -> float | str:
    unique_values, counts = np.unique(values, return_counts=True)
    # Break a tie, as in a continuous series, with the median of the modes.
    modes: list[float | str] = unique_values[counts == counts.max()].tolist()
    return modes[(len(modes) - 1) // 2]


def _count_matches(columns: ConditionColumns, values: ConditionValues) -> np.ndarray:
    counts = np.zeros(len(next(iter(columns.values()))), dtype=int)
    for key, value in values.items():
        counts += columns[key] == value
    return counts


def _find_complete_rows(columns: ConditionColumns, rows: BoolArray) -> BoolArray:
    """Return those of `rows` that have the fewest unknown conditions."""
    unknown_counts = np.zeros(len(rows), dtype=int)
    for key, column in columns.items():
        if get_presence_key(key) not in columns:
            unknown_counts += is_missing(column)
    return rows & (unknown_counts == unknown_counts[rows].min())


def _select_combination(
    columns: ConditionColumns, rows: BoolArray, fallback: ConditionValues
) -> ConditionValues:
    """Return the most frequent combination in `rows`, with `fallback` for its unknown values."""
    indices = np.flatnonzero(_find_complete_rows(columns, rows))
    labels = label_rows([column[indices] for column in columns.values()])
    row = indices[np.argmax(labels == _compute_mode(labels))]
    return {
        key: value if is_missing(columns[key][row : row + 1])[0] else columns[key].item(row)
        for key, value in fallback.items()
    }
