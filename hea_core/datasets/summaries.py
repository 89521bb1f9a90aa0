"""Summary tables of a dataset: element coverage, missing values, replicates and imputation."""

from typing import Any

import numpy as np
import pandas as pd
lazy from scipy.stats import ks_2samp

from hea_core.datasets.dataset import Dataset
from hea_core.datasets.replicates import compute_group_means, label_replicates
from hea_core.tables.files.table import Table
from hea_core.tables.presence_flags import get_presence_key


def compute_element_coverage(dataset: Dataset) -> pd.DataFrame:
    """Return each element's row count and range of non-zero amounts, the most frequent first."""
    percentages = np.where(dataset.alloys.fractions > 0, 100 * dataset.alloys.fractions, np.nan)
    amounts = pd.DataFrame(percentages, columns=list(dataset.alloys.elements))
    coverage = amounts.agg(["count", "min", "median", "max"]).T.reset_index()
    coverage.columns = ["Element", "Rows", "Lowest (at%)", "Median (at%)", "Highest (at%)"]
    return coverage[coverage["Rows"] > 0].sort_values("Rows", ascending=False, kind="stable")


def compute_missingness(table: Table, ignored_headers: set[str]) -> pd.DataFrame:
    """Return the percentage of empty cells in each incomplete column, in descending order."""
    percentages = {
        column.header: 100 * float(1 - column.is_filled.mean())
        for column in table.columns
        if column.header_parts
        and column.header not in ignored_headers
        and not column.is_filled.all()
    }
    summary = pd.DataFrame({"Column": list(percentages), "Empty (%)": list(percentages.values())})
    return summary.sort_values("Empty (%)", ascending=False, kind="stable")


def build_replicates_table(dataset: Dataset) -> pd.DataFrame:
    """Return every row that has a replicate, with the mean of its group."""
    labels = label_replicates(dataset)
    rows = np.bincount(labels)[labels] > 1
    return pd.DataFrame(
        {
            **build_identity_columns(dataset.take(rows)),
            "Mean of repeats": compute_group_means(dataset, labels)[rows],
            "Measured": dataset.target[rows],
            **build_scatter_columns(dataset.take(rows)),
        }
    )


def build_specimens_table(dataset: Dataset) -> pd.DataFrame:
    """Return every row with the statistics of its readings, in ascending order of the mean."""
    rows = dataset.take(np.argsort(dataset.target, kind="stable"))
    quantities = rows.condition_quantities
    conditions = {quantities[key].label: values for key, values in rows.samples.conditions.items()}
    mean = {rows.quantity.append_unit("Mean"): rows.target}
    columns = build_identity_columns(rows) | conditions | mean | build_scatter_columns(rows)
    return pd.DataFrame(columns)


def build_identity_columns(dataset: Dataset) -> dict[str, Any]:
    """Return the line, the formula and any specimen name of each row, by header."""
    names = {} if dataset.specimen_names is None else {"Specimen": dataset.specimen_names}
    return {"Line": dataset.lines, **names, "Formula": dataset.alloys.formulas()}


def build_scatter_columns(dataset: Dataset) -> dict[str, Any]:
    """Return the SD and the number of each row's readings, by header, if any are known."""
    columns: dict[str, Any] = {}
    if has_reading_stds(dataset):
        columns[dataset.quantity.append_unit("SD")] = dataset.reading_stds
    if dataset.reading_counts is not None and not np.isnan(dataset.reading_counts).all():
        columns["Number of readings"] = pd.array(dataset.reading_counts, dtype="Int64")
    return columns


def has_reading_stds(dataset: Dataset) -> bool:
    return dataset.reading_stds is not None and not np.isnan(dataset.reading_stds).all()


def build_imputation_table(dataset: Dataset) -> pd.DataFrame:
    """Return a Kolmogorov-Smirnov test of the effect of median imputation on each condition."""
    rows = []
    for key, column in dataset.samples.conditions.items():
        if get_presence_key(key) in dataset.samples.conditions:
            continue
        if column.dtype == object or not 0 < np.isnan(column).sum() < len(column):
            continue
        known_values = column[~np.isnan(column)]
        median = float(np.median(known_values))
        test = ks_2samp(known_values, np.where(np.isnan(column), median, column), method="asymp")
        label = dataset.condition_quantities[key].label
        rows.append((label, len(column) - len(known_values), median, test.statistic, test.pvalue))
    return pd.DataFrame(rows, columns=["Condition", "Cells filled", "Median", "KS distance", "p"])
