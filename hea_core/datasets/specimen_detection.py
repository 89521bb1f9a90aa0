"""Deciding which rows of a table are readings of one specimen under one set of conditions."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from hea_core.arrays import BoolArray, FloatArray, IntArray
from hea_core.datasets.dataset import Dataset, Samples
from hea_core.datasets.replicates import build_condition_keys
from hea_core.datasets.specimens import label_named_specimens, renumber_by_first_row
from hea_core.quantities import TEMPERATURE
from hea_core.tables.cells.text import quote_text
from hea_core.tables.columns.composition_kinds import is_measured
from hea_core.tables.columns.conditions import read_sources
from hea_core.tables.columns.reading_statistics import MIXED_BOUNDS_PROBLEM
from hea_core.tables.columns.roles import ColumnRoles
from hea_core.tables.columns.specimen_columns import read_reading_indices, read_specimen_names
from hea_core.tables.columns.target import ParsedTarget
from hea_core.tables.files.table import Table
from hea_core.tables.row_labels import FRACTION_DECIMALS, label_rows

# Unlabelled repeats are taken as readings only if most rows are repeats, as in a laboratory's log.
MIN_REPEATED_FRACTION = 0.5
MIN_REPEATED_GROUPS = 3
MAX_SCATTER_RATIO = 0.5  # Of the scatter within an alloy to that between alloys.
MIN_RESIDUAL_DEGREES_OF_FREEDOM = 3
MAX_TREND_GROUPS = 2_000
MAX_TREND_CATEGORIES = 30
MAX_CONDITION_DEVIATION = 0.01  # Of a logged condition from its set point, relative.
MAX_TEMPERATURE_DEVIATION_C = 2.0

_ASSUMED_READINGS_NOTE = (
    "No column names the specimens. Repeated rows of an alloy agree much more closely than "
    "different alloys do, so they are averaged as readings of one specimen. If they are separate "
    "melts, name each in a 'Specimen' column."
)
_ASSUMED_SPECIMENS_NOTE = (
    "No column names the specimens, so repeated rows of an alloy are taken as separate specimens. "
    "If they are readings of one specimen, name it in a 'Specimen' column."
)


@dataclass(frozen=True, eq=False)
class SpecimenAssignment:
    """Each array has one entry for every row of the table."""

    labels: IntArray  # The index in the dataset of the row's mean; -1 if the row is not usable.
    names: np.ndarray | None
    problems: np.ndarray  # The reason for each row that is set aside in this step.
    notes: list[str]

    @property
    def has_merged_rows(self) -> bool:
        return bool(np.count_nonzero(self.labels >= 0) > self.labels.max(initial=-1) + 1)


def assign_specimens(
    table: Table,
    roles: ColumnRoles,
    target: ParsedTarget,
    samples: Samples,
    rows: BoolArray,
    reference_dataset: Dataset | None = None,
) -> SpecimenAssignment:
    """Group the usable `rows` of `table` by specimen and test conditions.

    Args:
        samples: The compositions and conditions of the usable rows.
        reference_dataset: The dataset that the rows will be added to, if any.
    """
    all_labels, problems = np.full(len(table), -1), np.full(len(table), "", dtype=object)
    all_names = read_specimen_names(roles.specimen) if roles.specimen else None
    if not rows.any():
        return SpecimenAssignment(all_labels, all_names, problems, [])
    values, fractions = target.values[rows], samples.alloys.fractions
    sources = read_sources(roles.source, len(table))[rows]
    tests = label_rows([sources, *build_condition_keys(samples.conditions)])
    alloys = label_rows(list(fractions.round(FRACTION_DECIMALS).T))
    groups = label_rows([alloys, tests])
    indices = read_reading_indices(roles.reading_index)[rows] if roles.reading_index else None
    labels, notes = np.arange(len(values)), []
    has_statistics = target.reading_stds is not None and not np.isnan(target.reading_stds).all()

    if all_names is not None:
        if not has_statistics:
            all_names[rows] = _fill_names_down(all_names[rows], groups)
        is_reading_log = indices is not None or not (has_statistics or roles.has_several_sources)
        # The composition may have been analysed at each reading.
        nominal_alloys = _label_nominal_alloys(roles, rows) if is_reading_log else None
        if nominal_alloys is None:
            specimens = label_named_specimens(all_names[rows], alloys, fractions, is_reading_log)
        else:
            specimens = label_named_specimens(all_names[rows], nominal_alloys, fractions, False)
        keys = build_condition_keys(samples.conditions)
        if is_reading_log:
            keys = [
                _merge_logged_values(column, specimens, key == TEMPERATURE.key)
                for key, column in zip(samples.conditions, keys, strict=True)
            ]
        labels = label_rows([specimens, sources, *keys])
    if indices is not None and roles.reading_index:
        # A name for each reading, such as, identifies no specimen.
        if labels.max() + 1 == len(labels):
            labels = _split_at_restarts(groups, indices)
            header = quote_text(roles.reading_index.header)
            notes = [f"Rows of one alloy that {header} numbers are averaged as one specimen."]
    elif all_names is None and not has_statistics and not roles.has_several_sources:
        labels, notes = _infer_specimens(groups, values, samples, reference_dataset)
    # Rows that only ever repeat a value are copies, which the cleaning merges.
    if indices is None and not _find_varying_groups(labels, values).any():
        labels = np.arange(len(values))
    if labels.max() + 1 < len(labels):
        if roles.specimen and not notes:
            header = quote_text(roles.specimen.header)
            notes = [f"Rows with the same {header} and test conditions are averaged."]
        problems[rows] = _find_problems(table, target, rows, labels, indices)
    elif indices is not None:
        notes = []
    is_kept = problems[rows] == ""
    all_labels[np.flatnonzero(rows)[is_kept]] = renumber_by_first_row(labels[is_kept])
    return SpecimenAssignment(all_labels, all_names, problems, notes)


def _label_nominal_alloys(roles: ColumnRoles, rows: BoolArray) -> IntArray | None:
    """Return labels by nominal composition, if all `rows` have one and the measured one is read."""
    if roles.composition_pair is None or not is_measured(roles.composition[-1]):
        return None
    columns = roles.composition_pair.nominal.columns
    if not np.any([column.is_filled[rows] for column in columns], axis=0).all():
        return None
    return label_rows([column.codes[rows] for column in columns])


def _merge_logged_values(
    column: np.ndarray, specimens: IntArray, is_temperature: bool
) -> np.ndarray:
    """Return `column` with one value for each set point about which a specimen's values scatter."""
    if column.dtype.kind != "f":
        return column
    order = np.lexsort((column, specimens))
    values = column[order]
    tolerances = MAX_CONDITION_DEVIATION * np.abs(values)
    if is_temperature:
        tolerances = np.minimum(tolerances, MAX_TEMPERATURE_DEVIATION_C)
    is_continuation = np.diff(values, prepend=np.nan) <= tolerances
    starts = np.flatnonzero(~is_continuation | (np.diff(specimens[order], prepend=-1) != 0))
    stops = np.append(starts[1:], len(values))
    ranges = values[stops - 1] - values[starts]
    is_scattered = (ranges > 0) & (ranges <= 2 * tolerances[starts])
    clusters = list(map(slice, starts[is_scattered], stops[is_scattered], strict=True))
    # Values that recur exactly in most specimens are the set points of a sweep.
    recurrence_counts = Counter(tuple(values[cluster]) for cluster in clusters)
    if max(recurrence_counts.values(), default=0) > max(len(clusters) / 2, 1):
        return column
    merged = column.copy()
    for cluster in clusters:
        merged[order[cluster]] = values[cluster.start]
    return merged


