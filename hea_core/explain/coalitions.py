"""Shapley values of any prediction function, with as few evaluations as possible.

A masked row takes the features in a coalition from the explained row, and the other features
from a background row. Both designs express Shapley values as weighted sums of predictions on
masked rows, and in both the values sum exactly to the prediction minus the base value.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hea_core.arrays import BoolArray, FloatArray, IntArray
from hea_core.parallel import run_tasks
from hea_core.progress import Progress, ignore_progress, scale_progress

type PredictFunction = Callable[[FloatArray], FloatArray]

PROGRESS_MESSAGE = "computing feature contributions"
BATCH_ROWS = 4096
# Number of masked rows that are deduplicated together; bounds memory use.
MAX_MASKED_ROWS_PER_BLOCK = 1_000_000


@dataclass(frozen=True, eq=False)
class CoalitionDesign:
    """Coalitions to evaluate, one per row. Each array has one column per feature."""

    background_rows: FloatArray  # Values of the features outside the coalition.
    masks: BoolArray  # True for the features in the coalition.
    weights: FloatArray  # Weight of the masked row's prediction in each Shapley value.

    def __len__(self) -> int:
        return len(self.masks)


def enumerate_coalitions(background: FloatArray) -> CoalitionDesign:
    """Return the exact design: all 2^features coalitions for each row of `background`."""
    background_count, feature_count = background.shape
    masks = (np.arange(2**feature_count)[:, None] >> np.arange(feature_count) & 1).astype(bool)
    shapley_weights = np.array(
        [1 / (feature_count * math.comb(feature_count - 1, size)) for size in range(feature_count)]
    )
    other_counts = masks.sum(axis=1, keepdims=True) - masks
    weights = np.where(masks, 1, -1) * shapley_weights[other_counts] / background_count
    return CoalitionDesign(
        np.repeat(background, len(masks), axis=0),
        np.tile(masks, (background_count, 1)),
        np.tile(weights, (background_count, 1)),
    )


def sample_antithetic_permutations(
    background: FloatArray, pair_count: int = 1, seed: int = 0
) -> CoalitionDesign:
    """Return a design of `pair_count` permutations and their reverses per `background` row.

    An antithetic pair is exact for pairwise interactions. Each background row has its own
    permutations, so errors from higher-order interactions cancel across the background. They do
    not cancel when all rows share a permutation, as in the usual implementation.
    """
    background_rows = np.repeat(background, pair_count, axis=0)
    permutation_count, feature_count = background_rows.shape
    rng = np.random.default_rng(seed)
    ranks = _sample_stratified_ranks(permutation_count, feature_count, rng)[:, None, :]
    steps = np.arange(feature_count)[None, :, None]
    forward_masks = ranks < steps
    # A marginal contribution is the prediction after adding a feature minus the one before.
    weights = (ranks == steps - 1).astype(float) - (ranks == steps)
    weights[:, 0] -= ranks[:, 0] == feature_count - 1
    return CoalitionDesign(
        np.repeat(background_rows, 2 * feature_count, axis=0),
        np.concatenate([forward_masks, ~forward_masks], axis=1).reshape(-1, feature_count),
        np.concatenate([weights, -weights], axis=1).reshape(-1, feature_count)
        / (2 * permutation_count),
    )


def _sample_stratified_ranks(
    permutation_count: int, feature_count: int, rng: np.random.Generator
) -> IntArray:
    """Return the rank of each feature in each of `permutation_count` permutations.

    The error of an antithetic pair depends on a feature's distance from the middle rank, so these
    distances are stratified over the permutations. Each permutation remains uniformly distributed.
    """
    shape = (permutation_count, feature_count)
    distances = rng.random(shape).argsort(axis=0) + rng.random(shape)
    return (distances * rng.choice([-1, 1], shape)).argsort(axis=1).argsort(axis=1)


def compute_shapley_values(
    predict: PredictFunction,
    rows: FloatArray,
    design: CoalitionDesign,
    progress: Progress = ignore_progress,
    workers: int = -1,
) -> FloatArray:
    """Return Shapley values with the shape of `rows`; each row is independent of the others."""
    # Rows of one alloy share most masked rows, and sorting puts them in the same block.
    order = np.lexsort(rows.T[::-1])
    block_count = math.ceil(len(rows) * len(design) / MAX_MASKED_ROWS_PER_BLOCK)
    blocks = np.array_split(order, min(len(rows), block_count))
    values = np.empty(rows.shape)
    for index, block in enumerate(blocks):
        block_progress = scale_progress(progress, index / len(blocks), (index + 1) / len(blocks))
        outputs = _predict_masked_rows(predict, rows[block], design, block_progress, workers)
        values[block] = outputs @ design.weights
    return values


def _predict_masked_rows(
    predict: PredictFunction,
    rows: FloatArray,
    design: CoalitionDesign,
    progress: Progress,
    workers: int,
) -> FloatArray:
    """Return (rows x coalitions) predictions, evaluating each distinct masked row once."""
    hashes = _hash_masked_rows(rows, design)
    _, first_indices, inverse_indices = np.unique(
        hashes.ravel(), return_index=True, return_inverse=True
    )
    # In design order, consecutive rows differ little, as `IncrementalNeighbourPredictor` needs.
    sorted_indices = np.sort(first_indices)

    def predict_batch(start: int) -> FloatArray:
        row, coalition = np.divmod(sorted_indices[start : start + BATCH_ROWS], len(design))
        return predict(
            np.where(design.masks[coalition], rows[row], design.background_rows[coalition])
        )

    starts = range(0, len(first_indices), BATCH_ROWS)
    outputs = []
    for output in run_tasks(predict_batch, starts, workers=workers, prefer="threads"):
        outputs.append(output)
        progress(len(outputs) / len(starts), PROGRESS_MESSAGE)
    predictions = np.empty(hashes.size)
    predictions[sorted_indices] = np.concatenate(outputs)
    return predictions[first_indices][inverse_indices].reshape(hashes.shape)


def _hash_masked_rows(rows: FloatArray, design: CoalitionDesign) -> NDArray[np.uint64]:
    """Return Zobrist hashes of the masked rows without constructing the rows.

    Duplicates are common: absent elements are all zero, and alloys repeat across temperatures.
    """
    cells = np.vstack([rows, design.background_rows])
    rng = np.random.default_rng(0)
    cell_hashes = np.empty(cells.shape, dtype=np.uint64)
    for column, column_hashes in zip(cells.T, cell_hashes.T, strict=True):
        levels, codes = np.unique(column, return_inverse=True)
        column_hashes[:] = rng.integers(2**64, size=len(levels), dtype=np.uint64)[codes]
    background_hashes = (cell_hashes[len(rows) :] * ~design.masks).sum(axis=1)
    return cell_hashes[: len(rows)] @ design.masks.T.astype(np.uint64) + background_hashes
