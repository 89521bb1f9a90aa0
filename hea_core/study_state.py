"""A user's table, every choice made about it, and the datasets and models that follow from them."""

import weakref
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

lazy import pandas as pd

from hea_core.cache import cached, compute_content_hash
from hea_core.datasets import review_edits
from hea_core.datasets.added_measurements import Measurement, append_measurements
from hea_core.datasets.batches import BatchRecord
from hea_core.datasets.choices import ReadingChoices
from hea_core.datasets.cleaning import DEFAULT_CLEANING, CleaningResult, CleaningStep, clean_dataset
from hea_core.datasets.cleaning_steps import EngineeringStress
from hea_core.datasets.dataset import Dataset
from hea_core.datasets.design_points import DesignPoint
from hea_core.datasets.examples import EXAMPLES
from hea_core.datasets.reading import Reading, read_measurements
from hea_core.datasets.review_edits import RowReferences
from hea_core.design.search import Limit, Search
from hea_core.errors import HeaError
from hea_core.immutable import freeze_dict_fields
from hea_core.models.recipe import Recipe, Split
from hea_core.models.splits import list_usable_splits
from hea_core.progress import Progress, ignore_progress
from hea_core.tables.input_file import InputFile

# Reading a table needs neither pandas nor SciPy, which take most of a short command's time.
lazy from hea_core.design.candidates import Candidates, evaluate_points
lazy from hea_core.design.pareto import ParetoFront, pareto_front
lazy from hea_core.design.prediction_table import predict_file, predict_formulas
lazy from hea_core.design.ranking import Ranking, rank
lazy from hea_core.design.resolution import resolve_search
lazy from hea_core.design.wafer_proposal import propose_experiments
lazy from hea_core.models.comparison import ModelComparison, Plan, compare
lazy from hea_core.models.leaderboard import leaderboard
lazy from hea_core.models.model import Model, train_model
lazy from hea_core.models.validation import Scorecard, score_recipe
lazy from hea_core.properties.calculated import PropertyContext
lazy from hea_core.properties.catalog import PREDICTION, PropertyCatalog, expand_target_alias
lazy from hea_core.selection.options import Options
lazy from hea_core.selection.results import SelectionResult
lazy from hea_core.selection.select import select_features, selection_recipe
lazy from hea_core.selection.trust import nested_errors

# The models that are in memory, by the hash of the study fields that they were trained from.
_trained_models: weakref.WeakValueDictionary[str, Model] = weakref.WeakValueDictionary()


@dataclass(frozen=True)
class FeatureAdoption:
    """The study's recipe before and after it adopted a selected feature set, for undoing that."""

    before: Recipe  # Before the first of any consecutive adoptions.
    after: Recipe
    selected_for: str  # The name of the algorithm that the set was selected for.


@dataclass(frozen=True)
class TargetSettings:
    """The choices that belong to one measured column."""

    recipe: Recipe = field(default_factory=Recipe)
    cleaning: tuple[CleaningStep, ...] = DEFAULT_CLEANING


