"""Recipes for the algorithms and published parameters of the two papers."""

from dataclasses import replace

from hea_core.datasets.dataset import Dataset
from hea_core.models.features import get_feature_set
from hea_core.models.parameters import TUNED_BY, Parameters
from hea_core.models.recipe import Recipe
from hea_core.quantities import TEMPERATURE

# In the order of the paper's Table 2. It reports a grid search, but not the parameters.
FILM_PAPER_ALGORITHMS = (
    "neural_network",
    "ridge",
    "lasso",
    "elastic_net",
    "svr",
    "xgboost",
    "forest",
    "knn",
    "tree",
    "gradient_boosting",
)
FILM_PAPER_FEATURES = ("delta_G", "Lambda", "Omega")

# The paper's Table 3, with the libraries' defaults stated where the catalog's differ.
STRENGTH_PAPER_PARAMETERS = frozendict[str, Parameters](
    adaboost={"learning_rate": 0.938, "n_estimators": 50, "max_depth": 3},
    linear={"fit_intercept": False, "positive": False},
    tree={"max_depth": 12, "min_samples_leaf": 4, "min_samples_split": 8},
    forest={
        "max_depth": 29,
        "min_samples_leaf": 1,
        "min_samples_split": 3,
        "n_estimators": 50,
        "max_features": 1.0,
    },
    kernel_ridge={"alpha": 0.1, "kernel": "polynomial"},
    svr={"C": 10.0, "kernel": "poly"},
    xgboost={
        "colsample_bytree": 0.509,
        "learning_rate": 0.093,
        "max_depth": 3,
        "n_estimators": 200,
        "subsample": 0.693,
        "max_bin": 256,
    },
    gradient_boosting={
        "learning_rate": 0.0989,
        "max_depth": 3,
        "min_samples_leaf": 2,
        "min_samples_split": 2,
        "n_estimators": 200,
        "subsample": 1.0,
        "max_features": 1.0,
    },
    # The table gives min_child_samples 58 and min_data_in_leaf 72. They are one parameter, and
    # the second name takes precedence in LightGBM.
    lightgbm={
        "learning_rate": 0.766,
        "max_depth": 6,
        "min_child_samples": 72,
        "n_estimators": 200,
        "num_leaves": 50,
        "subsample": 1.0,
        "colsample_bytree": 1.0,
        "max_bin": 255,
        "min_data_in_bin": 3,
    },
)


def build_strength_paper_recipes(dataset: Dataset) -> dict[str, Recipe]:
    """Return the paper's nine algorithms with its parameters and features. It selects "xgboost"."""
    excluded_keys = set(dataset.condition_quantities) - {TEMPERATURE.key}
    keys = get_feature_set("strength paper", dataset)
    features = tuple(key for key in keys if key not in excluded_keys)
    return {
        algorithm: Recipe(algorithm, dict(parameters), features, scaling="minmax")
        for algorithm, parameters in STRENGTH_PAPER_PARAMETERS.items()
    }


def build_film_paper_recipes(dataset: Dataset) -> dict[str, Recipe]:
    """Return the paper's ten algorithms on its twenty descriptors, to be tuned by grid search."""
    features = get_feature_set("film paper", dataset)
    return {
        algorithm: Recipe(algorithm, {TUNED_BY: "grid"}, features, scaling="minmax")
        for algorithm in FILM_PAPER_ALGORITHMS
    }


def build_film_paper_ridge_recipe(dataset: Dataset) -> Recipe:
    """Return the paper's final model: three descriptors as printed, plus any conditions."""
    features = (*FILM_PAPER_FEATURES, *dataset.condition_quantities)
    return replace(build_film_paper_recipes(dataset)["ridge"], features=features, form="printed")
