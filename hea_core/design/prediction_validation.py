"""Testing a model's predictions on a table of new measurements."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from hea_core.arrays import BoolArray
from hea_core.datasets.choices import ReadingChoices
from hea_core.datasets.conditions import resolve_conditions
from hea_core.datasets.dataset import Dataset
from hea_core.datasets.lab_results import convert_results
from hea_core.datasets.measured_values import read_target_values
from hea_core.datasets.point_matching import label_results
from hea_core.design.prediction_checks import compare_measurements
from hea_core.design.prediction_table import (
    build_columns,
    complete_samples,
    describe_assumed_conditions,
)
from hea_core.models.model import Model
from hea_core.tables.cells.text import quote_text
from hea_core.tables.columns.compositions import get_formula_texts
from hea_core.tables.input_file import InputFile

MAX_ROW_NOTES = 10
# A copy of a training value is recognised even if it was rounded to this many digits.
COPY_SIGNIFICANT_DIGITS = 3


def validate_file(
    model: Model,
    known_dataset: Dataset,
    source: InputFile,
    choices: ReadingChoices,
    conditions: Mapping[str, float | str],
    unreviewed_datasets: Sequence[Dataset] = (),
) -> tuple[dict[str, np.ndarray], list[str]]:
    """Return columns with a row for each specimen that `source` measures, and notes on its reading.

    Args:
        known_dataset: The study's rows before cleaning. Those in `source` are `in_training`.
        conditions: They apply wherever `source` gives none.
        unreviewed_datasets: The study's file before exclusions and corrections. Their rows are
            `in_training` too.
    """
    dataset = model.dataset
    reading = read_target_values(source, choices, dataset, accept_sole_column=True)
    results = reading.dataset
    values = convert_results(results.target, results.quantity, dataset.quantity)
    conditions = resolve_conditions(dataset, conditions)
    samples = complete_samples(dataset, results.samples, conditions)
    predictions = build_columns(model, samples, None, {})
    formulas = get_formula_texts(reading.roles, reading.compositions.alloys)
    is_known = np.zeros(len(results), dtype=bool)
    for study_dataset in (known_dataset, *unreviewed_datasets):
        is_known |= _find_known_rows(replace(results, target=values), study_dataset)
    columns = {
        "formula": formulas[np.searchsorted(reading.table.line_numbers, results.lines)],
        **{name: predictions[name] for name in ("prediction", "lower", "upper", "support")},
        **compare_measurements(predictions, values, results.censoring),
        "in_training": is_known,
        **predictions,
        **({} if results.specimen_names is None else {"specimen": results.specimen_names}),
        "row": results.lines,
    }
    rejected_rows = np.flatnonzero(~reading.is_usable & reading.target.has_value)
    notes = [
        f"Line {reading.table.line_numbers[row]} is left out: {reading.problems[row]}."
        for row in rejected_rows[:MAX_ROW_NOTES]
    ]
    if results.quantity.key != dataset.quantity.key:
        notes.append(f"{quote_text(results.quantity.key)} is read as {dataset.quantity.label}.")
    if not reading.is_usable.all():
        notes.append(reading.summary)
    notes += [*reading.notes, *(question.message for question in reading.questions)]
    return columns, [*notes, *describe_assumed_conditions(dataset, results.samples, conditions)]


def _find_known_rows(results: Dataset, known_dataset: Dataset) -> BoolArray:
    """Return which `results` have the alloy, conditions and value of a row of `known_dataset`."""
    is_known = np.zeros(len(results), dtype=bool)
    # A copy of a row may give either of its compositions.
    alloys = known_dataset.alloys
    for fractions in (
        alloys.fractions,
        known_dataset.nominal_fractions,
        known_dataset.measured_fractions,
    ):
        if fractions is not None:
            samples = replace(known_dataset.samples, alloys=replace(alloys, fractions=fractions))
            known_labels, labels = label_results(
                (replace(known_dataset, samples=samples), results),
                results.samples.conditions,
                COPY_SIGNIFICANT_DIGITS,
            )
            is_known |= np.isin(labels, known_labels)
    return is_known
