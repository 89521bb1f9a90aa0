"""Predicted values with their intervals and support levels."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from hea_core.arrays import FloatArray, RowSelector

COVERAGE = 0.9


class Support(IntEnum):
    INSIDE = 0
    NEAR = 1
    OUTSIDE = 2


@dataclass(frozen=True, eq=False)
class Prediction:
    """Values and bounds in the target's unit. The interval covers 90% of new measurements."""

    value: FloatArray
    lower: FloatArray
    upper: FloatArray
    support: NDArray[np.int8]

    def __len__(self) -> int:
        return len(self.value)

    def take(self, rows: RowSelector) -> Prediction:
        return Prediction(self.value[rows], self.lower[rows], self.upper[rows], self.support[rows])

    def get_support_names(self) -> np.ndarray:
        return np.array([level.name.lower() for level in Support], dtype=object)[self.support]

    def to_columns(self) -> dict[str, np.ndarray]:
        """Return the arrays under the column names that every exported table uses."""
        return {
            "prediction": self.value,
            "lower": self.lower,
            "upper": self.upper,
            "support": self.get_support_names(),
        }
