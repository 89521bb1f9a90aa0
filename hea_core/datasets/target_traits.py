"""The range, scale and preferred direction of a target, inferred from its name, unit and values."""

import math
import re

import numpy as np

from hea_core.arrays import FloatArray
from hea_core.quantities import Quantity
from hea_core.tables.cells.known_properties import (
    HARDNESS,
    MAX_CERAMIC_HARDNESS_HV,
    find_property_by_quantity,
)
from hea_core.tables.cells.text import normalize_words
from hea_core.tables.cells.units import UNITS, convert_units, get_dimension

MIN_LOGARITHMIC_RANGE_RATIO = 100
# Between the first and last deciles, so that one mistyped value cannot change the scale.
MIN_LOGARITHMIC_DECILE_RATIO = 20
MAX_ZERO_FRACTION = 0.2

# The first pattern that a name matches determines whether lower is better.
_DIRECTION_PATTERNS = (
    (r"resistan|\b(life|lifetime|time to|onset|threshold|initiation|efficiency)\b", False),
    (r"\b(loss|depth|irradiation hardening|overpotential|cross section|tafel)\b", True),
    (r"\b(strength|toughness|hard\w+|potential|activation|load|sensitivity|absorption)\b", False),
    (r"\b(relative|power|energy|flux|critical current) density|deposition", False),
    (
        r"(mass|weight|volume|thickness) (gain|change)|oxidation|corrosion|wear|erosion|friction"
        r"|\b(rate|k ?[plc]|i ?corr|dbtt|bdtt|cof|cost|price|density|δ ?[mw])\b|creep strain"
        r"|brittle|porosity|roughness|recession|swelling|crack|(scale|oxide) thickness"
        r"|formation (energy|enthalpy)|(energy|enthalpy) of formation|above hull",
        True,
    ),
)
_DEGRADATION_UNIT = re.compile(r"m?g ?/ ?c?m\^?[2²]|[mµμ]m ?/ ?(y|a\b)|mpy|mm\^?[3³] ?/ ?\(?N")


def is_log_distributed(values: FloatArray) -> bool:
    """Return whether `values` are non-negative, and more symmetric on a logarithmic scale."""
    positive_values = values[values > 0]
    if values.min() < 0 or len(positive_values) < (1 - MAX_ZERO_FRACTION) * len(values):
        return False
    if positive_values.max() < MIN_LOGARITHMIC_RANGE_RATIO * positive_values.min():
        return False
    first_decile, last_decile = np.quantile(positive_values, [0.1, 0.9])
    if last_decile < MIN_LOGARITHMIC_DECILE_RATIO * first_decile:
        return False
    log_skewness = _compute_skewness(np.log(positive_values))
    return abs(log_skewness) < abs(_compute_skewness(np.sqrt(positive_values)))


def get_upper_bound(quantity: Quantity, values: FloatArray) -> float:
    """Return the highest physically possible value, or infinity if none is known.

    A bound that the measured `values` exceed does not apply.
    """
    name, known_property = normalize_words(quantity.name), find_property_by_quantity(quantity)
    bounds: list[float] = []
    if quantity.unit == "%" and not re.search("elongation|change|increase|gain", name):
        bounds = [100.0]
    elif not quantity.unit and re.search(r"\b(fraction|probability)\b", name):
        bounds = [1.0, 100.0]
    elif known_property and quantity.unit in UNITS:
        unit, limits = known_property.unit, [known_property.maximum]
        limits += [MAX_CERAMIC_HARDNESS_HV] if known_property is HARDNESS else []
        if get_dimension(quantity.unit) == get_dimension(unit):
            bounds = convert_units(np.array(limits, dtype=float), unit, quantity.unit).tolist()
    return next((bound for bound in bounds if bound >= values.max()), math.inf)


def is_lower_better(quantity: Quantity) -> bool:
    """Return whether `quantity` measures damage or a penalty, as mass gain and creep rate do."""
    name = normalize_words(quantity.name)
    matches = (is_lower for pattern, is_lower in _DIRECTION_PATTERNS if re.search(pattern, name))
    return next(matches, bool(_DEGRADATION_UNIT.search(quantity.label)))


def _compute_skewness(values: FloatArray) -> float:
    deviations = (values - values.mean()) / values.std()
    return float(np.mean(deviations**3))
