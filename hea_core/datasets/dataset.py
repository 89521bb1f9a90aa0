"""Model inputs (`Samples`) and the training data for one measured property (`Dataset`)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hea_core.arrays import BoolArray, FloatArray, IntArray, RowSelector
from hea_core.cache import ContentHashed
from hea_core.chemistry.alloys import Alloys
from hea_core.datasets.default_conditions import complete_conditions
from hea_core.quantities import Quantity
from hea_core.tables.choices import CompositionKind


@dataclass(frozen=True, eq=False)
class Samples:
    """Alloy compositions with their test conditions, for training or for prediction.

    A condition is an array of floats (NaN if missing) or an object array of str ('' if missing).
    `quantities.TEMPERATURE` is always in °C.
    """

    alloys: Alloys
    conditions: Mapping[str, np.ndarray] = frozendict()

    def __len__(self) -> int:
        return len(self.alloys)

    @classmethod
    def broadcast_conditions(cls, alloys: Alloys, conditions: Mapping[str, float | str]) -> Samples:
        """Return samples in which each of `alloys` has the same `conditions`."""
        columns = {
            key: np.full(len(alloys), value, dtype=object if isinstance(value, str) else float)
            for key, value in conditions.items()
        }
        return cls(alloys, columns)

    def take(self, rows: RowSelector) -> Samples:
        return Samples(self.alloys.take(rows), _take_rows(self.conditions, rows))


@dataclass(frozen=True, eq=False)
class Dataset(ContentHashed):
    """The usable rows of a table: each is one specimen under one set of test conditions.

    Every value of `target` is finite. An optional array is None if the table has no such data.
    """

    samples: Samples
    target: FloatArray
    quantity: Quantity
    condition_quantities: Mapping[str, Quantity]
    sources: np.ndarray  # The publication of each row, as str; '' if missing.
    lines: IntArray  # The line number of each row in the input file.
    other_columns: Mapping[str, np.ndarray] = frozendict()  # Never model inputs.
    is_example: bool = False
    has_celsius_input: bool = True  # False if the input file has temperatures in K or °F.
    # For each row: 1 if `target` is a lower bound (>50), -1 if an upper bound, 0 if it is exact.
    # None if every row is exact.
    censoring: NDArray[np.int8] | None = None
    # Keys of `other_columns` that may be conditions. Rows that differ in one are not duplicates.
    possible_conditions: tuple[str, ...] = ()
    # Maps each processing text to its route, so that later tables use the same categories.
    routes: Mapping[str, str] = frozendict()
    specimen_names: np.ndarray | None = None  # As str; '' if missing.
    # The number and sample standard deviation of the readings that `target` is the mean of.
    reading_counts: FloatArray | None = None  # NaN if unknown.
    reading_stds: FloatArray | None = None  # NaN if unknown.
    is_confirmed: BoolArray | None = None  # Whether the user has checked the value.
    # Where a table has both compositions, on the elements of `alloys`. NaN if a row lacks one.
    nominal_fractions: FloatArray | None = None
    measured_fractions: FloatArray | None = None
    composition_kind: CompositionKind | None = None  # Of `alloys`, if known.
    positions: FloatArray | None = None  # (rows x 2) coordinates on a wafer. NaN if missing.
    position_unit: str = ""  # Empty if the table states none.

    def __post_init__(self) -> None:
        # Datasets are cached and shared, so a write would change every later result.
        columns = (*self.samples.conditions.values(), *self.other_columns.values())
        for array in (self.alloys.fractions, *self._get_row_arrays().values(), *columns):
            array.flags.writeable = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    def __len__(self) -> int:
        return len(self.target)

    @property
    def alloys(self) -> Alloys:
        return self.samples.alloys

    def take(self, rows: RowSelector) -> Dataset:
        arrays: dict[str, Any] = _take_rows(self._get_row_arrays(), rows)
        other_columns = _take_rows(self.other_columns, rows)
        return replace(self, samples=self.samples.take(rows), other_columns=other_columns, **arrays)

    def _get_row_arrays(self) -> dict[str, np.ndarray]:
        """Return the fields that are arrays, each of which has one entry for each row."""
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def get_default_conditions(
        self, fixed_conditions: Mapping[str, float | str] | None = None
    ) -> dict[str, float | str]:
        """Return a value for every condition, as a combination that was measured if possible.

        Args:
            fixed_conditions: Values from `resolve_conditions`, which are returned unchanged.
        """
        return complete_conditions(self.samples.conditions, fixed_conditions or {})


def _take_rows(columns: Mapping[str, np.ndarray], rows: RowSelector) -> dict[str, np.ndarray]:
    return {key: column[rows] for key, column in columns.items()}
