"""Specimens: averaging their readings, and finding and counting them in a dataset."""

from dataclasses import replace

import numpy as np

from hea_core.arrays import FloatArray, IntArray
from hea_core.chemistry.alloys import Alloys
from hea_core.datasets.dataset import Dataset, Samples
from hea_core.tables.columns.reading_statistics import combine_censoring
from hea_core.tables.row_labels import FRACTION_DECIMALS, label_rows

# The largest range of an atomic fraction between analyses of one specimen.
MAX_ANALYSIS_RANGE = 0.05
MIN_ANALYSED_SPECIMENS = 3


def merge_readings(dataset: Dataset, labels: IntArray) -> Dataset:
    """Return one row for each label, with the mean, count and SD of all of its readings.

    Args:
        dataset: A row is one reading, or the mean of `reading_counts` readings.
        labels: For each row, its index in the result. A merged row keeps its first line number.
    """
    first_rows = np.unique(labels, return_index=True)[1]
    if len(first_rows) == len(dataset):
        return dataset
    merged = dataset.take(first_rows)
    means, counts, stds = _pool_statistics(dataset, labels)
    censoring = None
    if dataset.censoring is not None:
        censoring = combine_censoring(
            np.bincount(labels, dataset.censoring > 0) > 0,
            np.bincount(labels, dataset.censoring < 0) > 0,
        )
        stds[censoring != 0] = np.nan

    def average(array: FloatArray | None) -> FloatArray | None:
        return None if array is None else _average_rows(array, labels, first_rows)

    fractions = _average_rows(dataset.alloys.fractions, labels, first_rows)
    conditions = {
        key: _average_rows(column, labels, first_rows)
        if column.dtype.kind == "f"
        else column[first_rows]
        for key, column in dataset.samples.conditions.items()
    }
    is_confirmed = dataset.is_confirmed
    return replace(
        merged,
        samples=Samples(Alloys(dataset.alloys.elements, fractions), conditions),
        target=means,
        censoring=censoring,
        reading_counts=counts,
        reading_stds=stds,
        is_confirmed=None if is_confirmed is None else np.bincount(labels, is_confirmed) > 0,
        measured_fractions=average(dataset.measured_fractions),
        positions=average(dataset.positions),
        other_columns={
            key: _merge_column(column, labels, first_rows)
            for key, column in dataset.other_columns.items()
        },
    )


def label_specimens(dataset: Dataset) -> IntArray:
    """Return a label for each row, equal for the rows of one named specimen."""
    if dataset.specimen_names is None:
        return np.arange(len(dataset))
    fractions = dataset.alloys.fractions
    alloys = label_rows(list(fractions.round(FRACTION_DECIMALS).T))
    labels = label_named_specimens(dataset.specimen_names, alloys, fractions, True)
    # Two publications may use one name, but an added result has a source of its own.
    if len(set(dataset.sources[dataset.lines >= 0].tolist())) > 1:
        labels = label_rows([labels, dataset.sources])
    return renumber_by_first_row(labels)


def label_named_specimens(
    names: np.ndarray, alloys: IntArray, fractions: FloatArray, allows_analyses: bool
) -> IntArray:
    """Return a label for each row, by name and alloy. Each unnamed row has its own label.

    The alloy matters because specimens may be numbered from 1 for each alloy.

    Args:
        alloys: A label for each distinct row of `fractions`.
        allows_analyses: Whether similar compositions under one name are one specimen.
    """
    name_labels = label_rows([names, np.where(names == "", np.arange(len(names)), -1)])
    labels = label_rows([name_labels, alloys])
    name_count = name_labels.max(initial=-1) + 1
    if not allows_analyses or not MIN_ANALYSED_SPECIMENS <= name_count <= labels.max():
        return labels
    order = np.argsort(name_labels, kind="stable")
    starts = np.flatnonzero(np.diff(name_labels[order], prepend=-1))
    ranges = np.maximum.reduceat(fractions[order], starts)
    ranges -= np.minimum.reduceat(fractions[order], starts)
    first_rows = np.unique(labels, return_index=True)[1]
    is_shared_alloy = np.bincount(alloys[first_rows])[alloys] > 1
    shared_fractions = np.bincount(name_labels, is_shared_alloy) / np.bincount(name_labels)
    is_one_specimen = (ranges.max(axis=1) <= MAX_ANALYSIS_RANGE) & (shared_fractions < 0.5)
    return label_rows([name_labels, np.where(is_one_specimen[name_labels], -1, alloys)])


