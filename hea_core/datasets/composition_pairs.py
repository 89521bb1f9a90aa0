"""The nominal and the measured compositions of a dataset's rows."""

from dataclasses import replace

import numpy as np

from hea_core.arrays import FloatArray, RowSelector
from hea_core.chemistry.alloys import Alloys
from hea_core.datasets.dataset import Dataset
from hea_core.tables.columns.compositions import ParsedCompositions


def attach_compositions(
    dataset: Dataset, compositions: ParsedCompositions, rows: RowSelector
) -> Dataset:
    """Return `dataset` with the kind and both versions of `compositions` in the table's `rows`."""

    def select_fractions(alloys: Alloys | None) -> FloatArray | None:
        if alloys is None:
            return None
        amounts = dict(zip(alloys.elements, alloys.fractions[rows].T, strict=True))
        absent = np.zeros(len(dataset))
        fractions = np.column_stack([amounts.get(e, absent) for e in dataset.alloys.elements])
        totals = fractions.sum(axis=1, keepdims=True)
        return np.asarray(fractions / np.where(totals > 0, totals, np.nan))

    return replace(
        dataset,
        composition_kind=compositions.kind,
        nominal_fractions=select_fractions(compositions.nominal),
        measured_fractions=select_fractions(compositions.measured),
    )


def get_composition_pair(
    dataset: Dataset, row: int
) -> tuple[dict[str, float], dict[str, float]] | None:
    """Return the nominal and the measured composition of `row`, or None if it lacks either."""
    if dataset.nominal_fractions is None or dataset.measured_fractions is None:
        return None
    fractions = np.array([dataset.nominal_fractions[row], dataset.measured_fractions[row]])
    if np.isnan(fractions).any():
        return None
    alloys = Alloys(dataset.alloys.elements, fractions)
    return alloys.get_composition(0), alloys.get_composition(1)
