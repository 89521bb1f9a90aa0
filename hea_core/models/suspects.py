"""Suspect rows: gross errors and inhomogeneous specimens, which no model is trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from hea_core.arrays import BoolArray, FloatArray
from hea_core.cache import cached
from hea_core.datasets.dataset import Dataset
from hea_core.models.blas import limit_blas_threads
from hea_core.models.gross_errors import find_gross_errors
from hea_core.models.specimen_scatter import SpecimenScatter, get_confirmed_mask

MAX_NAMED_ROWS = 3


@dataclass(frozen=True)
class SuspectRow:
    """A row that has no weight in training until the user confirms or corrects it."""

    index: int  # In the dataset.
    line: int  # In the input file; negative for an added measurement.
    formula: str
    value: float
    expected_value: float  # From the other rows, in the target's unit.
    kind: Literal["gross_error", "inhomogeneous"]
    reason: str  # A phrase with units, such as "3,091 HV, where similar alloys suggest 515 HV".
    specimen_name: str = ""


@dataclass(frozen=True, eq=False)
class RowScreening:
    is_suspect: BoolArray
    is_inhomogeneous: BoolArray
    expected: FloatArray  # Each row's value as the other trusted rows predict it.


@cached(64)
def screen_rows(dataset: Dataset) -> RowScreening:
    """Test each row against the other rows of `dataset`. Confirmed rows and bounds are exempt."""
    is_exempt = get_confirmed_mask(dataset)
    if dataset.censoring is not None:
        is_exempt = is_exempt | (dataset.censoring != 0)
    is_inhomogeneous = np.zeros(len(dataset), dtype=bool)
    if scatter := SpecimenScatter.from_dataset(dataset):
        is_inhomogeneous = scatter.find_inhomogeneous_rows(dataset.target) & ~is_exempt
    with limit_blas_threads():
        test = find_gross_errors(dataset.samples, dataset.target, is_exempt, is_inhomogeneous)
    return RowScreening(test.is_error | is_inhomogeneous, is_inhomogeneous, test.expected)


def drop_suspect_rows(dataset: Dataset) -> Dataset:
    is_suspect = screen_rows(dataset).is_suspect
    return dataset.take(~is_suspect) if is_suspect.any() else dataset


def list_suspect_rows(dataset: Dataset) -> tuple[SuspectRow, ...]:
    """Return the suspect rows of `dataset`. They are the same for every algorithm."""
    screening, format_value = screen_rows(dataset), dataset.quantity.format_value
    indices = np.flatnonzero(screening.is_suspect)
    if not len(indices):
        return ()
    scatter, names = SpecimenScatter.from_dataset(dataset), dataset.specimen_names
    typical_std = float(np.median(scatter.stds[scatter.is_known])) if scatter else np.nan
    rows = []
    for index, formula in zip(
        indices.tolist(), dataset.alloys.take(indices).formulas(), strict=True
    ):
        value, expected = float(dataset.target[index]), float(screening.expected[index])
        kind: Literal["gross_error", "inhomogeneous"] = "gross_error"
        reason = f"{format_value(value)}, where similar alloys suggest {format_value(expected)}"
        if scatter and screening.is_inhomogeneous[index]:
            kind = "inhomogeneous"
            reason = (
                f"its readings scatter by {format_value(scatter.stds[index])}, "
                f"where {format_value(typical_std)} is typical"
            )
        name = "" if names is None else str(names[index])
        line = int(dataset.lines[index])
        rows.append(SuspectRow(index, line, formula, value, expected, kind, reason, name))
    return tuple(rows)


def describe_suspect_rows(rows: Sequence[SuspectRow], target_name: str) -> str | None:
    """Return a warning that names the first few of `rows`, or None if there are none."""
    if not rows:
        return None
    items = [
        f"{row.specimen_name or row.formula} "
        f"({f'row {row.line}' if row.line >= 0 else 'an added result'}: {row.reason})"
        for row in rows[:MAX_NAMED_ROWS]
    ]
    if len(rows) > MAX_NAMED_ROWS:
        items.append(f"and {len(rows) - MAX_NAMED_ROWS:,} more")
    count, pronoun = (f"{len(rows):,} suspect values", "them")
    if len(rows) == 1:
        count, pronoun = "1 suspect value", "it"
    return (
        f"The model of {target_name} gives no weight to {count}: {'; '.join(items)}. "
        f"Confirm or correct {pronoun} on the Data page."
    )
