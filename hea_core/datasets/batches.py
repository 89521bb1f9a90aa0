"""The record of batches: what was predicted for each alloy, and which rows are its results."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hea_core.datasets.dataset import Dataset
from hea_core.datasets.design_points import DesignPoint
from hea_core.datasets.point_matching import (
    MAX_NOMINAL_DISTANCE,
    compute_match_distances,
    get_nominal_point,
    is_rounded_equal,
)
from hea_core.immutable import freeze_dict_fields


@dataclass(frozen=True)
class PriorResult:
    """A measurement that the study already had when a prediction was recorded."""

    composition: Mapping[str, float]  # Nominal, where there is one.
    value: float

    def __post_init__(self) -> None:
        freeze_dict_fields(self)


@dataclass(frozen=True)
class RecordedPrediction:
    point: DesignPoint
    value: float
    lower: float
    upper: float
    support: str
    prior_results: tuple[PriorResult, ...] = ()  # They match `point`, but do not test `value`.


@dataclass(frozen=True)
class BatchRecord:
    """Predictions by a model that had not seen their results. A record is never modified."""

    target: str  # The header of the predicted column.
    predictions: tuple[RecordedPrediction, ...]
    is_planned: bool = True  # False for results of alloys that were in no batch.


@dataclass(frozen=True)
class ResultMatch:
    record_index: int
    prediction: RecordedPrediction
    row: int  # An index into the dataset.
    distance: float  # From the alloy of `prediction`, in at%.


def list_prior_results(dataset: Dataset, point: DesignPoint) -> tuple[PriorResult, ...]:
    """Return the rows of `dataset` that could later be mistaken for results of `point`."""
    distances = compute_match_distances(dataset, point, accept_analysis=True)
    return tuple(
        PriorResult(get_nominal_point(dataset, row).composition, dataset.target.item(row))
        for row in np.flatnonzero(np.isfinite(distances)).tolist()
    )


def match_results(history: Sequence[BatchRecord], dataset: Dataset) -> list[ResultMatch]:
    """Return the rows of `dataset` that test a prediction of `history`, in the recorded order.

    A row tests one prediction: that of the nearest alloy, and among equals the latest.
    """
    # After a weigh-out that allows for losses, it is the analysis that equals the planned alloy.
    accept_analysis = dataset.composition_kind == "measured"
    predictions = [
        (index, prediction)
        for index, record in enumerate(history)
        if record.target == dataset.quantity.key
        for prediction in record.predictions
    ]
    nearest_distances, owners = np.full(len(dataset), np.inf), np.full(len(dataset), -1)
    for owner, (index, prediction) in enumerate(predictions):
        distances = compute_match_distances(dataset, prediction.point, accept_analysis=True)
        rows = _remove_prior_rows(dataset, np.flatnonzero(np.isfinite(distances)), prediction)
        if not accept_analysis:
            distances = compute_match_distances(dataset, prediction.point)
            rows = rows[np.isfinite(distances[rows])]
        if not history[index].is_planned:
            rows = rows[distances[rows] <= MAX_NOMINAL_DISTANCE]
        rows = rows[distances[rows] <= nearest_distances[rows]]
        nearest_distances[rows], owners[rows] = distances[rows], owner
    matches = []
    for row in sorted(np.flatnonzero(owners >= 0).tolist(), key=owners.item):
        index, prediction = predictions[owners[row]]
        matches.append(ResultMatch(index, prediction, row, nearest_distances.item(row)))
    return matches


def _remove_prior_rows(
    dataset: Dataset, rows: np.ndarray, prediction: RecordedPrediction
) -> np.ndarray:
    """Remove one of `rows` for each prior result, even if its value or its alloy was corrected."""
    if not prediction.prior_results:
        return rows
    compositions = {row: get_nominal_point(dataset, row).composition for row in rows.tolist()}
    unmatched_results = list(prediction.prior_results)
    for required_agreements in (2, 1):
        for result in tuple(unmatched_results):
            for row, composition in compositions.items():
                has_same_value = is_rounded_equal(result.value, dataset.target.item(row))
                has_same_alloy = composition.keys() == result.composition.keys() and all(
                    math.isclose(fraction, result.composition[element], abs_tol=1e-3)
                    for element, fraction in composition.items()
                )
                if has_same_value + has_same_alloy >= required_agreements:
                    del compositions[row]
                    unmatched_results.remove(result)
                    break
    return np.array(list(compositions), dtype=np.intp)
