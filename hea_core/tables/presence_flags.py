"""Presence flags, which model a blank numeric condition as a state such as "not annealed".

A presence flag is a categorical condition that says whether the numeric one has a value.
"""

from collections.abc import Mapping

import numpy as np

from hea_core.arrays import FloatArray

PRESENCE_SUFFIX = " given"
PRESENT, ABSENT = "yes", "no"


def get_presence_key(key: str) -> str:
    return key + PRESENCE_SUFFIX


def is_presence_key(key: str) -> bool:
    return key.endswith(PRESENCE_SUFFIX)


def compute_presence_flags(values: FloatArray) -> np.ndarray:
    return np.where(np.isnan(values), ABSENT, PRESENT).astype(object)


def add_presence_flags(
    dataset_conditions: Mapping[str, np.ndarray],
    conditions: Mapping[str, float | str],
    *,
    is_partial: bool = False,
) -> dict[str, float | str]:
    """Return `conditions` with the presence flags that they imply.

    Args:
        dataset_conditions: The condition columns of the dataset, by key.
        conditions: The values for one sample. An existing flag is not overwritten.
        is_partial: If True, an omitted condition gets no flag instead of `ABSENT`.
    """
    flagged_conditions = dict(conditions)
    for key in dataset_conditions:
        flag_key = get_presence_key(key)
        if flag_key in dataset_conditions and (key in conditions or not is_partial):
            flagged_conditions.setdefault(flag_key, PRESENT if key in conditions else ABSENT)
    return flagged_conditions


def mask_absent_values(conditions: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return `conditions` for display, with NaN where the presence flag is `ABSENT`."""
    masked_conditions = dict(conditions)
    for key, column in conditions.items():
        if (flags := conditions.get(get_presence_key(key))) is not None:
            masked_conditions[key] = np.where(flags == ABSENT, np.nan, column)
    return masked_conditions
