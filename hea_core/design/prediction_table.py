"""Predictions for alloys that the user lists."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
lazy import pandas as pd

from hea_core.chemistry.alloys import Basis
from hea_core.chemistry.formula import parse_formula, parse_formulas
from hea_core.datasets.choices import ReadingChoices
from hea_core.datasets.conditions import resolve_conditions
from hea_core.datasets.dataset import Dataset, Samples
from hea_core.datasets.design_points import DesignPoint
from hea_core.datasets.measured_values import read_target_values
from hea_core.datasets.sample_list import read_samples
from hea_core.design.prediction_checks import compare_measurements
from hea_core.design.search import Search
from hea_core.errors import HeaError, SearchError, TableError
from hea_core.models.model import Model
from hea_core.tables.input_file import InputFile
from hea_core.tables.presence_flags import mask_absent_values
from hea_core.tables.row_labels import is_missing, label_rows
lazy from hea_core.datasets.lab_results import convert_results
lazy from hea_core.design.resolution import ModelMapping, resolve_problem
lazy from hea_core.properties.protocol import evaluate_property
lazy from hea_core.specifications.specification import FEASIBILITY_HEADER

MAX_COMPLETED_COMBINATIONS = 500
_RESERVED_HEADERS = ("formula", "at_percent", "row", "status")


def predict_formulas(
    model: Model,
    formulas: Sequence[str],
    conditions: Mapping[str, float | str],
    basis: Basis | None,
    *,
    as_ratios: bool = False,
    search: Search | None = None,
    models: ModelMapping = frozendict(),
) -> dict[str, Any]:
    """Return columns with a row for each formula. Omitted conditions take their defaults.

    The limits of `search`, if it is given, add their properties and the probability of meeting
    them. `models` are those of the other measured columns.
    """
    samples = build_formula_samples(model.dataset, formulas, conditions, basis, as_ratios=as_ratios)
    return {"formula": list(formulas), **build_columns(model, samples, search, models)}


def build_formula_samples(
    dataset: Dataset,
    formulas: Sequence[str],
    conditions: Mapping[str, float | str],
    basis: Basis | None,
    *,
    as_ratios: bool = False,
) -> Samples:
    """Return `formulas` under `conditions`, completed with the defaults of `dataset`."""
    conditions = dataset.get_default_conditions(resolve_conditions(dataset, conditions))
    alloys = parse_formulas(formulas, basis, as_ratios=as_ratios)
    return Samples.broadcast_conditions(alloys, conditions)


def predict_file(
    model: Model,
    source: InputFile,
    choices: ReadingChoices,
    conditions: Mapping[str, float | str],
    *,
    search: Search | None = None,
    models: ModelMapping = frozendict(),
) -> tuple[dict[str, np.ndarray], list[str]]:
    """Return columns with a row for each row of `source`, and notes on how it was read.

    `conditions` apply wherever the file gives none. The keywords are as in `predict_formulas`.
    If `source` has measurements of the target, they follow the predictions.
    """
    dataset = model.dataset
    try:
        reading = read_target_values(source, choices, dataset)
        measured = convert_results(reading.target.values, reading.target.quantity, dataset.quantity)
        choices = reading.choices
    except HeaError:  # A list need not have measurements.
        measured = None
    listing = read_samples(source, choices, reference_dataset=dataset)
    samples = listing.samples
    conditions = resolve_conditions(dataset, conditions)
    columns = build_columns(model, complete_samples(dataset, samples, conditions), search, models)
    table = {
        "formula": listing.formulas,
        **listing.expand_to_all_rows({**columns, "at_percent": samples.alloys.formulas()}),
        "row": listing.lines,
        "status": listing.statuses,
    }
    notes = [*listing.notes, *describe_assumed_conditions(dataset, samples, conditions)]
    if measured is None:
        return table, notes
    values = np.where(reading.is_usable, measured, np.nan)
    comparison = compare_measurements(table, values, reading.target.censoring)
    leading_headers = ("formula", "prediction", "lower", "upper", "support")
    return {header: table[header] for header in leading_headers} | comparison | table, notes


def read_listed_points(dataset: Dataset, frame: pd.DataFrame) -> list[DesignPoint]:
    """Return the alloys in the `formula` column of `frame`, under the conditions that it gives."""
    if "formula" not in frame.columns:
        raise TableError("The alloys need a 'formula' column.")
    keys = {name: key for key, q in dataset.condition_quantities.items() for name in (key, q.label)}
    points = []
    for cells in frame.to_dict("records"):
        given = {key: cells[name] for name, key in keys.items() if pd.notna(cells.get(name))}
        conditions = dataset.get_default_conditions(resolve_conditions(dataset, given))
        points.append(DesignPoint(parse_formula(str(cells["formula"])), conditions))
    return points


def complete_samples(
    dataset: Dataset, samples: Samples, conditions: Mapping[str, float | str]
) -> Samples:
    """Return `samples` with every condition of `dataset`, from `conditions` where they lack one."""
    return Samples(samples.alloys, _complete_rows(dataset, samples, conditions))


def describe_assumed_conditions(
    dataset: Dataset, samples: Samples, conditions: Mapping[str, float | str]
) -> list[str]:
    """Return a note for each condition of `dataset` that neither other argument gives."""
    return [
        f"The list does not give {dataset.condition_quantities[key].label}: "
        f"{_describe_values(values)} is used."
        for key, values in _complete_rows(dataset, samples, conditions).items()
        if key not in samples.conditions and key not in conditions
    ]


def build_columns(
    model: Model, samples: Samples, search: Search | None, models: ModelMapping
) -> dict[str, np.ndarray]:
    """Return the predictions, with their unit and conditions repeated on every row."""
    dataset = model.dataset
    columns = model.predict(samples).to_columns()
    columns["target"] = np.full(len(samples), dataset.quantity.label, dtype=object)
    if search is not None and search.limits:
        columns |= _evaluate_limits(model, samples, search, models)
    for key, column in mask_absent_values(samples.conditions).items():
        label = dataset.condition_quantities[key].label
        columns[f"{label} (condition)" if label in (*columns, *_RESERVED_HEADERS) else label] = (
            column
        )
    return columns


def _evaluate_limits(
    model: Model, samples: Samples, search: Search, models: ModelMapping
) -> dict[str, np.ndarray]:
    search = Search(limits=search.limits, prices=search.prices)
    problem = resolve_problem(model, search, models, samples.alloys.get_present_elements())
    if problem.ignored_choices:
        raise SearchError(" ".join(problem.ignored_choices))
    specification = problem.specification
    columns = {
        FEASIBILITY_HEADER: specification.compute_feasibility_probabilities(samples).round(4)
    }
    for alloy_property in specification.list_limited_properties():
        columns |= evaluate_property(alloy_property, samples).to_columns()
    return columns


def _complete_rows(
    dataset: Dataset, samples: Samples, conditions: Mapping[str, float | str]
) -> dict[str, np.ndarray]:
    """Return every condition for each row: its own, else `conditions`, else the default."""
    columns = dict(
        Samples.broadcast_conditions(
            samples.alloys, dataset.get_default_conditions(conditions)
        ).conditions
    )
    row_columns = {key: column for key, column in samples.conditions.items() if key in columns}
    if not row_columns:
        return columns
    labels = label_rows(list(row_columns.values()))
    first_rows = np.unique(labels, return_index=True)[1]
    completed = []
    for row in first_rows.tolist():
        row_conditions = {
            key: column.item(row)
            for key, column in row_columns.items()
            if not is_missing(column[row : row + 1])[0]
        }
        row_conditions = dict(conditions) | row_conditions
        # A continuous sweep has too many combinations to look each one up.
        if len(row_conditions) < len(columns) and len(first_rows) <= MAX_COMPLETED_COMBINATIONS:
            row_conditions = dataset.get_default_conditions(row_conditions)
        completed.append(row_conditions)
    return {
        key: np.array(
            [row_conditions.get(key, column[0]) for row_conditions in completed], column.dtype
        )[labels]
        for key, column in columns.items()
    }


def _describe_values(values: np.ndarray) -> str:
    distinct_values = list(dict.fromkeys(values.tolist()))[:5]
    return " or ".join(
        value if isinstance(value, str) else f"{value:g}" for value in distinct_values
    )
