"""Conversion of a column to numbers in one unit, with an error message for each invalid cell."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hea_core.arrays import BoolArray, FloatArray
from hea_core.tables.cells.headers import is_basis, split_unit
from hea_core.tables.cells.text import is_blank, quote_text
from hea_core.tables.cells.units import convert_units, parse_unit
from hea_core.tables.cells.values import (
    MAX_MAGNITUDE,
    ParsedValue,
    describe_non_numeric_value,
    parse_value,
)
from hea_core.tables.choices import DecimalMark, TableChoices
from hea_core.tables.files.table import Column, Table
from hea_core.tables.questions import AmbiguousDecimalMarkError

# A reading of an ambiguous number, such as "1,250", is plausible within this factor of the rest.
MAX_MAGNITUDE_RATIO = 5
MAX_AMBIGUOUS_FRACTION = 0.05
UNIT_PATTERN = r"^(\w+ )?(units?|scale)\b"


@dataclass(frozen=True, eq=False)
class ParsedNumbers:
    values: FloatArray  # NaN where the cell is not a number.
    kinds: np.ndarray
    units: np.ndarray  # As written in each cell.
    problems: np.ndarray  # Empty for numbers and blanks.
    remarks: np.ndarray
    notes: tuple[str, ...]
    censoring: NDArray[np.int8]  # 1 for a lower bound, -1 for an upper bound, 0 if exact.


def read_numbers(
    column: Column, table: Table, decimal: DecimalMark | None, *, keep_bounds: bool = False
) -> ParsedNumbers:
    """Parse `column`. With `keep_bounds`, a cell such as >50 is a censored number.

    Raises:
        DecimalNeededError: The decimal mark of numbers such as 1,250 cannot be inferred.
    """
    allows_thousands_point = table.separator != "," or (decimal or table.decimal_mark) == ","
    texts = column.unique_texts
    values = np.array([_parse_plain_float(text, allows_thousands_point) for text in texts])
    parsed_cells = {int(i): parse_value(texts[i]) for i in np.flatnonzero(np.isnan(values))}
    kinds = np.full(len(values), "number", dtype=object)
    units, error_messages, cell_notes = np.full((3, len(values)), "", dtype=object)
    censoring = np.zeros(len(values), dtype=np.int8)
    for code, value in parsed_cells.items():
        kinds[code], units[code], cell_notes[code] = value.kind, value.unit, value.note
        if value.kind == "number":
            values[code] = value.number
        elif value.kind == "bound" and keep_bounds:
            kinds[code], values[code], censoring[code] = "number", value.number, value.censoring
        elif value.kind != "blank":
            error_messages[code] = describe_non_numeric_value(texts[code], value.kind)

    notes = []
    for mark in ",." if allows_thousands_point else ",":
        codes = [
            code
            for code, value in parsed_cells.items()
            if value.ambiguous_mark == mark and kinds[code] == "number"
        ]
        if not codes:
            continue
        decimal_mark = decimal or _infer_decimal_mark(column, table, values, parsed_cells, codes)
        if not decimal_mark:
            error_messages[codes] = [
                _describe_ambiguity(texts[code], values[code]) for code in codes
            ]
            values[codes] = np.nan
            _check_ambiguous_fraction(column, table, codes, error_messages)
        elif "," in (mark, decimal_mark):
            if decimal_mark != mark:
                values[codes] = np.round(1000 * values[codes])
            example = f"{quote_text(texts[codes[0]])} is read as {values[codes[0]]:g}"
            notes.append(f"In {quote_text(column.header)}, {example}.")
    rows = column.codes
    return ParsedNumbers(
        values[rows],
        kinds[rows],
        units[rows],
        error_messages[rows],
        cell_notes[rows],
        tuple(notes),
        censoring[rows],
    )


def convert_to_common_unit(
    values: FloatArray, units: np.ndarray, target_unit: str, *, is_hardness: bool = False
) -> tuple[FloatArray, np.ndarray]:
    """Return `values` in `target_unit`, and a message for each value that cannot be converted.

    An empty entry of `units` means `target_unit`. HV is converted only if `is_hardness`.
    """
    values, error_messages = values.copy(), np.full(len(values), "", dtype=object)
    for unit in set(units.tolist()) - {"", target_unit}:
        rows = (units == unit) & ~np.isnan(values)
        values[rows] = convert_units(values[rows], unit, target_unit)
        if "HV" in (unit, target_unit) and not is_hardness:
            values[rows] = np.nan
        error_messages[rows & np.isnan(values)] = (
            f"is in {unit}, unlike the rest ({target_unit or 'no unit'})"
        )
    return values, error_messages


def find_most_common_unit(units: np.ndarray, rows: BoolArray) -> str:
    counts = Counter(units[rows & (units != "")].tolist())
    return counts.most_common(1)[0][0] if counts else ""


def read_units(column: Column) -> np.ndarray:
    return column.map_cells(lambda text: "" if is_blank(text) else parse_unit(text) or text)


def read_adjacent_units(column: Column, table: Table) -> np.ndarray | None:
    """Return the unit of each row from a unit column adjacent to `column`, or None.

    A unit column on the left is skipped if it directly follows another numeric column.
    """
    index = table.columns.index(column)
    adjacent_columns = table.columns[index + 1 : index + 2]
    if index > 1 and not table.columns[index - 2].is_numeric:
        adjacent_columns += (table.columns[index - 1],)
    unit_columns = (
        other
        for other in adjacent_columns
        if other.matches_header(UNIT_PATTERN) and not other.compute_match_fraction(is_basis)
    )
    return next((read_units(other) for other in unit_columns if not other.is_numeric), None)


def _parse_plain_float(text: str, allows_thousands_point: bool) -> float:
    """Parse an unambiguous number quickly. Return NaN if `text` requires `parse_value`."""
    if "_" in text or (allows_thousands_point and text[-4:-3] == "." and text[0] != "0"):
        return math.nan
    try:
        number = float(text)
    except ValueError:
        return math.nan
    return number if abs(number) < MAX_MAGNITUDE else math.nan


def _infer_decimal_mark(
    column: Column,
    table: Table,
    values: FloatArray,
    parsed_cells: dict[int, ParsedValue],
    codes: list[int],
) -> str:
    """Return the decimal mark for the ambiguous cells `codes`, or "" if it is undetermined.

    The evidence, in order: marks in `column`, magnitudes in `column`, marks in `table`.
    """
    marks = {value.decimal_mark for value in parsed_cells.values()} - {""}
    plain_texts = (
        text for code, text in enumerate(column.unique_texts) if code not in parsed_cells
    )
    # A workbook's numeric cells always use a point, so they are no evidence for its text cells.
    if table.separator and any("." in text for text in plain_texts):
        marks.add(".")
    if len(marks) == 1:
        return marks.pop()
    mark = parsed_cells[codes[0]].ambiguous_mark
    magnitudes = np.abs(
        np.delete(values, [code for code, v in parsed_cells.items() if v.ambiguous_mark])
    )
    if len(magnitudes := magnitudes[magnitudes > 0]):
        decimal_value = float(np.median(np.abs(values[codes])))
        low, high = magnitudes.min() / MAX_MAGNITUDE_RATIO, magnitudes.max() * MAX_MAGNITUDE_RATIO
        is_decimal_in_range = low <= decimal_value <= high
        is_thousands_in_range = low <= 1000 * decimal_value <= high
        if is_decimal_in_range != is_thousands_in_range:
            return mark if is_decimal_in_range else ",.".replace(mark, "")
    if table.separator or table.decimal_mark == ",":
        return table.decimal_mark
    return "." if mark == "." else ""


def _describe_ambiguity(text: str, value: float) -> str:
    return f"{quote_text(text)} is ambiguous: it could be {value:g} or {1000 * value:g}"


def _check_ambiguous_fraction(
    column: Column, table: Table, codes: list[int], error_messages: np.ndarray
) -> None:
    """Raise DecimalNeededError if the cells `codes` exceed `MAX_AMBIGUOUS_FRACTION` of `column`."""
    rows = np.flatnonzero(np.isin(column.codes, codes))
    if len(rows) > MAX_AMBIGUOUS_FRACTION * column.is_filled.sum():
        raise AmbiguousDecimalMarkError(
            f"Line {table.line_numbers[rows[0]]}, {quote_text(column.header)}: "
            f"{error_messages[column.codes[rows[0]]]}. Say whether the decimal mark is a point "
            "or a comma, or write the numbers without a thousands separator.",
            options=("--decimal",),
            row=int(table.line_numbers[rows[0]]),
        )


def get_name_and_unit(column: Column, choices: TableChoices) -> tuple[str, str]:
    """Split the header of `column` into a name and a unit; `choices.units` overrides the unit."""
    name, unit = split_unit(column.header)
    unit_override = choices.units.get(column.header)
    return name, unit if unit_override is None else parse_unit(unit_override) or unit_override
