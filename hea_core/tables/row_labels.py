"""Grouping rows by the values of their columns."""

from collections.abc import Sequence

import numpy as np

from hea_core.arrays import BoolArray, IntArray

FRACTION_DECIMALS = 4  # Atomic fractions that are equal at this precision are the same alloy.


def label_rows(columns: Sequence[np.ndarray]) -> IntArray:
    """Return a zero-based label for each row. Rows equal in all `columns` share a label."""
    labels = np.zeros(len(columns[0]), dtype=np.intp)
    for column in columns:
        if labels.max(initial=0) == len(labels) - 1:
            break
        values, codes = np.unique(column, return_inverse=True)
        labels = np.unique(labels * len(values) + codes, return_inverse=True)[1]
    return labels


def is_missing(column: np.ndarray) -> BoolArray:
    """Return a mask of the empty strings or NaNs in `column`."""
    return column == "" if column.dtype == object else np.isnan(column)
