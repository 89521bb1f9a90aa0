"""Predictions for the strength paper's individual alloys, each excluded from training."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from hea_core.arrays import BoolArray
from hea_core.chemistry.alloys import Alloys
from hea_core.chemistry.formula import parse_formulas
from hea_core.datasets.dataset import Dataset, Samples
from hea_core.errors import FormulaError
from hea_core.explain.explanation import format_sample_names
from hea_core.models.model import Model, fit_model, train_model
from hea_core.models.splits import compute_alloy_labels
from hea_core.papers.findings import (
    DIFFERS,
    Finding,
    FindingRow,
    FindingValue,
    PaperSection,
    compute_verdict,
)
from hea_core.papers.pipelines import build_default_study
from hea_core.papers.published_results import STRENGTH_PAPER
from hea_core.progress import Progress
from hea_core.quantities import PROCESSING, ROOM_TEMPERATURE_C, TEMPERATURE, Quantity
from hea_core.study import Study

PublishedAlloy = Mapping[str, Any]

PREDICTION_TOLERANCE = 0.05  # A fraction of the measured strength.
AS_CAST: dict[str, float | str] = {TEMPERATURE.key: ROOM_TEMPERATURE_C, PROCESSING.key: "CAST"}
ERROR = Quantity("error", "Error", "%")
SEEN_ALLOY_ERROR = Quantity("seen_error", "Error, rest left in", "%")


def find_alloy_rows(dataset: Dataset, alloy: Alloys) -> BoolArray:
    """Return a mask of the rows of `alloy`, matched as in the 'alloys' split."""
    elements = dataset.alloys.elements
    fractions = np.vstack([dataset.alloys.fractions, alloy.reindex_elements(elements).fractions])
    labels = compute_alloy_labels(Alloys(elements, fractions))
    return labels[:-1] == labels[-1]


def reproduce_listed_alloys(study: Study, progress: Progress) -> PaperSection:
    alloys = STRENGTH_PAPER["listed"]["alloys"]
    rows = []
    for index, record in enumerate(alloys):
        progress(index / len(alloys), record["formula"])
        rows.append(_build_alloy_row(study, record))
    matched_rows = [row for row in rows if row["error"].reproduced]
    unmatched_rows = [row for row in rows if row not in matched_rows]
    return PaperSection(
        "Eight listed alloys",
        STRENGTH_PAPER["listed"]["source"],
        "The paper gives no test temperatures, so an alloy is matched only where our rows hold "
        "the same composition with the same strength. The paper's random split leaves an alloy's "
        "other tests in training; the last columns do the same.",
        (*matched_rows, _build_mean_row(matched_rows), *unmatched_rows),
    )


def reproduce_cast_alloy(study: Study, progress: Progress) -> PaperSection:
    record, dataset = STRENGTH_PAPER["cast"]["alloy"], study.dataset
    samples = Samples.broadcast_conditions(parse_formulas([record["formula"]]), AS_CAST)
    is_same_alloy = find_alloy_rows(dataset, samples.alloys)
    recipes = study.recipe, build_default_study(study).recipe
    models = [train_model(dataset.take(~is_same_alloy), recipe) for recipe in recipes]
    reproduced, default = (model.predict(samples) for model in models)
    findings = _build_findings(record, float(reproduced.value[0]), float(default.value[0]))
    row_count = is_same_alloy.sum()
    notes = [f"Its {row_count} rows are held out." if row_count else "Not in the training rows."]
    if compute_verdict(findings) == DIFFERS:
        nearest = _describe_nearest_row(models[0], samples)
        notes.append(f"Ours learns from other rows, of which {nearest}.")
    intervals = [
        f"{name} {dataset.quantity.format_range(prediction.lower[0], prediction.upper[0])} "
        f"(support: {prediction.get_support_names()[0]})"
        for name, prediction in (("ours", reproduced), ("the default model", default))
    ]
    return PaperSection(
        "Cast alloy",
        STRENGTH_PAPER["cast"]["source"],
        f"Made by the paper's authors, and tested as cast at room temperature. 90% intervals: "
        f"{'; '.join(intervals)}.",
        (FindingRow(record["formula"], findings, " ".join(notes)),),
    )


def _build_alloy_row(study: Study, record: PublishedAlloy) -> FindingRow:
    dataset, formula = study.dataset, record["formula"]
    try:
        is_same_alloy = find_alloy_rows(dataset, parse_formulas([formula]))
    except FormulaError:
        reason = "Not matched: its amounts do not sum to 100."
        return FindingRow(formula, _build_findings(record), reason)
    # Review articles duplicate a test in several rows; all of them must be excluded.
    is_same_test = is_same_alloy & (dataset.target == record["measured"])
    if not is_same_test.any():
        cause = "none of its tests has this strength" if is_same_alloy.any() else "not in our rows"
        return FindingRow(formula, _build_findings(record), f"Not matched: {cause}.")
    test = dataset.samples.take(np.flatnonzero(is_same_test)[:1])

    def predict_test(is_training: BoolArray) -> list[float]:
        recipes = study.recipe, build_default_study(study).recipe
        models = (fit_model(dataset.take(is_training), recipe) for recipe in recipes)
        return [float(model.predict_mean(test)[0]) for model in models]

    errors = [_compute_percent_error(record, value) for value in predict_test(~is_same_test)]
    seen_error = _build_error_finding(SEEN_ALLOY_ERROR, None, *errors)
    row = FindingRow(formula, (*_build_findings(record, *predict_test(~is_same_alloy)), seen_error))
    reason = (
        f"At {test.conditions[TEMPERATURE.key][0]:g} °C. In the training rows: "
        f"all {is_same_alloy.sum()} of its rows are held out. {_explain_difference(row)}"
    )
    return replace(row, reason=reason.rstrip())


def _explain_difference(row: FindingRow) -> str:
    """Return the cause of a difference. Unlike the paper, `row` holds out the whole alloy."""
    if row.verdict != DIFFERS:
        return ""
    error = row["error"]
    numbers = [error.published.number, error.reproduced.number, row["seen_error"].reproduced.number]
    published, reproduced, seen_error = np.array(numbers, dtype=float)
    if abs(seen_error - published) < abs(reproduced - published) / 2:
        return "Most of the gap closes with the rest left in."
    return "The training rows are not the paper's."


def _build_findings(
    record: PublishedAlloy, reproduced: float | None = None, default: float | None = None
) -> tuple[Finding, ...]:
    values = FindingValue(record["predicted"]), FindingValue(reproduced), FindingValue(default)
    tolerance = PREDICTION_TOLERANCE * record["measured"]
    errors = [_compute_percent_error(record, value) for value in (reproduced, default)]
    return (
        Finding(Quantity("measured", "Measured", "MPa"), FindingValue(record["measured"])),
        Finding(Quantity("predicted", "Predicted", "MPa"), *values, tolerance),
        _build_error_finding(ERROR, record["error_percent"], *errors),
    )


def _compute_percent_error(record: PublishedAlloy, predicted: float | None) -> float | None:
    return None if predicted is None else 100 * abs(predicted / record["measured"] - 1)


def _build_error_finding(quantity: Quantity, *errors: float | None) -> Finding:
    """Return a finding from the published, reproduced and default-model `errors`, in percent."""
    published, reproduced, default = map(FindingValue, errors)
    return Finding(quantity, published, reproduced, default, 100 * PREDICTION_TOLERANCE, decimals=1)


def _build_mean_row(matched_rows: list[FindingRow]) -> FindingRow:
    def compute_mean(key: str, source: str) -> float:
        return float(np.mean([getattr(row[key], source).number for row in matched_rows]))

    errors = [compute_mean("error", source) for source in ("published", "reproduced", "default")]
    seen_errors = [compute_mean("seen_error", source) for source in ("reproduced", "default")]
    error = _build_error_finding(ERROR, *errors)
    seen_error = _build_error_finding(SEEN_ALLOY_ERROR, None, *seen_errors)
    row = FindingRow(f"Mean of these {len(matched_rows)}", (error, seen_error))
    return replace(row, reason=_explain_difference(row))


def _describe_nearest_row(model: Model, samples: Samples) -> str:
    nearest = model.dataset.take(model.find_nearest_rows(samples, 1)[0])
    (name,) = format_sample_names(nearest.samples, nearest.condition_quantities)
    return f"the nearest ({name}) measures {nearest.quantity.format_value(nearest.target[0])}"
