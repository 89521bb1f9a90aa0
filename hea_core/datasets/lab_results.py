"""New measurements, read as any other table is and converted to the dataset that they join."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
lazy import pandas as pd

from hea_core.arrays import BoolArray, FloatArray
from hea_core.chemistry.alloys import Basis
from hea_core.chemistry.formula import parse_formula
from hea_core.datasets.added_measurements import Measurement, append_measurements
from hea_core.datasets.choices import ReadingChoices
from hea_core.datasets.composition_pairs import get_composition_pair
from hea_core.datasets.conditions import list_categories, validate_temperature
from hea_core.datasets.dataset import Dataset
from hea_core.datasets.default_conditions import find_constant_conditions
from hea_core.datasets.design_points import DesignPoint
from hea_core.datasets.reading import read_measurements
from hea_core.errors import TableError
from hea_core.export import serialize_csv
from hea_core.quantities import PROCESSING, TEMPERATURE, Quantity
from hea_core.tables.cells.categories import match_category
from hea_core.tables.cells.known_properties import HARDNESS, find_property_by_quantity
from hea_core.tables.cells.text import normalize_words
from hea_core.tables.cells.units import convert_units
from hea_core.tables.columns.roles import describe_excluded_columns
from hea_core.tables.input_file import InputFile
from hea_core.tables.presence_flags import ABSENT, get_presence_key
from hea_core.tables.row_labels import FRACTION_DECIMALS, is_missing, label_rows
from hea_core.tables.table_selection import select_table

FORMULA_HEADER = "Formula"
MAX_RESULTS = 2000

Conditions = Mapping[str, float | str]


@dataclass(frozen=True)
class LabResults:
    measurements: tuple[Measurement, ...]
    notes: tuple[str, ...]  # Excluded rows and assumptions.


def build_results_template(dataset: Dataset, points: Sequence[DesignPoint]) -> pd.DataFrame:
    """Return a table of `points` with an empty result column, for `read_results` to read."""
    keys = [key for key in dataset.get_default_conditions() if not _is_presence_flag(dataset, key)]
    rows = []
    for point in points:
        conditions_in_dataset = {
            key: value
            for key, value in point.conditions.items()
            if key in dataset.samples.conditions
        }
        conditions = _drop_absent(dataset.get_default_conditions(conditions_in_dataset))
        rows.append([point.formula, *map(conditions.get, keys), None])
    headers = [_get_condition_header(dataset, key) for key in keys]
    return pd.DataFrame(rows, columns=[FORMULA_HEADER, *headers, dataset.quantity.label])


def find_result_columns(source: InputFile, dataset: Dataset) -> tuple[tuple[str, ...], str | None]:
    """Return the headers that could hold results, and the one that names the target, if any."""
    headers = select_table(source, ReadingChoices(), requires_target=False).targets
    if not headers:
        raise TableError(f"{source.name} has no column of results yet.")
    names = (dataset.quantity.key, dataset.quantity.label, dataset.quantity.name)
    return headers, next((name for name in names if name in headers), None)


def read_result_table(
    source: InputFile,
    header: str | None,
    dataset: Dataset,
    conditions: Conditions,
    basis: Basis | None,
    added: Sequence[Measurement],
    unreviewed_datasets: Sequence[Dataset] = (),
) -> LabResults:
    """Call `read_results`, with the target's column and the default conditions where not given."""
    if header is None:
        headers, header = find_result_columns(source, dataset)
        if header is None:
            raise TableError(
                f"{source.name} has no column {dataset.quantity.key!r}. Set `column` to the one "
                f"that holds the results: {', '.join(map(repr, headers))}."
            )
    default_conditions = dataset.get_default_conditions(conditions)
    return read_results(
        source,
        header,
        dataset,
        default_conditions,
        basis,
        added=added,
        unreviewed_datasets=unreviewed_datasets,
    )


