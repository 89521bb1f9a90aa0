"""Predicted effects of composition changes: element paths and element swaps.

Unlike SHAP's masked rows, each evaluated alloy sums to 100 at% and has consistent descriptors.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hea_core.arrays import BoolArray, FloatArray
from hea_core.chemistry.alloys import Alloys
from hea_core.datasets.dataset import Samples
from hea_core.errors import ModelError
from hea_core.models.model import Model
from hea_core.models.prediction import Prediction, Support

type Composition = Mapping[str, float]
type ConditionValues = Mapping[str, float | str]

PATH_POINT_COUNT = 61
# Atomic fraction by which a path exceeds the measured maximum, to show where support ends.
PATH_EXTRAPOLATION = 0.10
DEFAULT_SWAP_AT_PERCENT = 5.0


def element_paths(
    model: Model,
    composition: Composition,
    conditions: ConditionValues | None = None,
    *,
    elements: Sequence[str] | None = None,
    balance: str | None = None,
) -> pd.DataFrame:
    """Return predictions along paths through `composition` that each vary one element.

    Args:
        model: A trained model, such as `Study.model`.
        composition: The amount of each element; normalised to sum to 1.
        conditions: Test conditions by key, such as `{"temperature": 1000.0}`.
        elements: The elements to vary; by default those of `composition`. An element is skipped
            if no other element can compensate for it.
        balance: The element that compensates for the change. By default all other elements do,
            in constant proportions.
    """
    base_alloy = _build_base_alloy(model, composition)
    if balance is not None and not composition.get(balance):
        raise ModelError(f"{balance} cannot be the balance element: the alloy contains none.")
    if elements is None:
        elements = [element for element, amount in composition.items() if amount > 0]
    if unknown_elements := [element for element in elements if element not in base_alloy.elements]:
        raise ModelError(
            f"The data has no {', '.join(unknown_elements)}, so its effect is unknown."
        )
    max_fractions = model.dataset.alloys.reindex_elements(base_alloy.elements).fractions.max(axis=0)
    paths = [
        _build_path(base_alloy, element, balance, max_fractions[base_alloy.elements.index(element)])
        for element in elements
    ]
    varied_elements = np.repeat(np.array(elements, dtype=object), [len(path) for path in paths])
    alloys = Alloys(base_alloy.elements, np.vstack([base_alloy.fractions[:0], *paths]))
    columns = [base_alloy.elements.index(element) for element in varied_elements]
    varied_fractions = alloys.fractions[np.arange(len(alloys)), columns]
    base_prediction, prediction = _predict_with_base(model, base_alloy, alloys, conditions)
    return pd.DataFrame(
        {
            "element": varied_elements,
            "at_percent": 100 * varied_fractions,
            "formula": alloys.formulas(),
            "change": prediction.value - base_prediction.value,
            **prediction.to_columns(),
            "current": varied_fractions == base_alloy.fractions[0, columns],
        }
    )


def swaps(
    model: Model,
    composition: Composition,
    conditions: ConditionValues | None = None,
    *,
    at_percent: float = DEFAULT_SWAP_AT_PERCENT,
) -> pd.DataFrame:
    """Return predictions for substituting each measured element for each element of the alloy.

    Rows are sorted by descending change, with unsupported swaps last. A swap has the lower support
    of the original and the modified alloy. `system_measured` is False if no measured alloy has
    exactly the modified alloy's elements, which is possible even close to a measured composition.

    Args:
        model: A trained model, such as `Study.model`.
        composition: The amount of each element; normalised to sum to 1.
        conditions: Test conditions by key, such as `{"temperature": 1000.0}`.
        at_percent: The amount to substitute. An element with less than this is replaced entirely.
    """
    if not 0 < at_percent <= 100:
        raise ModelError(f"at_percent must be above 0 and at most 100, not {at_percent:g}.")
    base_alloy = _build_base_alloy(model, composition)
    symbols, fractions = np.array(base_alloy.elements, dtype=object), base_alloy.fractions[0]
    pairs = np.isin(symbols, model.dataset.alloys.get_present_elements())[:, None] & (fractions > 0)
    added_indices, removed_indices = np.nonzero(pairs & ~np.eye(len(symbols), dtype=bool))
    # The tolerance prevents a rounding residue, which some descriptors would count as present.
    available_amounts, swap_amount = fractions[removed_indices], at_percent / 100
    amounts = np.where(available_amounts < swap_amount + 1e-9, available_amounts, swap_amount)
    identity = np.eye(len(symbols))
    directions = identity[added_indices] - identity[removed_indices]
    alloys = Alloys(base_alloy.elements, fractions + amounts[:, None] * directions)
    base_prediction, prediction = _predict_with_base(model, base_alloy, alloys, conditions)
    support = np.maximum(prediction.support, base_prediction.support)
    change = prediction.value - base_prediction.value
    added_elements, removed_elements = symbols[added_indices], symbols[removed_indices]
    table = pd.DataFrame(
        {
            "swap": [
                f"{100 * amount:.3g} at% {new} in place of {old}"
                for amount, new, old in zip(amounts, added_elements, removed_elements, strict=True)
            ],
            "add": added_elements,
            "remove": removed_elements,
            "at_percent": 100 * amounts,
            "formula": alloys.formulas(),
            "change": change,
            **replace(prediction, support=support).to_columns(),
            "system_measured": _is_system_measured(model, alloys),
        }
    )
    return table.iloc[np.lexsort((-change, support == Support.OUTSIDE))].reset_index(drop=True)


def _build_base_alloy(model: Model, composition: Composition) -> Alloys:
    """Return `composition` as `Alloys`, with a column for every element of the dataset."""
    elements = tuple(dict.fromkeys([*composition, *model.dataset.alloys.elements]))
    return Alloys.from_amounts([composition]).reindex_elements(elements)


def _is_system_measured(model: Model, alloys: Alloys) -> BoolArray:
    """Return, for each of `alloys`, whether a measured alloy has exactly the same elements."""
    measured_alloys = model.dataset.alloys.reindex_elements(alloys.elements)
    systems = {row.tobytes() for row in np.packbits(measured_alloys.fractions > 0, axis=1)}
    query_masks = np.packbits(alloys.fractions > 0, axis=1)
    return np.array([row.tobytes() in systems for row in query_masks], dtype=bool)


def _build_path(
    base_alloy: Alloys, element: str, balance: str | None, max_measured_fraction: float
) -> FloatArray:
    """Return (points x elements) fractions as `element` varies, including `base_alloy` itself."""
    symbols, fractions = np.array(base_alloy.elements), base_alloy.fractions[0]
    is_varied = symbols == element
    is_balance = ~is_varied if balance is None else ~is_varied & (symbols == balance)
    base_fraction, balance_fraction = fractions[is_varied].sum(), fractions[is_balance].sum()
    if not balance_fraction:
        return base_alloy.fractions[:0]
    total_fraction = base_fraction + balance_fraction
    extrapolation_limit = max(base_fraction, max_measured_fraction) + PATH_EXTRAPOLATION
    grid = np.linspace(0, min(total_fraction, extrapolation_limit), PATH_POINT_COUNT)
    varied_fractions = np.union1d(grid[~np.isclose(grid, base_fraction)], base_fraction)[:, None]
    balance_scale = (total_fraction - varied_fractions) / balance_fraction
    other_fractions = np.where(is_balance, fractions * balance_scale, fractions)
    return np.where(is_varied, varied_fractions, other_fractions)


def _predict_with_base(
    model: Model, base_alloy: Alloys, alloys: Alloys, conditions: ConditionValues | None
) -> tuple[Prediction, Prediction]:
    all_alloys = Alloys(base_alloy.elements, np.vstack([base_alloy.fractions, alloys.fractions]))
    prediction = model.predict(Samples.broadcast_conditions(all_alloys, conditions or {}))
    return prediction.take(slice(1)), prediction.take(slice(1, None))