@dataclass(frozen=True)
class StudyState:
    """The stored part of a `Study`. Changing a field makes a new one; results are cached."""

    source: InputFile
    choices: ReadingChoices = field(default_factory=ReadingChoices)
    added: tuple[Measurement, ...] = ()
    cleaning: tuple[CleaningStep, ...] = DEFAULT_CLEANING  # Of the target.
    recipe: Recipe = field(default_factory=Recipe)  # Of the target.
    search: Search = field(default_factory=Search)
    shortlist: tuple[DesignPoint, ...] = ()
    pinned: tuple[DesignPoint, ...] = ()
    batch: tuple[DesignPoint, ...] = ()  # Alloys being made, until each is measured or dropped.
    other_targets: Mapping[str, TargetSettings] = frozendict()  # By header.
    adoptions: Mapping[str, FeatureAdoption] = frozendict()  # By target header.
    batch_history: tuple[BatchRecord, ...] = ()  # Oldest first.

    def __post_init__(self) -> None:
        freeze_dict_fields(self)

    @property
    def title(self) -> str:
        return EXAMPLES[self.source.example].title if self.source.example else self.source.name

    @property
    def is_unmodified_example(self) -> bool:
        """Whether this is an example in which only the elements and conditions were changed."""
        if self.source.example is None:
            return False
        return self == type(self)(
            self.source,
            EXAMPLES[self.source.example].choices,
            search=Search(elements=self.search.elements, conditions=self.search.conditions),
            other_targets=dict.fromkeys(self.other_targets, TargetSettings()),
        )

    @cached_property
    def reading(self) -> Reading:
        return _read_table(self.source, self.choices)

    @cached_property
    def uncleaned_dataset(self) -> Dataset:
        """The file's usable rows and the added measurements."""
        return _build_uncleaned_dataset(self.source, self.choices, self.added)

    @property
    def unreviewed_datasets(self) -> tuple[Dataset, ...]:
        """The file's rows before the user's exclusions and corrections, if there are any."""
        target = self.reading.target.quantity.key
        return review_edits.read_unreviewed_datasets(self.source, self.choices, target)

    @cached_property
    def cleaning_result(self) -> CleaningResult:
        return clean_dataset(self.uncleaned_dataset, self.cleaning)

    @property
    def dataset(self) -> Dataset:
        return self.cleaning_result.dataset

    @cached_property
    def model(self) -> Model:
        """The model of the target, trained on first use."""
        model = _train_model(self.dataset, self.recipe)
        _trained_models[self._hash_training_inputs()] = model
        return model

    @property
    def models(self) -> Mapping[str, Model]:
        """The model of every measured column, by header. Each is trained on first use."""
        return _LazyModels(self)

    @property
    def has_trained_model(self) -> bool:
        """Whether `model` is available without training."""
        return self._hash_training_inputs() in _trained_models

    @property
    def added_row_count(self) -> int:
        """The number of added measurements in `dataset`, for this target and after cleaning."""
        return int((self.dataset.lines < 0).sum())

    @property
    def validation_recipe(self) -> Recipe:
        """The recipe, without a split for which the data no longer has groups."""
        if self.recipe.split in list_usable_splits(self.dataset):
            return self.recipe
        return replace(self.recipe, split=None)

    @property
    def comparison_recipe(self) -> Recipe:
        """The settings that all compared models share, whichever algorithm the study uses."""
        recipe = self.validation_recipe
        return Recipe(form=recipe.form, split=recipe.split, seed=recipe.seed)

    def build_selection_recipe(self, algorithm: str, split: Split | None = None) -> Recipe:
        """Return the recipe with which features are selected for `algorithm`."""
        return _override_recipe(selection_recipe(self.validation_recipe, algorithm), split=split)

    def build_leaderboard(self, comparison: ModelComparison) -> pd.DataFrame:
        """Return the table of `comparison`, with a note if cleaning removed outliers."""
        return leaderboard(
            comparison, has_removed_outliers=self.cleaning_result.has_removed_outliers
        )

    def build_catalog(self, elements: tuple[str, ...] | None = None) -> PropertyCatalog:
        """Return every property of alloys of `elements`, by default those of the search."""
        elements = elements or resolve_search(self.search, self.dataset).elements
        context = PropertyContext(elements, self.search.prices)
        return PropertyCatalog(self.dataset, self.models, context)

    def run_validation(
        self,
        progress: Progress = ignore_progress,
        *,
        split: Split | None = None,
        holdout: float = 0.0,
    ) -> Scorecard:
        """Return the cross-validated scores of the study's model."""
        recipe = _override_recipe(self.validation_recipe, split=split)
        return score_recipe(self.dataset, recipe, holdout, progress)

    def run_comparison(
        self,
        plan: Plan,
        progress: Progress = ignore_progress,
        *,
        split: Split | None = None,
        seed: int | None = None,
    ) -> ModelComparison:
        """Return the scores of the models of `plan` on the same folds."""
        recipe = _override_recipe(self.comparison_recipe, split=split, seed=seed)
        return compare(self.dataset, plan, recipe, progress)

    def run_feature_selection(
        self,
        algorithm: str,
        options: Options,
        progress: Progress = ignore_progress,
        *,
        split: Split | None = None,
    ) -> SelectionResult:
        """Return the feature sets that the methods of `options` select for `algorithm`."""
        recipe = self.build_selection_recipe(algorithm, split)
        return select_features(self.dataset, recipe, options, progress)

    def run_nested_selection(
        self,
        algorithm: str,
        options: Options,
        progress: Progress = ignore_progress,
        *,
        split: Split | None = None,
    ) -> dict[str, float]:
        """Return each method's RMSE when `run_feature_selection` is repeated inside each fold."""
        recipe = self.build_selection_recipe(algorithm, split)
        return nested_errors(self.dataset, recipe, options, progress)

    def run_prediction(
        self,
        alloys: Sequence[str] | InputFile,
        choices: ReadingChoices,
        conditions: Mapping[str, float | str] | None = None,
        limits: Mapping[str, Limit] | None = None,
    ) -> tuple[dict[str, Any], list[str]]:
        """Return the predictions for formulas or a table, as columns, and notes on its reading."""
        model, models, conditions = self.model, self.models, conditions or {}
        search = Search(limits=limits or {}, prices=self.search.prices)
        if isinstance(alloys, InputFile):
            return predict_file(model, alloys, choices, conditions, search=search, models=models)
        as_ratios = choices.amounts == "ratio"
        columns = predict_formulas(
            model,
            alloys,
            conditions,
            choices.basis,
            as_ratios=as_ratios,
            search=search,
            models=models,
        )
        return columns, []

    def run_ranking(self, search: Search, progress: Progress = ignore_progress) -> Ranking:
        """Return the best alloys for `search`, with the statistics of the search."""
        return rank(self.model, search, progress, models=self.models)

    def run_pareto_search(
        self, search: Search, progress: Progress = ignore_progress
    ) -> ParetoFront:
        """Return the Pareto front of the objectives of `search`."""
        return pareto_front(self.model, search, progress, models=self.models)

    def run_batch_search(self, search: Search, progress: Progress = ignore_progress) -> Ranking:
        """Return the next experiments for `search`."""
        return propose_experiments(self.model, search, progress, models=self.models)

    def evaluate_points(self, points: Sequence[DesignPoint]) -> Candidates:
        """Return the predictions and properties of `points`, such as those of `shortlist`."""
        return evaluate_points(self.model, self.search, points, self.models)

    def hash_model_inputs(self) -> str:
        """Return a hash of everything that any of `models` depends on."""
        return compute_content_hash(self._hash_training_inputs(), self.other_targets)

    def with_target(self, header: str) -> Self:
        """Return the study of another measured column, with the model and cleaning it last had.

        A column that has not been the target starts with the present algorithm and cleaning,
        but without the features, parameters and stress conversion that were chosen for another.

        Args:
            header: The header of the column in the file.
        """
        retargeted_study = replace(self, choices=replace(self.choices, target=header))
        other_targets, search = dict(self.other_targets), self.search
        if previous_header := self._resolve_target():
            other_targets[previous_header] = TargetSettings(self.recipe, self.cleaning)
            search = _bind_target_aliases(search, previous_header)
        default_settings = TargetSettings(
            replace(self.recipe, features=None, parameters={}),
            tuple(
                EngineeringStress() if isinstance(step, EngineeringStress) else step
                for step in self.cleaning
            ),
        )
        settings = other_targets.pop(retargeted_study._resolve_target() or header, default_settings)
        return replace(
            retargeted_study,
            recipe=settings.recipe,
            cleaning=settings.cleaning,
            search=search,
            other_targets=other_targets,
        )

    def exclude_rows(self, rows: RowReferences, reason: str = "") -> Self:
        """Return the study without `rows`, which are line numbers or specimen names."""
        return replace(self, choices=review_edits.add_exclusions(self.reading, rows, reason))

    def restore_rows(self, rows: RowReferences) -> Self:
        """Return the study with the exclusion of `rows` removed."""
        return replace(self, choices=review_edits.remove_exclusions(self.reading, rows))

    def confirm_rows(self, rows: RowReferences, *, is_confirmed: bool = True) -> Self:
        """Return the study in which the target values of `rows` are never suspect."""
        edits = review_edits.set_confirmations(self.reading, self.added, rows, is_confirmed)
        return replace(self, choices=edits[0], added=edits[1])

    def _resolve_target(self) -> str | None:
        """Return the target as the table spells it, or as given if the table cannot be read."""
        try:
            return self.reading.target.quantity.key
        except HeaError:
            return self.choices.target

    def _hash_training_inputs(self) -> str:
        inputs = (self.source, self.choices, self.added, self.cleaning, self.recipe)
        return compute_content_hash(*inputs)


