"""The interface between selection methods and algorithms: subset errors and importances."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from hea_core.arrays import FloatArray
from hea_core.selection.pool import ColumnIndices

# Errors within this relative tolerance differ only by rounding, as with collinear columns.
RELATIVE_TIE_TOLERANCE = 1e-9


class SubsetScorer(ABC):
    """Scores subsets by cross-validation and caches the results.

    `on_progress` receives the number of newly completed evaluations, and may raise to cancel.
    """

    def __init__(self, candidate_count: int, fold_sizes: Sequence[int]) -> None:
        self.candidate_count = candidate_count
        self.fold_sizes = np.array(fold_sizes, dtype=float)
        self.on_progress: Callable[[float], None] = lambda evaluation_count: None
        self.rmse_by_subset: dict[ColumnIndices, float] = {}
        self._fold_errors: dict[ColumnIndices, FloatArray] = {}

    @abstractmethod
    def compute_squared_errors(
        self, subsets: list[ColumnIndices]
    ) -> Iterator[tuple[list[ColumnIndices], FloatArray]]:
        """Yield batches of `subsets` with their (subsets x folds) sums of squared errors."""

    @abstractmethod
    def compute_importances(self, subset: ColumnIndices) -> FloatArray:
        """Return the importance of each candidate in `subset`, from a fit on all rows."""

    def compute_rmse(self, subsets: Sequence[ColumnIndices]) -> FloatArray:
        """Return each subset's RMSE over all held-out predictions, as `cross_validate` does."""
        unscored_subsets = [
            subset for subset in dict.fromkeys(subsets) if subset not in self.rmse_by_subset
        ]
        self.on_progress(len(subsets) - len(unscored_subsets))
        for batch, errors in self.compute_squared_errors(unscored_subsets):
            self._fold_errors.update(zip(batch, errors, strict=True))
            pooled_rmse = np.sqrt(errors.sum(axis=1) / self.fold_sizes.sum())
            self.rmse_by_subset.update(zip(batch, pooled_rmse.tolist(), strict=True))
            self.on_progress(len(batch))
        return np.array([self.rmse_by_subset[subset] for subset in subsets])

    def compute_standard_error(self, subset: ColumnIndices) -> float:
        """Return the standard error of a scored subset's RMSE, from the size-weighted folds."""
        rmse, sizes = self.rmse_by_subset[subset], self.fold_sizes
        deviations = self._fold_errors[subset] - sizes * rmse**2
        sse_variance = len(sizes) / (len(sizes) - 1) * (deviations @ deviations)
        return float(np.sqrt(sse_variance) / sizes.sum() / (2 * rmse)) if rmse else 0.0


def find_minimum_index(errors: FloatArray) -> int:
    """Return the first index whose error is within `RELATIVE_TIE_TOLERANCE` of the minimum."""
    return int(np.argmax(errors <= errors.min() * (1 + RELATIVE_TIE_TOLERANCE)))
