"""Tables that report how an input file was parsed and cleaned, for display and download."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from hea_core.datasets.cleaning import CleaningLogEntry, OutlierStep
from hea_core.datasets.dataset import Dataset
from hea_core.datasets.reading import Reading
from hea_core.datasets.row_reviews import EXCLUSION_PREFIX
from hea_core.datasets.summaries import build_identity_columns, build_scatter_columns
from hea_core.datasets.wafers import build_position_columns
from hea_core.tables.columns.compositions import get_formula_texts
from hea_core.tables.columns.roles import describe_excluded_columns


def build_dataset_table(dataset: Dataset) -> pd.DataFrame:
    """Return `dataset` as a table whose headers are unambiguous when it is read again."""
    alloys, quantities = dataset.alloys, dataset.condition_quantities
    columns = build_identity_columns(dataset)
    columns |= {
        f"{e} (at%)": 100 * x for e, x in zip(alloys.elements, alloys.fractions.T, strict=True)
    }
    columns |= {quantities[key].label: values for key, values in dataset.samples.conditions.items()}
    columns[dataset.quantity.label] = dataset.target
    if dataset.censoring is not None:
        signs = np.array(["", ">", "<"])[dataset.censoring]
        columns[dataset.quantity.label] = [
            f"{sign}{value:.8g}" if sign else value
            for sign, value in zip(signs, dataset.target.tolist(), strict=True)
        ]
    columns |= build_scatter_columns(dataset)
    if (dataset.sources != "").any():
        columns["Source"] = dataset.sources
    return pd.DataFrame(columns | build_position_columns(dataset))


def build_affected_rows_table(entry: CleaningLogEntry) -> pd.DataFrame:
    """Return the rows that the step of `entry` affects, with their values before that step."""
    affected_rows = entry.result.affected_rows
    rows = entry.input_dataset.take(np.isin(entry.input_dataset.lines, list(affected_rows)))
    table = pd.DataFrame(build_identity_columns(rows))
    table.insert(table.shape[1], rows.quantity.label, rows.target, allow_duplicates=True)
    reasons = [affected_rows[line] for line in rows.lines.tolist()]
    table.insert(table.shape[1], "Why", reasons, allow_duplicates=True)
    return table


def build_excluded_rows_table(reading: Reading, reasons: dict[int, str]) -> pd.DataFrame:
    rows = list(reasons)
    return pd.DataFrame(
        {
            "Line": reading.table.line_numbers[rows],
            "Formula": get_formula_texts(reading.roles, reading.compositions.alloys)[rows],
            "Why": list(reasons.values()),
        }
    )


def build_log_table(reading: Reading, entries: Iterable[CleaningLogEntry]) -> pd.DataFrame:
    """Return every change made in parsing and cleaning, and the outliers that were only flagged."""
    lines = reading.table.line_numbers.tolist()
    notes = [*reading.notes, *(question.text for question in reading.questions)]
    notes += describe_excluded_columns(reading.roles.exclusion_reasons)
    log: list[tuple[str, int | None, str]] = [("Reading", None, note) for note in notes]
    for correction in reading.choices.corrections:
        description = f"{correction.column} is now '{correction.text}'"
        log.append(("Correction", correction.line, description))
    for row in np.flatnonzero(~reading.is_usable):
        step = "Excluded" if reading.problems[row].startswith(EXCLUSION_PREFIX) else "Set aside"
        log.append((step, lines[row], reading.problems[row]))
    for confirmation in reading.choices.confirmations:
        log.append(("Confirmed", confirmation.line, f"{confirmation.target} has full weight"))
    log += [("Specimens", line, text) for line, text in _describe_specimens(reading)]
    for entry in entries:
        if entry.step.enabled or isinstance(entry.step, OutlierStep):
            title = entry.step.title + ("" if entry.step.enabled else " (off: flagged and kept)")
            log += [(title, line, text) for line, text in entry.result.affected_rows.items()]
            for name, reason in entry.result.dropped_conditions.items():
                log.append((title, None, f"{name}: {reason}"))
    return pd.DataFrame(log, columns=["Step", "Line", "What"]).astype({"Line": "Int64"})


def _describe_specimens(reading: Reading) -> Iterator[tuple[int, str]]:
    """Yield the line and a description of each row whose value is, or is part of, a mean."""
    dataset = reading.dataset
    if dataset.reading_counts is None or dataset.reading_stds is None:
        return
    rows, format_value = reading.is_usable, dataset.quantity.format_value
    lines, labels = reading.table.line_numbers[rows], reading.specimens.labels[rows]
    for line, index in zip(lines.tolist(), labels.tolist(), strict=True):
        name = "" if dataset.specimen_names is None else dataset.specimen_names[index]
        count, std = dataset.reading_counts[index], dataset.reading_stds[index]
        prefix = f"{name}: " if name else ""
        if line != dataset.lines[index]:
            yield line, f"{prefix}averaged with line {dataset.lines[index]}"
        elif count > 1 or std >= 0:
            text = f"{prefix}mean {format_value(dataset.target[index])}"
            text += f", SD {format_value(std)}" if std >= 0 else ""
            yield line, text + (f", n = {count:.0f}" if count > 1 else "")
