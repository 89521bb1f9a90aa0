"""The held-out error of ridge regression on every subset of the candidates.

Each candidate in turn is either excluded, which drops its row and column from the fold's Gram
matrices, or included, which eliminates it from the other columns (a Schur complement). Subsets
with a common prefix share these steps, so each subset costs a few dozen operations.
The penalty keeps every pivot positive, so collinear and constant columns need no special case.
"""

from typing import NamedTuple

import numpy as np

from hea_core.arrays import FloatArray
from hea_core.selection.ridge import RidgeFold

# Size of the arrays at the leaves: amortises interpreter overhead and fits the CPU cache.
MAX_BATCH_VALUES = 2**15
# Added to the number of clippable rows to account for the Gram matrices.
ROW_COUNT_OFFSET = 4


class _EliminationState(NamedTuple):
    """A fold's arrays over the remaining columns; the last axis indexes subset prefixes."""

    train_gram: FloatArray
    test_gram: FloatArray
    clippable_rows: FloatArray  # (columns x rows x prefixes)

    def exclude_candidate(self) -> _EliminationState:
        return _EliminationState(
            self.train_gram[1:, 1:], self.test_gram[1:, 1:], self.clippable_rows[1:]
        )

    def include_candidate(self) -> _EliminationState:
        train_gram, test_gram, clippable_rows = self
        multipliers = train_gram[0, 1:] / train_gram[0, 0]
        # `test_gram` is only used in a quadratic form, so it need not stay symmetric.
        cross_terms = test_gram[0, 1:] + test_gram[1:, 0]
        cross_terms -= multipliers * test_gram[0, 0]
        return _EliminationState(
            # The target's row of `train_gram` is never read, so it is omitted.
            _eliminate_column(train_gram[1:, 1:], multipliers[:-1], train_gram[0, 1:]),
            _eliminate_column(test_gram[1:, 1:], multipliers, cross_terms),
            _eliminate_column(clippable_rows[1:], multipliers, clippable_rows[0]),
        )


def _eliminate_column(
    submatrix: FloatArray, multipliers: FloatArray, pivot_row: FloatArray
) -> FloatArray:
    products = multipliers[:, None] * pivot_row
    return np.subtract(submatrix, products, out=products)


def add_squared_errors(fold: RidgeFold, totals: FloatArray) -> None:
    """Add the squared errors of `fold` to `totals`, indexed by the subset's candidate bitmask."""
    state = _EliminationState(
        fold.train_gram[:-1, :, None], fold.test_gram[:, :, None], fold.clippable_rows.T[:, :, None]
    )
    batch_size, values_per_subset = 1, len(fold.clippable_rows) + ROW_COUNT_OFFSET
    while batch_size < len(totals) and 2 * batch_size * values_per_subset <= MAX_BATCH_VALUES:
        branches = zip(state.exclude_candidate(), state.include_candidate(), strict=True)
        state = _EliminationState(*(np.concatenate(pair, axis=-1) for pair in branches))
        batch_size *= 2
    _enumerate_subsets(state, fold.clippable_targets[:, None], totals.reshape(-1, batch_size))


def _enumerate_subsets(
    state: _EliminationState, clippable_targets: FloatArray, totals: FloatArray
) -> None:
    if len(totals) > 1:
        _enumerate_subsets(state.exclude_candidate(), clippable_targets, totals[0::2])
        _enumerate_subsets(state.include_candidate(), clippable_targets, totals[1::2])
        return
    totals[0] += state.test_gram[0, 0]
    if len(clippable_targets):
        errors = np.minimum(state.clippable_rows[0], clippable_targets)
        totals[0] += np.einsum("rs,rs->s", errors, errors)
