"""Selection and reading of the target: one column or, in a long layout, a subset of its rows."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hea_core.arrays import BoolArray, FloatArray
from hea_core.chemistry.alloys import Alloys
from hea_core.chemistry.elements import INTERSTITIALS
from hea_core.errors import TableError
from hea_core.quantities import Quantity
from hea_core.tables.cells.headers import split_unit
from hea_core.tables.cells.known_properties import (
    HARDNESS,
    KNOWN_PROPERTIES,
    find_impossible_values,
    find_property_by_name,
    find_property_by_quantity,
)
from hea_core.tables.cells.text import is_blank, normalize_words, quote_text
from hea_core.tables.cells.units import parse_unit
from hea_core.tables.cells.values import parse_value
from hea_core.tables.choices import TableChoices
from hea_core.tables.columns.header_rules import (
    DERIVED_PATTERN,
    IDENTIFIER_PATTERN,
    is_controllable,
    is_outcome,
)
from hea_core.tables.columns.numbers import (
    UNIT_PATTERN,
    convert_to_common_unit,
    find_most_common_unit,
    get_name_and_unit,
    read_adjacent_units,
    read_numbers,
    read_units,
)
from hea_core.tables.columns.roles import ColumnRoles
from hea_core.tables.files.table import Column, Table

_VALUE_PATTERN = r"^((property|measured|numeric) ?)?(values?|results?|measurement)\b"
_PROPERTY_PATTERN = (
    r"^(propert(y|ies)|quantity|parameter|measurement|measure|variable|attribute|metric)"
    r"( ?(name|type))?$"
)
_COORDINATE_PATTERN = r"^[xyz]( mm)?$"
# Compression tests are commonly stopped at this strain, in percent, before the specimen breaks.
STOPPED_STRAIN_PERCENT = 50
MIN_STOPPED_TESTS = 3
MAX_FACTOR_LEVELS = 12
MIN_CERAMIC_INTERSTITIAL_FRACTION = 0.25


@dataclass(frozen=True, eq=False)
class LongLayout:
    """A table layout with one column of property names and one column of values."""

    value_column: Column
    names: np.ndarray  # The property of each row, in its most common spelling.
    counts: Counter[str]  # The number of rows with a value, by property name.
    name_column: Column


@dataclass(frozen=True, eq=False)
class ParsedTarget:
    column: Column
    quantity: Quantity
    values: FloatArray  # NaN in rows without a value.
    has_value: BoolArray
    problems: np.ndarray
    remarks: np.ndarray
    notes: list[str]
    variants: np.ndarray | None  # The property of each row, if several are pooled.
    censoring: NDArray[np.int8]  # 1 for a lower bound, -1 for an upper bound, 0 if exact.
    units: np.ndarray  # The unit that each value was written in; empty if it is the header's.
    name_column: Column | None = None  # Set only for a long layout.
    # The number and sample SD of the readings behind each value; NaN if unknown.
    reading_counts: FloatArray | None = None
    reading_stds: FloatArray | None = None
    columns: tuple[Column, ...] = ()  # The readings, mean, SD and count, if the table has them.


def detect_long_layout(table: Table, roles: ColumnRoles) -> LongLayout | None:
    """Return the long layout of `table`, or None if each property has its own column."""
    columns = [column for column in table.columns if column not in roles.composition]
    value_column = next(
        (c for c in columns if c.is_numeric and c.matches_header(_VALUE_PATTERN)), None
    )
    if value_column is None:
        return None
    columns = [column for column in columns if column.sample_texts and not column.is_numeric]
    candidates = [c for c in columns if c.matches_header(_PROPERTY_PATTERN)] or [
        c
        for c in columns
        if len(c.unique_texts) < 300 and c.compute_match_fraction(find_property_by_name) >= 0.3
    ]
    # A column headed 'Name' holds property names if the values have a unit column.
    if not candidates and _read_value_units(table, value_column) is not None:
        name_columns = (c for c in columns if c.matches_header("^name$"))
        candidates = [c for c in name_columns if 2 * len(c.unique_texts) <= len(table)]
    if not candidates:
        return None
    column = candidates[0]
    keys = column.map_cells(lambda text: "" if is_blank(text) else _compute_property_key(text))
    spellings: dict[str, str] = {"": ""}
    for (key, text), _ in Counter(zip(keys, column.texts, strict=True)).most_common():
        spellings.setdefault(key, text)
    names = np.array([spellings[key] for key in keys], dtype=object)
    counts = Counter(names[value_column.is_filled & (names != "")].tolist())
    return LongLayout(value_column, names, counts, column) if counts else None


def _compute_property_key(name: str) -> str:
    """Return one key for the synonyms of a property: yield stress, yield strength and YS."""
    key = re.sub(r"\bys\b", "yield strength", normalize_words(name))
    return re.sub(r"\b(yield|proof|ultimate|tensile|compressive) stress\b", r"\1 strength", key)


def rank_target_candidates(
    table: Table, roles: ColumnRoles, layout: LongLayout | None
) -> tuple[str, ...]:
    """Return the headers and property names that can be the target, the most probable first."""
    # A column 'y' is a coordinate only if there is also a column 'x'.
    has_x_coordinate = any(column.matches_header(r"^x( mm)?$") for column in table.columns)

    def compute_sort_key(column: Column) -> tuple[object, ...]:
        group = roles.get_measured_columns(column)
        name, unit = (group.name, group.unit) if group else split_unit(column.header)
        known_property = find_property_by_quantity(Quantity("", name, unit))
        # Mostly negative values indicate a descriptor that is only named after the property.
        if column.compute_match_fraction(lambda text: parse_value(text).number < 0) >= 0.5:
            known_property = None
        order = KNOWN_PROPERTIES.index(known_property) if known_property else len(KNOWN_PROPERTIES)
        return (
            (column.matches_header(IDENTIFIER_PATTERN) and not (known_property or group))
            or (has_x_coordinate and column.matches_header(_COORDINATE_PATTERN)),
            bool(re.search(DERIVED_PATTERN, normalize_words(name if group else column.header))),
            max(order, 1),  # Hardness and yield strength tie; the row count decides.
            is_controllable(column) and not is_outcome(column),
            not known_property and _has_few_round_levels(column),
            # A mean ranks above single measurements.
            not (group and (group.readings or group.spread)),
            bool(known_property) and not column.matches_header(r"\b(mean|average|avg)\b"),
            -int(column.is_filled.sum()) if known_property else -table.columns.index(column),
        )

    numeric_columns = [c for c in table.columns if c.is_numeric and roles.get_role(c) == "ignored"]
    secondary_columns = {c for g in roles.measured for c in g.columns if c is not g.primary}
    secondary_columns |= {*roles.alternative_columns, *filter(None, [roles.reading_index])}
    numeric_columns = [column for column in numeric_columns if column not in secondary_columns]
    numeric_columns += [g.primary for g in roles.measured if not g.primary.sample_texts]
    numeric_columns.sort(key=compute_sort_key)
    if layout is None:
        return tuple(column.header for column in numeric_columns)
    names = [name for name, _ in layout.counts.most_common()]
    headers = [column.header for column in numeric_columns if column is not layout.value_column]
    return tuple(dict.fromkeys(names + headers))


def _has_few_round_levels(column: Column) -> bool:
    levels = {parse_value(text).number for text in set(column.sample_texts)}
    is_round = (level % 5 == 0 or float(f"{level:.2g}") == level for level in levels)
    return len(levels) <= min(len(column.sample_texts) / 2, MAX_FACTOR_LEVELS) and all(is_round)


def read_target(
    table: Table,
    name: str,
    layout: LongLayout | None,
    choices: TableChoices,
    quantity: Quantity | None = None,
) -> ParsedTarget:
    """Read the target `name`, which is a header or a property name in `layout`.

    Args:
        quantity: The name and unit of a column whose own header does not determine them.
    """
    column = table.find_column(name)
    if layout is not None and column in (None, layout.value_column):
        return _read_long_layout_target(table, layout, name, column is not None, choices)
    assert column is not None
    title, unit = get_name_and_unit(column, choices)
    quantity = quantity or Quantity(column.header, title, unit or _get_group_unit(column))
    units = read_adjacent_units(column, table)
    rows = np.ones(len(table), dtype=bool)
    return _read_target_values(table, column, rows, quantity, units, choices)


def require_target(table: Table, name: str | None, targets: tuple[str, ...]) -> str:
    """Return `name` as `table` spells it, or the first of `targets` if `name` is None.

    Raises:
        TableError: `name` matches no numeric column or property.
    """
    if name is None:
        if not targets:
            raise TableError("There is no column of measured numbers beside the composition.")
        return targets[0]
    column = table.find_column(name)
    if column is not None and column.compute_match_fraction(
        lambda text: parse_value(text).kind != "text"
    ):
        return column.header
    key = normalize_words(name)
    matches = [target for target in targets if normalize_words(target) == key]
    matches = matches or [t for t in targets if normalize_words(split_unit(t)[0]) == key]
    if column is None and len(matches) == 1:
        return matches[0]
    if column is None and _compute_property_key(name) in map(_compute_property_key, targets):
        return name
    problem = f"There is no column {quote_text(name)}"
    if column is not None:
        problem = (
            f"{quote_text(name)} {'does not hold numbers' if column.sample_texts else 'is empty'}"
        )
    options = ", ".join(map(quote_text, targets[:12]))
    raise TableError(f"{problem}. " + (f"The target could be {options}." if targets else ""))


def _read_long_layout_target(
    table: Table, layout: LongLayout, name: str, is_pooled: bool, choices: TableChoices
) -> ParsedTarget:
    """Read the rows of `layout` that measure the property `name`.

    If `is_pooled`, read the most frequent property and all whose names contain it instead.
    """
    key = _compute_property_key(name)
    synonyms = (other for other in layout.counts if _compute_property_key(other) == key)
    primary_name = layout.counts.most_common(1)[0][0] if is_pooled else next(synonyms, name)
    title, unit = split_unit(primary_name)
    selected_names = {primary_name}
    if is_pooled:
        padded_key = f" {_compute_property_key(title)} "
        selected_names |= {
            other for other in layout.counts if padded_key in f" {_compute_property_key(other)} "
        }
    rows = np.array([property_name in selected_names for property_name in layout.names])
    units_by_name = {other: parse_unit(split_unit(other)[1]) for other in selected_names}
    units = np.array([units_by_name.get(other, "") for other in layout.names], dtype=object)
    if (row_units := _read_value_units(table, layout.value_column)) is not None:
        units = np.where(row_units == "", units, row_units)
    unit = choices.units.get(name) or find_most_common_unit(units, rows) or unit
    quantity = Quantity(name, title, unit or get_name_and_unit(layout.value_column, choices)[1])
    target = _read_target_values(table, layout.value_column, rows, quantity, units, choices)
    target = replace(target, name_column=layout.name_column)
    for row in np.flatnonzero(~rows & layout.value_column.is_filled):
        property_name = layout.names[row]
        label = quote_text(property_name) if property_name else "no named property"
        target.problems[row] = f"measures {label}, not {title}"
    if len(selected_names) < len(layout.counts):
        target.notes.append(
            f"The table holds one property per row. The target is {quote_text(title)}; "
            f"any other name in {quote_text(layout.name_column.header)} can be the target instead."
        )
    if len(selected_names) == 1:
        return target
    target.notes.append(
        f"{len(selected_names)} names include {quote_text(title)}, and their rows are pooled."
    )
    return replace(target, variants=layout.names)


def _read_target_values(
    table: Table,
    column: Column,
    rows: BoolArray,
    quantity: Quantity,
    row_units: np.ndarray | None,
    choices: TableChoices,
) -> ParsedTarget:
    is_data = ~np.isin(np.arange(len(table)), list(table.row_errors))
    numbers = read_numbers(
        column.mask_rows(rows & is_data), table, choices.decimal, keep_bounds=True
    )
    is_number = numbers.kinds == "number"
    units = numbers.units
    if row_units is not None:
        units = np.where(units == "", row_units, units)
    unit = quantity.unit or find_most_common_unit(units, is_number)
    quantity = Quantity(quantity.key, _capitalize_name(quantity.name), unit)
    is_hardness = find_property_by_quantity(quantity) is HARDNESS
    values, mismatches = convert_to_common_unit(
        numbers.values, units, unit, is_hardness=is_hardness
    )
    problems = np.where(mismatches == "", numbers.problems, "the value " + mismatches)
    problems[numbers.kinds == "blank"] = f"no value for {quantity.name}"
    distinct_units = set(units[is_number].tolist()) - {""}
    if len(distinct_units) > 1 and not get_name_and_unit(column, choices)[1]:
        is_unitless = is_number & (units == "")
        problems[is_unitless] = (
            f"the value has no unit, and others are in {' or '.join(sorted(distinct_units))}"
        )
        values[is_unitless] = np.nan
    remarks = numbers.remarks.copy()
    is_converted = ~np.isnan(values) & (units != "") & (units != unit)
    remarks[is_converted] = "converted from " + units[is_converted]
    has_value = column.is_filled & (rows | ~is_data)
    notes = list(numbers.notes)
    if not unit and find_property_by_quantity(quantity):
        notes.append(f"{quote_text(quantity.key)} has no unit, so its range is not checked.")
    censoring = numbers.censoring
    if not censoring.any() and _has_stopped_tests(quantity, values):
        censoring = (values >= STOPPED_STRAIN_PERCENT).astype(np.int8)
        notes.append(
            f"Compressive strains of {STOPPED_STRAIN_PERCENT}% or more are taken as stopped tests, "
            f"and so as lower bounds ({censoring.sum():,} rows)."
        )
    return ParsedTarget(
        column, quantity, values, has_value, problems, remarks, notes, None, censoring, units
    )


def _has_stopped_tests(quantity: Quantity, values: FloatArray) -> bool:
    """Return whether several compressive strains equal `STOPPED_STRAIN_PERCENT` exactly."""
    name = normalize_words(quantity.name)
    is_strain = "compress" in name and re.search("strain|ductility|plasticity", name)
    stopped_count = np.count_nonzero(values == STOPPED_STRAIN_PERCENT)
    return bool(is_strain and quantity.unit == "%" and stopped_count >= MIN_STOPPED_TESTS)


def _read_value_units(table: Table, value_column: Column) -> np.ndarray | None:
    """Return the units in an adjacent unit column, or else in any non-temperature one."""
    if (adjacent_units := read_adjacent_units(value_column, table)) is not None:
        return adjacent_units
    columns = (
        c
        for c in table.columns
        if c.matches_header(UNIT_PATTERN) and not c.matches_header(r"^t\b|^temp")
    )
    return next((read_units(column) for column in columns if not column.is_numeric), None)


def _get_group_unit(column: Column) -> str:
    """Return the unit of a group header, such as 'Strength (MPa)' above 'Yield' and 'Ultimate'."""
    name, unit = split_unit(column.group_header)
    return parse_unit(unit) if find_property_by_name(name) else ""


def _capitalize_name(name: str) -> str:
    """Capitalize a word such as 'hardness', but not a symbol such as 'σy' or 'dH'."""
    return name[0].upper() + name[1:] if re.match("[a-z]{4}", name) else name


def find_range_violations(target: ParsedTarget, alloys: Alloys) -> dict[int, str]:
    """Return a message, by row, for each `target` value that is physically impossible."""
    known_property = find_property_by_quantity(target.quantity)
    if known_property is None:
        return {}
    is_interstitial = [element in INTERSTITIALS for element in alloys.elements]
    is_ceramic = (
        alloys.fractions[:, is_interstitial].sum(axis=1) >= MIN_CERAMIC_INTERSTITIAL_FRACTION
    )
    return find_impossible_values(target.values, target.quantity.unit, known_property, is_ceramic)