def read_results(
    source: InputFile,
    header: str,
    dataset: Dataset,
    default_conditions: Conditions,
    basis: Basis | None = None,
    *,
    added: Sequence[Measurement] = (),
    unreviewed_datasets: Sequence[Dataset] = (),
) -> LabResults:
    """Read the results under `header`, in the dataset's unit, without those already present.

    Args:
        default_conditions: The values of conditions that the table does not give.
        added: The study's added results, some of which cleaning may have removed from `dataset`.
        unreviewed_datasets: The study's file before exclusions and corrections. Results that
            equal one of their rows are skipped too.
    """
    reading = read_measurements(
        source, ReadingChoices(basis=basis, target=header), reference_dataset=dataset
    )
    table = reading.table
    results, target = reading.dataset, dataset.quantity
    if len(results) > MAX_RESULTS:
        raise TableError(
            f"{len(results):,} results exceed the limit of {MAX_RESULTS:,} added at once. "
            "Put them in the data file instead."
        )
    unit = results.quantity.unit or target.unit
    values = convert_results(results.target, results.quantity, target)

    rejected_rows = np.flatnonzero(~reading.is_usable & reading.target.has_value)
    notes = [
        f"Line {table.line_numbers[row]} is left out: {reading.problems[row]}."
        for row in rejected_rows
    ]
    notes += [f"Converted from {unit} to {target.unit}."] * (unit != (target.unit or unit))
    row_conditions = [_get_row_conditions(results, row) for row in range(len(results))]
    default_conditions = find_constant_conditions(dataset.samples.conditions) | dict(
        default_conditions
    )
    notes += [
        f"{dataset.condition_quantities[key].label} is taken as {value} where it is not given."
        for key, value in default_conditions.items()
        if any(key not in conditions for conditions in row_conditions)
        and get_presence_key(key) not in results.samples.conditions
    ]
    notes += [*reading.conditions.notes, *(question.text for question in reading.questions)]
    notes += describe_excluded_columns(reading.roles.exclusion_reasons)
    notes += _describe_composition_kind(results, dataset)
    measurements = [
        replace(
            _build_measurement(results, row, dataset, unit),
            value=value,
            conditions=_drop_absent({**default_conditions, **row_conditions[row]}),
        )
        for row, value in enumerate(values.tolist())
    ]
    is_present = _find_present(append_measurements(dataset, added), measurements)
    is_skipped = is_present.copy()
    for unreviewed_dataset in unreviewed_datasets:
        is_skipped |= _find_present(unreviewed_dataset, measurements)
    if is_skipped.all():
        suffix = "" if is_present.all() else ", or was corrected or excluded"
        raise TableError(f"Every one of these results is already in the data{suffix}.")
    notes += [
        f"Line {line} is left out: it is already in the data." for line in results.lines[is_present]
    ]
    notes += [
        f"Line {line} is left out: the study's file has it, and it was corrected or excluded."
        for line in results.lines[is_skipped & ~is_present]
    ]
    return LabResults(tuple(itertools.compress(measurements, ~is_skipped)), tuple(notes))


def convert_results(values: FloatArray, quantity: Quantity, target: Quantity) -> FloatArray:
    """Return `values` of `quantity` in the unit of `target`. Raise if the properties differ."""
    header, unit = quantity.key, quantity.unit or target.unit
    converted_values = convert_units(values, unit, target.unit or unit)
    # A Vickers number is a pressure, but 400 HV is no strength of 3,923 MPa.
    is_from_hardness = unit == "HV" and target.unit not in ("", "HV")
    if np.isnan(converted_values[~np.isnan(values)]).any() or (
        is_from_hardness and find_property_by_quantity(target) is not HARDNESS
    ):
        raise TableError(f"{header} is in {unit}, which cannot be turned into {target.unit}.")
    _check_same_property(header, quantity, target)
    return converted_values


def parse_result(
    formula: str, value: float, dataset: Dataset, conditions: Conditions
) -> Measurement:
    """Read a typed result as a one-row table, so that it is validated as an upload is."""
    header = dataset.quantity.label
    source = InputFile(
        "result.csv", serialize_csv(pd.DataFrame({FORMULA_HEADER: [formula], header: [value]}))
    )
    parse_formula(formula)  # Its error message is clearer than the table reader's.
    for key, condition in conditions.items():
        if key in dataset.condition_quantities:
            validate_temperature(condition, dataset.condition_quantities[key].unit)
    matched_categories = {
        key: match_category(value, list_categories(dataset, key), by_route=key == PROCESSING.key)
        for key, value in conditions.items()
        if isinstance(value, str) and key in dataset.condition_quantities
    }
    return read_results(source, header, dataset, {**conditions, **matched_categories}).measurements[
        0
    ]


