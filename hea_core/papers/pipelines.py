"""Each paper's pipeline as a `Study`, and the variants that it is compared with."""

from dataclasses import replace
from typing import Any

from hea_core.datasets.cleaning import (
    DEFAULT_CLEANING,
    FILM_PAPER_CLEANING,
    STRENGTH_PAPER_CLEANING,
)
from hea_core.models.published_recipes import (
    build_film_paper_recipes,
    build_film_paper_ridge_recipe,
    build_strength_paper_recipes,
)
from hea_core.models.recipe import Recipe
from hea_core.models.validation import ValidationResult, cross_validate, score_recipe
from hea_core.papers.findings import ValidatedModel
from hea_core.progress import Progress, ignore_progress
from hea_core.study import Study


def build_film_study() -> Study:
    """Return a study with DBSCAN, min-max scaling and a tuned ridge on printed δG, Λ and Ω."""
    study = replace(Study.open("films"), cleaning=FILM_PAPER_CLEANING)
    return _tune_ridge(study, build_film_paper_ridge_recipe(study.dataset))


def build_twenty_descriptor_study(study: Study) -> Study:
    return _tune_ridge(study, build_film_paper_recipes(study.dataset)["ridge"])


def strength_study(algorithm: str = "xgboost") -> Study:
    """Return the strength paper's study: 17 min-max scaled inputs, and duplicates not merged.

    Args:
        algorithm: The key of one of the paper's nine algorithms, run with its published settings.
    """
    study = replace(Study.open("strength"), cleaning=STRENGTH_PAPER_CLEANING)
    recipe = build_strength_paper_recipes(study.dataset)[algorithm]
    return replace(study, recipe=replace(recipe, split="rows"))


def _tune_ridge(study: Study, ridge: Recipe) -> Study:
    """Tune the penalty on all rows. Cross-validation tunes it again inside each fold."""
    ridge = replace(ridge, form="printed", split="rows")
    return replace(study, recipe=score_recipe(study.dataset, ridge, workers=1).recipe)


def replace_recipe(study: Study, **changes: Any) -> Study:
    return replace(study, recipe=replace(study.recipe, **changes))


def build_default_study(study: Study) -> Study:
    """Return `study` with the default model, on the same rows and folds."""
    return replace(study, recipe=Recipe(split=study.recipe.split, seed=study.recipe.seed))


def build_grouped_study(study: Study) -> Study:
    """Return `study` with duplicates merged, outliers retained and the automatic grouped split."""
    return replace(replace_recipe(study, split=None), cleaning=DEFAULT_CLEANING)


def cross_validate_study(study: Study, progress: Progress = ignore_progress) -> ValidationResult:
    # Fitting a ridge model is faster than sending its data to a worker process.
    workers = 1 if study.recipe.algorithm == "ridge" else -1
    return cross_validate(study.dataset, study.recipe, progress, workers=workers)


def build_validated_model(name: str, study: Study) -> ValidatedModel:
    return ValidatedModel(name, study.dataset, cross_validate_study(study))


def cross_validate_default(study: Study, progress: Progress = ignore_progress) -> ValidationResult:
    return cross_validate_study(build_default_study(study), progress)