def _fill_names_down(names: np.ndarray, groups: IntArray) -> np.ndarray:
    """Give an unnamed row the name above it, if it has the same alloy and conditions."""
    is_continuation = (names == "") & (np.diff(groups, prepend=-1) == 0)
    return names[np.maximum.accumulate(np.where(is_continuation, 0, np.arange(len(names))))]


def _split_at_restarts(groups: IntArray, indices: FloatArray) -> IntArray:
    """Return labels that start a new specimen wherever the reading index of a group restarts."""
    order = np.argsort(groups, kind="stable")
    is_start = np.diff(groups[order], prepend=-1) != 0
    steps = np.diff(indices[order], prepend=np.nan)
    # An index that decreases without ever repeating only shows that the rows were sorted.
    first_rows = np.unique(label_rows([groups, indices]), return_index=True)[1]
    has_repeated_index = np.bincount(groups[first_rows]) < np.bincount(groups)
    is_start |= (steps <= 0) & has_repeated_index[groups[order]]
    labels = np.empty_like(groups)
    labels[order] = np.cumsum(is_start) - 1
    return labels


def _infer_specimens(
    groups: IntArray, values: FloatArray, samples: Samples, reference_dataset: Dataset | None
) -> tuple[IntArray, list[str]]:
    """Return labels and a note for a table that does not say what its repeated rows are."""
    labels = _label_melts(groups, values)
    is_varying = _find_varying_groups(labels, values)
    if reference_dataset is not None and reference_dataset.reading_counts is not None:
        note = "Repeated rows of an alloy are averaged as readings of one specimen."
        return labels, [note] * bool(is_varying.any())
    if is_varying.sum() < MIN_REPEATED_GROUPS or is_varying[labels].mean() < MIN_REPEATED_FRACTION:
        return np.arange(len(values)), []
    if _has_reading_scatter(labels, values, samples):
        return labels, [_ASSUMED_READINGS_NOTE]
    return np.arange(len(values)), [_ASSUMED_SPECIMENS_NOTE]


