"""The raw-material cost of an alloy."""

from collections.abc import Mapping

import numpy as np

from hea_core.arrays import FloatArray
from hea_core.chemistry.alloys import Alloys
from hea_core.chemistry.basis import compute_weight_fractions
from hea_core.chemistry.elements import get_element_property, read_data_table
from hea_core.errors import HeaError
from hea_core.quantities import Quantity

PRICE_DATE = "2026-08"
COST = Quantity(
    "cost",
    "Raw-material cost",
    "USD/kg",
    formula="Σ wᵢ pᵢ, with w the weight fraction",
    source=f"Bulk market prices assembled in {PRICE_DATE}; laboratory lots cost far more",
)


def compute_cost_per_kg(alloys: Alloys, prices: Mapping[str, float] | None = None) -> FloatArray:
    """Return USD/kg, or NaN if an element has no price. `prices` overrides tabulated prices."""
    element_prices = get_element_property("price", alloys.elements)
    for element, override in (prices or {}).items():
        if not 0 <= override < np.inf:
            raise HeaError(f"The price of {element} is {override}; it must be zero or more.")
        if element in alloys.elements:
            element_prices[alloys.elements.index(element)] = override
    is_unpriced = np.isnan(element_prices)
    cost = compute_weight_fractions(alloys) @ np.where(is_unpriced, 0.0, element_prices)
    cost[alloys.fractions[:, is_unpriced].any(axis=1)] = np.nan
    return cost


def read_price_notes() -> dict[str, str]:
    """Return the traded form, source and date of each element's price."""
    return {
        row["symbol"]: f"{row['priced_as']} ({row['source']}, {row['dated']})"
        for row in read_data_table("element_price_notes.csv")
    }
