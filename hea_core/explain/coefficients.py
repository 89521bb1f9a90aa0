"""Coefficients of a linear model in physical units."""

import numpy as np
import pandas as pd

from hea_core.explain.explainers import LINEAR_ALGORITHMS, compute_slopes, get_library_regressor
from hea_core.models.features import find_varying_columns
from hea_core.models.model import FittedModel


def coefficients(model: FittedModel) -> pd.DataFrame | None:
    """Return the coefficients, largest `per_sd` first, or None if not linear in the target.

    `per_unit` is the change in the target per unit of the feature, and `per_sd` per standard
    deviation, independent of the model's scaling. A categorical feature has one row per category,
    with the difference from the mean prediction in both columns.

    Args:
        model: A fitted model, such as `Study.model`.
    """
    if model.recipe.algorithm not in LINEAR_ALGORITHMS or model.scale.is_logarithmic:
        return None
    regressor = get_library_regressor(model)
    scaler = regressor.scaler
    matrix = model.encode(model.dataset.samples)
    inputs, feature_indices = scaler.transform(matrix), scaler.feature_indices
    slopes = compute_slopes(regressor.estimator, len(feature_indices))
    is_one_hot = ~np.isnan(scaler.category_codes)
    mean_contributions = np.bincount(feature_indices, slopes * inputs.mean(axis=0))
    category_effects = slopes - mean_contributions[feature_indices]
    # The coefficient of a constant feature is not identifiable, so it is reported as zero.
    slopes = np.where(find_varying_columns(matrix)[feature_indices], slopes, 0)
    features = [model.features[index] for index in feature_indices]
    categories = model.encoder.categories
    table = pd.DataFrame(
        {
            "feature": [feature.key for feature in features],
            "name": [feature.name for feature in features],
            "category": [
                "" if np.isnan(code) else categories[feature.key][int(code)] or "not stated"
                for feature, code in zip(features, scaler.category_codes, strict=True)
            ],
            "per_sd": np.where(is_one_hot, category_effects, slopes * inputs.std(axis=0)),
            "per_unit": np.where(is_one_hot, category_effects, slopes / scaler.scale),
            "feature_unit": [feature.unit for feature in features],
        }
    )
    return table.sort_values("per_sd", key=np.abs, ascending=False, ignore_index=True)
