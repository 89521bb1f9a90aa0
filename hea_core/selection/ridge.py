"""Ridge regression on any subset of columns, from Gram matrices computed once per fold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hea_core.arrays import BoolArray, FloatArray, IntArray

# Approximate size of temporary arrays, chosen to fit the CPU cache.
MAX_BLOCK_VALUES = 2**17


@dataclass(frozen=True, eq=False)
class RidgeFold:
    """One fold, with the intercept and the fixed (condition) columns already eliminated.

    Columns are the candidates, then the target. Predictions of a non-negative target are clipped
    at zero, which a Gram matrix cannot represent. Held-out rows that some subset could predict
    below zero are therefore stored individually, in `clippable_rows`.
    """

    train_gram: FloatArray  # Training rows, with the penalty added to the diagonal.
    test_gram: FloatArray  # Held-out rows other than `clippable_rows`.
    clippable_rows: FloatArray
    clippable_targets: FloatArray  # Measured values: the upper bounds of the clipped residuals.

    @classmethod
    def from_rows(
        cls,
        train: FloatArray,
        test: FloatArray,
        fixed_column_count: int,
        alpha: float,
        is_clipped: bool,
    ) -> RidgeFold:
        """Build a fold from scaled rows: candidate columns, fixed columns, then the target."""
        mean = train.mean(axis=0)
        centred = train - mean
        gram = centred.T @ centred
        column_count = len(gram)
        input_columns = np.arange(column_count - 1)
        gram[input_columns, input_columns] += alpha

        fixed_columns = slice(column_count - 1 - fixed_column_count, column_count - 1)
        elimination = np.delete(np.eye(column_count), fixed_columns, axis=1)
        if fixed_column_count:
            elimination[fixed_columns] = -np.linalg.solve(
                gram[fixed_columns, fixed_columns], gram[fixed_columns] @ elimination
            )
        gram, rows = elimination.T @ gram @ elimination, (test - mean) @ elimination

        targets = test[:, -1]
        is_clippable = _can_predict_negative(gram, rows, targets) & is_clipped
        unclipped_rows = rows[~is_clippable]
        return cls(
            gram, unclipped_rows.T @ unclipped_rows, rows[is_clippable], targets[is_clippable]
        )

    def disable_clipping(self) -> RidgeFold:
        test_gram = self.test_gram + self.clippable_rows.T @ self.clippable_rows
        return RidgeFold(
            self.train_gram, test_gram, self.clippable_rows[:0], self.clippable_targets[:0]
        )


def _can_predict_negative(gram: FloatArray, rows: FloatArray, targets: FloatArray) -> BoolArray:
    """Return, for each of `rows`, whether some subset could predict a negative value.

    Any subset adds u·Pv to the prediction, where P is an orthogonal projection and u and v are
    the whitened row and target covariance. That term is at least (u·v − |u||v|) / 2.
    """
    whitening = np.linalg.inv(np.linalg.cholesky(gram[:-1, :-1]))
    u, v = rows[:, :-1] @ whitening.T, whitening @ gram[:-1, -1]
    min_contribution = (u @ v - np.sqrt(np.einsum("ij,ij->i", u, u) * (v @ v))) / 2
    return np.asarray(targets - rows[:, -1] + min_contribution < 0)


def solve_coefficients(grams: FloatArray, subsets: IntArray) -> FloatArray:
    """Return ridge coefficients of shape (folds, subsets, size).

    `grams` stacks the folds' `train_gram`; `subsets` has column indices of shape (subsets, size).
    """
    column_count = grams.shape[-1]
    flat_grams = grams.reshape(len(grams), -1)
    row_offsets = subsets[:, :, None] * column_count
    systems = flat_grams.take(row_offsets + subsets[:, None, :], axis=1)
    right_hand_sides = flat_grams.take(row_offsets + column_count - 1, axis=1)
    return np.asarray(np.linalg.solve(systems, right_hand_sides)[..., 0], dtype=float)


class RidgeFolds:
    """Stacked folds, for scoring many subsets in one vectorised operation."""

    def __init__(self, folds: Sequence[RidgeFold]) -> None:
        self.folds = folds
        self._train_grams = np.stack([fold.train_gram for fold in folds])
        self._test_grams = np.stack([fold.test_gram for fold in folds])

    def compute_squared_errors(self, subsets: IntArray) -> FloatArray:
        """Return the (subsets x folds) sums of squared held-out errors of equal-size `subsets`."""
        subset_count, size = subsets.shape
        # A row's residual is its dot product with (-coefficients, 1).
        weights = np.zeros((len(self.folds), subset_count, self._train_grams.shape[-1]))
        weights[:, :, -1] = 1
        if size:
            coefficients = solve_coefficients(self._train_grams, subsets)
            weights[:, np.arange(subset_count)[:, None], subsets] = -coefficients
        totals = np.maximum(np.einsum("fsc,fsc->fs", weights @ self._test_grams, weights), 0)
        for total, weight, fold in zip(totals, weights, self.folds, strict=True):
            block_size = max(1, MAX_BLOCK_VALUES // subset_count)
            for start in range(0, len(fold.clippable_rows), block_size):
                rows = slice(start, start + block_size)
                errors = weight @ fold.clippable_rows[rows].T
                np.minimum(errors, fold.clippable_targets[rows], out=errors)
                total += np.einsum("sr,sr->s", errors, errors)
        return np.asarray(totals.T)
