"""Summaries of a model's held-out residuals."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hea_core.arrays import FloatArray
from hea_core.datasets.dataset import Dataset
from hea_core.models.validation import ValidationResult
from hea_core.quantities import format_number

MAX_BIN_COUNT = 7
MIN_ROWS_PER_BIN = 4


@dataclass(frozen=True)
class ResidualMoments:
    mean: float
    standard_deviation: float
    skewness: float
    excess_kurtosis: float  # Zero for a normal distribution.


def compute_moments(residuals: FloatArray) -> ResidualMoments:
    mean, standard_deviation = float(residuals.mean()), float(residuals.std())
    if not standard_deviation:
        return ResidualMoments(mean, 0.0, np.nan, np.nan)
    z_scores = (residuals - mean) / standard_deviation
    skewness, kurtosis = float(np.mean(z_scores**3)), float(np.mean(z_scores**4))
    return ResidualMoments(mean, standard_deviation, skewness, kurtosis - 3)


def compute_top_decile_bias(validation: ValidationResult) -> float:
    """Return the mean residual of the highest 10% of the measurements."""
    is_top_decile = validation.measured >= np.quantile(validation.measured, 0.9)
    return float(validation.residuals[is_top_decile].mean())


def compute_binned_errors(values: FloatArray, residuals: FloatArray) -> pd.DataFrame:
    """Return the row count, RMSE and bias in bins of `values` with round-number edges."""
    is_known = ~np.isnan(values)
    table = pd.DataFrame({"value": values[is_known], "error": residuals[is_known]})
    bins = table.groupby(_assign_bins(values[is_known]))
    rows = [
        (
            _format_range(bin_rows["value"].min(), bin_rows["value"].max()),
            len(bin_rows),
            np.sqrt(np.mean(bin_rows["error"] ** 2)),
            bin_rows["error"].mean(),
        )
        for _, bin_rows in bins
    ]
    return pd.DataFrame(rows, columns=["band", "rows", "rmse", "bias"])


def _assign_bins(values: FloatArray) -> FloatArray:
    if not len(values):
        return values
    # The end bins are unbounded, so that an outlier cannot force all other values into one bin.
    low, high = np.quantile(values, [0.01, 0.99])
    min_width = (high - low) / np.clip(len(values) // MIN_ROWS_PER_BIN, 1, MAX_BIN_COUNT) or 1.0
    widths = np.array([1, 2, 2.5, 4, 5, 10, 20]) * 10 ** np.floor(np.log10(min_width))
    return np.floor(np.clip(values, low, high) / widths[widths >= min_width][0])


def _format_range(low: float, high: float) -> str:
    return " to ".join(dict.fromkeys(map(format_number, (low, high))))


def build_held_out_table(dataset: Dataset, validation: ValidationResult) -> pd.DataFrame:
    """Return each scored row with its prediction, in order of decreasing absolute error."""
    order = np.argsort(-np.abs(validation.residuals), kind="stable")
    held_out_set = dataset.take(validation.rows[order])
    table = pd.DataFrame(
        {
            "row": held_out_set.lines,
            "formula": held_out_set.alloys.formulas(),
            "measured": held_out_set.target,
            "predicted": validation.predicted[order],
            "error": validation.residuals[order],
        }
    )
    # A user's header can duplicate one of the column names above.
    for key, quantity in dataset.condition_quantities.items():
        values = held_out_set.samples.conditions[key]
        table.insert(table.shape[1], quantity.label, values, allow_duplicates=True)
    if validation.is_suspect.any():
        table.insert(table.shape[1], "suspect", validation.is_suspect[order], allow_duplicates=True)
    if held_out_set.sources.astype(bool).any():
        table.insert(table.shape[1], "publication", held_out_set.sources, allow_duplicates=True)
    return table
