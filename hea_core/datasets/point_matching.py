"""Matching the rows of a dataset to a planned alloy, or to the same results in another dataset."""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

from hea_core.arrays import BoolArray, FloatArray
from hea_core.chemistry.alloys import Alloys
from hea_core.datasets.conditions import match_conditions
from hea_core.datasets.dataset import Dataset
from hea_core.datasets.design_points import MAX_ANALYSIS_DISTANCE, DesignPoint
from hea_core.tables.row_labels import is_missing, label_rows

# In at%: nominal compositions this close differ only by rounding.
MAX_NOMINAL_DISTANCE = 0.75
MAX_ROUNDING_FRACTION = 0.05  # A larger relative difference is not attributed to rounding.
_INEXACT_CONDITION_PENALTY = 1e-3  # In at%. It breaks ties between tests of one alloy.


def compute_match_distances(
    dataset: Dataset, point: DesignPoint, *, accept_analysis: bool = False
) -> FloatArray:
    """Return each row's distance from `point` in at%, or infinity if it is another alloy or test.

    A row that has both compositions is matched by its nominal one. A row with only one may hold
    an analysis, so it has the tolerance `MAX_ANALYSIS_DISTANCE`.

    Args:
        accept_analysis: Whether a row that has both may match by its analysis instead.
    """
    elements = dataset.alloys.elements
    distances = _compute_distances(dataset.alloys.fractions, elements, point.composition)
    if dataset.nominal_fractions is not None and dataset.measured_fractions is not None:
        nominal = _compute_distances(dataset.nominal_fractions, elements, point.composition)
        measured = _compute_distances(dataset.measured_fractions, elements, point.composition)
        has_both = ~np.isnan(nominal + measured)
        nominal[nominal > MAX_NOMINAL_DISTANCE] = np.inf
        distances[has_both] = (np.minimum(nominal, measured) if accept_analysis else nominal)[
            has_both
        ]
    distances[distances > MAX_ANALYSIS_DISTANCE] = np.inf
    for key, value in point.conditions.items():
        column = dataset.samples.conditions.get(key)
        if column is None or isinstance(value, str) != (column.dtype == object):
            continue
        if not (is_blank := is_missing(column)).all():
            distances[~(is_blank | match_conditions(dataset, {key: value}))] = np.inf
            distances += _INEXACT_CONDITION_PENALTY * (column != value)
    return distances


def _compute_distances(
    fractions: FloatArray, elements: tuple[str, ...], composition: Mapping[str, float]
) -> FloatArray:
    point = np.array([composition.get(element, 0.0) for element in elements])
    point /= sum(composition.values())
    absent_fraction = 1 - point.sum()
    distances: FloatArray = (50 * (np.abs(fractions - point).sum(axis=1) + absent_fraction)).round(
        3
    )
    # An alloy that lacks a planned element is another alloy, however small the addition.
    distances[(fractions[:, point > 0] == 0).any(axis=1) | (absent_fraction > 1e-9)] = np.inf
    return distances


def get_nominal_point(dataset: Dataset, row: int) -> DesignPoint:
    """Return the conditions of `row` and its composition: the nominal one, where there is one."""
    alloys = dataset.alloys
    if dataset.nominal_fractions is not None and dataset.nominal_fractions[row].sum() > 0:
        alloys = Alloys(alloys.elements, dataset.nominal_fractions)
    conditions = {
        key: column.item(row)
        for key, column in dataset.samples.conditions.items()
        if not is_missing(column[row : row + 1])[0]
    }
    return DesignPoint(alloys.get_composition(row), conditions)


def is_rounded_equal(first: float, second: float) -> bool:
    """Return whether one value is the other, rounded or truncated, as 576 and 580 are of 576.4."""
    difference = abs(first - second)
    if difference > MAX_ROUNDING_FRACTION * max(abs(first), abs(second)):
        return False
    for rounded, exact in ((first, second), (second, first)):
        mantissa, exponent = f"{rounded:.9e}".split("e")
        digit_count = max(len(mantissa.strip("-").replace(".", "").rstrip("0")), 2)
        resolution = 10.0 ** (int(exponent) - digit_count + 1)
        is_truncated = abs(rounded) < abs(exact) and difference < 0.999 * min(resolution, 1)
        if is_truncated or difference <= 0.5001 * resolution:
            return True
    return False


def label_results(
    datasets: tuple[Dataset, Dataset], condition_keys: Iterable[str], significant_digits: int
) -> tuple[np.ndarray, np.ndarray]:
    """Label the rows of both `datasets`, equally where alloy, value and conditions are equal."""
    elements = tuple(dict.fromkeys(e for dataset in datasets for e in dataset.alloys.elements))
    fractions = np.vstack([d.alloys.reindex_elements(elements).fractions for d in datasets])
    values = np.concatenate([dataset.target for dataset in datasets]).tolist()
    columns = [*fractions.round(3).T, np.array([f"{v:.{significant_digits}g}" for v in values])]
    for key in condition_keys:
        first, second = (dataset.samples.conditions.get(key) for dataset in datasets)
        if first is not None and second is not None and first.dtype == second.dtype:
            columns.append(np.concatenate([first, second]))
    labels = label_rows(columns)
    return labels[: len(datasets[0])], labels[len(datasets[0]) :]


def find_new_rows(previous: Dataset, dataset: Dataset) -> BoolArray:
    """Return which rows of `dataset` are not in `previous`, whatever the order of the rows."""
    previous_labels, labels = label_results((previous, dataset), dataset.samples.conditions, 9)
    counts = Counter(previous_labels.tolist())
    is_new = np.zeros(len(dataset), dtype=bool)
    for row, label in enumerate(labels.tolist()):
        counts[label] -= 1
        is_new[row] = counts[label] < 0
    return is_new
