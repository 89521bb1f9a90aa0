"""Replicates (the same test on the same alloy) and duplicates (one result listed twice)."""

from collections.abc import Mapping

import numpy as np

from hea_core.arrays import FloatArray, IntArray
from hea_core.datasets.dataset import Dataset
from hea_core.datasets.default_conditions import is_room_temperature
from hea_core.quantities import PROCESSING, ROOM_TEMPERATURE_C, TEMPERATURE
from hea_core.tables.row_labels import FRACTION_DECIMALS, label_rows


def find_originals(dataset: Dataset) -> IntArray:
    """Return, for each row, the index of the row that it duplicates, or else its own index.

    A duplicate has the same alloy, value and test. Within one publication, every other column must
    match too. Across publications those are ignored, because reviews relabel the processing route.
    """
    conditions, other_columns = dataset.samples.conditions, dataset.other_columns
    columns = list(dataset.alloys.fractions.round(FRACTION_DECIMALS).T)
    columns += build_condition_keys({k: v for k, v in conditions.items() if k != PROCESSING.key})
    columns += [dataset.target, *(other_columns[key] for key in dataset.possible_conditions)]
    columns += [] if dataset.censoring is None else [dataset.censoring]
    labels = label_rows(columns)
    first_rows = _find_first_rows(labels)
    # In the examples, matches within one publication were also verified to be duplicates.
    if dataset.is_example or (first_rows == np.arange(len(dataset))).all():
        return first_rows
    sources, first_sources = dataset.sources, dataset.sources[first_rows]
    is_republished = (sources != first_sources) & (sources != "") & (first_sources != "")
    is_republished &= dataset.lines >= 0  # An added measurement is never a republication.
    routes = [conditions[PROCESSING.key]] if PROCESSING.key in conditions else []
    names = [] if dataset.specimen_names is None else [dataset.specimen_names]
    exact_labels = label_rows([labels, *other_columns.values(), *routes, *names])
    return np.where(is_republished, first_rows, _find_first_rows(exact_labels))


def _find_first_rows(labels: IntArray) -> IntArray:
    return np.unique(labels, return_index=True)[1][labels]


def label_replicates(dataset: Dataset) -> IntArray:
    """Return a label for each row, equal for rows with the same nominal alloy and conditions."""
    fractions = get_nominal_fractions(dataset).round(FRACTION_DECIMALS)
    return label_rows([*fractions.T, *build_condition_keys(dataset.samples.conditions)])


def get_nominal_fractions(dataset: Dataset) -> FloatArray:
    """Return each row's nominal composition, or the modelled one where the table has no other."""
    nominal_fractions = dataset.nominal_fractions
    if nominal_fractions is None:
        return dataset.alloys.fractions
    is_known = nominal_fractions.sum(axis=1, keepdims=True) > 0
    return np.where(is_known, nominal_fractions, dataset.alloys.fractions)


def compute_pooled_std(dataset: Dataset) -> float | None:
    """Return the pooled standard deviation of the replicates, or None if there are none."""
    labels = label_replicates(dataset)
    degrees_of_freedom = len(dataset) - (labels.max() + 1)
    if not degrees_of_freedom:
        return None
    residuals = dataset.target - compute_group_means(dataset, labels)
    return float(np.sqrt(np.sum(residuals**2) / degrees_of_freedom))


def compute_group_means(dataset: Dataset, labels: IntArray) -> FloatArray:
    """Return, for each row, the mean target of the rows with the same label."""
    return (np.bincount(labels, dataset.target) / np.bincount(labels))[labels]


def build_condition_keys(conditions: Mapping[str, np.ndarray]) -> list[np.ndarray]:
    """Return the columns of `conditions`, with every room temperature as one value."""
    return [
        np.where(is_room_temperature(column), ROOM_TEMPERATURE_C, column)
        if key == TEMPERATURE.key
        else column
        for key, column in conditions.items()
    ]
