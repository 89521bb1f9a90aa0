"""Matching the columns of a table to the conditions of an existing dataset."""

import functools
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from hea_core.arrays import BoolArray
from hea_core.datasets.choices import ReadingChoices
from hea_core.datasets.dataset import Dataset
from hea_core.quantities import PROCESSING, TEMPERATURE, Quantity
from hea_core.tables.cells.categories import compute_spelling_key, match_category
from hea_core.tables.cells.headers import split_unit
from hea_core.tables.cells.text import normalize_words, quote_text
from hea_core.tables.choices import Role
from hea_core.tables.columns.conditions import (
    UNTREATED_CATEGORY,
    ParsedConditions,
    add_blank_question,
    fill_untreated_category,
    read_categories,
    read_numeric_condition,
)
from hea_core.tables.columns.roles import ColumnRoles
from hea_core.tables.files.table import Column, Table
from hea_core.tables.presence_flags import compute_presence_flags, get_presence_key


def add_dataset_roles(choices: ReadingChoices, reference_dataset: Dataset | None) -> ReadingChoices:
    """Return `choices` with the roles and composition kind of `reference_dataset` as defaults."""
    if reference_dataset is None:
        return choices
    roles: dict[str, Role] = dict.fromkeys(reference_dataset.condition_quantities, "condition")
    if reference_dataset.reading_stds is None:  # A role would remove it from its series.
        roles[reference_dataset.quantity.key] = "ignored"
    kind = choices.composition_kind or reference_dataset.composition_kind
    return replace(choices, roles=roles | dict(choices.roles), composition_kind=kind)


def read_matching_conditions(
    dataset: Dataset, table: Table, roles: ColumnRoles, choices: ReadingChoices, rows: BoolArray
) -> ParsedConditions:
    """Read the conditions of `dataset` that `table` has, in the dataset's units and categories."""
    conditions = ParsedConditions.create_empty(table)
    unused_columns = list(roles.conditions)
    for key, quantity in dataset.condition_quantities.items():
        if (column := _find_condition_column(quantity, table, roles)) is None:
            continue
        unused_columns = [other for other in unused_columns if other is not column]
        dataset_values = dataset.samples.conditions[key]
        if dataset_values.dtype == object:
            categories = sorted(set(dataset_values.tolist()) - {""})
            values = _match_categories(column, categories, dataset.routes, quantity)
            if UNTREATED_CATEGORY in categories:
                fill_untreated_category(values, column)
            conditions.values[key] = values
            if new_categories := sorted(set(values[rows].tolist()) - {"", *categories}):
                names = ", ".join(map(quote_text, new_categories[:5]))
                conditions.notes.append(
                    f"No measured row has {quantity.name} {names}. "
                    f"Measured: {', '.join(categories[:20])}."
                )
        else:
            # Default to °C only if the dataset's file used it; a kelvin user may omit the unit.
            default_unit = TEMPERATURE.unit if dataset.has_celsius_input else ""
            validating_choices = replace(choices, check_values=True)
            conditions.values[key] = read_numeric_condition(
                column, table, validating_choices, quantity, conditions, default_unit
            )
            if (flag_key := get_presence_key(key)) in dataset.condition_quantities:
                conditions.values[flag_key] = compute_presence_flags(conditions.values[key])
                conditions.quantities[flag_key] = dataset.condition_quantities[flag_key]
        conditions.quantities[key] = quantity
        conditions.headers.add(column.header)
        add_blank_question(column, table, choices, quantity, conditions, rows)
    conditions.notes.extend(
        f"The model was trained without {quote_text(column.header)}, so that column has no effect."
        for column in unused_columns
    )
    return conditions


def find_unused_columns(
    table: Table, roles: ColumnRoles, conditions: ParsedConditions, target: Column | None
) -> dict[str, str]:
    """Return an exclusion reason, by header, for each non-empty column that has no role."""
    used_columns = [target, *roles.composition, *roles.conditions]
    return {
        column.header: "not an input"
        for column in table.columns
        if column.sample_texts
        and column not in used_columns
        and column.header not in conditions.headers
    }


def _match_categories(
    column: Column, categories: list[str], routes: Mapping[str, str], quantity: Quantity
) -> np.ndarray:
    """Return the cells of `column`, each replaced by its match in `categories` if it has one."""
    is_processing = quantity == PROCESSING
    routes_by_key = {
        compute_spelling_key(text): route for text, route in routes.items() if is_processing
    }

    @functools.cache
    def match_text(text: str) -> str:
        if not text or text in categories:
            return text
        route = routes_by_key.get(compute_spelling_key(text))
        return route or match_category(text, categories, by_route=is_processing)

    return np.array([match_text(text) for text in read_categories(column)], dtype=object)


def _find_condition_column(quantity: Quantity, table: Table, roles: ColumnRoles) -> Column | None:
    """Find the column for `quantity` by role or header, or else by its name without the unit."""
    role_columns = {TEMPERATURE: roles.temperature, PROCESSING: roles.processing}
    name = normalize_words(quantity.name)
    name_matches = (c for c in table.columns if normalize_words(split_unit(c.header)[0]) == name)
    column = role_columns[quantity] if quantity in role_columns else table.find_column(quantity.key)
    return column or next(name_matches, None)
