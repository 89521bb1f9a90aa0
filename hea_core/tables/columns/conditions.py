"""Conversion of condition, source and ignored columns to arrays."""

import re
from dataclasses import dataclass, field, replace

import numpy as np

from hea_core.arrays import BoolArray, FloatArray
from hea_core.chemistry.alloys import Alloys
from hea_core.chemistry.descriptors import DESCRIPTORS
from hea_core.errors import TableError
from hea_core.quantities import PROCESSING, TEMPERATURE, Quantity
from hea_core.tables.cells.categories import OTHER_ROUTE, classify_route, compute_spelling_key
from hea_core.tables.cells.known_properties import TEST_TEMPERATURE, find_impossible_values
from hea_core.tables.cells.text import is_blank, is_unavailable, is_unreadable, quote_text
from hea_core.tables.cells.units import convert_units, get_dimension
from hea_core.tables.choices import TableChoices
from hea_core.tables.columns.blanks import find_blank_question
from hea_core.tables.columns.numbers import (
    convert_to_common_unit,
    find_most_common_unit,
    get_name_and_unit,
    read_adjacent_units,
    read_numbers,
)
from hea_core.tables.columns.roles import ColumnRoles
from hea_core.tables.columns.temperature_units import resolve_temperature_unit
from hea_core.tables.columns.variation import MIN_CONSISTENT_FRACTION
from hea_core.tables.files.table import Column, Table
from hea_core.tables.presence_flags import ABSENT, compute_presence_flags, get_presence_key
from hea_core.tables.questions import AmbiguousDecimalMarkError, ReadingQuestion
from hea_core.tables.row_labels import label_rows

UNTREATED_CATEGORY = "none"
MAX_UNGROUPED_SPELLINGS = 30
MIN_GROUPED_SPELLINGS = 12  # Above this, text is also grouped if few rows share a spelling.

