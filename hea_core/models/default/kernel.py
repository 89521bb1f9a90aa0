"""The covariance function of the default model."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hea_core.arrays import FloatArray

# The number of kernel values computed at a time, sized to fit the CPU cache.
MAX_BUFFER_ELEMENTS = 2**16

# A matrix stored as the product of a (rows x terms) and a (terms x columns) matrix.
LowRankFactors = tuple[FloatArray, FloatArray]


@dataclass(frozen=True, eq=False)
class Kernel:
    """The sum of a constant, a linear trend and Cauchy blocks, which each mix many length scales.

    k(a, b) = 1 + sum(slope_variances * a * b)
                + sum over blocks of amplitude / (1 + |inverse_length_scales * (a - b)|²)
    """

    inverse_length_scales: FloatArray  # (blocks x inputs); zero where a block ignores an input.
    amplitudes: FloatArray  # The variance of each block.
    slope_variances: FloatArray  # The variance of each input's linear coefficient.

    def compute_covariance(self, a: FloatArray, b: FloatArray) -> FloatArray:
        return next(self.iterate_covariance_chunks(a, b, len(a)))[1]

    def iterate_covariance_chunks(
        self, a: FloatArray, b: FloatArray, chunk_rows: int
    ) -> Iterator[tuple[slice, FloatArray]]:
        """Yield the covariance of `a` and `b`, `chunk_rows` rows at a time, in a reused buffer."""
        (left, right), blocks = self.compute_factors(a, b)
        buffer = np.empty((min(chunk_rows, len(a)), len(b)))
        for start in range(0, len(a), chunk_rows):
            rows = slice(start, min(start + chunk_rows, len(a)))
            total = np.matmul(left[rows], right, out=buffer[: rows.stop - start])
            chunk_blocks = [(block_left[rows], block_right) for block_left, block_right in blocks]
            for block_rows, values in _iterate_block_values(chunk_blocks):
                total[block_rows] += values
            yield rows, total

    def multiply_covariance(self, a: FloatArray, b: FloatArray, weights: FloatArray) -> FloatArray:
        """Return `compute_covariance(a, b) @ weights` without allocating the whole matrix."""
        (left, right), blocks = self.compute_factors(a, b)
        total = left @ (right @ weights)
        for rows, values in _iterate_block_values(blocks):
            total[rows] += values @ weights
        return total

    def compute_variance(self, a: FloatArray) -> FloatArray:
        return 1 + np.square(a) @ self.slope_variances + self.amplitudes.sum()

    def compute_factors(
        self, a: FloatArray, b: FloatArray
    ) -> tuple[LowRankFactors, list[LowRankFactors]]:
        """Return the factors of the constant plus trend, and those of each block's reciprocal.

        An input that is constant in `a`, such as an absent element or a fixed condition during
        screening, is folded into the other terms.
        """
        is_varying = (a != a[:1]).any(axis=0)
        constant_inputs = a[:1].sum(axis=0) * ~is_varying
        squares, variances = np.square(self.inverse_length_scales), self.slope_variances
        a_ones, b_ones = np.ones(len(a)), np.ones(len(b))
        trend = (
            np.vstack([a.T[is_varying], a_ones]).T,
            np.vstack([(b * variances).T[is_varying], 1 + b @ (variances * constant_inputs)]),
        )
        a_squared_norms = (squares * is_varying) @ np.square(a).T
        b_squared_norms = squares @ np.square(b - constant_inputs).T
        blocks = []
        for block, amplitude in enumerate(self.amplitudes):
            is_active = is_varying & (squares[block] > 0)
            left = np.vstack([a.T[is_active], a_squared_norms[block], a_ones])
            cross_terms = -2 * squares[block, is_active, None] * b.T[is_active]
            right = np.vstack([cross_terms, b_ones, 1 + b_squared_norms[block]])
            blocks.append((left.T, right / amplitude))
        return trend, blocks


def _iterate_block_values(blocks: list[LowRankFactors]) -> Iterator[tuple[slice, FloatArray]]:
    """Yield each block's values, a few rows at a time, in a reused buffer."""
    for left, right in blocks:
        chunk_rows = max(MAX_BUFFER_ELEMENTS // right.shape[1], 32)
        buffer = np.empty((min(chunk_rows, len(left)), right.shape[1]))
        for start in range(0, len(left), chunk_rows):
            rows = slice(start, min(start + chunk_rows, len(left)))
            values = np.matmul(left[rows], right, out=buffer[: rows.stop - start])
            yield rows, np.divide(1.0, values, out=values)
