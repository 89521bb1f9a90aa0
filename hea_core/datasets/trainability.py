"""The minimum requirements for training a model on a dataset."""

import numpy as np

from hea_core.datasets.dataset import Dataset
from hea_core.errors import TableError

MIN_ROWS = 5


def require_trainable(dataset: Dataset, context: str = "") -> None:
    """Raise TableError if `dataset` has fewer than `MIN_ROWS` rows or a constant target.

    Args:
        context: A sentence appended to the message, which explains why rows were removed.
    """
    label = dataset.quantity.label
    if len(dataset) < MIN_ROWS:
        raise TableError(
            f"Too few rows: {len(dataset)} with a usable composition and {label}, "
            f"and a model needs at least {MIN_ROWS}. {context}".strip()
        )
    if np.ptp(dataset.target) == 0:
        raise TableError(
            f"The target is constant: {label} is {dataset.target[0]:g} in every usable row, "
            f"so there is nothing to learn. {context}".strip()
        )