def _label_melts(groups: IntArray, values: FloatArray) -> IntArray:
    """Return a label for each run of a group, or `groups` if the rows were reordered."""
    is_start = np.diff(groups, prepend=-1) != 0
    runs = np.cumsum(is_start) - 1
    is_consecutive = 2 * (len(runs) - runs.max() - 1) >= len(groups) - groups.max() - 1
    steps = np.diff(values)
    is_sorted = (steps >= 0).all() or (steps <= 0).all()
    # A second batch of melts also repeats most alloys, but has no runs of a single row.
    is_interleaved = np.mean(np.bincount(groups[is_start]) > 1) > 0.5
    is_interleaved &= np.bincount(runs).min() == 1
    return runs if is_consecutive and not is_sorted and not is_interleaved else groups


def _has_reading_scatter(labels: IntArray, values: FloatArray, samples: Samples) -> bool:
    """Return whether rows with one label scatter less than their means do about a linear trend.

    If so, their scatter would understate the error for a new specimen, and they must be averaged.
    If not, averaging would hide the larger part of that error.
    """
    counts = np.bincount(labels)
    means = np.bincount(labels, values) / counts
    is_varying = _find_varying_groups(labels, values)
    degrees = counts[is_varying] - 1
    variances = np.bincount(labels, (values - means[labels]) ** 2)[is_varying] / degrees
    # The median resists a mistyped reading. The divisor is the median of chi-squared / degrees.
    variance = np.median(variances / (1 - 2 / (9 * degrees)) ** 3)
    if variance >= MAX_SCATTER_RATIO**2 * means.var(ddof=1):
        return False
    stride = 1 + len(means) // MAX_TREND_GROUPS
    first_rows, means = np.unique(labels, return_index=True)[1][::stride], means[::stride]
    inputs = _build_trend_inputs(samples.take(first_rows))
    coefficients, _, rank, _ = np.linalg.lstsq(inputs, means)
    if len(means) - rank < MIN_RESIDUAL_DEGREES_OF_FREEDOM:
        return True
    return bool(variance < np.sum((means - inputs @ coefficients) ** 2) / (len(means) - rank))


def _build_trend_inputs(samples: Samples) -> FloatArray:
    columns = list(samples.alloys.fractions.T)  # These sum to 1, which provides the intercept.
    for values in samples.conditions.values():
        if values.dtype == object:
            columns += [values == level for level in np.unique(values)[:MAX_TREND_CATEGORIES]]
        else:
            numbers = np.nan_to_num(values)
            columns.append(numbers / (np.abs(numbers).max() or 1))
    return np.column_stack(columns).astype(float)


def _find_varying_groups(labels: IntArray, values: FloatArray) -> BoolArray:
    """Return, for each label, whether its rows have more than one distinct value."""
    first_rows = np.unique(labels, return_index=True)[1]
    return np.bincount(labels, values != values[first_rows][labels]) > 0


def _find_problems(
    table: Table,
    target: ParsedTarget,
    rows: BoolArray,
    labels: IntArray,
    indices: FloatArray | None,
) -> np.ndarray:
    """Return a message for each of `rows` that cannot be averaged with the others of its label."""
    problems = np.full(len(labels), "", dtype=object)
    # Equal readings are common, but not with an equal index or SD in an otherwise equal row.
    evidence = target.reading_stds[rows] if target.reading_stds is not None else indices
    if evidence is not None:
        copies = label_rows([labels, *(column.codes[rows] for column in table.columns)])
        originals = np.unique(copies, return_index=True)[1][copies]
        lines = table.line_numbers[rows]
        for row in np.flatnonzero((originals != np.arange(len(labels))) & ~np.isnan(evidence)):
            problems[row] = f"a copy of line {lines[originals[row]]}"
    censoring = target.censoring[rows]
    is_mixed = (np.bincount(labels, censoring > 0) > 0) & (np.bincount(labels, censoring < 0) > 0)
    problems[is_mixed[labels]] = MIXED_BOUNDS_PROBLEM
    return problems
