"""The table of all parsed rows, including those that are excluded."""

import numpy as np

from hea_core.datasets.reading import Reading
from hea_core.tables.columns.compositions import get_formula_texts


def describe_censoring(censoring: np.ndarray) -> np.ndarray:
    """Return 'lower' or 'upper' for each value that is a bound, and '' for an exact one."""
    return np.array(["", "lower", "upper"], dtype=object)[censoring]


def build_row_table(reading: Reading) -> dict[str, np.ndarray]:
    """Return all rows before cleaning, with amounts in at% and the target in the file's unit."""
    alloys = reading.compositions.alloys
    has_composition = alloys.fractions.any(axis=1, keepdims=True)
    percentages = np.where(has_composition, 100 * alloys.fractions, np.nan)
    columns = {
        "row": reading.table.line_numbers,
        "formula": get_formula_texts(reading.roles, alloys),
        **dict(zip(alloys.elements, percentages.T, strict=True)),
        "target": reading.target.values,
        "status": np.where(reading.is_usable, "ok", reading.problems),
    }
    specimen_columns = build_specimen_columns(reading)
    reserved_keys = (*columns, *specimen_columns, "bound", "remark")
    for key, values in reading.conditions.values.items():
        columns[f"{key} (condition)" if key in reserved_keys else key] = values
    if reading.target.censoring.any():
        columns["bound"] = describe_censoring(reading.target.censoring)
    return columns | specimen_columns | {"remark": reading.remarks}


def build_specimen_columns(reading: Reading) -> dict[str, np.ndarray]:
    """Return each row's specimen and the statistics of its readings, where the table has them."""
    specimens = reading.specimens
    columns = {} if specimens.names is None else {"specimen": specimens.names}
    if not reading.is_usable.any():
        return columns
    dataset = reading.dataset
    statistics = {
        "specimen_mean": dataset.target if specimens.has_merged_rows else None,
        "reading_count": dataset.reading_counts,
        "reading_std": dataset.reading_stds,
    }
    return columns | {
        key: np.where(reading.is_usable, values[specimens.labels], np.nan)
        for key, values in statistics.items()
        if values is not None and not np.isnan(values).all()
    }
