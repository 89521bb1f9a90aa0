"""The effect of each cleaning toggle on the cross-validated score, computed in a background job."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from hea_core.arrays import RowSelector
from hea_core.errors import HeaError
from hea_core.models.recipe import Split
from hea_core.models.splits import choose_split
from hea_core.models.validation import ValidationResult, cross_validate
from hea_core.progress import Progress
from hea_core.study import Study


@dataclass(frozen=True)
class CleaningScore:
    row_count: int
    rmse: float
    r2: float


@dataclass(frozen=True)
class ToggleEffect:
    current_score: CleaningScore
    inverted_score: CleaningScore
    # The larger dataset's model on the shared rows: separates model quality from test difficulty.
    shared_rows_score: CleaningScore

    def get_off_and_on_scores(self, is_on: bool) -> tuple[CleaningScore, CleaningScore]:
        scores = (self.current_score, self.inverted_score)
        return scores[::-1] if is_on else scores


@dataclass(frozen=True)
class ToggleEffects:
    split: Split
    current_score: CleaningScore
    by_toggle: frozendict[str, ToggleEffect | str]  # A string is an error message.


def compute_toggle_effects(
    study: Study, variants: Mapping[str, Study], progress: Progress
) -> ToggleEffects:
    """Cross-validate `study` and `variants`, which maps a toggle to the study with it inverted."""
    split = study.recipe.split or choose_split(study.dataset).split
    run_count = len(variants) + 1

    def validate_variant(variant: Study, run_index: int) -> ValidationResult:
        def report_progress(fraction: float, message: str, partial: object = None) -> None:
            message = f"run {run_index + 1} of {run_count}, {message.lower()}"
            progress((run_index + fraction) / run_count, message)

        recipe = replace(variant.recipe, split=split)
        return cross_validate(variant.dataset, recipe, report_progress)

    baseline = validate_variant(study, 0)
    baseline_score = _compute_score(baseline)
    effects: dict[str, ToggleEffect | str] = {}
    for run_index, (name, variant) in enumerate(variants.items(), 1):
        try:
            validation = validate_variant(variant, run_index)
        except HeaError as error:
            effects[name] = str(error)
            continue
        runs = [(study.dataset.lines, baseline), (variant.dataset.lines, validation)]
        (subset_lines, _), (all_lines, larger_run) = sorted(runs, key=lambda run: len(run[0]))
        shared_score = _compute_score(larger_run, np.isin(all_lines, subset_lines))
        effects[name] = ToggleEffect(baseline_score, _compute_score(validation), shared_score)
    return ToggleEffects(split, baseline_score, frozendict(effects))


def _compute_score(result: ValidationResult, rows: RowSelector = slice(None)) -> CleaningScore:
    subset = replace(result, measured=result.measured[rows], predicted=result.predicted[rows])
    return CleaningScore(len(subset.measured), subset.rmse, subset.r2)