# Text such as 'as-cast' in a column of treatment temperatures or times.
_UNTREATED = re.compile(r"as[ -]\w+|cast|ac|untreated|not? ?(\w+ed)?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class ParsedConditions:
    values: dict[str, np.ndarray]
    quantities: dict[str, Quantity]
    problems: np.ndarray
    units: dict[str, str]  # The input unit of each numeric column, by header.
    notes: list[str]
    questions: list[ReadingQuestion] = field(default_factory=list)
    routes: dict[str, str] = field(default_factory=dict)  # By processing text.
    headers: set[str] = field(default_factory=set)  # Columns matched to a reference dataset.

    @classmethod
    def create_empty(cls, table: Table) -> ParsedConditions:
        return cls({}, {}, np.full(len(table), "", dtype=object), {}, [])


def read_conditions(
    table: Table, roles: ColumnRoles, choices: TableChoices, rows: BoolArray, alloys: Alloys
) -> ParsedConditions:
    """Read the condition columns. `rows` masks the rows with a composition and a target value."""
    conditions = ParsedConditions.create_empty(table)
    has_multiple_sources = len(set(read_sources(roles.source, len(table))[rows]) - {""}) > 1
    for column in roles.conditions:
        name, unit = get_name_and_unit(column, choices)
        quantity = Quantity(_build_condition_key(column.header), name, unit)
        if column is roles.processing:
            quantity = PROCESSING
            conditions.routes.update(_group_routes(column, rows, choices, conditions.notes))
            values = column.map_cells(lambda text: conditions.routes.get(text, ""))
        elif not column.is_numeric:
            quantity = Quantity(quantity.key, name)
            values = read_categories(column)
        else:
            quantity = TEMPERATURE if column is roles.temperature else quantity
            values = read_numeric_condition(column, table, choices, quantity, conditions)
            quantity = replace(quantity, unit=quantity.unit or conditions.units[column.header])
        # In a literature compilation, a blank means "not reported".
        if not has_multiple_sources and _has_untreated_state(values, rows, alloys):
            fill_untreated_category(values, column)
            conditions.notes.append(
                f"Blank cells of {quote_text(column.header)} are a category of their own, "
                f"'{UNTREATED_CATEGORY}'."
            )
        conditions.values[quantity.key], conditions.quantities[quantity.key] = values, quantity
        add_blank_question(column, table, choices, quantity, conditions, rows)
    return _add_presence_flags(conditions, rows & (conditions.problems == ""))


def add_blank_question(
    column: Column,
    table: Table,
    choices: TableChoices,
    quantity: Quantity,
    conditions: ParsedConditions,
    rows: BoolArray,
) -> None:
    """Append a question to `conditions` if the meaning of blanks in `column` is ambiguous."""
    if column.header not in choices.blanks:
        celsius = conditions.values[quantity.key] if quantity == TEMPERATURE else None
        if question := find_blank_question(table, column, rows, celsius):
            conditions.questions.append(question)


def _has_untreated_state(values: np.ndarray, rows: BoolArray, alloys: Alloys) -> bool:
    """Return whether most rows with blank `values` are of alloys that also have a filled row.

    Such a blank means "untreated". A blank for all rows of an alloy means "not reported".
    """
    if values.dtype != object or not (is_empty := values[rows] == "").any():
        return False
    labels = label_rows(list(alloys.fractions[rows].T))
    return bool(np.isin(labels[is_empty], labels[~is_empty]).mean() >= MIN_CONSISTENT_FRACTION)


def fill_untreated_category(values: np.ndarray, column: Column) -> None:
    """Set blank `values` to `UNTREATED_CATEGORY` in place, except for error cells of `column`."""
    values[(values == "") & ~column.map_cells(is_unreadable, bool)] = UNTREATED_CATEGORY


def _add_presence_flags(conditions: ParsedConditions, rows: BoolArray) -> ParsedConditions:
    """Return `conditions` with a flag for each numeric condition that is partly blank in `rows`."""
    values, quantities = {}, {}
    for key, column in conditions.values.items():
        values[key], quantities[key] = column, conditions.quantities[key]
        if column.dtype == object or key == TEMPERATURE.key:
            continue
        if 0 < (blank_count := np.isnan(column[rows]).sum()) < rows.sum():
            flag_key, name = get_presence_key(key), quantities[key].name
            values[flag_key] = compute_presence_flags(column)
            quantities[flag_key] = Quantity(flag_key, get_presence_key(name))
            conditions.notes.append(
                f"{quote_text(name)} is blank in {blank_count:,} rows, which are modelled as a "
                f"state of their own: {quote_text(quantities[flag_key].name)} is '{ABSENT}' there."
            )
    return replace(conditions, values=values, quantities=quantities)


def _group_routes(
    column: Column, rows: BoolArray, choices: TableChoices, notes: list[str]
) -> dict[str, str]:
    """Map each text in `column` to its route. Only free text is classified automatically."""
    spellings = read_categories(column)
    routes: dict[str, str] = dict(
        zip(column.texts[column.is_filled], spellings[column.is_filled], strict=True)
    )
    spelling_count = len(set(spellings[rows].tolist()) - {""})
    filled_count = np.count_nonzero(rows & column.is_filled)
    is_sparse = spelling_count > max(filled_count / 2, MIN_GROUPED_SPELLINGS)
    if spelling_count > MAX_UNGROUPED_SPELLINGS or is_sparse:
        classified_routes = {text: classify_route(text) for text in routes}
        row_routes = [classified_routes[text] for text in column.texts[rows & column.is_filled]]
        if 2 * row_routes.count(OTHER_ROUTE) < len(row_routes):
            routes = classified_routes
            notes.append(
                f"The {spelling_count} spellings in {quote_text(column.header)} are grouped into "
                f"routes: {', '.join(sorted(set(row_routes)))}."
            )
    route_overrides = {compute_spelling_key(text): route for text, route in choices.routes.items()}
    keys = set(map(compute_spelling_key, routes))
    if unknown_texts := [text for text in choices.routes if compute_spelling_key(text) not in keys]:
        notes.append(f"A route is given for {quote_text(unknown_texts[0])}, which no row has.")
    return {
        text: route_overrides.get(compute_spelling_key(text), route)
        for text, route in routes.items()
    }


def read_categories(column: Column) -> np.ndarray:
    """Return each cell in its most common spelling, so that 'CR + A' and 'cr+a' are equal."""
    keys = [compute_spelling_key(text) for text in column.unique_texts]
    spellings: dict[str, str] = {}
    counts = np.bincount(column.codes, minlength=len(keys))
    for code in np.argsort(-counts, kind="stable").tolist():
        text = column.unique_texts[code]
        spellings.setdefault(keys[code], "" if is_blank(text) else " ".join(text.split()))
    return np.array([spellings[key] for key in keys], dtype=object)[column.codes]


def read_sources(column: Column | None, row_count: int) -> np.ndarray:
    """Return the publication of each row, without any DOI prefix; empty if `column` is None."""
    if column is None:
        return np.full(row_count, "", dtype=object)
    prefix = re.compile(r"^(?:https?://)?(?:dx\.)?doi(?:\.org/|: ?)", re.IGNORECASE)
    return column.map_cells(lambda text: "" if is_blank(text) else prefix.sub("", text))


def read_ignored_column(column: Column, table: Table, choices: TableChoices) -> np.ndarray:
    """Return the values of a column that is not a model input. Invalid numbers become NaN."""
    if not column.is_numeric:
        return read_categories(column)
    try:
        numbers = read_numbers(column, table, choices.decimal)
    except AmbiguousDecimalMarkError:
        return column.texts
    unit = get_name_and_unit(column, choices)[1]
    unit = unit or find_most_common_unit(numbers.units, column.is_filled)
    return convert_to_common_unit(numbers.values, numbers.units, unit)[0]


def _build_condition_key(header: str) -> str:
    """Return `header`, with a suffix if it collides with the key of a built-in feature."""
    reserved_keys = (*DESCRIPTORS, TEMPERATURE.key, PROCESSING.key)
    return f"{header} (column)" if header in reserved_keys or header.startswith("x_") else header


def read_numeric_condition(
    column: Column,
    table: Table,
    choices: TableChoices,
    quantity: Quantity,
    conditions: ParsedConditions,
    default_unit: str = "",
) -> FloatArray:
    """Return `column` in the unit of `quantity`; add its unit, notes and problems to `conditions`.

    Args:
        default_unit: The unit of a test temperature whose unit cannot be inferred.
    """
    numbers = read_numbers(column, table, choices.decimal)
    conditions.notes.extend(numbers.notes)
    unit = get_name_and_unit(column, choices)[1]
    units = numbers.units
    if (adjacent_units := read_adjacent_units(column, table)) is not None:
        most_common_unit = find_most_common_unit(adjacent_units, column.is_filled)
        # Any other dimension means that the unit column belongs to another value column.
        if get_dimension(most_common_unit) == "temperature":
            units, unit = np.where(units == "", adjacent_units, units), unit or most_common_unit
    if quantity == TEMPERATURE:
        unitless_values = np.where(units == "", numbers.values, np.nan)
        unitless_values[list(table.row_errors)] = np.nan  # Skip summary rows such as means.
        unit = resolve_temperature_unit(
            column, unit, unitless_values, conditions.notes, default_unit
        )
    unit = conditions.units[column.header] = unit or find_most_common_unit(units, column.is_filled)
    values, mismatches = convert_to_common_unit(numbers.values, units, unit)
    problems = np.where(mismatches == "", numbers.problems, "the value " + mismatches)
    if quantity != TEMPERATURE and (problems != "").any():
        problems[column.map_cells(_UNTREATED.fullmatch, bool)] = ""
    if not column.is_filled.all():
        # A blank means room temperature or "not applied", but an error such as #N/A is invalid.
        is_unknown = column.map_cells(is_unreadable, bool) & ~column.is_filled
        if quantity == TEMPERATURE:
            is_unknown |= column.map_cells(
                lambda text: is_unavailable(text) and text.lower() != "nan", bool
            )
        problems[is_unknown] = [
            f"{quote_text(text)} is not a value" for text in column.texts[is_unknown]
        ]
    if get_dimension(unit) == "temperature" and choices.check_values:
        for row, reason in find_impossible_values(values, unit, TEST_TEMPERATURE).items():
            problems[row] = reason
    if unit and quantity.unit:
        if get_dimension(unit) != get_dimension(quantity.unit):
            raise TableError(
                f"{quote_text(column.header)} is in {unit}, but the model's data has it in "
                f"{quantity.unit}. Give it in {quantity.unit}."
            )
        converted = convert_units(values, unit, quantity.unit)
        values = converted.round(6) if get_dimension(unit) == "temperature" else converted
    rows = problems != ""
    conditions.problems[rows] = f"{column.header}: " + problems[rows]
    return values
