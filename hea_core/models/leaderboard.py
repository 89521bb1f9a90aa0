"""The table of a model comparison, for the page and the command line."""

from typing import Any

import pandas as pd

from hea_core.models.catalog import ALGORITHMS
from hea_core.models.comparison import ComparisonEntry, ModelComparison
from hea_core.models.fold_execution import is_tuned
from hea_core.models.recipe import Recipe, resolve_parameters
from hea_core.models.tuning.inner_folds import MAX_TUNING_ROWS
from hea_core.models.validation import ValidationResult

HOLDOUT_SPLIT_NAME = "final hold-out"
OUTLIERS_REMOVED_NOTE = "Scored on fewer, easier rows: outliers were removed first."
METRICS = ("r2", "rmse", "mae")
COLUMNS = (
    "model",
    "split",
    *METRICS,
    *(f"{metric}_sd" for metric in METRICS),
    "training_r2",
    "tied_with_best",
    "rows",
    "seconds",
    "name",
    "parameters",
    "note",
)
# Present only if some rows are suspect. The models are then ranked without those rows.
TRUSTED_COLUMNS = ("r2_without_suspects", "rmse_without_suspects")


def leaderboard(comparison: ModelComparison, *, has_removed_outliers: bool = False) -> pd.DataFrame:
    """Return each model's scores on the primary split, then on random rows and the hold-out.

    Args:
        comparison: The result of `compare`. Its order, best first, is kept within each split.
        has_removed_outliers: Whether to note that outliers were removed before scoring.
    """
    primary_rows, random_split_rows, holdout_rows = [], [], []
    for entry in comparison.entries:
        row = _describe_entry(entry, has_removed_outliers)
        if not entry.card:
            primary_rows.append(row | {"split": comparison.split})
            continue
        scores = _get_score_columns(entry.card.primary)
        primary_rows.append(row | scores | {"tied_with_best": entry.is_tied})
        if comparison.split != "rows":
            random_split_rows.append(row | _get_score_columns(entry.card.random_rows))
        if entry.card.holdout:
            scores = _get_score_columns(entry.card.holdout)
            holdout_rows.append(row | scores | {"split": HOLDOUT_SPLIT_NAME})
    rows = primary_rows + random_split_rows + holdout_rows
    has_suspects = any(e.card and e.card.primary.is_suspect.any() for e in comparison.entries)
    return pd.DataFrame(rows, columns=[*COLUMNS, *(TRUSTED_COLUMNS if has_suspects else ())])


def format_parameters(recipe: Recipe, row_count: int) -> str:
    parameters = resolve_parameters(recipe, row_count)
    return ", ".join(f"{name}={value}" for name, value in parameters.items())


def _describe_entry(entry: ComparisonEntry, has_removed_outliers: bool) -> dict[str, Any]:
    row = {"model": entry.key, "name": entry.name}
    if not entry.card:
        return row | {"parameters": "", "note": f"Failed. {entry.error_message}"}
    recipe, row_count = entry.card.recipe, len(entry.card.primary.rows)
    training_row_count = len(entry.card.primary.get_folds()[0][0])
    is_subsampled = is_tuned(recipe) and row_count > MAX_TUNING_ROWS
    notes = [
        ALGORITHMS[recipe.algorithm].describe_approximation(training_row_count),
        f"Tuned on {MAX_TUNING_ROWS:,} rows." if is_subsampled else "",
        OUTLIERS_REMOVED_NOTE if has_removed_outliers else "",
    ]
    note = " ".join(filter(None, notes))
    return row | {"parameters": format_parameters(recipe, row_count), "note": note}


def _get_score_columns(validation: ValidationResult) -> dict[str, Any]:
    trusted = validation.drop_suspect_rows()
    return {
        **dict(zip(TRUSTED_COLUMNS, (trusted.r2, trusted.rmse), strict=True)),
        "split": validation.split,
        **{metric: getattr(validation, metric) for metric in METRICS},
        **{f"{metric}_sd": std for metric, std in validation.compute_metric_deviations().items()},
        "training_r2": validation.training_r2,
        "rows": len(validation.rows),
        "seconds": round(validation.seconds, 3),
    }
