"""Validation and formatting of the test conditions that a prediction is requested for."""

import contextlib
import math
import re
from collections.abc import Mapping

import numpy as np

from hea_core.arrays import BoolArray
from hea_core.datasets.dataset import Dataset
from hea_core.errors import HeaError, ModelError
from hea_core.quantities import PROCESSING, TEMPERATURE, Quantity
from hea_core.tables.cells.categories import match_category
from hea_core.tables.cells.headers import TREATMENT_PATTERN
from hea_core.tables.cells.known_properties import TEST_TEMPERATURE, find_impossible_values
from hea_core.tables.cells.text import normalize_words
from hea_core.tables.cells.units import get_dimension
from hea_core.tables.presence_flags import (
    ABSENT,
    PRESENT,
    add_presence_flags,
    get_presence_key,
    is_presence_key,
)

MIN_DISTANT_TEMPERATURE_C = 200.0
TEMPERATURE_TOLERANCE_C = 25.0
RELATIVE_TOLERANCE = 0.025  # Of the measured range of any other numeric condition.


def list_categories(dataset: Dataset, key: str) -> list[str]:
    return sorted(set(dataset.samples.conditions[key].tolist()) - {""})


def resolve_conditions(
    dataset: Dataset, conditions: Mapping[str, float | str]
) -> dict[str, float | str]:
    """Return `conditions` with the keys and category spellings of `dataset`, or raise."""
    quantities, columns = dataset.condition_quantities, dataset.samples.conditions
    keys = {name.casefold(): key for key, q in quantities.items() for name in (q.name, key)}
    keys |= {q.label.casefold(): key for key, q in quantities.items()}
    # Without a test temperature, "temperature" refers to a sole 'Oxidation temperature' or similar.
    temperature_keys = [
        key
        for key, quantity in quantities.items()
        if quantity.unit == TEMPERATURE.unit
        and not re.search(TREATMENT_PATTERN, normalize_words(quantity.name))
    ]
    if len(temperature_keys) == 1:
        keys.setdefault(TEMPERATURE.key, temperature_keys[0])
    values: dict[str, float | str] = {}
    for name, value in conditions.items():
        if (key := keys.get(name.strip().casefold())) is None:
            names = ", ".join(map(repr, quantities))
            hint = f"expected one of {names}" if names else "the data has no conditions"
            raise ModelError(f"Unknown condition {name!r}; {hint}.")
        if columns[key].dtype == object:
            values[key] = _resolve_category(dataset, key, str(value))
        elif get_presence_key(key) in columns and str(value).strip().casefold() in ("", "none"):
            values[get_presence_key(key)] = ABSENT
        else:
            values[key] = _parse_number(key, value)
            validate_temperature(values[key], quantities[key].unit)
    return add_presence_flags(columns, values, is_partial=True)


def adapt_conditions(
    dataset: Dataset, conditions: Mapping[str, float | str]
) -> dict[str, float | str]:
    """Return every condition of `dataset`: from `conditions` where valid, else its default."""
    valid_conditions: dict[str, float | str] = {}
    for name, value in conditions.items():
        with contextlib.suppress(HeaError):
            resolve_conditions(dataset, {name: value})
            valid_conditions[name] = value
    return dataset.get_default_conditions(resolve_conditions(dataset, valid_conditions))


def match_conditions(dataset: Dataset, conditions: Mapping[str, float | str]) -> BoolArray:
    """Return which rows have the categories of `conditions`, and its numbers within tolerance."""
    mask = np.ones(len(dataset), dtype=bool)
    for key, value in conditions.items():
        column = dataset.samples.conditions[key]
        if isinstance(value, str):
            mask &= column == value
        elif key == TEMPERATURE.key:
            mask &= np.abs(column - value) <= TEMPERATURE_TOLERANCE_C
        else:
            span = np.nanmax(column) - np.nanmin(column)
            mask &= np.abs(column - value) <= RELATIVE_TOLERANCE * span
    return mask


def find_distant_temperature(dataset: Dataset, temperature: float) -> float | None:
    """Return the most often measured temperature that is far from `temperature`, if any is."""
    column = dataset.samples.conditions.get(TEMPERATURE.key, np.empty(0))
    is_distant = np.abs(column - temperature) >= MIN_DISTANT_TEMPERATURE_C
    values, counts = np.unique(column[is_distant], return_counts=True)
    return float(values[counts.argmax()]) if len(values) else None


def validate_temperature(value: float | str, unit: str) -> None:
    """Raise if `unit` is a unit of temperature and `value` is physically impossible in it."""
    if get_dimension(unit) == "temperature":
        reasons = find_impossible_values(np.array([float(value)]), unit, TEST_TEMPERATURE)
        for reason in reasons.values():
            raise ModelError(
                f"{reason[0].upper()}{reason[1:]}; expected {TEST_TEMPERATURE.minimum:g} to "
                f"{TEST_TEMPERATURE.maximum:g} °C."
            )


def _resolve_category(dataset: Dataset, key: str, value: str) -> str:
    categories = list_categories(dataset, key)
    category = match_category(value, categories, by_route=key == PROCESSING.key)
    if category in categories:
        return category
    raise ModelError(f"No row has {key} {value!r}. Measured: {', '.join(categories[:20])}.")


def _parse_number(key: str, value: float | str) -> float:
    try:
        number = float(value)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ModelError(f"The {key} must be a number, not {value!r}.")
    return number


def format_condition(quantity: Quantity, value: float | str) -> str:
    if isinstance(value, str):
        return f"{quantity.name}: {value}" if is_presence_key(quantity.key) else value
    if math.isnan(value):
        return ""
    amount = f"{value:g} {quantity.unit}".strip()
    return amount if quantity.key == TEMPERATURE.key else f"{quantity.name} {amount}"


def format_conditions(dataset: Dataset, conditions: Mapping[str, float | str]) -> str:
    """Return `conditions` as text, for example '1000 °C, cast'."""
    quantities = dataset.condition_quantities
    absent_keys = {key for key in conditions if conditions.get(get_presence_key(key)) == ABSENT}
    return ", ".join(
        format_condition(quantities[key], value)
        for key, value in conditions.items()
        if key not in absent_keys and not (is_presence_key(key) and value == PRESENT)
    )
