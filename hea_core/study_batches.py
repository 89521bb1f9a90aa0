"""The changes to a study that carry it from one batch to the next."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hea_core.datasets.added_measurements import Measurement
from hea_core.datasets.batches import (
    BatchRecord,
    RecordedPrediction,
    ResultMatch,
    list_prior_results,
    match_results,
)
from hea_core.datasets.choices import SheetState
from hea_core.datasets.cleaning import OutlierStep, clean_dataset
from hea_core.datasets.dataset import Dataset, Samples
from hea_core.datasets.design_points import DesignPoint, merge_points, remove_measured_points
from hea_core.datasets.point_matching import MAX_NOMINAL_DISTANCE, find_new_rows, get_nominal_point
from hea_core.datasets.table_diff import TableDiff
from hea_core.datasets.table_update import update_sheet
from hea_core.design.batch_results import BatchResults
from hea_core.design.candidates import build_point_samples
from hea_core.design.prediction_table import complete_samples
from hea_core.design.resolution import get_goal
from hea_core.errors import HeaError
from hea_core.study_state import StudyState
from hea_core.tables.cells.text import quote_text
from hea_core.tables.input_file import InputFile

# More new rows than this are an import, not a round of experiments, and get no record.
MAX_UNPLANNED_RESULTS = 200


@dataclass(frozen=True, eq=False)
class TableUpdate[S: StudyState]:
    study: S  # With the new table, but with the batch and its history not yet updated.
    diff: TableDiff
    notes: tuple[str, ...]


def start_batch[S: StudyState](study: S, points: Sequence[DesignPoint]) -> S:
    """Return `study` with `points` in its batch, and their present predictions recorded."""
    batch = merge_points(study.batch, points)
    return replace(_record_points(study, batch[len(study.batch) :]), batch=batch)


def add_results[S: StudyState](study: S, measurements: Sequence[Measurement]) -> S:
    """Return `study` with `measurements` added, and their alloys removed from its batch."""
    updated = replace(study, added=(*study.added, *measurements))
    try:
        updated = _record_results(study, updated)
        unmatched = [item for item in measurements if item.target != study.dataset.quantity.key]
    except HeaError:  # A study without a model has predicted nothing.
        unmatched = list(measurements)
    return replace(updated, batch=remove_measured_points(updated.batch, unmatched))


def prepare_table_update[S: StudyState](study: S, source: InputFile) -> TableUpdate[S]:
    """Return `study` on the newer table `source`, with the differences. No model is trained.

    Raises:
        UnrelatedTableError: `source` is not a version of the study's table.
        HeaError: `source` yields no dataset with the study's choices.
    """
    state = SheetState(study.choices, study.cleaning, study.added)
    update = update_sheet(study.source, source, state)
    notes, other_sheets = list(update.notes), {}
    for name, other_state in study.choices.other_sheets.items():
        try:
            other_update = update_sheet(study.source, source, other_state)
        except HeaError as error:
            notes.append(f"The choices for the sheet {quote_text(name)} are dropped. {error}")
        else:
            other_sheets[other_update.diff.new.sheet or name] = other_update.state
            notes += [f"Sheet {quote_text(name)}: {note}" for note in other_update.notes]
    choices = replace(update.state.choices, other_sheets=other_sheets)
    updated = replace(study, source=source, choices=choices, added=update.state.added)
    updated.dataset  # noqa: B018  (raises if the table cannot be cleaned)
    return TableUpdate(updated, update.diff, tuple(notes))


def complete_table_update[S: StudyState](previous: S, updated: S) -> S:
    """Return `updated` with its new rows matched to the predictions of the `previous` model."""
    has_new_rows = find_new_rows(previous.uncleaned_dataset, updated.uncleaned_dataset).any()
    if not has_new_rows:
        return updated
    with contextlib.suppress(HeaError):  # A search that fails has proposed nothing.
        if not previous.batch and previous.dataset.positions is None:
            # The search is deterministic, so this is the proposal that the study was showing.
            candidates = previous.run_batch_search(previous.search).candidates
            points = [candidates.get_point(row) for row in range(len(candidates))]
            started = start_batch(previous, points)
            trial = replace(updated, batch_history=started.batch_history)
            if any(m.record_index == len(previous.batch_history) for m in _match_results(trial)):
                previous = started
    with contextlib.suppress(HeaError):  # A study without a model has predicted nothing.
        updated = _record_results(previous, updated)
    return updated


def build_batch_results(study: StudyState) -> BatchResults:
    """Return the recorded predictions of the target, with the measurements that test them."""
    dataset = _get_result_dataset(study)
    goal = get_goal(study.search, study.dataset)
    return BatchResults(study.batch_history, dataset, tuple(_match_results(study)), goal)


def _get_result_dataset(study: StudyState) -> Dataset:
    """Return the cleaned dataset with its outliers, whose removal would hide the worst errors."""
    steps = tuple(step for step in study.cleaning if not isinstance(step, OutlierStep))
    return clean_dataset(study.uncleaned_dataset, steps).dataset


def _match_results(study: StudyState) -> list[ResultMatch]:
    return match_results(study.batch_history, _get_result_dataset(study))


def _record_results[S: StudyState](previous: S, updated: S) -> S:
    """Return `updated` with a prediction for each new row, and no measured alloy in `batch`."""
    indices = _find_latest_records(previous)
    previous = _record_points(previous, [point for point in previous.batch if point not in indices])
    updated = replace(updated, batch_history=previous.batch_history)
    updated = _record_unplanned_results(previous, updated)
    indices = _find_latest_records(previous)
    measured = {(match.prediction.point, match.record_index) for match in _match_results(updated)}
    batch = tuple(point for point in previous.batch if (point, indices[point]) not in measured)
    return replace(updated, batch=batch)


def _find_latest_records(study: StudyState) -> dict[DesignPoint, int]:
    """Return the index of the latest batch record of each alloy, for the present target."""
    return {
        prediction.point: index
        for index, record in enumerate(study.batch_history)
        if record.is_planned and record.target == study.dataset.quantity.key
        for prediction in record.predictions
    }


def _record_unplanned_results[S: StudyState](previous: S, updated: S) -> S:
    """Predict, with the `previous` model, each new row of `updated` that has no prediction."""
    dataset, matches = _get_result_dataset(updated), _match_results(updated)
    is_unplanned = find_new_rows(_get_result_dataset(previous), dataset)
    # Once a planned alloy has its result, a new row that is only near it is another alloy.
    completed = {
        match.prediction
        for match in matches
        if match.distance <= MAX_NOMINAL_DISTANCE or not is_unplanned[match.row]
    }
    for match in matches:
        if match.distance <= MAX_NOMINAL_DISTANCE or match.prediction not in completed:
            is_unplanned[match.row] = False
    rows = np.flatnonzero(is_unplanned)
    if not 0 < len(rows) <= MAX_UNPLANNED_RESULTS:
        return updated
    points = [get_nominal_point(dataset, row) for row in rows.tolist()]
    samples = complete_samples(previous.dataset, dataset.samples.take(rows), {})
    record = replace(_build_record(previous, points, samples), is_planned=False)
    trial = replace(updated, batch_history=(*updated.batch_history, record))
    # A row whose value was only edited is a prior result, and tests nothing.
    tested = {match.prediction for match in _match_results(trial)}
    if not (predictions := tuple(item for item in record.predictions if item in tested)):
        return updated
    record = replace(record, predictions=predictions)
    return replace(updated, batch_history=(*updated.batch_history, record))


def _record_points[S: StudyState](study: S, points: Sequence[DesignPoint]) -> S:
    if not points:
        return study
    record = _build_record(study, points, build_point_samples(study.dataset, points))
    return replace(study, batch_history=(*study.batch_history, record))


def _build_record(
    study: StudyState, points: Sequence[DesignPoint], samples: Samples
) -> BatchRecord:
    # An excluded row that is restored later is no new result.
    dataset = _get_result_dataset(replace(study, choices=replace(study.choices, exclusions=())))
    columns = [column.tolist() for column in study.model.predict(samples).to_columns().values()]
    predictions = tuple(
        RecordedPrediction(point, value, lower, upper, support, list_prior_results(dataset, point))
        for point, value, lower, upper, support in zip(points, *columns, strict=True)
    )
    return BatchRecord(dataset.quantity.key, predictions)
