"""Input checks, cleaning steps and feature scaling, as one list of toggles."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import starmap

import pandas as pd

from hea_core.datasets.cleaning import (
    CleaningLogEntry,
    CleaningStep,
    OutlierStep,
    add_missing_steps,
    preview_cleaning,
)
from hea_core.datasets.cleaning_steps import DropIncompleteRows
from hea_core.datasets.report_tables import build_affected_rows_table, build_excluded_rows_table
from hea_core.models.catalog import ALGORITHMS
from hea_core.study import Study


@dataclass(frozen=True)
class CleaningToggle:
    name: str
    title: str
    is_on: bool
    invert: Callable[[Study], Study]
    impact: str  # What it affects, such as "3 rows". Empty if inverting it changes nothing.
    build_row_table: Callable[[], pd.DataFrame] | None = None
    entry: CleaningLogEntry | None = None
    position: int | None = None  # The index in the cleaning steps; None if it cannot be reordered.

    @property
    def is_outlier_step(self) -> bool:
        return self.entry is not None and isinstance(self.entry.step, OutlierStep)


def list_toggles(study: Study) -> list[CleaningToggle]:
    reading, compositions = study.reading, study.reading.compositions
    total_errors = {
        int(row): compositions.problems[row] or compositions.remarks[row]
        for row in (compositions.has_invalid_total & reading.target.has_value).nonzero()[0]
    }
    build_check = partial(_build_check_toggle, study)
    checks = [
        build_check(
            "check_values", "Set aside physically impossible values", reading.range_violations
        ),
        build_check("check_totals", "Set aside compositions that do not add up", total_errors),
    ]
    steps = starmap(_build_step_toggle, enumerate(preview_all_steps(study)))
    scaling = CleaningToggle(
        "scaling",
        "Scale inputs by min-max, instead of standardising",
        study.recipe.scaling == "minmax",
        _toggle_scaling,
        "Every input" if ALGORITHMS[study.recipe.algorithm].uses_scaling else "",
    )
    return [*checks, *steps, scaling]


def preview_all_steps(study: Study) -> tuple[CleaningLogEntry, ...]:
    return preview_cleaning(study.uncleaned_dataset, add_missing_steps(study.cleaning))


def update_step(study: Study, position: int, **changes: object) -> Study:
    steps: list[CleaningStep] = list(add_missing_steps(study.cleaning))
    steps[position] = replace(steps[position], **changes)  # type: ignore[arg-type]
    return replace(study, cleaning=tuple(steps))


def move_step(study: Study, position: int, offset: int) -> Study:
    steps = list(add_missing_steps(study.cleaning))
    steps.insert(position + offset, steps.pop(position))
    return replace(study, cleaning=tuple(steps))


def _build_check_toggle(
    study: Study, field: str, title: str, reasons: dict[int, str]
) -> CleaningToggle:
    is_on = getattr(study.choices, field)

    def invert_check(study: Study) -> Study:
        return replace(study, choices=replace(study.choices, **{field: not is_on}))  # type: ignore[arg-type]

    build_table = partial(build_excluded_rows_table, study.reading, reasons) if reasons else None
    impact = _format_count(len(reasons), "row")
    return CleaningToggle(field, title, is_on, invert_check, impact, build_table)


def _build_step_toggle(position: int, entry: CleaningLogEntry) -> CleaningToggle:
    step, result = entry.step, entry.result
    title, is_on = step.title, step.enabled
    if isinstance(step, DropIncompleteRows):
        title, is_on = "Fill missing conditions with the median", not is_on
    impact = _format_count(len(result.affected_rows), "row")
    impact = impact or _format_count(len(result.dropped_conditions), "column")
    if impact and isinstance(step, OutlierStep):
        impact += " removed" if is_on else " flagged and kept"
    elif impact and not is_on:
        impact += ", if on"
    return CleaningToggle(
        f"{step.kind}-{position}",
        title,
        is_on,
        partial(update_step, position=position, enabled=not step.enabled),
        impact,
        partial(build_affected_rows_table, entry) if result.affected_rows else None,
        entry,
        position,
    )


def _toggle_scaling(study: Study) -> Study:
    if study.recipe.scaling == "minmax":
        return replace(study, recipe=replace(study.recipe, scaling="standard"))
    return replace(study, recipe=replace(study.recipe, scaling="minmax"))


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}" if count else ""