def _build_measurement(results: Dataset, row: int, dataset: Dataset, unit: str) -> Measurement:
    """Return `row` of `results`, which is in `unit`, for `dataset` and without its conditions."""
    composition, nominal_composition = results.alloys.get_composition(row), None
    # With both stored, the measurement follows a later change of the study's composition kind.
    can_select = dataset.composition_kind is not None or results.composition_kind == "measured"
    if can_select and (pair := get_composition_pair(results, row)):
        nominal_composition, composition = pair
    count, std = (
        np.nan if column is None else column.item(row)
        for column in (results.reading_counts, results.reading_stds)
    )
    # A difference, because the conversion of a temperature has an offset.
    zero, std = convert_units(np.array([0.0, std]), unit, dataset.quantity.unit or unit)
    return Measurement(
        composition,
        dataset.quantity.key,
        results.target.item(row),
        censoring=0 if results.censoring is None else results.censoring.item(row),
        specimen="" if results.specimen_names is None else results.specimen_names.item(row),
        reading_count=None if np.isnan(count) else int(count),
        reading_std=None if np.isnan(std) else float(std - zero),
        nominal_composition=nominal_composition,
    )


def _describe_composition_kind(results: Dataset, dataset: Dataset) -> list[str]:
    """Return a note on each row of `results` that lacks the kind of composition of `dataset`."""
    kind = dataset.composition_kind
    fractions = results.measured_fractions if kind == "measured" else results.nominal_fractions
    if kind is None or fractions is None:
        is_other_kind = kind is not None and kind != (results.composition_kind or "nominal")
        note = f"The study uses {kind} compositions; those of this table are taken as such."
        return [note] * is_other_kind
    return [
        f"Line {line} has no {kind} composition, so its other one is used."
        for line in results.lines[np.isnan(fractions).any(axis=1)]
    ]


def _get_condition_header(dataset: Dataset, key: str) -> str:
    """Return the header that the reader recognises as the condition `key`."""
    is_standard = key in (TEMPERATURE.key, PROCESSING.key)
    return dataset.condition_quantities[key].label if is_standard else key


def _check_same_property(header: str, quantity: Quantity, target: Quantity) -> None:
    """Raise where the unit converts but the property differs, as hardness in MPa does."""
    actual, expected = find_property_by_quantity(quantity), find_property_by_quantity(target)
    names = {normalize_words(quantity.name), normalize_words(target.name)}
    is_unspecified_strength = "strength" in names and HARDNESS not in (actual, expected)
    if actual and expected and actual is not expected and not is_unspecified_strength:
        raise TableError(f"{header} holds {actual.name}, but the target is {target.label}.")


def _get_row_conditions(dataset: Dataset, row: int) -> dict[str, float | str]:
    return {
        key: column.item(row)
        for key, column in sorted(dataset.samples.conditions.items())
        if not is_missing(column[row : row + 1])[0]
    }


def _is_presence_flag(dataset: Dataset, key: str) -> bool:
    return key in map(get_presence_key, dataset.samples.conditions)


def _drop_absent(conditions: Conditions) -> dict[str, float | str]:
    """Return `conditions` without the numbers whose presence flag says that they do not apply."""
    return {
        key: value
        for key, value in conditions.items()
        if conditions.get(get_presence_key(key)) != ABSENT
    }


def _find_present(dataset: Dataset, measurements: Sequence[Measurement]) -> BoolArray:
    """Return which `measurements` agree with a row in alloy, value and the conditions they give."""
    combined = append_measurements(dataset, measurements)
    labels = label_rows([*combined.alloys.fractions.round(FRACTION_DECIMALS).T, combined.target])
    is_present = np.zeros(len(measurements), dtype=bool)
    for index, measurement in enumerate(measurements):
        rows = np.flatnonzero(labels[: len(dataset)] == labels[len(dataset) + index])
        for key in measurement.conditions.keys() & dataset.samples.conditions.keys():
            rows = rows[dataset.samples.conditions[key][rows] == measurement.conditions[key]]
        is_present[index] = len(rows) > 0
    return is_present