@dataclass(frozen=True, eq=False)
class _LazyModels(Mapping[str, "Model"]):
    study: StudyState

    def __getitem__(self, header: str) -> Model:
        if header not in self:
            raise KeyError(header)
        is_target = header == self.study.dataset.quantity.key
        return (self.study if is_target else self.study.with_target(header)).model

    def __contains__(self, header: object) -> bool:
        return header in tuple(self)

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys((self.study.dataset.quantity.key, *self.study.reading.targets)))

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _override_recipe(recipe: Recipe, **changes: Any) -> Recipe:
    return replace(recipe, **{name: value for name, value in changes.items() if value is not None})


def _bind_target_aliases(search: Search, header: str) -> Search:
    """Make limits and objectives on 'prediction' name `header`, so that they keep their meaning."""
    limits: dict[str, Limit] = {}
    for name, limit in search.limits.items():
        key = expand_target_alias(name, header)
        limits[key] = limit.intersect_with(limits.get(key, Limit()))
    return replace(
        search,
        limits=limits,
        goals={header if name == PREDICTION else name: goal for name, goal in search.goals.items()},
        objectives=tuple(
            replace(objective, property_name=expand_target_alias(objective.property_name, header))
            for objective in search.objectives
        ),
    )


@cached(16)
def _read_table(source: InputFile, choices: ReadingChoices) -> Reading:
    return read_measurements(source, choices)


@cached(16)
def _build_uncleaned_dataset(
    source: InputFile, choices: ReadingChoices, added: tuple[Measurement, ...]
) -> Dataset:
    dataset = replace(_read_table(source, choices).dataset, is_example=source.example is not None)
    return append_measurements(dataset, added)


@cached(16, on_disk=True)
def _train_model(dataset: Dataset, recipe: Recipe) -> Model:
    return train_model(dataset, recipe)
