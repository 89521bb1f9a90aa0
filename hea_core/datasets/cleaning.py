"""The cleaning pipeline: an ordered list of steps that derives a new dataset from the input."""

from dataclasses import dataclass, replace

from hea_core.cache import cached
from hea_core.datasets.cleaning_steps import (
    AssumeRoomTemperature,
    DropColumns,
    DropIncompleteRows,
    EngineeringStress,
    KeepCategories,
    MergeDuplicates,
    RemoveDbscanOutliers,
    RemoveSigmaOutliers,
    StepResult,
)
from hea_core.datasets.dataset import Dataset
from hea_core.datasets.trainability import require_trainable
from hea_core.errors import HeaError

OutlierStep = RemoveSigmaOutliers | RemoveDbscanOutliers
CleaningStep = (
    KeepCategories
    | AssumeRoomTemperature
    | DropColumns
    | DropIncompleteRows
    | EngineeringStress
    | MergeDuplicates
    | RemoveSigmaOutliers
    | RemoveDbscanOutliers
)

DEFAULT_CLEANING: tuple[CleaningStep, ...] = (
    KeepCategories(),
    AssumeRoomTemperature(),
    DropColumns(),
    DropIncompleteRows(),
    EngineeringStress(),
    MergeDuplicates(),
    RemoveSigmaOutliers(),
    RemoveDbscanOutliers(),
)

# The paper states min-max scaling, but its radius removes rows only on standardised values.
FILM_PAPER_CLEANING: tuple[CleaningStep, ...] = (
    RemoveDbscanOutliers(enabled=True, radius=0.9, min_points=7, scaling="standard"),
)
# The paper keeps duplicates. Its tension tests and true stresses have no counterpart in the
# `strength` example, which holds compression tests only and marks no stress as true.
STRENGTH_PAPER_CLEANING: tuple[CleaningStep, ...] = (DropColumns(),)


@dataclass(frozen=True, eq=False)
class CleaningLogEntry:
    """The result of one step. For a disabled step, it is the result that the step would have."""

    step: CleaningStep
    input_dataset: Dataset
    result: StepResult
    error_message: str = ""  # Set if the step failed in `preview_cleaning`.


@dataclass(frozen=True, eq=False)
class CleaningResult:
    dataset: Dataset
    log: tuple[CleaningLogEntry, ...]  # One entry for each enabled step.

    @property
    def has_removed_outliers(self) -> bool:
        """Whether an outlier step removed rows, which makes validation scores optimistic."""
        return any(isinstance(e.step, OutlierStep) and e.result.affected_rows for e in self.log)


def add_missing_steps(steps: tuple[CleaningStep, ...]) -> tuple[CleaningStep, ...]:
    """Return `steps`, followed by a disabled step of each kind that it lacks."""
    kinds = {step.kind for step in steps}
    return steps + tuple(replace(s, enabled=False) for s in DEFAULT_CLEANING if s.kind not in kinds)


@cached(16)
def clean_dataset(dataset: Dataset, steps: tuple[CleaningStep, ...]) -> CleaningResult:
    """Apply the enabled `steps` in order. Raise `TableError` if the result is not trainable."""
    require_trainable(dataset)
    log = []
    for step in steps:
        if step.enabled:
            log.append(CleaningLogEntry(step, dataset, step.apply(dataset)))
            dataset = log[-1].result.dataset
            require_trainable(dataset, f"This is after the cleaning step '{step.title}'.")
    return CleaningResult(dataset, tuple(log))


@cached(4)
def preview_cleaning(
    dataset: Dataset, steps: tuple[CleaningStep, ...]
) -> tuple[CleaningLogEntry, ...]:
    """Return a log entry for every step. A disabled step is evaluated but not applied."""
    entries = []
    for step in steps:
        try:
            entries.append(CleaningLogEntry(step, dataset, step.apply(dataset)))
        except HeaError as error:
            entries.append(CleaningLogEntry(step, dataset, StepResult(dataset), str(error)))
        if step.enabled and len(entries[-1].result.dataset):
            dataset = entries[-1].result.dataset
    return tuple(entries)
