"""Selection of a small, representative SHAP background from the measured rows."""

import numpy as np

from hea_core.arrays import FloatArray, IntArray
from hea_core.models.features import find_varying_columns

EXCHANGE_PASS_COUNT = 4


def select_background_rows(inputs: FloatArray, prediction: FloatArray, count: int) -> IntArray:
    """Return indices of `count` rows that best match the distribution of inputs and predictions.

    Minimises the maximum mean discrepancy, greedily and then by exchanges. SHAP's cost is linear
    in the background size, and these rows are as accurate as a random sample several times larger.
    """
    if len(inputs) <= count:
        return np.arange(len(inputs))
    similarity = _compute_kernel_matrix(inputs) + _compute_kernel_matrix(prediction[:, None])
    # Each row's marginal discrepancy; selecting a row increases it for similar rows.
    penalty = similarity.diagonal() / 2 - count * similarity.mean(axis=1)
    selected_rows = np.full(count, -1)
    for index in np.tile(np.arange(count), 1 + EXCHANGE_PASS_COUNT):
        if selected_rows[index] >= 0:
            penalty -= similarity[selected_rows[index]]
            selected_rows[index] = -1
        available_penalty = penalty.copy()
        available_penalty[selected_rows[selected_rows >= 0]] = np.inf
        selected_rows[index] = available_penalty.argmin()
        penalty += similarity[selected_rows[index]]
    return np.sort(selected_rows)


def _compute_kernel_matrix(columns: FloatArray) -> FloatArray:
    """Return the centred sum of a linear kernel (for means) and an energy kernel (for shapes)."""
    columns = columns[:, find_varying_columns(columns)]
    z_scores = (columns - columns.mean(axis=0)) / columns.std(axis=0)
    products = z_scores @ z_scores.T / max(columns.shape[1], 1)
    squared_norms = products.diagonal()
    distances = np.sqrt(np.maximum(squared_norms[:, None] + squared_norms - 2 * products, 0))
    kernel = products - distances
    means = kernel.mean(axis=1)
    return kernel - means[:, None] - means + means.mean()
