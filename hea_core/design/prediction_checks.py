"""Comparing predictions with measurements. A residual is predicted minus measured."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hea_core.arrays import FloatArray
from hea_core.models.prediction import COVERAGE
from hea_core.quantities import Quantity


def compare_measurements(
    predictions: Mapping[str, Any], measured: FloatArray, censoring: np.ndarray | None
) -> dict[str, np.ndarray]:
    """Return the columns `measured`, `residual` and `within_interval`, and `bound` if one is.

    A bound, such as >50, has no residual. It tests the interval only by lying beyond it.

    Args:
        predictions: The columns `prediction`, `lower` and `upper`.
        censoring: As in `Dataset.censoring`.
    """
    signs = np.zeros(len(measured), dtype=int) if censoring is None else censoring
    is_above, is_below = measured > predictions["upper"], measured < predictions["lower"]
    residuals = np.where(signs == 0, predictions["prediction"] - measured, np.nan)
    is_decided = ~np.isnan(residuals) | (is_above & (signs > 0)) | (is_below & (signs < 0))
    within_interval = np.full(len(measured), None)
    within_interval[is_decided] = (~(is_above | is_below))[is_decided].tolist()
    columns = {"measured": measured, "residual": residuals, "within_interval": within_interval}
    if signs.any():
        columns["bound"] = np.array(["<", "", ">"], dtype=object)[signs + 1]
    return columns


def compute_rmse(residuals: FloatArray) -> float:
    """Return the root mean square of those `residuals` that are not NaN, or NaN if none is."""
    residuals = residuals[~np.isnan(residuals)]
    return float(np.sqrt(np.mean(residuals**2))) if len(residuals) else np.nan


def summarize_validation(columns: Mapping[str, np.ndarray], target: Quantity) -> list[str]:
    """Return the errors and the coverage of the rows of `columns` that are not `in_training`."""
    is_new = ~columns["in_training"]
    messages = []
    if not is_new.all():
        messages.append(
            f"Already in the study's data, and so no test: {np.count_nonzero(~is_new):,} of "
            f"{len(is_new):,} measurements. They are marked in_training and are not scored."
        )
    residuals = columns["residual"][is_new]
    outcomes = [item for item in columns["within_interval"][is_new] if item is not None]
    if not np.isnan(residuals).all():
        messages.append(
            f"New measurements: {len(residuals):,}. "
            f"RMSE: {target.format_value(compute_rmse(residuals))}. Mean residual (predicted minus "
            f"measured): {target.format_value(float(np.nanmean(residuals)))}. "
            f"Within the {COVERAGE:.0%} interval: {sum(outcomes):,} of {len(outcomes):,}."
        )
    return messages
