"""The name patterns and physically possible ranges of commonly measured properties."""

import re
from dataclasses import dataclass

import numpy as np

from hea_core.arrays import BoolArray, FloatArray
from hea_core.quantities import ZERO_CELSIUS_K, Quantity
from hea_core.tables.cells.text import normalize_words
from hea_core.tables.cells.units import UNITS, convert_units, get_dimension


@dataclass(frozen=True)
class KnownProperty:
    name: str
    pattern: str
    unit: str
    minimum: float
    maximum: float
    alternative_units: tuple[str, ...] = ()  # Probable true units of an out-of-range value.


HARDNESS = KnownProperty(
    "hardness",
    r"hardness|härte|dureté|durez+a|тв[её]рдость|硬度|硬さ|\b(hv\d*|vhn|vickers)\b",
    *("HV", 15, 3500, ("HV", "MPa", "GPa")),
)
YIELD_STRENGTH = KnownProperty(
    "yield strength",
    r"yield (str|point)|^yield( [mg]pa)?$|\b[ct]?ys\b|proof|\b(σ|sigma|rp) ?(y|0 ?2)\b"
    r"|(streck|dehn|stauch)grenze|l[ií]mite (d élasticité|el[aá]stico)|текучести|屈服|降伏",
    *("MPa", 1e-3, 10_000, ("MPa", "Pa")),
)
TEST_TEMPERATURE = KnownProperty("test temperature", "", "°C", -ZERO_CELSIUS_K, 4000)
# In the order in which they are proposed as the target.
KNOWN_PROPERTIES = (
    HARDNESS,
    YIELD_STRENGTH,
    KnownProperty("strength", r"strength|\bu[tc]s\b", "MPa", 1e-3, 10_000, ("MPa", "Pa")),
    KnownProperty("modulus", r"modulus|young", "GPa", 1, 1300, ("MPa", "GPa", "Pa")),
    KnownProperty(
        "strain", r"elongation|ductility|plasticity|(compressive|fracture) strain", "%", 0, 2000
    ),
    KnownProperty("density", r"^(\w+ )?density( |$)", "g/cm³", 0.5, 23, ("kg/m³", "g/cm³")),
)
# Carbides, nitrides and borides exceed the limit for metals; this is the hardness of diamond.
MAX_CERAMIC_HARDNESS_HV = 10_000

_DERIVED_QUANTITY = re.compile(
    r"\b(std|sd|stdev|dev|deviation|err|error|uncertainty|change|delta|diff|difference|ratio|log"
    r"|log10|ln|specific|normali[sz]ed|scaled|mismatch|residual|load|increase|increment)\b"
)


def find_property_by_name(name: str) -> KnownProperty | None:
    """Return the property for `name`. Its error, logarithm or change gives None."""
    text = normalize_words(name)
    if _DERIVED_QUANTITY.search(text) or re.match("[Δ∆δ±]", name):
        return None
    return next((p for p in KNOWN_PROPERTIES if re.search(p.pattern, text)), None)


def find_property_by_quantity(quantity: Quantity) -> KnownProperty | None:
    if quantity.unit in ("HV", "HRC", "HB") or (quantity.name, quantity.unit) == ("H", "GPa"):
        return find_property_by_name(f"{quantity.name} hardness")
    return find_property_by_name(quantity.name)


def find_impossible_values(
    values: FloatArray, unit: str, definition: KnownProperty, is_ceramic: BoolArray | bool = False
) -> dict[int, str]:
    """Return a message with the probable cause for each index at which `values` is out of range."""
    if unit not in UNITS or get_dimension(unit) != get_dimension(definition.unit):
        # Without a unit only the sign can be checked, and compressive strengths may be negative.
        rows = np.flatnonzero((values <= 0) & (definition is HARDNESS))
        return {int(row): f"impossible {definition.name}: {values[row]:g}" for row in rows}
    converted = convert_units(values, unit, definition.unit)
    is_ceramic_hardness = is_ceramic & (definition is HARDNESS)
    maximum = np.where(is_ceramic_hardness, MAX_CERAMIC_HARDNESS_HV, definition.maximum)
    rows = np.flatnonzero((converted < definition.minimum) | (converted > maximum))
    return {
        int(row): f"impossible {definition.name}: {values[row]:,.6g} {unit}"
        + _describe_probable_cause(values[row : row + 1], unit, definition)
        for row in rows
    }


def _describe_probable_cause(value: FloatArray, unit: str, definition: KnownProperty) -> str:
    if definition is TEST_TEMPERATURE:
        return ", below absolute zero" if value[0] < 0 else ", above every melting point"
    if value[0] <= 0:
        return ", probably a placeholder for a missing value, or a stray sign"
    for other_unit in definition.alternative_units:
        converted = convert_units(value, other_unit, definition.unit)[0]
        if definition.minimum <= converted <= definition.maximum:
            corrected = convert_units(value, other_unit, unit)[0]
            return f", probably in {other_unit} ({corrected:,.4g} {unit})"
    return ", probably an error in the decimal mark or the unit"
