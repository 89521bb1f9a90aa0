"""Comparison of algorithms on identical folds, with a bootstrap test for ties."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hea_core.arrays import IntArray
from hea_core.datasets.dataset import Dataset
from hea_core.errors import ModelError
from hea_core.models.catalog import ALGORITHMS, EFFORT_NAMES
from hea_core.models.features import FEATURE_SETS, get_feature_quantities, get_feature_set
from hea_core.models.fold_execution import is_tuned
from hea_core.models.parameters import TUNED_BY, Effort
from hea_core.models.published_recipes import (
    build_film_paper_ridge_recipe,
    build_strength_paper_recipes,
)
from hea_core.models.recipe import Recipe, Split
from hea_core.models.splits import get_group_labels
from hea_core.models.validation import (
    Scorecard,
    ValidationResult,
    resolve_scoring_split,
    score_recipe,
    split_holdout,
)
from hea_core.progress import CancelledError, Progress, ignore_progress, scale_progress

# These models use their papers' features and parameters, regardless of the plan.
PUBLISHED_MODEL_NAMES = frozendict(
    strength_paper="Strength paper's XGBoost", film_paper="Film paper's ridge"
)
MODEL_NAMES = frozendict(
    {key: entry.name for key, entry in ALGORITHMS.items()}, **PUBLISHED_MODEL_NAMES
)

BOOTSTRAP_SAMPLE_COUNT = 2_000
MAX_BOOTSTRAP_BLOCKS = 200
TIE_SIGNIFICANCE_LEVEL = 0.05
# A few extreme errors remove the bootstrap test's power, so a higher ratio is never a tie.
MAX_TIED_RMSE_RATIO = 1.5


@dataclass(frozen=True)
class Plan:
    """The models and settings of a comparison.

    Args:
        models: Keys of `MODEL_NAMES`, such as "default" or "xgboost".
        effort: How parameters are tuned: "quick" (not at all), "grid" or "bayesian".
        features: The feature keys, or None for each algorithm's default features.
        holdout: The fraction of rows, from 0 to 0.5, that is reserved for a final test.
    """

    models: tuple[str, ...] = tuple(MODEL_NAMES)
    effort: Effort = "quick"
    features: tuple[str, ...] | None = None
    holdout: float = 0.0

    def __post_init__(self) -> None:
        if self.effort not in EFFORT_NAMES:
            expected = ", ".join(map(repr, EFFORT_NAMES))
            raise ModelError(f"Unknown effort {self.effort!r}; expected one of {expected}.")
        if not self.models:
            raise ModelError("Choose at least one model to compare.")
        if unknown_keys := [key for key in self.models if key not in MODEL_NAMES]:
            names = ", ".join(MODEL_NAMES)
            raise ModelError(f"There is no model called {unknown_keys[0]!r}. Choose from {names}.")


@dataclass(frozen=True, eq=False)
class ComparisonEntry:
    key: str
    card: Scorecard | None
    error_message: str = ""
    is_tied: bool = False  # Whether it is the best entry or is tied with it.

    @property
    def name(self) -> str:
        return MODEL_NAMES[self.key]


@dataclass(frozen=True, eq=False)
class ModelComparison:
    split: Split
    entries: tuple[ComparisonEntry, ...]  # Best first, failures last.

    def require_scored_entry(self) -> None:
        """Raise `ModelError` if every model failed."""
        if not any(entry.card for entry in self.entries):
            raise ModelError(f"No model could be scored. {self.entries[0].error_message}")


def compare(
    dataset: Dataset,
    plan: Plan,
    base: Recipe | None = None,
    progress: Progress = ignore_progress,
    *,
    workers: int = -1,
) -> ModelComparison:
    """Score every model of `plan` on the same folds, and rank the models by RMSE.

    Args:
        dataset: The measurements.
        plan: The models, tuning effort, features and hold-out fraction.
        base: The recipe that supplies the split, seed, scaling and descriptor form.
        progress: A callback that also receives the comparison of the models scored so far.
        workers: The number of worker processes, or -1 for all cores.
    """
    base = base or Recipe()
    split = resolve_scoring_split(dataset, base.split)
    # Validate the plan first, so that an error is raised once and not reported for each model.
    development_set = dataset.take(split_holdout(dataset, split, plan.holdout, base.seed)[0])
    if plan.features is not None:
        get_feature_quantities(dataset, plan.features)
    groups = get_group_labels(development_set, split, base.seed)
    models = [key for key in MODEL_NAMES if key in plan.models]
    comparison = ModelComparison(split, ())
    for index, key in enumerate(models):
        label = f"{MODEL_NAMES[key]} ({index + 1} of {len(models)})"
        progress_range = index / len(models), (index + 1) / len(models)
        partial_result = comparison if comparison.entries else None
        model_progress = scale_progress(progress, *progress_range, label, partial_result)
        try:
            model_progress(0, "starting")
            recipe = build_comparison_recipe(dataset, key, plan, base)
            scorecard = score_recipe(dataset, recipe, plan.holdout, model_progress, workers=workers)
            entry = ComparisonEntry(key, scorecard)
        except CancelledError:
            raise
        except Exception as error:
            entry = ComparisonEntry(key, None, str(error) or type(error).__name__)
        comparison = ModelComparison(split, _rank_entries([*comparison.entries, entry], groups))
    return comparison


def resolve_feature_set(name: str, dataset: Dataset) -> tuple[str, ...] | None:
    """Return `Plan.features` for the set `name`. "all" gives None, to allow the strength terms."""
    return None if name == "all" else get_feature_set(name, dataset)


def parse_features(text: str, dataset: Dataset) -> tuple[str, ...] | None:
    """Return `Plan.features` for the name of a feature set, or for comma-separated keys."""
    name = text.replace("-", " ").replace("_", " ")
    if name in FEATURE_SETS:
        return resolve_feature_set(name, dataset)
    return tuple(dict.fromkeys(key.strip() for key in text.split(",") if key.strip()))


def build_comparison_recipe(dataset: Dataset, key: str, plan: Plan, base: Recipe) -> Recipe:
    if key in PUBLISHED_MODEL_NAMES:
        if key == "film_paper":
            recipe = build_film_paper_ridge_recipe(dataset)
        else:
            recipe = build_strength_paper_recipes(dataset)["xgboost"]
        return replace(recipe, split=base.split, seed=base.seed)
    recipe = replace(
        base, algorithm=key, parameters={TUNED_BY: plan.effort}, features=plan.features
    )
    return recipe if is_tuned(recipe) else replace(recipe, parameters={})


def _rank_entries(
    entries: Sequence[ComparisonEntry], groups: IntArray
) -> tuple[ComparisonEntry, ...]:
    # The residual of one gross error would outweigh all the others.
    scored_entries = [(e, e.card.primary.drop_suspect_rows()) for e in entries if e.card]
    if scored_entries and (card := scored_entries[0][0].card):
        groups = groups[~card.primary.is_suspect]
    scored_entries.sort(key=lambda pair: pair[1].rmse)
    ranked_entries = [
        replace(entry, is_tied=is_tied_with_best(validation, scored_entries[0][1], groups))
        for entry, validation in scored_entries
    ]
    return (*ranked_entries, *(entry for entry in entries if not entry.card))


def is_tied_with_best(
    validation: ValidationResult, best: ValidationResult, groups: IntArray
) -> bool:
    """Return whether `validation` outperforms `best` in at least 5% of paired bootstrap samples.

    Errors within a group are correlated, so whole `groups` are resampled.
    """
    if validation.rmse > MAX_TIED_RMSE_RATIO * best.rmse:
        return False
    blocks = groups % MAX_BOOTSTRAP_BLOCKS
    differences = np.bincount(blocks, validation.residuals**2 - best.residuals**2)
    shape = (BOOTSTRAP_SAMPLE_COUNT, len(differences))
    block_indices = np.random.default_rng(0).integers(len(differences), size=shape)
    return bool(np.mean(differences[block_indices].sum(axis=1) <= 0) >= TIE_SIGNIFICANCE_LEVEL)
