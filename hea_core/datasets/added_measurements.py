"""Measurements that the user adds to a study, in addition to those in its input file."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hea_core.arrays import FloatArray
from hea_core.chemistry.alloys import Alloys
from hea_core.datasets.dataset import Dataset, Samples
from hea_core.datasets.default_conditions import find_constant_conditions
from hea_core.errors import FormulaError, TableError
from hea_core.immutable import freeze_dict_fields
from hea_core.tables.choices import CompositionKind
from hea_core.tables.presence_flags import add_presence_flags

ADDED_SOURCE = "Added by you"


@dataclass(frozen=True)
class Measurement:
    """One added measurement. It belongs to the dataset whose `quantity.key` equals `target`."""

    composition: Mapping[str, float]  # Atomic fractions.
    target: str
    value: float  # In the target's unit.
    conditions: Mapping[str, float | str] = frozendict()
    censoring: int = 0  # Encoded as in `Dataset.censoring`.
    specimen: str = ""
    reading_count: int | None = None  # The number of readings that `value` is the mean of.
    reading_std: float | None = None  # Their sample standard deviation.
    nominal_composition: Mapping[str, float] | None = None  # If `composition` is an analysis.
    is_confirmed: bool = False  # As in `Dataset.is_confirmed`.

    def __post_init__(self) -> None:
        freeze_dict_fields(self)
        validate_alloy(self.composition, self.conditions)
        if not math.isfinite(self.value):
            raise TableError(f"A result must be a finite number, not {self.value}.")
        if self.censoring not in (-1, 0, 1):
            raise TableError(f"censoring must be -1, 0 or 1, not {self.censoring!r}.")

    def get_composition(self, kind: CompositionKind | None) -> Mapping[str, float]:
        """Return the nominal composition if `kind` selects it and it is known, else the other."""
        return (self.nominal_composition if kind == "nominal" else None) or self.composition


def validate_alloy(composition: Mapping[str, float], conditions: Mapping[str, float | str]) -> None:
    amounts = composition.values()
    if not all(0 <= amount < math.inf for amount in amounts) or not any(amounts):
        raise FormulaError(f"Invalid composition {dict(composition)}; expected positive amounts.")
    for key, value in conditions.items():
        if not isinstance(value, str) and not math.isfinite(value):
            raise TableError(f"The {key} must be a finite number, not {value}.")


def append_measurements(dataset: Dataset, measurements: Sequence[Measurement]) -> Dataset:
    """Return `dataset` with the `measurements` of its target. The nth has line number -n."""
    by_line = {-n: m for n, m in enumerate(measurements, 1) if m.target == dataset.quantity.key}
    if not by_line:
        return dataset
    rows = list(by_line.values())
    compositions = (row.get_composition(dataset.composition_kind) for row in rows)
    new_alloys = Alloys.from_amounts({e: x for e, x in c.items() if x} for c in compositions)
    parts = (dataset.alloys, new_alloys)
    elements = tuple(dict.fromkeys(dataset.alloys.elements + new_alloys.elements))
    fractions = np.vstack([alloys.reindex_elements(elements).fractions for alloys in parts])
    columns = dataset.samples.conditions
    constants = find_constant_conditions(columns)
    row_conditions = [constants | add_presence_flags(columns, row.conditions) for row in rows]
    conditions = {
        key: _append_values(column, [values.get(key) for values in row_conditions])
        for key, column in columns.items()
    }
    censoring = np.zeros(len(dataset) + len(rows), dtype=np.int8)
    censoring[: len(dataset)] = 0 if dataset.censoring is None else dataset.censoring
    censoring[len(dataset) :] = [row.censoring for row in rows]
    return replace(
        dataset,
        samples=Samples(Alloys(elements, fractions), conditions),
        target=np.append(dataset.target, [row.value for row in rows]),
        sources=_append_values(dataset.sources.astype(object), [ADDED_SOURCE] * len(rows)),
        censoring=censoring if censoring.any() else None,
        lines=np.append(dataset.lines, list(by_line)),
        **_append_specimen_fields(dataset, rows, elements),
        other_columns={
            key: _append_values(column, [None] * len(rows))
            for key, column in dataset.other_columns.items()
        },
    )


def _append_specimen_fields(
    dataset: Dataset, rows: Sequence[Measurement], elements: tuple[str, ...]
) -> dict[str, Any]:
    """Return the optional arrays of `dataset`, extended by `rows`, on the columns `elements`."""
    fields: dict[str, Any] = {}
    for name, missing, values in (
        ("specimen_names", np.array("", object), [row.specimen or None for row in rows]),
        ("reading_counts", np.array(np.nan), [row.reading_count for row in rows]),
        ("reading_stds", np.array(np.nan), [row.reading_std for row in rows]),
    ):
        if (column := getattr(dataset, name)) is not None:
            fields[name] = _append_values(column, values)
        elif any(value is not None for value in values):
            fields[name] = _append_values(missing.repeat(len(dataset)), values)
    is_confirmed = np.append(np.zeros(len(dataset), bool), [row.is_confirmed for row in rows])
    if dataset.is_confirmed is not None:
        is_confirmed[: len(dataset)] = dataset.is_confirmed
    fields["is_confirmed"] = is_confirmed if is_confirmed.any() else None
    if dataset.positions is not None:
        fields["positions"] = np.vstack([dataset.positions, np.full((len(rows), 2), np.nan)])
    if dataset.nominal_fractions is not None and dataset.measured_fractions is not None:
        padding = ((0, 0), (0, len(elements) - len(dataset.alloys.elements)))
        nominal = [
            _to_fractions(row.nominal_composition or row.composition, elements) for row in rows
        ]
        measured = [
            _to_fractions(row.composition, elements) * (1 if row.nominal_composition else np.nan)
            for row in rows
        ]
        fields["nominal_fractions"] = np.vstack(
            [np.pad(dataset.nominal_fractions, padding), *nominal]
        )
        fields["measured_fractions"] = np.vstack(
            [np.pad(dataset.measured_fractions, padding), *measured]
        )
    return fields


def _to_fractions(composition: Mapping[str, float], elements: tuple[str, ...]) -> FloatArray:
    return np.array([composition.get(element, 0.0) for element in elements]) / sum(
        composition.values()
    )


def _append_values(column: np.ndarray, values: Sequence[float | str | None]) -> np.ndarray:
    """Append `values` to `column`. None, or a value of the wrong type, becomes a missing value."""
    if column.dtype == object:
        texts = [value if isinstance(value, str) else "" for value in values]
        return np.append(column, np.array(texts, object))
    return np.append(column, [v if isinstance(v, int | float) else np.nan for v in values])