def renumber_by_first_row(labels: IntArray) -> IntArray:
    """Return `labels` numbered from 0 in order of first appearance."""
    _, first_rows, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first_rows))[inverse]


def get_row_noun(dataset: Dataset) -> str:
    """Return 'specimens' or 'tests' if the rows of `dataset` are means, and otherwise 'rows'."""
    if dataset.reading_counts is None or not (dataset.reading_counts > 1).any():
        return "rows"
    if (
        dataset.specimen_names is None
    ):  # One specimen may have been tested under several conditions.
        return "tests" if dataset.samples.conditions else "specimens"
    return "tests" if label_specimens(dataset).max() + 1 < len(dataset) else "specimens"


def describe_size(dataset: Dataset, row_noun: str = "rows", *, with_readings: bool = True) -> str:
    """Return text such as '21 specimens, 105 readings', or '21 rows' if no row is a mean."""
    noun, counts = get_row_noun(dataset), dataset.reading_counts
    if noun == "rows" or counts is None:
        return f"{len(dataset):,} {row_noun}"
    text = _format_count(len(dataset), noun)
    if noun == "tests" and dataset.specimen_names is not None:
        text += f" of {_format_count(int(label_specimens(dataset).max()) + 1, 'specimens')}"
    if not with_readings:
        return text
    qualifier = "at least " * bool(np.isnan(counts).any())
    return f"{text}, {qualifier}{int(np.nan_to_num(counts, nan=1).sum()):,} readings"


def _format_count(count: int, plural: str) -> str:
    return f"{count:,} {plural.removesuffix('s') if count == 1 else plural}"


def _pool_statistics(dataset: Dataset, labels: IntArray) -> tuple[FloatArray, ...]:
    """Return the mean, count and sample SD of the readings behind the rows of each label."""
    unknown = np.full(len(dataset), np.nan)
    stds = unknown if dataset.reading_stds is None else dataset.reading_stds
    counts = unknown if dataset.reading_counts is None else dataset.reading_counts
    counts = np.where(np.isnan(counts) & np.isnan(stds), 1, counts)
    weights = np.nan_to_num(counts, nan=1)
    totals = np.bincount(labels, weights)
    means = np.bincount(labels, weights * dataset.target) / totals
    between_squares = np.bincount(labels, weights * (dataset.target - means[labels]) ** 2)
    within_squares = np.bincount(labels, np.where(counts == 1, 0, (counts - 1) * stds**2))
    variances = (between_squares + within_squares) / np.where(totals > 1, totals - 1, np.nan)
    # Without counts, each SD is taken to come from equally many readings.
    row_counts = np.bincount(labels)
    mixture_variances = np.bincount(labels, stds**2) / row_counts + between_squares / totals
    pooled_counts = np.bincount(labels, counts)
    variances = np.where(np.isnan(pooled_counts), mixture_variances, variances)
    return means, pooled_counts, np.sqrt(variances)


def _average_rows(array: FloatArray, labels: IntArray, first_rows: IntArray) -> FloatArray:
    """Return the mean of the rows of each label, without NaNs. Equal rows are kept exactly."""
    origins = np.nan_to_num(array[first_rows])
    sums, counts = np.zeros((2, *origins.shape))
    np.add.at(sums, labels, np.nan_to_num(array - origins[labels]))
    np.add.at(counts, labels, ~np.isnan(array))
    return origins + sums / np.where(counts > 0, counts, np.nan)


def _merge_column(column: np.ndarray, labels: IntArray, first_rows: IntArray) -> np.ndarray:
    """Return the mean of each label's numbers, or its distinct texts joined by semicolons."""
    if column.dtype != object:
        return _average_rows(column, labels, first_rows)
    texts: list[dict[str, None]] = [{} for _ in first_rows]
    for label, text in zip(labels.tolist(), column.tolist(), strict=True):
        texts[label][text] = None
    return np.array(["; ".join(filter(None, distinct)) for distinct in texts], dtype=object)
