"""The choices that, together with a dataset, determine a trained model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, cast, get_args

from hea_core.errors import ModelError
from hea_core.immutable import freeze_dict_fields
from hea_core.models.catalog import ALGORITHMS, EFFORT_NAMES
from hea_core.models.parameters import (
    TUNED_BY,
    DescriptorForm,
    Effort,
    Parameter,
    Parameters,
    Scaling,
    allow_literals,
)
lazy from hea_core.datasets.dataset import Dataset
lazy from hea_core.models.features import STRENGTH_TERMS, get_feature_set

Split = Literal["rows", "alloys", "systems", "regions", "publications"]

MAX_SEED = 2**32 - 1


@dataclass(frozen=True)
class Recipe:
    """The algorithm and settings of a model.

    Args:
        algorithm: A key of `catalog.ALGORITHMS`, such as "default", "ridge" or "xgboost".
        parameters: Overrides of the algorithm's default parameters, under the library's names.
        features: The feature keys, or None for the algorithm's default features.
        form: Whether descriptors use their standard formulas or those printed in the papers.
        scaling: How numeric features are scaled. The default model ignores it.
        split: The groups that scoring holds out, or None to choose them from the data.
        seed: The random seed of the folds and of the algorithm.
    """

    algorithm: str = "default"
    parameters: Mapping[str, Parameter] = frozendict()
    features: tuple[str, ...] | None = None
    form: DescriptorForm = "standard"
    scaling: Scaling = "standard"
    split: Split | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        freeze_dict_fields(self)
        _validate_parameters(self.algorithm, self.parameters)
        for name, options in (
            ("form", get_args(DescriptorForm)),
            ("scaling", get_args(Scaling)),
            ("split", (*get_args(Split), None)),
        ):
            if (value := getattr(self, name)) not in options:
                expected = ", ".join(map(repr, options))
                raise ModelError(f"Unknown {name} {value!r}; expected one of {expected}.")
        if not 0 <= self.seed <= MAX_SEED:
            raise ModelError(f"Invalid seed {self.seed}; expected 0 to {MAX_SEED:,}.")


def _validate_parameters(algorithm: str, parameters: Mapping[str, Parameter]) -> None:
    if algorithm not in ALGORITHMS:
        names = ", ".join(ALGORITHMS)
        raise ModelError(f"There is no model called {algorithm!r}. Choose from {names}.")
    allowlist = ALGORITHMS[algorithm].allowed_parameters
    for name, value in parameters.items():
        allowed_values = allow_literals(*EFFORT_NAMES) if name == TUNED_BY else allowlist.get(name)
        if allowed_values is None:
            expected = f"one of {', '.join(allowlist)}" if allowlist else "no parameters"
            raise ModelError(f"Unknown parameter {name!r} for {algorithm}; expected {expected}.")
        if value not in allowed_values:
            expected = allowed_values.describe()
            raise ModelError(f"Invalid {name}={value!r} for {algorithm}; expected {expected}.")


def resolve_parameters(recipe: Recipe, row_count: int) -> Parameters:
    """Return the algorithm's defaults for `row_count` rows, overridden by `recipe.parameters`."""
    overrides = {name: value for name, value in recipe.parameters.items() if name != TUNED_BY}
    return ALGORITHMS[recipe.algorithm].get_default_parameters(row_count) | overrides


def resolve_features(dataset: Dataset, recipe: Recipe) -> tuple[str, ...]:
    """Return `recipe.features`, or the algorithm's default features if that is None."""
    if recipe.features is not None:
        return recipe.features
    keys = get_feature_set("all", dataset)
    if ALGORITHMS[recipe.algorithm].uses_strength_terms and "G" in keys:
        return (*STRENGTH_TERMS, *keys)
    return keys


def get_tuning_effort(recipe: Recipe) -> Effort:
    return cast(Effort, recipe.parameters.get(TUNED_BY, "quick"))


def build_estimator(recipe: Recipe, row_count: int = 300) -> Any:
    """Return an unfitted scikit-learn estimator for `row_count` rows of scaled inputs."""
    algorithm = ALGORITHMS[recipe.algorithm]
    if algorithm.build_estimator is None:
        raise ModelError(f"{algorithm.name} is not a scikit-learn regressor.")
    return algorithm.build_estimator(resolve_parameters(recipe, row_count), row_count, recipe.seed)


def format_model_name(recipe: Recipe) -> str:
    name = ALGORITHMS[recipe.algorithm].name
    if (effort := get_tuning_effort(recipe)) != "quick":
        name += f", tuned by {EFFORT_NAMES[effort].replace('Grid', 'grid')}"
    return f"{name}, on {len(recipe.features)} features" if recipe.features else name
