"""A heuristic for the feature that explains the vertical scatter in a dependence plot."""

import numpy as np

from hea_core.explain.explanation import Explanation

BIN_COUNT = 8


def find_interacting_feature(explanation: Explanation, key: str) -> str | None:
    """Return the feature most associated with the SHAP values of `key` at similar inputs of `key`.

    This selects a plot's colour; it does not measure interaction. Returns None without scatter.
    """
    column = explanation.get_column_index(key)
    order = np.argsort(explanation.inputs[:, column], kind="stable")
    # Differencing adjacent rows removes the main effect of the feature.
    value_differences = np.diff(explanation.values[order, column])
    input_differences = np.diff(explanation.inputs[order], axis=0)
    scores = np.zeros(len(explanation.features))
    for rows in np.array_split(np.arange(len(value_differences)), BIN_COUNT):
        norms = np.linalg.norm(input_differences[rows], axis=0)
        projections = value_differences[rows] @ input_differences[rows]
        scores += np.square(projections / np.where(norms > 0, norms, np.inf))
    scores[[column]] = 0
    return explanation.features[scores.argmax()].key if scores.any() else None
