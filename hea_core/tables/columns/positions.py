"""The pair of columns that gives each row's position on a wafer."""

import re
from dataclasses import dataclass

import numpy as np

from hea_core.arrays import BoolArray, FloatArray
from hea_core.tables.cells.text import normalize_words
from hea_core.tables.choices import TableChoices
from hea_core.tables.columns.conditions import read_ignored_column
from hea_core.tables.columns.roles import ColumnRoles
from hea_core.tables.files.table import Column, Table

MIN_POSITION_COUNT = 9
MAX_FITTED_ROWS = 500
# Relative to the standard deviation of an element's amount. It allows for rounded amounts.
MAX_VARIABLE_RESIDUAL = 0.02

_MILLIMETRES_BY_UNIT = frozendict({"nm": 1e-6, "µm": 1e-3, "mm": 1.0, "cm": 10.0, "in": 25.4})
_UNITS_BY_WORD = frozendict(
    {"nm": "nm", "mm": "mm", "cm": "cm", "inch": "in"}
    | dict.fromkeys(("um", "μm", "micron", "microns"), "µm")
)
_POSITION_WORD = r"pos|position|coord|coordinate|location|wafer|stage|spot"
_COMPOUND_WORD = re.compile(rf"\b(?:([xy])({_POSITION_WORD})|({_POSITION_WORD})([xy]))\b")


@dataclass(frozen=True)
class CoordinateHeader:
    axis: str  # "x" or "y".
    unit: str  # Empty if the header states none.
    is_explicit: bool  # The header has a length unit or a word such as 'position'.


def parse_coordinate_header(header: str) -> CoordinateHeader | None:
    """Parse headers such as x, 'X (mm)', pos_x and 'Wafer Y position', or return None."""
    words = _COMPOUND_WORD.sub(r"\1\3 \2\4", normalize_words(header)).split()
    axes = [word for word in words if word in ("x", "y")]
    units = [_UNITS_BY_WORD[word] for word in words if word in _UNITS_BY_WORD]
    other_words = set(words) - {*axes, *_UNITS_BY_WORD, "in", "on"}
    if len(axes) != 1 or not all(re.fullmatch(_POSITION_WORD, word) for word in other_words):
        return None
    if not units and words[-1] == "in":
        units = ["in"]
    return CoordinateHeader(axes[0], "".join(units[:1]), bool(units or other_words))


def read_positions(
    table: Table, roles: ColumnRoles, choices: TableChoices, rows: BoolArray, fractions: FloatArray
) -> tuple[FloatArray | None, str]:
    """Return the (rows x 2) positions, or None if `table` has none, and their length unit.

    Args:
        rows: A mask of the rows to read.
        fractions: The atomic fractions of those rows.
    """
    candidates: dict[str, list[tuple[Column, CoordinateHeader]]] = {"x": [], "y": []}
    for column in table.columns:
        # This excludes the composition (with yttrium), the target and the conditions.
        is_unused = column.header in roles.exclusion_reasons and column.header not in choices.roles
        if is_unused and column.is_numeric and (header := parse_coordinate_header(column.header)):
            candidates[header.axis].append((column, header))
    if not all(candidates.values()):
        return None, ""
    pair = [max(items, key=lambda item: item[1].is_explicit) for items in candidates.values()]
    coordinates = [read_ignored_column(column, table, choices)[rows] for column, _ in pair]
    if any(values.dtype == object for values in coordinates):
        return None, ""
    positions = np.column_stack(coordinates)
    x_unit, y_unit = (header.unit for _, header in pair)
    if x_unit and y_unit:
        positions[:, 1] *= _MILLIMETRES_BY_UNIT[y_unit] / _MILLIMETRES_BY_UNIT[x_unit]
    is_known = np.isfinite(positions).all(axis=1)
    positions[~is_known] = np.nan
    if len(np.unique(positions[is_known], axis=0)) < MIN_POSITION_COUNT:
        return None, ""
    for (_, header), values in zip(pair, positions[is_known].T, strict=True):
        if not header.is_explicit and _is_composition_variable(values, fractions[is_known]):
            return None, ""
    return positions, x_unit or y_unit


def _is_composition_variable(values: FloatArray, fractions: FloatArray) -> bool:
    """Return whether `values` can be the x of a formula such as AlxCoCrFeNi or (MoNb)100-xWx.

    Such an x is an element's amount divided by a weighted sum of amounts.
    """
    if values.min() < 0:
        return False
    if values.max() <= 1:
        return True
    stride = 1 + len(values) // MAX_FITTED_ROWS
    values, fractions = values[::stride], fractions[::stride]
    design = values[:, None] * fractions
    residuals = fractions - design @ np.linalg.lstsq(design, fractions)[0]
    errors = np.sqrt(np.mean(residuals**2, axis=0))
    return bool((errors < MAX_VARIABLE_RESIDUAL * fractions.std(axis=0)).any())
